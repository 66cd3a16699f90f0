package unwind

import (
	"debug/elf"
	"math/bits"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
)

// An Arch is a processor family. All three are little-endian.
type Arch struct {
	Name     string // as uname gives it
	wordSize int

	// Registers go by their DWARF numbers.
	sp, fp, pc uint8
	preserved  uint64 // a bit for each one that a call leaves as it was
	perfOrder  []uint8
	dumpOrder  []uint8 // of user_regs_struct, which on x86-64 starts like the kernel's pt_regs

	registerNames []string
}

// Registers that have a part to play, and a stand-in for those that have no DWARF number.
const (
	rax, rdx, rdi, rbp, rsp, r10, r13, rip = 0, 1, 5, 6, 7, 10, 13, 16
	x29, linkRegister, arm64SP             = 29, 30, 31
	other                                  = cfi.Columns
)

var arm64Order = func() (order []uint8) {
	for register := range uint8(cfi.Columns) {
		order = append(order, register)
	}
	return order
}()

// The architectures that can be unwound.
var (
	AMD64 = &Arch{
		Name: "x86_64", wordSize: 8, sp: rsp, fp: rbp, pc: rip, preserved: 1<<3 | 1<<rbp | 0xf<<12,
		perfOrder: []uint8{0, 3, 2, 1, 4, 5, 6, 7, 16, other, other, other, other, other, other, other, 8, 9, 10, 11, 12, 13, 14, 15},
		dumpOrder: []uint8{15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5, other, 16, other, other, 7},

		registerNames: strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip"),
	}
	ARM64 = &Arch{
		Name: "aarch64", wordSize: 8, sp: arm64SP, fp: x29, pc: 32, preserved: 0x7ff << 19,
		perfOrder: arm64Order, dumpOrder: arm64Order,

		registerNames: strings.Fields(`x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15
			x16 x17 x18 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 x30 sp pc`),
	}
	I386 = &Arch{
		Name: "i686", wordSize: 4, sp: 4, fp: 5, pc: 8, preserved: 1<<3 | 7<<5,
		perfOrder: []uint8{0, 3, 1, 2, 6, 7, 5, 4, 8},
	}
)

// ArchOf returns the architecture of an ELF machine, or nil if it cannot be unwound.
func ArchOf(machine elf.Machine) *Arch {
	switch machine {
	case elf.EM_X86_64:
		return AMD64
	case elf.EM_AARCH64:
		return ARM64
	case elf.EM_386:
		return I386
	}
	return nil
}

func (a *Arch) layout() cfi.Layout { return cfi.Layout{Order: cursor.Little, WordSize: a.wordSize} }

// Registers are a thread's registers, some of which may be unknown.
type Registers struct {
	arch   *Arch
	values [cfi.Columns]uint64
	known  uint64
	// inMemory marks the registers whose entry in values is the address at which they were saved.
	// Few saved registers are ever needed, so they are not read until then.
	inMemory uint64
	inCall   bool // the program counter is a return address
}

// FromPerf reads the registers of a perf sample: a 64-bit value in raw for each bit of mask.
func (a *Arch) FromPerf(mask uint64, raw []byte) Registers {
	r := Registers{arch: a}
	for ; mask != 0 && len(raw) >= 8; mask, raw = mask&(mask-1), raw[8:] {
		if i := bits.TrailingZeros64(mask); i < len(a.perfOrder) && a.perfOrder[i] != other {
			register := a.perfOrder[i]
			r.values[register] = cursor.Little.Uint64(raw) & (1<<(8*a.wordSize) - 1)
			r.known |= 1 << register
		}
	}
	return r
}

// FromDump reads the registers of a dump's NT_PRSTATUS note.
func (a *Arch) FromDump(raw []byte) Registers {
	r := Registers{arch: a}
	for i, register := range a.dumpOrder[:min(len(a.dumpOrder), len(raw)/8)] {
		if register != other {
			r.set(register, cursor.Little.Uint64(raw[8*i:]))
		}
	}
	return r
}

// FromSwitch returns the registers of a kernel task that is on no processor, by their names.
// Its program counter is a return address, unless the task has never run.
func (a *Arch) FromSwitch(values map[string]uint64, hasRun bool) Registers {
	r := Registers{arch: a, inCall: hasRun}
	for number, name := range a.registerNames {
		if value, ok := values[name]; ok {
			r.set(uint8(number), value)
		}
	}
	return r
}

// PC returns the program counter, or 0 if it was not recorded.
func (r *Registers) PC() uint64 { return r.values[r.arch.pc] }

// SP returns the stack pointer, or 0 if it was not recorded.
func (r *Registers) SP() uint64 { return r.values[r.arch.sp] }

// LinkRegister returns arm64's x30, if it was recorded.
func (r *Registers) LinkRegister() (uint64, bool) {
	return r.values[linkRegister], r.has(linkRegister)
}

func (r *Registers) has(register uint8) bool { return r.known>>register&1 != 0 }

func (r *Registers) set(register uint8, value uint64) {
	r.values[register] = value
	r.known |= 1 << register
	r.inMemory &^= 1 << register
}
