package view

import (
	"context"
	"iter"
	"math"
	"reflect"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// A Selection is the samples that a Query lets through, summed by stack.
type Selection struct {
	*Index
	Query Query
	Event int // index in Events
	sums

	filter
	rewriter *rewriter

	functions   *FunctionTable
	summary     *Summary
	trees       [2]*Tree // by Direction
	processTree *Tree
	waits       *Selection // see onlyWaits

	// These are set by UseScrubbed.
	unscrubbed *model.Profile
	phrases    []string
}

// sums is what the pass over the samples gives.
type sums struct {
	Total   int64 // the weight of the selected samples
	Samples int64 // how many they are, in the sense of Noun

	byStack  []tally
	byThread []tally // for the timeline, so whatever the query says of threads and times
	inRange  []int64 // by thread: the weight within the query's times
	idle     int64   // the weight of the idle samples that pass every other filter
}

type summed struct {
	query Query
	sums
}

type tally struct{ weight, samples int64 }

func (t *tally) add(weight, samples int64) {
	t.weight += weight
	t.samples += samples
}

// A filter is a Query as tables, for the loop over samples.
type filter struct {
	threads  []threadVerdict
	labels   []bool
	stacks   []bool // nil lets all through
	from, to uint64 // both inclusive
}

type threadVerdict struct {
	passes bool
	idle   bool // it is idle, and nothing else keeps it from passing
}

// Select runs one query. To run several on a profile, keep an Index.
func Select(ctx context.Context, p *model.Profile, q Query) (*Selection, error) {
	return NewIndex(p).Select(ctx, q)
}

// Filter is Select without the pass over the samples, for a caller that makes its own. The selection has no totals, stacks or tables.
func Filter(ctx context.Context, p *model.Profile, q Query) (*Selection, error) {
	return NewIndex(p).compile(ctx, q)
}

// Select runs a query, in one pass over the samples.
func (x *Index) Select(ctx context.Context, q Query) (*Selection, error) {
	s, err := x.compile(ctx, q)
	if err != nil {
		return nil, err
	}
	x = s.Index
	if last := x.latest; last != nil && reflect.DeepEqual(last.query, q.forSamples()) {
		s.sums = last.sums
		return s, nil
	}
	x.latest = nil
	s.byStack, s.byThread = make([]tally, x.Profile.Stacks.Len()), make([]tally, len(x.Profile.Threads))
	s.inRange = make([]int64, len(x.Profile.Threads))
	for first, chunk := range x.Profile.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		s.add(first, chunk, s.values(first))
	}
	x.latest = &summed{q.forSamples(), s.sums}
	return s, nil
}

func (x *Index) compile(ctx context.Context, q Query) (s *Selection, err error) {
	if err := q.validate(); err != nil {
		return nil, err
	}
	q, m, err := x.Recorded().resolve(q)
	if err != nil {
		return nil, err
	}
	if x, err = x.Recorded().derive(ctx, m); err != nil {
		return nil, err
	}
	p := x.Profile
	if s = (&Selection{Index: x, Query: q}); x.recorded == nil {
		s.Event = m.event
	}
	if s.rewriter, err = x.rewriterFor(ctx, q.Rewrite); err != nil {
		return nil, err
	}

	s.threads = make([]threadVerdict, len(p.Threads))
	for i := range p.Threads {
		chosen, idle := q.passesThread(&p.Threads[i]), p.Threads[i].Idle
		s.threads[i] = threadVerdict{chosen && (!idle || !q.HideIdle), chosen && idle}
	}
	s.labels = make([]bool, len(p.LabelSets))
	for i, labels := range p.LabelSets {
		s.labels[i] = q.passesLabels(labels)
	}
	if err := s.filterFields(ctx); err != nil {
		return nil, err
	}
	s.stacks = s.rewriter.passes
	if q.Space != AnySpace {
		stacks := make([]bool, p.Stacks.Len())
		for id, inKernel := range x.kernelStacks() {
			stacks[id] = (inKernel != 0) == (q.Space == KernelSpace) && (s.stacks == nil || s.stacks[id])
		}
		s.stacks = stacks
	}
	s.to = math.MaxUint64
	if p.Timed && q.From > 0 {
		s.from = x.clockAt(q.From)
	}
	if p.Timed && q.To > 0 {
		s.to = max(x.clockAt(q.To), 1) - 1
	}
	return s, nil
}

