package name

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/kernel"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/demangle"
)

// frames gives places their frames, and the profile its functions.
type frames struct {
	bound   *match.Binding
	kernel  *kernel.Kernel
	profile *model.Profile

	modules   []*moduleNames                      // by module
	renamed   map[model.Function]model.FunctionID // those whose name is not their symbol demangled
	unnamed   intern.Pairs
	demangled sync.Map // by symbol; the modules of one program share most of their templates

	declarations declarations
	spare        []model.Frame // room for the next places' frames
	fetched      byte          // keeps the compiler from dropping the loads of fetch
}

// moduleNames is one module's functions, and what its frames have turned out to have.
type moduleNames struct {
	hasGiven, hasLines, hasUnnamed bool
	wasAsked, hasFound             bool // of its files

	expected     int                         // roughly how many functions it will have
	offsetPrefix string                      // of the names of unnamed frames
	functions    map[string]model.FunctionID // by symbol
}

func newFrames(bound *match.Binding, k *kernel.Kernel) *frames {
	return &frames{bound: bound, kernel: k, profile: bound.Profile, renamed: map[model.Function]model.FunctionID{}}
}

func (f *frames) of(module model.ModuleID) *moduleNames {
	for int(module) >= len(f.modules) {
		f.modules = append(f.modules, &moduleNames{})
	}
	return f.modules[module]
}

// readable demangles a symbol once. It is safe for concurrent use.
func (f *frames) readable(symbol string) string {
	if !strings.HasPrefix(symbol, "_Z") && !strings.HasPrefix(symbol, "_R") {
		return demangle.Name(symbol) // quick, since few such names are mangled
	}
	name, known := f.demangled.Load(symbol)
	if !known {
		name, _ = f.demangled.LoadOrStore(symbol, demangle.Name(symbol))
	}
	return name.(string)
}

// setAll gives every place its frames, or the reason why it has none.
func (f *frames) setAll(ctx context.Context, answers [][]model.Call) error {
	unanswered := 0
	for _, calls := range answers {
		unanswered += match.Score(calls == nil)
	}
	unanswered = min(unanswered, 1<<17) // a text has a place for each repeat of an address
	f.unnamed.Reserve(unanswered)
	f.profile.Functions = make([]model.Function, 0, unanswered+len(answers)/8)
	for i := range f.profile.Places {
		if i%4096 == 0 {
			if err := task.Check(ctx); err != nil {
				return err
			}
		}
		if i%fetchedAtOnce == 0 {
			f.fetch(answers[i:min(i+fetchedAtOnce, len(answers))])
		}
		place := &f.profile.Places[i]
		m, names := f.bound.Modules[place.Module], f.of(place.Module)
		calls, isGiven := bestCalls(m, f.bound.Given(model.LocationID(i)), answers[i])
		if calls != nil {
			names.hasGiven = names.hasGiven || isGiven
			f.set(place, calls)
			continue
		}
		names.hasUnnamed, place.Reason = true, f.reason(m, place)
		place.Frames = append(f.room(1), model.Frame{Function: f.unnamedFunction(m, place)})
	}
	return nil
}

const fetchedAtOnce = 64

// fetch brings some answers' names into the processor's cache, which waits for them all at once. They lie in order of address.
func (f *frames) fetch(answers [][]model.Call) {
	var sum byte
	for _, calls := range answers {
		for i := range calls {
			if symbol := calls[i].Symbol; symbol != "" {
				sum += symbol[0]
			}
		}
	}
	f.fetched = sum
}

// bestCalls keeps the recording's own names. A file adds lines and inlined calls only where it names the same function.
func bestCalls(m *match.Module, given *model.Given, found []model.Call) (calls []model.Call, isGiven bool) {
	switch {
	case len(given.Calls) == 1 && found != nil && sameFunction(given.Calls[0], found[len(found)-1]):
		return found, false
	case len(given.Calls) > 0:
		return given.Calls, true
	case found == nil && given.Symbol != "":
		return []model.Call{{Symbol: given.Symbol}}, true
	case found == nil && m.Kind == model.KernelCode:
		return []model.Call{{Symbol: m.Path}}, true
	}
	return found, false
}

