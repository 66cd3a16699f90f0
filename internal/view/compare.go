package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// ForBaseline returns the parts of a query that mean the same in another recording.
// Times, process ids and labels do not, and an event that the other lacks becomes its default.
func (s *Selection) ForBaseline(baseline *model.Profile) Query {
	q := s.Query
	other := Query{Space: q.Space, HideIdle: q.HideIdle, Rewrite: q.Rewrite, ShortNames: q.ShortNames}
	event, names := EventNames(s.Profile)[s.Event], EventNames(baseline)
	if slices.Contains(names, event) {
		other.Event = event
	} else if i := slices.IndexFunc(names, func(name string) bool { return model.SameEvent(name, event) }); i >= 0 {
		other.Event = names[i]
	}
	if s.recorded != nil || q.Where != "" {
		same := other
		same.Event, same.Wait, same.Where, same.Weight = cmp.Or(other.Event, event), q.Wait, q.Where, q.Weight
		if _, _, err := (&Index{Profile: baseline}).resolve(same); err == nil {
			return same
		}
	}
	return other
}

// A pairing numbers the functions of two recordings, from 1, so that those with one name and module's name
// have one number. Builds differ, so it cannot go by build-id.
type pairing struct {
	baseline      *Index
	after, before []uint32 // by function
	count         int
	paired        map[[2]string]bool // see pairedQualifiers
}

func (x *Index) pairWith(baseline *Index) *pairing {
	if x.pairing != nil && x.pairing.baseline == baseline {
		return x.pairing
	}
	numbers, paired := make(map[[3]string]uint32, len(x.Profile.Functions)), pairedQualifiers(x, baseline)
	number := func(side *Index) []uint32 {
		p := side.Profile
		list := make([]uint32, len(p.Functions))
		for id, f := range p.Functions {
			key := [3]string{p.Modules[f.Module].Name(), f.Name}
			if len(paired) > 0 && paired[[2]string(key[:])] {
				key[2] = side.Qualifier(model.FunctionID(id))
			}
			if list[id] = numbers[key]; list[id] == 0 {
				list[id] = uint32(len(numbers) + 1)
				numbers[key] = list[id]
			}
		}
		return list
	}
	after, before := number(x), number(baseline)
	x.pairing = &pairing{baseline, after, before, len(numbers) + 1, paired}
	return x.pairing
}

// A Change is a function's shares, from 0 to 1, in a baseline and in the recording compared with it.
type Change struct {
	Function model.FunctionID
	Gone     bool // only the baseline has it, and Function is one of the baseline's
	Summed   bool // it stands for its namesakes too, since the two recordings do not have the same ones
	Traits   Traits

	SelfBefore, SelfAfter, TotalBefore, TotalAfter float64
}

// Compare returns the functions of either selection that pass a search, in no particular order.
func Compare(ctx context.Context, before, after *Selection, pattern string) ([]Change, error) {
	pairs := after.pairWith(before.Index)
	changes, slots := make([]Change, 0, pairs.count), make([]uint32, pairs.count)
	for side, s := range []*Selection{after, before} {
		table, err := s.FunctionTable(ctx)
		if err != nil {
			return nil, err
		}
		search, err := s.Search(ctx, pattern)
		if err != nil {
			return nil, err
		}
		numbers := [][]uint32{pairs.after, pairs.before}[side]
		for _, id := range table.IDs() {
			if search.Active() && !search.Matches(id) {
				continue
			}
			sum, slot := &table.sums[id], &slots[numbers[id]]
			if *slot == 0 {
				summed := s.Qualifier(id) != "" && !pairs.paired[[2]string{s.moduleOf(id).Name(), s.Profile.Functions[id].Name}]
				changes = append(changes, Change{Function: id, Gone: side == 1, Summed: summed, Traits: sum.traits()})
				*slot = uint32(len(changes))
			}
			if c := &changes[*slot-1]; side == 0 {
				c.SelfAfter += s.Share(sum.self)
				c.TotalAfter += s.Share(sum.total)
			} else {
				c.SelfBefore += s.Share(sum.self)
				c.TotalBefore += s.Share(sum.total)
			}
		}
	}
	return changes, nil
}

// SharesIn returns, for each box of a flame graph of t, the share that the same path has in another tree.
// A call below 1/32768 of its caller there may count as none.
func (t *Tree) SharesIn(other *Tree, boxes []Box) []float64 {
	pairs := t.selection.pairWith(other.selection.Index)
	number := func(numbers []uint32, n *Node) uint32 {
		if n.Traits&Synthetic != 0 {
			return 0
		}
		return numbers[n.Function]
	}
	shares, twins := make([]float64, len(boxes)), make([][]*Node, len(boxes))
	twins[0], shares[0] = []*Node{other.Root}, other.selection.Share(other.Root.Total)
	children := make([][]*Node, pairs.count) // of the twins of the current parent
	for first, end := 1, 1; first < len(boxes); first = end {
		parent := boxes[first].Parent
		var found []*Node
		for _, twin := range twins[parent] {
			found = append(found, other.heavyChildren(twin, twin.Total>>15)...)
		}
		for _, child := range found {
			n := number(pairs.before, child)
			children[n] = append(children[n], child)
		}
		for ; end < len(boxes) && boxes[end].Parent == parent; end++ { // siblings lie side by side
			twins[end] = children[number(pairs.after, boxes[end].Node)]
			for _, twin := range twins[end] {
				shares[end] += other.selection.Share(twin.Total)
			}
		}
		for _, child := range found {
			children[number(pairs.before, child)] = nil
		}
	}
	return shares
}
