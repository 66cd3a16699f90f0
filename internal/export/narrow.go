package export

import (
	"cmp"
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// narrow returns a profile of just the selected samples, with their stacks rewritten. Its tables hold only what
// those use, in order of first use, so it carries nothing that was filtered out and nothing of the old tables' order.
func narrow(ctx context.Context, s *view.Selection, everyEvent bool) (*model.Profile, error) {
	from := s.Profile
	n := newNarrower(s)
	if everyEvent && from.Samples.Values != nil {
		n.to.Samples.Values = make([][]int64, len(from.Events))
	}
	if !everyEvent {
		n.to.Events, n.to.DefaultEvent = from.Events[s.Event:s.Event+1], 0
	}
	for i := range from.Samples.Len() {
		if i%4096 == 0 {
			if err := task.Check(ctx); err != nil {
				return nil, err
			}
		}
		if everyEvent && !s.Passes(i) || !everyEvent && !s.Includes(i) {
			continue
		}
		sample := *from.Samples.At(i)
		if !everyEvent {
			sample.Weight, _ = from.Samples.Weight(i, s.Event)
			sample.Event = 0
		}
		for event, values := range n.to.Samples.Values {
			n.to.Samples.Values[event] = append(values, from.Samples.Values[event][i])
		}
		sample.Stack = n.stack(sample.Stack)
		sample.Thread, _ = carry(n.threads, from.Threads, &n.to.Threads, sample.Thread)
		sample.Labels = n.labelSet(&sample)
		n.to.Samples.Append(sample)
	}
	n.addLogPlaces()
	n.carryProcesses()
	return n.to, nil
}

// narrowed is narrow for exports that also show names as the query wants them.
func (r request) narrowed(ctx context.Context, everyEvent bool) (*view.Selection, error) {
	p, err := narrow(ctx, r.Selection, everyEvent)
	if err != nil {
		return nil, err
	}
	return view.Select(ctx, p, view.Query{ShortNames: r.Query.ShortNames})
}

type narrower struct {
	selection *view.Selection
	from, to  *model.Profile

	// By old id: the new one plus one.
	stacks, threads, labels, modules, mappings, functions, wholePlaces []uint32

	// A rewrite can keep some of a place's frames, and not the same ones in every stack.
	parts      intern.Lists[uint64]
	partPlaces []model.LocationID

	frames []view.Frame
	places []model.LocationID
}

func newNarrower(s *view.Selection) *narrower {
	from := s.Profile
	to := &model.Profile{Capture: from.Capture, Name: title(from), Slide: from.Slide, Mentioned: from.Mentioned}
	to.Text, to.Saved.Filters = s.Text(), s.Filters()
	to.Threads, to.LabelSets, to.Annotations, to.Samples, to.Stacks = nil, nil, nil, model.Samples{}, model.Stacks{}
	if from.Kind == model.Trace { // each frame of a text is a place of its own
		to.Places = make([]model.Place, 0, len(from.Places))
	}
	n := &narrower{
		selection: s, from: from, to: to,
		stacks: make([]uint32, from.Stacks.Len()), threads: make([]uint32, len(from.Threads)),
		labels: make([]uint32, len(from.LabelSets)), modules: make([]uint32, len(from.Modules)),
		mappings: make([]uint32, len(from.Mappings)), functions: make([]uint32, len(from.Functions)),
		wholePlaces: make([]uint32, len(from.Places)),
	}
	carry(n.labels, from.LabelSets, &to.LabelSets, uint32(0))
	n.module(0)
	n.mapping(0)
	return n
}

// carry returns an entry's id in a new table. If it had to add the entry, it returns that too.
func carry[T any, ID ~uint32](ids []uint32, from []T, to *[]T, id ID) (ID, *T) {
	if ids[id] != 0 {
		return ID(ids[id] - 1), nil
	}
	*to = append(*to, from[id])
	ids[id] = uint32(len(*to))
	return ID(len(*to) - 1), &(*to)[len(*to)-1]
}

func (n *narrower) module(id model.ModuleID) model.ModuleID {
	id, _ = carry(n.modules, n.from.Modules, &n.to.Modules, id)
	return id
}

func (n *narrower) mapping(id model.MappingID) model.MappingID {
	id, added := carry(n.mappings, n.from.Mappings, &n.to.Mappings, id)
	if added != nil {
		added.Module = n.module(added.Module)
	}
	return id
}

func (n *narrower) function(id model.FunctionID) model.FunctionID {
	id, added := carry(n.functions, n.from.Functions, &n.to.Functions, id)
	if added == nil {
		return id
	}
	if added.Module = n.module(added.Module); added.Group != 0 {
		group := n.function(added.Group)
		n.to.Functions[id].Group = group
	}
	return id
}

func (n *narrower) stack(id model.StackID) model.StackID {
	if n.stacks[id] == 0 {
		n.frames, n.places = n.selection.Frames(n.frames[:0], id), n.places[:0]
		start := 0
		for i, frame := range n.frames {
			if !frame.Inlined {
				n.places = append(n.places, n.place(n.frames[start:i+1]))
				start = i + 1
			}
		}
		end := n.from.Stacks.End(id)
		if end.Cut() && !n.selection.Cut(id) {
			end = model.AsRecorded
		}
		n.stacks[id] = uint32(n.to.Stacks.Intern(n.places, end)) + 1
	}
	return model.StackID(n.stacks[id] - 1)
}

func (n *narrower) place(kept []view.Frame) model.LocationID {
	id := kept[0].Place
	place := &n.from.Places[id]
	if len(kept) == len(place.Frames) {
		return n.wholePlace(id)
	}
	key, frames := []uint64{uint64(id)}, make([]model.Frame, len(kept))
	for i, frame := range kept {
		key, frames[i] = append(key, uint64(frame.Function)<<32|uint64(uint32(frame.Line))), frame.Frame
	}
	part := int(n.parts.Intern(key))
	if part == len(n.partPlaces) {
		n.partPlaces = append(n.partPlaces, n.addPlace(*place, frames))
	}
	return n.partPlaces[part]
}

func (n *narrower) wholePlace(id model.LocationID) model.LocationID {
	if place := &n.from.Places[id]; n.wholePlaces[id] == 0 {
		n.wholePlaces[id] = uint32(n.addPlace(*place, slices.Clone(place.Frames))) + 1
	}
	return model.LocationID(n.wholePlaces[id] - 1)
}

func (n *narrower) addPlace(place model.Place, frames []model.Frame) model.LocationID {
	place.Module, place.Mapping, place.Frames = n.module(place.Module), n.mapping(place.Mapping), frames
	for i := range frames {
		frames[i].Function = n.function(frames[i].Function)
	}
	n.to.Places = append(n.to.Places, place)
	return model.LocationID(len(n.to.Places) - 1)
}

// addLogPlaces keeps the frames that are in the text but in no stack, such as those of a dump's kernel log.
func (n *narrower) addLogPlaces() {
	if len(n.from.Text) == 0 {
		return
	}
	inStack := make([]bool, len(n.from.Places))
	for i := range n.from.Samples.Len() {
		for _, id := range n.from.Stacks.Locations(n.from.Samples.At(i).Stack) {
			inStack[id] = true
		}
	}
	var places []model.Place
	for id, place := range n.from.Places {
		if place.InputLine != 0 && !inStack[id] && n.to.Text[place.InputLine-1] != model.LeftOutLine {
			places = append(places, place)
		}
	}
	slices.SortStableFunc(places, func(a, b model.Place) int { return cmp.Compare(a.InputLine, b.InputLine) })
	for _, place := range places {
		n.addPlace(place, slices.Clone(place.Frames))
	}
}

// carryProcesses keeps what the profile says of the processes that are left.
func (n *narrower) carryProcesses() {
	kept := map[int32]bool{}
	for _, t := range n.to.Threads {
		kept[t.PID] = true
	}
	n.to.Shifts = model.Shifts{}
	for key, shift := range n.from.Shifts {
		if mapping := n.mappings[key.Mapping]; mapping != 0 && kept[key.PID] {
			n.to.Shifts[model.Shifted{PID: key.PID, Mapping: model.MappingID(mapping - 1)}] = shift
		}
	}
	for i := range n.to.Modules {
		m := &n.to.Modules[i]
		m.PIDs = slices.DeleteFunc(slices.Clone(m.PIDs), func(pid int32) bool { return !kept[pid] })
	}
}
