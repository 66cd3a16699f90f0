package name

import (
	"slices"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
)

// findProcesses gives each module its PIDs. It goes by each stack's list of modules, because there are few such lists, however many stacks.
func findProcesses(b *match.Binding) {
	p := b.Profile
	lists, listOf := moduleLists(p)
	lastThread := make([]uint32, lists.Len()) // plus one
	var seen intern.Pairs
	for _, chunk := range p.Samples.Chunks() {
		for i := range chunk {
			list, thread := listOf[chunk[i].Stack], chunk[i].Thread
			if lastThread[list] == thread+1 {
				continue
			}
			lastThread[list] = thread + 1
			pid := p.Threads[thread].PID
			for _, id := range lists.At(list) {
				if _, isNew := seen.Intern(uint64(pid), uint64(id), 0); isNew && pid != model.Unknown {
					b.Modules[id].PIDs = append(b.Modules[id].PIDs, pid)
				}
			}
		}
	}
	for _, m := range b.Modules {
		slices.Sort(m.PIDs)
	}
}

// moduleLists returns the distinct lists of user modules that the stacks pass through, and which is each stack's.
func moduleLists(p *model.Profile) (lists *intern.Lists[model.ModuleID], listOf []uint32) {
	const none = ^model.ModuleID(0)
	moduleOf := make([]model.ModuleID, len(p.Places))
	for id := range p.Places {
		if moduleOf[id] = p.Places[id].Module; p.Places[id].Flags&model.InKernel != 0 {
			moduleOf[id] = none
		}
	}
	lists, listOf = new(intern.Lists[model.ModuleID]), make([]uint32, p.Stacks.Len())
	var list []model.ModuleID
	for id := range listOf {
		list = list[:0]
		previous := none
		for _, place := range p.Stacks.Locations(model.StackID(id)) {
			if m := moduleOf[place]; m != previous && m != none {
				list, previous = append(list, m), m
			}
		}
		listOf[id] = lists.Intern(list)
	}
	return lists, listOf
}
