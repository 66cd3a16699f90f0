// Package dump arranges a dump's threads for people to read: the cause first, one entry for each distinct stack,
// and recursion folded. The page and the text export both show what it makes.
package dump

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A Dump is the selected threads of a core, or the selected processors and tasks of a kernel.
type Dump struct {
	*view.Selection
	Groups    []Group // in the order in which to read them
	Deadlocks [][]int // each is a cycle of samples, whatever the filters
	// Crashed is the sample of the thread that crashed, whatever the filters, or -1.
	Crashed int

	byTID map[int32]int
	paths map[string]string
}

// A Group is the threads that have one stack and are in one state.
type Group struct {
	Samples []int
	Stack   model.StackID
	Status  Status
}

// A Status says what a group's threads are doing. The more it is likely to matter, the less it is.
type Status uint8

// The statuses.
const (
	Crashed Status = iota
	Deadlocked
	Blocked // on a mutex, or in a kernel's uninterruptible sleep
	Active  // running, or not known to be anything else
	Sleeping
	Idle
)

// New groups a selection's threads.
func New(ctx context.Context, s *view.Selection) (*Dump, error) {
	p := s.Profile
	d := &Dump{Selection: s, Crashed: -1, byTID: map[int32]int{}, paths: shortPaths(p)}
	sampleOf := make(map[uint32]int, len(p.Threads))
	for i := range p.Samples.Len() {
		sampleOf[p.Samples.At(i).Thread], d.byTID[d.Thread(i).TID] = i, i
		if d.Crashed < 0 && d.Thread(i).Cause.Summary != "" {
			d.Crashed = i
		}
	}
	if d.Crashed < 0 && p.Facts.Crash != "" && p.Samples.Len() > 0 && !slices.ContainsFunc(p.Threads, hasTaskState) {
		d.Crashed = 0 // as in a report from before causes were read
	}
	deadlocked := d.findDeadlocks(sampleOf)

	type key struct {
		stack  model.StackID
		status Status
		state  string
		wait   model.Wait
		onCPU  bool
	}
	groups := map[key]int{}
	for i := range p.Samples.Len() {
		if i%1024 == 0 && task.Check(ctx) != nil {
			return nil, ctx.Err()
		}
		if !s.Includes(i) {
			continue
		}
		sample, thread := p.Samples.At(i), d.Thread(i)
		k := key{sample.Stack, d.status(i, deadlocked[i]), thread.Task.State, thread.Wait, sample.CPU != model.Unknown}
		if _, known := groups[k]; !known {
			groups[k], d.Groups = len(d.Groups), append(d.Groups, Group{Stack: k.stack, Status: k.status})
		}
		d.Groups[groups[k]].Samples = append(d.Groups[groups[k]].Samples, i)
	}
	d.sort()
	return d, nil
}

func hasTaskState(t model.Thread) bool { return t.Task.State != "" }

func (d *Dump) findDeadlocks(sampleOf map[uint32]int) map[int]bool {
	deadlocked := map[int]bool{}
	for _, threads := range d.Profile.Deadlocks() {
		var cycle []int
		for _, thread := range threads {
			if sample, ok := sampleOf[thread]; ok {
				cycle, deadlocked[sample] = append(cycle, sample), true
			}
		}
		if len(cycle) == len(threads) {
			d.Deadlocks = append(d.Deadlocks, cycle)
		}
	}
	return deadlocked
}

// sort puts first, among blocked tasks, those that have waited longest.
func (d *Dump) sort() {
	longerBlocked := func(a, b int) int { return cmp.Compare(d.Thread(b).Task.OffCPU, d.Thread(a).Task.OffCPU) }
	for _, g := range d.Groups {
		if g.Status == Blocked {
			slices.SortStableFunc(g.Samples, longerBlocked)
		}
	}
	slices.SortStableFunc(d.Groups, func(a, b Group) int {
		if a.Status == Blocked && b.Status == Blocked {
			return longerBlocked(a.Samples[0], b.Samples[0])
		}
		return cmp.Compare(a.Status, b.Status)
	})
}

// Thread returns a sample's thread.
func (d *Dump) Thread(sample int) *model.Thread {
	return &d.Profile.Threads[d.Profile.Samples.At(sample).Thread]
}

// IsKernel reports whether the dump is a kernel's.
func (d *Dump) IsKernel() bool {
	return d.Profile.KernelState != nil || d.Profile.Samples.Len() > 0 && d.OnCPU(0)
}

// OnCPU reports whether a sample is the stack of a kernel's processor.
func (d *Dump) OnCPU(sample int) bool { return d.Profile.Samples.At(sample).CPU != model.Unknown }

func (d *Dump) status(sample int, deadlocked bool) Status {
	switch t := d.Thread(sample); {
	case sample == d.Crashed:
		return Crashed
	case deadlocked:
		return Deadlocked
	case t.Wait.Owner != 0 || t.Task.State == model.Blocked:
		return Blocked
	case t.Idle || t.Task.State == "I" || t.Task.State == "P" || d.OnCPU(sample) && t.TID == 0:
		return Idle
	case t.Task.State == "S" && !d.OnCPU(sample) || t.Task.State == "Z" || t.Task.State == "X":
		return Sleeping
	case !d.IsKernel() && d.waitsForWork(d.Profile.Samples.At(sample).Stack):
		return Idle
	}
	return Active
}

// idleCalls are those in which a thread waits for work, for time to pass, or for another thread to end.
var idleCalls = strings.Fields(`accept accept4 clock_nanosleep epoll_pwait epoll_pwait2 epoll_wait io_getevents nanosleep
	new_sem_wait_slow pause poll ppoll pselect pthread_clockjoin_ex pthread_cond_clockwait pthread_cond_timedwait pthread_cond_wait
	pthread_join select sem_timedwait sem_wait sigsuspend sigtimedwait sigwait wait4 waitid waitpid
	runtime.netpoll runtime.notesleep runtime.notetsleep_internal runtime.usleep`)

// waitsForWork looks for an idle call among the frames of the C library or the Go runtime with which a stack starts.
func (d *Dump) waitsForWork(stack model.StackID) bool {
	const depth = 8
	p, places := d.Profile, d.Profile.Stacks.Locations(stack)
	for _, id := range places[:min(len(places), depth)] {
		outer := len(p.Places[id].Frames) - 1
		symbol := p.Functions[p.Places[id].Frames[outer].Function].Symbol
		if slices.Contains(idleCalls, strings.TrimSuffix(strings.TrimSuffix(publicName(symbol), ".abi0"), "64")) {
			return true
		}
		if !d.IsSystem(id, outer) && !strings.HasPrefix(symbol, "__") && !strings.HasPrefix(symbol, "runtime.") {
			break
		}
	}
	return false
}

// publicName returns a name without what glibc adds to it for its own use: "read" for "__GI___libc_read".
func publicName(symbol string) string {
	symbol, _, _ = strings.Cut(symbol, "@")
	for _, prefix := range []string{"GI_", "libc_"} {
		symbol = strings.TrimPrefix(strings.TrimLeft(symbol, "_"), prefix)
	}
	return strings.TrimLeft(symbol, "_")
}
