package object

import (
	"cmp"
	"slices"
	"sort"
)

// A span is the addresses from start up to end.
type span struct{ start, end uint64 }

type spans []span

// merged sorts the spans and joins those that touch.
func (s spans) merged() spans {
	slices.SortFunc(s, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var joined spans
	for _, next := range s {
		if last := len(joined) - 1; last >= 0 && next.start <= joined[last].end {
			joined[last].end = max(joined[last].end, next.end)
		} else if next.start < next.end {
			joined = append(joined, next)
		}
	}
	return joined
}

// contain reports whether merged spans hold an address.
func (s spans) contain(address uint64) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].end > address })
	return i < len(s) && s[i].start <= address
}
