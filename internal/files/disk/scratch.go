// Package disk gives the core files and scratch space from the operating system. The command and the library share it.
package disk

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/symdrop/symdrop/internal/base/source"
)

const extentSize = 1 << 20

// Scratch keeps all its files in extents of one temporary file, which is made on first use. Its zero value is ready.
type Scratch struct {
	Folder string // "" is the system's folder for temporary files

	mu      sync.Mutex
	backing *os.File
	size    int64
	free    []int64
}

// Create returns an empty file.
func (s *Scratch) Create() (source.ScratchFile, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.backing == nil {
		backing, err := os.CreateTemp(s.Folder, "symdrop-*")
		if err != nil {
			return nil, fmt.Errorf("there is no room to unpack it: %w", err)
		}
		s.backing = backing
		// Unlinked at once, it vanishes however the process ends. Windows refuses, and leaves it to Close.
		_ = os.Remove(backing.Name())
	}
	return &scratchFile{scratch: s, backing: s.backing}, nil
}

// Close removes the temporary file.
func (s *Scratch) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.backing == nil {
		return nil
	}
	err := s.backing.Close()
	if removal := os.Remove(s.backing.Name()); !errors.Is(removal, os.ErrNotExist) {
		err = errors.Join(err, removal)
	}
	s.backing, s.size, s.free = nil, 0, nil
	return err
}

func (s *Scratch) allocate() (offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.free) - 1; last >= 0 {
		offset, s.free = s.free[last], s.free[:last]
		return offset
	}
	s.size += extentSize
	return s.size - extentSize
}

type scratchFile struct {
	scratch *Scratch
	backing *os.File
	extents []int64
	size    int64
}

func (f *scratchFile) Size() int64 { return f.size }

func (f *scratchFile) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if f.size == int64(len(f.extents))*extentSize {
			f.extents = append(f.extents, f.scratch.allocate())
		}
		within := f.size % extentSize
		var n int
		n, err = f.backing.WriteAt(p[written:][:min(int64(len(p)-written), extentSize-within)], f.extents[len(f.extents)-1]+within)
		written, f.size = written+n, f.size+int64(n)
	}
	return written, err
}

func (f *scratchFile) ReadAt(p []byte, offset int64) (read int, err error) {
	for read < len(p) && err == nil {
		at := offset + int64(read)
		if at < 0 || at >= f.size {
			return read, io.EOF
		}
		within := at % extentSize
		var n int
		n, err = f.backing.ReadAt(p[read:][:min(int64(len(p)-read), extentSize-within, f.size-at)], f.extents[at/extentSize]+within)
		read += n
	}
	return read, err
}

func (f *scratchFile) Close() error {
	f.scratch.mu.Lock()
	defer f.scratch.mu.Unlock()
	if f.scratch.backing == f.backing {
		f.scratch.free = append(f.scratch.free, f.extents...)
	}
	f.extents, f.size = nil, 0
	return nil
}
