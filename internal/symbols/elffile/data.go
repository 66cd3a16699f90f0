package elffile

import (
	"bufio"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
)

const (
	legacyPrefix = ".zdebug_" // GNU's compressed sections before SHF_COMPRESSED

	maxInMemory   = 1 << 30
	smallSection  = 4 << 20 // inflated in memory even by Contents
	greatestRatio = 1100    // just above what zlib can reach
	maxWindow     = 128 << 20

	// One dull section may compress very well, but not a whole file. What is decoded from it takes several times its size again.
	modestSection     = 16 << 20
	greatestFileRatio = 64
)

// Compressed reports whether the section is stored compressed.
func (s *Section) Compressed() bool {
	return s.Flags&elf.SHF_COMPRESSED != 0 || strings.HasPrefix(s.Name, legacyPrefix)
}

// Data returns a copy of a section's contents, inflated. It is empty for a nil section or one without contents.
func (f *File) Data(s *Section) ([]byte, error) {
	if !s.HasData() {
		return nil, nil
	}
	data, err := f.data(s)
	if err != nil {
		return nil, fmt.Errorf("section %s: %w", s.Name, err)
	}
	return data, nil
}

func (f *File) data(s *Section) ([]byte, error) {
	if !s.Compressed() {
		if s.Size > maxInMemory {
			return nil, tooLarge(s.Size)
		}
		return source.Read(f.src, s.Offset, s.Size)
	}
	r, err := f.inflate(s)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.readAll(s.Size)
}

func tooLarge(size uint64) error {
	return fmt.Errorf("its %d bytes are over the limit of %d", size, maxInMemory)
}

// Contents is Data for sections that may be too large to load. A large compressed one is inflated into scratch
// space, and the result is then an io.Closer.
func (f *File) Contents(ctx context.Context, s *Section, scratch source.Scratch) (source.Source, error) {
	if !s.HasData() {
		return bytes.NewReader(nil), nil
	}
	contents, err := f.contents(ctx, s, scratch)
	if err != nil {
		return nil, fmt.Errorf("section %s: %w", s.Name, err)
	}
	return contents, nil
}

func (f *File) contents(ctx context.Context, s *Section, scratch source.Scratch) (source.Source, error) {
	if !s.Compressed() {
		return f.stored(s)
	}
	r, err := f.inflate(s)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if r.left <= smallSection {
		data, err := r.readAll(s.Size)
		return bytes.NewReader(data), err
	}
	file, err := source.Spool(ctx, scratch, r)
	if err != nil && file != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, err
}

func (f *File) stored(s *Section) (source.Source, error) {
	if size := uint64(f.src.Size()); s.Offset > size || s.Size > size-s.Offset {
		return nil, source.ErrCut
	}
	return source.Slice(f.src, int64(s.Offset), int64(s.Size)), nil
}

// An inflater yields exactly the number of bytes that the section's header promises, or fails.
type inflater struct {
	decoder io.ReadCloser
	stream  io.Closer
	left    uint64
}

func (f *File) inflate(s *Section) (*inflater, error) {
	stored, err := f.stored(s)
	if err != nil {
		return nil, err
	}
	stream := source.Stream(stored, 0, stored.Size())
	in := bufio.NewReaderSize(stream, int(min(s.Size, 1<<20)))
	r := &inflater{stream: stream}
	var method elf.CompressionType
	if method, r.left, err = f.compressionHeader(s, in); err == nil {
		r.decoder, err = newDecoder(method, in)
	}
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return r, nil
}

func (f *File) compressionHeader(s *Section, in io.Reader) (method elf.CompressionType, size uint64, err error) {
	legacy, word := s.Flags&elf.SHF_COMPRESSED == 0, f.WordSize()
	header := make([]byte, 3*word)
	if legacy {
		header = make([]byte, 12)
	}
	if _, err := io.ReadFull(in, header); err != nil {
		return 0, 0, fmt.Errorf("its compression header: %w", err)
	}
	if legacy {
		method, size = elf.COMPRESS_ZLIB, cursor.Big.Uint64(header[len("ZLIB"):])
	} else {
		c := cursor.New(s.Name, header[word:], f.Order)
		method, size = elf.CompressionType(f.Order.Uint32(header)), c.Uint(word)
	}
	if size > smallSection && size/greatestRatio > s.Size {
		return 0, 0, fmt.Errorf("%d bytes are said to inflate to %d, over the limit of %d to one", s.Size, size, greatestRatio)
	}
	if size > modestSection && size/greatestFileRatio > uint64(f.src.Size()) {
		return 0, 0, fmt.Errorf("it is said to inflate to %d bytes, over the limit of %d times the whole file", size, greatestFileRatio)
	}
	return method, size, nil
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

func (r *inflater) Close() error { return errors.Join(r.decoder.Close(), r.stream.Close()) }
