package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// The events that are derived from a recording's own.
const (
	OffCPU   = "off-cpu"   // a sample for each wait
	WallTime = "wall-time" // those, and the samples of time on a processor
)

// A DerivedEvent is one that a recording allows.
type DerivedEvent struct {
	Name    string
	Samples int64
}

// annotated is what a profile's annotations allow.
type annotated struct {
	tracepoints     []*model.Tracepoint // by event
	ofWaits         *model.Tracepoint
	waits, running  int64 // samples
	kinds           waitKinds
	wakers          bool
	defaultHasWaits bool
}

func (x *Index) annotations() *annotated {
	if x = x.Recorded(); x.annotated != nil {
		return x.annotated
	}
	p := x.Profile
	a := &annotated{tracepoints: make([]*model.Tracepoint, len(p.Events))}
	for i := 0; i < p.Samples.Len() && len(p.Annotations) > 0; i++ {
		s := p.Samples.At(i)
		note := p.Annotation(s)
		a.tracepoints[s.Event] = cmp.Or(a.tracepoints[s.Event], note.Tracepoint)
		if wait := note.OffCPU; wait != nil {
			a.waits, a.wakers, a.ofWaits = a.waits+min(wait.Length(), 1), a.wakers || wait.Waker.Known, cmp.Or(a.ofWaits, note.Tracepoint)
			a.defaultHasWaits = a.defaultHasWaits || int(s.Event) == p.DefaultEvent
			a.kinds[wait.Kind] = true
			a.kinds[model.WaitingForCPU] = a.kinds[model.WaitingForCPU] || wait.Woken < wait.End
		} else if runningTime(p, s) > 0 {
			a.running++
		}
	}
	x.annotated = a
	return a
}

// runningTime returns the nanoseconds on a processor that a sample stands for.
func runningTime(p *model.Profile, s *model.Sample) int64 {
	if p.Threads[s.Thread].Idle {
		return 0
	}
	return int64(min(math.Round(float64(s.Weight)*p.Events[s.Event].CPUTime), 1<<62))
}

// Recorded returns the index of the profile as it was recorded, from which this one may be derived.
func (x *Index) Recorded() *Index { return cmp.Or(x.recorded, x) }

// DerivedEvents returns the events that a Query can choose beside the recording's own. A saved report may have them as its own.
func (x *Index) DerivedEvents() (events []DerivedEvent) {
	a := x.annotations()
	if a.waits > 0 {
		events = append(events, DerivedEvent{OffCPU, a.waits})
	}
	if a.waits > 0 && a.running > 0 {
		events = append(events, DerivedEvent{WallTime, a.waits + a.running})
	}
	return events
}

// FirstEvent returns the event to show first. Where that would be a count of switches, it is their time.
func (x *Index) FirstEvent() string {
	if derived := x.DerivedEvents(); x.annotations().defaultHasWaits {
		return derived[len(derived)-1].Name
	}
	return EventNames(x.Profile)[x.Profile.DefaultEvent]
}

// IsWaitEvent reports whether an event's name is that of a derived one.
func IsWaitEvent(name string) bool { return name == OffCPU || name == WallTime }

// MeasuresWaits reports whether the selection is of a derived event.
func (s *Selection) MeasuresWaits() bool { return s.measure.waits }

// A measure says how to derive a profile of one event from the recorded one. The zero value derives none.
type measure struct {
	name string

	waits    bool
	kinds    waitKinds
	from, to float64 // waits are cut to these times, as in a Query

	event  int // otherwise this event's samples are weighed by a field
	weight string
}

var errNoWaits = errors.New("the recording has no waits: record sched:sched_switch with -a or --switch-events, or use perf record --off-cpu")

