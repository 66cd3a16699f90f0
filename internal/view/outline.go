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
	// Lighter says that the row stands for its parent's remaining children, which are many and weigh little.
	Lighter bool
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
		children, lighter := t.listed(row.Node, opened[rowID(row.ID, lighterKey)])
		if lighter != nil {
			pending = append(pending, OutlineRow{lighter, rowID(row.ID, lighterKey), len(rows) - 1, row.Depth + 1, false, true})
		}
		for _, child := range slices.Backward(children) {
			id := rowID(row.ID, child.Key)
			open, chosen := opened[id]
			if !chosen {
				open = t.direction == TopDown && t.selection.Share(child.Total) >= heavyShare
			}
			pending = append(pending, OutlineRow{child, id, len(rows) - 1, row.Depth + 1, open, false})
		}
	}
	return rows, nil
}

// lighterKey is that of the row that stands for a node's lighter children.
const lighterKey Key = 0

// rowID returns a row's ID from its parent's. The root's is 0.
func rowID(parent uint64, key Key) uint64 {
	return intern.Mix(intern.Mix(parent, 1), uint64(key)) >> 16
}

func lightestListed(n *Node) int64 { return n.Total >> 12 }

// listed returns a node's children. Unless all are wanted, one node stands in for those below 1/4096 of its weight.
func (t *Tree) listed(n *Node, all bool) (children []*Node, lighter *Node) {
	lightest := lightestListed(n)
	if all || lightest <= 0 {
		return t.Children(n), nil
	}
	children = t.heavyChildren(n, lightest)
	lighter = &Node{Traits: Synthetic}
	for _, w := range n.rest {
		lighter.Total += w.weight
	}
	for len(children) > 0 && children[len(children)-1].Total < lightest {
		lighter.Total += children[len(children)-1].Total
		children = children[:len(children)-1]
	}
	if len(n.rest) == 0 && len(children) == len(n.children) {
		return children, nil
	}
	return children, lighter
}
