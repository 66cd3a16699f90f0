package perfdata

import (
	"context"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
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

	stacks   rawStacks
	payloads payloadTable
	switches switchLog
	newest   uint64             // of the times in the current batch
	counts   map[counter]uint64 // the last value of each counter that samples have read
}

// A counter is an event's id. If the event is inherited, each thread counts for itself.
type counter struct {
	id  uint64
	tid int32
}

// noTime and above is what perf record --off-cpu gives the waits that it sums up at the end.
const noTime = 1<<64 - 1<<32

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
	t.noteTime(s.time)
	thread := t.threads.of(&s)
	first := t.recording.Samples.Len()
	raw, waitsFor := t.rawStack(ctx, &s, t.threads.sampled[thread].process)
	stack := model.StackID(t.stacks.Intern(raw))
	row := model.Sample{Time: s.time, Weight: int64(s.period), Stack: stack, Thread: thread, Event: s.event.index, CPU: s.cpu}
	if s.counters == nil {
		s.event.sampled = true
		t.recording.Samples.Append(row)
	} else {
		t.addCounters(&s, row)
	}
	if s.event.tracepoint != nil || s.event.countsSwitches() {
		t.annotate(&s, first)
	}
	if s.unwindable() {
		t.unwinder.note(rec.at, first, t.recording.Samples.Len())
	}
	for i := first; waitsFor != 0 && i < t.recording.Samples.Len(); i++ {
		waiting := waitingSample{index: i, cookie: cookie{s.tid, waitsFor}, maxStack: s.event.maxStack}
		if s.isPrecise() && s.mode == modeUser {
			waiting.leaf = s.ip
		}
		t.stacks.waiting = append(t.stacks.waiting, waiting)
	}
	if s.event.isPlain() && !t.isPowerPC() {
		t.addPlainSamples(rec, &s, row)
	}
	return true
}

func (t *sampleTable) noteTime(time uint64) {
	if time < noTime {
		t.events.latest = time
	}
	t.newest = max(t.newest, time)
}

// annotate keeps a record's fields with the sample of its own event, which is among those from first on.
func (t *sampleTable) annotate(s *sample, first int) {
	for i := first; i < t.recording.Samples.Len(); i++ {
		if row := t.recording.Samples.At(i); row.Event == s.event.index {
			if format := s.event.tracepoint; format != nil && s.raw != nil && len(format.Fields) > 0 {
				row.Labels = t.payloads.add(&t.recording.Capture, format, s.raw)
			}
			t.switches.addSample(s, i)
		}
	}
}

// addCounters adds a sample for each counter that was read with it (perf record -e a:S or -e '{a,b}:S').
// Its weight is how far the counter rose.
func (t *sampleTable) addCounters(s *sample, row model.Sample) {
	if t.counts == nil {
		t.counts = map[counter]uint64{}
	}
	for read := range slices.Chunk(s.counters, s.counterSize) {
		value, key := t.events.order.Uint64(read), counter{id: t.events.order.Uint64(read[s.counterIDAt:])}
		if s.event.flags&flagInherit != 0 {
			key.tid = s.tid
		}
		last := t.counts[key]
		if e := t.events.find(key.id); e != nil && value != last {
			if value < last { // a new thread has an old one's id
				last = 0
			}
			t.counts[key], e.sampled = value, true
			row.Event, row.Weight = e.index, int64(value-last)
			t.recording.Samples.Append(row)
		}
	}
}

func (t *sampleTable) isPowerPC() bool { return strings.HasPrefix(t.recording.Facts.Arch, "ppc") }

// rawStack returns a sample's stack, which is valid until the next. If its user part is deferred, it also returns the cookie to wait for.
func (t *sampleTable) rawStack(ctx context.Context, s *sample, process *addrspace.Process) (raw []uint64, waitsFor uint64) {
	raw = t.stacks.scratch[:0]
	raw = append(raw, uint64(model.AsRecorded))
	own := modeMarks[s.mode]
	if own == 0 {
		own = markUser
	}
	chain, order := s.chain, t.events.order
	if s.isPrecise() && own == markUser {
		chain = fromUser(chain, order) // the thread may have entered the kernel since
	}
	// The chain lacks the sampled address if the event excludes that mode from chains.
	if len(chain) < 16 || order.Uint64(chain) != own {
		raw = append(raw, own)
		if s.event.fields&fieldIP != 0 && s.ip < lowestMark && (len(chain) < 8 || order.Uint64(chain) != s.ip) {
			raw = append(raw, s.ip)
		}
	}
	start := len(raw)
	raw, waitsFor = appendChain(raw, chain, order)
	raw[0] = uint64(t.stacks.depths.end(raw[start:], s.event.maxStack))
	if t.isPowerPC() { // its kernel writes 0 for a return address that it knows to be stale
		raw = raw[:start+len(slices.DeleteFunc(raw[start:], func(word uint64) bool { return word == 0 }))]
	}
	switch {
	case s.event.branchFields&branchCallStack != 0 && s.event.fields&fieldBranches != 0:
		raw = appendLBR(raw, s, t.events.order, t.features.lbrDepth)
	case s.unwindable():
		raw = t.unwinder.appendUnwound(ctx, raw, s, process)
	case s.registers != nil && s.event.fields&fieldCallchain != 0:
		raw = t.unwinder.appendLinkRegister(raw, s)
	}
	if s.isPrecise() {
		raw = putFirst(raw, s.ip)
	}
	t.stacks.scratch = raw
	return raw, waitsFor
}

// finish turns each sample's thread and event into the recording's.
func (t *sampleTable) finish(ctx context.Context) error {
	t.threads.settle()
	t.stacks.depths.revise(t.recording)
	var eventIndexes []uint16
	t.recording.Events, eventIndexes = t.events.sampledEvents()
	t.recording.Monotonic = t.events.list[0].isMonotonic()
	earliest, latest := ^uint64(0), uint64(0)
	for _, chunk := range t.recording.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return err
		}
		for i := range chunk {
			sample := &chunk[i]
			sample.Thread, sample.Event = t.threads.at(&t.threads.sampled[sample.Thread], sample.Time), eventIndexes[sample.Event]
			if !t.recording.Timed || sample.Time >= noTime {
				sample.Time = 0
			} else {
				earliest, latest = min(earliest, sample.Time), max(latest, sample.Time)
			}
		}
	}
	if latest > earliest {
		t.recording.Facts.Duration = int64(latest - earliest)
	}
	if slices.ContainsFunc(t.events.list, func(e *event) bool {
		return e.sampled && e.kind == tracepointEvent && e.fields&fieldRaw != 0 && e.tracepoint == nil
	}) {
		t.recording.Warnings.Add(finding.Finding{Kind: finding.TracepointsUnreadable})
	}
	if t.payloads.dropped > 0 {
		t.recording.Warnings.Add(finding.Finding{Kind: finding.FieldsDropped, Count: t.payloads.dropped})
	}
	return t.addWaits(ctx, eventIndexes)
}
