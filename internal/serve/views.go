package serve

import (
	"context"
	"errors"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/session"
	"github.com/symdrop/symdrop/internal/view/page"
)

func init() {
	question("overview", page.GetOverview)
	question("summary", page.GetSummary)
	question("baselineWarnings", page.GetBaselineWarnings)
	question("modules", page.GetModules)
	question("flame", page.GetFlame)
	question("match", page.GetMatch)
	question("calls", page.GetCalls)
	question("tracks", page.GetTracks)
	question("functions", page.GetFunctions)
	question("function", page.GetFunction)
	question("breakdown", page.GetBreakdown)
	question("changes", page.GetChanges)
	question("wakers", page.GetWakers)
	question("detail", page.GetDetail)
	question("backtrace", page.GetBacktrace)
	register("source", sourceText)
}

// question registers a view's question about a recording and its baseline.
func question[Answer any](name string, ask func(context.Context, page.Scene) (Answer, error)) {
	register(name, func(ctx context.Context, s *Server, r page.Request) (none Answer, _ error) {
		shown, err := s.profile(ctx, r.Recording)
		if err != nil {
			return none, err
		}
		baseline, err := s.baseline(ctx, shown, r.Recording, r.Baseline)
		if err != nil {
			return none, err
		}
		return page.Ask(ctx, &s.viewer, ask, &r, shown, baseline)
	})
}

// baseline returns the profile to compare with, or nil. The one inside a saved report goes by the report's own name.
func (s *Server) baseline(ctx context.Context, shown *model.Profile, recording, name string) (*model.Profile, error) {
	switch {
	case name == "" || shown == nil:
		return nil, nil
	case name == recording:
		return shown.Saved.Baseline, nil
	}
	return s.profile(ctx, name)
}

type sourceFile struct {
	Name  string   `json:"name"` // empty if no dropped file fits
	Lines []string `json:"lines"`
	Tied  []string `json:"tied"` // the different files that fit equally well
}

func sourceText(ctx context.Context, s *Server, args struct{ Recording, Path string }) (sourceFile, error) {
	name, lines, err := s.session.Source(ctx, s.partsOf(args.Recording)[0], args.Path)
	if tie, ok := errors.AsType[session.SourceTie](err); ok {
		return sourceFile{Lines: []string{}, Tied: tie}, nil
	}
	return sourceFile{name, append([]string{}, lines...), []string{}}, err
}
