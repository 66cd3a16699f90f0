// Package export writes a profile in other tools' formats, and for people to read.
//
// Every export depends only on what the profile says, never on the order of its tables, so the page and the command
// give the same bytes however the files arrived.
package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// A Job is what to export.
type Job struct {
	Profile *model.Profile
	Scrub   bool   // leave out what Details lists
	Page    []byte // the viewer, for html
	// Source returns the text of a source file for html to carry, or nil. If it is nil itself, html carries none.
	Source func(ctx context.Context, path string) []string
}

// A Format is one way to export.
type Format struct {
	Name      string `json:"name"`
	Extension string `json:"extension"` // with its dot
	MediaType string `json:"mediaType"`
	About     string `json:"about"`

	write func(ctx context.Context, out *output, job Job) error
}

const plainText = "text/plain; charset=utf-8"

var formats = []Format{
	{"folded", ".folded", plainText, "folded stacks, for flamegraph.pl and its kin", writeFolded},
	{"jsonl", ".jsonl", "application/jsonl", "every sample as a line of JSON", writeJSONL},
}

// Formats lists the formats.
func Formats() []Format { return slices.Clone(formats) }

// Default returns the format that suits a profile best.
func Default(*model.Profile) string { return "folded" }

// Write exports a job. After an error, w may hold part of the export.
func Write(ctx context.Context, w io.Writer, format string, job Job) error {
	i := slices.IndexFunc(formats, func(f Format) bool { return f.Name == format })
	if i < 0 {
		names := make([]string, len(formats))
		for i, f := range formats {
			names[i] = f.Name
		}
		return fmt.Errorf("there is no format %q: choose one of %s", format, strings.Join(names, ", "))
	}
	if job.Profile == nil {
		return errors.New("there is no recording to export")
	}
	out := newOutput(ctx, w)
	if err := formats[i].write(ctx, out, job); err != nil {
		return err
	}
	return out.flush()
}
