package dwarf

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
)

func TestIncompleteAranges(t *testing.T) {
	const header, pair = 16, 16
	le, want := binary.LittleEndian, stacksOf(t, "gcc5")
	whole := load(t, "gcc5.elf").sections[".debug_aranges"]
	second := 4 + le.Uint32(whole)
	cases := map[string][]byte{"the first unit": whole[second:], "the second unit": whole[:second]}
	for at := uint32(header); at < second-pair; at += pair {
		cut := slices.Concat(whole[:at], whole[at+pair:])
		le.PutUint32(cut, second-4-pair)
		cases[fmt.Sprint("the range at ", at)] = cut
	}
	for name, aranges := range cases {
		s := load(t, "gcc5.elf")
		s.sections[".debug_aranges"] = aranges
		if d := New(s, s); !slices.Equal(s.stacks(t, d), want) || d.Damage() != nil {
			t.Errorf("without %s the stacks differ; damage: %v", name, d.Damage())
		}
		for i, address := range s.addresses() { // alone, no other address leads to its unit
			if found, err := New(s, s).Lookup(t.Context(), []uint64{address}); err != nil || describe(found[0]) != want[i] {
				t.Fatalf("without %s, %#x is %v, %v", name, address, found, err)
			}
		}
	}
}

// withRanges returns units that each have a function with an inlined call. The unit and the function use the first list.
func withRanges(version byte, units int, outer, inner []byte) *sample {
	const name, ranges, text, offset = 0x03, 0x55, 0x08, 0x17
	le := binary.LittleEndian
	unit := []byte{4, 0, 0, 0, 0, 0, 8}
	if version == 5 {
		unit = []byte{5, 0, 1, 8, 0, 0, 0, 0}
	}
	unit = append(unit, "\x01\x00\x00\x00\x00"+"\x02outer\x00\x00\x00\x00\x00"+"\x03inner\x00"...)
	unit = append(le.AppendUint32(unit, uint32(len(outer))), 0, 0)
	lists := slices.Concat(outer, inner)
	return &sample{code: []span{{0x10, 0x16}}, sections: map[string][]byte{
		".debug_abbrev": {
			1, 0x11, 1, ranges, offset, 0, 0,
			2, byte(tagSubprogram), 1, name, text, ranges, offset, 0, 0,
			3, byte(tagInlinedSubroutine), 0, name, text, ranges, offset, 0, 0, 0,
		},
		".debug_info":   bytes.Repeat(append(le.AppendUint32(nil, uint32(len(unit))), unit...), units),
		".debug_ranges": lists, ".debug_rnglists": lists,
	}}
}

func rangeList(version byte, spans ...span) (list []byte) {
	for _, s := range spans {
		if version == 5 {
			list = append(list, rangeOffsetPair, byte(s.start), byte(s.end))
		} else {
			list = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(list, s.start), s.end)
		}
	}
	return append(list, make([]byte, 16)...)
}

func TestUnsortedRangeLists(t *testing.T) {
	const outer, inner = "outer :0", "inner :0 < outer :0"
	for _, version := range []byte{4, 5} {
		s := withRanges(version, 1,
			rangeList(version, span{0x70, 0x78}, span{0x14, 0x16}, span{0x13, 0x13}, span{0x10, 0x12}, span{0x11, 0x13}),
			rangeList(version, span{0x15, 0x16}, span{0x70, 0x71}, span{0x10, 0x11}))
		d := New(s, s)
		if got := s.stacks(t, d); !slices.Equal(got, []string{inner, outer, outer, "", outer, inner}) || d.Damage() != nil {
			t.Errorf("DWARF %d: got %q, damage: %v", version, got, d.Damage())
		}
	}
}
