package name

import (
	"cmp"
	"context"
	"fmt"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
)

// jitPlaces makes a place for each piece of JIT code that a recorded address has stood for.
type jitPlaces struct {
	bound   *match.Binding
	known   intern.Pairs
	batches []batch // by the table's serial
	added   []jitAddress
}

// nameJITCode names what no ELF symbol does from the JIT tables of each sample's process, as they were at its time.
// One address may then be several places, so the profile gets stacks of its own.
func nameJITCode(ctx context.Context, b *match.Binding, f *frames) ([]jitAddress, error) {
	owned, err := b.JITTables(ctx)
	if len(owned) == 0 {
		return nil, err
	}
	p, recorded, places := b.Profile, b.Recording, jitPlaces{bound: b}
	p.Samples, p.Stacks = model.Samples{Values: recorded.Samples.Values}, model.Stacks{}
	for id := range model.StackID(recorded.Stacks.Len()) { // so that other processes' samples keep their ids
		p.Stacks.Intern(recorded.Stacks.Locations(id), recorded.Stacks.End(id))
	}
	var stack []model.LocationID
	rename := func(id model.StackID, thread *model.Thread, time uint64) model.StackID {
		if owned[thread.PID] == nil {
			return id
		}
		stack = append(stack[:0], recorded.Stacks.Locations(id)...)
		for i, place := range stack {
			stack[i] = places.at(place, owned[thread.PID], thread, time)
		}
		return p.Stacks.Intern(stack, recorded.Stacks.End(id))
	}
	for _, chunk := range recorded.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		for _, sample := range chunk {
			sample.Stack = rename(sample.Stack, &p.Threads[sample.Thread], sample.Time)
			p.Samples.Append(sample)
		}
	}
	p.ChangeWakers(func(waker *model.Waker, time uint64) {
		waker.Stack = rename(waker.Stack, &p.Threads[waker.Thread], time)
	})

	first := model.LocationID(len(recorded.Locations))
	answers := make([][]model.Call, len(p.Places)-int(first))
	for _, questions := range places.batches {
		if questions.table == nil {
			continue
		}
		if err := questions.run(ctx, func(id model.LocationID, calls []model.Call) { answers[id-first] = calls }); err != nil {
			withdraw(b, b.Modules[questions.module], err)
		}
	}
	for i, calls := range answers {
		if calls != nil {
			f.set(&p.Places[int(first)+i], calls)
		}
	}
	return places.added, nil
}

func (j *jitPlaces) at(id model.LocationID, tables []*match.JITTable, thread *model.Thread, time uint64) model.LocationID {
	p := j.bound.Profile
	if !match.MayBeJIT(&p.Places[id]) {
		return id
	}
	address := j.bound.ProcessAddress(thread.PID, id)
	for _, table := range tables {
		code, ok := table.Find(address, time)
		if !ok {
			continue
		}
		added, isNew := j.known.Intern(table.Serial<<32|uint64(id), uint64(code), uint32(len(p.Places)))
		if isNew {
			place := p.Places[id]
			place.Module = j.module(place.Module, table, thread)
			p.Places, j.added = append(p.Places, place), append(j.added, jitAddress{table.Table, table.Address(code, address)})
			for len(j.batches) <= int(table.Serial) {
				j.batches = append(j.batches, batch{})
			}
			b := &j.batches[table.Serial]
			b.module, b.table, b.queries = place.Module, table, append(b.queries, query{table.Address(code, address), model.LocationID(added)})
		}
		return model.LocationID(added)
	}
	return id
}

// module gives generated code a module for its process. Code inside a file stays that file's.
func (j *jitPlaces) module(recorded model.ModuleID, table *match.JITTable, thread *model.Thread) model.ModuleID {
	m := j.bound.Modules[recorded]
	if m.ID == 0 || m.Kind == model.Anonymous {
		m = j.bound.AddModule(model.Module{Path: cmp.Or(m.Path, "//anon"), Kind: model.Anonymous}, table.Serial)
		m.Label = fmt.Sprintf("JIT of %s %d", cmp.Or(thread.Process, thread.Comm), thread.PID)
		if table.Writer != thread.PID {
			m.Note(finding.Finding{Kind: finding.JITByAddress, File: table.File.Name})
		}
	}
	if m.List = table.File; m.Object == nil {
		m.Evidence = table.Evidence
	}
	return m.ID
}
