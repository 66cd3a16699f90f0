package view

import (
	"cmp"
	"context"
	"hash/fnv"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// Direction is which way a tree grows.
type Direction uint8

// The directions.
const (
	TopDown  Direction = iota // from the stacks' roots; a node's children are its callees
	BottomUp                  // from the sampled functions; a node's children are its callers
)

// CutName is the name of the node that gathers the stacks whose callers are missing.
const CutName = "[cut stacks]"

// A Key tells a node from its siblings. It is a hash of names, so a path of keys outlives the profile it was made for.
type Key uint32

const cutKey Key = 1

// A Tree is a selection's call tree. Its nodes are made as they are asked for.
type Tree struct {
	Root      *Node
	selection *Selection
	direction Direction
	shape     *weighedShape
	slots     []uint32 // scratch for grouping, by function and exactness: a child's index plus one
}

// A Node is a function reached by one path.
type Node struct {
	Function    model.FunctionID // unless Traits has Synthetic
	Traits      Traits
	Key         Key
	Self, Total int64

	at       uint32   // top-down: its node in the shape
	members  []member // bottom-up: the paths that it merges, until it is expanded
	children []*Node
	expanded bool
}

// A member is some samples on their way from their leaf to the root.
type member struct{ leaf, at uint32 }

// Tree returns the selection's call tree.
func (s *Selection) Tree(ctx context.Context, direction Direction) (*Tree, error) {
	if t := s.trees[direction]; t != nil {
		return t, nil
	}
	shape, err := s.weighedShape(ctx)
	if err != nil {
		return nil, err
	}
	root := &Node{Traits: Synthetic, Self: shape.self[rootNode], Total: s.Total}
	t := &Tree{Root: root, selection: s, direction: direction, shape: shape}
	if direction == BottomUp {
		t.slots = make([]uint32, 2*len(s.Profile.Functions)+1)
		for id, weight := range shape.self {
			if weight != 0 {
				root.members = append(root.members, member{uint32(id), uint32(id)})
			}
		}
	}
	if s.trees == nil {
		s.trees = map[Direction]*Tree{}
	}
	s.trees[direction] = t
	return t, nil
}

// Name returns what to call a node.
func (t *Tree) Name(n *Node) string {
	switch {
	case n == t.Root:
		return "all"
	case n.Traits&Synthetic != 0:
		return CutName
	}
	return t.selection.Name(n.Function)
}

// Children returns a node's children, heaviest first.
func (t *Tree) Children(n *Node) []*Node {
	if n.expanded {
		return n.children
	}
	if t.direction == TopDown {
		t.addCallees(n)
	} else {
		t.addCallers(n)
	}
	slices.SortFunc(n.children, func(a, b *Node) int {
		if a.Total != b.Total {
			return cmp.Compare(b.Total, a.Total)
		}
		return cmp.Or(cmp.Compare(t.Name(a), t.Name(b)), cmp.Compare(a.Key, b.Key))
	})
	n.expanded, n.members = true, nil
	return n.children
}

func (t *Tree) newNode(at uint32) *Node {
	site := t.shape.nodes[at].site
	n := &Node{Function: site.function, Traits: site.traits &^ system, Key: cutKey, at: at}
	if at != cutNode {
		n.Key = t.selection.key(site.function) | Key(site.traits&Inexact)
	}
	return n
}

func (t *Tree) addCallees(n *Node) {
	for at := t.shape.firstChild[n.at]; at != 0; at = t.shape.nextSibling[at] {
		if t.shape.total[at] != 0 {
			child := t.newNode(at)
			child.Self, child.Total = t.shape.self[at], t.shape.total[at]
			n.children = append(n.children, child)
		}
	}
}

// addCallers splits a node's members by the function that each has reached, and moves them on to its caller.
func (t *Tree) addCallers(n *Node) {
	for _, m := range n.members {
		if m.at == rootNode {
			continue
		}
		slot := t.slot(m.at)
		if *slot == 0 {
			n.children = append(n.children, t.newNode(m.at))
			*slot = uint32(len(n.children))
		}
		child, reached := n.children[*slot-1], t.shape.nodes[m.at]
		child.Total += t.shape.self[m.leaf]
		child.Traits &= reached.traits
		child.members = append(child.members, member{m.leaf, reached.parent})
	}
	for _, child := range n.children {
		*t.slot(child.at) = 0
		if n == t.Root {
			child.Self = child.Total
		}
	}
}

func (t *Tree) slot(at uint32) *uint32 {
	if at == cutNode {
		return &t.slots[len(t.slots)-1]
	}
	node := t.shape.nodes[at]
	if node.traits&Inexact != 0 {
		return &t.slots[2*node.function+1]
	}
	return &t.slots[2*node.function]
}

// Follow returns the root and the nodes that a path leads through, as far as the tree has them.
func (t *Tree) Follow(path []Key) []*Node {
	nodes := []*Node{t.Root}
	for _, key := range path {
		children := t.Children(nodes[len(nodes)-1])
		i := slices.IndexFunc(children, func(n *Node) bool { return n.Key == key })
		if i < 0 {
			break
		}
		nodes = append(nodes, children[i])
	}
	return nodes
}

// key leaves the two low bits clear, for cutKey and Inexact.
func (x *Index) key(id model.FunctionID) Key {
	if x.keys == nil {
		x.keys = make([]Key, len(x.Profile.Functions))
	}
	if x.keys[id] == 0 {
		hash := fnv.New32a()
		_, _ = hash.Write([]byte(x.Reference(id) + x.Profile.Functions[id].Symbol))
		x.keys[id] = Key(hash.Sum32()) << 2
	}
	return x.keys[id]
}
