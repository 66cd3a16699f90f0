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

func findRoles(r *model.Recording) []role {
	moduleOf, isLibc := make([]model.ModuleID, len(r.Locations)), make([]bool, len(r.Modules))
	for id, location := range r.Locations {
		moduleOf[id] = r.Mappings[location.Mapping].Module
	}
	for id, m := range r.Modules {
		isLibc[id] = m.Kind == model.VDSO || id == 0 || hasPrefix(m.Name(), "libc.so", "libc-", "libpthread", "ld-musl", "libsigchain")
	}
	roles := make([]role, len(r.Locations))
	for id := range model.StackID(r.Stacks.Len()) {
		stack, end := r.Stacks.Locations(id), r.Stacks.End(id)
		recorded := end == model.AsRecorded || end == model.RecorderCut
		blind, lastCrossing := recorded && r.Kind == model.Sampled, 0
		for i := 1; blind && i < len(stack); i++ {
			if moduleOf[stack[i]] == 0 && r.Locations[stack[i]].Flags&model.InKernel == 0 {
				stack = stack[:i]
			} else if moduleOf[stack[i]] != moduleOf[stack[i-1]] {
				lastCrossing = i
			}
		}
		for i, at := range stack {
			flags, own := r.Locations[at].Flags, caller
			switch {
			case flags&(model.Inexact|model.Foreign) != 0:
				continue
			case i == 0 && flags&model.Return == 0, i > 0 && r.Locations[stack[i-1]].Flags&^flags&model.InKernel != 0:
				own = leaf
			case blind && i < lastCrossing:
				own = chained
			case blind:
				own = stray
			case recorded && (i == 0 || isLibc[moduleOf[stack[i-1]]]):
				own = afterLibc
			}
			roles[at] = max(roles[at], own)
		}
	}
	for id, location := range r.Locations {
		// Such a frame is not looked up, and its address may be one that a runtime made up for an inlined call.
		if calls := r.Givens[location.Given].Calls; len(calls) > 0 && calls[0].Line != 0 {
			roles[id] = useless
		}
	}
	return roles
}
