package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/symbols/demangle"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
)

// maxJumpsFollowed bounds a search through the functions that tail calls lead to. Each may cost a unit of DWARF,
// and a search that goes further nearly always ends at a jump through a pointer.
const maxJumpsFollowed = 24

// A routine is a function as it was loaded.
type routine struct {
	module   *module
	function *dwarf.Function
}

func (r routine) start() uint64 { return r.function.Entry + r.module.bias }

// A jump is a tail call.
type jump struct {
	module *module
	linked uint64 // within the instruction
	exact  bool   // linked is its first byte, and not its last
}

// A callGraph follows the call sites that the compiler described.
type callGraph struct {
	program  *program
	reenters map[uint64]bool // by a function's start
	jumps    map[model.LocationID]jump
}

func newCallGraph(p *program) *callGraph {
	return &callGraph{program: p, reenters: map[uint64]bool{}, jumps: map[model.LocationID]jump{}}
}

// targets returns the addresses that a direct call may lead to. It has several if a symbol has versions.
func (g *callGraph) targets(from *module, site *dwarf.CallSite, likely *module) (addresses []uint64) {
	linked, symbol := site.Callee()
	if linked != 0 {
		return []uint64{linked + from.bias}
	}
	for _, m := range slices.Concat([]*module{from, likely}, g.program.modules) {
		if symbol == "" || addresses != nil {
			break
		}
		for _, s := range m.Symbols(symbol) {
			addresses = append(addresses, s.Address+m.bias)
		}
	}
	return addresses
}

// routineAt returns the function that starts at the only one of some addresses.
func (g *callGraph) routineAt(addresses []uint64) (routine, bool) {
	if len(addresses) != 1 {
		return routine{}, false
	}
	m := g.program.codeAt(addresses[0])
	if m == nil || m.id == 0 {
		return routine{}, false
	}
	r := routine{m, m.functionAt(addresses[0] - m.bias)}
	return r, r.function != nil && r.start() == addresses[0]
}

// A pathSearch looks for the chains of tail calls that lead to a function.
type pathSearch struct {
	*callGraph
	goal      routine
	path      []jump
	found     [][]jump
	uncertain bool // some jump leads where it cannot be followed
	room      budget.Budget
}

func (s *pathSearch) from(r routine) {
	sites, all := r.function.TailCalls()
	// One jump through a pointer settles it, so look for that before reading where the others lead.
	s.uncertain = s.uncertain || !all || slices.ContainsFunc(sites, func(site *dwarf.CallSite) bool {
		targets := s.targets(r.module, site, s.goal.module)
		return len(targets) != 1 && !slices.Contains(targets, s.goal.start())
	})
	for _, site := range sites {
		next := jump{r.module, site.Address, site.Exact}
		if !site.Exact {
			next.linked--
		}
		if s.uncertain = s.uncertain || len(s.found) > 1 || !s.room.Spend(1); s.uncertain {
			return
		}
		if slices.Contains(s.path, next) {
			continue
		}
		s.path = append(s.path, next)
		if targets := s.targets(r.module, site, s.goal.module); slices.Contains(targets, s.goal.start()) {
			s.found = append(s.found, slices.Clone(s.path))
		} else if callee, ok := s.routineAt(targets); ok {
			s.from(callee)
		} else {
			s.uncertain = true
		}
		s.path = s.path[:len(s.path)-1]
	}
}

func (g *callGraph) search(from, goal routine) *pathSearch {
	s := &pathSearch{callGraph: g, goal: goal, room: maxJumpsFollowed}
	s.from(from)
	return s
}

// mayReenter reports whether tail calls may lead from a function back to it, with other arguments than its caller's.
func (g *callGraph) mayReenter(r routine) bool {
	may, known := g.reenters[r.start()]
	if !known {
		s := g.search(r, r)
		may = s.uncertain || len(s.found) > 0
		g.reenters[r.start()] = may
	}
	return may
}

// An edge is two neighbours on a stack.
type edge struct{ callee, caller model.LocationID }

// missingBetween returns the tail calls that must have been made between two frames, the first one first.
func (g *callGraph) missingBetween(e edge) []jump {
	p := g.program
	if p.profile.Places[e.caller].Flags&(model.Return|model.Inexact) != model.Return {
		return nil
	}
	caller, within := p.locate(e.caller)
	callee, linked := p.locate(e.callee)
	if caller == nil || callee == nil || caller.reader == nil || callee.reader == nil || !p.mayHideCalls(e, callee, linked) {
		return nil
	}
	from, goal := caller.functionAt(within), routine{callee, callee.functionAt(linked)}
	if from == nil || goal.function == nil {
		return nil
	}
	site := from.CallAt(within+1, false)
	if site == nil {
		return nil
	}
	targets := g.targets(caller, site, callee)
	if slices.Contains(targets, goal.start()) {
		return nil
	}
	if first, ok := g.routineAt(targets); ok {
		if s := g.search(first, goal); !s.uncertain && len(s.found) == 1 {
			return s.found[0]
		}
	}
	return nil
}

