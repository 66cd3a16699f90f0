package model

import (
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

// Add appends a stack, given leaf first.
func (b *StackBatch) Add(locations []LocationID, end End) {
	b.words = append(append(b.words, LocationID(end)), locations...)
	b.ends = append(b.ends, uint32(len(b.words)))
}

// Replace turns each location from first on into the one that ids has at its distance from first.
func (b *StackBatch) Replace(first LocationID, ids []LocationID) {
	for i, word := range b.words {
		if word >= first {
			b.words[i] = ids[word-first]
		}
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
