package page

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A Field is one of a tracepoint's.
type Field struct {
	Name    string `json:"name"`
	Numeric bool   `json:"numeric"`
	Unit    string `json:"unit"` // empty if it cannot be the weight
}

// A WaitKind is one choice of the filter on waits.
type WaitKind struct {
	Name   string `json:"name"`
	Phrase string `json:"phrase"`
	Series int    `json:"series"` // its place among the numbers of a timeline's bucket
}

// describeEvents adds the derived events to an overview, and what each event can be filtered and weighed by.
func describeEvents(o *Overview, x *view.Index) {
	for _, derived := range x.DerivedEvents() {
		at := slices.IndexFunc(o.Events, func(e Event) bool { return e.Name == derived.Name })
		if at < 0 {
			at, o.Events = len(o.Events), append(o.Events, Event{Name: derived.Name, Unit: "nanoseconds", Samples: derived.Samples, Derived: true})
		}
		o.Events[at].Waits = true
	}
	for i := range o.Events {
		event := &o.Events[i]
		for _, f := range x.Fields(event.Name) {
			field := Field{Name: f.Name, Numeric: f.IsNumeric()}
			if f.Type == model.NumberField && !event.Waits {
				field.Unit = view.FieldUnit(event.Name, f.Name)
			}
			event.Fields = append(event.Fields, field)
		}
	}
	for _, kind := range x.WaitKinds() {
		o.WaitKinds = append(o.WaitKinds, WaitKind{kind.String(), view.WaitPhrase(kind), int(kind)})
	}
	o.FirstEvent, o.Wakers = x.FirstEvent(), x.HasWakers()
}

// A Waker is who ended some waits. Shares are of the whole selection.
type Waker struct {
	Name   string       `json:"name"`
	Share  float64      `json:"share"`
	Waits  int64        `json:"waits"`
	Stacks []WakerStack `json:"stacks"` // the heaviest few
	More   int          `json:"more"`   // how many more stacks there are
}

// A WakerStack is from where, leaf first.
type WakerStack struct {
	Share  float64      `json:"share"`
	Frames []WakerFrame `json:"frames"`
}

// A WakerFrame is one function of it.
type WakerFrame struct {
	Name
	Traits view.Traits `json:"traits"`
	File   string      `json:"file"`
	Line   int32       `json:"line"`
}

// Wakers is the heaviest of those who ended the waits under a function.
type Wakers struct {
	Rows[Waker]
	Unknown float64 `json:"unknown"` // the share of the waits that have no known waker
}

// GetWakers returns who ended the waits whose stacks hold the request's function.
func GetWakers(ctx context.Context, s Scene) (Wakers, error) {
	const maxStacks, maxFrames = 3, 128
	selection, err := s.selected(ctx)
	if err != nil {
		return Wakers{}, err
	}
	wakers, rest, err := selection.Wakers(ctx, append([]model.FunctionID{}, selection.Find(s.Function)...))
	return Wakers{window(wakers, s.Request, func(w view.Waker) Waker {
		row := Waker{Name: w.Name, Share: selection.Share(w.Weight), Waits: w.Waits, More: max(len(w.Stacks)-maxStacks, 0)}
		for _, stack := range w.Stacks[:len(w.Stacks)-row.More] {
			frames := []WakerFrame{}
			for _, f := range stack.Frames[:min(len(stack.Frames), maxFrames)] {
				frames = append(frames, WakerFrame{nameOf(selection, f.Function), f.Traits, f.File, f.Line})
			}
			row.Stacks = append(row.Stacks, WakerStack{selection.Share(stack.Weight), frames})
		}
		return row
	}), selection.Share(rest)}, err
}
