// Package jit reads what JIT compilers say about their code: perf maps and jitdump files.
package jit

import (
	"debug/elf"
	"slices"
	"sort"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A Table says which code held an address, and when. It is safe for concurrent use.
type Table struct {
	PID     int32           // of the process that wrote a jitdump, in its own namespace
	Timed   bool            // loads have times on CLOCK_MONOTONIC
	Warning finding.Finding // if only part of the file could be read; its File is for the caller to fill in

	file    source.Source // a jitdump, which has the machine code
	machine elf.Machine

	loads     []load // oldest first
	lineShift uint64 // what the writer added to the offsets of positions
	laterWins bool   // a perf map has no times, and its later lines replace earlier ones

	// Addresses are reused without limit, so loads are indexed by a segment tree over the ranges between their edges.
	// Node n lists, oldest first, the loads members[starts[n]:starts[n+1]] that cover all of its range.
	edges   []uint64
	starts  []int
	members []int32
	mixed   []bool // the node's loads have several names
}

// A load is code at one place. One without a name marks a place that code has left.
type load struct {
	start, end uint64
	time       uint64
	name       string
	positions  []position // in order of offset
	frames     string     // its .eh_frame
	stored     uint64     // where in the file its machine code is, or 0
	moved      bool
}

type position struct {
	offset uint64
	file   string
	line   int
}

func (t *Table) index() {
	t.edges = make([]uint64, 0, 2*len(t.loads))
	for _, l := range t.loads {
		t.edges = append(t.edges, l.start, l.end)
	}
	slices.Sort(t.edges)
	t.edges = slices.Compact(t.edges)

	nodes := 2 * len(t.edges)
	t.starts = make([]int, nodes+1)
	for _, l := range t.loads {
		t.cover(l, func(node int) { t.starts[node]++ })
	}
	for node := range nodes {
		t.starts[node+1] += t.starts[node]
	}
	t.members = make([]int32, t.starts[nodes])
	for i, l := range slices.Backward(t.loads) {
		t.cover(l, func(node int) {
			t.starts[node]--
			t.members[t.starts[node]] = int32(i)
		})
	}
	t.mixed = make([]bool, nodes)
	for node := range nodes {
		name := ""
		for _, i := range t.node(node) {
			if other := t.loads[i].name; other != "" {
				t.mixed[node], name = t.mixed[node] || name != "" && other != name, other
			}
		}
	}
}

// cover visits the few nodes whose ranges make up a load's.
func (t *Table) cover(l load, visit func(node int)) {
	low, _ := slices.BinarySearch(t.edges, l.start)
	high, _ := slices.BinarySearch(t.edges, l.end)
	for low, high = low+len(t.edges), high+len(t.edges); low < high; low, high = (low+1)/2, high/2 {
		if low%2 == 1 {
			visit(low)
		}
		if high%2 == 1 {
			visit(high - 1)
		}
	}
}

func (t *Table) node(n int) []int32 { return t.members[t.starts[n]:t.starts[n+1]] }

// leaf returns the smallest node that holds an address, or 0. Halving a node gives its parent.
func (t *Table) leaf(address uint64) int {
	next := sort.Search(len(t.edges), func(i int) bool { return t.edges[i] > address })
	if next == 0 {
		return 0
	}
	return len(t.edges) + next - 1
}

// A code, as At and Only return it, is a load's index doubled, plus one if its lines cannot be trusted.
const withoutLines = 1

// At returns the code that held an address at a time. A perf map ignores the time.
func (t *Table) At(address, time uint64) (code int, ok bool) {
	latest := -1
	for node := t.leaf(address); node > 0; node /= 2 {
		loads := t.node(node)
		if n := sort.Search(len(loads), func(i int) bool { return t.loads[loads[i]].time > time }); n > 0 {
			latest = max(latest, int(loads[n-1]))
		}
	}
	if latest < 0 || t.loads[latest].name == "" {
		return 0, false
	}
	return 2 * latest, true
}

// Only is At for a recording whose times cannot be compared with the table's.
// A jitdump then answers only where one name ever held the address. In a perf map the later line wins.
func (t *Table) Only(address uint64) (code int, ok bool) {
	if t.laterWins {
		return t.At(address, 0)
	}
	found, count := -1, 0
	for node := t.leaf(address); node > 0; node /= 2 {
		loads := t.node(node)
		named := slices.IndexFunc(loads, func(i int32) bool { return t.loads[i].name != "" })
		if named < 0 {
			continue
		}
		if t.mixed[node] || found >= 0 && t.loads[found].name != t.loads[loads[named]].name {
			return 0, false
		}
		found, count = int(loads[named]), count+len(loads)
	}
	if count > 1 {
		return 2*found + withoutLines, true
	}
	return 2 * max(found, 0), found >= 0
}

// Call names an address within code that At or Only returned for it.
func (t *Table) Call(code int, address uint64) model.Call {
	l := t.loads[code/2]
	call := model.Call{Symbol: l.name}
	next := sort.Search(len(l.positions), func(i int) bool { return l.positions[i].offset > address-l.start+t.lineShift })
	if next > 0 && code&withoutLines == 0 {
		call.File, call.Line = l.positions[next-1].file, l.positions[next-1].line
	}
	return call
}

// Frames returns the bounds and the .eh_frame of code that At or Only returned. The last is empty if there is none, or it is in doubt.
func (t *Table) Frames(code int) (start, end uint64, frames string) {
	l := &t.loads[code/2]
	if code&withoutLines != 0 {
		return l.start, l.end, ""
	}
	return l.start, l.end, l.frames
}
