package view

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// waitKinds is a set of them.
type waitKinds [model.NumberOfWaitKinds]bool

var allWaitKinds = waitKinds{model.Sleeping: true, model.WaitingForIO: true, model.WaitingForCPU: true, model.Suspended: true}

var waitPhrases = [model.NumberOfWaitKinds]string{
	model.Sleeping: "sleeping", model.WaitingForIO: "waiting for I/O", model.WaitingForCPU: "waiting for a processor", model.Suspended: "blocked",
}

// WaitPhrase puts a kind of wait into words.
func WaitPhrase(kind model.WaitKind) string { return waitPhrases[kind] }

func waitKindNamed(name string) model.WaitKind {
	for kind := range model.WaitKind(model.NumberOfWaitKinds) {
		if kind.String() == strings.ToLower(strings.TrimSpace(name)) {
			return kind
		}
	}
	return model.NotWaiting
}

// parseWaitKinds reads a Query's Wait, for a recording that has some kinds.
func parseWaitKinds(list string, recorded waitKinds) (kinds waitKinds, err error) {
	if list == "" {
		return allWaitKinds, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		switch kind := waitKindNamed(name); {
		case kind == model.NotWaiting:
			return kinds, fmt.Errorf("a kind of wait is sleep, io, cpu or blocked, not %q", name)
		case kind == model.Suspended:
			kinds[model.Sleeping], kinds[model.WaitingForIO], kinds[kind] = true, true, true
		case kind != model.WaitingForCPU && recorded[model.Suspended]:
			return kinds, fmt.Errorf("only sched:sched_switch tells sleep from io; in this recording both are %q", model.Suspended)
		default:
			kinds[kind] = true
		}
	}
	return kinds, nil
}

func describeWaitKinds(list string) string {
	var phrases []string
	for name := range strings.SplitSeq(list, ",") {
		phrases = append(phrases, WaitPhrase(waitKindNamed(name)))
	}
	return strings.Join(phrases, " or ")
}

// WaitKinds returns the kinds of wait that the recording has.
func (x *Index) WaitKinds() (kinds []model.WaitKind) {
	for kind, has := range x.annotations().kinds {
		if has {
			kinds = append(kinds, model.WaitKind(kind))
		}
	}
	return kinds
}

// addWaits gives a derived profile a sample for each wait, or for the part of it that the measure asks for.
func (x *Index) addWaits(ctx context.Context, to *model.Profile, m measure) error {
	from, ownAnnotations := x.Profile, false
	to.Events = []model.Event{{Name: m.name, Unit: "nanoseconds", CPUTime: 1}}
	start, end := uint64(0), uint64(math.MaxUint64)
	if m.from > 0 {
		start = x.clockAt(m.from)
	}
	if m.to > 0 {
		end = x.clockAt(m.to)
	}
	return x.eachSample(ctx, func(s model.Sample) {
		whole := from.Annotation(&s).OffCPU
		if whole == nil {
			if s.Weight, s.Event = runningTime(from, &s), 0; s.Weight > 0 && m.name == WallTime {
				to.Samples.Append(s)
			}
			return
		}
		part := partOf(*whole, m.kinds, start, end)
		if part.Length() <= 0 || whole.Start == 0 && m.from+m.to > 0 {
			return
		}
		if part != *whole {
			if !ownAnnotations {
				to.Annotations, ownAnnotations = slices.Clone(from.Annotations), true
			}
			to.Annotations[s.Labels].OffCPU = new(part)
		}
		if s.Weight, s.Event = part.Length(), 0; from.Timed {
			s.Time = part.Start
		}
		to.Samples.Append(s)
	})
}

// partOf returns the part of a wait that is of some kinds and lies between two times. It may have no length.
func partOf(w model.OffCPU, kinds waitKinds, from, to uint64) model.OffCPU {
	if !kinds[w.Kind] {
		from = max(from, w.Woken)
	}
	if !kinds[model.WaitingForCPU] {
		to = min(to, w.Woken)
	}
	w.Start = max(w.Start, from)
	if w.End = max(min(w.End, to), w.Start); w.Woken <= w.Start {
		w.Kind, w.Woken = model.WaitingForCPU, w.End
	}
	w.Woken = min(w.Woken, w.End)
	return w
}

// eachSelected visits the selected samples with their waits. That is nil for time on a processor.
func (s *Selection) eachSelected(ctx context.Context, visit func(model.Sample, *model.OffCPU)) error {
	return s.eachSample(ctx, func(sample model.Sample) {
		if s.passes(&sample) {
			visit(sample, s.Profile.Annotation(&sample).OffCPU)
		}
	})
}

// TimeByKind returns the weight of a selection of waits by their kind. NotWaiting has the time on a processor.
func (s *Selection) TimeByKind(ctx context.Context) (times [model.NumberOfWaitKinds]int64, err error) {
	err = s.eachSelected(ctx, func(sample model.Sample, wait *model.OffCPU) {
		if wait == nil {
			times[model.NotWaiting] += sample.Weight
			return
		}
		times[wait.Kind] += int64(wait.Woken - wait.Start)
		times[model.WaitingForCPU] += int64(wait.End - wait.Woken)
	})
	return times, err
}

