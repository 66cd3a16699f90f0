package perfdata

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
)

// A digest is what a Parser made of a segment: a row of chunks, each after its size, in this processor's words.
// It is never stored, and is trusted like the reader's own memory.

// A chunk is about one batch of samples, and the records between them.
type chunk struct {
	from, until int64
	rounds      int // how many ended in it, but for one that ends the chunk and is its last record
	depths      chainDepths

	threads []uint64 // a process and thread id, and a cgroup
	stacks  []uint64 // each raw stack after its length
	samples []uint64 // see sampleWords
	walks   []uint64 // if any sample was unwound: for each, its record's offset or 0, and the version of its mappings
	records []uint64 // each after the number of samples before it
}

// sampleWords is a sample's time, its weight, its stack and thread, and its event and CPU.
const sampleWords = 4

func (c *chunk) lists() [5]*[]uint64 {
	return [...]*[]uint64{&c.threads, &c.stacks, &c.samples, &c.walks, &c.records}
}

func appendChunk(digest []uint64, c *chunk) []uint64 {
	start := len(digest)
	digest = append(digest, 0, uint64(c.from), uint64(c.until), uint64(c.rounds), uint64(c.depths.disproved), uint64(c.depths.deepest))
	for _, list := range c.lists() {
		digest = append(append(digest, uint64(len(*list))), *list...)
	}
	digest[start] = uint64(len(digest) - start - 1)
	return digest
}

func decodeChunk(words []uint64) chunk {
	c := chunk{from: int64(words[0]), until: int64(words[1]), rounds: int(words[2]), depths: chainDepths{int(words[3]), int(words[4])}}
	words = words[5:]
	for _, list := range c.lists() {
		*list, words = cutList(words)
	}
	return c
}

// cutList splits off the list that follows its length.
func cutList(words []uint64) (list, rest []uint64) { return words[1 : 1+words[0]], words[1+words[0]:] }

func appendRecord(words []uint64, rec *record) []uint64 {
	words = append(words, uint64(rec.kind)|uint64(rec.misc)<<32|uint64(len(rec.body))<<48)
	start := len(words)
	words = append(words, make([]uint64, (len(rec.body)+7)/8)...)
	copy(bytesOf(words[start:]), rec.body)
	return words
}

func cutRecord(words []uint64) (_ record, rest []uint64) {
	header, size := words[0], words[0]>>48
	return record{kind: uint32(header), misc: uint16(header >> 32), body: bytesOf(words[1:])[:size]}, words[1+(size+7)/8:]
}

func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

// replay adds as much of a segment's digest as goes on from an offset, and returns how far that reached.
func (r *reader) replay(ctx context.Context, s *pendingSegment, at int64) (int64, error) {
	if s.digest == nil {
		return at, nil
	}
	defer s.digest.Close()
	if s.AddressBits != r.unwinder.walker.AddressBits || r.segments.unwinds && len(r.mappings.jitWriters) > 0 {
		return at, nil
	}
	for offset := int64(0); offset < s.digest.Size(); offset += 8 * int64(1+len(r.chunk)) {
		var size [1]uint64
		if err := source.Fill(s.digest, bytesOf(size[:]), offset); err != nil {
			return at, readError{err}
		}
		r.chunk = slices.Grow(r.chunk[:0], int(size[0]))[:size[0]]
		if err := source.Fill(s.digest, bytesOf(r.chunk), offset+8); err != nil {
			return at, readError{err}
		}
		c := decodeChunk(r.chunk)
		if c.from != at { // the parser guessed wrongly where a record starts, or the last chunk was left
			break
		}
		at = r.replayChunk(ctx, &c)
		if err := r.file.tick(ctx, at); err != nil {
			return at, err
		}
	}
	return at, nil
}

// replayChunk stops at a sample that was unwound in other mappings than it turns out to have.
func (r *reader) replayChunk(ctx context.Context, c *chunk) (reached int64) {
	t := &r.samples
	t.recording.Timed = t.recording.Timed || len(c.samples) > 0
	t.stacks.depths.add(c.depths)
	r.batches.rounds += c.rounds
	threads, stacks := t.threads.addAll(c.threads), t.stacks.addAll(c.stacks, r.batches.trustRounds && !r.segments.unwinds)
	for done, records := 0, c.records; ; {
		count := len(c.samples) / sampleWords
		if len(records) > 0 {
			count = int(records[0])
		}
		if len(c.walks) == 0 {
			t.addRows(c.samples[done*sampleWords:count*sampleWords], threads, stacks)
			done = count
		}
		for ; done < count; done++ {
			row, offset := c.samples[done*sampleWords:][:sampleWords], int64(c.walks[2*done])
			if offset != 0 && !t.adoptWalk(rowOf(row, threads, stacks), offset, c.walks[2*done+1]) {
				return offset
			}
			t.addRows(row, threads, stacks)
		}
		if len(records) == 0 {
			return c.until
		}
		var rec record
		rec, records = cutRecord(records[1:])
		r.handle(ctx, &rec)
	}
}

func (t *threadTable) addAll(words []uint64) (ids []uint32) {
	for thread := range slices.Chunk(words, 2) {
		ids = append(ids, t.of(&sample{pid: int32(thread[0] >> 32), tid: int32(thread[0]), cgroup: thread[1]}))
	}
	return ids
}

// addAll may leave repeats among the stacks of a batch, which is soon placed.
func (s *rawStacks) addAll(words []uint64, isBatch bool) []uint32 {
	ids := s.added[:0]
	for len(words) > 0 {
		var raw []uint64
		if raw, words = cutList(words); isBatch {
			ids = append(ids, s.Append(raw))
		} else {
			ids = append(ids, s.Intern(raw))
		}
	}
	s.added = ids
	return ids
}

func appendRows(words []uint64, samples []model.Sample) []uint64 {
	for i := range samples {
		s := &samples[i]
		words = append(words, s.Time, uint64(s.Weight), uint64(s.Stack)|uint64(s.Thread)<<32, uint64(s.Event)|uint64(uint16(s.CPU))<<16)
	}
	return words
}

func rowOf(words []uint64, threads, stacks []uint32) model.Sample {
	return model.Sample{
		Time: words[0], Weight: int64(words[1]), Stack: model.StackID(stacks[uint32(words[2])]), Thread: threads[words[2]>>32],
		Event: uint16(words[3]), CPU: int16(words[3] >> 16),
	}
}

func (t *sampleTable) addRows(words []uint64, threads, stacks []uint32) {
	for ; len(words) >= sampleWords; words = words[sampleWords:] {
		row := rowOf(words, threads, stacks)
		t.recording.Samples.Append(row)
		t.events.list[row.Event].sampled = true
		t.noteTime(row.Time)
	}
}

// adoptWalk notes the next sample as unwound, if its mappings are of the version that the parser saw.
func (t *sampleTable) adoptWalk(row model.Sample, offset int64, version uint64) bool {
	u, index, facts := t.unwinder, t.recording.Samples.Len(), &t.recording.Facts
	if u.mappings.spaces.Advance(math.MaxUint64); t.threads.sampled[row.Thread].process.At(row.Time).Version != version {
		return false
	}
	facts.StackCopySize = max(facts.StackCopySize, int(t.events.list[row.Event].stackSize))
	u.walks = append(u.walks, walk{position{offset: offset}, index, index + 1, version})
	return true
}
