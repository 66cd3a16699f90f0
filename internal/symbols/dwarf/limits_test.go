package dwarf

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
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
