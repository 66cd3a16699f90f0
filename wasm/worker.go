//go:build js

package main

import (
	"context"
	"slices"
	"time"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/session"
)

// keptProfiles is how many profiles are kept up to date for the views: one that is shown, its baseline, and the default.
const keptProfiles = 3

// A worker is a session, with the last finished profiles of the recordings in view.
// The views read those, so the page stays usable while more files load.
type worker struct {
	session *session.Session
	choices map[string]session.Choices
	changes int // grows when files or choices change

	listed   []session.Recording // as the page last heard
	finished []*model.Profile    // the one used last comes last

	// demand is the context of profiles that views ask for. It outlives their calls, and only Cancel ends it.
	demand     context.Context
	stopDemand context.CancelFunc
	demanded   int
}

func newWorker() *worker {
	w := &worker{session: session.New(scratch{})}
	w.demand, w.stopDemand = context.WithCancel(context.Background())
	return w
}

// profile returns the last finished profile of a recording, and makes one if there is none. "" is the default one.
func (w *worker) profile(ctx context.Context, recording string) (*model.Profile, error) {
	if recording == "" && len(w.listed) > 0 {
		recording = w.listed[0].Name
	}
	if i := slices.IndexFunc(w.finished, named(recording)); i >= 0 {
		p := w.finished[i]
		w.keep(p)
		return p, nil
	}
	if err := w.demand.Err(); err != nil {
		return nil, err
	}
	w.demanded++
	work, done := longWork(w.demand)
	p, err := w.refresh(work, recording)
	done()
	w.demanded--
	announce("status", w.status())
	if err != nil {
		return nil, err
	}
	return p, ctx.Err()
}

// refresh returns a recording's profile for the present files and choices.
func (w *worker) refresh(ctx context.Context, recording string) (*model.Profile, error) {
	for {
		changes, name := w.changes, recording
		if all := w.session.Recordings(); name == "" && len(all) > 0 {
			name = all[0].Name
		}
		p, err := w.session.Profile(ctx, name, w.choices[name])
		if err != nil {
			// A default recording that proved unreadable has made way for the next.
			if all := w.session.Recordings(); recording == "" && len(all) > 0 && all[0].Name != name {
				continue
			}
			return nil, err
		}
		if changes == w.changes {
			w.keep(p)
			return p, nil
		}
	}
}

func (w *worker) keep(p *model.Profile) {
	w.finished = append(slices.DeleteFunc(w.finished, named(p.Name)), p)
	w.finished = slices.Delete(w.finished, 0, max(0, len(w.finished)-keptProfiles))
}

func named(name string) func(*model.Profile) bool {
	return func(p *model.Profile) bool { return p.Name == name }
}

type status struct {
	Files      []session.FileStatus `json:"files"`
	Recordings []session.Recording  `json:"recordings"`
}

// status returns what the page lists, and forgets the profiles of recordings that are gone.
func (w *worker) status() status {
	w.listed = append([]session.Recording{}, w.session.Recordings()...)
	w.finished = slices.DeleteFunc(w.finished, func(p *model.Profile) bool {
		return !slices.ContainsFunc(w.listed, func(r session.Recording) bool { return r.Name == p.Name })
	})
	return status{append([]session.FileStatus{}, w.session.Files()...), w.listed}
}

type progress struct {
	Step  string `json:"step"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

const progressInterval = 100 * time.Millisecond

var longWorks int

// longWork returns a context for work that shows its progress and may use more workers, and a function that ends it.
func longWork(ctx context.Context) (context.Context, func()) {
	var lastStep task.Step
	var lastTime time.Time
	report := func(step task.Step, done, total int64) {
		if step != lastStep || time.Since(lastTime) >= progressInterval {
			lastStep, lastTime = step, time.Now()
			announce("progress", progress{finding.Progress(step), done, total})
		}
	}
	longWorks++
	return withDecoders(task.WithHooks(ctx, task.Hooks{Progress: report, Yield: yield})), func() {
		if longWorks--; longWorks == 0 {
			announce("progress", nil)
		}
	}
}
