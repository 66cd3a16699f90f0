package name

import (
	"slices"
	"sync"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
)

// A processFinder tells which processes were sampled in each module.
// It goes by each stack's list of modules, because there are few such lists, however many stacks.
type processFinder struct {
	threads  []model.Thread
	moduleOf []model.ModuleID // by place; noModule in the kernel

	lists      intern.Lists[model.ModuleID]
	list       []model.ModuleID
	listOf     []uint32  // by stack
	lastThread []uint32  // by list, plus one
	pids       [][]int32 // by module
	seen       intern.Pairs
}

const noModule = ^model.ModuleID(0)

// findProcessesBeside has a group find the processes. Meanwhile the profile's places may change, but not its stacks or samples.
func findProcessesBeside(group *sync.WaitGroup, p *model.Profile) *processFinder {
	f, modules := &processFinder{threads: p.Threads, moduleOf: make([]model.ModuleID, len(p.Places))}, 0
	for id := range p.Places {
		place := &p.Places[id]
		if f.moduleOf[id], modules = place.Module, max(modules, int(place.Module)+1); place.Flags&model.InKernel != 0 {
			f.moduleOf[id] = noModule
		}
	}
	f.pids = make([][]int32, modules)
	group.Go(func() { f.find(&p.Stacks, &p.Samples) })
	return f
}

func (f *processFinder) find(stacks *model.Stacks, samples *model.Samples) {
	f.listOf = make([]uint32, stacks.Len())
	for id := range f.listOf {
		f.listOf[id] = f.internModules(stacks.Locations(model.StackID(id)))
	}
	f.lastThread = make([]uint32, f.lists.Len())
	for _, chunk := range samples.Chunks() {
		f.add(chunk)
	}
	for _, pids := range f.pids {
		slices.Sort(pids)
	}
}

func (f *processFinder) internModules(stack []model.LocationID) uint32 {
	list, moduleOf, previous := f.list[:0], f.moduleOf, noModule
	for _, place := range stack {
		if m := moduleOf[place]; m != previous && m != noModule {
			list, previous = append(list, m), m
		}
	}
	f.list = list
	return f.lists.Intern(list)
}

func (f *processFinder) add(samples []model.Sample) {
	listOf, lastThread := f.listOf, f.lastThread
	for i := range samples {
		list, thread := listOf[samples[i].Stack], samples[i].Thread
		if lastThread[list] == thread+1 {
			continue
		}
		lastThread[list] = thread + 1
		pid := f.threads[thread].PID
		for _, id := range f.lists.At(list) {
			if _, isNew := f.seen.Intern(uint64(pid), uint64(id), 0); isNew && pid != model.Unknown {
				f.pids[id] = append(f.pids[id], pid)
			}
		}
	}
}
