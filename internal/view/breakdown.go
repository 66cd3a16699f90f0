package view

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// A Dimension is something other than functions by which a selection's weight can be summed.
type Dimension string

// The dimensions.
const (
	ByProcess   Dimension = "process"
	ByThread    Dimension = "thread"
	ByModule    Dimension = "module"
	ByContainer Dimension = "container"
	ByProcessor Dimension = "processor"
	ByLine      Dimension = "line"
)

// Dimensions lists them all.
var Dimensions = []Dimension{ByProcess, ByThread, ByModule, ByContainer, ByProcessor, ByLine}

// OfFrames reports whether a stack may be in several parts, so that a part has a Total beside its Self.
func (d Dimension) OfFrames() bool { return d == ByModule || d == ByLine }

// A Part is one row of a breakdown. It has those fields that its dimension gives a meaning, and Unknown for any other id.
type Part struct {
	Name    string `json:"name"`
	Self    int64  `json:"self"`
	Total   int64  `json:"total"`   // of the samples with a frame in it, each counted once
	Samples int64  `json:"samples"` // that make up Self

	PID       int32  `json:"pid"`
	TID       int32  `json:"tid"`
	Process   string `json:"process"`   // of a thread
	Container string `json:"container"` // as a Query chooses it
	Module    string `json:"module"`    // its label
	File      string `json:"file"`      // of a line; the path of a module
	Line      int32  `json:"line"`
	Function  string `json:"function"`  // the one in which a line weighs the most
	Reference string `json:"reference"` // to that function

	FunctionID model.FunctionID `json:"-"`
}

// Breakdown sums the selection by a dimension, heaviest first. The parts' own weights add up to the selection's.
func (s *Selection) Breakdown(ctx context.Context, by Dimension) (parts []Part, err error) {
	switch {
	case !slices.Contains(Dimensions, by):
		return nil, fmt.Errorf("the weight can be summed by %q, not by %q", Dimensions, by)
	case s.Values(by) == 0:
		return nil, fmt.Errorf("the weight cannot be summed by %s: %s", by, unknownBecause[by])
	case by == ByModule:
		parts, err = s.byModule(ctx)
	case by == ByLine:
		parts, err = s.byLine(ctx)
	default:
		parts, err = s.bySample(ctx, by)
	}
	slices.SortFunc(parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total), cmp.Compare(a.PID, b.PID), cmp.Compare(a.TID, b.TID),
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Module, b.Module))
	})
	return parts, err
}

var unknownBecause = map[Dimension]string{
	ByProcess:   "the recording does not say which process a sample is of",
	ByThread:    "the recording does not say which thread a sample is of",
	ByModule:    "the recording does not say which module a frame is in",
	ByContainer: "no sample is known to be of a container; perf record --all-cgroups records that",
	ByProcessor: "the recording does not say where a sample was taken; perf record --sample-cpu records that",
	ByLine:      "no frame has a source line; that takes debug files",
}

// Values says whether a profile has no value of a dimension, one, or at least two.
func (x *Index) Values(by Dimension) int {
	p, seen, none := x.Profile, map[any]bool{}, any(nil)
	var count int
	var value func(int) any
	switch by {
	case ByProcessor:
		return processors(p)
	case ByLine:
		if slices.ContainsFunc(p.Places, func(place model.Place) bool { return place.Frames[0].File != "" }) {
			return 2
		}
	case ByModule:
		return min(len(p.Modules)-1, 2)
	default:
		count, none = len(p.Threads), groupOf(by, &model.Thread{PID: model.Unknown, TID: model.Unknown})
		value = func(i int) any { return groupOf(by, &p.Threads[i]) }
	}
	for i := 0; i < count && len(seen) < 2; i++ {
		seen[value(i)] = true
	}
	if len(seen) == 1 && seen[none] {
		return 0
	}
	return len(seen)
}

func processors(p *model.Profile) int {
	first := int16(model.Unknown)
	for _, chunk := range p.Samples.Chunks() {
		for i := range chunk {
			if cpu := chunk[i].CPU; first == model.Unknown {
				first = cpu
			} else if cpu != first {
				return 2
			}
		}
	}
	if first == model.Unknown {
		return 0
	}
	return 1
}

// A threadGroup is what the threads of one part have in common.
type threadGroup struct {
	pid, tid int32
	name     string
}

// groupOf goes by name where a recording has no ids.
func groupOf(by Dimension, t *model.Thread) threadGroup {
	switch {
	case by == ByContainer:
		return threadGroup{model.Unknown, model.Unknown, ContainerOf(t)}
	case by == ByProcess && t.PID == model.Unknown:
		return threadGroup{t.PID, model.Unknown, cmp.Or(t.Process, t.Comm)}
	case by == ByProcess:
		return threadGroup{t.PID, model.Unknown, ""}
	case t.TID == model.Unknown:
		return threadGroup{t.PID, t.TID, t.Comm}
	}
	return threadGroup{t.PID, t.TID, ""}
}