// clockAt turns seconds since the first sample into a time on the recorder's clock.
func (x *Index) clockAt(seconds float64) uint64 {
	start, _ := x.Span()
	offset := uint64(math.Round(min(seconds*1e9, 1<<63)))
	return start + min(offset, math.MaxUint64-start)
}

// values returns the event's weights from a sample on, or nil if each sample has its own event and weight.
func (s *Selection) values(first int) []int64 {
	if s.Profile.Samples.Values == nil {
		return nil
	}
	return s.Profile.Samples.Values[s.Event][first:]
}

// weigh returns the weight of sample i of a chunk, and whether it counts for an event.
// A pprof sample whose value is zero, such as memory that was freed again, does not.
func weigh(sample *model.Sample, values []int64, i, event int) (int64, bool) {
	if values != nil {
		return values[i], values[i] != 0
	}
	return sample.Weight, int(sample.Event) == event
}

func (f *filter) passes(sample *model.Sample) bool {
	return f.threads[sample.Thread].passes && sample.Time >= f.from && sample.Time <= f.to &&
		f.labels[sample.Labels] && (f.stacks == nil || f.stacks[sample.Stack])
}

func (s *Selection) add(first int, chunk []model.Sample, values []int64) {
	threads, labels, stacks, from, to := s.threads, s.labels, s.stacks, s.from, s.to
	event, byStack, byThread, inRange := s.Event, s.byStack, s.byThread, s.inRange
	var all tally
	var idle int64
	isCounted := s.counting >= 0
	for i := range chunk {
		sample := &chunk[i]
		weight, counts := weigh(sample, values, i, event)
		if !counts || !labels[sample.Labels] || stacks != nil && !stacks[sample.Stack] {
			continue
		}
		byThread[sample.Thread].add(weight, 1)
		if sample.Time < from || sample.Time > to {
			continue
		}
		inRange[sample.Thread] += weight
		thread := threads[sample.Thread]
		if thread.idle {
			idle += weight
		}
		if thread.passes {
			count := int64(1)
			if isCounted {
				count = s.count(first + i)
			}
			byStack[sample.Stack].add(weight, count)
			all.add(weight, count)
		}
	}
	s.idle += idle
	s.Total += all.weight
	s.Samples += all.samples
}

// Passes reports whether a sample passes every filter but the event, for exports that hold all events.
func (s *Selection) Passes(i int) bool { return s.passes(s.Profile.Samples.At(i)) }

// Includes reports whether a sample is selected. Profile.Samples.Weight(i, s.Event) is then its weight.
func (s *Selection) Includes(i int) bool {
	_, counts := weigh(s.Profile.Samples.At(i), s.values(i), 0, s.Event)
	return counts && s.Passes(i)
}

// A Weighed is a selected sample, with its weight for the selection's event.
type Weighed struct {
	Stack  model.StackID
	Thread uint32
	Weight int64
}

// AppendSelected appends the selected samples of one of the profile's chunks.
func (s *Selection) AppendSelected(selected []Weighed, first int, chunk []model.Sample) []Weighed {
	values := s.values(first)
	for i := range chunk {
		sample := &chunk[i]
		if weight, counts := weigh(sample, values, i, s.Event); counts && s.passes(sample) {
			selected = append(selected, Weighed{sample.Stack, sample.Thread, weight})
		}
	}
	return selected
}

// Stacks yields each stack that has selected samples, with their weight.
func (s *Selection) Stacks() iter.Seq2[model.StackID, int64] {
	return func(yield func(model.StackID, int64) bool) {
		for id, tally := range s.byStack {
			if tally.samples > 0 && !yield(model.StackID(id), tally.weight) {
				return
			}
		}
	}
}

// eachStack visits the stacks that have selected samples, unless the work is cancelled.
func (s *Selection) eachStack(ctx context.Context, visit func(model.StackID, tally)) error {
	for id, tally := range s.byStack {
		if err := checkEvery(ctx, id); err != nil {
			return err
		}
		if tally.samples > 0 {
			visit(model.StackID(id), tally)
		}
	}
	return nil
}

// Share returns a weight as a part of the selection, from 0 to 1.
func (s *Selection) Share(weight int64) float64 { return ratio(weight, s.Total) }

func ratio(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Name returns a function's name as the query wants it: in full, or short.
func (s *Selection) Name(id model.FunctionID) string {
	if s.Query.ShortNames {
		return s.shortName(id)
	}
	return s.Profile.Functions[id].Name
}

// oneIf compiles to no branch.
func oneIf(condition bool) (one int64) {
	if condition {
		one = 1
	}
	return one
}
