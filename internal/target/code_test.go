package target

import (
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/unwind"
)

func TestAKernelsCodeIsReadFromItsDump(t *testing.T) {
	d := &Dump{Arch: unwind.AMD64, Memory: NewMemory(strings.NewReader("\xe8\x04\x00\x00\x00\xc3\xcc\xcc\x90\xc3"))}
	if d.Code() != nil {
		t.Error("a process's core has code")
	}
	d.Function = func(address uint64) (string, uint64, uint64) {
		return []string{"caller", "callee"}[address/8], address &^ 7, 8
	}
	image := d.Code()
	call := image.Arch().Decode(image.ReadAt(0, 8), 0)
	if got := image.References([]code.Instruction{call})[0]; got != (code.Reference{Symbol: "callee", Offset: 1}) {
		t.Errorf("the call leads to %+v", got)
	}
	if image.ReadAt(8, 8) != nil {
		t.Error("bytes that the dump lacks were read")
	}
}
