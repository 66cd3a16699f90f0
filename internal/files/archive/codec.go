package archive

import (
	"archive/tar"
	"bufio"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
)

// maxWindow bounds the history that a decoder keeps. It is twice that of xz -9, and that of zstd -22 and --long.
const maxWindow = 128 << 20

var errWindow = fmt.Errorf("it was compressed with a window above the limit of %d MiB: unpack it first", maxWindow>>20)

type method string

const (
	gzipMethod    method = "gzip"
	deflateMethod method = "deflate"
	xzMethod      method = "xz"
	zstdMethod    method = "zstd"
	bzip2Method   method = "bzip2"
	lz4Method     method = "LZ4"
	kernelMethod  method = "boot image"
	sparseMethod  method = "sparse tar"
)

// A Codec turns packed bytes into a file's content.
type Codec struct {
	// Size is the length of the content if an archive declares it, or else 0.
	Size int64

	method method
	hasCRC bool
	crc    uint32
}

// A Reader yields unpacked content. It fails with source.ErrCut if the packed bytes end early: what came before
// is good. After ErrDamaged, any of what came before may be wrong.
type Reader struct {
	codec    *Codec
	input    input
	decoder  io.Reader
	blocks   *blockReader // the decoder, if it can skip
	recycle  func()
	position int64
	crc      uint32
	err      error
}

// Open starts to unpack src. The plan lists, in order, the ranges of content that will be read; nil means all of it.
// Only what the plan covers is decoded ahead.
func (c *Codec) Open(ctx context.Context, src source.Source, plan []Range) *Reader {
	r := &Reader{codec: c, input: input{ctx: ctx, src: src}}
	if c.method == kernelMethod {
		r.decoder, r.err = unpackKernel(ctx, src)
		return r
	}
	if index := c.index(src); index != nil {
		r.blocks = newBlockReader(ctx, src, index, plan)
		r.decoder = r.blocks
		return r
	}
	if err := r.start(); err != nil {
		r.err = r.explain(noEOF(err))
	}
	return r
}

// Decoders are costly to make, and an archive may hold a hundred thousand small compressed members.
var inflaters, gzipReaders, zstdReaders sync.Pool

func (r *Reader) start() (err error) {
	in := bufio.NewReaderSize(&r.input, int(min(r.input.src.Size(), 256<<10)))
	switch r.codec.method {
	case deflateMethod:
		inflater, _ := inflaters.Get().(io.Reader)
		if inflater == nil {
			inflater = flate.NewReader(nil)
		}
		r.decoder, r.recycle = inflater, func() { inflaters.Put(inflater) }
		return inflater.(flate.Resetter).Reset(in, nil)
	case gzipMethod:
		z, _ := gzipReaders.Get().(*gzip.Reader)
		if z == nil {
			z = new(gzip.Reader)
		}
		r.decoder, r.recycle = gzipMembers{z, in}, func() { gzipReaders.Put(z) }
		return z.Reset(in)
	case zstdMethod:
		z, _ := zstdReaders.Get().(*zstd.Decoder)
		if z == nil {
			z, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
			if err != nil {
				return err
			}
		}
		r.decoder, r.recycle = z, func() { zstdReaders.Put(z) }
		return z.Reset(in)
	case xzMethod:
		z := newXZReader(in)
		r.decoder, r.recycle = z, func() { z.Close() }
	case bzip2Method:
		r.decoder = bzip2.NewReader(in)
	case lz4Method:
		r.decoder = lz4.NewReader(in)
	case sparseMethod:
		members := tar.NewReader(in)
		r.decoder = members
		_, err = nextHeader(members)
	}
	return err
}

func (r *Reader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.decoder.Read(p)
	r.position += int64(n)
	if r.codec.hasCRC {
		r.crc = crc32.Update(r.crc, crc32.IEEETable, p[:n])
		if r.position > r.codec.Size || errors.Is(err, io.EOF) && (r.position != r.codec.Size || r.crc != r.codec.crc) {
			err = errChecksum
		}
	}
	if err != nil {
		r.err = r.explain(err)
	}
	return n, r.err
}

var errChecksum = errors.New("the checksum does not match")

// explain tells the ways in which decoding can end apart, since each library has its own words for them.
func (r *Reader) explain(err error) error {
	switch {
	case r.blocks != nil:
		return err
	case r.input.err != nil:
		return r.input.err
	case errors.Is(err, io.EOF), r.position > 0 && isTrailer(err):
		return io.EOF
	}
	return explain(r.codec.method, err)
}

func explain(m method, err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return source.ErrCut
	case errors.Is(err, errWindow), errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return errWindow
	case errors.Is(err, zstd.ErrUnknownDictionary):
		return errors.New("it was compressed with a separate zstd dictionary: unpack it first")
	}
	return damagedf("its %s data does not decode (%v)", m, err)
}

// isTrailer recognises other bytes after a complete stream, such as padding or a module's signature.
func isTrailer(err error) bool {
	var structural bzip2.StructuralError
	return errors.Is(err, zstd.ErrMagicMismatch) || errors.Is(err, lz4.ErrInvalidFrame) ||
		errors.As(err, &structural) && strings.Contains(string(structural), "continuation")
}

// Position returns the offset in the content of the next byte that Read gives.
func (r *Reader) Position() int64 { return r.position }

// SkipTo moves ahead to an offset if that saves decoding what lies between. Otherwise it does nothing.
func (r *Reader) SkipTo(offset int64) {
	if r.blocks != nil && offset > r.position {
		r.position, r.blocks.position = offset, offset
	}
}

// Close stops any decoding ahead. The reader must not be used again.
func (r *Reader) Close() {
	r.input.close()
	if r.blocks != nil {
		r.blocks.close()
	}
	if r.recycle != nil {
		r.recycle()
	}
}

// gzipMembers reads concatenated gzip members and, as gzip does, ignores whatever else follows them.
type gzipMembers struct {
	z  *gzip.Reader
	in *bufio.Reader
}

func (g gzipMembers) Read(p []byte) (int, error) {
	g.z.Multistream(false)
	n, err := g.z.Read(p)
	if errors.Is(err, io.EOF) {
		if next, _ := g.in.Peek(2); string(next) == "\x1f\x8b" {
			err = noEOF(g.z.Reset(g.in))
		}
	}
	return n, err
}

// input feeds a decoder and remembers its own failures, so that they are not taken for damage.
type input struct {
	ctx    context.Context
	src    source.Source
	stream io.ReadCloser
	err    error
}

func (in *input) Read(p []byte) (int, error) {
	if in.err == nil {
		in.err = task.Check(in.ctx)
	}
	if in.err != nil {
		return 0, in.err
	}
	if in.stream == nil {
		in.stream = source.Stream(in.src, 0, in.src.Size())
	}
	n, err := in.stream.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		in.err = err
	}
	return n, err
}

func (in *input) close() {
	if in.stream != nil {
		in.stream.Close()
	}
}

// noEOF is for places where the data may not end.
func noEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
