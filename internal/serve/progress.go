package serve

import (
	"context"
	"sync"
	"time"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
)

type progress struct {
	Step  string `json:"step"`
	File  string `json:"file,omitempty"` // the one that is being worked on
	Done  int64  `json:"done"`
	Total int64  `json:"total"` // 0 if it is not known
}

const progressInterval = 100 * time.Millisecond

// A reporter announces the progress of all the long work that is under way.
type reporter struct {
	host Host

	mu       sync.Mutex
	running  int
	lastStep task.Step
	lastTime time.Time
}

// begin returns a context for work that shows its progress, and a function that ends it.
func (r *reporter) begin(ctx context.Context) (context.Context, func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running++
	return task.WithHooks(ctx, task.Hooks{Progress: r.report, Yield: r.host.Yield}), r.end
}

func (r *reporter) report(step task.Step, done, total int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if step != r.lastStep || time.Since(r.lastTime) >= progressInterval {
		r.lastStep, r.lastTime = step, time.Now()
		r.host.Announce("progress", &progress{finding.Progress(step), step.File, done, total})
	}
}

func (r *reporter) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running--; r.running == 0 {
		r.lastTime = time.Time{}
		r.host.Announce("progress", (*progress)(nil))
	}
}