func (s *Selection) bySample(ctx context.Context, by Dimension) ([]Part, error) {
	sums := make([]tally, len(s.Profile.Threads))
	if by == ByProcessor {
		sums = make([]tally, 1<<16)
	}
	for first, chunk := range s.Profile.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		values := s.values(first)
		for i := range chunk {
			if weight, counts := weigh(&chunk[i], values, i, s.Event); counts && s.passes(&chunk[i]) {
				at := chunk[i].Thread
				if by == ByProcessor {
					at = uint32(uint16(chunk[i].CPU))
				}
				sums[at].add(weight, s.count(first+i))
			}
		}
	}
	if by != ByProcessor {
		return s.groupThreads(by, sums), nil
	}
	var parts []Part
	for cpu, sum := range sums {
		if sum.samples > 0 {
			part := Part{Name: "CPU " + strconv.Itoa(cpu), Self: sum.weight, Total: sum.weight, Samples: sum.samples, PID: model.Unknown, TID: model.Unknown}
			if int16(cpu) < 0 {
				part.Name = "[unknown]"
			}
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// groupThreads gives a process or thread the name under which it did the most.
func (s *Selection) groupThreads(by Dimension, sums []tally) (parts []Part) {
	var used []int
	for i, sum := range sums {
		if sum.samples > 0 {
			used = append(used, i)
		}
	}
	slices.SortStableFunc(used, func(a, b int) int { return cmp.Compare(sums[b].weight, sums[a].weight) })
	numbers, groups := map[threadGroup]uint32{}, []threadGroup{}
	for _, i := range used {
		t := &s.Profile.Threads[i]
		group := groupOf(by, t)
		at := intern.Value(numbers, &groups, group)
		if int(at) == len(parts) {
			part := Part{Name: cmp.Or(t.Process, t.Comm, "[unknown]"), PID: group.pid, TID: group.tid, Container: ContainerOf(t)}
			switch by {
			case ByThread:
				part.Name, part.Process = cmp.Or(t.Comm, "[unknown]"), part.Name
			case ByContainer:
				part.Name = cmp.Or(part.Container, "[no container]")
			}
			parts = append(parts, part)
		}
		part := &parts[at]
		part.Self, part.Total, part.Samples = part.Self+sums[i].weight, part.Total+sums[i].weight, part.Samples+sums[i].samples
	}
	return parts
}

// sumFrames adds each stack to the parts that its sites are in. It drops the parts that get nothing.
func (s *Selection) sumFrames(ctx context.Context, parts []Part, partOf []uint32) ([]Part, error) {
	frameless := uint32(len(parts))
	parts = append(parts, Part{Name: "[no frames]"})
	totals := make(onceAStack, len(parts))
	err := s.eachPath(ctx, 0, func(stack model.StackID, path []uint32, weight int64) {
		leaf := frameless
		for _, at := range path {
			leaf = partOf[at]
			totals.add(leaf, stack, weight, 0)
		}
		totals.add(leaf, stack, weight, 0)
		parts[leaf].Self += weight
		parts[leaf].Samples += s.byStack[stack].samples
	})
	used := parts[:0]
	for i, part := range parts {
		if totals[i].lastStack != 0 {
			part.Total, part.PID, part.TID = totals[i].weight, model.Unknown, model.Unknown
			used = append(used, part)
		}
	}
	return used, err
}

func (s *Selection) byModule(ctx context.Context) ([]Part, error) {
	parts, partOf := make([]Part, len(s.Profile.Modules)), make([]uint32, s.cutSite())
	for id, m := range s.Profile.Modules {
		parts[id] = Part{Name: m.Label, Module: m.Label, File: m.Path}
	}
	for at := range partOf {
		partOf[at] = uint32(s.Profile.Functions[s.sites[at].function].Module)
	}
	return s.sumFrames(ctx, parts, partOf)
}

// byLine has one part for a line that is in several functions, as a template's is, and one for each module's code without lines.
func (s *Selection) byLine(ctx context.Context) ([]Part, error) {
	table, err := s.FunctionTable(ctx)
	if err != nil {
		return nil, err
	}
	type position struct {
		file   string
		line   int32
		module model.ModuleID
	}
	p, numbers, partOf := s.Profile, map[position]uint32{}, make([]uint32, s.cutSite())
	var positions []position
	var heaviest []uint32 // by part: a site
	for id := range p.Places {
		for i, frame := range p.Places[id].Frames {
			at := s.firstSite[id] + uint32(i)
			part := intern.Value(numbers, &positions, position{frame.File, frame.Line, p.Functions[frame.Function].Module})
			if partOf[at] = part; int(part) == len(heaviest) {
				heaviest = append(heaviest, at)
			} else if other := heaviest[part]; frame.File != "" && s.weighsMore(table, at, other) {
				heaviest[part] = at
			}
		}
	}
	parts := make([]Part, len(positions))
	for i, at := range positions {
		parts[i] = Part{Name: "[no line]", Module: p.Modules[at.module].Label}
		if function := s.sites[heaviest[i]].function; at.file != "" && table.Has(function) {
			parts[i].Name = path.Base(at.file) + ":" + strconv.Itoa(int(at.line))
			parts[i].File, parts[i].Line = at.file, at.line
			parts[i].Function, parts[i].Reference, parts[i].FunctionID = s.shownName(function), s.Reference(function), function
		}
	}
	return s.sumFrames(ctx, parts, partOf)
}

// weighsMore orders two sites of one line by their functions' weights there.
func (s *Selection) weighsMore(table *FunctionTable, a, b uint32) bool {
	f, g := s.sites[a].function, s.sites[b].function
	if f == g || table.Has(f) != table.Has(g) {
		return f != g && table.Has(f)
	}
	p, q := table.lines[s.lineOfSite[a]], table.lines[s.lineOfSite[b]]
	return cmp.Or(cmp.Compare(q.self, p.self), cmp.Compare(q.total, p.total), table.Heavier(f, g)) < 0
}

// shownName is Label, but never a short name that is remembered from before the profile was scrubbed.
func (s *Selection) shownName(id model.FunctionID) string {
	if s.Query.ShortNames {
		return ShortName(&s.Profile.Functions[id]) + s.Qualifier(id)
	}
	return s.Label(id)
}
