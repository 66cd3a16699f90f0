// Package radix sorts many items by a number, several times faster than comparing them would. In WebAssembly the gap is wider still.
package radix

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	digitBits = 11
	digitMask = 1<<digitBits - 1
	few       = 256 // below this, clearing the counts costs more than comparing
)

// Order returns the indexes of some keys, least key first. Equal keys keep their order.
func Order(keys []uint64) []uint32 {
	order := make([]uint32, len(keys))
	var varying uint64
	for i, key := range keys {
		order[i], varying = uint32(i), varying|(key^keys[0])
	}
	if slices.IsSorted(keys) {
		return order
	}
	if len(keys) < few {
		slices.SortStableFunc(order, func(a, b uint32) int { return cmp.Compare(keys[a], keys[b]) })
		return order
	}
	spare := make([]uint32, len(keys))
	for varying != 0 {
		shift := uint(bits.TrailingZeros64(varying))
		distribute(spare, order, keys, shift)
		order, spare, varying = spare, order, varying&^(digitMask<<shift)
	}
	return order
}

func distribute(to, from []uint32, keys []uint64, shift uint) {
	var next [digitMask + 1]uint32
	for _, key := range keys {
		next[key>>shift&digitMask]++
	}
	var sum uint32
	for digit := range next {
		next[digit], sum = sum, sum+next[digit]
	}
	for _, i := range from {
		at := &next[keys[i]>>shift&digitMask]
		to[*at] = i
		*at++
	}
}

// Sorted returns a copy of some items in the Order of their keys.
func Sorted[T any](items []T, key func(*T) uint64) []T {
	keys := make([]uint64, len(items))
	for i := range items {
		keys[i] = key(&items[i])
	}
	sorted := make([]T, len(items))
	for to, from := range Order(keys) {
		sorted[to] = items[from]
	}
	return sorted
}
