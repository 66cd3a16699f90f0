package task

import (
	"runtime"
	"sync"
)

// Beside runs one job at a time on another core, or at once where there is none. Its zero value is ready.
// One goroutine calls all its methods, and Close last.
type Beside struct {
	jobs    chan func()
	running sync.WaitGroup
}

// Backlog is how many jobs may wait before Go does.
const Backlog = 4

// Go has a job run after those before it.
func (b *Beside) Go(job func()) {
	if Workers() == 1 {
		job()
		return
	}
	if b.jobs == nil {
		// Each side keeps its thread. Go's scheduler would swap them at every wait, and with them what their cores have cached.
		runtime.LockOSThread()
		b.jobs = make(chan func(), Backlog)
		go b.serve(b.jobs)
	}
	b.running.Add(1)
	b.jobs <- job
}

func (b *Beside) serve(jobs <-chan func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for job := range jobs {
		job()
		b.running.Done()
	}
}

// Wait returns when every job has ended.
func (b *Beside) Wait() { b.running.Wait() }

// Close waits, and frees the threads.
func (b *Beside) Close() {
	if b.Wait(); b.jobs != nil {
		close(b.jobs)
		b.jobs = nil
		runtime.UnlockOSThread()
	}
}
