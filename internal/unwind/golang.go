package unwind

import (
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
)

// goPlan leaves a frame of Go code by the runtime's own tables. They survive stripping,
// and unlike Go's .debug_frame they say which functions are roots and which switch stacks.
func (t *Tables) goPlan(virtual, back uint64) (plan, bool) {
	table := t.object.Go()
	if table == nil {
		return plan{}, false
	}
	if _, entry, _, ok := table.Function(virtual + back); ok && entry == virtual+back {
		if p, ok := t.trampolinePlan(entry); ok {
			return p, true
		}
	}
	name, _, _, _ := table.Function(virtual)
	size, ok := table.FrameSize(virtual)
	switch {
	case !ok:
		return plan{}, false
	case table.IsTopFrame(virtual) && name != "runtime.sigtramp": // a root only to Go, which cannot read signal frames
		return plan{end: model.Root, planted: true}, true
	case back != 0 && (name == "runtime.mcall" || name == "runtime.morestack"):
		// These put their goroutine aside and start the scheduler's stack afresh. What they call never returns.
		return plan{end: model.Root}, true
	case table.SwitchesStack(virtual):
		return plan{end: model.NoTables, switchesStacks: true}, true
	}
	p := following(t.arch, goRow(t.arch, int32(size), name == "runtime.sigpanic" || name == "runtime.asyncPreempt"))
	p.kept = 1 << t.arch.fp // Go saves no other register for its caller
	return p, true
}

// goRow describes a frame of Go's. Injected says that a signal handler made up the call to it.
func goRow(arch *Arch, size int32, injected bool) cfi.Row {
	row := pushed(arch, size)
	row.Signal = injected
	switch {
	case size == 0:
	case arch == AMD64:
		row.Saved = append(row.Saved, atCFA(rbp, -16))
	case arch == ARM64:
		row.ReturnAddress = atCFA(linkRegister, -size)
		row.Saved = append(row.Saved, atCFA(x29, -size-8))
	}
	if injected && arch == ARM64 {
		// The handler pushed the interrupted function's link register.
		row.Saved = append(row.Saved, atCFA(linkRegister, 0), cfi.Rule{Kind: cfi.FromCFA, Register: arm64SP, Offset: 16})
	}
	return row
}
