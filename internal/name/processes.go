package name

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
)

// findProcesses gives each module its PIDs. Each core takes a range of the stacks.
func findProcesses(ctx context.Context, b *match.Binding) {
	p := b.Profile
	moduleOf := make([]model.ModuleID, len(p.Places))
	for id := range p.Places {
		if moduleOf[id] = p.Places[id].Module; p.Places[id].Flags&model.InKernel != 0 {
			moduleOf[id] = noModule
		}
	}
	found := make([][]sighting, min(task.Workers(), 2))
	_ = task.Parallel(ctx, len(found), func(_, i int) error { // the caller sees that it is cancelled
		found[i] = findSightings(p, moduleOf, p.Stacks.Len()*i/len(found), p.Stacks.Len()*(i+1)/len(found))
		return nil
	})
	for _, s := range slices.Concat(found...) {
		b.Modules[s.module].PIDs = append(b.Modules[s.module].PIDs, s.pid)
	}
	for _, m := range b.Modules {
		slices.Sort(m.PIDs)
		m.PIDs = slices.Compact(m.PIDs)
	}
}

const noModule = ^model.ModuleID(0)

// A sighting is a module in a process's stack.
type sighting struct {
	pid    int32
	module model.ModuleID
}

// findSightings goes by each stack's list of modules, because there are few such lists, however many stacks.
func findSightings(p *model.Profile, moduleOf []model.ModuleID, first, end int) (found []sighting) {
	lists, listOf := moduleLists(p, moduleOf, first, end)
	lastThread := make([]uint32, lists.Len()) // plus one
	var seen intern.Pairs
	for _, chunk := range p.Samples.Chunks() {
		for i := range chunk {
			at, thread := uint(int(chunk[i].Stack)-first), chunk[i].Thread
			if at >= uint(len(listOf)) || lastThread[listOf[at]] == thread+1 {
				continue
			}
			lastThread[listOf[at]] = thread + 1
			pid := p.Threads[thread].PID
			for _, id := range lists.At(listOf[at]) {
				if _, isNew := seen.Intern(uint64(pid), uint64(id), 0); isNew && pid != model.Unknown {
					found = append(found, sighting{pid, id})
				}
			}
		}
	}
	return found
}

// moduleLists returns the distinct lists of user modules that a range of stacks passes through, and which is each stack's.
func moduleLists(p *model.Profile, moduleOf []model.ModuleID, first, end int) (lists *intern.Lists[model.ModuleID], listOf []uint32) {
	lists, listOf = new(intern.Lists[model.ModuleID]), make([]uint32, end-first)
	var list []model.ModuleID
	for i := range listOf {
		list = list[:0]
		previous := noModule
		for _, place := range p.Stacks.Locations(model.StackID(first + i)) {
			if m := moduleOf[place]; m != previous && m != noModule {
				list, previous = append(list, m), m
			}
		}
		listOf[i] = lists.Intern(list)
	}
	return lists, listOf
}
