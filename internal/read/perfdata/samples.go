package perfdata

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/addrspace"
)

// A sampleTable adds the recording's samples. Until they are placed and finished,
// their stacks are raw ones, and their threads and events are those of the file.
type sampleTable struct {
	recording *model.Recording
	events    *eventTable
	features  *features
	threads   *threadTable
	unwinder  *unwinder

	stacks rawStacks
	newest uint64            // of the times in the current batch
	counts map[uint64]uint64 // the last value of each counter in a group
}

// add reports whether the record is a whole sample.
func (t *sampleTable) add(ctx context.Context, rec *record) bool {
	var s sample
	if !t.events.parseSample(rec, &s) {
		return false
	}
	if s.event.fields&fieldTime == 0 {
		s.time = t.events.latest + 1
	} else {
		t.recording.Timed = true
	}
	t.events.latest = s.time
	t.newest = max(t.newest, s.time)
	thread := t.threads.of(&s)
	first := t.recording.Samples.Len()
	raw, waitsFor := t.rawStack(ctx, &s, t.threads.sampled[thread].process)
	stack := model.StackID(t.stacks.Intern(raw))
	row := model.Sample{Time: s.time, Weight: int64(s.period), Stack: stack, Thread: thread, Event: s.event.index, CPU: s.cpu}
	if s.counters == nil {
		s.event.sampled = true
		t.recording.Samples.Append(row)
	} else {
		t.addGroup(&s, row)
	}
	if s.unwindable() {
		t.unwinder.note(rec.at, first, t.recording.Samples.Len())
	}
	for i := first; waitsFor != 0 && i < t.recording.Samples.Len(); i++ {
		t.stacks.waiting = append(t.stacks.waiting, waitingSample{i, cookie{s.tid, waitsFor}})
	}
	if s.event.isPlain() {
		t.addPlainSamples(rec, &s, row)
	}
	return true
}

// addGroup adds a sample for each counter that its group's leader read (perf record -e '{a,b}:S').
// Its weight is how far the counter rose.
func (t *sampleTable) addGroup(s *sample, row model.Sample) {
	if t.counts == nil {
		t.counts = map[uint64]uint64{}
	}
	for counter := range slices.Chunk(s.counters, s.counterSize) {
		value, id := t.events.order.Uint64(counter), t.events.order.Uint64(counter[8:])
		last := t.counts[id]
		if e := t.events.find(id); e != nil && value != last {
			if value < last { // an inherited counter, which starts anew in each thread
				last = 0
			}
			t.counts[id], e.sampled = value, true
			row.Event, row.Weight = e.index, int64(value-last)
			t.recording.Samples.Append(row)
		}
	}
}

// rawStack returns a sample's stack, which is valid until the next. If its user part is deferred, it also returns the cookie to wait for.
func (t *sampleTable) rawStack(ctx context.Context, s *sample, process *addrspace.Process) (raw []uint64, waitsFor uint64) {
	raw = t.stacks.scratch[:0]
	raw = append(raw, uint64(model.AsRecorded))
	own := modeMarks[s.mode]
	if own == 0 {
		own = markUser
	}
	// The chain lacks the sampled address if the event excludes that mode from chains.
	if len(s.chain) < 16 || t.events.order.Uint64(s.chain) != own {
		raw = append(raw, own)
		if s.event.fields&fieldIP != 0 && s.ip < lowestMark && (len(s.chain) < 8 || t.events.order.Uint64(s.chain) != s.ip) {
			raw = append(raw, s.ip)
		}
	}
	raw, waitsFor = appendChain(raw, s.chain, t.events.order)
	if len(s.chain)/8 > s.event.maxStack && countAddresses(raw) >= s.event.maxStack {
		raw[0] = uint64(model.RecorderCut)
	}
	switch {
	case s.event.branchFields&branchCallStack != 0 && s.event.fields&fieldBranches != 0:
		raw = appendLBR(raw, s, t.events.order, t.features.lbrDepth)
	case s.unwindable():
		raw = t.unwinder.appendUnwound(ctx, raw, s, process)
	case s.registers != nil && s.event.fields&fieldCallchain != 0:
		raw = t.unwinder.appendLinkRegister(raw, s)
	}
	t.stacks.scratch = raw
	return raw, waitsFor
}

// finish turns each sample's thread and event into the recording's.
func (t *sampleTable) finish(ctx context.Context) error {
	t.threads.settle()
	var eventIndexes []uint16
	t.recording.Events, eventIndexes = t.events.sampledEvents()
	t.recording.Monotonic = t.events.list[0].flags&flagUseClock != 0 && t.events.list[0].clock == clockMonotonic
	earliest, latest := ^uint64(0), uint64(0)
	for _, chunk := range t.recording.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return err
		}
		for i := range chunk {
			sample := &chunk[i]
			sample.Thread, sample.Event = t.threads.at(&t.threads.sampled[sample.Thread], sample.Time), eventIndexes[sample.Event]
			if !t.recording.Timed {
				sample.Time = 0
			}
			earliest, latest = min(earliest, sample.Time), max(latest, sample.Time)
		}
	}
	if latest > earliest {
		t.recording.Facts.Duration = int64(latest - earliest)
	}
	return nil
}
