package model

import (
	"slices"
	"strings"
)

// A Cause is why a thread crashed. Any part may be empty: what cannot be read is left out.
type Cause struct {
	Summary     string // "Near-null pointer: SIGSEGV at 0x10 (address not mapped)", "Uncaught exception std::runtime_error (SIGABRT)"
	Instruction string // the one that faulted, as objdump spells it
	// Message is the program's own text: an assertion, an abort message, an exception's what(). Scrubbing removes it.
	Message string
}

// String returns the cause as one line, without the instruction.
func (c Cause) String() string {
	return strings.Join(slices.DeleteFunc([]string{c.Summary, c.Message}, func(s string) bool { return s == "" }), ": ")
}

// A Wait is a thread's wait for a mutex.
type Wait struct {
	Mutex uint64 // its address
	Owner int32  // the thread that holds it, which may have exited; 0 if there is no wait
}

// Deadlocks returns the cycles of threads that wait for each other, as indexes in Threads. In a cycle each thread
// waits for the next, and the last for the first. A thread that waits for itself is a cycle of one.
func (c *Capture) Deadlocks() (cycles [][]uint32) {
	waiting := map[int32]uint32{}
	for i := range c.Threads {
		if t := &c.Threads[i]; t.Wait.Owner != 0 {
			waiting[t.TID] = uint32(i)
		}
	}
	for i := range c.Threads {
		var path []uint32
		tid := c.Threads[i].TID
		for next, ok := waiting[tid]; ok; next, ok = waiting[tid] {
			delete(waiting, tid)
			path, tid = append(path, next), c.Threads[next].Wait.Owner
		}
		if start := slices.IndexFunc(path, func(at uint32) bool { return c.Threads[at].TID == tid }); start >= 0 {
			cycles = append(cycles, path[start:])
		}
	}
	return cycles
}

// WithoutTailCalls returns the profile with only the frames that were on its stacks.
func (p *Profile) WithoutTailCalls() *Profile {
	if p.Kind != Dump || !slices.ContainsFunc(p.Places, func(place Place) bool { return place.Flags&TailCall != 0 }) {
		return p
	}
	return p.WithStacks(func(stack []LocationID) []LocationID {
		return slices.DeleteFunc(slices.Clone(stack), func(id LocationID) bool { return p.Places[id].Flags&TailCall != 0 })
	})
}

// WithStacks returns a copy of the profile in which each stack is replaced.
func (p *Profile) WithStacks(replace func([]LocationID) []LocationID) *Profile {
	changed := *p
	changed.Stacks, changed.Samples = Stacks{}, Samples{Values: p.Samples.Values}
	ids := make([]StackID, p.Stacks.Len())
	for id := range ids {
		ids[id] = changed.Stacks.Intern(replace(p.Stacks.Locations(StackID(id))), p.Stacks.End(StackID(id)))
	}
	for i := range p.Samples.Len() {
		sample := *p.Samples.At(i)
		sample.Stack = ids[sample.Stack]
		changed.Samples.Append(sample)
	}
	return &changed
}
