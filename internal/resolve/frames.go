package resolve

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/demangle"
)

// nameFrames gives every place its frames, or the reason why it has none.
func (r *resolver) nameFrames(ctx context.Context) error {
	unanswered := 0
	for _, calls := range r.answers {
		unanswered += score(calls == nil)
	}
	r.unnamed.Reserve(unanswered)
	r.profile.Functions = make([]model.Function, 0, unanswered+len(r.answers)/8)
	for i := range r.profile.Places {
		if i%4096 == 0 {
			if err := task.Check(ctx); err != nil {
				return err
			}
		}
		id, place := model.LocationID(i), &r.profile.Places[i]
		m := r.modules.list[place.Module]
		if calls := r.bestCalls(m, id); calls != nil {
			r.setFrames(place, calls)
			continue
		}
		m.unnamed = true
		place.Reason = r.reasonFor(m, place)
		place.Frames = append(r.room(1), model.Frame{Function: r.unnamedFunction(m, place)})
	}
	return nil
}

// bestCalls keeps the recording's own names. A file adds lines and inlined calls only where it names the same function.
func (r *resolver) bestCalls(m *module, id model.LocationID) []model.Call {
	found, given := r.answers[id], r.given(id)
	switch {
	case m.Kind == model.KernelCode && found == nil && len(given.Calls) == 0 && given.Symbol == "":
		m.hasGiven = true
		return []model.Call{{Symbol: m.Path}}
	case len(given.Calls) == 1 && found != nil && sameFunction(given.Calls[0], found[len(found)-1]):
		return found
	case len(given.Calls) > 0:
		m.hasGiven = true
		return given.Calls
	case found == nil && given.Symbol != "":
		m.hasGiven = true
		return []model.Call{{Symbol: given.Symbol}}
	}
	return found
}

func sameFunction(given, found model.Call) bool {
	return given.Symbol == found.Symbol || demangle.Short(given.Symbol) == demangle.Short(found.Symbol) || given.Symbol == demangle.Name(found.Symbol)
}

func (r *resolver) setFrames(place *model.Place, calls []model.Call) {
	place.Reason, place.Frames = model.Named, r.room(len(calls))
	for _, call := range calls {
		function := r.function(model.Function{Symbol: call.Symbol, Name: call.Name, Module: place.Module})
		place.Frames = append(place.Frames, model.Frame{Function: function, File: call.File, Line: int32(call.Line)})
		if call.Line != 0 {
			r.modules.list[place.Module].hasLines = true
		}
	}
}

// room returns an empty slice with space for n frames, cut from a larger allocation.
func (r *resolver) room(n int) []model.Frame {
	if len(r.frames) < n {
		r.frames = make([]model.Frame, max(n, min(len(r.profile.Places), 4096)))
	}
	frames := r.frames[:0:n]
	r.frames = r.frames[n:]
	return frames
}

// function interns a function, and demangles its name the first time.
func (r *resolver) function(f model.Function) model.FunctionID {
	m := r.modules.list[f.Module]
	if f.Name != "" && f.Name != m.readable(f.Symbol) {
		return intern.Value(r.renamed, &r.profile.Functions, f)
	}
	id, known := m.functions[f.Symbol]
	if !known {
		if m.functions == nil {
			m.functions = make(map[string]model.FunctionID, len(m.locations)/4)
		}
		id, f.Name = model.FunctionID(len(r.profile.Functions)), cmp.Or(m.readable(f.Symbol), "[unknown]")
		m.functions[f.Symbol], r.profile.Functions = id, append(r.profile.Functions, f)
	}
	return id
}

func (r *resolver) reasonFor(m *module, place *model.Place) model.Reason {
	switch {
	case m.id == 0 || place.Flags&model.Foreign != 0:
		return model.NoMapping
	case m.Kind.InKernel():
		return r.kernel.reasonFor(m)
	case m.object == nil:
		return m.reason
	case !isPlaced(r.profile.Mappings[place.Mapping]):
		return model.NoMapping
	}
	return model.NoSymbol
}

// unnamedFunction returns what stands for a frame without a name: its module and offset, or else its address.
func (r *resolver) unnamedFunction(m *module, place *model.Place) model.FunctionID {
	inModule := m.id != 0 && (place.Mapping != 0 && isPlaced(r.profile.Mappings[place.Mapping]) || m.base != 0)
	number := place.Address
	if inModule {
		number = place.Offset
	}
	foreign := place.Flags&model.Foreign != 0
	id, isNew := r.unnamed.Intern(uint64(m.id)<<2|uint64(score(foreign)<<1|score(inModule)), number, uint32(len(r.profile.Functions)))
	if isNew {
		text := make([]byte, 0, 64)
		if inModule {
			if m.offsetPrefix == "" {
				m.offsetPrefix = fmt.Sprintf("%.255s+", m.Name()) // no real file's name is longer, and each address repeats it
			}
			text = append(text, m.offsetPrefix...)
		} else if foreign {
			text = append(text, model.ForeignPath+"+"...)
		}
		name := string(strconv.AppendUint(append(text, "0x"...), number, 16))
		if !inModule && place.Flags&model.NoAddress != 0 && number == 0 {
			name = "[unknown]"
		}
		r.profile.Functions = append(r.profile.Functions, model.Function{Name: name, Module: m.id})
	}
	return model.FunctionID(id)
}
