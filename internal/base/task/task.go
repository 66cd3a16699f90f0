// Package task lets long work report progress, be cancelled, and share a browser's one thread.
package task

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A Step is a stage of long work, and what it is working on.
type Step struct {
	Action Action
	File   string // a dropped file, or a member of one
	Module string
}

// An Action is a kind of step. Package finding lists them, and puts them into words.
type Action string

// Hooks are a front end's side of long work. Either may be nil, and both may be called from any goroutine.
type Hooks struct {
	// Progress is told how far the current step is. A total of 0 means that it is not known.
	Progress func(step Step, done, total int64)
	// Yield is called at every Check. Go's wasm has no preemption, so the page's worker lets its event loop run here.
	Yield func()
}

type hooksKey struct{}

// WithHooks returns a context whose work calls the hooks.
func WithHooks(ctx context.Context, hooks Hooks) context.Context {
	return context.WithValue(ctx, hooksKey{}, hooks)
}

// WithoutProgress returns a context for work whose steps are too small to tell of.
func WithoutProgress(ctx context.Context) context.Context {
	hooks, _ := ctx.Value(hooksKey{}).(Hooks)
	return WithHooks(ctx, Hooks{Yield: hooks.Yield})
}

// Check yields, and returns an error if the work is cancelled. Long loops call it every few milliseconds.
func Check(ctx context.Context) error {
	if hooks, _ := ctx.Value(hooksKey{}).(Hooks); hooks.Yield != nil {
		hooks.Yield()
	}
	return ctx.Err()
}

// Report is Check with a word on progress.
func Report(ctx context.Context, step Step, done, total int64) error {
	if hooks, _ := ctx.Value(hooksKey{}).(Hooks); hooks.Progress != nil {
		hooks.Progress(step, done, total)
	}
	return Check(ctx)
}

// Workers is how many goroutines Parallel uses. Each holds buffers, so it stays small on large machines.
func Workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// Parallel calls do for each job from 0 to n-1, starting them in order, and stops at the first error.
// The worker's number, below Workers, lets do reuse buffers.
func Parallel(ctx context.Context, n int, do func(worker, job int) error) error {
	return share(ctx, Workers(), n, do)
}

// Overlap is Parallel for jobs that also wait for reads. Even on one thread, another job runs meanwhile.
func Overlap(ctx context.Context, n int, do func(job int) error) error {
	return share(ctx, max(Workers(), 3), n, func(_, job int) error { return do(job) })
}

func share(ctx context.Context, workers, n int, do func(worker, job int) error) error {
	if n == 1 { // waking another thread would cost more than many a job
		if err := Check(ctx); err != nil {
			return err
		}
		return do(0, 0)
	}
	var next atomic.Int64
	var group errgroup.Group
	for worker := range min(workers, n) {
		group.Go(func() (err error) {
			for job := int(next.Add(1) - 1); job < n; job = int(next.Add(1) - 1) {
				if err = Check(ctx); err == nil {
					err = do(worker, job)
				}
				if err != nil {
					next.Store(int64(n))
					break
				}
			}
			return err
		})
	}
	return group.Wait()
}
