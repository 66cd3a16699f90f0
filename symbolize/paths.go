package symbolize

import (
	"context"
	"errors"
	"io"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/files/disk"
)

// AddPath adds a file under its base name, or a folder with everything below it.
// If a part of the folder cannot be read, it adds the rest and returns the error.
func (s *Session) AddPath(ctx context.Context, path string) error {
	var skipped error
	err := s.AddPaths(ctx, []string{path}, PathOptions{Skipped: func(err error) { skipped = errors.Join(skipped, err) }})
	return errors.Join(err, skipped)
}

// PathOptions say how AddPaths treats its paths. The zero value is fine.
type PathOptions struct {
	// Stdin, if it is not nil, is read to its end for the path "-", and added under the name "stdin".
	// A regular file is read in place, and must stay open until Close. A pipe may hold 2 GiB, or 16 GiB of perf.data, a dump or an archive.
	Stdin io.Reader
	// Output is a file that is about to be written. It is left out if it is empty, or the command's own earlier export.
	Output string
	// Skipped, if it is not nil, is told of each part of a folder that cannot be read.
	Skipped func(error)
}

// AddPaths adds several files and folders. With a large package among them, that is faster than adding them in turn,
// because the recording then says what to keep of it. If one of the paths cannot be opened, it adds nothing.
func (s *Session) AddPaths(ctx context.Context, paths []string, options PathOptions) (err error) {
	if options.Skipped == nil {
		options.Skipped = func(error) {}
	}
	var inputs []catalog.Input
	for _, path := range paths {
		found := make([]catalog.Input, 1)
		if path == "-" && options.Stdin != nil {
			found[0], err = disk.Stream(ctx, "stdin", options.Stdin, s.scratch)
		} else {
			found, err = disk.Inputs(ctx, path, s.scratch, options.Skipped)
		}
		if err != nil {
			return err
		}
		inputs = append(inputs, found...)
	}
	return s.core.Add(ctx, disk.WithoutEarlierOutput(inputs, options.Output))
}

// FilesAt returns what became of a file on disk, or of the files in a folder, that AddPath or AddPaths has added.
func (s *Session) FilesAt(path string) (files []File) {
	inputs, within := s.core.Inputs(), disk.Within(path)
	for f := range s.Files() {
		if within(inputs[f.Name]) {
			files = append(files, f)
		}
	}
	return files
}
