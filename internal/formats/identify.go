// Package formats is the one table of the kinds of file, which their content tells apart. A name never decides.
package formats

import (
	"bytes"
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
)

// A Format is one kind of content, with the ways to recognise and to read it.
type Format struct {
	catalog.Format

	// Detect judges a file by its first catalog.HeadSize bytes, or all of it if it is shorter.
	Detect func(head []byte) bool
	// Explains is in place of Detect for recordings in text, which can look alike. It counts the lines of those bytes that
	// the reader accounts for, and is 0 if the file is not of its kind. Of those that are tried, the greatest count wins.
	Explains func(head []byte) int
	// Scan is for text whose evidence may lie anywhere. It is tried only if no format's Detect accepts the file.
	Scan func(ctx context.Context, src source.Source) (bool, error)

	// A recording has a Capture kind, and one of Read, Open if it is a dump, and Load if it holds a finished profile.
	Capture model.Kind
	Read    read.Func
	Open    read.OpenFunc
	Load    func(ctx context.Context, src source.Source) (*model.Profile, error)
}

// Of returns the table's row for a file that has a format.
func Of(f *catalog.File) *Format {
	return formats[slices.IndexFunc(formats, func(row *Format) bool { return &row.Format == f.Format })]
}

// Table is the catalog.Formats of all that symdrop reads.
type Table struct{}

// Head implements catalog.Formats.
func (Table) Head(head []byte) *catalog.Format {
	var best *catalog.Format
	most, wholeLines := 0, head
	if end := bytes.LastIndexByte(head, '\n'); len(head) == catalog.HeadSize && end > 0 {
		wholeLines = head[:end+1] // a lenient reader must not win by the line that the head cuts
	}
	for _, format := range formats {
		if format.Explains != nil {
			if lines := format.Explains(wholeLines); lines > most {
				best, most = &format.Format, lines
			}
		} else if best == nil && format.Detect != nil && format.Detect(head) {
			return &format.Format
		}
	}
	return best
}

// Search implements catalog.Formats.
func (Table) Search(ctx context.Context, src source.Source) (*catalog.Format, error) {
	for _, format := range formats {
		if format.Scan == nil {
			continue
		}
		if found, err := format.Scan(ctx, src); err != nil {
			return nil, err
		} else if found {
			return &format.Format, nil
		}
	}
	return nil, nil
}
