// Package addrspace answers what was mapped at an address in one process at one time.
package addrspace

import (
	"math/rand/v2"

	"github.com/symdrop/symdrop/internal/model"
)

// A Space is a process's mappings at one moment. It never changes; the zero value is empty.
type Space struct {
	root *node
	// Version is equal for two spaces only if the same changes made them.
	Version uint64
	exec    *execState
}

// execState lasts while the kernel loads a new program, when the saved registers are still the old program's.
type execState struct {
	before *node
	mapped int  // mappings made since the exec
	loaded bool // the vDSO is mapped, which the kernel does last
}

// Find returns the mapping that holds an address, or 0.
func (s Space) Find(address uint64) model.MappingID {
	if n := s.root.find(address); n != nil {
		return n.mapping
	}
	return 0
}

// FindInterrupted is Find for the address at which a process entered the kernel.
// During an exec that address belongs to the program that is being replaced.
func (s Space) FindInterrupted(address uint64) model.MappingID {
	found := s.Find(address)
	if s.exec != nil && (found == 0 || !s.exec.loaded) {
		if old := s.exec.before.find(address); old != nil {
			return old.mapping
		}
	}
	return found
}

// A node is a range in a persistent treap. A change copies only the path to it,
// so keeping every moment of a process with many mappings costs little.
type node struct {
	start, end  uint64
	mapping     model.MappingID
	priority    uint32
	left, right *node
}

func leaf(start, end uint64, mapping model.MappingID) *node {
	return &node{start: start, end: end, mapping: mapping, priority: rand.Uint32()}
}

func (n *node) find(address uint64) *node {
	for n != nil && (address < n.start || address >= n.end) {
		if address < n.start {
			n = n.left
		} else {
			n = n.right
		}
	}
	return n
}

// overlap returns some range that overlaps start to end.
func (n *node) overlap(start, end uint64) *node {
	for n != nil && (end <= n.start || start >= n.end) {
		if end <= n.start {
			n = n.left
		} else {
			n = n.right
		}
	}
	return n
}

// replace puts a mapping, or nothing if it is 0, over a range. What it covers in part keeps its other parts.
func (n *node) replace(start, end uint64, mapping model.MappingID) *node {
	var middle *node
	low, high := start, end
	if old := n.find(start); old != nil && old.start < start {
		low, middle = old.start, leaf(old.start, start, old.mapping)
	}
	if mapping != 0 {
		middle = join(middle, leaf(start, end, mapping))
	}
	if old := n.find(end); old != nil && old.start < end {
		high, middle = old.end, join(middle, leaf(end, old.end, old.mapping))
	}
	return join(join(n.below(low), middle), n.from(high))
}

// below returns the ranges that start below an address.
func (n *node) below(address uint64) *node {
	if n == nil {
		return nil
	}
	if n.start >= address {
		return n.left.below(address)
	}
	return n.with(n.left, n.right.below(address))
}

// from returns the ranges that start at or above an address.
func (n *node) from(address uint64) *node {
	if n == nil {
		return nil
	}
	if n.start < address {
		return n.right.from(address)
	}
	return n.with(n.left.from(address), n.right)
}

func join(low, high *node) *node {
	switch {
	case low == nil:
		return high
	case high == nil:
		return low
	case low.priority > high.priority:
		return low.with(low.left, join(low.right, high))
	}
	return high.with(join(low, high.left), high.right)
}

func (n *node) with(left, right *node) *node {
	if left == n.left && right == n.right {
		return n
	}
	changed := *n
	changed.left, changed.right = left, right
	return &changed
}
