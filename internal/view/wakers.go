package view

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// A Waker is a thread that ended some of the selected waits, or all interrupts together.
type Waker struct {
	Name   string // such as "worker 4711"
	Weight int64  // of those waits
	Waits  int64
	Stacks []WakerStack // heaviest first
}

// A WakerStack is a path of functions from which waits were ended. No rewrite applies to it.
type WakerStack struct {
	Frames []WakerFrame // leaf first
	Weight int64
}

// A WakerFrame has the position of the heaviest of the stacks that share the path.
type WakerFrame struct {
	model.Frame
	Traits Traits
}

// HasWakers reports whether the recording says who ended any wait.
func (x *Index) HasWakers() bool { return x.annotations().wakers }

// Wakers returns who ended the selected waits that pass through some functions, or all of them if that is nil.
// The heaviest come first. The rest is the weight of the waits that have no known waker.
func (s *Selection) Wakers(ctx context.Context, functions []model.FunctionID) (wakers []Waker, rest int64, err error) {
	if !s.MeasuresWaits() {
		return nil, 0, nil
	}
	const interrupts = -2 // in place of a thread's id
	type source struct {
		tid   int32
		stack model.StackID
	}
	var sources []source
	var sums []tally
	ids, names, passes := map[source]uint32{}, map[int32]string{interrupts: "interrupts"}, s.passesThrough(functions)
	err = s.eachSelected(ctx, func(sample model.Sample, wait *model.OffCPU) {
		if wait == nil || !passes(sample.Stack) {
			return
		}
		if !wait.Waker.Known {
			rest += sample.Weight
			return
		}
		from := source{interrupts, wait.Waker.Stack}
		if thread := &s.Profile.Threads[wait.Waker.Thread]; !wait.Waker.Interrupt {
			if from.tid = thread.TID; names[thread.TID] == "" {
				names[thread.TID] = thread.Comm + " " + strconv.Itoa(int(thread.TID))
			}
		}
		id := intern.Value(ids, &sources, from)
		if int(id) == len(sums) {
			sums = append(sums, tally{})
		}
		sums[id].add(sample.Weight, 1)
	})
	slices.SortStableFunc(sources, func(a, b source) int { return cmp.Compare(sums[ids[b]].weight, sums[ids[a]].weight) })

	var paths intern.Lists[uint32]
	var stackOf []int // by path
	wakerOf := map[int32]int{}
	for _, from := range sources {
		if _, known := wakerOf[from.tid]; !known {
			wakerOf[from.tid], wakers = len(wakers), append(wakers, Waker{Name: names[from.tid]})
		}
		w, sum, frames := &wakers[wakerOf[from.tid]], sums[ids[from]], s.wakerFrames(from.stack, from.tid == interrupts)
		key := []uint32{uint32(from.tid)}
		for _, frame := range frames {
			key = append(key, uint32(frame.Function))
		}
		path := int(paths.Intern(key))
		if path == len(stackOf) {
			stackOf, w.Stacks = append(stackOf, len(w.Stacks)), append(w.Stacks, WakerStack{Frames: frames})
		}
		w.Stacks[stackOf[path]].Weight += sum.weight
		w.Weight, w.Waits = w.Weight+sum.weight, w.Waits+sum.samples
	}
	for _, w := range wakers {
		slices.SortStableFunc(w.Stacks, func(a, b WakerStack) int { return cmp.Compare(b.Weight, a.Weight) })
	}
	slices.SortStableFunc(wakers, func(a, b Waker) int { return cmp.Compare(b.Weight, a.Weight) })
	return wakers, rest, err
}

// passesThrough returns a test for the stacks that hold one of some functions after the rewrite. Nil stands for any.
func (s *Selection) passesThrough(functions []model.FunctionID) func(model.StackID) bool {
	const unknown, passes, fails = 0, 1, 2
	verdicts := make([]uint8, s.Profile.Stacks.Len())
	var frames []Frame
	return func(stack model.StackID) bool {
		if verdicts[stack] == unknown && functions != nil {
			frames, verdicts[stack] = s.Frames(frames[:0], stack), fails
			if slices.ContainsFunc(frames, func(f Frame) bool { return slices.Contains(functions, s.Shown(f.Function)) }) {
				verdicts[stack] = passes
			}
		}
		return verdicts[stack] != fails
	}
}

// wakerFrames ends an interrupt's stack at its entry, since the code that it interrupted had no part in the waking.
func (s *Selection) wakerFrames(stack model.StackID, interrupt bool) (frames []WakerFrame) {
	p := s.Profile
	for _, id := range p.Stacks.Locations(stack) {
		place := &p.Places[id]
		if interrupt && place.Flags&model.InKernel == 0 {
			break
		}
		for i, site := range s.sitesOf(id) {
			frame := WakerFrame{place.Frames[i], site.traits &^ system}
			frame.Function = site.function
			frames = append(frames, frame)
		}
		if interrupt && printed.Interrupts(p.Functions[frames[len(frames)-1].Function].Symbol) {
			break
		}
	}
	return frames
}
