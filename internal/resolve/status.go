package resolve

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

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
	return nil
}

// eachProcessStack visits every pair of a process and a stack, at least once.
func (r *resolver) eachProcessStack(visit func(sample *model.Sample, pid int32, stack []model.LocationID)) {
	p := r.profile
	lastThread := make([]uint32, p.Stacks.Len()) // plus one
	for _, chunk := range p.Samples.Chunks() {
		for i := range chunk {
			if sample := &chunk[i]; lastThread[sample.Stack] != sample.Thread+1 {
				lastThread[sample.Stack] = sample.Thread + 1
				visit(sample, p.Threads[sample.Thread].PID, p.Stacks.Locations(sample.Stack))
			}
		}
	}
}

func (r *resolver) findProcesses() {
	var seen intern.Pairs
	r.eachProcessStack(func(_ *model.Sample, pid int32, stack []model.LocationID) {
		previous := ^model.ModuleID(0)
		for _, id := range stack {
			place := &r.profile.Places[id]
			if place.Module == previous || pid == model.Unknown || place.Flags&model.InKernel != 0 {
				continue
			}
			previous = place.Module
			if _, isNew := seen.Intern(uint64(pid), uint64(place.Module), 0); isNew {
				m := r.modules.list[place.Module]
				m.PIDs = append(m.PIDs, pid)
			}
		}
	})
	for _, m := range r.modules.list {
		slices.Sort(m.PIDs)
	}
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
		for _, companion := range status.Missing {
			missing = append(missing, describeCompanion(companion))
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
