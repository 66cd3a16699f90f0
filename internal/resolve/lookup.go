package resolve

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// A batch is the questions for one module's files.
type batch struct {
	module  *module
	queries []query
	err     error
}

type query struct {
	virtual  uint64
	location model.LocationID
}

func (b *batch) run(ctx context.Context, answers [][]model.Call) {
	slices.SortFunc(b.queries, func(x, y query) int { return cmp.Compare(x.virtual, y.virtual) })
	addresses := make([]uint64, len(b.queries))
	for i, q := range b.queries {
		addresses[i] = q.virtual
	}
	addresses = slices.Compact(addresses)
	var calls [][]model.Call
	if calls, b.err = b.module.object.Lookup(ctx, addresses); b.err != nil {
		return
	}
	if b.err = checkNames(calls); b.err != nil {
		return
	}
	if task.Workers() > 1 { // demangle now, while other modules keep the other cores busy
		for _, chain := range calls {
			for _, call := range chain {
				b.module.readable(call.Symbol)
			}
		}
	}
	at := 0
	for _, q := range b.queries {
		if addresses[at] != q.virtual {
			at++
		}
		if calls[at] != nil {
			answers[q.location] = calls[at]
		}
	}
}

func checkNames(chains [][]model.Call) error {
	var budget model.TextBudget
	for _, chain := range chains {
		for _, call := range chain {
			budget.Use(call.Symbol, call.Name, call.File)
		}
	}
	return budget.Err()
}

// plan answers what a symbol list can, and returns the questions for the module's ELF files.
func (r *resolver) plan(m *module) *batch {
	b := &batch{module: m}
	var printed printedEvidence
	for _, id := range m.locations {
		location, given := r.location(id), r.given(id)
		if location.Flags&model.Foreign != 0 || len(given.Calls) > 0 && given.Calls[0].Line != 0 {
			continue
		}
		if m.object == nil {
			if given.Symbol == "" {
				r.answers[id] = r.kernel.listed(m, location)
			}
			continue
		}
		virtual, placed := r.virtualAddress(m, id)
		if given.Symbol != "" {
			virtual, placed = printed.find(m, given, location, virtual, placed)
		}
		if placed {
			b.queries = append(b.queries, query{virtual, id})
		}
	}
	if m.Match != model.ByBuildID && printed.showsOtherBuild() {
		r.dropFiles(m, model.BuildIDMismatch, fmt.Sprintf(
			"%s is of another build than the trace: %d of %d functions, such as %s, are not where or as large as the trace says. Its lines are not given.",
			m.files[0].Name, printed.misfits, printed.misfits+printed.fits, printed.example), false)
		b.queries = nil
	}
	return b
}

// signalTrampolines are "returned to" at their first byte, though nothing called them.
var signalTrampolines = []string{
	"__restore_rt", "__restore", "__kernel_rt_sigreturn", "__kernel_sigreturn", "__vdso_rt_sigreturn",
	"__default_rt_sa_restorer", "__default_sa_restorer", "runtime.sigreturn__sigaction", "runtime.sigreturn__sigaction.abi0",
}

// virtualAddress returns the address to look up in a module's files.
func (r *resolver) virtualAddress(m *module, id model.LocationID) (uint64, bool) {
	location, mapping := r.location(id), r.profile.Mappings[r.profile.Places[id].Mapping]
	if m.Kind.InKernel() {
		return r.kernel.virtualAddress(m, location)
	}
	if !isPlaced(mapping) {
		return 0, false
	}
	virtual, ok := m.object.Address(mapping, location.Lookup())
	if ok && location.Flags&model.Return != 0 {
		if next, found := m.object.SymbolAt(virtual + 1); found && next.Address == virtual+1 && slices.Contains(signalTrampolines, next.Name) {
			r.profile.Places[id].Flags &^= model.Return
			return virtual + 1, true
		}
	}
	return virtual, ok
}

// isPlaced reports whether a mapping says where its module was loaded, and not only which module it is.
func isPlaced(m model.Mapping) bool { return m.Start != 0 || m.End != 0 || m.Virtual }

// printedEvidence counts how many of a trace's "name+offset/size" frames fit a module's symbols.
type printedEvidence struct {
	seen          map[string]bool
	fits, misfits int
	example       string
}

func (e *printedEvidence) count(name string, fits bool) {
	if e.seen == nil {
		e.seen = map[string]bool{}
	}
	if e.seen[name] {
		return
	}
	if e.seen[name] = true; fits {
		e.fits++
	} else {
		e.misfits++
		e.example = cmp.Or(e.example, name)
	}
}

// showsOtherBuild allows for a stray misfit, such as a live-patched function or a line that was garbled in the log.
func (e *printedEvidence) showsOtherBuild() bool { return e.misfits > e.fits/20 }

// find returns the address of a frame that was printed by name. Its own address, if placed, or else its size chooses among namesakes.
func (e *printedEvidence) find(m *module, given *model.Given, location model.Location, virtual uint64, placed bool) (uint64, bool) {
	if !given.HasOffset {
		return virtual, placed
	}
	offset := given.Offset
	if location.Flags&model.Return != 0 && offset > 0 {
		offset--
	}
	namesakes := m.object.Symbols(given.Symbol)
	fitting := slices.DeleteFunc(slices.Clone(namesakes), func(s object.Symbol) bool {
		return !m.object.InCode(s.Address) || placed && s.Address+offset != virtual && s.Address+offset != virtual+1 || !hasSize(m, s, given.Size)
	})
	// A name that is absent proves nothing unless the kernel printed it: a tracer may have had better files.
	if (given.Size != 0 || placed && len(namesakes) > 0) && (len(namesakes) > 0 || m.Kind.InKernel()) {
		e.count(given.Symbol, len(fitting) > 0)
	}
	if len(namesakes) == 0 && !m.Kind.InKernel() {
		return virtual, placed
	}
	if len(fitting) == 0 || slices.ContainsFunc(fitting, func(s object.Symbol) bool { return s.Address != fitting[0].Address }) {
		return 0, false
	}
	return fitting[0].Address + offset, true
}

// hasSize reports whether a symbol can have a printed size, which in the kernel runs to the next symbol.
func hasSize(m *module, s object.Symbol, size uint64) bool {
	if size == 0 || size == s.Size {
		return true
	}
	next, ok := m.object.NextSymbol(s.Address)
	if last := !ok || !m.object.InCode(next); last { // then it runs to the end of the module's code
		return size >= s.Size
	}
	return size == next-s.Address
}
