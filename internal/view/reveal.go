package view

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// maxRevealed bounds the stacks that one search opens, since a short pattern matches nearly all.
const maxRevealed = 200

// Reveal adds the rows that an Outline must open to show some functions: in the heaviest stack of each, or everywhere.
func (t *Tree) Reveal(ctx context.Context, opened map[uint64]bool, wanted func(model.FunctionID) bool, everywhere bool) error {
	s := t.selection
	functions := make([]bool, len(s.Profile.Functions))
	for id := range functions {
		functions[id] = wanted(model.FunctionID(id))
	}
	sites := s.sitesIn(functions)
	var stacks []model.StackID
	heaviest := map[model.FunctionID]model.StackID{}
	err := s.eachPath(ctx, 0, func(stack model.StackID, path []uint32, weight int64) {
		if !reaches(path, sites) {
			return
		}
		if everywhere {
			stacks = append(stacks, stack)
		}
		for _, at := range path {
			if function := s.sites[at].function; sites[at] {
				if other, seen := heaviest[function]; !seen || weight > s.byStack[other].weight {
					heaviest[function] = stack
				}
			}
		}
	})
	if err != nil {
		return err
	}
	first := func(stacks []model.StackID) []model.StackID {
		slices.SortFunc(stacks, func(a, b model.StackID) int {
			return cmp.Or(cmp.Compare(s.byStack[b].weight, s.byStack[a].weight), cmp.Compare(a, b))
		})
		return stacks[:min(len(stacks), maxRevealed)]
	}
	for _, stack := range slices.Concat(first(slices.Collect(maps.Values(heaviest))), first(stacks)) {
		t.open(opened, stack, sites)
	}
	return nil
}

// open opens the way to the last wanted function of a stack, but not through the rest of its recursion.
func (t *Tree) open(opened map[uint64]bool, stack model.StackID, wanted []bool) {
	s := t.selection
	path := slices.Clone(t.paths.sites[t.paths.first[stack]:t.paths.first[stack+1]])
	if t.direction == BottomUp {
		slices.Reverse(path)
	}
	last, seen := 0, map[model.FunctionID]bool{}
	for i, at := range path {
		if function := s.sites[at].function; at != t.paths.cut && wanted[at] && !seen[function] {
			last, seen[function] = i, true
		}
	}
	node, id := t.Root, uint64(0)
	for _, at := range path[:last+1] {
		child := t.child(node, s.keyOfSite(s.sites[at]))
		if child == nil { // the stack weighs nothing
			return
		}
		opened[id] = true
		if child.Total < lightestListed(node) {
			opened[rowID(id, lighterKey)] = true
		}
		node, id = child, rowID(id, child.Key)
	}
}

// Rekey returns a path and a choice of open rows as they are in a scrubbed copy of the profile, where the keys differ.
func (t *Tree) Rekey(ctx context.Context, scrubbed *model.Profile, path []Key, opened map[uint64]bool) ([]Key, map[uint64]bool, error) {
	other := &Index{Profile: scrubbed}
	keyOf := func(n *Node) Key {
		if n.Traits&Synthetic != 0 {
			return n.Key
		}
		return other.keyOfSite(site{n.Function, n.Traits})
	}
	keys := []Key{}
	for _, node := range t.Follow(path)[1:] {
		keys = append(keys, keyOf(node))
	}
	chosen := map[uint64]bool{}
	if len(opened) == 0 {
		return keys, chosen, nil
	}
	carry := func(from, to uint64) {
		if open, ok := opened[from]; ok {
			chosen[to] = open
		}
	}
	carry(rowID(0, lighterKey), rowID(0, lighterKey))
	rows, err := t.Outline(ctx, opened)
	ids := make([]uint64, 1, len(rows)+1) // by row plus one, after the root's
	for _, row := range rows {
		id := rowID(ids[row.Parent+1], keyOf(row.Node))
		ids = append(ids, id)
		carry(row.ID, id)
		carry(rowID(row.ID, lighterKey), rowID(id, lighterKey))
	}
	return keys, chosen, err
}
