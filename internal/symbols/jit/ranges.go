package jit

// Ranges yields, in order, the ranges of addresses at which there ever was code.
func (t *Table) Ranges(yield func(start, end uint64) bool) {
	for i := 0; i+1 < len(t.edges); i++ {
		node := len(t.edges) + i
		for node > 0 && len(t.node(node)) == 0 {
			node /= 2
		}
		if node > 0 && !yield(t.edges[i], t.edges[i+1]) {
			return
		}
	}
}
