// Package intern gives each distinct value a small number.
//
// Pairs and Lists are open-addressing tables because they sit in the loop over samples,
// where a Go map is several times slower in WebAssembly. Their zero values are empty and ready.
package intern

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
