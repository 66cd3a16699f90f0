package view

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
)

// paths is every stack after a Rewrite, as indexes of sites, root first and end to end.
// It is made once for a Rewrite, so that the trees and tables of each filter only read through one array.
type paths struct {
	sites []uint32
	first []uint32 // by stack, with one more for the end
	cut   uint32   // the site that a cut stack starts with
}

// of returns a stack's frames, without the mark of a cut.
func (p *paths) of(stack model.StackID) []uint32 {
	path := p.sites[p.first[stack]:p.first[stack+1]]
	if len(path) > 0 && path[0] == p.cut {
		return path[1:]
	}
	return path
}

func (x *Index) pathsFor(ctx context.Context, r *rewriter) (*paths, error) {
	if r.paths != nil {
		return r.paths, nil
	}
	survey, err := x.surveyStacks(ctx)
	if err != nil {
		return nil, err
	}
	stacks := &x.Profile.Stacks
	p := &paths{make([]uint32, 0, survey.frames+stacks.Len()), make([]uint32, stacks.Len()+1), x.cutSite()}
	fates, unmapped := x.fates(r), x.unmappedGroups()
	for id := range model.StackID(stacks.Len()) {
		if err := checkEvery(ctx, int(id)); err != nil {
			return nil, err
		}
		if r.start == pastFocus && stacks.End(id).Cut() {
			p.sites = append(p.sites, p.cut)
		}
		start := len(p.sites)
		p.sites = appendKept(p.sites, stacks.Locations(id), x.firstSite, fates, r.start)
		if survey.recursive[id] {
			p.sites = p.sites[:start+len(x.shorten(r, p.sites[start:], unmapped))]
		}
		p.first[id+1] = uint32(len(p.sites))
	}
	r.paths = p
	return p, nil
}

// A survey is what holds for the stacks as they were recorded. A Rewrite only drops frames.
type survey struct {
	frames    int
	recursive []bool   // by stack: it has some function more than once
	functions []uint64 // by stack: the bitsOf all its functions, which rule out most stacks without a look at their frames
}

func bitsOf(id model.FunctionID) uint64 {
	hash := intern.Mix(0, uint64(id))
	return 1<<(hash>>58) | 1<<(hash>>52&63)
}

func (x *Index) surveyStacks(ctx context.Context) (*survey, error) {
	if x.survey != nil {
		return x.survey, nil
	}
	stacks := &x.Profile.Stacks
	found := &survey{recursive: make([]bool, stacks.Len()), functions: make([]uint64, stacks.Len())}
	lastStack := make([]model.StackID, len(x.Profile.Functions)) // plus one
	for id := range model.StackID(stacks.Len()) {
		if err := checkEvery(ctx, int(id)); err != nil {
			return nil, err
		}
		found.add(x, id, lastStack)
	}
	x.survey = found
	return found, nil
}

func (s *survey) add(x *Index, id model.StackID, lastStack []model.StackID) {
	sites, firstSite, frames, recursive, bits := x.sites, x.firstSite, 0, false, uint64(0)
	for _, place := range x.Profile.Stacks.Locations(id) {
		for at, end := firstSite[place], firstSite[place+1]; at < end; at++ {
			function := sites[at].function
			recursive = recursive || lastStack[function] == id+1
			lastStack[function], bits, frames = id+1, bits|bitsOf(function), frames+1
		}
	}
	s.recursive[id], s.functions[id], s.frames = recursive, bits, s.frames+frames
}

// A fate is rewriter.step for one site, as a table: for each walk, four bits with the next walk and stays.
type fate uint16

const stays = 4

func (x *Index) fates(r *rewriter) []fate {
	fates := make([]fate, x.cutSite())
	for id := range fates {
		for w := range walk(stays) {
			next, keep := r.step(w, x.sites[id])
			if keep {
				next |= stays
			}
			fates[id] |= fate(next) << (4 * w)
		}
	}
	return fates
}

// appendKept has room for every site. It does not branch on a frame's fate, which no processor can predict.
func appendKept(kept []uint32, places []model.LocationID, firstSite []uint32, fates []fate, start walk) []uint32 {
	n, w := len(kept), uint(start)
	kept = kept[:cap(kept)]
	for i := len(places) - 1; i >= 0; i-- {
		for at, low := firstSite[places[i]+1], firstSite[places[i]]; at > low; at-- {
			next := uint(fates[at-1]) >> (4 * w & 15)
			kept[n] = at - 1
			n += int(next / stays & 1)
			w = next % stays
		}
	}
	return kept[:n]
}

// eachPath visits the stacks that have selected samples and all of some bitsOf, unless the work is cancelled.
func (s *Selection) eachPath(ctx context.Context, bits uint64, visit func(stack model.StackID, path []uint32, weight int64)) error {
	p, err := s.pathsFor(ctx, s.rewriter)
	if err != nil {
		return err
	}
	for id, functions := range s.survey.functions {
		if err := checkEvery(ctx, id); err != nil {
			return err
		}
		if functions&bits == bits && s.byStack[id].samples > 0 {
			visit(model.StackID(id), p.of(model.StackID(id)), s.byStack[id].weight)
		}
	}
	return nil
}

// sitesIn says of each site whether its function is a wanted one.
func (x *Index) sitesIn(wanted []bool) []bool {
	found := make([]bool, x.cutSite())
	for id := range found {
		found[id] = wanted[x.sites[id].function]
	}
	return found
}

func reaches(path []uint32, sites []bool) bool {
	for _, at := range path {
		if sites[at] {
			return true
		}
	}
	return false
}
