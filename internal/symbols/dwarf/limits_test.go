package dwarf

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// These take many times their size in memory, and compress to almost nothing.
func TestHugeTablesAreRefused(t *testing.T) {
	list := func(n int) []byte { return rangeList(5, slices.Repeat([]span{{0x10, 0x11}}, n)...) }
	abbreviations := withRanges(5, 1, list(1), list(1))
	abbreviations.sections[".debug_abbrev"] = bytes.Repeat([]byte{1, 0x11, 0, 3, 8, 0, 0}, 1<<19)
	for want, s := range map[string]*sample{
		"limit of 2 MiB": abbreviations,
		"limit of 8 MiB": withRanges(5, 1, list(1), list(3<<20)),
		"ranges of code": withRanges(5, 17, list(1<<19), list(1)),
	} {
		d := New(s, s)
		if s.stacks(t, d); !strings.Contains(fmt.Sprint(d.Damage()), want) {
			t.Errorf("got damage %v, want %s", d.Damage(), want)
		}
	}
}

func TestLargeUnitsMayNotOverlap(t *testing.T) {
	const units, stride, size = 8, 64, maxSharedPiece + 1<<10
	le := binary.LittleEndian
	info, aranges := make([]byte, size), []byte(nil)
	for i := range uint64(units) {
		copy(info[i*stride:], append(le.AppendUint32(nil, uint32(size-i*stride-4)), 4, 0, 0, 0, 0, 0, 8, 1))
		aranges = append(le.AppendUint32(append(aranges, 28, 0, 0, 0, 2, 0), uint32(i*stride)), 8, 0, 0, 0, 0, 0)
		aranges = le.AppendUint64(le.AppendUint64(aranges, 0x10+i), 1)
	}
	s := &sample{code: []span{{0x10, 0x10 + units}}, sections: map[string][]byte{
		".debug_abbrev": {1, 0x11, 0, 0, 0, 0}, ".debug_info": info, ".debug_aranges": aranges,
	}}
	d := New(s, s)
	if s.stacks(t, d); !strings.Contains(fmt.Sprint(d.Damage()), "limit of 16 MiB") || s.bytesRead.Load() > 2*size {
		t.Errorf("read %d bytes, and got damage %v", s.bytesRead.Load(), d.Damage())
	}
}

func TestLargeTableServesOneUnit(t *testing.T) {
	s := newSection(".debug_line", cursor.Little)
	s.size = 4 + maxSharedPiece
	s.src = bytes.NewReader(append(binary.LittleEndian.AppendUint32(nil, maxSharedPiece), make([]byte, maxSharedPiece)...))
	for _, unit := range []uint64{7, 7, 9} {
		if _, _, _, err := s.table(0, unit); (err == nil) != (unit == 7) {
			t.Errorf("unit %d: got %v", unit, err)
		}
	}
}
