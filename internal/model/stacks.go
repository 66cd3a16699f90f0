package model

import (
	"slices"

	"github.com/symdrop/symdrop/internal/base/intern"
)

// A StackID indexes Stacks.
type StackID uint32

// A LocationID indexes a Recording's Locations and its Profile's Places alike.
type LocationID uint32

// End is why a stack has no more frames.
type End uint8

// The ends of a stack. Those from CopyEnded on are cuts.
const (
	AsRecorded   End = iota // the recorder walked the stack itself
	Root                    // unwinding reached the outermost frame
	CopyEnded               // the stack copy or the dump holds no more
	MissingFile             // the last frame's file, which has its tables, was not given
	NoTables                // no tables cover the last frame, and guessing led nowhere
	BadTables               // the tables or the stack are damaged
	TooDeep                 // the limit on frames was reached
	RecorderCut             // the recorder says that it gave up
	numberOfEnds = iota
)

// Cut reports whether callers are missing.
func (e End) Cut() bool { return e >= CopyEnded }

// String returns the name that exports use.
func (e End) String() string {
	return [numberOfEnds]string{
		"as-recorded", "root", "stack-copy-ended", "missing-file", "no-tables", "bad-tables", "too-deep", "recorder-gave-up",
	}[e]
}

// Stacks holds each distinct stack once.
type Stacks struct {
	lists intern.Lists[LocationID] // each list is its End, then its locations
	key   []LocationID
}

// Len returns the number of stacks.
func (s *Stacks) Len() int { return s.lists.Len() }

// Locations returns a stack, leaf first. It may be empty, and must not be changed.
func (s *Stacks) Locations(id StackID) []LocationID { return s.lists.At(uint32(id))[1:] }

// End returns why a stack ends.
func (s *Stacks) End(id StackID) End { return End(s.lists.At(uint32(id))[0]) }

// A StackBatch is stacks that wait to be interned together, which in a large table is several times faster.
type StackBatch struct {
	words []LocationID
	ends  []uint32
}

// Add appends a stack, and returns its locations to be filled in, leaf first.
func (b *StackBatch) Add(depth int, end End) []LocationID {
	start := len(b.words) + 1
	b.words = slices.Grow(b.words, 1+depth)[:start+depth]
	b.words[start-1] = LocationID(end)
	b.ends = append(b.ends, uint32(len(b.words)))
	return b.words[start:]
}

// Provisional plus an index may stand for a location in a batch, until Replace is called.
const Provisional LocationID = 1 << 31

// Replace turns each provisional location into the one that ids has at its index.
func (b *StackBatch) Replace(ids []LocationID) {
	if len(ids) == 0 {
		return
	}
	for i, word := range b.words { // without a branch, which no processor could predict
		mask := -(word / Provisional)
		b.words[i] = word&^mask | ids[word&^Provisional&mask]&mask
	}
}

// Len returns the number of stacks.
func (b *StackBatch) Len() int { return len(b.ends) }

// InternAll appends the id of each stack of a batch, and empties the batch.
func (s *Stacks) InternAll(ids []uint32, b *StackBatch) []uint32 {
	ids = s.lists.InternAll(ids, b.words, b.ends)
	b.words, b.ends = b.words[:0], b.ends[:0]
	return ids
}

// Intern returns the id of a stack, given leaf first, and copies it in if it is new.
func (s *Stacks) Intern(locations []LocationID, end End) StackID {
	s.key = append(append(s.key[:0], LocationID(end)), locations...)
	return StackID(s.lists.Intern(s.key))
}
