package elffile

import (
	"bufio"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
)

// An inflater yields exactly the number of bytes that the section's header promises, or fails.
type inflater struct {
	decoder io.ReadCloser
	stream  io.Closer // what Go's own decoder reads
	left    uint64

	// ownDecoder takes over from a source.Inflater that fails, and finds out why.
	ownDecoder func() error
}

// minOffloaded is the stored size from which a source.Inflater is worth the round trip.
const minOffloaded = 64 << 10

func (f *File) inflate(s *Section) (*inflater, error) {
	stored, err := f.stored(s)
	if err != nil {
		return nil, err
	}
	method, size, start, err := f.compressionHeader(s, stored)
	if err != nil {
		return nil, err
	}
	r := &inflater{left: size}
	decode := func() (err error) {
		stream := source.Stream(stored, start, -1)
		if r.decoder, err = newDecoder(method, bufio.NewReaderSize(stream, int(min(s.Size, 1<<20)))); err != nil {
			return errors.Join(err, stream.Close())
		}
		r.stream = stream
		if _, err = io.CopyN(io.Discard, r.decoder, int64(size-r.left)); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		return err
	}
	if method == elf.COMPRESS_ZLIB && s.Size >= minOffloaded && size > 0 {
		length := stored.Size() - start
		if _, table := pieceTable(size); f.Bundled != nil {
			length -= int64(table)
		}
		if r.decoder = source.Inflate(stored, start, length, int64(size)); r.decoder != nil {
			r.ownDecoder = decode
			return r, nil
		}
	}
	return r, decode()
}

func (f *File) compressionHeader(s *Section, stored source.Source) (method elf.CompressionType, size uint64, length int64, err error) {
	legacy, word := s.Flags&elf.SHF_COMPRESSED == 0, f.WordSize()
	header := make([]byte, 3*word)
	if legacy {
		header = make([]byte, 12)
	}
	if err := source.Fill(stored, header, 0); err != nil {
		return 0, 0, 0, fmt.Errorf("its compression header: %w", err)
	}
	if legacy {
		method, size = elf.COMPRESS_ZLIB, cursor.Big.Uint64(header[len("ZLIB"):])
	} else {
		c := cursor.New(s.Name, header[word:], f.Order)
		method, size = elf.CompressionType(f.Order.Uint32(header)), c.Uint(word)
	}
	if size > smallSection && size/greatestRatio > s.Size {
		return 0, 0, 0, fmt.Errorf("%d bytes are said to inflate to %d, over the limit of %d to one", s.Size, size, greatestRatio)
	}
	if size > modestSection && size/greatestFileRatio > uint64(f.src.Size()) {
		return 0, 0, 0, fmt.Errorf("it is said to inflate to %d bytes, over the limit of %d times the whole file", size, greatestFileRatio)
	}
	return method, size, int64(len(header)), nil
}

func newDecoder(method elf.CompressionType, in io.Reader) (io.ReadCloser, error) {
	switch method {
	case elf.COMPRESS_ZLIB:
		return zlib.NewReader(in)
	case elf.COMPRESS_ZSTD:
		decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, fmt.Errorf("compression method %d is not known", method)
}

func (r *inflater) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.decoder.Read(p[:min(uint64(len(p)), r.left)])
	r.left -= uint64(n)
	if takeOver := r.ownDecoder; err != nil && takeOver != nil {
		r.decoder.Close()
		r.decoder, r.ownDecoder = nil, nil
		return n, takeOver()
	}
	if r.left == 0 && err == nil {
		// Only reaching the end verifies the checksum.
		if _, err = io.ReadFull(r.decoder, make([]byte, 1)); err == nil {
			err = errors.New("it inflates to more than its header says")
		}
	}
	if errors.Is(err, io.EOF) && r.left > 0 {
		err = fmt.Errorf("it inflates to %d bytes less than its header says", r.left)
	}
	return n, err
}

// readAll believes the promised size only as far as real data bears it out.
func (r *inflater) readAll(storedSize uint64) ([]byte, error) {
	if r.left > maxInMemory {
		return nil, tooLarge(r.left)
	}
	var data []byte
	for r.left > 0 {
		step := int(min(r.left, 16*max(storedSize, uint64(len(data)))))
		data = slices.Grow(data, step)
		for end := len(data) + step; len(data) < end; {
			n, err := r.Read(data[len(data):end])
			if data = data[:len(data)+n]; err != nil && !errors.Is(err, io.EOF) {
				return nil, err
			}
		}
	}
	return data, nil
}

func (r *inflater) Close() (err error) {
	for _, opened := range []io.Closer{r.decoder, r.stream} {
		if opened != nil {
			err = errors.Join(err, opened.Close())
		}
	}
	return err
}
