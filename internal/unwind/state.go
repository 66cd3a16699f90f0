package unwind

import (
	"iter"
	"math/bits"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
)

// A State is what is known of the processor in one frame.
type State struct {
	// Registers leaves unknown those that a callee may have overwritten. Of a guessed frame it has only the program counter.
	Registers Registers
	// CFA is the canonical frame address: the stack pointer before the call that made the frame.
	CFA    uint64
	HasCFA bool
	// KeptVectors has the addresses at which callees saved arm64's d8 to d15.
	KeptVectors [8]uint64
}

// What KeptVectors has in place of an address.
const (
	VectorInPlace = iota // no callee has changed it
	VectorLost
)

// States walks a stack as Walk does, and returns the state of each frame from the first on, up to a limit.
func (w *Walker) States(registers *Registers, memory Memory, space Space, first, limit int) []State {
	var states []State
	if !registers.has(registers.arch.pc) || limit <= 0 {
		return nil
	}
	if !w.start(registers, memory, space) {
		return []State{{Registers: *registers}}[min(first, 1):]
	}
	var vectors [8]uint64
	for depth := 0; ; depth++ {
		plan := w.planFor(w.frame)
		if depth >= first {
			states = append(states, w.state(plan))
			states[len(states)-1].KeptVectors = vectors
		}
		if w.arch == ARM64 {
			w.followVectors(plan, &vectors)
		}
		if len(states) == limit || (!plan.ordinary || !w.followOrdinary(plan)) && w.leave(plan) != goOn {
			return states
		}
	}
}

// followVectors notes where the current frame has put its caller's vector registers.
func (w *Walker) followVectors(plan *plan, vectors *[8]uint64) {
	cfa, ok := w.value(&plan.CFA, 0)
	for i, offset := range plan.Vectors {
		switch {
		case plan.end != goOn || plan.Signal || plan.kept != ARM64.preserved || offset == cfi.Elsewhere || offset != 0 && !ok:
			vectors[i] = VectorLost
		case offset != 0:
			vectors[i] = cfa + uint64(offset)
		}
	}
}

func (w *Walker) state(plan *plan) State {
	s := State{Registers: Registers{arch: w.arch}}
	s.Registers.set(w.arch.pc, w.frame.Address)
	if w.frame.Flags&model.Inexact != 0 {
		return s
	}
	for known := w.registers.known; known != 0; known &= known - 1 {
		register := uint8(bits.TrailingZeros64(known))
		if value, ok := w.register(register); ok {
			s.Registers.set(register, value)
		}
	}
	switch {
	case plan.end != goOn:
	case w.Kernel:
		s.CFA, s.HasCFA = w.frameAddress(plan)
	default:
		s.CFA, s.HasCFA = w.value(&plan.CFA, 0)
	}
	return s
}

// Get returns a register by its DWARF number.
func (r *Registers) Get(number uint64) (uint64, bool) {
	if number >= uint64(len(r.values)) || !r.has(uint8(number)) {
		return 0, false
	}
	return r.values[number], true
}

// All yields the names and values of the registers that are known.
func (r *Registers) All() iter.Seq2[string, uint64] {
	return func(yield func(string, uint64) bool) {
		for number, name := range r.arch.registerNames {
			if r.has(uint8(number)) && !yield(name, r.values[number]) {
				return
			}
		}
	}
}
