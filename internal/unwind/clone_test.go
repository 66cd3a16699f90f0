package unwind

import (
	"debug/elf"
	"testing"

	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

func TestANewThreadInCloneIsWhole(t *testing.T) {
	const rax = 0
	amd64 := unwindtest.Library(elf.EM_X86_64)
	copy(amd64.Sections[0].Data[0x140:], "\xb8\xb3\x01\x00\x00\x0f\x05\x48\x85\xc0\x7c\x18\x74\x01\xc3") // clone3
	copy(amd64.Sections[0].Data[0x240:], "\xb8\x38\x00\x00\x00\x0f\x05\x48\x3d\x00\xf0\xff\xff")         // fork
	result := func(value uint64) map[uint8]uint64 { return map[uint8]uint64{rax: value} }
	walks{
		"new thread":      {thread{pc: 0x1147, registers: result(0)}, "1147 root"},
		"at its jump":     {thread{pc: 0x114c, registers: result(0)}, "114c root"},
		"its creator":     {thread{pc: 0x1147, registers: result(99)}, "1147 no-tables"},
		"a child of fork": {thread{pc: 0x1247, registers: result(0)}, "1247 no-tables"},
	}.check(t, AMD64, running(t, amd64))

	// Here the tables go on, and lead to the creator's caller.
	arm64 := unwindtest.Library(elf.EM_AARCH64, at(0x1100), at(0x1200, frame(32), saved(linkRegister, 1)))
	copy(arm64.Sections[0].Data[0x140:], "\x88\x1b\x80\xd2\x01\x00\x00\xd4\x1f\x00\x00\xf1")
	walks{
		"new thread":  {thread{pc: 0x1148, registers: map[uint8]uint64{0: 0, linkRegister: 0x1210}}, "1148 root"},
		"its creator": {thread{pc: 0x1148, registers: map[uint8]uint64{0: 99, linkRegister: 0x1210}}, "1148 1210^ stack-copy-ended"},
	}.check(t, ARM64, running(t, arm64))
}

func TestSFrameStandsInForEHFrame(t *testing.T) {
	file := unwindtest.Library(elf.EM_X86_64, at(0x1200, undefined(rip)))
	// Version 2, with one function of 0x100 bytes at 0x1100, whose frame has 16 bytes.
	const header = "\xe2\xde\x02\x01\x03\x00\xf8\x00" + "\x01\x00\x00\x00\x01\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00\x14\x00\x00\x00"
	const function, row = "\x00\xe1\xff\xff\x00\x01\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00", "\x00\x03\x10"
	file.Sections = append(file.Sections,
		elftest.Section{Name: ".sframe", Flags: elf.SHF_ALLOC, Address: 0x3000, Offset: 0x3000, Data: []byte(header + function + row)})
	walks{"sframe": {thread{pc: 0x1120, stack: []uint64{0, 0x1210}}, "1120 1210^ root"}}.check(t, AMD64, running(t, file))
}
