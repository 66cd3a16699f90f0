package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"slices"
	"sync"

	"github.com/mikelolasagasti/xz"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/archive/lzma2"
)

const (
	xzMagic = "\xfd7zXZ\x00"
	// xzEndSize is the size of a stream's header, and of its footer.
	xzEndSize = 12

	xzFilterCount   = 0x03 // less one
	xzHasPackedSize = 0x40
	xzHasSize       = 0x80
	xzLZMA2         = 0x21
)

var (
	errXZHeader  = errors.New("invalid header")
	errBlockSize = errors.New("a block's size is not as declared")
)

// DecodeBlock decodes a block, which comes as a whole xz file of its own, into content. If that is shorter than the
// block, decoding stops there where it safely can: LZMA's range coder ends each chunk in a state that damage upsets.
// It may write past content's length, within its capacity.
func DecodeBlock(ctx context.Context, block, content []byte) error {
	r := newXZReader(bufio.NewReader(bytes.NewReader(block)))
	defer r.Close()
	var rest int64
	if index := readIndex(bytes.NewReader(block)); index != nil {
		rest = max(0, index.blocks[len(index.blocks)-1].content.End()-int64(len(content)))
	}
	whole := content
	plain, isPlain := r.(*xzReader)
	if room := len(content) + int(min(rest, lzma2.MaxChunk)); isPlain && room <= cap(content) {
		plain.into = content[:room]
	}
	for len(content) > 0 {
		n, err := io.ReadFull(r, content[:min(len(content), 256<<10)])
		if err = cmp.Or(err, task.Check(ctx)); err != nil {
			return err
		}
		content = content[n:]
	}
	if rest > 0 && isPlain && !plain.lzma.HasStored() {
		return noEOF(plain.err) // the last chunk may have failed behind what was read
	}
	if rest > lzma2.MaxChunk && isPlain && plain.into != nil { // only the block's check can vouch for a stored chunk
		return DecodeBlock(ctx, block, slices.Clip(whole))
	}
	if _, err := io.CopyN(io.Discard, r, rest); err != nil {
		return err
	}
	return expectEnd(r)
}

// expectEnd reads on, which makes a decoder verify its checksum.
func expectEnd(decoder io.Reader) error {
	if _, err := io.ReadFull(decoder, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errBlockSize)
	}
	return nil
}

var lzma2Decoders = sync.Pool{New: func() any { return new(lzma2.Decoder) }}

// newXZReader leaves the rare files with more filters than LZMA2, such as those of xz --x86, to a library.
func newXZReader(in *bufio.Reader) io.ReadCloser {
	if head, _ := in.Peek(xzEndSize + 32); len(head) > xzEndSize && head[xzEndSize] != 0 {
		c := cursor.New("xz block", head[xzEndSize+1:], cursor.Little)
		if more := skipToFilters(&c); more > 1 || more == 1 && c.ULEB() != xzARM64 {
			return newFilteredXZ(in)
		}
	}
	return &xzReader{in: counter{Reader: in}, lzma: lzma2Decoders.Get().(*lzma2.Decoder)}
}

// skipToFilters reads the start of a block's header, and returns how many filters come before the last.
func skipToFilters(c *cursor.Cursor) uint8 {
	flags := c.U8()
	for _, optional := range []uint8{xzHasPackedSize, xzHasSize} {
		if flags&optional != 0 {
			c.ULEB()
		}
	}
	return flags & xzFilterCount
}

// An xzReader decodes the streams of an xz file in order.
type xzReader struct {
	in    counter
	lzma  *lzma2.Decoder
	arm64 *arm64Filter // nil unless the block has it
	into  []byte       // if set, the content is decoded in place here

	inStream, inBlock bool
	check             hash.Hash // nil if the stream has none
	blocks            uint64    // in this stream so far

	pending []byte
	err     error
}

// A counter knows how far it has read, since xz pads everything to four bytes.
type counter struct {
	*bufio.Reader
	count int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count += int64(n)
	return n, err
}

func (c *counter) ReadByte() (byte, error) {
	c.count++
	return c.Reader.ReadByte()
}

func (c *counter) take(n int) ([]byte, error) {
	data := make([]byte, n)
	_, err := io.ReadFull(c, data)
	return data, noEOF(err)
}

func (c *counter) takeAligned(n int) ([]byte, error) {
	padding := int(-c.count & 3)
	data, err := c.take(padding + n)
	return data[padding:], err
}

