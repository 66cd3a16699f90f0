package export

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/report"
)

func writeHTML(ctx context.Context, out *output, r request) error {
	if len(r.job.Page) == 0 {
		return errors.New("html needs the viewer, which this build does not hold: build symdrop with make, or save the report from the page")
	}
	p, err := narrow(ctx, r.Selection, r.Query.Event == "")
	if err != nil {
		return err
	}
	// Its reader would otherwise take the shares for those of the whole recording.
	if kept, all := p.Samples.Len(), r.Profile.Samples.Len(); kept < all {
		p.Warnings = append(slices.Clip(p.Warnings), finding.Finding{Kind: finding.ReportFiltered, Count: int64(kept), Total: int64(all)})
	}
	if !reflect.ValueOf(r.Query.Rewrite).IsZero() {
		p.Warnings = append(slices.Clip(p.Warnings), finding.Finding{Kind: finding.ReportRewritten})
	}
	if r.job.Source != nil {
		p.Sources = r.sources(ctx, p)
	}
	data, err := report.Encode(ctx, p)
	if err != nil {
		return err
	}
	return report.WritePage(out, r.job.Page, data)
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
