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
	sums, byThread, err := s.sumByProcessAndStack(ctx)
	if err != nil {
		return nil, err
	}
	root := &Node{Traits: Synthetic, Total: s.Total}
	nodes := make([]*Node, len(byThread)) // by the number of a process
	counts := make([]int, len(byThread))
	for _, sum := range sums {
		counts[sum.process]++
	}
	walkers, processOf := make([]walker, len(sums)), s.processNumbers()
	for thread, t := range s.Profile.Threads {
		process := processOf[thread]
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
		} else if sum.weight != 0 {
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

// sumByProcessAndStack needs its hash table only for the stacks that several processes share, such as the kernel's.
func (s *Selection) sumByProcessAndStack(ctx context.Context) (sums []processStack, byThread []int64, err error) {
	processOf, byThread := s.processNumbers(), make([]int64, len(s.Profile.Threads))
	firstSum := make([]uint32, len(s.byStack)) // plus one
	sums = make([]processStack, 0, min(int64(len(s.byStack))*5/4, s.Samples))
	var others intern.Pairs
	var selected []Weighed
	for first, chunk := range s.Profile.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return nil, nil, err
		}
		selected = s.AppendSelected(selected[:0], first, chunk)
		for _, sample := range selected {
			process, at := processOf[sample.Thread], firstSum[sample.Stack]-1
			if firstSum[sample.Stack] == 0 {
				at, firstSum[sample.Stack] = uint32(len(sums)), uint32(len(sums))+1
			} else if sums[at].process != process {
				at, _ = others.Intern(uint64(sample.Stack), uint64(process), uint32(len(sums)))
			}
			if int(at) == len(sums) {
				sums = append(sums, processStack{stack: sample.Stack, process: process})
			}
			sums[at].weight += sample.Weight
			byThread[sample.Thread] += sample.Weight
		}
	}
	return sums, byThread, nil
}

// processName is like "postgres 4711".
func processName(t *model.Thread) string {
	name := cmp.Or(t.Process, t.Comm)
	if t.PID == model.Unknown {
		return cmp.Or(name, "[unknown process]")
	}
	return strings.TrimSpace(name + " " + strconv.Itoa(int(t.PID)))
}
