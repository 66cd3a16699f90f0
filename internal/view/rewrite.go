package view

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// A rewriter is a Rewrite with its names looked up.
type rewriter struct {
	Rewrite
	marks    []mark // by function
	dropped  Traits
	identity bool     // it changes no stack
	start    walk     // at a stack's root
	passes   []bool   // by stack: it reaches the focus; nil without one
	kept     []uint32 // see keptNodes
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
	r := &rewriter{Rewrite: rewrite, identity: rewrite.equal(Rewrite{}), marks: x.markFunctions(rewrite)}
	if rewrite.FoldInlined {
		r.dropped = Inlined
	}
	if rewrite.Focus == "" && rewrite.FocusModule == "" {
		r.start = pastFocus
	} else {
		wanted := make([]bool, len(r.marks))
		for id, mark := range r.marks {
			wanted[id] = mark&focused != 0
		}
		var err error
		if r.passes, err = x.stacksThrough(ctx, wanted); err != nil {
			return nil, err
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

// stacksThrough says of each stack, as recorded, whether one of its frames is a wanted function.
// It keeps the latest answer, since a function stays selected while filters change.
func (x *Index) stacksThrough(ctx context.Context, wanted []bool) ([]bool, error) {
	if x.through != nil && slices.Equal(wanted, x.throughFunctions) {
		return x.through, nil
	}
	places := make([]bool, len(x.Profile.Places))
	for id := range places {
		for _, site := range x.sitesOf(model.LocationID(id)) {
			places[id] = places[id] || wanted[site.function]
		}
	}
	stacks := make([]bool, x.Profile.Stacks.Len())
	for id := range stacks {
		if err := checkEvery(ctx, id); err != nil {
			return nil, err
		}
		for _, place := range x.Profile.Stacks.Locations(model.StackID(id)) {
			if places[place] {
				stacks[id] = true
				break
			}
		}
	}
	x.through, x.throughFunctions = stacks, wanted
	return stacks, nil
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

// appendSites appends the indexes of the sites that a stack keeps, root first.
func (s *Selection) appendSites(kept []uint32, stack model.StackID) []uint32 {
	r, first, sites := s.rewriter, s.firstSite, s.sites
	places := s.Profile.Stacks.Locations(stack)
	w, keep := r.start, true
	for i := len(places) - 1; i >= 0; i-- {
		for at, low := first[places[i]+1], first[places[i]]; at > low; at-- {
			if !r.identity {
				w, keep = r.step(w, sites[at-1])
			}
			if keep {
				kept = append(kept, at-1)
			}
		}
	}
	return kept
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
	w := s.rewriter.start
	for _, id := range slices.Backward(places) {
		sites, inlined := s.sitesOf(id), false
		for j := len(sites) - 1; j >= 0; j-- {
			var keep bool
			if w, keep = s.rewriter.step(w, sites[j]); keep {
				frames = append(frames, Frame{s.Profile.Places[id].Frames[j], id, inlined})
				inlined = true
			}
		}
	}
	slices.Reverse(frames[start:])
	return frames
}

// Cut reports whether a rewritten stack lacks callers. A focus drops the callers anyway.
func (s *Selection) Cut(stack model.StackID) bool {
	return s.rewriter.passes == nil && s.Profile.Stacks.End(stack).Cut()
}
