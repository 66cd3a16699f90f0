package intern

import (
	"math/bits"
	"slices"
)

// Lists numbers lists of words from 0, in order of arrival.
type Lists[T ~uint32 | ~uint64] struct {
	spans  []span
	blocks [][]T // lists lie end to end in blocks, so growing never copies them
	slots  []listSlot

	fetched uint32 // keeps the compiler from dropping the loads of fetch
}

type span struct{ block, start, end uint32 }

type listSlot struct {
	hash uint32
	next uint32 // the list's id plus one
}

const maxBlock = 1 << 18

// Len returns the number of lists.
func (t *Lists[T]) Len() int { return len(t.spans) }

// Reset empties the table and keeps its memory.
func (t *Lists[T]) Reset() {
	clear(t.slots)
	t.spans, t.blocks = t.spans[:0], t.blocks[:0]
}

// Reserve makes room for n lists in all.
func (t *Lists[T]) Reserve(n int) {
	if n > cap(t.spans) {
		t.resize(1 << bits.Len(uint(n*8/5)))
	}
}

// At returns a list, which must not be changed.
func (t *Lists[T]) At(id uint32) []T {
	s := t.spans[id]
	return t.blocks[s.block][s.start:s.end:s.end]
}

// Intern returns the id of a list, and copies it in if it is new.
func (t *Lists[T]) Intern(list []T) uint32 { return t.intern(list, Hash(list)) }

// Append gives a list the next id without looking for it. Intern will not find it.
func (t *Lists[T]) Append(list []T) uint32 {
	t.makeRoom()
	t.store(list)
	return uint32(len(t.spans) - 1)
}

func (t *Lists[T]) makeRoom() {
	if len(t.spans) == cap(t.spans) {
		t.resize(max(2*len(t.slots), 64))
	}
}

// Hash returns the hash of a list.
func Hash[T ~uint32 | ~uint64](list []T) uint32 {
	sum := uint64(len(list))
	for _, word := range list {
		sum = (bits.RotateLeft64(sum, 29) ^ uint64(word)) * multiplier
	}
	return uint32(Mix(sum>>32, sum))
}

// InternAll is Intern for lists that lie end to end in words. It appends their ids.
//
// In a large table each list costs three cache misses, one after another. Here they are taken for a group of lists
// at a time, in loops so plain that the processor waits for them all at once.
func (t *Lists[T]) InternAll(ids []uint32, words []T, ends []uint32) []uint32 {
	const groupSize = 128
	var hashes, candidates [groupSize]uint32
	var start uint32
	for group := range slices.Chunk(ends, groupSize) {
		from := start
		for i, end := range group {
			hashes[i], from = Hash(words[from:end]), end
		}
		t.fetch(hashes[:len(group)], candidates[:len(group)])
		for i, end := range group {
			ids, start = append(ids, t.intern(words[start:end], hashes[i])), end
		}
	}
	return ids
}

// fetch brings into the cache what interning lists with these hashes will most likely read.
func (t *Lists[T]) fetch(hashes, candidates []uint32) {
	if len(t.spans) == 0 {
		return
	}
	slots, spans, sum := t.slots, t.spans, uint32(0)
	for i, hash := range hashes {
		candidates[i] = slots[hash&uint32(len(slots)-1)].next
	}
	count := 0
	for i, hash := range hashes {
		if candidates[count] = candidates[i] - 1; candidates[count] < uint32(len(spans)) && slots[hash&uint32(len(slots)-1)].hash == hash {
			count++
		}
	}
	for _, id := range candidates[:count] {
		sum += spans[id].end
	}
	for _, id := range candidates[:count] {
		if s := spans[id]; s.start < s.end {
			sum += uint32(t.blocks[s.block][s.start] + t.blocks[s.block][s.end-1])
		}
	}
	t.fetched = sum
}

func (t *Lists[T]) intern(list []T, hash uint32) uint32 {
	t.makeRoom()
	mask := uint32(len(t.slots) - 1)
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
			size = min(2*cap(t.blocks[last]), maxBlock)
		}
		last++
		t.blocks = slices.Grow(t.blocks, 1)[:last+1] // it may be one from before a Reset
		t.blocks[last] = slices.Grow(t.blocks[last][:0], max(size, len(list)))
	}
	start := len(t.blocks[last])
	t.blocks[last] = append(t.blocks[last], list...)
	t.spans = append(t.spans, span{uint32(last), uint32(start), uint32(start + len(list))})
}

func (t *Lists[T]) resize(size int) {
	old := t.slots
	t.slots = make([]listSlot, size)
	t.spans = append(make([]span, 0, size*5/8), t.spans...)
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
