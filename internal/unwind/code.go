package unwind

import (
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
)

// This file has the few fixed sequences of machine code that have no tables.

func (t *Tables) marked(mark object.Mark, virtual uint64) bool {
	return t.object.Marked(mark, virtual) == code.Yes
}

// sigreturnRow returns the row of a signal trampoline.
// Those of musl, Go and the arm64 vDSO have no CFI, or CFI that omits most registers.
func sigreturnRow(arch *Arch) cfi.Row {
	const amd64Context, arm64Context = 40, 312 // from the stack pointer to the first register in struct rt_sigframe
	if arch == ARM64 {
		return interrupted(arch, fromRegister(arch.sp, arm64Context), arch.dumpOrder)
	}
	return interrupted(arch, fromRegister(arch.sp, amd64Context), []uint8{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16})
}

// stubDepth returns how many bytes a PLT stub has pushed.
func (t *Tables) stubDepth(virtual uint64) int32 {
	return int32(t.arch.wordSize) * (int32(bit(t.marked(object.StubPushedOne, virtual))) + 2*int32(bit(t.marked(object.StubPushedTwo, virtual))))
}

func (t *Tables) frameless(virtual uint64) bool {
	function, ok := t.object.SymbolAt(virtual)
	return ok && t.marked(object.Frameless, function.Address)
}

// isNewThread reports whether a thread has just come out of clone on a stack of its own, where it has no callers yet.
// The tables there are those of the thread that called clone, if there are any.
func isNewThread(registers *Registers, space Space) bool {
	const result = 0 // rax or x0, which is 0 only in the new thread
	pc := registers.PC()
	if !registers.has(result) || registers.values[result] != 0 || space.MappingAt(pc) == 0 {
		return false
	}
	mapped := space.Code(space.MappingAt(pc))
	virtual, ok := mapped.virtual(pc)
	return ok && mapped.Tables.object != nil && mapped.Tables.marked(object.AfterClone, virtual)
}

// maxCall is how many bytes are read before a return address.
const maxCall = 8

// endsInCall reports whether the last of some instructions can be a call. Those of i386 are spelled as x86-64's are.
func endsInCall(arch *Arch, instructions []byte) bool {
	if arch == ARM64 {
		return code.ARM64.EndsWithCall(instructions)
	}
	return code.AMD64.EndsWithCall(instructions)
}
