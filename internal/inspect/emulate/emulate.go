// Package emulate works out what a getter in a dump would return, by interpreting its few instructions.
//
// It knows only the moves, sums, tests and calls that getters are made of. Anything else ends the attempt,
// as does a write to any memory but its own stack, so a result is never a guess.
package emulate

import (
	"encoding/binary"

	"github.com/symdrop/symdrop/internal/symbols/code"
)

const (
	maxSteps = 2000

	// The stack and the address that the getter returns to are where no process has memory.
	stackTop  = 0x8000_0000_0000_0000
	stackSize = 8 << 10
	finished  = stackTop + 16
)

// A Reader fills the start of a buffer from an address, and returns how much it filled.
type Reader func(buffer []byte, address uint64) int

// A machine is the state that both processors have.
type machine struct {
	read          Reader
	threadPointer uint64
	registers     [32]uint64
	pc            uint64
	stack         [stackSize]byte
	failed        bool

	// The flags are those of the latest comparison, as unsigned numbers of its size. The zero value has none.
	left, right uint64
	compared    bool
}

// Call returns the result of a function with one argument, and whether it could be worked out.
func Call(arch code.Arch, read Reader, threadPointer, function, argument uint64) (uint64, bool) {
	m := &machine{read: read, threadPointer: threadPointer, pc: function}
	step := m.stepAMD64
	if arch == code.ARM64 {
		step = m.stepARM64
		m.registers[0], m.registers[linkRegister], m.registers[arm64SP] = argument, finished, stackTop
	} else {
		m.registers[rdi], m.registers[rsp] = argument, stackTop
		m.push(finished)
	}
	for i := 0; i < maxSteps && !m.failed; i++ {
		if m.pc == finished {
			return m.registers[0], true
		}
		step()
	}
	return 0, false
}

// onStack returns the bytes at an address, if they are on the machine's own stack.
func (m *machine) onStack(address uint64, size int) []byte {
	if offset := address - (stackTop - stackSize); offset <= stackSize-uint64(size) {
		return m.stack[offset:][:size]
	}
	return nil
}

func (m *machine) load(address uint64, size int) uint64 {
	var word [8]byte
	if copy(word[:], m.onStack(address, size)) == 0 && m.read(word[:size], address) < size {
		m.failed = true
	}
	return binary.LittleEndian.Uint64(word[:])
}

func (m *machine) store(address uint64, size int, value uint64) {
	if copy(m.onStack(address, size), binary.LittleEndian.AppendUint64(nil, value)) == 0 {
		m.failed = true
	}
}

func low(value uint64, size int) uint64 { return value & (1<<(8*size) - 1) }

func (m *machine) compare(left, right uint64, size int) {
	m.left, m.right, m.compared = low(left, size), low(right, size), true
}

// A condition is one of those that treat numbers as unsigned. Each is followed by its opposite.
type condition int

const (
	equal condition = iota
	notEqual
	below
	notBelow
	above
	notAbove
)

func (m *machine) holds(c condition) bool {
	m.failed = m.failed || !m.compared
	return [...]bool{m.left == m.right, m.left < m.right, m.left > m.right}[c/2] != (c%2 == 1)
}
