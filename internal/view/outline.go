package view

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/intern"
)

// An OutlineRow is a node of a tree that is shown as an indented list.
type OutlineRow struct {
	*Node
	ID     uint64 // a hash of its path, small enough for a JavaScript number
	Parent int    // index of the row; -1 at the top
	Depth  int
	Open   bool
}

// Outline lists the visible nodes, without the root. A node is open if opened says so by its ID.
// Otherwise the top-down tree's heavy paths are open, and nothing else.
func (t *Tree) Outline(ctx context.Context, opened map[uint64]bool) ([]OutlineRow, error) {
	const heavyShare = 0.15
	var rows []OutlineRow
	pending := []OutlineRow{{Node: t.Root, Depth: -1, Open: true}}
	for len(pending) > 0 {
		if err := checkEvery(ctx, len(rows)); err != nil {
			return nil, err
		}
		row := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if row.Node != t.Root {
			rows = append(rows, row)
		}
		if !row.Open {
			continue
		}
		for _, child := range slices.Backward(t.Children(row.Node)) {
			id := intern.Mix(intern.Mix(row.ID, 1), uint64(child.Key)) >> 16
			open, chosen := opened[id]
			if !chosen {
				open = t.direction == TopDown && t.selection.Share(child.Total) >= heavyShare
			}
			pending = append(pending, OutlineRow{child, id, len(rows) - 1, row.Depth + 1, open})
		}
	}
	return rows, nil
}
