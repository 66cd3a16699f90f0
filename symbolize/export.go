package symbolize

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/symdrop/symdrop/internal/export"
	"github.com/symdrop/symdrop/internal/view"
)

// A Format is one way to export.
type Format struct {
	Name  string // such as "pprof", "folded", "jsonl" or "top"
	About string // a phrase for people
}

// Formats lists the formats in which any profile can be exported. The command has these and the [SpecialFormats].
func Formats() []Format { return listFormats(false) }

// SpecialFormats lists the formats that need more than a profile, such as a baseline or the programs' files, and fail without it.
func SpecialFormats() []Format { return listFormats(true) }

func listFormats(special bool) (formats []Format) {
	for _, f := range export.Formats() {
		if f.IsSpecial() == special {
			formats = append(formats, Format{f.Name, f.About})
		}
	}
	return formats
}

// ExportOptions say what an export holds. The zero value is fine.
type ExportOptions struct {
	// Event is the Name of one of Profile.Events, and overrides the filter's. By default a format holds all if it can,
	// or else the first with samples or a pprof file's default sample type.
	Event string
	// Scrub leaves out the host, the command line, paths, process names and labels.
	Scrub bool
	// Page is the text of symdrop.html, which the html format fills with the profile, and symbols-html with a bundle.
	Page string
	// WithSource puts the source files that the session holds into an html report.
	WithSource bool
	// Summary cuts a dump's text down to the cause, the stacks that matter and the missing files.
	Summary bool
	// By makes top and csv sum the weight by "process", "thread", "module", "container", "processor" or "line", and not by function.
	By string
	// Function is the one that the calls and disassembly formats are about, given as in a [Filter]. The default is the hottest.
	Function string
	// Inverted makes svg and tree start from the sampled functions, with their callers below.
	Inverted bool
	// JoinProcesses leaves out svg's root for each process.
	JoinProcesses bool
	// Baseline is the earlier recording that the compare format needs, and that an html report carries along.
	// It is seen through this profile's filter, but for times, processes and labels, and not through its own.
	Baseline *Profile
	// Syntax is how the disassembly and instructions formats spell x86 code: "att", which is the default, or "intel".
	Syntax string
	// Variables puts the registers and variables of a dump into text, jsonl and html. They may be secrets, and Scrub removes them.
	Variables bool
	// Warnings, if it is not nil, gets a line for each thing that a symbol bundle lacks, such as a program's debug file.
	Warnings io.Writer
}

// Export writes the profile in one of the [Formats] or [SpecialFormats]. The format "" is "top", or "text" for a trace or a dump.
// After an error, w may hold a part of the export.
func (p *Profile) Export(ctx context.Context, w io.Writer, format string, options ExportOptions) error {
	job := p.session.job(format, options)
	job.Profile, job.Query, job.Code, job.Tasks = p.whole, *p.query, p.code, p.tasks
	job.Query.Event, job.Query.JoinProcesses = cmp.Or(options.Event, p.query.Event), options.JoinProcesses
	return export.Write(ctx, w, cmp.Or(format, export.Default(p.named)), job)
}

// Export writes a format that needs no recording: "collector", or "symbols" or "symbols-html" for a bundle of the session's files.
func (s *Session) Export(ctx context.Context, w io.Writer, format string, options ExportOptions) error {
	return export.Write(ctx, w, format, s.job(format, options))
}

func (s *Session) job(format string, o ExportOptions) export.Job {
	job := export.Job{Scrub: o.Scrub}
	job.Syntax, job.Summary = o.Syntax, o.Summary
	job.By, job.Function, job.Inverted = view.Dimension(o.By), o.Function, o.Inverted
	if o.Baseline != nil {
		job.Baseline = o.Baseline.named
	}
	job.Variables = o.Variables
	if strings.HasSuffix(format, "html") {
		job.Page = []byte(o.Page)
	}
	job.Quote = func(ctx context.Context, path string) []string {
		_, lines, _ := s.core.Source(ctx, "", path) // a file that can no longer be read is left out
		return lines
	}
	job.Bundle = func(ctx context.Context, w io.Writer) error {
		lacks, err := s.core.WriteBundle(ctx, w)
		if o.Warnings != nil && len(lacks) > 0 {
			fmt.Fprintln(o.Warnings, lacks)
		}
		return err
	}
	if o.WithSource {
		job.Source = job.Quote
	}
	return job
}
