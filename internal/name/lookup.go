package name

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/kernel"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
)

// lookUp asks each module's table about its places. It returns their calls and their link-time addresses.
func lookUp(ctx context.Context, b *match.Binding, k *kernel.Kernel, f *frames) (answers [][]model.Call, linked []uint64, err error) {
	places := make([][]model.LocationID, len(b.Modules))
	for id, place := range b.Profile.Places {
		given := b.Given(model.LocationID(id))
		if hasLines := len(given.Calls) > 0 && given.Calls[0].Line != 0; !hasLines && place.Flags&model.Foreign == 0 {
			places[place.Module] = append(places[place.Module], model.LocationID(id))
		}
	}
	answers, linked = make([][]model.Call, len(b.Profile.Places)), slices.Repeat([]uint64{notLinked}, len(b.Profile.Places))
	var batches []batch
	for _, m := range b.Modules {
		if err := task.Check(ctx); err != nil {
			return nil, nil, err
		}
		next := askList(b, k, m, places[m.ID])
		if m.Object != nil {
			next = askFiles(b, k, m, places[m.ID])
			for _, q := range next.queries {
				linked[q.place] = q.address
			}
		}
		names := f.of(m.ID)
		if names.expected, names.wasAsked = len(places[m.ID])/4, len(places[m.ID]) > 0; len(next.queries) > 0 {
			batches = append(batches, next)
		}
	}

	failures, parallel := make([]error, len(batches)), task.Workers() > 1 && len(batches) > 1
	err = task.Overlap(ctx, len(batches), func(i int) error {
		id := batches[i].module
		if err := task.Report(ctx, task.Step{Action: finding.Naming, Module: b.Modules[id].Name()}, int64(i), int64(len(batches))); err != nil {
			return err
		}
		names := f.of(id)
		failures[i] = batches[i].run(ctx, func(place model.LocationID, calls []model.Call) {
			answers[place] = calls
			names.hasFound = names.hasFound || calls != nil
			for i := 0; parallel && i < len(calls); i++ { // demangle now, while other modules keep the other cores busy
				f.readable(calls[i].Symbol)
			}
		})
		return ctx.Err()
	})
	for i, failure := range failures {
		if failure != nil {
			withdraw(b, b.Modules[batches[i].module], failure)
		}
	}
	return answers, linked, err
}

func withdraw(b *match.Binding, m *match.Module, failure error) {
	file := m.List
	if len(m.ELF) > 0 {
		file = m.ELF[0]
	}
	m.List = nil
	b.Withdraw(m, model.NoFile, finding.Finding{Kind: finding.Unreadable, File: file.Name, Text: failure.Error()})
}

// askList returns the questions for kallsyms or System.map, which name a module that has no files of its own.
func askList(b *match.Binding, k *kernel.Kernel, m *match.Module, places []model.LocationID) batch {
	table, file := k.List()
	questions := batch{module: m.ID, table: table}
	for i := 0; m.Object == nil && m.Kind.InKernel() && i < len(places); i++ {
		if address, ok := k.ListAddress(m, b.Location(places[i])); ok && b.Given(places[i]).Symbol == "" {
			m.List, questions.queries = file, append(questions.queries, query{address, places[i]})
			m.Evidence = model.Evidence{Fits: int32(len(questions.queries)), Checked: int32(len(places))}
		}
	}
	return questions
}

// askFiles returns the questions for a module's ELF files.
func askFiles(b *match.Binding, k *kernel.Kernel, m *match.Module, places []model.LocationID) batch {
	questions := batch{module: m.ID, table: m.Object, queries: make([]query, 0, len(places))}
	var printed match.PrintedEvidence
	for _, id := range places {
		location, given := b.Location(id), b.Given(id)
		address, placed := linkAddress(b, k, m, id)
		if given.Symbol != "" {
			address, placed = printed.Find(m, given, location, address, placed)
		}
		if placed {
			questions.queries = append(questions.queries, query{address, id})
		}
	}
	if !printed.Judge(b, m) {
		return batch{}
	}
	return questions
}

// signalTrampolines are "returned to" at their first byte, though nothing called them.
var signalTrampolines = []string{
	"__restore_rt", "__restore", "__kernel_rt_sigreturn", "__kernel_sigreturn", "__vdso_rt_sigreturn",
	"__default_rt_sa_restorer", "__default_sa_restorer", "runtime.sigreturn__sigaction", "runtime.sigreturn__sigaction.abi0",
}

// linkAddress returns the address to look up in a module's files.
func linkAddress(b *match.Binding, k *kernel.Kernel, m *match.Module, id model.LocationID) (uint64, bool) {
	location, place := b.Location(id), &b.Profile.Places[id]
	if m.Kind.InKernel() {
		return k.LinkAddress(m, location)
	}
	mapping := b.Profile.Mappings[place.Mapping]
	if !mapping.Placed() {
		return 0, false
	}
	address, ok := m.Object.Address(mapping, location.Lookup())
	if ok && location.Flags&model.Return != 0 {
		if next, found := m.Object.SymbolAt(address + 1); found && next.Address == address+1 && slices.Contains(signalTrampolines, next.Name) {
			place.Flags &^= model.Return
			return address + 1, true
		}
	}
	return address, ok
}
