package unwind

import (
	"iter"
	"math/bits"

	"github.com/symdrop/symdrop/internal/model"
)

// A State is what is known of the processor in one frame.
type State struct {
	// Registers leaves unknown those that a callee may have overwritten. Of a guessed frame it has only the program counter.
	Registers Registers
	// CFA is the canonical frame address: the stack pointer before the call that made the frame.
	CFA    uint64
	HasCFA bool
}

// States walks a stack as Walk does, and returns the state of each of its first frames, up to a limit.
func (w *Walker) States(registers *Registers, memory Memory, space Space, limit int) []State {
	var states []State
	if !registers.has(registers.arch.pc) || limit <= 0 {
		return nil
	}
	if !w.start(registers, memory, space) {
		return []State{{Registers: *registers}}
	}
	for {
		plan := w.planFor(w.frame)
		states = append(states, w.state(plan))
		if len(states) == limit || (!plan.ordinary || !w.followOrdinary(plan)) && w.leave(plan) != goOn {
			return states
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
	if plan.end == goOn {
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
