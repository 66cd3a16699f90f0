package resolve

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/model"
)

// describeModules fills in what the Modules view shows.
func (r *resolver) describeModules(context.Context) error {
	r.findProcesses()
	r.labelModules()
	for _, m := range r.modules.list {
		r.describe(m)
		r.profile.Modules = append(r.profile.Modules, m.ModuleStatus)
	}
	for _, key := range slices.Sorted(maps.Keys(r.choices.Assign)) {
		file := r.choices.Assign[key]
		switch {
		case r.library.File(file) == nil:
			r.warnf("%s cannot be assigned to %s: no such file was given.", file, key)
		case !slices.ContainsFunc(r.modules.list, func(m *module) bool { return m.Key == key || m.Name() == key && !m.Ambiguous }):
			r.warnf("%s cannot be assigned to %s: no sampled module has that key.", file, key)
		}
	}
	r.findMentions()
	return nil
}

// findMentions adds the files that were considered or assigned, and that a sentence names.
func (r *resolver) findMentions() {
	p := r.profile
	sentences, inUse := slices.Concat(p.Warnings, []string{p.Slide.How}), map[string]bool{}
	for _, m := range p.Modules {
		sentences = append(sentences, m.Notes...)
		for _, name := range m.Files {
			inUse[name] = true
		}
	}
	text, names := strings.Join(sentences, "\n"), slices.Collect(maps.Values(r.choices.Assign))
	for f := range r.uses {
		names = append(names, f.Name)
	}
	for _, name := range names {
		if !inUse[name] && strings.Contains(text, name) {
			p.Mentioned = append(p.Mentioned, name)
		}
	}
	slices.Sort(p.Mentioned)
	p.Mentioned = slices.Compact(p.Mentioned)
}

// findProcesses goes by each stack's list of modules, because there are few such lists, however many stacks.
func (r *resolver) findProcesses() {
	p := r.profile
	lists, listOf := r.moduleLists()
	lastThread := make([]uint32, lists.Len()) // plus one
	var seen intern.Pairs
	for _, chunk := range p.Samples.Chunks() {
		for i := range chunk {
			list, thread := listOf[chunk[i].Stack], chunk[i].Thread
			if lastThread[list] == thread+1 {
				continue
			}
			lastThread[list] = thread + 1
			pid := p.Threads[thread].PID
			for _, id := range lists.At(list) {
				if _, isNew := seen.Intern(uint64(pid), uint64(id), 0); isNew && pid != model.Unknown {
					r.modules.list[id].PIDs = append(r.modules.list[id].PIDs, pid)
				}
			}
		}
	}
	for _, m := range r.modules.list {
		slices.Sort(m.PIDs)
	}
}

// moduleLists returns the distinct lists of user modules that the stacks pass through, and which is each stack's.
func (r *resolver) moduleLists() (lists *intern.Lists[model.ModuleID], listOf []uint32) {
	p := r.profile
	const none = ^model.ModuleID(0)
	moduleOf := make([]model.ModuleID, len(p.Places))
	for id := range p.Places {
		if moduleOf[id] = p.Places[id].Module; p.Places[id].Flags&model.InKernel != 0 {
			moduleOf[id] = none
		}
	}
	lists, listOf = new(intern.Lists[model.ModuleID]), make([]uint32, p.Stacks.Len())
	var list []model.ModuleID
	for id := range listOf {
		list = list[:0]
		previous := none
		for _, place := range p.Stacks.Locations(model.StackID(id)) {
			if m := moduleOf[place]; m != previous && m != none {
				list, previous = append(list, m), m
			}
		}
		listOf[id] = lists.Intern(list)
	}
	return lists, listOf
}

// labelModules gives each module a key and a label that no other has.
func (r *resolver) labelModules() {
	for _, m := range r.modules.list {
		m.Key, m.Label = keyOf(m.Module), cmp.Or(m.Label, m.Name(), "[unknown]")
	}
	shortID := func(m *module) string { return m.BuildID[:min(len(m.BuildID), 8)] }
	distinguish(r.modules.list, func(m *module) *string { return &m.Key }, "%s@%s", shortID)
	distinguish(r.modules.list, func(m *module) *string { return &m.Label }, "%s (%s)",
		func(m *module) string { return path.Dir(m.Path) },
		func(m *module) string {
			if m.BuildID == "" && m.Inode != 0 {
				return fmt.Sprint("inode ", m.Inode)
			}
			return shortID(m)
		},
		func(m *module) string {
			if len(m.PIDs) == 0 {
				return ""
			}
			return fmt.Sprint("process ", m.PIDs[0])
		})
}

// distinguish adds, to each text that several modules share, the first trait in which they all differ, or else a number.
func distinguish(modules []*module, text func(*module) *string, format string, traits ...func(*module) string) {
	groups := map[string][]*module{}
	for _, m := range modules {
		groups[*text(m)] = append(groups[*text(m)], m)
	}
	for shared, group := range groups {
		if len(group) == 1 {
			continue
		}
		at := slices.IndexFunc(traits, func(trait func(*module) string) bool {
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

func (r *resolver) describe(m *module) {
	m.Detail = model.NoDetail
	var missing []string
	files := m.files
	switch {
	case m.object != nil:
		status := m.object.Status()
		m.Detail = status.Detail
		for _, note := range status.Notes {
			m.notef("%s", note)
		}
		for i, companion := range status.Missing {
			if missing = append(missing, describeCompanion(companion)); i < mostNamedCompanions {
				r.profile.Mentioned = append(r.profile.Mentioned, companion.Name)
			}
			if companion.BuildID != "" {
				m.Companions = append(m.Companions, companion.BuildID)
			}
		}
		files = slices.Concat(files, m.object.Companions())
	case m.list != nil:
		m.Detail, m.Match = model.Names, model.ByAddress
		if r.library.File(r.matcher.assigned(m.Module)) == m.list {
			m.Match = model.ByUser
		}
		if m.list == r.kernel.listFile && !r.kernel.sameBoot() && !(listSymbols{r.kernel.list}).linked() {
			m.notef("%s is from another boot, so its addresses were moved to the recorded ones.", m.list.Name)
		}
	case m.hasGiven:
		m.Detail, m.Match = model.Names, model.ByRecording
	}
	if m.hasLines && (m.object == nil || m.Detail != model.Lines) {
		m.Detail = model.Lines
	}
	if m.list != nil {
		files = slices.Concat(files, []*catalog.File{m.list})
	}
	for _, f := range files {
		m.Files = append(m.Files, f.Name)
		r.setUse(f, Use{Used: true, Note: "Names " + m.Label + "."})
	}
	m.Next = r.nextStep(m, missing)
}
