// Package intern gives each distinct value a small number.
//
// Pairs and Lists are open-addressing tables because they sit in the loop over samples,
// where a Go map is several times slower in WebAssembly. Their zero values are empty and ready.
package intern

import "math/bits"

// Value returns the index of v in a table, and appends v if ids does not know it yet.
func Value[T comparable, ID ~uint32](ids map[T]ID, table *[]T, v T) ID {
	id, ok := ids[v]
	if !ok {
		id = ID(len(*table))
		ids[v] = id
		*table = append(*table, v)
	}
	return id
}

const multiplier = 0x9e3779b97f4a7c15

// Mix folds a word into a hash.
func Mix(hash, word uint64) uint64 {
	hash = (hash ^ word) * multiplier
	return hash ^ hash>>32
}

// Pairs maps pairs of words to ids.
type Pairs struct {
	slots []pairSlot
	count int

	fetched uint32 // keeps the compiler from dropping the loads of Fetch
}

type pairSlot struct {
	a, b uint64
	next uint32 // the id plus one
}

// Intern returns the id of a pair. A new pair gets the id next.
func (t *Pairs) Intern(a, b uint64, next uint32) (id uint32, isNew bool) {
	if 3*t.count >= 2*len(t.slots) {
		t.resize(max(2*len(t.slots), 64))
	}
	slot := t.slot(a, b)
	if slot.next != 0 {
		return slot.next - 1, false
	}
	*slot = pairSlot{a, b, next + 1}
	t.count++
	return next, true
}

// Reserve makes room for n pairs in all.
func (t *Pairs) Reserve(n int) {
	if 3*n >= 2*len(t.slots) {
		t.resize(1 << bits.Len(uint(n*3/2)))
	}
}

// Fetch brings the slots of some pairs into the processor's cache, which waits for them all at once.
func (t *Pairs) Fetch(pairs [][2]uint64) {
	slots, sum := t.slots, uint32(0)
	for i := 0; i < len(pairs) && len(slots) > 0; i++ {
		sum += slots[hashPair(pairs[i][0], pairs[i][1])&uint64(len(slots)-1)].next
	}
	t.fetched = sum
}

// Find returns the id of a pair that was interned before.
func (t *Pairs) Find(a, b uint64) (id uint32, ok bool) {
	if t.count == 0 {
		return 0, false
	}
	slot := t.slot(a, b)
	return max(slot.next, 1) - 1, slot.next != 0
}

func hashPair(a, b uint64) uint64 { return Mix(Mix(0, a), b) }

func (t *Pairs) slot(a, b uint64) *pairSlot {
	mask := uint64(len(t.slots) - 1)
	for i := hashPair(a, b); ; i++ {
		if slot := &t.slots[i&mask]; slot.next == 0 || slot.a == a && slot.b == b {
			return slot
		}
	}
}

func (t *Pairs) resize(size int) {
	old := t.slots
	t.slots = make([]pairSlot, size)
	for _, slot := range old {
		if slot.next != 0 {
			*t.slot(slot.a, slot.b) = slot
		}
	}
}
