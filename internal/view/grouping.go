package view

import "slices"

// A grouping is scratch space for sorting a node's walkers by their next frame.
type grouping struct {
	groups  []group
	groupOf []uint32 // by walker
	slots   []uint32 // by function and exactness: a group's index plus one
	walkers []walker
}

// A group is the walkers whose next frame is of one function.
type group struct {
	site                 // with the traits that all those frames have
	weight, ending int64 // the latter of the walkers for which that frame is the last
	going          uint32
	fill           uint32 // where the next of those that go on is put
	heavy          bool   // it has become a child
}

// slot keeps guessed frames apart from known ones, and both from the mark of a cut, whose function is 0.
func (s site) slot() uint32 {
	return 2*uint32(s.function) + uint32(s.traits&Inexact/Inexact) + 1 - uint32(s.traits&Synthetic/Synthetic)
}

func (g *grouping) sum(t *Tree, walkers []walker) {
	if g.slots == nil {
		g.slots = make([]uint32, 2*len(t.selection.Profile.Functions)+1)
	}
	slots, groups, groupOf := g.slots, g.groups[:0], slices.Grow(g.groupOf[:0], len(walkers))[:len(walkers)]
	sites, paths := t.selection.sites, t.paths.sites
	for i := range walkers { // in a loop of their own, these cache misses overlap
		groupOf[i] = paths[walkers[i].next]
	}
	for i := range walkers {
		w, site := &walkers[i], sites[groupOf[i]]
		slot := &slots[site.slot()]
		if *slot == 0 {
			groups = append(groups, group{site: site})
			*slot = uint32(len(groups))
		}
		groupOf[i] = *slot - 1
		group := &groups[*slot-1]
		group.traits &= site.traits
		group.weight += w.weight
		if w.next == w.last {
			group.ending += w.weight
		} else {
			group.going++
		}
	}
	for i := range groups {
		slots[groups[i].slot()] = 0
	}
	g.groups, g.groupOf = groups, groupOf
}

// deal moves the walkers of the heavy groups a frame on, into the part of the list before used. It returns the others.
func (g *grouping) deal(t *Tree, walkers []walker, used uint32) (rest []walker) {
	step := uint32(1)
	if t.direction == BottomUp {
		step = ^uint32(0)
	}
	g.walkers = append(g.walkers[:0], walkers...)
	groups, groupOf, end := g.groups, g.groupOf, used
	for i, w := range g.walkers {
		if group := &groups[groupOf[i]]; !group.heavy {
			walkers[end] = w
			end++
		} else if w.next != w.last {
			w.next += step
			walkers[group.fill] = w
			group.fill++
		}
	}
	return walkers[used:end]
}
