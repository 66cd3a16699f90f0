// Package export writes a profile in other tools' formats, and for people to read.
//
// Every export depends only on what the profile says, never on the order of its tables, so the page and the command
// give the same bytes however the files arrived.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/export/scrub"
	"github.com/symdrop/symdrop/internal/listing"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A Job is what to export.
type Job struct {
	Profile *model.Profile
	Query   view.Query
	Options
	Code  listing.Files // nil without the files
	Scrub bool          // leave out what scrub.Details lists
	Page  []byte        // the viewer, for html
	// Baseline is a recording to compare with, which compare needs and html carries along.
	Baseline *model.Profile
	// Source returns the text of a source file for html to carry, or nil. If it is nil itself, html carries none.
	Source func(ctx context.Context, path string) []string
	// Quote is like Source, for the one line of a crash that text shows.
	Quote func(ctx context.Context, path string) []string
	// Bundle writes a symbol bundle of the files. It is nil without them.
	Bundle func(ctx context.Context, w io.Writer) error
}

// A request is a Job with its query run. Exports read the selection's Profile, which is scrubbed if the job asks for that.
type request struct {
	*view.Selection
	job     Job
	subject []model.FunctionID // what the job's Function names
}

// A Format is one way to export.
type Format struct {
	Name      string `json:"name"`
	Extension string `json:"extension"` // with its dot
	MediaType string `json:"mediaType"`
	About     string `json:"about"`

	write func(ctx context.Context, out *output, r request) error // nil if it needs no profile
}

const (
	plainText   = "text/plain; charset=utf-8"
	shellScript = "text/x-shellscript"
)

var formats = []Format{
	{"top", ".top.txt", plainText, "the heaviest functions, and what is missing", writeTop},
	{"text", ".txt", plainText, "a trace or a dump's backtraces, with names and lines", writeTextWithDoubts},
	{"calls", ".calls.txt", plainText, "a function's callers and callees", writeCalls},
	{"tree", ".tree.txt", plainText, "the call tree", writeTree},
	{"compare", ".compare.txt", plainText, "what changed since a baseline", writeCompare},
	{"folded", ".folded", plainText, "folded stacks, for flamegraph.pl and its kin", writeFolded},
	{"jsonl", ".jsonl", "application/jsonl", "every sample as a line of JSON", writeJSONL},
	{"pprof", ".pb.gz", "application/gzip", "a symbolized profile for go tool pprof", writePprof},
	{"speedscope", ".speedscope.json", "application/json", "each thread's samples, for speedscope", writeSpeedscope},
	{"perf-script", ".perf.txt", plainText, "perf script's text, for Firefox Profiler, which ignores weights", writePerfScript},
	{"svg", ".svg", "image/svg+xml", "the flame graph as a picture", writeSVG},
	{"csv", ".csv", "text/csv; charset=utf-8", "the function table, for a spreadsheet", writeCSV},
	{"wakers", ".wakers.txt", plainText, "who ended the waits, and from which stacks", writeWakers},
	{"disassembly", ".s.txt", plainText, "one function's instructions, with their samples", writeDisassembly},
	{"instructions", ".jsonl", "application/jsonl", "each sampled function's instructions as lines of JSON", writeInstructions},
	{"html", ".html", "text/html; charset=utf-8", "a report that opens anywhere, with no other file", writeHTML},
	{"missing", ".txt", plainText, "the missing files and their build-ids, for a ticket", writeMissing},
	{"debuginfod", ".sh", shellScript, "a script that fetches the missing files", writeDebuginfod},
	{"symbols", ".symbols.zip", "application/zip", "a small bundle of the given programs' names, lines and unwind tables", nil},
	{"symbols-html", ".html", "text/html; charset=utf-8", "the page with such a bundle built in", nil},
	{"collector", ".sh", shellScript, "a script that packs a recording with all that it needs", nil},
}

// Formats lists the formats.
func Formats() []Format { return slices.Clone(formats) }

// HoldsAllEvents reports whether the format writes every event unless the query chooses one. The others write one.
func (f Format) HoldsAllEvents() bool {
	return f.Name == "jsonl" || f.Name == "pprof" || f.Name == "html"
}

// NeedsRecording is false for the formats that are made of the files alone, or of nothing.
func NeedsRecording(format string) bool {
	return !slices.ContainsFunc(formats, func(f Format) bool { return f.Name == format && f.write == nil })
}

// IsSpecial reports whether the format needs more than a profile: a baseline, waits, or the programs' files.
func (f Format) IsSpecial() bool {
	return slices.Contains([]string{"compare", "wakers", "disassembly", "instructions", "symbols", "symbols-html"}, f.Name)
}

// Default returns the format that suits a profile best.
func Default(p *model.Profile) string {
	if p.Kind == model.Sampled {
		return "top"
	}
	return "text"
}

// Write exports a job. After an error, w may hold part of the export.
func Write(ctx context.Context, w io.Writer, format string, job Job) error {
	i := slices.IndexFunc(formats, func(f Format) bool { return f.Name == format })
	switch {
	case i < 0:
		names := make([]string, len(formats))
		for i, f := range formats {
			names[i] = f.Name
		}
		return fmt.Errorf("there is no format %q: choose one of %s", format, strings.Join(names, ", "))
	case formats[i].write == nil:
		return writeWithoutProfile(ctx, w, format, job)
	case job.Profile == nil:
		return errors.New("there is no recording to export")
	}
	folds := format == "text" && job.Profile.Kind == model.Dump
	if slices.Contains([]string{"folded", "jsonl", "perf-script", "text"}, format) && !folds && hasHugeStack(job.Profile) {
		return fmt.Errorf("the names of one stack take more than %d MiB, which is the limit for %s", maxStack>>20, format)
	}
	if job.By != "" && format != "top" && format != "csv" {
		return fmt.Errorf("only top and csv sum the weight by %s", job.By)
	}
	if format == "compare" {
		job.Baseline = cmp.Or(job.Baseline, job.Profile.Saved.Baseline)
	}
	if format == "wakers" && job.Query.Event == "" {
		job.Query.Event = view.OffCPU
	}
	job = withChosenTasks(job, format)
	job.Query = withoutEmptyLists(job.Query)
	var err error
	if job.Profile, err = inspected(format, job); err != nil {
		return err
	}
	run := view.Select
	if format == "folded" || format == "jsonl" { // they go through the samples themselves, and need no totals
		run = view.Filter
	}
	selection, err := run(ctx, job.Profile, job.Query)
	if err != nil {
		return err
	}
	subject := selection.Find(job.Function) // by its real name
	if job.Scrub {
		selection.UseScrubbed(scrub.Profile(selection.Profile.WithBaseline(job.Baseline)))
	}
	out := newOutput(ctx, w)
	defer out.writing.Close()
	if err := formats[i].write(ctx, out, request{selection, job, subject}); err != nil {
		return err
	}
	return out.flush()
}

// withoutEmptyLists makes a query that asks for nothing the zero value, by which the formats tell. The page sends empty lists.
func withoutEmptyLists(q view.Query) view.Query {
	q.PIDs, q.TIDs = append([]int32(nil), q.PIDs...), append([]int32(nil), q.TIDs...)
	q.Hide, q.HideModules = append([]string(nil), q.Hide...), append([]string(nil), q.HideModules...)
	return q
}
