package perfdata

import (
	"cmp"
	"context"
	"maps"
	"math"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A waitFinder pairs each thread's leaving its processor with its getting one again.
type waitFinder struct {
	recording *model.Recording
	gaps      []gap
	// Without records of --switch-events, a wait ends at the sched_switch that names the thread as the next.
	endsAtNext bool

	open    map[int32]openWait // by the thread's id in tracepoint fields
	outerID map[int32]int32    // that id, where perf ran in a namespace and knows the thread by another
	exited  map[int32]bool

	found, unpaired, acrossGaps int64
	stackless, unfinished       tally
}

type openWait struct {
	model.OffCPU
	sample   int32 // or -1
	recorded bool  // its record of --switch-events has come
}

type tally struct{ count, nanoseconds int64 }

func (t *tally) add(nanoseconds int64) { t.count, t.nanoseconds = t.count+1, t.nanoseconds+nanoseconds }

// A gap is a time in which records were lost.
type gap struct{ from, to uint64 }

// findWaits annotates the samples at which waits start, and reports whether there are any. The samples must be finished.
func (l *switchLog) findWaits(ctx context.Context, r *model.Recording) (bool, error) {
	if len(l.transitions) == 0 || l.source.tracepoint == nil && !l.records {
		return false, nil
	}
	slices.SortStableFunc(l.transitions, func(a, b transition) int { return cmp.Compare(a.time, b.time) })
	f := waitFinder{
		recording: r, gaps: findGaps(l.transitions), endsAtNext: !l.records && !l.skips,
		open: map[int32]openWait{}, outerID: map[int32]int32{}, exited: map[int32]bool{},
	}
	for i := range l.transitions {
		if i%(1<<14) == 0 {
			if err := task.Check(ctx); err != nil {
				return false, err
			}
		}
		f.follow(&l.transitions[i])
	}
	last := l.transitions[len(l.transitions)-1].time
	for id, wait := range f.open {
		if wait.sample >= 0 && !f.exited[id] {
			f.unfinished.add(int64(last - wait.Start))
		}
	}
	f.report()
	return f.found > 0, nil
}

// findGaps returns the times from each processor's last record to the report of its loss, in order and apart from each other.
func findGaps(transitions []transition) (gaps []gap) {
	latest := map[int16]uint64{}
	for _, t := range transitions {
		if t.kind == lost {
			from := latest[t.cpu]
			if t.cpu == model.Unknown && len(latest) > 0 {
				from = slices.Min(slices.Collect(maps.Values(latest)))
			}
			for len(gaps) > 0 && gaps[len(gaps)-1].to >= from {
				from, gaps = min(from, gaps[len(gaps)-1].from), gaps[:len(gaps)-1]
			}
			gaps = append(gaps, gap{from, t.time})
		}
		if t.cpu != model.Unknown {
			latest[t.cpu] = t.time
		}
	}
	return gaps
}

func (f *waitFinder) follow(t *transition) {
	id := cmp.Or(f.outerID[t.tid], t.tid)
	switch t.kind {
	case tracedSwitch:
		if t.tid > 0 && id != t.subject {
			f.outerID[t.tid] = t.subject
		}
		f.leave(t.subject, t, t.sample)
		if f.endsAtNext {
			f.arrive(t.next, t.time)
		}
	case countedSwitch:
		f.leave(id, t, t.sample)
	case switchedOut:
		wait, isOpen := f.open[id]
		if !isOpen || wait.recorded {
			f.leave(id, t, -1)
			return
		}
		if wait.recorded = true; wait.Kind == model.Suspended {
			wait.Kind = t.wait
		}
		f.open[id] = wait
	case switchedIn:
		f.arrive(id, t.time)
	case wokenByThread, wokenByInterrupt, wokenUnseen:
		wait, isOpen := f.open[t.subject]
		if !isOpen || wait.Woken != 0 || wait.Kind == model.WaitingForCPU {
			return
		}
		if wait.Woken = t.time; t.kind != wokenUnseen {
			waking := f.recording.Samples.At(int(t.sample))
			wait.Waker = model.Waker{Known: true, Interrupt: t.kind == wokenByInterrupt, Thread: waking.Thread, Stack: waking.Stack}
		}
		f.open[t.subject] = wait
	case forked: // the id may be that of a thread that has ended
		delete(f.open, id)
		delete(f.exited, id)
		delete(f.outerID, t.tid)
	case exited:
		f.exited[id] = true
	}
}

func (f *waitFinder) leave(id int32, t *transition, sample int32) {
	if earlier, isOpen := f.open[id]; isOpen {
		if f.isAcrossGap(earlier.Start, t.time) {
			f.acrossGaps++
		} else {
			f.unpaired++
		}
		delete(f.open, id)
	}
	if id > 0 && t.wait != model.NotWaiting { // the idle task does not wait
		f.open[id] = openWait{model.OffCPU{Start: t.time, Kind: t.wait}, sample, sample < 0}
	}
}

func (f *waitFinder) arrive(id int32, time uint64) {
	open, isOpen := f.open[id]
	if !isOpen {
		return
	}
	delete(f.open, id)
	wait := open.OffCPU
	switch wait.Woken, wait.End = cmp.Or(wait.Woken, time), time; {
	case f.isAcrossGap(wait.Start, wait.End) || wait.Length() < 0:
		f.acrossGaps++
	case open.sample < 0:
		f.stackless.add(wait.Length())
	default:
		sample := f.recording.Samples.At(int(open.sample))
		sample.Labels = f.recording.Annotate(model.Annotation{Payload: f.recording.Annotation(sample).Payload, OffCPU: &wait})
		f.found++
	}
}

// isAcrossGap reports whether a thread may have run between two times without a record of it.
func (f *waitFinder) isAcrossGap(start, end uint64) bool {
	next := sort.Search(len(f.gaps), func(i int) bool { return f.gaps[i].to > start })
	return next < len(f.gaps) && f.gaps[next].from < end
}

// selectiveOption finds the options of perf record that leave some of a thread's switches out.
var selectiveOption = regexp.MustCompile(` (-[agq]*C|--cpu\b|--filter\b|--exclude-perf\b)`)

func (f *waitFinder) report() {
	warn := func(kind finding.Kind, left tally) {
		if left.count > 0 {
			f.recording.Warnings.Add(finding.Finding{Kind: kind, Count: left.count, At: left.nanoseconds / 1e6, Total: f.found})
		}
	}
	warn(finding.WaitsUnpaired, tally{count: f.unpaired})
	warn(finding.WaitsAcrossGaps, tally{count: f.acrossGaps})
	warn(finding.WaitsWithoutStacks, f.stackless)
	if f.found == 0 {
		return
	}
	warn(finding.WaitsUnfinished, f.unfinished)
	options, _, _ := strings.Cut(f.recording.Facts.CommandLine, " -- ")
	if selectiveOption.MatchString(options) {
		f.recording.Warnings.Add(finding.Finding{Kind: finding.WaitsSelective})
	}
}

// annotateSummedWaits is findWaits for an event of perf record --off-cpu. A sample is taken as its wait ends, or else has no time.
func annotateSummedWaits(r *model.Recording, event uint16) {
	for _, chunk := range r.Samples.Chunks() {
		for i := range chunk {
			if s := &chunk[i]; s.Event == event && s.Weight > 0 {
				end := max(s.Time, uint64(s.Weight))
				s.Labels = r.Annotate(model.Annotation{OffCPU: &model.OffCPU{Start: end - uint64(s.Weight), Woken: end, End: end, Kind: model.Suspended}})
			}
		}
	}
}

// setCPUTimes chooses the events that stand for time on a processor: a clock, or else each kind of core's cycles.
func (t *eventTable) setCPUTimes(r *model.Recording, indexes []uint16) {
	for i, e := range t.list {
		if e.sampled && e.kind == softwareEvent && e.config <= taskClock && r.Events[indexes[i]].Unit == "nanoseconds" {
			r.Events[indexes[i]].CPUTime = 1
			return
		}
	}
	const modes = 0b111 << 4 // the flags that exclude user code, the kernel or the hypervisor
	seen := map[[2]uint64]bool{}
	for i, e := range t.list {
		key := [2]uint64{e.config, e.flags & modes}
		// At a frequency, the kernel sets the period to what the processor gets through between two samples.
		if e.sampled && e.kind == hardwareEvent && e.config&math.MaxUint32 == 0 && e.flags&flagFrequency != 0 && e.period > 0 && !seen[key] {
			r.Events[indexes[i]].CPUTime, seen[key] = 1e9/float64(e.period)/float64(medianWeight(&r.Samples, indexes[i])), true
		}
		if len(seen) == maxCycleEvents {
			return
		}
	}
}

const maxCycleEvents = 8

func medianWeight(samples *model.Samples, event uint16) int64 {
	var weights []int64
	for _, chunk := range samples.Chunks() {
		for i := range chunk {
			if chunk[i].Event == event {
				weights = append(weights, chunk[i].Weight)
			}
		}
	}
	slices.Sort(weights)
	return max(weights[len(weights)/2], 1)
}

// addWaits annotates the samples from which time off the processor is derived. Indexes has each event's among the recording's.
func (t *sampleTable) addWaits(ctx context.Context, indexes []uint16) error {
	found, err := t.switches.findWaits(ctx, t.recording)
	if at := slices.IndexFunc(t.events.list, func(e *event) bool { return e.sampled && e.isOffCPU() }); at >= 0 && !found {
		annotateSummedWaits(t.recording, indexes[at])
		found = true
	}
	if found {
		t.events.setCPUTimes(t.recording, indexes)
	}
	return err
}
