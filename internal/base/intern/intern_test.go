package intern

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTablesAgreeWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lists Lists[uint32]
		var pairs Pairs
		listIDs, pairIDs := map[string]uint32{}, map[[2]uint64]uint32{}
		var seenLists []string
		var seenPairs [][2]uint64
		for _, list := range rapid.SliceOfN(rapid.SliceOfN(rapid.Uint32Range(0, 20), 0, 9), 100, 300).Draw(t, "lists") {
			id := lists.Intern(list)
			if id != Value(listIDs, &seenLists, fmt.Sprint(list)) || !slices.Equal(lists.At(id), list) {
				t.Fatalf("list %v got id %d", list, id)
			}
			pair := [2]uint64{uint64(id % 31), uint64(len(list))}
			if id, _ := pairs.Intern(pair[0], pair[1], uint32(len(seenPairs))); id != Value(pairIDs, &seenPairs, pair) {
				t.Fatalf("pair %v got id %d", pair, id)
			}
		}
	})
}
