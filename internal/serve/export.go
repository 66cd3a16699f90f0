package serve

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/export"
	"github.com/symdrop/symdrop/internal/view"
	"github.com/symdrop/symdrop/internal/view/page"
)

func init() {
	register("formats", listFormats)
	register("export", exportProfile)
	question("private", page.GetPrivateDetails)
	question("scrubbedText", page.GetScrubbedText)
	question("scrubbedView", page.GetScrubbedView)
}

type offeredFormat struct {
	export.Format
	AllEvents bool `json:"allEvents"`
}

func listFormats(context.Context, *Server, nothing) (formats []offeredFormat, _ error) {
	for _, f := range export.Formats() {
		formats = append(formats, offeredFormat{f, f.HoldsAllEvents()})
	}
	return formats, nil
}

type exportOptions struct {
	export.Options
	Recording string     `json:"recording,omitempty"` // "" is the default one
	Query     view.Query `json:"query,omitzero"`
	Scrub     bool       `json:"scrub,omitempty"`
	Source    bool       `json:"source,omitempty"`   // a saved report carries source text
	Baseline  string     `json:"baseline,omitempty"` // and this recording
}

type exportRequest struct {
	exportOptions
	Format string
	Page   sharedFile // the viewer, for a saved report
}

// exportProfile writes to the call's output, and returns the media type.
func exportProfile(ctx context.Context, s *Server, args exportRequest) (string, error) {
	ctx, done := s.progress.begin(ctx)
	defer done()
	job := export.Job{Query: args.Query, Scrub: args.Scrub, Options: args.Options}
	var err error
	if job.Page, err = source.Read(s.host.File(args.Page.ID, args.Page.Size), 0, uint64(args.Page.Size)); err != nil {
		return "", err
	}
	if export.NeedsRecording(args.Format) {
		result, err := s.refresh(ctx, args.Recording)
		if err != nil {
			return "", err
		}
		job.Profile, job.Code = result.Profile, result
		if job.Baseline, err = s.baseline(ctx, job.Profile, args.Recording, args.Baseline); err != nil {
			return "", err
		}
	}
	job.Bundle = func(ctx context.Context, w io.Writer) error {
		_, err := s.session.WriteBundle(ctx, w)
		return err
	}
	file := s.partsOf(cmp.Or(args.Recording, s.defaultRecording()))[0]
	job.Quote = func(ctx context.Context, path string) []string {
		_, lines, _ := s.session.Source(ctx, file, path) // a file that cannot be read is left out
		return lines
	}
	if args.Source {
		job.Source = job.Quote
	}
	if err := export.Write(ctx, outputOf(ctx), args.Format, job); err != nil {
		return "", err
	}
	all := export.Formats()
	return all[slices.IndexFunc(all, func(f export.Format) bool { return f.Name == args.Format })].MediaType, nil
}
