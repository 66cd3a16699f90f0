package unwind

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

func TestStrippedGoAgreesWithItsRuntime(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the program is for Linux on x86-64")
	}
	program := filepath.Join(t.TempDir(), "gostack")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "./testdata/gostack").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	output, err := exec.Command(program).Output()
	if err != nil {
		t.Fatal(err)
	}
	var seen struct {
		PC, SP  uint64
		Stack   []byte
		Callers []uint64
	}
	if err := json.Unmarshal(output, &seen); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(program)
	if err != nil {
		t.Fatal(err)
	}
	file, err := elffile.Open(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}

	tables := NewTables(object.New([]*elffile.File{file}, nil, source.Heap{}))
	space := process{{Mapping: model.Mapping{Start: 0x1000, End: 1 << 30, Offset: 0x1000, Virtual: true}, Tables: tables}}
	registers, stack := thread{seen.PC, map[uint8]uint64{rsp: seen.SP}, nil}.state(AMD64)
	stack.Data = seen.Stack
	frames, end := new(Walker).Walk(nil, registers, stack, space)
	var callers []uint64
	for _, f := range frames[min(2, len(frames)):] { // past the two functions that took the copy
		if f.Flags == model.Return {
			callers = append(callers, f.Address)
		}
	}
	if end != model.Root || len(callers) < 7 || !slices.Equal(callers, seen.Callers) {
		t.Errorf("got %s, want it to end with %x", spell(frames, end), seen.Callers)
	}

	// The same stack, as if the function that took the copy had been called by one that switches stacks.
	for name, want := range map[string]model.End{"runtime.mcall": model.Root, "runtime.systemstack": model.NoTables} {
		address := file.Section(".text").Address
		for function := ""; function != name && address < 1<<24; address += 16 {
			function, _, _, _ = tables.object.Go().Function(address)
		}
		registers.set(rbp, seen.SP+1<<16) // the goroutine's stack may be near, but no longer copy would hold it
		copy(stack.Data, unwindtest.Words(address))
		if frames, end := new(Walker).Walk(nil, registers, stack, space); len(frames) != 2 || end != want {
			t.Errorf("from %s: got %s, want it to end there with %v", name, spell(frames, end), want)
		}
	}
}
