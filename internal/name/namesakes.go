package name

import (
	"regexp"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// maxNamesakes bounds the search among the functions of one name. Any more share the last one's row.
const maxNamesakes = 256

// declarations tells apart the functions of one name in one module.
type declarations struct {
	byFunction []model.Declaration
	namesakes  map[model.FunctionID][]model.FunctionID // by the first function of the name
}

func (d *declarations) of(id model.FunctionID) model.Declaration {
	if int(id) >= len(d.byFunction) {
		return model.Declaration{}
	}
	return d.byFunction[id]
}

func (d *declarations) set(id model.FunctionID, declared model.Declaration) {
	d.byFunction = append(d.byFunction, make([]model.Declaration, max(int(id)+1-len(d.byFunction), 0))...)
	d.byFunction[id] = declared
}

// choose returns the first function of a name, or that namesake of it which has a declaration. It adds one if need be.
func (d *declarations) choose(p *model.Profile, first model.FunctionID, declared model.Declaration) model.FunctionID {
	known := d.of(first)
	if known == (model.Declaration{}) && declared != known {
		d.set(first, declared)
		return first
	}
	if !known.Differs(declared) || !mayRepeat(p.Functions[first].Symbol) {
		return first
	}
	for i, id := range d.namesakes[first] {
		if !d.of(id).Differs(declared) || i+1 == maxNamesakes {
			return id
		}
	}
	return d.add(p, first, declared)
}

func (d *declarations) add(p *model.Profile, first model.FunctionID, declared model.Declaration) model.FunctionID {
	id := model.FunctionID(len(p.Functions))
	if d.namesakes == nil {
		d.namesakes = map[model.FunctionID][]model.FunctionID{}
	}
	p.Functions, d.namesakes[first] = append(p.Functions, p.Functions[first]), append(d.namesakes[first], id)
	d.set(id, declared)
	return id
}

var internalLinkage = regexp.MustCompile(`^_Z(N[\w]*?)?L\d|_GLOBAL__N`)

// mayRepeat is false for a name that stands for one function however many copies there are.
// GCC declares an implicit constructor wherever it is first used, and a function may have a stub in two tables.
func mayRepeat(symbol string) bool {
	if strings.HasPrefix(symbol, "_Z") {
		return (strings.Contains(symbol, "_GLOBAL__N") || strings.ContainsRune(symbol, 'L')) && internalLinkage.MatchString(symbol)
	}
	return symbol != "" && !strings.HasPrefix(symbol, "_R") && !strings.Contains(symbol, "@")
}

// separateByAddress tells apart the namesakes that no debug information declares, by where their symbols start.
// It asks start, which gives 0 if it cannot tell, about only two places of most functions.
func (d *declarations) separateByAddress(p *model.Profile, start func(model.LocationID) uint64) {
	type extent struct {
		lowest, highest model.LocationID
		seen, loose     bool // loose: some frame of it is undeclared
	}
	outermost := func(place model.LocationID) *model.Frame {
		frames := p.Places[place].Frames
		return &frames[len(frames)-1]
	}
	isLoose := func(f *model.Frame) bool { return f.File == "" || d.of(f.Function).Line == 0 }
	extents := make([]extent, len(p.Functions))
	for id := range model.LocationID(len(p.Places)) {
		if place := &p.Places[id]; place.Reason == model.Named {
			e := &extents[outermost(id).Function]
			if !e.seen || place.Offset < p.Places[e.lowest].Offset {
				e.lowest = id
			}
			if !e.seen || place.Offset > p.Places[e.highest].Offset {
				e.highest = id
			}
			e.seen, e.loose = true, e.loose || isLoose(outermost(id))
		}
	}
	mixed := map[model.FunctionID]bool{}
	for id := range model.FunctionID(len(extents)) {
		if e := extents[id]; e.loose && mayRepeat(p.Functions[id].Symbol) {
			first := start(e.lowest)
			if d.of(id).Line == 0 {
				d.set(id, model.Declaration{File: uint32(first)})
			}
			if e.highest != e.lowest && start(e.highest) != first {
				mixed[id] = true
			}
		}
	}
	if len(mixed) == 0 {
		return
	}

	type key struct {
		function model.FunctionID
		start    uint64
	}
	owners := map[key]model.FunctionID{}
	var loose []model.LocationID
	for id := range model.LocationID(len(p.Places)) {
		if f := outermost(id); mixed[f.Function] {
			if isLoose(f) {
				loose = append(loose, id)
			}
			if !isLoose(f) || id == extents[f.Function].lowest && d.of(f.Function).Line == 0 {
				owners[key{f.Function, start(id)}] = f.Function
			}
		}
	}
	for _, id := range loose {
		f := outermost(id)
		k := key{f.Function, start(id)}
		if _, known := owners[k]; k.start == 0 {
			continue
		} else if !known {
			owners[k] = d.add(p, f.Function, model.Declaration{File: uint32(k.start)})
		}
		f.Function = owners[k]
	}
}

// groupUnmapped gathers the addresses that no mapping holds, which are mostly junk from broken chains of frame pointers.
// Where nothing at all is mapped, the addresses are all that there is to show.
func groupUnmapped(p *model.Profile) {
	groups := map[bool]model.FunctionID{}
	for i := 0; i < len(p.Places) && len(p.Mappings) > 1; i++ {
		place := &p.Places[i]
		if place.Module != 0 || place.Reason != model.NoMapping || place.Flags&model.NoAddress != 0 {
			continue
		}
		foreign := place.Flags&model.Foreign != 0
		if groups[foreign] == 0 {
			group := model.Function{Name: model.UnmappedName}
			if foreign {
				group.Name = model.ForeignPath
			}
			groups[foreign], p.Functions = model.FunctionID(len(p.Functions)), append(p.Functions, group)
		}
		p.Functions[place.Frames[0].Function].Group = groups[foreign]
	}
}

// functionStart returns where the symbol that names a place starts, as a number that is the same in every run. It is 0 if not known.
func (f *frames) functionStart(id model.LocationID, linked []uint64) uint64 {
	place := &f.profile.Places[id]
	m := f.bound.Modules[place.Module]
	switch {
	case m.Object != nil && linked[id] != notLinked:
		symbol, ok := m.Object.SymbolAt(linked[id])
		if table := m.Object.Go(); table != nil {
			_, _, _, isGo := table.Function(linked[id]) // Go gives one name to a function, its wrapper and its instances
			ok = ok && !isGo
		}
		if ok {
			return symbol.Address + 1
		}
	case m.Object == nil && m.Kind.InKernel() && f.bound.Given(id).Symbol == "" && len(f.bound.Given(id).Calls) == 0:
		if offset, ok := f.kernel.OffsetInSymbol(m, f.bound.Location(id)); ok {
			return model.Location{Address: place.Offset, Flags: place.Flags}.Lookup() - offset + 1
		}
	}
	return 0
}
