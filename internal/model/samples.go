package model

import (
	"iter"

	"github.com/symdrop/symdrop/internal/base/radix"
)

// A Sample is one stack seen once. It has no pointers, so the collector never scans the millions of them.
type Sample struct {
	Time   uint64 // nanoseconds on the recorder's clock
	Weight int64
	Stack  StackID
	Thread uint32 // index in Threads
	Labels uint32 // index in LabelSets
	Event  uint16 // index in Events
	CPU    int16
}

const (
	chunkBits = 14
	chunkLen  = 1 << chunkBits
)

// Samples is a list of samples in the order of their file. It grows by chunks, so growing never copies it.
type Samples struct {
	chunks [][]Sample
	count  int

	// Values is for formats in which every sample measures every event: Values[event][sample].
	// Each Sample's own Event and Weight are then those of the default event.
	Values [][]int64
}

// Len returns the number of samples.
func (s *Samples) Len() int { return s.count }

// At returns a sample by its index.
func (s *Samples) At(i int) *Sample { return &s.chunks[i>>chunkBits][i&(chunkLen-1)] }

// Run returns the samples from first to before end, or as many of them as lie together.
func (s *Samples) Run(first, end int) []Sample {
	run := s.chunks[first>>chunkBits][first&(chunkLen-1):]
	return run[:min(len(run), end-first)]
}

// Append adds a sample.
func (s *Samples) Append(sample Sample) {
	if s.count&(chunkLen-1) == 0 {
		s.chunks = append(s.chunks, make([]Sample, 0, min(s.count+16, chunkLen)))
	}
	last := &s.chunks[len(s.chunks)-1]
	*last = append(*last, sample)
	s.count++
}

// Chunks yields the samples in runs of a few thousand, each with the index of its first sample.
// The gap between two runs is the place to call task.Check.
func (s *Samples) Chunks() iter.Seq2[int, []Sample] {
	return func(yield func(int, []Sample) bool) {
		for i, chunk := range s.chunks {
			if !yield(i<<chunkBits, chunk) {
				return
			}
		}
	}
}

// Weight returns what sample i weighs for an event, and whether it measures that event at all.
func (s *Samples) Weight(i, event int) (int64, bool) {
	if s.Values != nil {
		return s.Values[event][i], true
	}
	sample := s.At(i)
	return sample.Weight, int(sample.Event) == event
}

// ByTime returns the samples' indexes in order of time. Equal times keep the file's order.
func (s *Samples) ByTime() []uint32 {
	times := make([]uint64, 0, s.count)
	for _, chunk := range s.chunks {
		for i := range chunk {
			times = append(times, chunk[i].Time)
		}
	}
	return radix.Order(times)
}
