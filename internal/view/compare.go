package view

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// ForBaseline returns the parts of a query that mean the same in another recording.
// Times, process ids and labels do not, and an event that the other lacks becomes its default.
func (s *Selection) ForBaseline(baseline *model.Profile) Query {
	q := s.Query
	other := Query{Space: q.Space, HideIdle: q.HideIdle, Rewrite: q.Rewrite, ShortNames: q.ShortNames}
	if event := EventNames(s.Profile)[s.Event]; slices.Contains(EventNames(baseline), event) {
		other.Event = event
	}
	return other
}

// An identity is what makes two recordings' functions the same one. Builds differ, so it is not the build-id.
type identity struct{ module, name string }

func (x *Index) identity(id model.FunctionID) identity {
	return identity{x.moduleOf(id).Name(), x.Profile.Functions[id].Name}
}

// A Change is a function's shares, from 0 to 1, in a baseline and in the recording compared with it.
type Change struct {
	Name        string  `json:"name"`
	FullName    string  `json:"fullName"`
	Module      string  `json:"module"`
	Traits      Traits  `json:"traits"`
	SelfBefore  float64 `json:"selfBefore"`
	SelfAfter   float64 `json:"selfAfter"`
	TotalBefore float64 `json:"totalBefore"`
	TotalAfter  float64 `json:"totalAfter"`
}

// Compare returns the functions of either selection that pass a search, the greatest change in own share first.
func Compare(ctx context.Context, before, after *Selection, pattern string) ([]Change, error) {
	changes := []Change{}
	slots := map[identity]int{}
	for side, s := range []*Selection{after, before} {
		rows, err := Functions(ctx, s)
		if err != nil {
			return nil, err
		}
		search, err := s.Search(ctx, pattern)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if search.Active() && !search.Matches(row.Function) {
				continue
			}
			id := s.identity(row.Function)
			slot, known := slots[id]
			if !known {
				slot, slots[id] = len(changes), len(changes)
				changes = append(changes, Change{Name: row.Name, FullName: id.name, Module: row.Module, Traits: row.Traits})
			}
			if c := &changes[slot]; side == 0 {
				c.SelfAfter += s.Share(row.Self)
				c.TotalAfter += s.Share(row.Total)
			} else {
				c.SelfBefore += s.Share(row.Self)
				c.TotalBefore += s.Share(row.Total)
			}
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Compare(math.Abs(b.SelfAfter-b.SelfBefore), math.Abs(a.SelfAfter-a.SelfBefore))
	})
	return changes, nil
}

// SharesIn returns, for each box of a flame graph of t, the share that the same path has in another tree.
func (t *Tree) SharesIn(other *Tree, boxes []Box) []float64 {
	shares := make([]float64, len(boxes))
	twins := make([][]*Node, len(boxes))
	var children map[identity][]*Node
	parent := -1
	for i, box := range boxes {
		if box.Parent != parent { // siblings lie side by side
			parent, children = box.Parent, map[identity][]*Node{}
			for _, twin := range twins[parent] {
				for _, child := range other.Children(twin) {
					id := other.identity(child)
					children[id] = append(children[id], child)
				}
			}
		}
		if twins[i] = children[t.identity(box.Node)]; i == 0 {
			twins[i] = []*Node{other.Root}
		}
		for _, twin := range twins[i] {
			shares[i] += other.selection.Share(twin.Total)
		}
	}
	return shares
}

func (t *Tree) identity(n *Node) identity {
	if n.Traits&Synthetic != 0 {
		return identity{}
	}
	return t.selection.identity(n.Function)
}
