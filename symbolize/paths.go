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
	Stdin io.Reader
	// Output is a file to leave out, because it is about to be written. An earlier export would pass for a recording.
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
			found[0], err = disk.Spooled(ctx, "stdin", options.Stdin, s.scratch)
		} else {
			found, err = disk.Inputs(ctx, path, s.scratch, options.Skipped)
		}
		if err != nil {
			return err
		}
		inputs = append(inputs, found...)
	}
	return s.core.Add(ctx, disk.Without(inputs, options.Output))
}
