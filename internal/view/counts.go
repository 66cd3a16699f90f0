package view

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// The formats whose entries are sums, each of any number of samples.
const (
	pprofFormat  = "pprof"
	foldedFormat = "folded stacks"
)

// countingEvent returns the event that says how many samples each of a pprof file's records stands for, or -1.
func countingEvent(p *model.Profile) int {
	if p.Format != pprofFormat {
		return -1
	}
	return slices.IndexFunc(p.Events, func(e model.Event) bool { return e.Name == "samples" && e.Unit == "count" })
}

// Noun returns what a selection's Samples counts: "sample", or else "stack" or "record" where the file does not say how many were taken.
func Noun(p *model.Profile) string {
	switch {
	case p.Kind != model.Sampled || p.Format == foldedFormat:
		return "stack"
	case p.Format == pprofFormat && countingEvent(p) < 0:
		return "record"
	}
	return "sample"
}

// count returns how many samples an entry of the profile's Samples stands for. A difference of two profiles has negative ones.
func (x *Index) count(i int) int64 {
	if x.counting < 0 {
		return 1
	}
	count, _ := x.Profile.Samples.Weight(i, x.counting)
	return max(count, -count, 1)
}

// Whole returns the samples and the weight of the selection's event without any filter.
func (s *Selection) Whole() (samples, weight int64) {
	if m := s.measure; m.waits {
		m.kinds, m.from, m.to = allWaitKinds, 0, 0
		whole, _ := s.recorded.derive(context.Background(), m) // only cancelling can fail
		s = &Selection{Index: whole}
	}
	for first, chunk := range s.Profile.Samples.Chunks() {
		values := s.values(first)
		for i := range chunk {
			if own, counts := weigh(&chunk[i], values, i, s.Event); counts {
				samples, weight = samples+s.count(first+i), weight+own
			}
		}
	}
	return samples, weight
}

// Count returns the number of samples of all events, in the sense of Noun.
func Count(p *model.Profile) (samples int64) {
	x := Index{Profile: p, counting: countingEvent(p)}
	for i := range p.Samples.Len() {
		samples += x.count(i)
	}
	return samples
}

// CountsByEvent returns each event's number of samples, in the sense of Noun.
func (x *Index) CountsByEvent() []int64 {
	samples := &x.Profile.Samples
	counts := make([]int64, len(x.Profile.Events))
	for event, values := range samples.Values {
		for i, value := range values {
			if value != 0 {
				counts[event] += x.count(i)
			}
		}
	}
	if samples.Values == nil {
		for first, chunk := range samples.Chunks() {
			for i := range chunk {
				counts[chunk[i].Event] += x.count(first + i)
			}
		}
	}
	return counts
}
