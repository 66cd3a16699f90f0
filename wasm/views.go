//go:build js

package main

import (
	"context"

	"github.com/symdrop/symdrop/internal/export"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view/page"
)

var viewCalls = map[string]call{
	"overview":  ask(page.GetOverview),
	"summary":   ask(page.GetSummary),
	"modules":   ask(page.GetModules),
	"flame":     ask(page.GetFlame),
	"match":     ask(page.GetMatch),
	"calls":     ask(page.GetCalls),
	"tracks":    ask(page.GetTracks),
	"functions": ask(page.GetFunctions),
	"function":  ask(page.GetFunction),
	"changes":   ask(page.GetChanges),
	"detail":    ask(page.GetDetail),
	"backtrace": ask(page.GetBacktrace),
	"private":   handle(privateDetails),
	"source":    handle(sourceText),
}

var viewer page.Viewer

// ask makes a call of a question about a recording and its baseline.
func ask[Answer any](question func(context.Context, page.Scene) (Answer, error)) call {
	return handle(func(ctx context.Context, w *worker, r page.Request) (any, error) {
		shown, err := w.profile(ctx, r.Recording)
		if err != nil {
			return nil, err
		}
		var baseline *model.Profile
		if r.Baseline != "" {
			if baseline, err = w.profile(ctx, r.Baseline); err != nil {
				return nil, err
			}
		}
		answer, err := page.Ask(ctx, &viewer, question, &r, shown, baseline)
		if columnar, ok := any(answer).(page.Columnar); ok {
			return withArrays{answer, columnar.Columns()}, err
		}
		return answer, err
	})
}

type sourceFile struct {
	Name  string   `json:"name"` // empty if no dropped file fits
	Lines []string `json:"lines"`
}

func sourceText(ctx context.Context, w *worker, args struct{ Path string }) (sourceFile, error) {
	name, lines, err := w.session.Source(ctx, args.Path)
	return sourceFile{name, append([]string{}, lines...)}, err
}

type privateDetail struct {
	Kind   string   `json:"kind"`
	Values []string `json:"values"`
	More   int      `json:"more"`
}

// privateDetails lists the first few of each kind of detail that scrubbing removes.
func privateDetails(ctx context.Context, w *worker, r page.Request) ([]privateDetail, error) {
	p, err := w.profile(ctx, r.Recording)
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
