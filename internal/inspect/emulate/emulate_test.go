package emulate

import (
	"testing"

	"github.com/symdrop/symdrop/internal/symbols/code"
)

const function, object = 0x1000, 0x2000

// run calls code on an object whose second word is 0x2a.
func run(arch code.Arch, instructions string) (uint64, bool) {
	memory := make([]byte, 0x2010)
	copy(memory[function:object], instructions)
	memory[object+8] = 0x2a
	return Call(arch, func(buffer []byte, address uint64) int {
		return copy(buffer, memory[min(address, uint64(len(memory))):])
	}, 0, function, object)
}

func TestGetters(t *testing.T) {
	for name, c := range map[string]struct {
		arch code.Arch
		code string
		want uint64 // 0 if it must give up
	}{
		"mov 8(%rdi),%rax; ret":             {code.AMD64, "\x48\x8b\x47\x08\xc3", 0x2a},
		"the same through a frame":          {code.AMD64, "\x55\x48\x89\xe5\x48\x89\x7d\xf8\x48\x8b\x45\xf8\x48\x8b\x40\x08\x5d\xc3", 0x2a},
		"lea 0x10(%rip),%rax; ret":          {code.AMD64, "\x48\x8d\x05\x10\x00\x00\x00\xc3", function + 7 + 0x10},
		"ldr x0, [x0, #8]; ret":             {code.ARM64, "\x00\x04\x40\xf9\xc0\x03\x5f\xd6", 0x2a},
		"a write to the object":             {code.AMD64, "\x48\x89\x3f\x48\x8b\x47\x08\xc3", 0},
		"a read of what the dump has not":   {code.AMD64, "\x48\x8b\x47\x40\xc3", 0},
		"a loop without an end":             {code.AMD64, "\xeb\xfe", 0},
		"an instruction that it cannot run": {code.AMD64, "\x0f\x05\xc3", 0},
	} {
		if got, ok := run(c.arch, c.code); got != c.want || ok != (c.want != 0) {
			t.Errorf("%s: got %#x, %v", name, got, ok)
		}
	}
}

func FuzzCall(f *testing.F) {
	f.Add("\x55\x48\x89\xe5\x48\x8b\x47\x08\x5d\xc3")
	f.Add("\x00\x04\x40\xf9\xc0\x03\x5f\xd6")
	f.Fuzz(func(t *testing.T, instructions string) {
		for _, arch := range []code.Arch{code.AMD64, code.ARM64} {
			if result, ok := run(arch, instructions); !ok && result != 0 {
				t.Errorf("a failed call gave %#x", result)
			}
		}
	})
}