func sameFunction(given, found model.Call) bool {
	return given.Symbol == found.Symbol || demangle.Short(given.Symbol) == demangle.Short(found.Symbol) || given.Symbol == demangle.Name(found.Symbol)
}

func (f *frames) set(place *model.Place, calls []model.Call) {
	names := f.of(place.Module)
	place.Reason, place.Frames = model.Named, f.room(len(calls))
	for _, call := range calls {
		function := f.function(names, model.Function{Symbol: call.Symbol, Name: call.Name, Module: place.Module})
		function = f.declarations.choose(f.profile, function, call.Declared)
		place.Frames = append(place.Frames, model.Frame{Function: function, File: call.File, Line: int32(call.Line)})
		names.hasLines = names.hasLines || call.Line != 0
	}
}

// room returns an empty slice with space for n frames, cut from a larger allocation.
func (f *frames) room(n int) []model.Frame {
	if len(f.spare) < n {
		f.spare = make([]model.Frame, max(n, min(len(f.profile.Places), 4096)))
	}
	room := f.spare[:0:n]
	f.spare = f.spare[n:]
	return room
}

// function interns a function, and demangles its name the first time.
func (f *frames) function(names *moduleNames, function model.Function) model.FunctionID {
	if function.Name != "" && function.Name != f.readable(function.Symbol) {
		return intern.Value(f.renamed, &f.profile.Functions, function)
	}
	id, known := names.functions[function.Symbol]
	if !known {
		if names.functions == nil {
			names.functions = make(map[string]model.FunctionID, names.expected)
		}
		id, function.Name = model.FunctionID(len(f.profile.Functions)), cmp.Or(f.readable(function.Symbol), "[unknown]")
		names.functions[function.Symbol], f.profile.Functions = id, append(f.profile.Functions, function)
	}
	return id
}

func (f *frames) reason(m *match.Module, place *model.Place) model.Reason {
	switch {
	case m.ID == 0 || place.Flags&model.Foreign != 0:
		return model.NoMapping
	case m.Kind.InKernel():
		return f.kernel.Reason(m)
	case m.Object == nil:
		return m.Reason
	case !f.profile.Mappings[place.Mapping].Placed():
		return model.NoMapping
	}
	return model.NoSymbol
}

// unnamedFunction returns what stands for a frame without a name: its module and offset, or else its address.
func (f *frames) unnamedFunction(m *match.Module, place *model.Place) model.FunctionID {
	inModule := m.ID != 0 && (f.profile.Mappings[place.Mapping].Placed() || m.Base != 0)
	number := place.Address
	if inModule {
		number = place.Offset
	}
	foreign := place.Flags&model.Foreign != 0
	id, isNew := f.unnamed.Intern(uint64(m.ID)<<2|uint64(match.Score(foreign)<<1|match.Score(inModule)), number, uint32(len(f.profile.Functions)))
	if isNew {
		text := make([]byte, 0, 64)
		if names := f.of(m.ID); inModule {
			if names.offsetPrefix == "" {
				names.offsetPrefix = fmt.Sprintf("%.255s+", m.Name()) // no real file's name is longer, and each address repeats it
			}
			text = append(text, names.offsetPrefix...)
		} else if foreign {
			text = append(text, model.ForeignPath+"+"...)
		}
		name := string(strconv.AppendUint(append(text, "0x"...), number, 16))
		if !inModule && place.Flags&model.NoAddress != 0 && number == 0 {
			name = "[unknown]"
		}
		f.profile.Functions = append(f.profile.Functions, model.Function{Name: name, Module: m.ID})
	}
	return model.FunctionID(id)
}
