package radix

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortedIsAStableSort(t *testing.T) {
	type item struct {
		key    uint64
		serial int
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{0, 1, few - 1, few, 5000} {
		for _, mask := range []uint64{0, 1, 0xf0, 1 << 63, 0xff000000000000ff, 0x1ffffff, ^uint64(0)} {
			items := make([]item, count)
			for i := range items {
				items[i] = item{0xffffffff81000000 ^ random.Uint64()&mask, i}
			}
			got := Sorted(items, func(i *item) uint64 { return i.key })
			if slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(a.key, b.key) }); !slices.Equal(got, items) {
				t.Errorf("%d keys that differ in %#x are out of order", count, mask)
			}
		}
	}
}
