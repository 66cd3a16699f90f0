package unwind

import (
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
	"github.com/symdrop/symdrop/internal/unwind/orc"
)

// kernelStackSize is THREAD_SIZE, and the size of an interrupt stack, in an ordinary build.
const kernelStackSize = 16 << 10

// In x86-64's pt_regs, the words from this one on are what the processor pushes: ip, cs, flags, sp and ss.
const iretFrame = 16

var orcRegisters = map[orc.Base]uint8{orc.AX: rax, orc.DX: rdx, orc.DI: rdi, orc.BP: rbp, orc.SP: rsp, orc.R10: r10, orc.R13: r13}

// orcPlan puts an ORC entry in the terms of CFI. ORC follows only the stack and frame pointers,
// so the other registers come from the compiler's own plan for the address, and without one are lost.
func orcPlan(entry orc.Entry, compiled plan) (plan, bool) {
	var cfa cfi.Rule
	switch register, direct := orcRegisters[entry.SPBase]; {
	case entry.Kind == orc.EndOfStack:
		return plan{end: model.Root}, true
	case entry.Kind == orc.Undefined:
		return plan{}, false
	case direct:
		cfa = fromRegister(register, int32(entry.SPOffset))
	case entry.SPBase == orc.IndirectSP:
		cfa = cfi.Indirect(rsp, 0, entry.SPOffset)
	case entry.SPBase == orc.IndirectBP:
		cfa = cfi.Indirect(rbp, entry.SPOffset, 0)
	default:
		return plan{end: model.BadTables}, true
	}

	row := cfi.Row{CFA: cfa, ReturnAddress: atCFA(rip, -8)}
	switch entry.Kind {
	case orc.Registers:
		return following(AMD64, interrupted(AMD64, cfa, AMD64.dumpOrder)), true
	case orc.PartialRegisters:
		row = interrupted(AMD64, cfa, AMD64.dumpOrder[iretFrame:])
	}
	row.Signal = row.Signal || entry.Signal
	switch entry.BPBase {
	case orc.PreviousSP:
		row.Saved = append(row.Saved, atCFA(rbp, int32(entry.BPOffset)))
	case orc.BP:
		saved := cfi.Indirect(rbp, entry.BPOffset, 0)
		saved.Register = rbp
		row.Saved = append(row.Saved, saved)
	}
	if entry.Kind != orc.Call {
		compiled = plan{}
	}
	for _, rule := range compiled.Saved {
		if rule.Register != rbp {
			row.Saved = append(row.Saved, rule)
		}
	}
	p := following(AMD64, row)
	p.kept = compiled.kept | 1<<rbp
	return p, true
}

// leaveException follows a frame pointer that leads into a struct pt_regs, if this one does.
func (w *Walker) leaveException(fp uint64, how certainty) (model.End, bool) {
	if w.arch == AMD64 {
		// The entry code points the frame pointer at pt_regs, and sets its lowest bit.
		switch saved := fp - 1 + 8*iretFrame; {
		case fp%8 != 1:
		case w.isIretFrame(saved):
			return w.resumeFrom(fp-1, how), true
		case fp-1 == w.floor && w.holds(saved, 0) && w.holds(saved+8, 0): // a kernel thread's are all zero
			return model.Root, true
		}
		return 0, false
	}
	// On arm64, pt_regs holds a frame record. It repeats the interrupted x29 and pc, or is zero if a process was interrupted.
	// From Linux 6.13 it is always zero, lies a word lower, and is followed by a word that says which.
	const oldRecord, newRecord, savedFP, savedPC, fromKernel = 304, 296, 8 * x29, 8 * 32, 2
	saved, ok := w.load(fp)
	address, ok2 := w.load(fp + 8)
	switch {
	case !ok || !ok2:
	case saved == 0 && address == 0 && w.holds(fp+16, fromKernel):
		return w.resumeFrom(fp-newRecord, how), true
	case saved == 0 && address == 0:
		return model.Root, true
	case w.holds(fp-oldRecord+savedFP, saved) && w.holds(fp-oldRecord+savedPC, address):
		return w.resumeFrom(fp-oldRecord, how), true
	}
	return 0, false
}

func (w *Walker) holds(address, value uint64) bool {
	word, ok := w.load(address)
	return ok && word == value
}

// isIretFrame reports whether an x86-64 interrupt's frame lies at an address, going by its segment selectors.
func (w *Walker) isIretFrame(address uint64) bool {
	const kernelCode, kernelData, userCode, user32Code, userData = 0x10, 0x18, 0x33, 0x23, 0x2b
	cs, ss := address+8, address+32
	return w.holds(cs, kernelCode) && (w.holds(ss, kernelData) || w.holds(ss, 0)) ||
		(w.holds(cs, userCode) || w.holds(cs, user32Code)) && w.holds(ss, userData)
}

// resumeFrom goes on with the registers in a struct pt_regs that was found without tables.
func (w *Walker) resumeFrom(address uint64, how certainty) model.End {
	registers := Registers{arch: w.arch}
	for i, register := range w.arch.dumpOrder {
		if value, ok := w.load(address + 8*uint64(i)); ok && register != other {
			registers.set(register, value)
		}
	}
	switch {
	case !registers.has(w.arch.pc) || !registers.has(w.arch.sp) || !w.switchStacks():
		return model.NoTables
	case inProcess(registers.PC(), registers.SP()):
		return model.Root
	}
	w.moveTo(w.caller(registers.PC(), true), registers.SP(), how)
	w.registers = registers
	return goOn
}

// scan moves to the next word on the stack that could be a return address. It may be left over from an earlier call.
func (w *Walker) scan() model.End {
	for at := w.floor &^ 7; ; {
		top := w.stackTop(at)
		for ; at < top; at += 8 {
			word, ok := w.load(at)
			switch {
			case !ok:
				return model.NoTables
			case w.arch == AMD64 && w.isIretFrame(at) && (!inKernelHalf(word) || w.space.MappingAt(word) != 0):
				return w.resumeFrom(at-8*iretFrame, guessed)
			case inKernelHalf(word<<8) && w.moveIfPlausible(word, at+8, w.arch == AMD64, guessed):
				return goOn
			}
		}
		// The last word of an x86-64 interrupt stack is the stack pointer that it took over from.
		previous, _ := w.load(top - 8)
		if w.arch != AMD64 || !inKernelHalf(previous) || previous%8 != 0 || top-previous <= kernelStackSize ||
			w.space.MappingAt(previous) != 0 || !w.switchStacks() {
			return model.NoTables
		}
		at = previous
	}
}

// stackTop returns where the stack that holds an address ends: at a guard page, or else where an aligned stack would.
func (w *Walker) stackTop(address uint64) uint64 {
	const page = 4096
	for next := address&^(page-1) + page; next-address <= kernelStackSize; next += page {
		if !w.readable(next) {
			return next
		}
	}
	return (address + kernelStackSize - 1) &^ (kernelStackSize - 1)
}
