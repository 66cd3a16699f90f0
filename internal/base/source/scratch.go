package source

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/symdrop/symdrop/internal/base/task"
)

// Scratch is space outside the Go heap for unpacked data. A front end supplies it.
type Scratch interface {
	Create() (ScratchFile, error)
}

// A ScratchFile is written once, in order, and then read. Close frees its space.
type ScratchFile interface {
	Source
	io.WriteCloser
}

// Spool copies r into a new scratch file. If r fails, it returns what came before the failure with the error.
func Spool(ctx context.Context, scratch Scratch, r io.Reader) (ScratchFile, error) {
	file, err := scratch.Create()
	if err != nil {
		return nil, err
	}
	buffer := make([]byte, 256<<10)
	for {
		n, readErr := r.Read(buffer)
		_, writeErr := file.Write(buffer[:n])
		if err := errors.Join(writeErr, task.Check(ctx)); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		if errors.Is(readErr, io.EOF) {
			return file, nil
		}
		if readErr != nil {
			return file, readErr
		}
	}
}

// Heap is scratch space in the Go heap, for small inputs and tests.
type Heap struct{}

// Create returns an empty file.
func (Heap) Create() (ScratchFile, error) { return &heapFile{}, nil }

// Held returns bytes as a scratch file that has been written.
func Held(data []byte) ScratchFile { return &heapFile{data} }

type heapFile struct{ data []byte }

func (f *heapFile) Size() int64 { return int64(len(f.data)) }

func (f *heapFile) Write(p []byte) (int, error) {
	f.data = append(f.data, p...)
	return len(p), nil
}

func (f *heapFile) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func (f *heapFile) Close() error {
	f.data = nil
	return nil
}
