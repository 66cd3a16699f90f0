// Package intern gives each distinct value a small number.
//
// Pairs and Lists are open-addressing tables because they sit in the loop over samples,
// where a Go map is several times slower in WebAssembly. Their zero values are empty and ready.
package intern

import "slices"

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

// Mix folds a word into a hash.
func Mix(hash, word uint64) uint64 {
	hash = (hash ^ word) * 0x9e3779b97f4a7c15
	return hash ^ hash>>32
}

// Pairs maps pairs of words to ids.
type Pairs struct {
	slots []pairSlot
	count int
}

type pairSlot struct {
	a, b uint64
	id   uint32
	used bool
}

// Intern returns the id of a pair. A new pair gets the id next.
func (t *Pairs) Intern(a, b uint64, next uint32) (id uint32, isNew bool) {
	if 3*t.count >= 2*len(t.slots) {
		t.grow()
	}
	slot := t.slot(a, b)
	if slot.used {
		return slot.id, false
	}
	*slot = pairSlot{a, b, next, true}
	t.count++
	return next, true
}

// Reset empties the table and keeps its memory.
func (t *Pairs) Reset() {
	clear(t.slots)
	t.count = 0
}

// Find returns the id of a pair that was interned before.
func (t *Pairs) Find(a, b uint64) (id uint32, ok bool) {
	if t.count == 0 {
		return 0, false
	}
	slot := t.slot(a, b)
	return slot.id, slot.used
}

func (t *Pairs) slot(a, b uint64) *pairSlot {
	mask := uint64(len(t.slots) - 1)
	for i := Mix(Mix(0, a), b); ; i++ {
		if slot := &t.slots[i&mask]; !slot.used || slot.a == a && slot.b == b {
			return slot
		}
	}
}

func (t *Pairs) grow() {
	old := t.slots
	t.slots = make([]pairSlot, max(2*len(old), 64))
	for _, slot := range old {
		if slot.used {
			*t.slot(slot.a, slot.b) = slot
		}
	}
}

// Lists numbers lists of words from 0, in order of arrival.
type Lists[T ~uint32 | ~uint64] struct {
	spans  []span
	blocks [][]T // lists lie end to end in blocks, so growing never copies them
	slots  []listSlot
}

type span struct{ block, start, end uint32 }

type listSlot struct {
	hash uint32
	next uint32 // the list's id plus one
}

const largestBlock = 1 << 18

// Len returns the number of lists.
func (t *Lists[T]) Len() int { return len(t.spans) }

// Reset empties the table and keeps most of its memory.
func (t *Lists[T]) Reset() {
	clear(t.slots)
	if t.spans = t.spans[:0]; len(t.blocks) > 0 {
		t.blocks = [][]T{t.blocks[len(t.blocks)-1][:0]}
	}
}

// At returns a list, which must not be changed.
func (t *Lists[T]) At(id uint32) []T {
	s := t.spans[id]
	return t.blocks[s.block][s.start:s.end:s.end]
}

// Intern returns the id of a list, and copies it in if it is new.
func (t *Lists[T]) Intern(list []T) uint32 {
	if 2*len(t.spans) >= len(t.slots) {
		t.grow()
	}
	sum := uint64(len(list))
	for _, word := range list {
		sum = Mix(sum, uint64(word))
	}
	hash, mask := uint32(Mix(sum, 0)), uint32(len(t.slots)-1)
	for i := hash; ; i++ {
		slot := &t.slots[i&mask]
		if slot.next == 0 {
			t.store(list)
			*slot = listSlot{hash, uint32(len(t.spans))}
			return slot.next - 1
		}
		if slot.hash == hash && slices.Equal(t.At(slot.next-1), list) {
			return slot.next - 1
		}
	}
}

func (t *Lists[T]) store(list []T) {
	last := len(t.blocks) - 1
	if last < 0 || len(t.blocks[last])+len(list) > cap(t.blocks[last]) {
		size := 256
		if last >= 0 {
			size = min(2*cap(t.blocks[last]), largestBlock)
		}
		t.blocks = append(t.blocks, make([]T, 0, max(size, len(list))))
		last++
	}
	start := len(t.blocks[last])
	t.blocks[last] = append(t.blocks[last], list...)
	t.spans = append(t.spans, span{uint32(last), uint32(start), uint32(start + len(list))})
}

func (t *Lists[T]) grow() {
	old := t.slots
	t.slots = make([]listSlot, max(2*len(old), 64))
	mask := uint32(len(t.slots) - 1)
	for _, slot := range old {
		if slot.next != 0 {
			i := slot.hash
			for t.slots[i&mask].next != 0 {
				i++
			}
			t.slots[i&mask] = slot
		}
	}
}
