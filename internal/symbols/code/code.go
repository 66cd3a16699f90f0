// Package code decodes x86-64 and arm64 machine code, and spells it as GNU objdump does.
package code

import (
	"debug/elf"
	"fmt"
	"strings"
)

// An Arch is an instruction set. The zero value is one that cannot be decoded.
type Arch uint8

// The instruction sets.
const (
	Unsupported Arch = iota
	AMD64
	ARM64
)

// ForMachine returns the instruction set of an ELF file.
func ForMachine(machine elf.Machine) Arch {
	return map[elf.Machine]Arch{elf.EM_X86_64: AMD64, elf.EM_AARCH64: ARM64}[machine]
}

// ForName returns the instruction set that uname or Go calls by this name.
func ForName(name string) Arch {
	return map[string]Arch{"x86_64": AMD64, "amd64": AMD64, "aarch64": ARM64, "arm64": ARM64}[name]
}

// MaxSize is the size of the longest instruction.
const MaxSize = 15

// A Kind says where control goes after an instruction.
type Kind uint8

// The kinds of instruction.
const (
	Invalid Kind = iota // bytes that do not decode
	Unnamed             // a vector instruction that is too new to spell, but whose size is certain
	Plain
	Call
	Jump
	Branch // a conditional jump
	Return
	Trap // such as ud2, int3 and brk
)

// A Syntax is a way to spell x86 instructions. arm64 has only one.
type Syntax uint8

// The syntaxes.
const (
	ATT Syntax = iota
	Intel
)

// ParseSyntax returns the syntax that is called "att" or "intel". The default, "", is AT&T's.
func ParseSyntax(name string) (Syntax, error) {
	syntax, known := map[string]Syntax{"": ATT, "att": ATT, "intel": Intel}[name]
	if !known {
		return ATT, fmt.Errorf(`the syntax is "att" or "intel", not %q`, name)
	}
	return syntax, nil
}

// An Instruction is a decoded instruction, or bytes that are none.
type Instruction struct {
	Address uint64
	Bytes   []byte // part of the code that was decoded
	Kind    Kind
	// Target is where a direct call or jump leads, if Direct is set.
	Target uint64
	Direct bool
	// Data is the address of an operand that is relative to the program counter, or 0.
	Data uint64

	arch Arch
}

// Size returns the number of the instruction's bytes.
func (i Instruction) Size() int { return len(i.Bytes) }

// Decode decodes the instruction at the start of code, which lies at address.
// An Invalid result holds at least one byte, unless code is empty.
func (a Arch) Decode(code []byte, address uint64) Instruction {
	i := Instruction{Address: address, Bytes: code[:min(len(code), 1)], arch: a}
	switch a {
	case AMD64:
		i.decodeAMD64(code)
	case ARM64:
		i.decodeARM64(code)
	}
	return i
}

// Undecoded returns bytes as an Invalid instruction.
func Undecoded(bytes []byte, address uint64) Instruction {
	return Instruction{Address: address, Bytes: bytes}
}

// Text spells the instruction, with one space after the mnemonic and without objdump's comments.
// A target is a bare hexadecimal address, so that the caller can add its name.
func (i Instruction) Text(syntax Syntax) string {
	switch {
	case i.Kind <= Unnamed:
		return ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", i.Bytes), " ", ",")
	case i.arch == ARM64:
		return i.textARM64()
	}
	return i.textAMD64(syntax)
}
