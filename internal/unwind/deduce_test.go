package unwind

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

// withFunctions names each 0x100 bytes of a file's code.
func withFunctions(file elftest.File) elftest.File {
	for start := uint64(0x1000); start < 0x2000; start += 0x100 {
		file.Symbols = append(file.Symbols, elftest.Func(fmt.Sprintf("f%x", start), start, 0x100))
	}
	return file
}

// callFrom makes the x86 call before a return address lead to a function.
func callFrom(file elftest.File, returnAddress, function int) {
	binary.LittleEndian.PutUint32(file.Sections[0].Data[returnAddress-0x1000-4:], uint32(function-returnAddress))
}

func TestFunctionThatORCOmits(t *testing.T) {
	file := withFunctions(orcKernel())
	callFrom(file, 0x1210, 0x1800)
	callFrom(file, 0x1310, 0x1800)
	const own, caller = text + 0x1810, text + 0x1210
	kernelWalks{
		"past its own address": {text + 0x1804, inTask(4), 0, stacks{taskStack: task(own, text+0x1110, caller, 0)}, "1804 1210^ 1010^ root"},
		"past an earlier call": {text + 0x1804, inTask(5), 0, stacks{taskStack: task(caller, 0, 0, caller, 0)}, "1804 1210^ 1010^ root"},
		"to a caller that needs the frame pointer that it pushed": {
			text + 0x1804, inTask(5), 0, stacks{taskStack: task(inTask(1), 7, text+0x1310, 0, 0)}, "1804 1310^ 1010^ root",
		},
		"a caller that leads nowhere is a guess": {
			text + 0x1804, inTask(5), 0, stacks{taskStack: task(own, caller, 0, 0, 0)}, "1804 ?1210^ ?1010^ root",
		},
	}.check(t, AMD64, file)
}

func TestKernelWithFramePointers(t *testing.T) {
	file := withFunctions(unwindtest.Library(elf.EM_X86_64))
	callFrom(file, 0x1210, 0x1100)
	// The kernel's code is in its memory. These two functions start with push %rbp; mov %rsp,%rbp.
	code := make([]uint64, 512)
	for i := range code {
		code[i] = binary.LittleEndian.Uint64(file.Sections[0].Data[8*i:])
	}
	code[0x100/8], code[0x200/8] = 0xe5894855, 0xe5894855
	onStack := func(words ...uint64) stacks { return stacks{text + 0x1000: code, taskStack: task(words...)} }
	kernelWalks{
		"records of their own": {text + 0x1120, inTask(3), inTask(3), onStack(inTask(1), text+0x1210, 0), "1120 1210^ 1010^ root"},
		"in the epilogue":      {text + 0x1120, inTask(2), inTask(1), onStack(text+0x1210, 0), "1120 ?1210^ ?1010^ root"},
		"a caller without one": {text + 0x1320, inTask(3), inTask(3), onStack(inTask(1), text+0x1210, 0), "1320 ?1210^ ?1010^ root"},
		"a kernel thread": {text + 0x1120, below(taskStack, 25), below(taskStack, 25), stacks{
			text + 0x1000: code, taskStack: slices.Concat([]uint64{below(taskStack, 23), text + 0x1210, below(taskStack, 21) | 1, text + 0x1010}, make([]uint64, 21)),
		}, "1120 1210^ 1010^ root"},
	}.check(t, AMD64, file)
}

func TestARM64FrameRecords(t *testing.T) {
	mapping := kernelMapping(t, withFunctions(unwindtest.Library(elf.EM_AARCH64)))
	memory := stacks{taskStack: {below(taskStack, 5), text + 0x1310, below(taskStack, 3), text + 0x1010, 0, 0, 0}}
	for name, c := range map[string]struct {
		link uint64
		want string
	}{
		"a leaf":              {text + 0x1210, "1120 1210^ 1310^ 1010^ root"},
		"before its own call": {text + 0x1310, "1120 1310^ 1010^ root"},
		"after its own call":  {text + 0x1110, "1120 1310^ 1010^ root"},
		"nothing to go by":    {0, "1120 ?1310^ ?1010^ root"},
	} {
		at := below(taskStack, 7)
		registers, _ := thread{text + 0x1120, map[uint8]uint64{arm64SP: at, x29: at, linkRegister: c.link}, nil}.state(ARM64)
		if got := walkKernel(registers, memory, mapping); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
