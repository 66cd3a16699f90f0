package view

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// A rewriter is a Rewrite with its names looked up.
type rewriter struct {
	Rewrite
	marks   []mark // by function
	dropped Traits
	start   walk             // at a stack's root
	passes  []bool           // by stack: it reaches the focus; nil without one
	paths   *paths           // made on first use
	folder  *recursionFolder // nil unless recursion is folded
}

type mark uint8

const (
	hidden mark = 1 << iota
	focused
)

// A walk is what a rewriter remembers on its way from a stack's root to its leaf.
type walk uint8

const (
	pastFocus walk = 1 << iota
	pastOwnCode
)

func (x *Index) rewriterFor(ctx context.Context, rewrite Rewrite) (*rewriter, error) {
	if x.rewriter != nil && x.rewriter.equal(rewrite) {
		return x.rewriter, nil
	}
	r := &rewriter{Rewrite: rewrite, marks: x.markFunctions(rewrite)}
	if rewrite.FoldInlined {
		r.dropped = Inlined
	}
	if rewrite.FoldRecursion {
		r.folder = newRecursionFolder(x.Profile)
	}
	if rewrite.Focus == "" && rewrite.FocusModule == "" {
		r.start = pastFocus
	} else {
		paths, err := x.pathsFor(ctx, r)
		if err != nil {
			return nil, err
		}
		r.passes = make([]bool, x.Profile.Stacks.Len())
		for id := range r.passes {
			r.passes[id] = paths.first[id] < paths.first[id+1] // the focus itself always stays
		}
	}
	x.rewriter = r
	return r, nil
}

func (x *Index) markFunctions(r Rewrite) []mark {
	p := x.Profile
	modules := make([]mark, len(p.Modules))
	for i := range p.Modules {
		if slices.ContainsFunc(r.HideModules, func(name string) bool { return namesModule(name, &p.Modules[i]) }) {
			modules[i] = hidden
		}
		if r.Focus == "" && namesModule(r.FocusModule, &p.Modules[i]) {
			modules[i] |= focused
		}
	}
	marks := make([]mark, len(p.Functions))
	for id := range marks {
		marks[id] = modules[p.Functions[id].Module]
	}
	for _, name := range r.Hide {
		for _, id := range x.Find(name) {
			marks[id] |= hidden
		}
	}
	for _, id := range x.Find(r.Focus) {
		if r.FocusModule == "" || namesModule(r.FocusModule, x.moduleOf(id)) {
			marks[id] |= focused
		}
	}
	return marks
}

// step says whether a frame stays, given the frames from the root to its caller.
func (r *rewriter) step(w walk, s site) (next walk, keep bool) {
	mark := r.marks[s.function]
	if w&pastFocus == 0 && mark&focused == 0 {
		return w, false
	}
	keep = w&pastFocus == 0 || mark&hidden == 0 && s.traits&r.dropped == 0
	if s.traits&system != 0 {
		keep = keep && w&pastOwnCode == 0
	} else if keep && r.ChargeSystem {
		w |= pastOwnCode
	}
	return w | pastFocus, keep
}

// A Frame is one frame of a rewritten stack.
type Frame struct {
	model.Frame
	Place model.LocationID
	// Inlined says that the next frame is of the same place. So a run of frames up to one that is not inlined is one address.
	Inlined bool
}

// Frames appends a stack's frames after the query's Rewrite, leaf first. There may be none.
func (s *Selection) Frames(frames []Frame, stack model.StackID) []Frame {
	start := len(frames)
	places := s.Profile.Stacks.Locations(stack)
	w, folder := s.rewriter.start, s.rewriter.folder
	if folder != nil {
		folder.restart()
	}
	for _, id := range slices.Backward(places) {
		sites, callers := s.sitesOf(id), len(frames) // the frames after the callers are of this place
		for j := len(sites) - 1; j >= 0; j-- {
			var keep bool
			if w, keep = s.rewriter.step(w, sites[j]); !keep {
				continue
			}
			if folder != nil {
				frames = frames[:start+folder.next(sites[j].function)]
				callers = min(callers, len(frames))
			}
			frames = append(frames, Frame{s.Profile.Places[id].Frames[j], id, len(frames) > callers})
		}
	}
	slices.Reverse(frames[start:])
	return frames
}

// Cut reports whether a rewritten stack lacks callers. A focus drops the callers anyway.
func (s *Selection) Cut(stack model.StackID) bool {
	return s.rewriter.passes == nil && s.Profile.Stacks.End(stack).Cut()
}
