package perfdata

import "errors"

// What a file inflates to says nothing, since stack copies compress without limit and are never kept.
// So the limit is on what is kept, once for the reader and once for the placer.
const (
	keptFreely  = 128 << 20
	keptPerByte = 256

	// Roughly what each takes, with its share of the tables around it.
	sampleCost, waitingCost, threadCost, locationCost = 32, 24, 128, 64
)

var errBomb = errors.New("its records expand far beyond what perf can write")

func allowanceFor(parts []part) int64 {
	allowance := int64(keptFreely)
	for _, p := range parts {
		allowance += keptPerByte * max(min(p.end, p.data.Size())-p.start, 0)
	}
	return allowance
}

// checkKept is called for each buffer of inflated records.
func (r *reader) checkKept() error {
	kept := r.stacks.size() + r.sideBytes + sampleCost*int64(r.Samples.Len()) +
		waitingCost*int64(len(r.stacks.waiting)) + threadCost*int64(len(r.threads.sampled))
	if kept > r.allowance {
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

// overflows reports whether placing must stop. One raw stack becomes a new stack in each scene that has it.
func (p *placer) overflows() bool {
	return 4*p.frameCount+locationCost*int64(len(p.made.Locations)+len(p.unseen)) > p.allowance
}
