// Package unpack gives random access to what is compressed inside dropped files, however deeply it is nested.
//
// Unpacked streams are cached in scratch space by the chunk, within a budget, and decoded again where a chunk has
// been evicted.
package unpack

import (
	"bytes"
	"container/list"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/symdrop/symdrop/internal/base/source"
)

// A Rank says how much a chunk is worth keeping.
type Rank uint8

// The ranks, the least valued first.
const (
	Idle   Rank = iota // it merely streamed by
	Likely             // part of a recording or a kernel: large, and seldom dropped for nothing
	Needed             // part of a file that is wanted or was opened
	stuck              // it was evicted while in use, so it now stays: the files in use must not evict each other for ever
)

const (
	// heapPrice is what a byte of heap costs in the budget, which keeps the heap's share of it small.
	heapPrice     = 16
	chunkOverhead = 256
)

// ErrRemoved is returned by reads from a file that has been removed.
var ErrRemoved = errors.New("the file has been removed")

// Limits size a cache, in bytes.
type Limits struct {
	Chunk   int64 // the unit in which unpacked data is kept; at most MaxChunk
	Budget  int64 // of scratch space
	Reserve int64 // the part of the budget that kept files leave to what streams by
}

// MaxChunk is the largest file that a cache makes in scratch space.
const MaxChunk = 2 << 20

// A Cache holds the chunks of unpacked streams. It is safe for concurrent use.
type Cache struct {
	scratch source.Scratch
	limits  Limits

	mu     sync.Mutex
	chunks map[chunkKey]*chunk
	queues [stuck + 1]list.List // by rank, the chunks that are not pinned, the longest unused first
	costs  [stuck + 1]int64     // of the chunks in each queue
	total  int64                // of all chunks
	extra  int64                // how far needed files have stretched the budget
}

// NewCache returns an empty cache.
func NewCache(scratch source.Scratch, limits Limits) *Cache {
	return &Cache{scratch: scratch, limits: limits, chunks: map[chunkKey]*chunk{}}
}

type chunkKey struct {
	stream *stream
	index  int64
}

type chunk struct {
	key  chunkKey
	data source.Source
	cost int64

	rank    Rank
	pins    int
	element *list.Element
}

// pin returns a chunk that will stay until it is unpinned, or nil if it is not at hand.
func (s *Cache) pin(key chunkKey) *chunk {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.chunks[key]
	if c != nil {
		s.dequeue(c)
		c.pins++
	}
	return c
}

func (s *Cache) has(key chunkKey) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.chunks[key] != nil
}

// unpin also raises the chunks to a rank.
func (s *Cache) unpin(to Rank, chunks ...*chunk) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range chunks {
		c.rank = max(c.rank, to)
		if c.pins--; c.pins > 0 {
			continue
		}
		if c.key.stream.input.removed.Load() {
			s.free(c)
			continue
		}
		c.element = s.queues[c.rank].PushBack(c)
		s.costs[c.rank] += c.cost
	}
}

// put stores a copy of data, unless it is at hand, and returns it pinned.
func (s *Cache) put(key chunkKey, data []byte) (*chunk, error) {
	if key.stream.input.removed.Load() {
		return nil, ErrRemoved
	}
	if c := s.pin(key); c != nil {
		return c, nil
	}
	if key.stream.blocks != nil { // what streams by can be had again from its own block
		s.trimIdle(s.limits.Reserve)
	}
	size := int64(len(data))
	c := &chunk{key: key, pins: 1}
	switch {
	case size > 0 && data[0] == 0 && bytes.Equal(data[1:], data[:size-1]):
		// Most of a core dump can be zeros.
		c.data, c.cost = zeros(size), heapPrice*chunkOverhead
		s.makeRoom(c.cost)
	case size <= s.limits.Chunk/16:
		// An archive may hold 100,000 tiny streams, which are not worth a scratch file each.
		c.data, c.cost = bytes.NewReader(bytes.Clone(data)), heapPrice*(chunkOverhead+size)
		s.makeRoom(c.cost)
	default:
		c.cost = max(size, s.limits.Chunk/4) // the floor bounds the number of scratch files
		s.makeRoom(c.cost)
		var err error
		if c.data, err = s.write(data); err != nil && s.evictIdle() {
			c.data, err = s.write(data)
		}
		if err != nil {
			return nil, fmt.Errorf("there is no scratch space to unpack it: %w", err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.chunks[key] = c
	s.total += c.cost
	return c, nil
}

func (s *Cache) write(data []byte) (source.ScratchFile, error) {
	file, err := s.scratch.Create()
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(data); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// makeRoom evicts the least valued chunks. Idle ones keep a small reserve even against the others, because looking
// into an archive means going back a little. Pinned and stuck chunks may exceed the budget.
func (s *Cache) makeRoom(cost int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.total+cost > s.limits.Budget+s.extra {
		var victim *list.Element
		switch {
		case s.costs[Idle] > s.limits.Reserve:
			victim = s.queues[Idle].Front()
		case s.costs[Likely] > 0:
			victim = s.queues[Likely].Front()
		case s.costs[Needed] > 0:
			victim = s.queues[Needed].Front()
		default:
			return
		}
		s.free(victim.Value.(*chunk))
	}
}

// evictIdle is for when there is less scratch space than the budget. It reports whether it freed any.
func (s *Cache) evictIdle() bool {
	s.mu.Lock()
	before := s.costs[Idle]
	s.mu.Unlock()
	s.trimIdle(min(s.limits.Reserve, before/2))
	return before > 0
}

func (s *Cache) trimIdle(to int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.costs[Idle] > to {
		s.free(s.queues[Idle].Front().Value.(*chunk))
	}
}

// fit stretches the budget, if need be, so that files of this size can stay while others stream by.
func (s *Cache) fit(size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.extra = max(s.extra, size+2*s.limits.Reserve-s.limits.Budget)
}

// sweep frees what was unpacked from removed files. Pinned chunks follow as they are unpinned.
func (s *Cache) sweep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.chunks {
		if c.pins == 0 && c.key.stream.input.removed.Load() {
			s.free(c)
		}
	}
	s.extra = min(s.extra, max(0, s.total-s.costs[Idle]+2*s.limits.Reserve-s.limits.Budget))
}

func (s *Cache) dequeue(c *chunk) {
	if c.element != nil {
		s.queues[c.rank].Remove(c.element)
		s.costs[c.rank] -= c.cost
		c.element = nil
	}
}

func (s *Cache) free(c *chunk) {
	s.dequeue(c)
	delete(s.chunks, c.key)
	s.total -= c.cost
	if file, ok := c.data.(source.ScratchFile); ok {
		file.Close() // nothing in it is wanted, so a failure loses nothing
	}
}

// zeros is a source of that many zero bytes.
type zeros int64

func (z zeros) Size() int64 { return int64(z) }

func (z zeros) ReadAt(p []byte, offset int64) (int, error) {
	n := int(max(0, min(int64(len(p)), int64(z)-offset)))
	if clear(p[:n]); n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
