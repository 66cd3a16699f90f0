package cfi_test

import (
	"debug/elf"
	"encoding/binary"
	"testing"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

func TestBoundsWithAHeaderThatLLDSorted(t *testing.T) {
	const headerAt, framesAt, cieSize = 0x2000, 0x2100, 18
	before, after := unwindtest.At(0x1000), unwindtest.At(0x3000)
	second := int32(len(unwindtest.Frames(elf.EM_X86_64, false, before)))
	header, _ := binary.Append([]byte{1, 0x1b, 3, 0x3b}, binary.LittleEndian, []int32{
		0, 2, 0x3000 - headerAt, framesAt - headerAt + second + cieSize, 0x1000 - headerAt, framesAt - headerAt + cieSize,
	})
	table := cfi.EHFrame(cfi.Section{Data: unwindtest.Frames(elf.EM_X86_64, false, before, after), Address: framesAt},
		cfi.Section{Data: header, Address: headerAt}, cfi.Layout{Order: cursor.Little, WordSize: 8})
	for address, want := range map[uint64]uint64{0xfff: 0, 0x1000: 0x1000, 0x10ff: 0x1000, 0x1100: 0, 0x3010: 0x3000} {
		if start, size, ok := table.Bounds(address); ok != (want != 0) || ok && (start != want || size != 0x100) {
			t.Errorf("%#x is in %#x+%#x (%v), want %#x", address, start, size, ok, want)
		}
	}
}
