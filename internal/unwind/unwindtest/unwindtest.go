// Package unwindtest builds unwind tables, and the files that hold them, for tests.
package unwindtest

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// A Function has call frame instructions, which start from the state just after a call.
type Function struct {
	Start, Size  uint64
	Signal       bool
	Instructions []byte
}

// Frame returns the instruction that puts the CFA size bytes above the stack pointer.
func Frame(size uint64) []byte { return binary.AppendUvarint([]byte{0x0e}, size) }

// Saved returns the instruction that puts a register so many words below the CFA.
func Saved(register, words byte) []byte { return []byte{0x80 | register, words} }

// Undefined returns the instruction that says that a register is lost.
func Undefined(register byte) []byte { return []byte{0x07, register} }

// At returns a function of 0x100 bytes throughout which the instructions hold.
func At(start uint64, instructions ...[]byte) Function {
	return Function{Start: start, Size: 0x100, Instructions: slices.Concat(instructions...)}
}

// Frames encodes an .eh_frame, or else a .debug_frame, with absolute addresses and a CIE for each function.
func Frames(machine elf.Machine, debug bool, functions ...Function) []byte {
	// The code factor, the data factor, the return address's column, and the state after a call.
	common, word := []byte{1, 0x78, 16, 0x0c, 7, 8, 0x90, 1}, 8
	switch machine {
	case elf.EM_AARCH64:
		common = []byte{4, 0x78, 30, 0x0c, 31, 0}
	case elf.EM_386:
		common, word = []byte{1, 0x7c, 8, 0x0c, 4, 4, 0x88, 1}, 4
	}
	var data []byte
	add := func(id uint32, parts ...[]byte) {
		body := slices.Concat(parts...)
		data = binary.LittleEndian.AppendUint32(data, uint32(4+len(body)))
		data = append(binary.LittleEndian.AppendUint32(data, id), body...)
	}
	for _, f := range functions {
		cie, augmentation := uint32(len(data)), "\x00"
		if f.Signal {
			augmentation = "S\x00"
		}
		if debug {
			add(^uint32(0), []byte{1}, []byte(augmentation), common)
		} else {
			add(0, []byte{1}, []byte(augmentation), common)
			cie = uint32(len(data)) + 4 - cie
		}
		add(cie, Words(f.Start)[:word], Words(f.Size)[:word], f.Instructions)
	}
	return data
}

// Words encodes 64-bit words.
func Words(words ...uint64) []byte {
	var data []byte
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return data
}

// Library returns a file with 4 KiB of code at address and offset 0x1000, and an .eh_frame. Its first section is the code.
// Each address that ends in 0x10 follows a call.
func Library(machine elf.Machine, functions ...Function) elftest.File {
	return elftest.File{Machine: machine, Is32: machine == elf.EM_386, Sections: []elftest.Section{
		{Name: ".text", Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Address: 0x1000, Offset: 0x1000, Data: Code(machine, 0x1000)},
		{Name: ".eh_frame", Flags: elf.SHF_ALLOC, Address: 0x2000, Offset: 0x2000, Data: Frames(machine, false, functions...)},
	}}
}

// Code returns machine code in which each offset that ends in 0x10 follows a call, and no other does.
func Code(machine elf.Machine, size int) []byte {
	code := make([]byte, size)
	for at := 0x10; at < size; at += 0x100 {
		if machine == elf.EM_AARCH64 {
			code[at-1] = 0x94
		} else {
			code[at-5] = 0xe8
		}
	}
	return code
}

// Object builds a file and opens it.
func Object(t testing.TB, file elftest.File) *object.Object {
	return object.New([]*elffile.File{file.Open(t)}, nil, source.Heap{})
}

// An ORC entry starts at an address. Bases has the stack pointer's base in its low four bits and the frame pointer's above.
type ORC struct {
	Address            uint64
	SPOffset, BPOffset int16
	Bases, Flags       byte
}

// EncodeORC returns the contents of .orc_unwind_ip, to be placed at base, and of .orc_unwind.
func EncodeORC(base uint64, table ...ORC) (addresses, entries []byte) {
	for _, e := range table {
		addresses = binary.LittleEndian.AppendUint32(addresses, uint32(e.Address-base-uint64(len(addresses))))
		entries = binary.LittleEndian.AppendUint16(entries, uint16(e.SPOffset))
		entries = append(binary.LittleEndian.AppendUint16(entries, uint16(e.BPOffset)), e.Bases, e.Flags)
	}
	return addresses, entries
}
