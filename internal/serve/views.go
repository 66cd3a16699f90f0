package serve

import (
	"context"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view/page"
)

func init() {
	question("overview", page.GetOverview)
	question("summary", page.GetSummary)
	question("modules", page.GetModules)
	question("flame", page.GetFlame)
	question("match", page.GetMatch)
	question("calls", page.GetCalls)
	question("tracks", page.GetTracks)
	question("functions", page.GetFunctions)
	question("function", page.GetFunction)
	question("changes", page.GetChanges)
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
		var baseline *model.Profile
		if r.Baseline != "" {
			if baseline, err = s.profile(ctx, r.Baseline); err != nil {
				return none, err
			}
		}
		return page.Ask(ctx, &s.viewer, ask, &r, shown, baseline)
	})
}

type sourceFile struct {
	Name  string   `json:"name"` // empty if no dropped file fits
	Lines []string `json:"lines"`
}

func sourceText(ctx context.Context, s *Server, args struct{ Path string }) (sourceFile, error) {
	name, lines, err := s.session.Source(ctx, args.Path)
	return sourceFile{name, append([]string{}, lines...)}, err
}
