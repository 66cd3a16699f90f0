package elfread_test

import (
	"context"
	"path/filepath"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/elfread"
)

func TestOneAddressAtATimeGivesWhatABatchGives(t *testing.T) {
	programs, err := filepath.Glob(fixtures + "*.elf")
	if err != nil || len(programs) == 0 {
		t.Fatal(programs, err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	companions := map[string][]elfread.Source{"dwz.elf": {fixture(t, "dwz.common")}, "clang-dwp.elf": {fixture(t, "clang-dwp.dwp")}}
	for _, program := range programs {
		program = filepath.Base(program)
		open := func() *elfread.File {
			file, err := elfread.Open(fixture(t, program), companions[program]...)
			if err != nil {
				t.Fatal(err)
			}
			return file
		}
		batched, single := open(), open()
		var addresses []uint64
		for s := range batched.Segments() {
			for offset := uint64(0); s.Executable && offset < max(s.MemorySize, 100); offset++ {
				addresses = append(addresses, s.Address+offset)
			}
		}
		want, err := batched.Lookup(t.Context(), addresses...)
		if err != nil || len(slices.Concat(want...)) == 0 {
			t.Fatalf("%s: no frames, %v", program, err)
		}
		for i, address := range addresses {
			if _, err := single.Lookup(cancelled, address); err == nil {
				t.Fatal("a cancelled lookup went on")
			}
			if got, err := single.Lookup(t.Context(), address); err != nil || !slices.Equal(got[0], want[i]) {
				t.Fatalf("%s at %#x: got %v, %v; want %v", program, address, got, err, want[i])
			}
		}
		if got, want := single.Warnings(), batched.Warnings(); !slices.Equal(got, want) {
			t.Errorf("%s: got the warnings %q, want %q", program, got, want)
		}
	}
}