// mayHideCalls spares reading DWARF for most edges, where the instruction calls the callee itself or calls through a pointer.
func (p *program) mayHideCalls(e edge, callee *module, linked uint64) bool {
	end, before := p.profile.Places[e.caller].Address, make([]byte, code.MaxCallSize)
	if p.read(before, end-code.MaxCallSize) != nil {
		return true
	}
	call, isCall := code.ForName(p.dump.Arch.Name).CallBefore(before, end)
	if !call.Direct {
		return isCall && call.Data != 0
	}
	symbol, ok := callee.SymbolAt(linked)
	return !ok || symbol.Address+callee.bias != call.Target
}

// addTailCalls returns a copy of the profile with a place for each function that left a stack by a tail call.
func (g *callGraph) addTailCalls(ctx context.Context) (*model.Profile, error) {
	named := g.program.profile
	between := map[edge][]model.LocationID{}
	for id := range model.StackID(named.Stacks.Len()) {
		stack := named.Stacks.Locations(id)
		for i := 1; i < len(stack); i++ {
			between[edge{stack[i-1], stack[i]}] = nil
		}
	}
	edges := slices.SortedFunc(maps.Keys(between), func(a, b edge) int { // in order of address, which is that of the units
		at := func(id model.LocationID) uint64 { return named.Places[id].Address }
		return cmp.Or(cmp.Compare(at(a.caller), at(b.caller)), cmp.Compare(at(a.callee), at(b.callee)), cmp.Compare(a.caller, b.caller))
	})
	places, placed := map[jump]model.LocationID{}, []jump(nil)
	for _, e := range edges {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		g.program.begin(ctx)
		for _, j := range slices.Backward(g.missingBetween(e)) {
			id := model.LocationID(len(named.Places)) + intern.Value(places, &placed, j)
			between[e], g.jumps[id] = append(between[e], id), j
		}
	}
	if len(placed) == 0 {
		return new(*named), nil
	}
	profile := named.WithStacks(func(stack []model.LocationID) []model.LocationID {
		shown := make([]model.LocationID, 0, len(stack))
		for i, id := range stack {
			if i > 0 {
				shown = append(shown, between[edge{stack[i-1], id}]...)
			}
			shown = append(shown, id)
		}
		return shown
	})
	return profile, addPlaces(ctx, profile, placed)
}

// addPlaces names some jumps, and appends a place for each.
func addPlaces(ctx context.Context, p *model.Profile, jumps []jump) error {
	p.Places, p.Functions = slices.Clip(p.Places), slices.Clip(p.Functions)
	functions := make(map[model.Function]model.FunctionID, len(p.Functions))
	for id, function := range p.Functions {
		functions[function] = model.FunctionID(id)
	}
	calls, err := lookUp(ctx, jumps)
	for _, j := range jumps {
		place := model.Place{Address: j.linked + j.module.bias, Module: j.module.id, Flags: model.TailCall}
		if !j.exact {
			place.Address, place.Flags = place.Address+1, place.Flags|model.Return
		}
		if p.Modules[place.Module].Kind.InKernel() {
			place.Flags |= model.InKernel
		}
		for id, m := range p.Mappings {
			if m.Module == place.Module && place.Address > m.Start && place.Address <= m.End {
				place.Mapping, place.Offset = model.MappingID(id), place.Address-m.Start+m.Offset
			}
		}
		if calls[j] == nil {
			calls[j], place.Reason = []model.Call{{Name: hex(place.Address)}}, model.NoSymbol
		}
		for _, call := range calls[j] {
			function := model.Function{Symbol: call.Symbol, Name: cmp.Or(call.Name, demangle.Name(call.Symbol)), Module: place.Module}
			place.Frames = append(place.Frames, model.Frame{Function: intern.Value(functions, &p.Functions, function), File: call.File, Line: int32(call.Line)})
		}
		p.Places = append(p.Places, place)
	}
	return err
}

func lookUp(ctx context.Context, jumps []jump) (map[jump][]model.Call, error) {
	byModule, calls := map[*module][]jump{}, map[jump][]model.Call{}
	for _, j := range slices.SortedFunc(slices.Values(jumps), func(a, b jump) int { return cmp.Compare(a.linked, b.linked) }) {
		byModule[j.module] = append(byModule[j.module], j)
	}
	for m, sorted := range byModule {
		addresses := make([]uint64, len(sorted))
		for i, j := range sorted {
			addresses[i] = j.linked
		}
		found, err := m.Lookup(ctx, addresses)
		if err != nil {
			return calls, err
		}
		for i, j := range sorted {
			calls[j] = found[i]
		}
	}
	return calls, nil
}
