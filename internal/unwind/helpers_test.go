package unwind

import (
	"fmt"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

const (
	stackAt = 0x7ff000
	jitAt   = 0x5000 // a page of anonymous code
	lostAt  = 0x6000 // a page of a library whose file was not given
)

var (
	at        = unwindtest.At
	frame     = unwindtest.Frame
	saved     = unwindtest.Saved
	undefined = unwindtest.Undefined
)

// A process is a Space whose mappings are numbered from 1.
type process []Code

func (p process) MappingAt(address uint64) model.MappingID {
	for i := range p {
		if m := &p[i].Mapping; address >= m.Start && address < m.End {
			return model.MappingID(i + 1)
		}
	}
	return 0
}

func (p process) Code(id model.MappingID) Code { return p[id-1] }

// running returns a process that has a file's code at its own addresses, 0x1000 to 0x2000.
func running(t testing.TB, file elftest.File) process {
	return process{
		{Mapping: model.Mapping{Start: 0x1000, End: 0x2000, Offset: 0x1000}, Tables: NewTables(unwindtest.Object(t, file))},
		{Mapping: model.Mapping{Start: jitAt, End: jitAt + 0x1000}, Kind: model.Anonymous},
		{Mapping: model.Mapping{Start: lostAt, End: lostAt + 0x1000}},
	}
}

// A thread is stopped at pc with its stack pointer at stackAt.
type thread struct {
	pc        uint64
	registers map[uint8]uint64
	stack     []uint64
}

func (th thread) state(arch *Arch) (*Registers, *StackCopy) {
	registers := &Registers{arch: arch}
	registers.set(arch.pc, th.pc)
	registers.set(arch.sp, stackAt)
	registers.set(arch.fp, 0)
	for register, value := range th.registers {
		registers.set(register, value)
	}
	stack := &StackCopy{Start: registers.SP()}
	for _, word := range th.stack {
		stack.Data = append(stack.Data, unwindtest.Words(word)[:arch.wordSize]...)
	}
	return registers, stack
}

// spell writes a stack with "?" before a guess and "^" after a return address.
func spell(frames []Frame, end model.End) string {
	var text strings.Builder
	for _, f := range frames {
		if f.Flags&model.Inexact != 0 {
			text.WriteString("?")
		}
		fmt.Fprintf(&text, "%x", f.Address)
		if f.Flags&model.Return != 0 {
			text.WriteString("^")
		}
		text.WriteString(" ")
	}
	return text.String() + end.String()
}

type walks map[string]struct {
	thread
	want string
}

// check walks each thread twice, the second time from the cache.
func (cases walks) check(t *testing.T, arch *Arch, space Space) {
	t.Helper()
	for name, c := range cases {
		var w Walker
		registers, stack := c.state(arch)
		for range 2 {
			if got := spell(w.Walk(nil, registers, stack, space)); got != c.want {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
		}
	}
}
