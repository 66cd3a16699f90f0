// Package unwind walks stacks: perf's stack copies, and the threads and processors of dumps.
//
// A walk follows the tables of each frame's file. Where there are none it guesses, and from there on marks its frames inexact,
// unless a kernel's code proves the guess.
// It always ends, and says why.
package unwind

import (
	"cmp"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
)

// MaxFrames is the longest stack. It is twice what perf's largest stack copy can hold.
const MaxFrames = 16384

// maxSwitches is how often a walk may move to a lower address, as it does when it leaves a signal or interrupt stack.
const maxSwitches = 32

// A Frame is one address of a stack, in the terms of model.Builder's AddLocation.
type Frame struct {
	Address uint64
	Mapping model.MappingID
	Flags   model.Flags
}

// Location returns the frame as a recording holds it.
func (f Frame) Location() model.Location {
	return model.Location{Address: f.Address, Mapping: f.Mapping, Flags: f.Flags}
}

// A Walker walks the stacks of one recording, and remembers how it left each address, so that later walks allocate nothing.
// Its zero value is ready. It is not safe for concurrent use, but several may share Tables.
type Walker struct {
	// Kernel says that the stacks are the kernel's. They end where a process entered it, and are scanned if all else fails.
	Kernel bool
	// Limit is the longest stack, if it is not MaxFrames.
	Limit int
	// AddressBits is the width that last made sense of a signed address. Nothing else carries over from one walk to the next.
	AddressBits uint8

	plans planCache

	// The walk in progress.
	space     Space
	memory    Memory
	arch      *Arch
	registers Registers
	frame     Frame
	switches  int
	floor     uint64 // the last stack pointer that was known
	starved   bool   // the last step wanted memory that is not there
}

// Walk appends a stack to frames, leaf first, and says why it ends. It appends nothing if the program counter is unknown.
func (w *Walker) Walk(frames []Frame, registers *Registers, memory Memory, space Space) ([]Frame, model.End) {
	if !registers.has(registers.arch.pc) {
		return frames, model.RecorderCut
	}
	if !w.start(registers, memory, space) {
		return append(frames, w.frame), model.Root
	}
	first := len(frames)
	for limit := first + cmp.Or(w.Limit, MaxFrames); len(frames) < limit; {
		plan := w.planFor(w.frame)
		frames = append(frames, w.frame)
		if plan.trampoline {
			// Nothing called the code before it: the kernel made the handler return to its first byte.
			frames[len(frames)-1].Flags &^= model.Return
		}
		if plan.ordinary && w.followOrdinary(plan) {
			continue
		}
		if end := w.leave(plan); end != goOn {
			if end.Cut() && !w.Kernel && isNewThread(registers, space) {
				return frames[:first+1], model.Root
			}
			return frames, end
		}
	}
	return frames, model.TooDeep
}

// start sets up the first frame. It returns false if that is also the last, because the processor was outside the kernel.
func (w *Walker) start(registers *Registers, memory Memory, space Space) bool {
	w.space, w.memory, w.arch, w.registers, w.switches, w.floor = space, memory, registers.arch, *registers, 0, 0
	w.frame = Frame{Address: registers.PC(), Mapping: space.MappingAt(registers.PC())}
	if w.Kernel {
		if inProcess(registers.PC(), registers.SP()) {
			return false
		}
		w.frame.Flags = model.InKernel
	}
	if registers.inCall {
		w.frame = w.caller(registers.PC(), false)
	}
	return true
}

// goOn is what a step returns in place of an end when it has found a caller.
const goOn = model.AsRecorded

