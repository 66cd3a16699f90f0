package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// A Summary says how complete a selection is. It describes the stacks as recorded, before any Rewrite.
type Summary struct {
	Named   float64                // the share of the samples' frames that have a name
	Unnamed map[model.Reason]int64 // the other frames
	Idle    float64                // see Selection.Idle
	Modules []ModuleShare          // heaviest first; all that hold a place, also if no selected sample does
	Cuts    []Cut
}

// A ModuleShare is a module's part in a selection.
type ModuleShare struct {
	*model.ModuleStatus
	ID      model.ModuleID
	Self    int64 // the weight of the samples taken in it
	Total   int64 // the weight of the samples with a frame in it
	Frames  int64 // summed over the samples
	Unnamed int64 // of those frames
}

// A Cut is the stacks that lack their callers for one reason.
type Cut struct {
	Samples int64  `json:"samples"`
	Weight  int64  `json:"weight"`
	Why     string `json:"why"`  // a phrase
	Cure    string `json:"cure"` // a sentence; empty if there is none
}

type cutCause struct {
	end    model.End
	module model.ModuleID
}

// Summarize returns the selection's summary, which must not be changed.
func Summarize(ctx context.Context, s *Selection) (*Summary, error) {
	if s.summary != nil {
		return s.summary, nil
	}
	p := s.Profile
	type placeSum struct {
		samples int64
		module  model.ModuleID
	}
	places := make([]placeSum, len(p.Places))
	for id := range places {
		places[id].module = p.Places[id].Module
	}
	modules := make([]ModuleShare, len(p.Modules))
	lastStack := make([]model.StackID, len(p.Modules)) // plus one
	err := s.eachStack(ctx, func(stack model.StackID, t tally) {
		for i, id := range p.Stacks.Locations(stack) {
			places[id].samples += t.samples
			module := places[id].module
			if lastStack[module] != stack+1 {
				lastStack[module] = stack + 1
				modules[module].Total += t.weight
				if i == 0 {
					modules[module].Self += t.weight
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}

	var frames, unnamed int64
	reasons := map[model.Reason]int64{}
	for id, place := range places {
		m := &modules[place.module]
		m.ID, m.ModuleStatus = place.module, &p.Modules[place.module]
		m.Frames += place.samples
		frames += place.samples
		if reason := p.Places[id].Reason; reason != model.Named && place.samples > 0 {
			reasons[reason] += place.samples
			m.Unnamed += place.samples
			unnamed += place.samples
		}
	}
	modules = slices.DeleteFunc(modules, func(m ModuleShare) bool { return m.ModuleStatus == nil })
	slices.SortStableFunc(modules, func(a, b ModuleShare) int {
		return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total), cmp.Compare(a.Label, b.Label))
	})
	s.summary = &Summary{Named: 1 - ratio(unnamed, frames), Unnamed: reasons, Idle: s.Idle(), Modules: modules, Cuts: s.Cuts()}
	return s.summary, nil
}

// Unverified returns the modules whose names come from files that no build-id vouches for.
func (s *Summary) Unverified(p *model.Profile) []ModuleShare {
	return slices.DeleteFunc(slices.Clone(s.Modules), func(m ModuleShare) bool {
		// A kernel log's frames are in no sample.
		return m.Unverified().IsZero() || m.Frames == m.Unnamed && (m.Frames > 0 || len(p.Text) == 0)
	})
}

// Idle returns the idle task's share of the weight, which is counted even when the query hides it.
func (s *Selection) Idle() float64 {
	if s.Query.HideIdle {
		return ratio(s.idle, s.Total+s.idle)
	}
	return s.Share(s.idle)
}

// causeOfCut names the module of the outermost frame where that module is the cause.
func causeOfCut(p *model.Profile, stack model.StackID) cutCause {
	cause, places := cutCause{end: p.Stacks.End(stack)}, p.Stacks.Locations(stack)
	if len(places) > 0 && (cause.end == model.MissingFile || cause.end == model.NoTables || cause.end == model.BadTables) {
		cause.module = p.Places[places[len(places)-1]].Module
	}
	return cause
}

// Cuts counts the selection's cut stacks by reason, most samples first.
func (s *Selection) Cuts() []Cut {
	p := s.Profile
	sums := map[cutCause]tally{}
	for _, stack := range s.cutStacks() {
		if t := s.byStack[stack]; t.samples > 0 {
			cause := causeOfCut(p, stack)
			sums[cause] = tally{sums[cause].weight + t.weight, sums[cause].samples + t.samples}
		}
	}
	cuts := make([]Cut, 0, len(sums))
	for cause, sum := range sums {
		why, cure := cause.explain(p)
		cuts = append(cuts, Cut{sum.samples, sum.weight, why, cure})
	}
	slices.SortFunc(cuts, func(a, b Cut) int { return cmp.Or(cmp.Compare(b.Samples, a.Samples), cmp.Compare(a.Why, b.Why)) })
	return cuts
}

// maxStackCopy is the most that perf accepts.
const maxStackCopy = 65528

func (c cutCause) explain(p *model.Profile) (why, cure string) {
	module := p.Modules[c.module]
	name := module.Label
	if c.module == 0 {
		name = "code that no mapping holds"
	}
	switch c.end {
	case model.CopyEnded:
		return explainShortCopy(p)
	case model.MissingFile:
		if module.Kind == model.Kernel {
			name = "the kernel's vmlinux"
		}
		return "the unwind tables are in " + name + ", which is missing", "Drop " + name + "."
	case model.NoTables:
		if c.module == 0 || module.Kind == model.Anonymous {
			return "there are no unwind tables for " + name, "Run JIT code with frame pointers."
		}
		return "no unwind table covers the code in " + name,
			"Drop the debug file of " + name + ", or build it with -fasynchronous-unwind-tables."
	case model.BadTables:
		return "the stack or the unwind tables are damaged, in " + name, ""
	case model.TooDeep:
		return "the stack has more frames than symdrop follows", ""
	default:
		return "the recorder stopped before the root", "Raise the recorder's limit on frames (for perf, kernel.perf_event_max_stack)."
	}
}

func explainShortCopy(p *model.Profile) (why, cure string) {
	size := p.Facts.StackCopySize
	if size == 0 {
		return "the file does not hold the rest of the stack", ""
	}
	why = fmt.Sprintf("the stack copy of %d bytes ended", size)
	if size >= maxStackCopy {
		return why, "perf copies no more: build with -fno-omit-frame-pointer and record with --call-graph fp."
	}
	return why, fmt.Sprintf("Record with --call-graph dwarf,%d.", min(max(4*size, 32768), maxStackCopy))
}
