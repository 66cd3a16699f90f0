package serve

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/export"
	"github.com/symdrop/symdrop/internal/view"
	"github.com/symdrop/symdrop/internal/view/page"
)

func init() {
	register("formats", func(context.Context, *Server, nothing) ([]export.Format, error) { return export.Formats(), nil })
	register("export", exportProfile)
	register("private", privateDetails)
}

type exportOptions struct {
	Recording string     `json:"recording,omitempty"` // "" is the default one
	Query     view.Query `json:"query,omitzero"`
	Scrub     bool       `json:"scrub,omitempty"`
	Source    bool       `json:"source,omitempty"` // a saved report carries source text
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
	job := export.Job{Query: args.Query, Scrub: args.Scrub}
	var err error
	if job.Page, err = source.Read(s.host.File(args.Page.ID, args.Page.Size), 0, uint64(args.Page.Size)); err != nil {
		return "", err
	}
	if result, err := s.refresh(ctx, args.Recording); err == nil {
		job.Profile, job.Code = result.Profile, result
	} else if args.Format != "collector" {
		return "", err
	}
	if args.Source {
		job.Source = func(ctx context.Context, path string) []string {
			_, lines, _ := s.session.Source(ctx, path) // a file that cannot be read is left out
			return lines
		}
	}
	if err := export.Write(ctx, outputOf(ctx), args.Format, job); err != nil {
		return "", err
	}
	all := export.Formats()
	return all[slices.IndexFunc(all, func(f export.Format) bool { return f.Name == args.Format })].MediaType, nil
}

type privateDetail struct {
	Kind   string   `json:"kind"`
	Values []string `json:"values"`
	More   int      `json:"more"`
}

// privateDetails lists the first few of each kind of detail that scrubbing removes.
func privateDetails(ctx context.Context, s *Server, r page.Request) ([]privateDetail, error) {
	p, err := s.profile(ctx, r.Recording)
	if err != nil {
		return nil, err
	}
	details := []privateDetail{}
	for _, detail := range export.Details(p) {
		shown := min(len(detail.Values), 12)
		details = append(details, privateDetail{detail.Kind, detail.Values[:shown], len(detail.Values) - shown})
	}
	return details, nil
}
