//go:build js

package main

import (
	"errors"
	"io"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/serve"
)

var (
	errChanged = errors.New("the file changed on disk, or was moved, after it was dropped; drop it again")
	errNoSpace = errors.New("the browser has no more memory for unpacked data")
)

const (
	// smallRead is the size up to which reading ahead gains nothing.
	smallRead = 256 << 10
	// keptRead is the size up to which the host keeps what one read gave.
	keptRead = 1 << 20
)

// A file is a Blob that the page has shared with this worker.
type file struct {
	id   uint32
	size int64
}

func (host) File(id uint32, size int64) serve.File { return file{id, size} }

func (f file) ID() uint32 { return f.id }

func (f file) Size() int64 { return f.size }

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	p, end := clip(p, offset, f.size)
	if len(p) > keptRead || len(p) > 0 && !hostCanRead() {
		r := f.Stream(offset, int64(len(p)))
		defer r.Close()
		if n, err := io.ReadFull(r, p); err != nil {
			return n, err
		}
	} else if len(p) > 0 && !hostFileRead(f.id, float64(offset), pointer(p), uint32(len(p))) {
		return 0, errChanged
	}
	return len(p), end
}

// clip shortens p to what a file holds at an offset, and returns io.EOF if it had to.
func clip(p []byte, offset, size int64) ([]byte, error) {
	if offset < 0 || offset > size {
		return nil, io.EOF
	}
	if int64(len(p)) > size-offset {
		return p[:size-offset], io.EOF
	}
	return p, nil
}

// Stream has another worker read ahead, beside Go's work.
func (f file) Stream(offset, length int64) io.ReadCloser {
	if length == 0 || length <= smallRead && hostCanRead() {
		return io.NopCloser(io.NewSectionReader(f, offset, length))
	}
	return &stream{id: hostStreamOpen(f.id, float64(offset), float64(length), 0), left: length}
}

// Inflate has the browser's own zlib, which is several times faster, work beside Go.
func (f file) Inflate(offset, length, size int64) io.ReadCloser {
	return &stream{id: hostStreamOpen(f.id, float64(offset), float64(length), float64(size)), left: size}
}

type stream struct {
	id   uint32
	left int64
}

func (s *stream) Read(p []byte) (int, error) {
	for s.left > 0 && len(p) > 0 {
		n := hostStreamRead(s.id, pointer(p), uint32(len(p)))
		if n < 0 {
			return 0, errChanged
		}
		if n > 0 {
			s.left -= int64(n)
			return int(n), nil
		}
		<-askHost(func(ticket uint32) { hostStreamWait(s.id, ticket) })
	}
	if s.left > 0 {
		return 0, nil
	}
	return 0, io.EOF
}

func (s *stream) Close() error {
	s.left = 0
	hostStreamClose(s.id)
	return nil
}

// Create returns space in the worker's ArrayBuffers, which do not count towards WebAssembly's 4 GiB.
func (host) Create() (source.ScratchFile, error) {
	return &scratchFile{id: hostScratchCreate()}, nil
}

type scratchFile struct {
	id   uint32
	size int64
}

func (f *scratchFile) Size() int64 { return f.size }

func (f *scratchFile) Write(p []byte) (int, error) {
	if !hostScratchWrite(f.id, pointer(p), uint32(len(p))) {
		return 0, errNoSpace
	}
	f.size += int64(len(p))
	return len(p), nil
}

func (f *scratchFile) ReadAt(p []byte, offset int64) (int, error) {
	p, end := clip(p, offset, f.size)
	if len(p) > 0 {
		hostScratchRead(f.id, float64(offset), pointer(p), uint32(len(p)))
	}
	return len(p), end
}

func (f *scratchFile) Close() error {
	f.size = 0
	hostScratchClose(f.id)
	return nil
}
