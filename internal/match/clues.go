package match

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// A role is how far a recorded address can be held against a file. Of a location's roles, the greatest counts.
type role uint8

const (
	useless role = iota
	// The recorder follows frame pointers blindly, so its chain may turn into junk at any caller.
	stray   // a caller in such a chain
	chained // likewise, but the chain goes on into another file, which junk seldom does

	afterLibc // a caller of the C library in a text, where a signal may have interrupted it instead
	caller    // found by unwind tables
	leaf      // the processor was there
)

// A clue is a recorded address by which a file can be tested.
type clue struct {
	*model.Location
	mapping *model.Mapping
	given   *model.Given
	role    role
}

// clues sorts a recording's addresses by module. It costs a pass over the stacks, so it is made only when needed.
type clues struct {
	roles    []role // by location
	byModule map[model.Module][]clue
}

// sameFile returns a module in the form that its copies under other inodes share.
func sameFile(m model.Module) model.Module {
	if m.Path = m.FilePath(); !m.Ambiguous {
		m.Device, m.Inode = 0, 0
	}
	return m
}

// PrepareEvidence makes the pass over the stacks that matching by name will need. It may run beside any other method.
func (m *Matcher) PrepareEvidence() {
	if slices.ContainsFunc(m.recording.Modules, func(module model.Module) bool { return module.Kind == model.UserFile && module.BuildID == "" }) {
		m.roles()
	}
}

func (m *Matcher) gatherClues(ctx context.Context) *clues {
	r := m.recording
	if m.clues != nil || r == nil {
		return m.clues
	}
	m.clues = &clues{roles: m.roles(), byModule: map[model.Module][]clue{}}
	type source struct {
		module  model.Module
		mapping model.Mapping
	}
	sources := map[model.MappingID]*source{}
	for id, location := range r.Locations {
		module := &r.Modules[r.Mappings[location.Mapping].Module]
		if location.Mapping == 0 || module.BuildID != "" || module.Kind != model.UserFile && module.Kind != model.VDSO {
			continue
		}
		from, known := sources[location.Mapping]
		if !known {
			from = &source{}
			from.module, from.mapping, _ = m.resolve(ctx, r.Mappings[location.Mapping])
			from.module = sameFile(from.module)
			sources[location.Mapping] = from
		}
		if c := (clue{&r.Locations[id], &from.mapping, &r.Givens[location.Given], m.clues.roles[id]}); c.role != useless {
			m.clues.byModule[from.module] = append(m.clues.byModule[from.module], c)
		}
	}
	return m.clues
}

// A roleFinder has what it needs of each location in one small table, which stays in the processor's cache.
type roleFinder struct {
	locations []roleLocation
	isLibc    []bool // by module
}

type roleLocation struct {
	module model.ModuleID
	flags  model.Flags
	role   role
}

func findRoles(r *model.Recording) []role {
	f := roleFinder{make([]roleLocation, len(r.Locations)), make([]bool, len(r.Modules))}
	for id, location := range r.Locations {
		f.locations[id] = roleLocation{module: r.Mappings[location.Mapping].Module, flags: location.Flags}
	}
	for id, m := range r.Modules {
		f.isLibc[id] = m.Kind == model.VDSO || id == 0 || hasPrefix(m.Name(), "libc.so", "libc-", "libpthread", "ld-musl", "libsigchain")
	}
	for id := range model.StackID(r.Stacks.Len()) {
		end := r.Stacks.End(id)
		recorded := end == model.AsRecorded || end == model.RecorderCut
		f.add(r.Stacks.Locations(id), recorded, recorded && r.Kind == model.Sampled)
	}
	roles := make([]role, len(r.Locations))
	for id, location := range r.Locations {
		// A frame with a line is not looked up, and its address may be one that a runtime made up for an inlined call.
		if calls := r.Givens[location.Given].Calls; len(calls) == 0 || calls[0].Line == 0 {
			roles[id] = f.locations[id].role
		}
	}
	return roles
}

func (f *roleFinder) add(stack []model.LocationID, recorded, blind bool) {
	locations, lastCrossing := f.locations, 0
	for i := 1; blind && i < len(stack); i++ {
		if at := &locations[stack[i]]; at.module == 0 && at.flags&model.InKernel == 0 {
			stack = stack[:i]
		} else if at.module != locations[stack[i-1]].module {
			lastCrossing = i
		}
	}
	var callee *roleLocation
	for i, id := range stack {
		at, own := &locations[id], caller
		switch {
		case at.flags&(model.Inexact|model.Foreign) != 0:
			own = useless
		case i == 0 && at.flags&model.Return == 0, i > 0 && callee.flags&^at.flags&model.InKernel != 0:
			own = leaf
		case blind && i < lastCrossing:
			own = chained
		case blind:
			own = stray
		case recorded && (i == 0 || f.isLibc[callee.module]):
			own = afterLibc
		}
		at.role, callee = max(at.role, own), at
	}
}
