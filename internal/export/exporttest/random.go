package exporttest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// Random draws a sampled profile of one event whose names come from a generator.
func Random(t *rapid.T, names *rapid.Generator[string]) *model.Profile {
	upTo := func(n int) int { return rapid.IntRange(0, n).Draw(t, "number") }
	name := func() string { return names.Draw(t, "name") }
	b := NewBuilder(model.Sampled, model.Event{Name: "cycles", Unit: "count"})
	b.Timed, b.Shifts = true, model.Shifts{}
	for i := range 1 + upTo(2) {
		b.Threads = append(b.Threads, model.Thread{PID: int32(1 + i), TID: int32(1 + i), Comm: name()})
		b.Shifts[model.Shifted{PID: int32(1 + upTo(i)), Mapping: model.MappingID(1 + i)}] = uint64(upTo(3)) << 32
		b.LabelSets = append(b.LabelSets, []model.Label{{Key: "k", Text: name()}})
		path := fmt.Sprintf("/%s/%d", name(), i)
		b.Module(uint64(i+1)<<20, model.ModuleStatus{Module: model.Module{Path: path, BuildID: fmt.Sprint(10 + i)}, Next: finding.Sentence(name())})
	}
	for i := range 1 + upTo(10) {
		calls := make([]Call, upTo(3))
		for j := range calls {
			calls[j] = Call{Name: name(), File: name(), Line: int32(upTo(50))}
		}
		b.Place(model.ModuleID(1+upTo(len(b.Modules)-2)), uint64(4+4*i), model.Flags(upTo(7)), calls...)
	}
	for range 1 + upTo(20) {
		stack := make([]model.LocationID, upTo(5))
		for i := range stack {
			stack[i] = model.LocationID(upTo(len(b.Places) - 1))
		}
		b.Sample(model.Sample{
			Time: uint64(1 + upTo(30)), Weight: int64(1 + upTo(1000)), CPU: int16(upTo(3) - 1),
			Thread: uint32(upTo(len(b.Threads) - 1)), Labels: uint32(upTo(len(b.LabelSets) - 1)),
		}, model.End(upTo(3)), stack...)
	}
	return b.Profile
}

// Renumbered returns a profile that says the same, with its tables in the opposite order.
func Renumbered(p *model.Profile) *model.Profile {
	q := *p
	q.Threads, q.Places, q.Functions = reversed(p.Threads, 0), reversed(p.Places, 0), reversed(p.Functions, 0)
	q.LabelSets, q.Modules, q.Mappings = reversed(p.LabelSets, 1), reversed(p.Modules, 1), reversed(p.Mappings, 1)
	for i := range q.Mappings {
		flip(&q.Mappings[i].Module, len(p.Modules), 1)
	}
	q.Shifts = model.Shifts{}
	for key, shift := range p.Shifts {
		flip(&key.Mapping, len(p.Mappings), 1)
		q.Shifts[key] = shift
	}
	for i := range q.Functions {
		flip(&q.Functions[i].Module, len(p.Modules), 1)
	}
	for i := range q.Places {
		place := &q.Places[i]
		flip(&place.Module, len(p.Modules), 1)
		flip(&place.Mapping, len(p.Mappings), 1)
		place.Frames = slices.Clone(place.Frames)
		for j := range place.Frames {
			flip(&place.Frames[j].Function, len(p.Functions), 0)
		}
	}
	q.Stacks, q.Samples = model.Stacks{}, model.Samples{Values: p.Samples.Values}
	for i := p.Stacks.Len() - 1; i >= 0; i-- {
		places := slices.Clone(p.Stacks.Locations(model.StackID(i)))
		for j := range places {
			flip(&places[j], len(p.Places), 0)
		}
		q.Stacks.Intern(places, p.Stacks.End(model.StackID(i)))
	}
	for i := range p.Samples.Len() {
		s := *p.Samples.At(i)
		flip(&s.Stack, p.Stacks.Len(), 0)
		flip(&s.Thread, len(p.Threads), 0)
		flip(&s.Labels, len(p.LabelSets), 1)
		q.Samples.Append(s)
	}
	return &q
}

func reversed[T any](table []T, fixed int) []T {
	table = slices.Clone(table)
	slices.Reverse(table[fixed:])
	return table
}

func flip[ID ~uint32](id *ID, count, fixed int) {
	if int(*id) >= fixed {
		*id = ID(count - 1 + fixed - int(*id))
	}
}

// Dump writes all of a profile as text, by way of reflection, so that a field added to the model appears by itself.
func Dump(p *model.Profile) string {
	var out strings.Builder
	rest := *p
	rest.Samples, rest.Stacks, rest.Sources = model.Samples{Values: p.Samples.Values}, model.Stacks{}, nil
	rest.Saved.Reopened, rest.Saved.Baseline, rest.KernelState = false, nil, nil
	if p.KernelState != nil {
		fmt.Fprintf(&out, "%+v\n", *p.KernelState)
	}
	rest.Annotations = nil
	fmt.Fprintln(&out, strings.ReplaceAll(fmt.Sprintf("%+v", rest), "} {", "}\n{"))
	for i := range p.Samples.Len() {
		s := p.Samples.At(i)
		fmt.Fprintf(&out, "%+v %v %s\n", *s, p.Stacks.Locations(s.Stack), p.Stacks.End(s.Stack))
		if a := p.Annotation(s); a != (model.Annotation{}) {
			fmt.Fprintf(&out, "%+v %q %+v\n", a.Tracepoint, a.Data, a.OffCPU)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(p.Sources)) {
		fmt.Fprintf(&out, "%s %q\n", path, p.Sources[path])
	}
	if p.Saved.Baseline != nil {
		out.WriteString("baseline: " + Dump(p.Saved.Baseline))
	}
	return out.String()
}
