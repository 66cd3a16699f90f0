package view

import (
	"cmp"
	"context"
	"hash/fnv"
	"math"
	"slices"
	"strings"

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
	paths     *paths
}

// A Node is a function reached by one path. A guessed call is never merged with a known one.
type Node struct {
	Function    model.FunctionID // unless Traits has Synthetic
	Traits      Traits
	Key         Key
	Self, Total int64

	children []*Node
	rest     []walker // the stacks that go on from here to no child yet, in a part of one array for the whole tree
	heaviest int64    // no child that is still to be made weighs more
}

// A walker is one stack on its way through a tree.
type walker struct {
	weight     int64
	next, last uint32 // in paths.sites
}

// Tree returns the selection's call tree.
func (s *Selection) Tree(ctx context.Context, direction Direction) (*Tree, error) {
	if s.trees[direction] != nil {
		return s.trees[direction], nil
	}
	paths, err := s.pathsFor(ctx, s.rewriter)
	if err != nil {
		return nil, err
	}
	root := &Node{Traits: Synthetic, Total: s.Total, heaviest: math.MaxInt64}
	walkers := make([]walker, 0, min(int64(len(s.byStack)), s.Samples))
	for stack, tally := range s.byStack {
		switch first, end := paths.first[stack], paths.first[stack+1]; {
		case tally.weight == 0:
		case first == end:
			root.Self += tally.weight
		case direction == TopDown:
			walkers = append(walkers, walker{tally.weight, first, end - 1})
		default:
			walkers = append(walkers, walker{tally.weight, end - 1, first})
		}
	}
	root.rest = walkers
	s.trees[direction] = &Tree{root, s, direction, paths}
	return s.trees[direction], nil
}

// Leaf reports whether a node has no children.
func (n *Node) Leaf() bool { return len(n.children)+len(n.rest) == 0 }

// Name returns what to call a node.
func (t *Tree) Name(n *Node) string {
	switch {
	case n == t.Root:
		return "all"
	case n.IsProcess():
		return processName(&t.selection.Profile.Threads[n.Function])
	case n.Traits&Synthetic != 0:
		return CutName
	}
	return t.selection.Label(n.Function)
}

// Children returns a node's children, heaviest first.
func (t *Tree) Children(n *Node) []*Node { return t.heavyChildren(n, math.MinInt64) }

// HeavierThan returns the children of at least a weight, heaviest first, and the weight of the others.
func (t *Tree) HeavierThan(n *Node, lightest int64) (children []*Node, rest int64) {
	children = t.heavyChildren(n, lightest)
	for _, w := range n.rest {
		rest += w.weight
	}
	for len(children) > 0 && children[len(children)-1].Total < lightest {
		children, rest = children[:len(children)-1], rest+children[len(children)-1].Total
	}
	return children, rest
}

// heavyChildren may leave out the children below a weight. Unnamed code gives a node 100,000 that no graph shows.
func (t *Tree) heavyChildren(n *Node, lightest int64) []*Node {
	if len(n.rest) == 0 || n.heaviest < lightest {
		return n.children
	}
	g := &t.selection.grouping
	g.sum(t, n.rest)
	known := len(n.children)
	n.heaviest = math.MinInt64
	var used uint32
	for i := range g.groups {
		group := &g.groups[i]
		if group.heavy = group.weight >= lightest; !group.heavy {
			n.heaviest = max(n.heaviest, group.weight)
			continue
		}
		group.fill, used = used, used+group.going
		child := t.newNode(group, n.rest[group.fill:used])
		if t.direction == TopDown {
			child.Self = group.ending
		} else if n == t.Root {
			child.Self = group.weight
		}
		n.children = append(n.children, child)
	}
	if len(n.children) > known {
		n.rest = g.deal(t, n.rest, used)
		slices.SortFunc(n.children[known:], t.heavier)
	}
	return n.children
}

func (t *Tree) heavier(a, b *Node) int {
	if a.Total != b.Total {
		return cmp.Compare(b.Total, a.Total)
	}
	if (a.Traits|b.Traits)&Synthetic != 0 {
		return cmp.Compare(a.Key, b.Key)
	}
	functions := t.selection.Profile.Functions
	return cmp.Or(strings.Compare(functions[a.Function].Name, functions[b.Function].Name), cmp.Compare(a.Key, b.Key))
}

func (t *Tree) newNode(g *group, walkers []walker) *Node {
	key := t.selection.keyOfSite(g.site)
	return &Node{Function: g.function, Traits: g.traits &^ system, Key: key, Total: g.weight, rest: walkers, heaviest: math.MaxInt64}
}

func (x *Index) keyOfSite(s site) Key {
	if s.traits&Synthetic != 0 {
		return cutKey
	}
	return x.key(s.function) | Key(s.traits&Inexact)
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
