package main

import "slices"

// A node is one piece, or a loop around other nodes. The nodes of a loop are in an order in which every jump goes forward,
// except those to its first, which is its head. The function's body is such a list too.
type node struct {
	piece  int // for a loop, its head
	inside []*node
	parent *node
	depth  int // how many loops hold it

	// entries are the nodes of a loop, other than its head, that are entered from outside: by a goroutine that resumes, or by a goto.
	entries []*node
}

// A nester finds a function's loops as strongly connected components, by Tarjan's method.
type nester struct {
	next    [][]int
	reached []int   // the order in which pieces are first reached from the function's start, from 1
	leaves  []*node // by piece; nil if it never runs
}

func nest(pieces []piece) (whole *node, leaves []*node) {
	n := &nester{reached: make([]int, len(pieces)), leaves: make([]*node, len(pieces))}
	for i := range pieces {
		n.next = append(n.next, pieces[i].successors())
	}
	var live []int
	var reach func(int)
	reach = func(p int) {
		if n.reached[p] == 0 {
			live = append(live, p)
			n.reached[p] = len(live)
			for _, next := range n.next[p] {
				reach(next)
			}
		}
	}
	for i := range pieces {
		if pieces[i].resumable {
			reach(i)
		}
	}
	whole = &node{piece: -1, depth: -1}
	n.fill(whole, live)
	return whole, n.leaves
}

// fill orders a loop's pieces, which come in the order in which they are reached, and finds the loops within.
func (n *nester) fill(loop *node, pieces []int) {
	for _, component := range n.components(pieces, loop.piece) {
		slices.SortFunc(component, func(a, b int) int { return n.reached[a] - n.reached[b] })
		head := component[0]
		child := &node{piece: head, parent: loop, depth: loop.depth + 1}
		loop.inside = append(loop.inside, child)
		if len(component) > 1 || head != loop.piece && slices.Contains(n.next[head], head) {
			n.fill(child, component)
		} else {
			n.leaves[head] = child
		}
	}
}

// components returns the strongly connected components among some pieces, sources first, as if nothing jumped to head.
func (n *nester) components(pieces []int, head int) (found [][]int) {
	const unseen, done = -1, 1 << 30
	lowest := make(map[int]int, len(pieces))
	for _, p := range pieces {
		lowest[p] = unseen
	}
	var stack []int
	var visit func(int)
	visit = func(p int) {
		own := len(stack)
		stack, lowest[p] = append(stack, p), own
		for _, next := range n.next[p] {
			if state, among := lowest[next]; among && next != head {
				if state == unseen {
					visit(next)
				}
				lowest[p] = min(lowest[p], lowest[next])
			}
		}
		if lowest[p] == own {
			found, stack = append(found, slices.Clone(stack[own:])), stack[:own]
			for _, member := range found[len(found)-1] {
				lowest[member] = done
			}
		}
	}
	for _, p := range pieces {
		if lowest[p] == unseen {
			visit(p)
		}
	}
	slices.Reverse(found)
	return found
}

// holds reports whether another node lies within this one.
func (n *node) holds(other *node) bool {
	for other != nil && other.depth > n.depth {
		other = other.parent
	}
	return other == n
}

// A route is how to get to a piece: by one branch, after telling each loop on the way which of its entries to take.
type route struct {
	target *node // what the branch goes to the start of
	back   bool  // target is a loop around the jump
	turns  []turn
}

type turn struct {
	depth int // of the loop
	entry int // from 1
}

// findRoute also adds the entries that the route needs. A route from the body itself is that of a goroutine that resumes.
func findRoute(from, to *node) (r route) {
	for r.target = to; !r.target.parent.holds(from); r.target = r.target.parent {
		if loop := r.target.parent; loop.inside[0] != r.target {
			if !slices.Contains(loop.entries, r.target) {
				loop.entries = append(loop.entries, r.target)
			}
			r.turns = append(r.turns, turn{loop.depth, slices.Index(loop.entries, r.target) + 1})
		}
	}
	if loop := r.target.parent; loop.parent != nil && loop.inside[0] == r.target {
		r.target, r.back = loop, true
	}
	return r
}
