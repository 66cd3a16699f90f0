package export

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/symdrop/symdrop/internal/export/scrub"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/report"
	"github.com/symdrop/symdrop/internal/view"
)

func writeHTML(ctx context.Context, out *output, r request) error {
	if len(r.job.Page) == 0 {
		return errors.New("html needs the viewer, which this build does not hold: build symdrop with make, or save the report from the page")
	}
	p, err := reportOf(ctx, r.Selection, r.Query.Event == "")
	if err != nil {
		return err
	}
	if r.job.Baseline != nil {
		if p.Saved.Baseline, err = r.savedBaseline(ctx); err != nil {
			return err
		}
	}
	if r.job.Source != nil {
		p.Sources = r.sources(ctx, p)
	}
	if err := saveValues(ctx, p); err != nil {
		return err
	}
	data, err := report.Encode(ctx, p)
	if err != nil {
		return err
	}
	return report.WritePage(out, r.job.Page, data)
}

// reportOf returns the profile that a report holds of a selection.
func reportOf(ctx context.Context, s *view.Selection, everyEvent bool) (*model.Profile, error) {
	p, err := narrow(ctx, s, everyEvent)
	if err != nil {
		return nil, err
	}
	p.Saved.Start, p.Saved.End = s.Profile.Saved.Start, s.Profile.Saved.End
	// Its reader would otherwise take the shares and the times for those of the whole recording.
	if whole := s.Recorded().Profile; p.Samples.Len() < whole.Samples.Len() {
		filtered := finding.Finding{Kind: finding.ReportFiltered, Count: view.Count(p), Total: view.Count(whole)}
		p.Warnings = append(slices.Clip(p.Warnings), filtered)
		p.Saved.Start, p.Saved.End = s.Span()
	}
	if !reflect.ValueOf(s.Query.Rewrite).IsZero() {
		p.Warnings = append(slices.Clip(p.Warnings), finding.Finding{Kind: finding.ReportRewritten})
	}
	return p, nil
}

// savedBaseline filters the baseline as a comparison does.
func (r request) savedBaseline(ctx context.Context) (*model.Profile, error) {
	s, err := view.Select(ctx, r.job.Baseline, r.ForBaseline(r.job.Baseline))
	if err != nil {
		return nil, err
	}
	if r.job.Scrub {
		scrubbed := *r.Profile.Saved.Baseline
		if s.Recorded() != s.Index { // the derived event has samples of its own
			scrubbed.Events, scrubbed.DefaultEvent, scrubbed.Samples = s.Profile.Events, 0, s.Profile.Samples
			scrubbed.Annotations = scrub.Annotations(s.Profile.Annotations)
		}
		s.UseScrubbed(&scrubbed)
	}
	return reportOf(ctx, s, r.Query.Event == "")
}

// sources returns the text of the files that a narrowed profile's frames are in.
func (r request) sources(ctx context.Context, narrowed *model.Profile) map[string][]string {
	realPaths := map[string]string{} // they differ if the profile is scrubbed
	for id, place := range r.Profile.Places {
		for i, frame := range place.Frames {
			realPaths[frame.File] = r.job.Profile.Places[id].Frames[i].File
		}
	}
	sources := map[string][]string{}
	for _, place := range narrowed.Places {
		for _, frame := range place.Frames {
			path := realPaths[frame.File]
			if path == "" || ctx.Err() != nil {
				continue
			}
			delete(realPaths, frame.File)
			lines := r.job.Source(ctx, path)
			if lines == nil {
				lines = r.job.Profile.Sources[path]
			}
			if lines != nil {
				sources[frame.File] = lines
			}
		}
	}
	return sources
}
