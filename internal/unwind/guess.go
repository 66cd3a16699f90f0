package unwind

import (
	"encoding/binary"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// maxFrame is how far above the stack pointer a frame pointer is believed to be on the same stack.
const maxFrame = 1 << 20

// A certainty says whether a caller that was found without tables is marked inexact.
type certainty bool

const guessed, proven certainty = false, true

// guess looks for a caller without tables. If it finds none it returns why, which is usually why the tables failed.
func (w *Walker) guess(cause model.End) model.End {
	if w.Kernel {
		if end := w.deduce(); !end.Cut() {
			return end
		}
	}
	if w.guessFramelessCall() {
		return goOn
	}
	end := w.followFramePointer(guessed)
	if w.Kernel && end.Cut() {
		if scanned := w.scan(); !scanned.Cut() {
			return scanned
		}
	}
	switch {
	case !end.Cut():
		return end
	case end == model.CopyEnded && cause == model.NoTables, w.Kernel && !w.readable(w.floor):
		return model.CopyEnded
	}
	return cause
}

// guessFramelessCall finds the caller of an interrupted function that has no frame record, where that much can be told.
func (w *Walker) guessFramelessCall() bool {
	if w.frame.Flags&model.Return != 0 {
		return false
	}
	if w.arch != ARM64 {
		// A call through a bad pointer has done nothing but push its return address.
		address, ok := w.load(w.floor)
		return ok && (w.frame.Mapping == 0 || w.justCalledFrom(address)) && w.moveIfPlausible(address, w.floor+uint64(w.arch.wordSize), true, guessed)
	}
	// After a call of its own, a function's link register points into itself. So one that points elsewhere is its caller.
	link, ok := w.register(linkRegister)
	if !ok || w.caller(link, false).Mapping == w.frame.Mapping {
		return false
	}
	if fp, ok := w.register(x29); ok {
		if saved, _ := w.load(fp + 8); w.caller(saved, false) == w.caller(link, false) {
			return false // it has a frame record after all
		}
	}
	return w.moveIfPlausible(link, w.floor, w.frame.Mapping == 0, guessed)
}

// justCalledFrom reports whether an x86 return address follows a direct call to just before the current address.
// That is so in short assembly functions, and in glibc's clone, whose tables end on purpose at its system call.
func (w *Walker) justCalledFrom(address uint64) bool {
	const near = 0x100
	target, ok := w.callTarget(address)
	return ok && w.frame.Address-target < near
}

// callTarget returns where the direct call before a return address leads, if there is one.
func (w *Walker) callTarget(address uint64) (uint64, bool) {
	caller := w.caller(address, false)
	if caller.Mapping == 0 {
		return 0, false
	}
	code := w.codeBefore(caller)
	if len(code) < maxCall {
		mapped := w.space.Code(caller.Mapping)
		virtual, ok := mapped.virtual(caller.Address - 1)
		if !ok || mapped.Tables.object == nil {
			return 0, false
		}
		target, ok := mapped.Tables.object.BundledTarget(virtual + 1)
		return caller.Address + target - (virtual + 1), ok
	}
	last := binary.LittleEndian.Uint32(code[maxCall-4:])
	if w.arch == ARM64 {
		return caller.Address - 4 + uint64(int32(last<<6)>>4), last&0xfc000000 == 0x94000000
	}
	return caller.Address + uint64(int32(last)), code[maxCall-5] == 0xe8
}

// followFramePointer reads the frame record, a saved frame pointer and a return address, that the frame pointer should point at.
func (w *Walker) followFramePointer(how certainty) model.End {
	word := uint64(w.arch.wordSize)
	w.starved = false
	fp, ok := w.register(w.arch.fp)
	if !ok {
		return w.failure()
	}
	if w.Kernel {
		if end, ok := w.leaveException(fp, how); ok {
			return end
		}
	}
	sameStack := fp-w.floor < maxFrame
	switches := w.planFor(w.frame).switchesStacks
	if fp%word != 0 || !sameStack && (!w.Kernel && !switches || !w.switchStacks()) {
		return model.NoTables
	}
	saved, ok := w.load(fp)
	address, ok2 := w.load(fp + word)
	switch {
	case (!ok || !ok2) && sameStack && !switches:
		return model.CopyEnded
	case !ok || !ok2 || saved == fp:
		return model.NoTables
	}
	// An arm64 frame record may lie anywhere in its frame, so it does not give the stack pointer.
	if !w.moveIfPlausible(address, fp+2*word, w.arch != ARM64, how) {
		return model.NoTables
	}
	w.registers.set(w.arch.fp, saved)
	return goOn
}

// moveIfPlausible makes a return address the current frame. The caller's stack pointer is sp, or else above it.
func (w *Walker) moveIfPlausible(address, sp uint64, exactSP bool, how certainty) bool {
	caller := w.caller(address, false)
	if caller.Mapping == 0 || !w.followsCall(caller) {
		return false
	}
	w.moveTo(caller, sp, how)
	if !exactSP {
		w.registers.known &^= 1 << w.arch.sp
	}
	return true
}

func (w *Walker) moveTo(caller Frame, sp uint64, how certainty) {
	w.frame, w.floor = caller, sp
	if how == guessed {
		w.frame.Flags |= model.Inexact
	}
	w.registers.known &= 1 << w.arch.fp
	w.registers.set(w.arch.sp, sp)
	w.registers.set(w.arch.pc, caller.Address)
}

// followsCall reports whether an address can be a return address. Where its code is not to be had, any can.
func (w *Walker) followsCall(frame Frame) bool {
	if plan := w.planFor(frame); plan.trampoline || plan.planted {
		return true
	}
	follows, ok := w.plans.afterCall[frame]
	if !ok {
		if before := w.codeBefore(frame); len(before) >= maxCall {
			follows = endsInCall(w.arch, before)
		} else { // a bundle knows its calls without the code
			mapped := w.space.Code(frame.Mapping)
			virtual, ok := mapped.virtual(frame.Address - 1)
			follows = !ok || mapped.Tables.object == nil || mapped.Tables.object.Marked(object.AfterCall, virtual+1) != code.No
		}
		w.plans.afterCall[frame] = follows
	}
	return follows
}

func (w *Walker) codeBefore(frame Frame) []byte {
	// Memory comes first, because the kernel patches its calls.
	if word, ok := w.memory.Load(frame.Address-maxCall, maxCall); ok {
		return binary.LittleEndian.AppendUint64(nil, word)
	}
	code := w.space.Code(frame.Mapping)
	if virtual, ok := code.virtual(frame.Address - 1); ok && code.Tables.object != nil {
		return code.Tables.object.ReadAt(virtual+1-maxCall, maxCall)
	}
	return nil
}
