package view

import (
	"cmp"
	"context"
	"hash/fnv"
	"math"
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
	trie      *weighedTrie
}

// A Node is a function reached by one path. A guessed call is never merged with a known one.
type Node struct {
	Function    model.FunctionID // unless Traits has Synthetic
	Traits      Traits
	Key         Key
	Self, Total int64

	members  []member
	children []*Node // those that weigh at least lightest
	lightest int64
	expanded bool
}

// A member is a node of the trie that a Node stands for. Bottom-up, it has only the samples of one leaf.
type member struct{ at, leaf uint32 }

// Tree returns the selection's call tree.
func (s *Selection) Tree(ctx context.Context, direction Direction) (*Tree, error) {
	if s.trees[direction] == nil {
		trie, err := s.weighedTrie(ctx)
		if err != nil {
			return nil, err
		}
		root := &Node{Traits: Synthetic, Self: trie.self[rootNode], Total: s.Total, members: []member{{at: rootNode}}}
		s.trees[direction] = &Tree{root, s, direction, trie}
	}
	return s.trees[direction], nil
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
func (t *Tree) Children(n *Node) []*Node { return t.heavyChildren(n, math.MinInt64) }

// A grouping is scratch space for merging members by function.
type grouping struct {
	members []member
	groupOf []uint32 // by member
	groups  []group
	slots   []uint32 // by function and exactness: a group's index plus one
}

type group struct {
	weight        int64
	slot, members uint32
	node          *Node
}

// heavyChildren may leave out the children below a weight. Unnamed code gives a node 100,000 that no graph shows.
func (t *Tree) heavyChildren(n *Node, lightest int64) []*Node {
	if n.expanded && n.lightest <= lightest {
		return n.children
	}
	g := &t.selection.grouping
	if t.direction == TopDown {
		g.members = t.appendCallees(g.members[:0], n)
	} else {
		g.members = t.appendCallers(g.members[:0], n)
	}
	t.sumGroups(g)

	n.expanded, n.lightest, n.children = true, lightest, nil
	for i, m := range g.members {
		group, site := &g.groups[g.groupOf[i]], t.trie.nodes[m.at].site
		if group.weight < lightest {
			continue
		}
		if group.node == nil {
			group.node = t.newNode(site, group)
			n.children = append(n.children, group.node)
		}
		group.node.Traits &= site.traits
		group.node.members = append(group.node.members, m)
		if t.direction == TopDown || n == t.Root {
			group.node.Self += t.trie.self[m.at]
		}
	}
	slices.SortFunc(n.children, func(a, b *Node) int {
		if a.Total != b.Total {
			return cmp.Compare(b.Total, a.Total)
		}
		return cmp.Or(cmp.Compare(t.Name(a), t.Name(b)), cmp.Compare(a.Key, b.Key))
	})
	return n.children
}

// appendCallees looks through the frames that the rewrite drops.
func (t *Tree) appendCallees(callees []member, n *Node) []member {
	trie := t.trie
	for pending := slices.Clone(n.members); len(pending) > 0; {
		parent := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for at := trie.firstChild[parent.at]; at != 0; at = trie.nextSibling[at] {
			switch {
			case trie.total[at] == 0:
			case trie.kept[at] == at:
				callees = append(callees, member{at: at})
			default:
				pending = append(pending, member{at: at})
			}
		}
	}
	return callees
}

func (t *Tree) appendCallers(callers []member, n *Node) []member {
	if n == t.Root {
		for at := uint32(cutNode); at < uint32(len(t.trie.self)); at++ {
			if t.trie.self[at] != 0 {
				callers = append(callers, member{at, at})
			}
		}
		return callers
	}
	for _, m := range n.members {
		if caller := t.trie.kept[t.trie.nodes[m.at].parent]; caller != rootNode {
			callers = append(callers, member{caller, m.leaf})
		}
	}
	return callers
}

func (t *Tree) sumGroups(g *grouping) {
	if g.slots == nil {
		g.slots = make([]uint32, 2*len(t.selection.Profile.Functions)+1)
	}
	for _, group := range g.groups {
		g.slots[group.slot] = 0
	}
	clear(g.groups)
	g.groups, g.groupOf = g.groups[:0], g.groupOf[:0]
	for _, m := range g.members {
		node := t.trie.nodes[m.at]
		slot := 2*uint32(node.function) + 1
		if m.at == cutNode {
			slot = 0
		} else if node.traits&Inexact != 0 {
			slot++
		}
		if g.slots[slot] == 0 {
			g.groups = append(g.groups, group{slot: slot})
			g.slots[slot] = uint32(len(g.groups))
		}
		g.groupOf = append(g.groupOf, g.slots[slot]-1)
		group := &g.groups[g.slots[slot]-1]
		group.members++
		if t.direction == TopDown {
			group.weight += t.trie.total[m.at]
		} else {
			group.weight += t.trie.self[m.leaf]
		}
	}
}

func (t *Tree) newNode(s site, g *group) *Node {
	n := &Node{Function: s.function, Traits: s.traits &^ system, Key: cutKey, Total: g.weight, members: make([]member, 0, g.members)}
	if s.traits&Synthetic == 0 {
		n.Key = t.selection.key(s.function) | Key(s.traits&Inexact)
	}
	return n
}

// Follow returns the root and the nodes that a path leads through, as far as the tree has them.
func (t *Tree) Follow(path []Key) []*Node {
	nodes := []*Node{t.Root}
	for _, key := range path {
		child := t.child(nodes[len(nodes)-1], key)
		if child == nil {
			break
		}
		nodes = append(nodes, child)
	}
	return nodes
}

// child tries the heavy children first, since a path was made by clicking on boxes.
func (t *Tree) child(n *Node, key Key) *Node {
	for _, lightest := range []int64{n.Total >> 10, math.MinInt64} {
		for _, child := range t.heavyChildren(n, lightest) {
			if child.Key == key {
				return child
			}
		}
	}
	return nil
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
