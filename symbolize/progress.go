package symbolize

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
)

// Progress is how far a step of long work has come.
type Progress struct {
	Step        string // in words for people, such as "Reading perf.data"
	Done, Total int64  // Total is 0 if it is not known
}

// WithProgress returns a context with which this package's calls report their progress.
// The function is called often and from several goroutines, so it should be quick and safe for that.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return task.WithHooks(ctx, task.Hooks{Progress: func(step task.Step, done, total int64) {
		report(Progress{finding.Progress(step), done, total})
	}})
}