// followOrdinary is a short cut through leave for an ordinary row. If anything is amiss it changes nothing.
func (w *Walker) followOrdinary(plan *plan) bool {
	r, arch := &w.registers, w.arch
	if !r.has(arch.sp) {
		return false
	}
	cfa := r.values[arch.sp] + uint64(plan.CFA.Offset)
	address, ok := w.memory.Load(cfa+uint64(plan.ReturnAddress.Offset), arch.wordSize)
	if !ok {
		return false
	}
	caller := w.caller(address, false)
	if caller.Mapping == 0 {
		return false
	}
	for i := range plan.Saved {
		rule := &plan.Saved[i]
		r.values[rule.Register] = cfa + uint64(rule.Offset)
	}
	r.values[arch.sp], r.values[arch.pc] = cfa, caller.Address
	r.known = r.known&(plan.kept|1<<arch.sp|1<<arch.pc) | plan.savedMask
	r.inMemory |= plan.savedMask
	w.frame = caller
	return true
}

// leave moves to the current frame's caller.
func (w *Walker) leave(plan *plan) model.End {
	if sp := w.arch.sp; w.registers.has(sp) {
		w.floor = w.registers.values[sp]
	}
	end := plan.end
	if end == goOn {
		end = w.follow(plan)
	}
	switch {
	case end == goOn || end == model.Root:
		return end
	case plan.entry && end != model.CopyEnded:
		return model.Root
	case plan.end != goOn || w.Kernel:
		return w.guess(end)
	case end == model.BadTables && w.frame.Flags&model.Inexact != 0:
		return model.NoTables // the fault lies with the earlier guess
	}
	return end
}

// follow applies a row of the tables. If it fails, the registers are as they were.
func (w *Walker) follow(plan *plan) model.End {
	w.starved = false
	cfa, ok := w.frameAddress(plan)
	if !ok {
		return w.failure()
	}
	address, ok := w.value(&plan.ReturnAddress, cfa)
	if !ok {
		return w.failure()
	}
	sp := cfa
	if plan.stackPointer.Kind != cfi.Unchanged {
		if sp, ok = w.value(&plan.stackPointer, cfa); !ok {
			return w.failure()
		}
	}
	if w.Kernel && plan.Signal && inProcess(address, sp) {
		return model.Root
	}
	caller := w.caller(address, plan.Signal)
	// An interrupted address is kept even where nothing is mapped: jumping there is what raised the signal.
	if caller.Mapping == 0 && !plan.Signal || !w.progresses(plan, sp) {
		return model.BadTables
	}
	w.restore(plan, cfa)
	w.registers.set(w.arch.sp, sp)
	w.registers.set(w.arch.pc, caller.Address)
	w.frame = caller
	return goOn
}

func (w *Walker) failure() model.End {
	if w.starved {
		return model.CopyEnded
	}
	return model.BadTables
}

func (w *Walker) frameAddress(plan *plan) (uint64, bool) {
	if cfa, ok := w.value(&plan.CFA, 0); ok || w.arch != ARM64 {
		return cfa, ok
	}
	// On arm64 a guess does not give the stack pointer, and no recording has the vector length that SVE frames are sized by.
	// But x29 points at its own saved value, and the row says how far that is from the CFA.
	if w.frame.Flags&model.Return != 0 {
		for _, rule := range plan.Saved {
			if rule.Register == x29 && rule.Kind == cfi.AtCFA {
				fp, ok := w.register(x29)
				if !w.Kernel { // which is always built with frame pointers
					w.frame.Flags |= model.Inexact
				}
				return fp - uint64(rule.Offset), ok
			}
		}
	}
	return 0, false
}

// progresses reports whether the caller's stack pointer can follow the present one.
func (w *Walker) progresses(plan *plan, sp uint64) bool {
	// A frame that made no call may have nothing on the stack.
	if sp > w.floor || sp == w.floor && w.frame.Flags&model.Return == 0 {
		return true
	}
	staysOnStack := plan.CFA.Kind == cfi.FromRegister && plan.CFA.Base == w.arch.sp && plan.stackPointer.Kind == cfi.Unchanged
	return !staysOnStack && sp != w.floor && w.switchStacks()
}

func (w *Walker) switchStacks() bool {
	w.switches++
	return w.switches <= maxSwitches
}

