package unwind

import (
	"debug/elf"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

func arm64Library() elftest.File {
	file := unwindtest.Library(elf.EM_AARCH64,
		at(0x1000, undefined(linkRegister)),
		at(0x1100),
		at(0x1200, []byte{0x2d}, frame(16), saved(x29, 2), saved(linkRegister, 1)),
		at(0x1300, frame(32), saved(x29, 4), saved(linkRegister, 3)),
	)
	code := file.Sections[0].Data
	copy(code[0xa00:], "\x68\x11\x80\xd2\x01\x00\x00\xd4") // sigreturn
	copy(code[0xc20:], "\xff\x43\x00\xd1")                 // sub sp, sp, #16
	file.Symbols = []elftest.Symbol{elftest.Func("frameless", 0x1b20, 0x20), elftest.Func("framed", 0x1c20, 0x20)}
	return withPLT(file, "\xf0\x7b\xbf\xa9"+"adrp"+"ldr "+"add "+"\x20\x02\x1f\xd6"+"adrp"+"ldr ")
}

func link(address uint64) map[uint8]uint64 { return map[uint8]uint64{linkRegister: address} }

func TestARM64(t *testing.T) {
	const signed48, signed39 = 0x005a << 48, 0x0021_ff80 << 32
	walks{
		"a leaf's caller is in the link register": {thread{0x1100, link(0x1210), []uint64{0, 0x1010}}, "1100 1210^ 1010^ root"},
		"a saved link register is stale":          {thread{0x1200, link(0x1210), []uint64{0, 0x1010}}, "1200 1010^ root"},
		"only a leaf has a link register":         {thread{0x1100, link(0x1110), nil}, "1100 1110^ bad-tables"},
		"signed, with 48-bit addresses":           {thread{0x1100, link(signed48 | 0x1210), []uint64{0, signed48 | 0x1010}}, "1100 1210^ 1010^ root"},
		"signed, with 39-bit addresses":           {thread{0x1200, nil, []uint64{0, signed39 | 0x1010}}, "1200 1010^ root"},
		"a stub":                                  {thread{0x1f18, link(0x1210), []uint64{0, 0x1010}}, "1f18 1210^ 1010^ root"},
		"the first stub":                          {thread{0x1f08, link(0x1210), []uint64{9, 9, 0, 0x1010}}, "1f08 1210^ 1010^ root"},
		"a signal frame": {
			thread{0x1100, link(0x1a00), slices.Concat(make([]uint64, 39+30), []uint64{0x1010, stackAt + 1024, 0x1100})},
			"1100 1a00 1100 1010^ root",
		},

		"tables go on from a frame record": {
			thread{jitAt, map[uint8]uint64{x29: stackAt, linkRegister: jitAt + 8}, []uint64{stackAt + 24, 0x1310, 9, 0, 0x1210, 9, 9, 0, 0x1010}},
			"5000 ?1310^ ?1210^ ?1010^ root",
		},
		"a leaf in a missing file": {
			thread{lostAt, map[uint8]uint64{x29: stackAt + 16, linkRegister: 0x1210}, []uint64{9, 9, 0, 0x1010}},
			"6000 ?1210^ ?1010^ root",
		},
		"a caller is not found twice": {
			thread{lostAt, map[uint8]uint64{x29: stackAt, linkRegister: 0x1210}, []uint64{stackAt + 16, 0x1210, 0, 0x1010}},
			"6000 ?1210^ ?1010^ root",
		},
	}.check(t, ARM64, running(t, arm64Library()))
}

func TestVDSOWithoutTables(t *testing.T) {
	space := running(t, arm64Library())
	const vdsoAt = 0x9000
	space = append(space, Code{Mapping: model.Mapping{Start: vdsoAt, End: vdsoAt + 0x2000}, Kind: model.VDSO, Tables: space[0].Tables})
	registers := map[uint8]uint64{linkRegister: 0x1210, x29: stackAt + 16}
	walks{
		"a function without a frame": {thread{vdsoAt + 0x1b28, registers, []uint64{0, 0x1010}}, "ab28 1210^ 1010^ root"},
		"a function with one":        {thread{vdsoAt + 0x1c28, registers, []uint64{9, 9, 0, 0x1010}}, "ac28 ?1210^ ?1010^ root"},
	}.check(t, ARM64, space)
}

func TestLeafCaller(t *testing.T) {
	space := running(t, arm64Library())
	var w Walker
	for pc, want := range map[uint64]bool{0x1100: true, 0x1f18: true, 0x1200: false, 0x1000: false, lostAt: false, 0x9000: false} {
		got, ok := w.LeafCaller(space, pc, 0x7f<<48|0x1310)
		if ok != want || ok && got != (Frame{0x1310, 1, model.Return}) {
			t.Errorf("at %#x: got %+v, %v", pc, got, ok)
		}
	}
	if got, ok := w.LeafCaller(space, 0x1100, 0x9000); ok {
		t.Errorf("a link register outside any code gave %+v", got)
	}
}
