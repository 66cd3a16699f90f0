package view

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// FlameTree returns the tree of a flame graph. It is Tree, but for a root for each process where the query lets several through.
// A focus and a bottom-up graph start with functions, and so have no such roots.
func (s *Selection) FlameTree(ctx context.Context, direction Direction) (*Tree, error) {
	if direction == BottomUp || s.Query.JoinProcesses || s.rewriter.passes != nil || !s.SeveralProcesses() {
		return s.Tree(ctx, direction)
	}
	if s.processTree != nil {
		return s.processTree, nil
	}
	paths, err := s.pathsFor(ctx, s.rewriter)
	if err != nil {
		return nil, err
	}
	owners, err := s.findOwners(ctx)
	if err != nil {
		return nil, err
	}
	sums, byThread := s.sumByProcessAndStack(owners), s.inRange
	root := &Node{Traits: Synthetic, Total: s.Total}
	nodes := make([]*Node, len(byThread)) // by the number of a process
	counts := make([]int, len(byThread))
	for _, sum := range sums {
		counts[sum.process]++
	}
	walkers := make([]walker, len(sums))
	for thread, t := range s.Profile.Threads {
		process := owners.processOf[thread]
		if !s.threads[thread].passes {
			continue
		}
		if counts[process] > 0 && nodes[process] == nil {
			nodes[process] = &Node{Function: model.FunctionID(thread), Traits: Synthetic | Process, Key: processKey(t.PID), heaviest: math.MaxInt64}
			nodes[process].rest, walkers = walkers[:0:counts[process]], walkers[counts[process]:]
		}
		// A process takes the name under which it did the most.
		if n := nodes[process]; n != nil && byThread[thread] > byThread[n.Function] {
			n.Function = model.FunctionID(thread)
		}
	}
	for _, sum := range sums {
		n := nodes[sum.process]
		n.Total += sum.weight
		if first, end := paths.first[sum.stack], paths.first[sum.stack+1]; first == end {
			n.Self += sum.weight
		} else {
			n.rest = append(n.rest, walker{sum.weight, first, end - 1})
		}
	}
	s.processTree = &Tree{root, s, direction, paths}
	root.children = slices.DeleteFunc(nodes, func(n *Node) bool { return n == nil })
	slices.SortFunc(root.children, s.processTree.heavier)
	return s.processTree, nil
}

// SeveralProcesses reports whether the query lets the threads of more than one process through.
func (s *Selection) SeveralProcesses() bool {
	var first *model.Thread
	for i := range s.Profile.Threads {
		if t := &s.Profile.Threads[i]; s.threads[i].passes && s.byThread[i].samples > 0 {
			if first = cmp.Or(first, t); t.PID != first.PID {
				return true
			}
		}
	}
	return false
}

// processKey is like no function's key, nor like cutKey.
func processKey(pid int32) Key { return Key(pid+2)<<2 | cutKey }

// IsProcess reports whether a node is a process's root. Its Function is then the index of the thread that names it.
func (n *Node) IsProcess() bool { return n.Traits&Process != 0 }

// processNumbers numbers the threads' processes from 0.
func (x *Index) processNumbers() []uint32 {
	numbers, byPID := make([]uint32, len(x.Profile.Threads)), map[int32]uint32{}
	var pids []int32
	for i := range numbers {
		numbers[i] = intern.Value(byPID, &pids, x.Profile.Threads[i].PID)
	}
	return numbers
}

type processStack struct {
	weight  int64
	stack   model.StackID
	process uint32
}

// stackOwners says which processes have which stacks. Most stacks belong to one, so only the other samples are listed.
type stackOwners struct {
	processOf []uint32       // by thread
	first     []uint32       // by stack: the first process that has it, plus one
	others    []processStack // the further pairs, without weights
	strays    []stray        // the samples of those, in order
}

type stray struct{ sample, pair uint32 }

func (x *Index) findOwners(ctx context.Context) (*stackOwners, error) {
	if x.owners != nil {
		return x.owners, nil
	}
	o := &stackOwners{processOf: x.processNumbers(), first: make([]uint32, x.Profile.Stacks.Len())}
	var pairs intern.Pairs
	for start, chunk := range x.Profile.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		o.add(start, chunk, &pairs)
	}
	x.owners = o
	return o, nil
}

func (o *stackOwners) add(start int, chunk []model.Sample, pairs *intern.Pairs) {
	for i := range chunk {
		stack, process := chunk[i].Stack, o.processOf[chunk[i].Thread]
		if o.first[stack] == 0 {
			o.first[stack] = process + 1
		} else if o.first[stack] != process+1 {
			pair, isNew := pairs.Intern(uint64(stack), uint64(process), uint32(len(o.others)))
			if isNew {
				o.others = append(o.others, processStack{stack: stack, process: process})
			}
			o.strays = append(o.strays, stray{uint32(start + i), pair})
		}
	}
}

// sumByProcessAndStack splits each stack's weight among its owners.
func (s *Selection) sumByProcessAndStack(o *stackOwners) []processStack {
	others, own := slices.Clone(o.others), make([]int64, len(s.byStack))
	strays := o.strays
	for first, chunk := range s.Profile.Samples.Chunks() {
		strays = s.addStrays(others, strays, first, chunk)
	}
	count := 0
	for id := range own {
		own[id] = s.byStack[id].weight
		count += int(oneIf(own[id] != 0))
	}
	used := others[:0]
	for _, other := range others {
		if other.weight != 0 {
			own[other.stack] -= other.weight
			used = append(used, other)
		}
	}
	sums := make([]processStack, 0, count+len(used))
	for id, weight := range own {
		if weight != 0 {
			sums = append(sums, processStack{weight, model.StackID(id), o.first[id] - 1})
		}
	}
	return append(sums, used...)
}

// addStrays adds the selected ones among a chunk's strays to their pairs, and returns the later strays.
func (s *Selection) addStrays(pairs []processStack, strays []stray, first int, chunk []model.Sample) []stray {
	filter, values, event := &s.filter, s.values(first), s.Event
	for ; len(strays) > 0 && int(strays[0].sample) < first+len(chunk); strays = strays[1:] {
		i := int(strays[0].sample) - first
		if weight, counts := weigh(&chunk[i], values, i, event); counts && filter.passes(&chunk[i]) {
			pairs[strays[0].pair].weight += weight
		}
	}
	return strays
}

// processName is like "postgres 4711".
func processName(t *model.Thread) string {
	name := cmp.Or(t.Process, t.Comm)
	if t.PID == model.Unknown {
		return cmp.Or(name, "[unknown process]")
	}
	return strings.TrimSpace(name + " " + strconv.Itoa(int(t.PID)))
}
