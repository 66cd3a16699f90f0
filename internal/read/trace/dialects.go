package trace

import (
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
	g "github.com/symdrop/symdrop/internal/read/trace/grammar"
)

// A dialect is what a tool's frames mean beyond what can be seen in them.
// Without one, the first frame is exact, the others are return addresses, and an offset in a module counts from its load bias.
type dialect struct {
	has, lacks g.Shape // some frame has all of the one, and no frame any of the other
	traits
}

type traits uint8

const (
	inCall       traits = 1 << iota // callers' addresses have been moved back into their calls
	firstReturns                    // the first frame is a return address too
	relative                        // addresses are the module's own, not the process's
	fromStart                       // offsets count from the module's first mapping
	unbiased                        // a module that has no offset was loaded at its own addresses
)

// dialects is in the order of trial. Where the program is at hand, match corrects inCall and firstReturns by its code.
var dialects = []dialect{
	{g.AfterPC, 0, inCall | relative},                                            // Android
	{g.HashIndex | g.AfterAt | g.BareHex, 0, firstReturns},                       // crash(8)
	{g.AfterAt, g.Labelled | g.Bracketed, inCall},                                // Valgrind, backward-cpp
	{g.DotIndex | g.HasAddress, g.Bracketed, relative},                           // ClickHouse
	{g.Spaced | g.HasModuleOffset | g.HasAddress, 0, fromStart},                  // systemd-coredump
	{g.Spaced | g.HasModuleOffset | g.HasIndex, g.HashIndex, inCall | fromStart}, // Breakpad
	{g.LetterIndex, 0, fromStart},                                                // the JVM
	{g.Bracketed, 0, firstReturns | unbiased},                                    // glibc and its many wrappers
	{g.HashIndex | g.WordIn, g.Padded | g.Arguments | g.Spaced, inCall},          // sanitizers, gfortran
	{g.HashIndex | g.HasModuleOffset, g.Padded | g.OffByOne | g.Spaced, inCall},  // the same without names, Firefox
	{g.HasModuleOffset | g.Placeholder, 0, fromStart},                            // HAProxy, PyTorch
	{g.HasModuleOffset | g.Labelled, 0, fromStart},                               // records in JSON
}

func dialectOf(frames []frame) traits {
	var all g.Shape
	for i := range frames {
		all |= frames[i].Shape
	}
	for _, d := range dialects {
		if all.Has(d.has) && !all.Any(d.lacks) && slices.ContainsFunc(frames, func(f frame) bool { return f.Has(d.has) }) {
			return d.traits
		}
	}
	return 0
}

func (t traits) apply(frames []frame) {
	for i := range frames {
		f := &frames[i]
		if f.Has(g.HasAddress) && !f.Has(g.HasModuleOffset) && f.Module != "" && !f.inKernel() {
			switch {
			case t&relative != 0 && f.Address < 1<<32:
				f.ModuleOffset, f.Shape = f.Address, f.Shape&^g.HasAddress|g.HasModuleOffset
			case t&unbiased != 0 && f.Address < 1<<40 && !f.Any(g.HasOffset|g.Placeholder): // before 2.13 glibc left out every offset
				f.ModuleOffset, f.Shape = f.Address, f.Shape|g.HasModuleOffset
			}
		}
		// With both an address and an offset the start is known, and it is a bias only if that is 0.
		if t&fromStart != 0 || f.Has(g.HasAddress|g.HasModuleOffset) && f.Address != f.ModuleOffset {
			f.origin = fromImageStart
		}
	}
	if t&inCall == 0 {
		markCallers(frames, t&firstReturns != 0)
	}
}

// markCallers flags as return addresses all frames but the first in the kernel, the first in the process, and interrupted ones.
func markCallers(frames []frame, first bool) {
	returns := first
	for i := range frames {
		f := &frames[i]
		if i > 0 && f.inKernel() != frames[i-1].inKernel() {
			returns = false
		}
		atFirstByte := f.Has(g.HasOffset) && f.Offset == 0 // nothing returns there; a signal or a probe arrived
		if returns && !atFirstByte && !f.Has(g.Interrupted) && !printed.IsTrampoline(f.Name) {
			f.flags |= model.Return
		}
		// A debugger's frame without an address is a call inlined at the next one's.
		if !f.Has(g.Inlined) && (f.Located() || !f.Has(g.Arguments)) || printed.IsTrampoline(f.Name) {
			returns = !printed.Interrupts(f.Name) && !printed.IsTrampoline(f.Name)
		} else if f.Has(g.HashIndex) {
			returns = true
		}
	}
}

// kernelRoots start the names of the functions in which a kernel's stack ends. They mark one that is printed without addresses.
var kernelRoots = []string{
	"entry_SYS", "do_syscall_64", "system_call", "ret_from_", "kthread", "secondary_startup_64", "common_startup_64", "start_secondary",
	"x86_64_start_kernel", "start_kernel", "cpu_startup_entry", "start_cpu", "asm_exc_", "asm_sysvec_", "asm_common_interrupt",
	"apic_timer_interrupt", "el0t_64_", "el0_svc", "el0_sync", "el1h_64_", "__primary_switched", "__secondary_switched",
}

// markKernel flags the kernel's frames in a stack. Those without an address are the kernel's if one of its own calls them.
func markKernel(frames []frame) {
	calledByKernel := false
	for i := range slices.Backward(frames) {
		f := &frames[i]
		switch {
		case f.Module == "kernel" || isKernels(f):
			calledByKernel = true
		case f.hasAddress():
			calledByKernel = printed.InKernel(f.Address)
		case strings.Contains(f.Module, "/") || strings.Contains(f.Module, ".so") || f.BuildID != "":
			calledByKernel = false
		case f.Module == "" && hasAnyPrefix(f.Name, kernelRoots):
			calledByKernel = true
		}
		if calledByKernel {
			f.flags |= model.InKernel
		}
	}
}