// resolve names the event that a query implies, and says what to derive for it.
func (x *Index) resolve(q Query) (_ Query, m measure, err error) {
	p := x.Profile
	if q.Event == "" && IsWaitEvent(p.Events[p.DefaultEvent].Name) && x.annotations().waits > 0 {
		q.Event = p.Events[p.DefaultEvent].Name
	} else if q.Event == "" && q.Wait != "" {
		q.Event = OffCPU
	}
	fields, err := q.fieldNames()
	if err != nil {
		return q, m, err
	}
	name := strings.ToLower(q.Event)
	if IsWaitEvent(name) && (x.annotations().waits > 0 || !slices.Contains(EventNames(p), q.Event)) {
		q.Event = name
		m, err = x.measureWaits(q)
		return q, m, err
	}
	if q.Wait != "" {
		return q, m, fmt.Errorf("the kind of wait is a filter of %s and %s, not of %s", OffCPU, WallTime, q.Event)
	}
	if m.event, err = q.event(p); err != nil || len(fields) == 0 {
		return q, m, err
	}
	if tracepoints := x.annotations().tracepoints; q.Event == "" && !hasFields(tracepoints[m.event], fields) {
		if at := slices.IndexFunc(tracepoints, func(t *model.Tracepoint) bool { return hasFields(t, fields) }); at >= 0 {
			m.event = at
		}
	}
	q.Event = EventNames(p)[m.event]
	if q.Weight != "" {
		m.name, m.weight = q.Event, q.Weight
	}
	return q, m, q.checkFields(x.annotations().tracepoints[m.event])
}

func (x *Index) measureWaits(q Query) (m measure, err error) {
	a := x.annotations()
	switch {
	case a.waits == 0:
		return m, errNoWaits
	case q.Event == WallTime && a.running == 0 && !slices.Contains(EventNames(x.Profile), WallTime):
		return m, fmt.Errorf("%s needs samples of cpu-clock, or of cycles at a frequency, beside the waits", WallTime)
	case q.Weight != "":
		return m, fmt.Errorf("%s is weighed by time, and not by a field", q.Event)
	}
	m = measure{name: q.Event, waits: true}
	if x.Profile.Timed {
		m.from, m.to = q.From, q.To
	}
	if m.kinds, err = parseWaitKinds(q.Wait, a.kinds); err != nil || q.Where == "" {
		return m, err
	}
	return m, q.checkFields(x.tracepointOfWaits(q.Event))
}

// maxDerived is how many derived profiles an index keeps: the page asks about a time range, all times and all kinds in turn.
const maxDerived = 3

// derive returns the index of the profile that a measure makes.
func (x *Index) derive(ctx context.Context, m measure) (*Index, error) {
	if m.name == "" {
		return x, nil
	}
	at := slices.IndexFunc(x.derived, func(d *Index) bool { return d.measure == m })
	if at < 0 {
		p, like := *x.Profile, x
		p.Samples, p.DefaultEvent = model.Samples{}, 0
		p.Saved.Start, p.Saved.End = x.Span()
		fill := x.addWeighed
		if m.waits {
			fill = x.addWaits
		}
		if err := fill(ctx, &p, m); err != nil {
			return nil, err
		}
		if len(x.derived) > 0 {
			like = x.derived[0]
		}
		// What does not depend on the samples is shared, so that dragging across the timeline stays quick.
		d := &Index{
			Profile: &p, recorded: x, measure: m, counting: -1, sites: x.sites, firstSite: x.firstSite,
			shortNames: like.shortNames, keys: like.keys, inKernel: like.inKernel, rewriter: like.rewriter,
		}
		x.derived = append(x.derived[:min(len(x.derived), maxDerived-1)], d)
		at = len(x.derived) - 1
	}
	d := x.derived[at]
	x.derived = slices.Insert(slices.Delete(x.derived, at, at+1), 0, d)
	return d, nil
}

// eachSample visits copies of the samples, unless the work is cancelled.
func (x *Index) eachSample(ctx context.Context, visit func(model.Sample)) error {
	for _, chunk := range x.Profile.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return err
		}
		for _, sample := range chunk {
			visit(sample)
		}
	}
	return nil
}
