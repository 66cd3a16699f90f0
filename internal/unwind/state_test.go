package unwind

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

const r12 = 12

func checkStates(t *testing.T, states []State, want ...string) {
	t.Helper()
	var got []string
	for _, s := range states {
		var words []string
		for name, value := range s.Registers.All() {
			words = append(words, fmt.Sprintf("%s=%x", name, value&0xffff))
		}
		if s.HasCFA {
			words = append(words, fmt.Sprintf("cfa=%x", s.CFA&0xffff))
		}
		got = append(got, strings.Join(words, " "))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestStatesKeepOnlyWhatCalleesPreserve(t *testing.T) {
	space := running(t, unwindtest.Library(elf.EM_X86_64, at(0x1100, frame(16), saved(rbx, 2)), at(0x1200, frame(16), saved(rbp, 2))))
	registers, stack := thread{0x1104, map[uint8]uint64{rax: 1, rbx: 2, r12: 3}, []uint64{7, 0x1210, stackAt + 32, 0x1810, 0, 0x1910}}.state(AMD64)
	var w Walker
	checkStates(t, w.States(registers, stack, space, 0, 9),
		"rax=1 rbx=2 rbp=0 rsp=f000 r12=3 rip=1104 cfa=f010",
		"rbx=7 rbp=0 rsp=f010 r12=3 rip=1210 cfa=f020",
		"rbx=7 rbp=f020 rsp=f020 r12=3 rip=1810", // no tables cover it
		"rip=1910",                               // a guess
	)
	if states := w.States(registers, stack, space, 0, 1); len(states) != 1 {
		t.Errorf("got %d states, with a limit of 1", len(states))
	}
}

func TestKernelStatesNeedDebugFrame(t *testing.T) {
	file := orcKernel()
	file.Sections[len(file.Sections)-1] = elftest.Section{Name: ".debug_frame", Data: unwindtest.Frames(elf.EM_X86_64, true, at(0x1200, frame(16), saved(rbx, 2)))}
	mapping := model.Mapping{Start: text + 0x1000, End: text + 0x2000, Offset: 0x1000, Virtual: true}
	space := process{{Mapping: mapping, Kind: model.Kernel, Tables: NewTables(unwindtest.Object(t, file))}}
	registers, _ := thread{text + 0x1204, map[uint8]uint64{rsp: below(taskStack, 3), rbx: 2, r12: 3}, nil}.state(AMD64)
	w := Walker{Kernel: true}
	checkStates(t, w.States(registers, stacks{taskStack: {7, text + 0x1110, text + 0x1610}}, space, 0, 9),
		"rbx=2 rbp=0 rsp=4fe8 r12=3 rip=1204 cfa=4ff8",
		"rbx=7 rbp=7 rsp=4ff8 r12=3 rip=1110 cfa=5000",
		"rbp=7 rsp=5000 rip=1610", // only ORC describes its callee
	)
}
