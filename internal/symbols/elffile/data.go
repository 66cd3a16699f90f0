package elffile

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"strings"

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
