package name

import (
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// maxSkidCalls is how many calls deeper a thread is believed to get between a precise sample and its interrupt.
const maxSkidCalls = 3

// settleSkid joins the leaf of each precise sample to the call chain, which was taken a little later.
// If the thread was still in the leaf's function, or in one that it had called, the chain goes on from that function's caller.
// Otherwise the function had returned, and the whole chain is its callers.
// It reports whether there were any.
func settleSkid(p *model.Profile) bool {
	if !slices.ContainsFunc(p.Places, func(place model.Place) bool { return place.Flags&model.Skid != 0 }) {
		return false
	}
	var joined []model.LocationID
	p.Restack(func(id model.StackID) ([]model.LocationID, model.End) {
		stack, end := p.Stacks.Locations(id), p.Stacks.End(id)
		if len(stack) < 2 || p.Places[stack[1]].Flags&model.Skid == 0 {
			return stack, end
		}
		leaf, chain := &p.Places[stack[0]], stack[1:]
		own := slices.IndexFunc(chain[:min(len(chain), 1+maxSkidCalls)], func(id model.LocationID) bool { return mayShareFunction(p, leaf, &p.Places[id]) })
		joined = append(append(joined[:0], stack[0]), chain[own+1:]...)
		return joined, end
	})
	for id := range p.Places {
		p.Places[id].Flags &^= model.Skid
	}
	return true
}

// mayShareFunction goes by module where the functions' bounds are not known, since the interrupt mostly comes in the same function.
func mayShareFunction(p *model.Profile, leaf, other *model.Place) bool {
	a, b := leaf.Frames[len(leaf.Frames)-1].Function, other.Frames[len(other.Frames)-1].Function
	switch groupA, groupB := p.Functions[a].Group, p.Functions[b].Group; {
	case leaf.Reason == model.Named || other.Reason == model.Named:
		return a == b
	case groupA != 0 && groupB != 0 && leaf.Reason == model.NoSymbol:
		return groupA == groupB
	}
	return leaf.Module == other.Module && other.Flags&model.Skid != 0
}
