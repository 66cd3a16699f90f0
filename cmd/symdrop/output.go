package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/symdrop/symdrop/internal/files/disk"
	"github.com/symdrop/symdrop/symbolize"
)

// A destination is standard output, or the file of -o.
type destination struct {
	stdout io.Writer
	name   string
	file   *disk.Output // nil for standard output
}

func newDestination(name string, stdout io.Writer) (d destination, err error) {
	d = destination{stdout: stdout, name: name}
	if name != "" && !sameFile(statStream(stdout), name) { // what the shell has opened is never replaced: it may be a log
		d.file, err = disk.NewOutput(name)
	}
	return d, err
}

// An overwriteError is the refusal to write over a file that was given.
type overwriteError struct{ name, what string }

func (e overwriteError) Error() string {
	return fmt.Sprintf("-o would overwrite %s, which is an input%s", e.name, e.what)
}

// check refuses a file in a given folder that the session has a use for. A part of a recording shows only once that is read.
func (d destination) check(session *symbolize.Session) error {
	if info, err := os.Stat(d.name); err != nil || info.Size() == 0 {
		return nil
	}
	given := slices.DeleteFunc(session.FilesAt(d.name), func(f symbolize.File) bool { return f.Unknown && !f.Used })
	if len(given) == 0 {
		return nil
	}
	f := given[0]
	if f.Unknown {
		f.Kind = "part of a recording"
	}
	return overwriteError{d.name, " (" + f.Kind + "); choose another name, or remove it first"}
}

func (d destination) write(ctx context.Context, body func(io.Writer) error) error {
	if d.file == nil {
		return body(d.stdout)
	}
	return d.file.Write(ctx, body)
}

// statStream returns nil unless the stream is an open file.
func statStream(stream any) (info fs.FileInfo) {
	if file, ok := stream.(*os.File); ok {
		info, _ = file.Stat()
	}
	return info
}

// sameFile reports whether a path leads to a regular file. The file may be nil.
func sameFile(file fs.FileInfo, path string) bool {
	other, err := os.Stat(path)
	return err == nil && other.Mode().IsRegular() && os.SameFile(file, other)
}
