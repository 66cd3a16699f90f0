package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// A Detail is what a selection says about one function.
type Detail struct {
	Function         model.FunctionID
	Self, Total      int64
	Callers, Callees []Neighbour  // heaviest first
	Lines            []LineWeight // by file and line; none without line numbers
}

// A Neighbour is a function that calls another or is called by it, and the weight of the samples in which it does.
type Neighbour struct {
	Function model.FunctionID
	Weight   int64
	Traits   Traits
}

// A LineWeight is a source line's samples: its own, and those of the calls that it makes as well.
type LineWeight struct {
	File        string
	Line        int32
	Self, Total int64

	SelfSamples, TotalSamples int64
}

// onceAStack sums weights by number, and counts a stack once however often it recurses.
type onceAStack []struct {
	weight    int64
	lastStack model.StackID // plus one
	traits    Traits
}

func (o onceAStack) add(i uint32, stack model.StackID, weight int64, traits Traits) {
	sum := &o[i]
	if sum.lastStack == 0 {
		sum.traits = traits
	}
	sum.traits &= traits
	if sum.lastStack != stack+1 {
		sum.lastStack = stack + 1
		sum.weight += weight
	}
}

func (o onceAStack) neighbours() []Neighbour {
	var list []Neighbour
	for id, sum := range o {
		if sum.lastStack != 0 {
			list = append(list, Neighbour{model.FunctionID(id), sum.weight, sum.traits &^ system})
		}
	}
	slices.SortStableFunc(list, func(a, b Neighbour) int { return cmp.Compare(b.Weight, a.Weight) })
	return list
}

// Describe returns the callers, callees and lines of a function, or nil if the profile has none of that name.
func Describe(ctx context.Context, s *Selection, name string) (*Detail, error) {
	found := s.Find(name)
	if len(found) == 0 {
		return nil, nil
	}
	return DescribeFunctions(ctx, s, found)
}

// DescribeFunctions is Describe for one or more functions, which count as one.
func DescribeFunctions(ctx context.Context, s *Selection, found []model.FunctionID) (*Detail, error) {
	wanted, shared := make([]bool, len(s.Profile.Functions)), ^uint64(0)
	for _, id := range found {
		wanted[id], shared = true, shared&bitsOf(id)
	}
	own := s.sitesIn(wanted)

	d := &Detail{Function: found[0]}
	lineOf, lines := s.lines()
	callers, callees := make(onceAStack, len(wanted)), make(onceAStack, len(wanted))
	lineTotals, lineCounts, lineSelves := make(onceAStack, len(lines)), make(onceAStack, len(lines)), make([]tally, len(lines))
	err := s.eachPath(ctx, shared, func(stack model.StackID, path []uint32, weight int64) {
		if !reaches(path, own) {
			return
		}
		for i, at := range path {
			if !own[at] {
				continue
			}
			lineTotals.add(lineOf[at], stack, weight, 0)
			lineCounts.add(lineOf[at], stack, s.byStack[stack].samples, 0)
			if i > 0 {
				caller := s.sites[path[i-1]]
				callers.add(uint32(caller.function), stack, weight, caller.traits)
			}
			if i+1 < len(path) {
				callee := s.sites[path[i+1]]
				callees.add(uint32(callee.function), stack, weight, callee.traits)
			} else {
				d.Self += weight
				lineSelves[lineOf[at]].add(weight, s.byStack[stack].samples)
			}
		}
		d.Total += weight
	})
	if err != nil {
		return nil, err
	}

	d.Callers, d.Callees = callers.neighbours(), callees.neighbours()
	for i, sum := range lineTotals {
		if sum.lastStack != 0 && lines[i].File != "" {
			own := lineSelves[i]
			d.Lines = append(d.Lines, LineWeight{lines[i].File, lines[i].Line, own.weight, sum.weight, own.samples, lineCounts[i].weight})
		}
	}
	d.Lines = mergeLines(d.Lines)
	return d, nil
}

// mergeLines sorts lines, and adds up those that several functions of one name have, such as a class's two constructors.
func mergeLines(lines []LineWeight) []LineWeight {
	slices.SortFunc(lines, func(a, b LineWeight) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	merged := lines[:0]
	for _, line := range lines {
		if last := len(merged) - 1; last >= 0 && merged[last].File == line.File && merged[last].Line == line.Line {
			merged[last].Self += line.Self
			merged[last].Total += line.Total
			merged[last].SelfSamples += line.SelfSamples
			merged[last].TotalSamples += line.TotalSamples
		} else {
			merged = append(merged, line)
		}
	}
	return merged
}