// caller makes the frame that follows the current one.
func (w *Walker) caller(address uint64, interrupted bool) Frame {
	frame := Frame{Address: address, Flags: w.frame.Flags &^ model.Return}
	if interrupted {
		frame.Mapping = w.space.MappingAt(address)
		return frame
	}
	frame.Flags |= model.Return
	if w.arch == ARM64 {
		frame.Address, frame.Mapping = w.StripSignature(w.space, address)
	} else {
		frame.Mapping = w.space.MappingAt(address - 1)
	}
	return frame
}

// restore sets the registers to the caller's, except for the stack pointer and the program counter.
func (w *Walker) restore(plan *plan, cfa uint64) {
	r := &w.registers
	var changed, lost, inMemory uint64
	var values [cfi.Columns]uint64
	for i := range plan.Saved {
		rule := &plan.Saved[i]
		bit := uint64(1) << rule.Register
		value, ok := cfa+uint64(rule.Offset), true
		if rule.Kind != cfi.AtCFA {
			value, ok = w.locate(rule, cfa)
		}
		if rule.Kind == cfi.AtCFA || rule.Kind == cfi.AtExpression {
			if ok && value < w.floor && w.popped(value) {
				continue
			}
			inMemory |= bit
		}
		if !ok {
			lost |= bit
		}
		values[i] = value
		changed |= bit
	}
	for i := range plan.Saved {
		if register := plan.Saved[i].Register; changed>>register&1 != 0 {
			r.values[register] = values[i]
		}
	}
	r.known = (r.known&plan.kept | changed) &^ lost
	r.inMemory = r.inMemory&^changed | inMemory
}

// popped reports whether a slot below the stack pointer is stale. In an epilogue GCC and Clang go on saying that a register
// is saved after it has been popped. The slot may instead be in the red zone, which the kernel does not have.
func (w *Walker) popped(slot uint64) bool { return w.Kernel || !w.readable(slot) }

func (w *Walker) readable(address uint64) bool {
	_, ok := w.memory.Load(address, w.arch.wordSize)
	return ok
}

// value returns what a rule gives.
func (w *Walker) value(rule *cfi.Rule, cfa uint64) (uint64, bool) {
	v, ok := w.locate(rule, cfa)
	if ok && (rule.Kind == cfi.AtCFA || rule.Kind == cfi.AtExpression) {
		return w.load(v)
	}
	return v, ok
}

// locate is value without the last read from memory.
func (w *Walker) locate(rule *cfi.Rule, cfa uint64) (uint64, bool) {
	switch rule.Kind {
	case cfi.AtCFA, cfi.FromCFA:
		return cfa + uint64(rule.Offset), true
	case cfi.FromRegister:
		base, ok := w.register(rule.Base)
		return base + uint64(rule.Offset), ok
	case cfi.Unchanged:
		return w.register(rule.Register)
	case cfi.AtExpression, cfi.IsExpression:
		return w.arch.layout().Evaluate(rule.Expression, (*frameView)(w), cfa)
	}
	return 0, false
}

func (w *Walker) register(register uint8) (uint64, bool) {
	r := &w.registers
	switch {
	case !r.has(register):
		return 0, false
	case r.inMemory>>register&1 != 0:
		return w.load(r.values[register])
	}
	return r.values[register], true
}

func (w *Walker) load(address uint64) (uint64, bool) {
	value, ok := w.memory.Load(address, w.arch.wordSize)
	// A longer copy would not help with an address below the stack.
	w.starved = w.starved || !ok && address >= w.floor
	return value, ok
}

// A frameView shows the current frame to an expression.
type frameView Walker

func (v *frameView) Register(number uint8) (uint64, bool) { return (*Walker)(v).register(number) }

func (v *frameView) Load(address uint64, size int) (uint64, bool) {
	value, ok := (*Walker)(v).load(address)
	return value & (1<<(8*size) - 1), ok
}

// inProcess reports whether a processor was outside the kernel. The pc alone may be a null pointer that the kernel called.
func inProcess(pc, sp uint64) bool { return !inKernelHalf(pc) && !inKernelHalf(sp) }

func inKernelHalf(address uint64) bool { return int64(address) < 0 }
