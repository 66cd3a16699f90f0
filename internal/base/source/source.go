// Package source is the core's view of bytes that live elsewhere: files, parts of files and scratch space.
package source

import (
	"errors"
	"fmt"
	"io"
)

// A Source is a file of known size, safe for concurrent reads. A *bytes.Reader is one.
//
// In a browser each ReadAt costs about 2 ms, so read large pieces, use Stream, or go through Cached.
type Source interface {
	io.ReaderAt
	Size() int64
}

// A Streamer is a Source that is faster when it is read in order.
type Streamer interface {
	Stream(offset, length int64) io.ReadCloser
}

// An Inflater is a Source whose zlib data something faster than Go can inflate.
type Inflater interface {
	// Inflate gives size bytes, or fails without saying why.
	Inflate(offset, length, size int64) io.ReadCloser
}

// ErrCut is returned for a range that lies past the end of its source.
var ErrCut = errors.New("the file is cut short")

// Read returns a copy of a range. It checks the range before it allocates, so a file may supply both numbers.
func Read(src Source, offset, length uint64) ([]byte, error) {
	size := uint64(src.Size())
	if offset > size || length > size-offset {
		return nil, fmt.Errorf("%w: it has %d bytes, but %d are expected at offset %d", ErrCut, size, length, offset)
	}
	data := make([]byte, length)
	if err := Fill(src, data, int64(offset)); err != nil {
		return nil, err
	}
	return data, nil
}

// Fill reads all of p at an offset.
func Fill(src Source, p []byte, offset int64) error {
	n, err := src.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return ErrCut
	}
	return err
}

// Stream reads a range in order. The range is clipped to the source, and the reader is not buffered.
func Stream(src Source, offset, length int64) io.ReadCloser {
	offset, length = clip(src, offset, length)
	if s, ok := src.(Streamer); ok {
		return s.Stream(offset, length)
	}
	return io.NopCloser(io.NewSectionReader(src, offset, length))
}

// Inflate returns what an Inflater makes of a range, or nil if src is none and lies in none.
func Inflate(src Source, offset, length, size int64) io.ReadCloser {
	offset, length = clip(src, offset, length)
	switch s := src.(type) {
	case Inflater:
		return s.Inflate(offset, length, size)
	case slice:
		return Inflate(s.whole, s.start+offset, length, size)
	}
	return nil
}

// Slice returns a range of src as a source of its own. The range is clipped to the source.
func Slice(src Source, offset, length int64) Source {
	offset, length = clip(src, offset, length)
	return slice{io.NewSectionReader(src, offset, length), src, offset}
}

type slice struct {
	*io.SectionReader
	whole Source
	start int64
}

func (s slice) Stream(offset, length int64) io.ReadCloser {
	return Stream(s.whole, s.start+offset, length)
}

func clip(src Source, offset, length int64) (int64, int64) {
	if offset < 0 || offset > src.Size() {
		return src.Size(), 0
	}
	if length < 0 || length > src.Size()-offset {
		length = src.Size() - offset
	}
	return offset, length
}
