package unwind

import (
	"debug/elf"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

// The kernel is linked at 0x1000 and runs at text+0x1000. Its stacks have guard pages between them.
const (
	text      = 0xffffffff8c000000
	taskStack = 0xffffc90000004000
	irqStack  = 0xffffc90000010000
	userStack = 0x7ffc0000
)

// stacks has a page of memory at each of its keys. The words are at the page's end.
type stacks map[uint64][]uint64

func (s stacks) Load(address uint64, _ int) (uint64, bool) {
	words, ok := s[address&^0xfff]
	if i := int(address&0xfff/8) - (512 - len(words)); i >= 0 {
		return words[i], ok
	}
	return 0, ok
}

// below returns the address of the word that is n from a page's end.
func below(page uint64, n int) uint64 { return page + 0x1000 - 8*uint64(n) }

// ptRegs returns x86-64's 21 words.
func ptRegs(pc, sp, bp uint64) []uint64 {
	cs, ss := uint64(0x10), uint64(0x18)
	if sp == userStack {
		cs, ss = 0x33, 0x2b
	}
	return slices.Concat(make([]uint64, 4), []uint64{bp}, make([]uint64, 11), []uint64{pc, cs, 0x246, sp, ss})
}

var fromUser = ptRegs(0x401000, userStack, 0)

func orcKernel() elftest.File {
	const call, registers, partial, end, signal = 2, 3, 4, 1, 8
	addresses, entries := unwindtest.EncodeORC(0x3000,
		unwindtest.ORC{Address: 0x1000, Bases: 5, Flags: registers | signal},
		unwindtest.ORC{Address: 0x1100, SPOffset: 8, Bases: 5, Flags: call},
		unwindtest.ORC{Address: 0x1200, SPOffset: 16, BPOffset: -16, Bases: 0x15, Flags: call},
		unwindtest.ORC{Address: 0x1300, SPOffset: 16, BPOffset: -16, Bases: 0x14, Flags: call},
		unwindtest.ORC{Address: 0x1400, SPOffset: 8, Bases: 9, Flags: call},
		unwindtest.ORC{Address: 0x1500, Bases: 5, Flags: partial | signal},
		unwindtest.ORC{Address: 0x1600, Flags: end},
		unwindtest.ORC{Address: 0x1700},
	)
	file := unwindtest.Library(elf.EM_X86_64)
	file.Sections = append(file.Sections,
		elftest.Section{Name: ".orc_unwind_ip", Flags: elf.SHF_ALLOC, Address: 0x3000, Data: addresses},
		elftest.Section{Name: ".orc_unwind", Data: entries},
		elftest.Section{Name: ".debug_frame", Data: unwindtest.Frames(elf.EM_X86_64, true, at(0x1700, frame(16)))},
	)
	return file
}

type kernelWalks map[string]struct {
	pc, sp, fp uint64
	memory     stacks
	want       string // without the kernel's base
}

func (cases kernelWalks) check(t *testing.T, arch *Arch, file elftest.File) {
	t.Helper()
	space := kernelMapping(t, file)
	for name, c := range cases {
		registers, _ := thread{c.pc, map[uint8]uint64{arch.sp: c.sp, arch.fp: c.fp}, nil}.state(arch)
		if got := walkKernel(registers, c.memory, space); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func kernelMapping(t *testing.T, file elftest.File) process {
	mapping := model.Mapping{Start: text + 0x1000, End: text + 0x2000, Offset: 0x1000, Virtual: true}
	return process{{Mapping: mapping, Kind: model.Kernel, Tables: NewTables(unwindtest.Object(t, file))}}
}

func walkKernel(registers *Registers, memory Memory, space Space) string {
	w := Walker{Kernel: true}
	return strings.ReplaceAll(spell(w.Walk(nil, registers, memory, space)), "ffffffff8c00", "")
}

// task is a stack that a system call entered, with some words on it.
func task(words ...uint64) []uint64 { return slices.Concat(words, []uint64{text + 0x1010}, fromUser) }

// inTask is the address of the first of the n words given to task.
func inTask(n int) uint64 { return below(taskStack, n+22) }

func TestKernelByTables(t *testing.T) {
	kernelWalks{
		"to the system call": {text + 0x1200, inTask(4), 0, stacks{taskStack: task(inTask(1), text+0x1310, 9, 0)}, "1200 1310^ 1010^ root"},
		"a kernel thread":    {text + 0x1100, below(taskStack, 1), 0, stacks{taskStack: {text + 0x1610}}, "1100 1610^ root"},
		"from an interrupt stack": {text + 0x1100, below(irqStack, 2), 0, stacks{
			irqStack:  {text + 0x1410, inTask(23)},
			taskStack: task(slices.Concat([]uint64{text + 0x1010}, ptRegs(text+0x1300, inTask(1), inTask(1)), []uint64{0})...),
		}, "1100 1410^ 1010^ 1300 1010^ root"},
		"from an NMI's stack": {text + 0x1500, below(irqStack, 5), 0, stacks{
			irqStack: ptRegs(text+0x1100, inTask(0), 0), taskStack: task(),
		}, "1500 1100 1010^ root"},
		"a call through a null pointer": {text + 0x1000, below(irqStack, 21), 0, stacks{
			irqStack: ptRegs(0, inTask(0), 0), taskStack: task(),
		}, "1000 0 ?1010^ root"},
		".debug_frame where ORC is silent": {text + 0x1700, inTask(1), 0, stacks{taskStack: task(text + 0x1110)}, "1700 1010^ root"},
		"in user space":                    {0x401000, userStack, 0, nil, "401000 root"},
		"the stack was not dumped":         {text + 0x1100, inTask(0), 0, nil, "1100 stack-copy-ended"},
	}.check(t, AMD64, orcKernel())
}

func TestKernelByFramePointers(t *testing.T) {
	const stale = text + 0x1a10
	kernelWalks{
		"where tables fail": {text + 0x1800, inTask(4), inTask(3), stacks{taskStack: task(stale, 0, text+0x1210, 0)}, "1800 ?1210^ ?1010^ root"},
		"through an interrupt": {text + 0x1800, below(irqStack, 24), below(irqStack, 24), stacks{
			irqStack:  slices.Concat([]uint64{below(irqStack, 21) | 1, text + 0x1910, stale}, ptRegs(text+0x1800, inTask(2), inTask(1))),
			taskStack: task(stale, 0),
		}, "1800 ?1910^ ?1800 ?1010^ root"},
	}.check(t, AMD64, orcKernel())
}

func TestKernelByScanning(t *testing.T) {
	const functionPointer = text + 0x1100
	kernelWalks{
		"only what follows a call": {
			text + 0x1800, inTask(5), 0, stacks{taskStack: task(7, functionPointer, text+0x1910, taskStack, text+0x1a10)},
			"1800 ?1910^ ?1a10^ ?1010^ root",
		},
		"tables take over again": {text + 0x1800, inTask(3), 0, stacks{taskStack: task(7, text+0x1210, text+0x1a10)}, "1800 ?1210^ ?1010^ root"},
		"to the process's registers": {
			text + 0x1800, below(taskStack, 22), 0, stacks{taskStack: append([]uint64{text + 0x1910}, fromUser...)}, "1800 ?1910^ root",
		},
		"off an interrupt stack": {text + 0x1800, below(irqStack, 2), 0, stacks{
			irqStack: {text + 0x1910, inTask(1)}, taskStack: task(7),
		}, "1800 ?1910^ ?1010^ root"},
		"through an interrupt's frame": {text + 0x1800, below(irqStack, 21), 0, stacks{
			irqStack: ptRegs(text+0x1100, inTask(0), 0), taskStack: task(),
		}, "1800 ?1100 ?1010^ root"},
		"to the stack's end": {text + 0x1800, below(taskStack, 2), 0, stacks{taskStack: {text + 0x1910, 0}}, "1800 ?1910^ no-tables"},
	}.check(t, AMD64, orcKernel())
}

func TestARM64Kernel(t *testing.T) {
	const signed = text &^ (0x15 << 48)
	// Before Linux 6.13, pt_regs has 42 words, with a frame record at 38. Since then it has 40, with the record at 37.
	exception := func(size int, record ...uint64) []uint64 {
		words := make([]uint64, size)
		words[x29], words[arm64SP], words[32] = below(taskStack, 5), below(taskStack, 5), text+0x1900
		copy(words[size-len(record):], record)
		return words
	}
	interrupted := []uint64{below(taskStack, 3), text + 0x1a10, 0, 0, 1}
	kernelWalks{
		"an interrupt": {text + 0x1800, below(irqStack, 44), below(irqStack, 44), stacks{
			irqStack:  append([]uint64{below(irqStack, 4), signed + 0x1810}, exception(42, below(taskStack, 5), text+0x1900, 0, 0)...),
			taskStack: interrupted,
		}, "1800 ?1810^ ?1900 ?1a10^ root"},
		"an interrupt in Linux 6.13": {text + 0x1800, below(irqStack, 42), below(irqStack, 42), stacks{
			irqStack:  append([]uint64{below(irqStack, 3), signed + 0x1810}, exception(40, 0, 0, 2)...),
			taskStack: interrupted,
		}, "1800 ?1810^ ?1900 ?1a10^ root"},
	}.check(t, ARM64, unwindtest.Library(elf.EM_AARCH64))
}
