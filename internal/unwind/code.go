package unwind

import (
	"bytes"
	"encoding/binary"

	"github.com/symdrop/symdrop/internal/unwind/cfi"
)

// This file reads machine code: the few fixed sequences that have no tables.

// sigreturnRow returns the row of a signal trampoline, if code starts with one.
// Those of musl, Go and the arm64 vDSO have no CFI, or CFI that omits most registers.
func sigreturnRow(arch *Arch, code []byte) (cfi.Row, bool) {
	const amd64Context, arm64Context = 40, 312 // from the stack pointer to the first register in struct rt_sigframe
	switch {
	case arch == AMD64 && bytes.HasPrefix(code, []byte("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05")): // mov $15,%rax; syscall
		order := []uint8{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16}
		return interrupted(arch, fromRegister(arch.sp, amd64Context), order), true
	case arch == ARM64 && bytes.HasPrefix(code, []byte("\x68\x11\x80\xd2\x01\x00\x00\xd4")): // mov x8, #139; svc #0
		return interrupted(arch, fromRegister(arch.sp, arm64Context), arch.dumpOrder), true
	}
	return cfi.Row{}, false
}

func sigreturnSize(arch *Arch) int {
	if arch == AMD64 {
		return 9
	}
	return 8
}

// stubDepth returns how many bytes a PLT stub has pushed. GNU ld writes no CFI for arm64's stubs, and lld none at all.
func (t *Tables) stubDepth(virtual uint64) int32 {
	if t.arch == ARM64 {
		// Only the first stub pushes, with its first instruction.
		const push, jump = 0xa9bf7bf0, 0xd61f0220 // stp x16, x30, [sp, #-16]!; br x17
		for back := uint64(4); back <= 20; back += 4 {
			switch t.instruction(virtual - back) {
			case push:
				return 16
			case jump:
				return 0
			}
		}
		return 0
	}
	// A stub pushes its number and jumps to the first stub, which pushes a word of the GOT and jumps to the dynamic linker.
	word := int32(t.arch.wordSize)
	pushesGOT := func(code []byte) bool {
		return len(code) == 2 && code[0] == 0xff && (code[1] == 0x35 || code[1] == 0xb3)
	}
	here := t.object.ReadAt(virtual, 2)
	switch {
	case pushesGOT(here), bytes.HasPrefix(bytes.TrimPrefix(here, []byte{0xf2}), []byte{0xe9}):
		return word
	case virtual%16 == 6 && pushesGOT(t.object.ReadAt(virtual-6, 2)):
		return 2 * word
	}
	return 0
}

func (t *Tables) instruction(virtual uint64) uint32 {
	if code := t.object.ReadAt(virtual, 4); len(code) == 4 {
		return binary.LittleEndian.Uint32(code)
	}
	return 0
}

// frameless reports whether the arm64 function at an address never moves the stack pointer and makes no call.
func (t *Tables) frameless(virtual uint64) bool {
	const largest = 16 << 10
	function, ok := t.object.SymbolAt(virtual)
	if !ok || function.Size > largest {
		return false
	}
	code := t.object.ReadAt(function.Address, int(function.Size))
	for i := 0; i+4 <= len(code); i += 4 {
		op := binary.LittleEndian.Uint32(code[i:])
		subtracts, pushesPair, pushesOne := op&0xff8003ff == 0xd10003ff, op&0x3bc003e0 == 0x298003e0, op&0x3be00fe0 == 0x38000fe0
		if subtracts || pushesPair || pushesOne || endsInCall(ARM64, code[:i+4]) {
			return false
		}
	}
	return len(code) > 0
}

// maxCall is how many bytes endsInCall looks at.
const maxCall = 8

// endsInCall reports whether the last instruction in code can be a call.
func endsInCall(arch *Arch, code []byte) bool {
	if arch == ARM64 {
		op := binary.LittleEndian.Uint32(code[len(code)-4:])
		return op&0xfc000000 == 0x94000000 || op&0xfefff000 == 0xd63f0000 // bl; blr and its authenticating forms
	}
	if code[len(code)-5] == 0xe8 {
		return true
	}
	for length := 2; length < maxCall; length++ {
		if call := code[len(code)-length:]; call[0] == 0xff && call[1]&0x38 == 0x10 && indirectCallLength(call) == length {
			return true
		}
	}
	return false
}

// indirectCallLength sizes an x86 instruction that has one opcode byte and a ModR/M operand.
func indirectCallLength(call []byte) int {
	mode, base, length := call[1]>>6, call[1]&7, 2
	if mode != 3 && base == 4 && len(call) > 2 {
		base, length = call[2]&7, 3
	}
	switch {
	case mode == 1:
		return length + 1
	case mode == 2, mode == 0 && base == 5:
		return length + 4
	}
	return length
}
