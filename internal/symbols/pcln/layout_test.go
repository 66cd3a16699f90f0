package pcln

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

// oldVersions has each minor version's PCDATA_InlTreeIndex and FUNCDATA_InlTree.
var oldVersions = map[int][2]int{9: {1, 2}, 12: {1, 2}, 13: {2, 4}, 16: {2, 3}}

// oldProgram builds the table that Go 1.version would for one function, which has 8 bytes of its own, 8 inlined and 16 of padding.
func oldProgram(version int) elftest.File {
	const text, treeAt = 0x1100, 0x2000
	le := func(values ...any) (data []byte) {
		for _, v := range values {
			data, _ = binary.Append(data, binary.LittleEndian, v)
		}
		return data
	}
	// The parts lie at fixed offsets. Before Go 1.16, offsets are from the table's start.
	const namesAt, unitsAt, filesAt, valuesAt, listAt, functionAt = 0x40, 0x60, 0x70, 0x80, 0xa0, 0xc0
	base := func(at uint32) uint32 {
		if version >= 16 {
			return 0
		}
		return at
	}
	indexes, data := make([]uint32, 3), make([]uint64, 5)
	indexes[oldVersions[version][0]], data[oldVersions[version][1]] = base(valuesAt)+9, treeAt
	function := le(uint64(text), []uint32{base(namesAt), 0, 0, 0, base(valuesAt) + 1, base(valuesAt) + 4, 3})
	call := []uint32{0xffff, 1, 10, base(namesAt) + 11, 2}
	header := le(uint32(magic12), []byte{0, 0, 1, 8}, []uint64{1, text, functionAt, text + 32}, uint32(unitsAt))
	switch version {
	case 9:
		function, call[0] = le(function, uint32(5), indexes, uint32(0), data), 0xffffffff
	case 16:
		function = le(function, uint32(0), []byte{0, 0, 0, 5}, indexes, data)
		header = le(uint32(magic116), []byte{0, 0, 1, 8}, []uint64{1, 1, namesAt, unitsAt, filesAt, valuesAt, listAt})
	default:
		function = le(function, []byte{0, 0, 0, 5}, indexes, uint32(0), data)
	}
	table := make([]byte, functionAt)
	for at, part := range map[int][]byte{
		0: header, namesAt: []byte("main.outer\x00main.inner\x00"), unitsAt: le(uint32(2), base(filesAt)), filesAt: []byte("a.go"),
		valuesAt: {0, 4, 16, 0, 22, 8, 13, 8, 0, 0, 8, 2, 8, 0}, listAt: le([]uint64{text, functionAt - listAt, text + 32}),
	} {
		copy(table[at:], part)
	}
	f := elftest.File{Sections: []elftest.Section{
		elftest.Text(0x1000, 0x200),
		{Name: ".rodata", Flags: elf.SHF_ALLOC, Address: treeAt, Data: le(call)},
		{Name: ".gopclntab", Flags: elf.SHF_ALLOC, Address: 0x3000, Data: slices.Concat(table, function)},
	}}
	if version >= 13 {
		f.Sections = append(f.Sections, elftest.Section{Name: ".go.buildinfo", Size: 32})
	}
	return f
}

func TestOldLayouts(t *testing.T) {
	for version := range oldVersions {
		table, err := Open(oldProgram(version).Open(t))
		if err != nil {
			t.Fatal(version, err)
		}
		for pc, want := range map[uint64]string{
			0x1000: "", 0x1100: "main.outer a.go:10", 0x1108: "main.inner a.go:3 < main.outer a.go:10", 0x1110: "", 0x1120: "",
		} {
			if got := describe(table.NewFinder().Lookup(pc)); got != want {
				t.Errorf("Go 1.%d, at %#x: got %q, want %q", version, pc, got, want)
			}
		}
	}
}
