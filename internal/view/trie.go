package view

import (
	"context"
	"math/bits"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
)

// The stacks are merged once for a profile, into a callTrie. A query then only weighs the trie's nodes and marks
// those that its Rewrite drops, in passes that need no hashing. A Tree merges what is left, as far as it is looked at.

// A callTrie is all of a profile's stacks, merged from the root. Parents come before their children.
type callTrie struct {
	nodes                   []trieNode
	firstChild, nextSibling []uint32 // by node; 0 for none
	leaves                  []uint32 // by stack
}

type trieNode struct {
	site
	parent uint32
}

// The first two nodes of a trie.
const (
	rootNode = iota
	cutNode
	firstCallNode
)

// A trieBuilder has a hash table of node numbers only. With millions of nodes, that is a sixth of an intern.Pairs.
type trieBuilder struct {
	nodes  []trieNode
	latest []uint32 // by node: the child last asked for, which is usually the next one too
	slots  []uint32
}

func (b *trieBuilder) child(parent uint32, s site) uint32 {
	latest := b.latest[parent]
	if latest != 0 && b.nodes[latest].site == s {
		return latest
	}
	if 2*len(b.nodes) > len(b.slots) {
		b.grow()
	}
	node := trieNode{s, parent}
	slot := b.slot(node)
	if *slot == 0 {
		*slot = uint32(len(b.nodes))
		b.nodes, b.latest = append(b.nodes, node), append(b.latest, 0)
	}
	b.latest[parent] = *slot
	return *slot
}

func (b *trieBuilder) slot(node trieNode) *uint32 {
	mask := uint64(len(b.slots) - 1)
	for i := intern.Mix(0, uint64(node.parent)<<32|uint64(node.function)); ; i++ {
		if slot := &b.slots[i&mask]; *slot == 0 || b.nodes[*slot] == node {
			return slot
		}
	}
}

func (b *trieBuilder) grow() {
	b.slots = make([]uint32, 2*len(b.slots))
	for id := firstCallNode; id < len(b.nodes); id++ {
		*b.slot(b.nodes[id]) = uint32(id)
	}
}

func (x *Index) callTrie(ctx context.Context) (*callTrie, error) {
	if x.calls != nil {
		return x.calls, nil
	}
	stacks := &x.Profile.Stacks
	expected := stacks.Len() + firstCallNode
	b := trieBuilder{make([]trieNode, firstCallNode, expected), make([]uint32, firstCallNode, expected), make([]uint32, 2<<bits.Len(uint(expected)))}
	b.nodes[cutNode].traits = Synthetic
	leaves := make([]uint32, stacks.Len())
	for id := range model.StackID(len(leaves)) {
		if err := checkEvery(ctx, int(id)); err != nil {
			return nil, err
		}
		leaves[id] = x.addStack(&b, id)
	}

	clear(b.latest)
	t := &callTrie{b.nodes, b.latest, make([]uint32, len(b.nodes)), leaves}
	for id := uint32(cutNode); id < uint32(len(t.nodes)); id++ {
		parent := t.nodes[id].parent
		t.nextSibling[id], t.firstChild[parent] = t.firstChild[parent], id
	}
	x.calls = t
	return t, nil
}

func (x *Index) addStack(b *trieBuilder, id model.StackID) (leaf uint32) {
	if x.Profile.Stacks.End(id).Cut() {
		leaf = cutNode
	}
	places := x.Profile.Stacks.Locations(id)
	for i := len(places) - 1; i >= 0; i-- {
		for at, low := x.firstSite[places[i]+1], x.firstSite[places[i]]; at > low; at-- {
			leaf = b.child(leaf, x.sites[at-1])
		}
	}
	return leaf
}

// keptNodes returns for each node itself or, if the rewrite drops it, its nearest ancestor that stays.
func (r *rewriter) keptNodes(t *callTrie) []uint32 {
	if r.kept != nil {
		return r.kept
	}
	kept, walks := make([]uint32, len(t.nodes)), make([]walk, len(t.nodes))
	walks[rootNode], walks[cutNode] = r.start, r.start
	if r.passes == nil {
		kept[cutNode] = cutNode
	}
	for id := firstCallNode; id < len(t.nodes); id++ {
		node := &t.nodes[id]
		var keep bool
		if walks[id], keep = r.step(walks[node.parent], node.site); keep {
			kept[id] = uint32(id)
		} else {
			kept[id] = kept[node.parent]
		}
	}
	r.kept = kept
	return kept
}

// A weighedTrie is a callTrie as one selection sees it.
type weighedTrie struct {
	*callTrie
	kept        []uint32
	self, total []int64 // by node; one that is dropped has passed its own weight on
}

func (s *Selection) weighedTrie(ctx context.Context) (*weighedTrie, error) {
	if s.weighed != nil {
		return s.weighed, nil
	}
	t, err := s.callTrie(ctx)
	if err != nil {
		return nil, err
	}
	w := &weighedTrie{t, s.rewriter.keptNodes(t), make([]int64, len(t.nodes)), make([]int64, len(t.nodes))}
	for stack, tally := range s.byStack {
		if tally.weight != 0 {
			leaf := w.kept[t.leaves[stack]]
			w.self[leaf] += tally.weight
			w.total[leaf] += tally.weight
		}
	}
	for id := len(t.nodes) - 1; id > rootNode; id-- {
		w.total[t.nodes[id].parent] += w.total[id]
	}
	s.weighed = w
	return w, nil
}
