package unwind

import (
	"bytes"

	"github.com/symdrop/symdrop/internal/model"
)

// This file finds the callers in a kernel that need no tables to be certain.

// deduce moves to the current frame's caller if the kernel's code and symbols tell which that is. Otherwise it returns a cut.
func (w *Walker) deduce() model.End {
	if w.frame.Mapping == 0 {
		return model.NoTables
	}
	code := w.space.Code(w.frame.Mapping)
	start, named := code.functionStart(w.frame.Location().Lookup())
	switch {
	case !named:
		return model.NoTables
	case w.arch == ARM64:
		return w.deduceARM64(code, start)
	case w.hasFrameRecord(start):
		return w.followFramePointer(proven)
	case code.Tables != nil && code.Tables.orc() != nil && w.findCallTo(start):
		return goOn
	}
	return model.NoTables
}

// functionStart returns where the function that holds an address starts.
func (c Code) functionStart(address uint64) (uint64, bool) {
	if c.Function != nil {
		name, start, _ := c.Function(address)
		return start, name != ""
	}
	if virtual, ok := c.virtual(address); ok && c.Tables.object != nil {
		symbol, ok := c.Tables.object.SymbolAt(virtual)
		return address - (virtual - symbol.Address), ok
	}
	return 0, false
}

// deduceARM64 rests on the kernel's rule that a function makes a frame record before it calls another.
// One that was interrupted may have none: its link register then leads to its caller, and no record repeats it.
func (w *Walker) deduceARM64(code Code, start uint64) model.End {
	if w.frame.Flags&model.Return != 0 {
		return w.followFramePointer(proven)
	}
	link, hasLink := w.register(linkRegister)
	fp, hasFP := w.register(x29)
	saved, hasRecord := w.load(fp + 8)
	if !hasLink || !hasFP || !hasRecord {
		return model.NoTables
	}
	caller := w.caller(link, false)
	if own, ok := code.functionStart(caller.Address - 1); ok && own == start || caller == w.caller(saved, false) {
		return w.followFramePointer(proven)
	}
	if w.moveIfPlausible(link, w.floor, false, proven) {
		return goOn
	}
	return model.NoTables
}

// hasFrameRecord reports whether x86-64's frame pointer is surely that of the current function, as in a kernel built with them.
func (w *Walker) hasFrameRecord(start uint64) bool {
	fp, ok := w.register(rbp)
	if !ok || fp-w.floor >= kernelStackSize {
		return false
	}
	if w.frame.Flags&model.Return == 0 {
		// An interrupted function may be in its prologue or epilogue, where the record is still its caller's.
		address, _ := w.load(fp + 8)
		if target, ok := w.callTarget(address); !ok || target != start {
			return false
		}
	}
	var prologue [32]byte
	for i := range prologue {
		value, _ := w.memory.Load(start+uint64(i)&^7, 8)
		prologue[i] = byte(value >> (i % 8 * 8))
	}
	push, move := bytes.IndexByte(prologue[:], 0x55), bytes.Index(prologue[:], []byte{0x48, 0x89, 0xe5}) // push %rbp; mov %rsp,%rbp
	return push >= 0 && push < move && start+uint64(move) < w.frame.Address
}

// findCallTo leaves a function that ORC omits, such as __crash_kexec, by a return address that follows a direct call to it.
// That may be left over from an earlier call, so it is proven only if the tables lead from it to the stack's root.
func (w *Walker) findCallTo(start uint64) bool {
	const maxFrameSize, maxCandidates = 4096, 4
	var slots []uint64
	for at, top := w.floor&^7, w.stackTop(w.floor); at < top && at-w.floor < maxFrameSize && len(slots) < maxCandidates; at += 8 {
		word, _ := w.load(at)
		if target, ok := w.callTarget(word); ok && target == start {
			slots = append(slots, at)
		}
	}
	for _, slot := range slots {
		if w.moveIfRooted(slot) {
			return true
		}
	}
	if len(slots) == 0 {
		return false
	}
	address, _ := w.load(slots[0])
	return w.moveIfPlausible(address, slots[0]+8, true, guessed)
}

// moveIfRooted moves to the return address in a slot of the stack, if the tables lead from there to the root.
// Should they need the caller's frame pointer, that is either unchanged or among the registers pushed below the slot.
func (w *Walker) moveIfRooted(slot uint64) bool {
	const calleeSaved = 6
	address, _ := w.load(slot)
	caller := Registers{arch: AMD64}
	caller.set(rsp, slot+8)
	caller.set(rip, address)
	choices := []Registers{caller}
	for i := range uint64(calleeSaved + 1) {
		fp, ok := w.register(rbp)
		if i > 0 {
			fp, ok = w.load(slot - 8*i)
		}
		if ok {
			caller.set(rbp, fp)
			choices = append(choices, caller)
		}
	}
	frame := w.caller(address, false)
	for _, registers := range choices {
		if w.reachesRoot(frame, &registers) {
			w.frame, w.floor, w.registers = frame, slot+8, registers
			return true
		}
	}
	return false
}

// reachesRoot walks on from a frame by the tables alone, and then puts the walk back where it was.
func (w *Walker) reachesRoot(from Frame, with *Registers) bool {
	const maxDepth = 256
	frame, registers, floor, switches := w.frame, w.registers, w.floor, w.switches
	defer func() { w.frame, w.registers, w.floor, w.switches = frame, registers, floor, switches }()
	w.frame, w.registers = from, *with
	end := goOn
	for depth := 0; end == goOn && depth < maxDepth; depth++ {
		plan := w.planFor(w.frame)
		if w.floor, end = w.registers.SP(), plan.end; end == goOn {
			end = w.follow(plan)
		}
	}
	return end == model.Root
}