func (r *xzReader) Read(p []byte) (int, error) {
	for len(r.pending) == 0 {
		switch {
		case r.err != nil:
			return 0, r.err
		case r.inBlock:
			r.err = r.continueBlock()
		case r.inStream:
			r.err = r.startBlock()
		default:
			r.err = r.startStream()
		}
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func (r *xzReader) Close() error {
	r.lzma.Reset(0) // lets go of the caller's buffer
	lzma2Decoders.Put(r.lzma)
	return nil
}

func (r *xzReader) startStream() error {
	header, err := r.in.take(xzEndSize)
	if err != nil {
		return err
	}
	if string(header[:len(xzMagic)]) != xzMagic || !endsWithCRC(header[len(xzMagic):]) {
		return errXZHeader
	}
	switch header[7] {
	case 0:
		r.check = nil
	case 1:
		r.check = crc32.NewIEEE()
	case 4:
		r.check = crc64.New(crc64.MakeTable(crc64.ECMA))
	case 10:
		r.check = sha256.New()
	default:
		return errXZHeader
	}
	r.inStream, r.blocks = true, 0
	return nil
}

func (r *xzReader) startBlock() error {
	words, err := r.in.ReadByte()
	if err != nil {
		return noEOF(err)
	}
	if words == 0 {
		return r.endStream()
	}
	rest, err := r.in.take(int(words)*4 + 3)
	if err != nil {
		return err
	}
	c := cursor.New("xz block", rest, cursor.Little)
	if r.arm64 = nil; skipToFilters(&c) > 0 {
		if c.ULEB() != xzARM64 {
			return errXZHeader
		}
		var start [4]byte
		copy(start[:], c.Bytes(c.ULEB()))
		r.arm64, r.into = &arm64Filter{position: binary.LittleEndian.Uint32(start[:])}, nil
	}
	filter, propertiesSize, code := c.ULEB(), c.ULEB(), c.U8()
	if !endsWithCRC(append([]byte{words}, rest...)) || filter != xzLZMA2 || propertiesSize != 1 || code > 40 {
		return errXZHeader
	}
	dictionary := int64(2|code&1) << (code/2 + 11)
	switch {
	case dictionary > maxWindow:
		return errWindow
	case r.into != nil:
		r.lzma.ResetInto(r.into)
	default:
		r.lzma.Reset(int(dictionary))
	}
	r.inBlock = true
	r.blocks++
	return nil
}

func (r *xzReader) continueBlock() (err error) {
	r.pending, err = r.lzma.Next(&r.in)
	if r.into != nil {
		r.into = r.into[len(r.pending):]
	}
	if r.arm64 != nil {
		r.pending = r.arm64.apply(r.pending, errors.Is(err, io.EOF))
	}
	var sum []byte
	if r.check != nil {
		r.check.Write(r.pending)
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if r.check != nil {
		if sum = r.check.Sum(nil); len(sum) < sha256.Size {
			slices.Reverse(sum) // a CRC is stored little-endian
		}
		r.check.Reset()
	}
	r.inBlock = false
	stored, err := r.in.takeAligned(len(sum))
	if err == nil && !bytes.Equal(stored, sum) {
		return errChecksum
	}
	return err
}

// endStream steps over the index, the footer and any padding. It returns io.EOF unless another stream follows.
func (r *xzReader) endStream() error {
	count, err := binary.ReadUvarint(&r.in)
	if err == nil && count != r.blocks {
		return errXZHeader
	}
	for i := uint64(0); err == nil && i < 2*count; i++ {
		_, err = binary.ReadUvarint(&r.in)
	}
	if err != nil {
		return noEOF(err)
	}
	if footer, err := r.in.takeAligned(4 + xzEndSize); err != nil {
		return err
	} else if !bytes.HasSuffix(footer, []byte("YZ")) {
		return errXZHeader
	}
	r.inStream = false
	for {
		next, _ := r.in.Peek(len(xzMagic))
		if string(next) == xzMagic {
			return nil
		}
		if !bytes.HasPrefix(next, make([]byte, 4)) {
			return io.EOF
		}
		if _, err := r.in.Discard(4); err != nil {
			return err
		}
	}
}

var filteredReaders sync.Pool

type filteredXZ struct {
	z   *xz.Reader
	err error
}

func newFilteredXZ(in io.Reader) *filteredXZ {
	if z, ok := filteredReaders.Get().(*xz.Reader); ok {
		return &filteredXZ{z, z.Reset(in)}
	}
	z, err := xz.NewReader(in, maxWindow)
	return &filteredXZ{z, err}
}

func (f *filteredXZ) Read(p []byte) (n int, err error) {
	if f.err == nil {
		n, f.err = f.z.Read(p)
	}
	switch {
	case errors.Is(f.err, xz.ErrBuf):
		return n, io.ErrUnexpectedEOF
	case errors.Is(f.err, xz.ErrMemlimit):
		return n, errWindow
	}
	return n, f.err
}

func (f *filteredXZ) Close() error {
	filteredReaders.Put(f.z)
	return nil
}