// Waiting returns how much of each box of the tree's flame graph is time off the processor, or nil unless the event is wall time.
func (t *Tree) Waiting(ctx context.Context, boxes []Box) ([]int64, error) {
	s := t.selection
	if s.measure.name != WallTime || !s.measure.waits {
		return nil, nil
	}
	waits, err := s.onlyWaits(ctx)
	if err != nil {
		return nil, err
	}
	makeTree := waits.Tree
	if t == s.processTree {
		makeTree = waits.FlameTree
	}
	other, err := makeTree(ctx, t.direction)
	if err != nil {
		return nil, err
	}
	waiting, twins := make([]int64, len(boxes)), make([]*Node, len(boxes))
	twins[0], waiting[0] = other.Root, other.Root.Total
	children := map[Key]*Node{} // of the twin of the current parent
	for i := 1; i < len(boxes); i++ {
		if err := checkEvery(ctx, i); err != nil {
			return nil, err
		}
		if parent := boxes[i].Parent; parent != boxes[i-1].Parent { // siblings lie side by side
			if children = map[Key]*Node{}; twins[parent] != nil {
				for _, child := range other.Children(twins[parent]) {
					children[child.Key] = child
				}
			}
		}
		if twins[i] = children[boxes[i].Key]; twins[i] != nil {
			waiting[i] = twins[i].Total
		}
	}
	return waiting, nil
}

// onlyWaits returns the selection without its time on a processor. It serves only to make trees, with the same roots.
func (s *Selection) onlyWaits(ctx context.Context) (*Selection, error) {
	if s.waits != nil {
		return s.waits, nil
	}
	waits := &Selection{Index: s.Index, Query: s.Query, sums: s.sums, filter: s.filter, rewriter: s.rewriter}
	waits.Total, waits.byStack, waits.labels = 0, make([]tally, len(s.byStack)), make([]bool, len(s.labels))
	for id, a := range s.Profile.Annotations {
		waits.labels[id] = s.labels[id] && a.OffCPU != nil
	}
	err := waits.eachSelected(ctx, func(sample model.Sample, _ *model.OffCPU) {
		waits.byStack[sample.Stack].add(sample.Weight, 1)
		waits.Total += sample.Weight
	})
	if err == nil {
		s.waits = waits
	}
	return waits, err
}

// States is Activity for a derived event. Each bucket has a number for each model.WaitKind, with NotWaiting for running:
// how many threads were in that state, on average.
func (t *Timeline) States(ctx context.Context, from, to float64, buckets, first, count int) ([]float32, error) {
	const kinds = model.NumberOfWaitKinds
	s := t.selection
	count = max(min(count, len(t.Tracks)-first), 0)
	states := make([]float32, (1+count)*buckets*kinds)
	start, end := s.clockAt(from), s.clockAt(to)
	if end <= start {
		return states, nil
	}
	// A span is a step up at its start and a step down at its end, so that a long one costs no more than a short one.
	steps, scale := make([]float64, (1+count)*(buckets+2)*kinds), float64(buckets)/float64(end-start)
	step := func(thread uint32, kind model.WaitKind, time uint64, height float64) {
		bucket, within := math.Modf(min(float64(min(max(time, start), end)-start)*scale, float64(buckets)))
		for i, track := range [3]int32{0, t.tracksOf[thread][0], t.tracksOf[thread][1]} {
			row := 0
			if i > 0 {
				if row = 1 + int(track) - first; track < 0 || row < 1 || row > count {
					continue
				}
			}
			at := (row*(buckets+2)+int(bucket))*kinds + int(kind)
			steps[at], steps[at+kinds] = steps[at]+height*(1-within), steps[at+kinds]+height*within
		}
	}
	span := func(thread uint32, kind model.WaitKind, from, to uint64) {
		step(thread, kind, from, 1)
		step(thread, kind, to, -1)
	}
	err := s.eachSelected(ctx, func(sample model.Sample, wait *model.OffCPU) {
		switch {
		case sample.Time == 0:
		case wait == nil:
			span(sample.Thread, model.NotWaiting, sample.Time-min(uint64(sample.Weight), sample.Time), sample.Time)
		default:
			span(sample.Thread, wait.Kind, wait.Start, wait.Woken)
			span(sample.Thread, model.WaitingForCPU, wait.Woken, wait.End)
		}
	})
	for row := range 1 + count {
		var level [kinds]float64
		for i := range buckets * kinds {
			level[i%kinds] += steps[row*(buckets+2)*kinds+i]
			states[row*buckets*kinds+i] = float32(max(level[i%kinds], 0))
		}
	}
	return states, err
}

// MeasuresWaits reports whether the timeline is of a derived event, and so has States.
func (t *Timeline) MeasuresWaits() bool { return t.selection.MeasuresWaits() }

// tracepointOfWaits returns the format of the samples at which waits start, or nil. Wall time has samples without one.
func (x *Index) tracepointOfWaits(event string) *model.Tracepoint {
	if event == WallTime {
		return nil
	}
	return x.annotations().ofWaits
}
