package match

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// Label gives each module a key and a label that no other has. The modules' PIDs help to tell them apart.
func (b *Binding) Label() { label(b.Modules) }

// Relabel does that anew for modules that come from several recordings.
func Relabel(statuses []model.ModuleStatus) {
	modules := make([]*Module, len(statuses))
	for i, status := range statuses {
		if modules[i] = (&Module{ModuleStatus: status}); status.Kind != model.Anonymous { // JIT code is labelled by its process
			modules[i].Label = ""
		}
	}
	label(modules)
	for i, m := range modules {
		statuses[i] = m.ModuleStatus
	}
}

func label(modules []*Module) {
	for _, m := range modules {
		m.Key, m.Label = keyOf(m.Module), cmp.Or(m.Label, m.Name(), "[unknown]")
	}
	shortID := func(m *Module) string { return m.BuildID[:min(len(m.BuildID), 8)] }
	distinguish(modules, func(m *Module) *string { return &m.Key }, "%s@%s", shortID)
	distinguish(modules, func(m *Module) *string { return &m.Label }, "%s (%s)",
		func(m *Module) string { return path.Dir(m.Path) },
		func(m *Module) string {
			if m.BuildID == "" && m.Inode != 0 {
				return fmt.Sprint("inode ", m.Inode)
			}
			return shortID(m)
		},
		func(m *Module) string {
			if len(m.PIDs) == 0 {
				return ""
			}
			return fmt.Sprint("process ", m.PIDs[0])
		})
}

// distinguish adds, to each text that several modules share, the first trait in which they all differ, or else a number.
func distinguish(modules []*Module, text func(*Module) *string, format string, traits ...func(*Module) string) {
	groups := map[string][]*Module{}
	for _, m := range modules {
		groups[*text(m)] = append(groups[*text(m)], m)
	}
	for shared, group := range groups {
		if len(group) == 1 {
			continue
		}
		at := slices.IndexFunc(traits, func(trait func(*Module) string) bool {
			values := map[string]bool{}
			for _, m := range group {
				values[trait(m)] = true
			}
			return len(values) == len(group)
		})
		for i, m := range group {
			trait := fmt.Sprint(i + 1)
			if at >= 0 {
				trait = traits[at](m)
			}
			if trait != "" {
				*text(m) = fmt.Sprintf(format, shared, trait)
			}
		}
	}
}

// CheckAssignments warns of assignments that have no file or no module. It returns those that a build-id overruled.
func (b *Binding) CheckAssignments() (overruled finding.List) {
	for _, key := range slices.Sorted(maps.Keys(b.Choices.Assign)) {
		warning := finding.Finding{File: b.Choices.Assign[key], Module: key}
		switch {
		case b.Library.File(warning.File) == nil:
			warning.Kind = finding.AssignedNoFile
		case !slices.ContainsFunc(b.Modules, func(m *Module) bool { return m.Key == key || m.Name() == key && !m.Ambiguous }):
			warning.Kind = finding.AssignedNoModule
		case b.Library.File(warning.File).ELF == nil && !b.Uses[b.Library.File(warning.File).ID()].Used:
			warning.Kind = finding.AssignedNamesNothing
		default:
			continue
		}
		b.Profile.Warnings.Add(warning)
	}
	for _, m := range b.Modules {
		f := b.Library.File(cmp.Or(b.Choices.Assign[m.Key], b.Choices.Assign[m.Name()]))
		if f != nil && f.ELF != nil && f.ELF.BuildID != "" && m.BuildID != "" && !slices.Contains(buildIDsOf(f), comparableID(m.BuildID)) {
			overruled.Add(finding.Finding{Kind: finding.AssignedOtherBuild, File: f.Name, Module: m.Label, Got: f.ELF.BuildID, BuildID: m.BuildID})
		}
	}
	return overruled
}
