package view

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
)

// Call trees are made in three steps, so that each change costs only its own:
// the stacks are merged once a profile (callTrie), rewritten once a Rewrite (shape), and weighed once a query.

// A callTrie is all of a profile's stacks, merged from the root. Parents come before their children.
type callTrie struct {
	nodes  []trieNode
	leaves []uint32 // by stack
}

type trieNode struct {
	site
	parent uint32
}

// The first two nodes of a trie or shape.
const (
	rootNode = iota
	cutNode
	firstCallNode
)

// A trieBuilder merges children that agree in function and in some traits.
type trieBuilder struct {
	nodes    []trieNode
	latest   []uint32 // by node: the child last asked for, which is usually the next one too
	children intern.Pairs
	distinct Traits
}

func newTrieBuilder(distinct Traits) *trieBuilder {
	synthetic := trieNode{site: site{traits: Synthetic}}
	return &trieBuilder{nodes: []trieNode{synthetic, synthetic}, latest: make([]uint32, firstCallNode), distinct: distinct}
}

func (b *trieBuilder) child(parent uint32, s site) uint32 {
	id := b.latest[parent]
	if id == 0 || b.nodes[id].function != s.function || (b.nodes[id].traits^s.traits)&b.distinct != 0 {
		var isNew bool
		id, isNew = b.children.Intern(uint64(parent), uint64(s.function)<<8|uint64(s.traits&b.distinct), uint32(len(b.nodes)))
		if isNew {
			b.nodes, b.latest = append(b.nodes, trieNode{s, parent}), append(b.latest, 0)
		}
		b.latest[parent] = id
	}
	b.nodes[id].traits &= s.traits
	return id
}

func (x *Index) callTrie(ctx context.Context) (*callTrie, error) {
	if x.calls != nil {
		return x.calls, nil
	}
	stacks := &x.Profile.Stacks
	b := newTrieBuilder(^Traits(0))
	leaves := make([]uint32, stacks.Len())
	for id := range model.StackID(len(leaves)) {
		if err := checkEvery(ctx, int(id)); err != nil {
			return nil, err
		}
		node := uint32(rootNode)
		if stacks.End(id).Cut() {
			node = cutNode
		}
		places := stacks.Locations(id)
		for i := len(places) - 1; i >= 0; i-- {
			sites := x.sitesOf(places[i])
			for j := len(sites) - 1; j >= 0; j-- {
				node = b.child(node, sites[j])
			}
		}
		leaves[id] = node
	}
	x.calls = &callTrie{b.nodes, leaves}
	return x.calls, nil
}

// A shape is a callTrie after a Rewrite. A guessed call is never merged with a known one.
type shape struct {
	callTrie
	firstChild, nextSibling []uint32 // by node; 0 for none
}

func (s *Selection) shape(ctx context.Context) (*shape, error) {
	r := s.rewriter
	if r.shape != nil {
		return r.shape, nil
	}
	calls, err := s.callTrie(ctx)
	if err != nil {
		return nil, err
	}
	b := newTrieBuilder(Inexact)
	moved := make([]uint32, len(calls.nodes))
	walks := make([]walk, len(calls.nodes))
	walks[rootNode], walks[cutNode] = r.start, r.start
	if r.passes == nil {
		moved[cutNode] = cutNode
	}
	for id := firstCallNode; id < len(calls.nodes); id++ {
		if err := checkEvery(ctx, id); err != nil {
			return nil, err
		}
		node := calls.nodes[id]
		var keep bool
		walks[id], keep = r.step(walks[node.parent], node.site)
		if moved[id] = moved[node.parent]; keep {
			moved[id] = b.child(moved[id], node.site)
		}
	}

	sh := &shape{callTrie{b.nodes, make([]uint32, len(calls.leaves))}, make([]uint32, len(b.nodes)), make([]uint32, len(b.nodes))}
	for stack, leaf := range calls.leaves {
		sh.leaves[stack] = moved[leaf]
	}
	for id := uint32(cutNode); id < uint32(len(sh.nodes)); id++ {
		parent := sh.nodes[id].parent
		sh.nextSibling[id], sh.firstChild[parent] = sh.firstChild[parent], id
	}
	r.shape = sh
	return sh, nil
}

type weighedShape struct {
	*shape
	self, total []int64 // by node
}

func (s *Selection) weighedShape(ctx context.Context) (*weighedShape, error) {
	if s.weighed != nil {
		return s.weighed, nil
	}
	sh, err := s.shape(ctx)
	if err != nil {
		return nil, err
	}
	w := &weighedShape{sh, make([]int64, len(sh.nodes)), make([]int64, len(sh.nodes))}
	for stack, tally := range s.byStack {
		w.self[sh.leaves[stack]] += tally.weight
	}
	copy(w.total, w.self)
	for id := len(sh.nodes) - 1; id > rootNode; id-- {
		w.total[sh.nodes[id].parent] += w.total[id]
	}
	s.weighed = w
	return w, nil
}
