package perfdata

import (
	"errors"

	"github.com/symdrop/symdrop/internal/base/budget"
)

// What a file inflates to says nothing, since stack copies compress without limit and are never kept.
// So the limit is on what is kept, once for the reader and once for the placer.
const (
	maxKeptBase    = 128 << 20
	maxKeptPerByte = 256

	// Roughly what each takes, with its share of the tables around it.
	sampleCost, waitingCost, threadCost, locationCost, frameCost, transitionCost = 32, 40, 128, 64, 4, 96
)

var errBomb = errors.New("its records expand far beyond what perf can write")

// budget returns how many bytes may be kept.
func (f *file) budget() budget.Budget {
	kept := budget.Budget(maxKeptBase)
	for _, p := range f.parts {
		kept.Grant(maxKeptPerByte * max(min(p.end, p.data.Size())-p.start, 0))
	}
	return kept
}

// checkKept is called for each buffer of inflated records. Raw stacks are freed as they are placed, so a copy of the budget is charged.
func (r *reader) checkKept() error {
	left, stacks := r.kept, &r.samples.stacks
	if !left.Spend(stacks.size() + r.samples.payloads.bytes + transitionCost*int64(len(r.samples.switches.transitions)) +
		sampleCost*int64(r.recording.Samples.Len()) +
		waitingCost*int64(len(stacks.waiting)) + threadCost*int64(len(r.threads.sampled))) {
		return errBomb
	}
	return nil
}

// size returns the bytes in the current table. It looks only at the stacks that are new since the last call.
func (s *rawStacks) size() int64 {
	for ; s.measured < s.Len(); s.measured++ {
		s.bytes += 8 * int64(len(s.At(uint32(s.measured))))
	}
	return s.bytes
}
