// Package scrub takes a customer's details out of a profile, so that it can be shared.
package scrub

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// A Detail is one kind of thing that Profile removes.
type Detail struct {
	Kind   string   `json:"kind"` // a heading, such as "Process names"
	Values []string `json:"values"`
}

// The kinds of detail, in the order of Details.
const (
	hosts      = "Host"
	commands   = "Command line"
	paths      = "Paths"
	processes  = "Process names"
	containers = "Containers"
	labels     = "Labels"
	fields     = "Tracepoint fields"
	messages   = "Crash messages"
)

// Details lists what Profile would remove. Kinds of which there is nothing are left out.
func Details(p *model.Profile) []Detail {
	found := learn(p).found
	details := []Detail{}
	for _, kind := range []string{hosts, commands, paths, processes, containers, labels, fields, messages} {
		if len(found[kind]) > 0 {
			details = append(details, Detail{kind, slices.Sorted(maps.Keys(found[kind]))})
		}
	}
	return details
}

// Profile returns a copy without the Details. Every index means the same in both, and they share their samples and stacks.
func Profile(p *model.Profile) *model.Profile { return learn(p).profile(p) }

func (s *scrubber) profile(p *model.Profile) *model.Profile {
	clean := *p
	clean.Name, clean.Mentioned, clean.Sources = "recording", nil, nil
	clean.Facts.Host, clean.Facts.CommandLine = "", ""
	clean.LabelSets = make([][]model.Label, len(p.LabelSets))
	clean.Annotations = Annotations(p.Annotations)
	clean.Modules = s.modules(p.Modules) // first, because it teaches s the new labels
	clean.Facts.Crash, clean.Slide.How = s.text(p.Facts.Crash), p.Slide.How.Map(s.text)
	clean.Warnings = p.Warnings.Map(s.text)
	clean.Events = mapped(p.Events, func(e model.Event) model.Event {
		e.Name = s.pathsIn(e.Name)
		return e
	})
	clean.Threads = mapped(p.Threads, func(t model.Thread) model.Thread {
		t.Comm, t.Process, t.Title = s.name(t.Comm), s.name(t.Process), s.title(p, t.Title)
		t.Cgroup, t.Container = s.name(t.Cgroup), s.name(t.Container)
		t.Cause.Summary, t.Cause.Message, t.Values = s.text(t.Cause.Summary), "", nil
		return t
	})
	clean.Functions = mapped(p.Functions, func(f model.Function) model.Function {
		if f.Symbol == "" {
			f.Name = s.text(f.Name) // a module and an offset
		} else {
			f.Symbol, f.Name = s.pathsIn(f.Symbol), s.pathsIn(f.Name) // JITs name a function after its script
		}
		return f
	})
	clean.Places = mapped(p.Places, func(place model.Place) model.Place {
		place.Frames = mapped(place.Frames, func(f model.Frame) model.Frame {
			// What looks like a folder in net/http.Get is a package, and part of the name.
			if function := p.Functions[f.Function]; function.Symbol != "" && strings.HasSuffix(f.File, ".go") {
				clean.Functions[f.Function] = function
			}
			f.File = s.sourceFile(f.File)
			return f
		})
		return place
	})
	clean.Text = s.log(&clean)
	if clean.Saved.View = ""; len(p.Saved.Filters) > 0 { // they may name what the report no longer holds
		clean.Saved.Filters = []string{"those of an earlier report"}
	}
	if p.Saved.Baseline != nil {
		clean.Saved.Baseline = s.profile(p.Saved.Baseline)
		clean.Saved.Baseline.Name = "baseline"
	}
	return &clean
}

// Annotations returns a copy without the tracepoints' fields.
func Annotations(list []model.Annotation) []model.Annotation {
	return mapped(list, func(a model.Annotation) model.Annotation { return model.Annotation{OffCPU: a.OffCPU} })
}

func mapped[T any](list []T, change func(T) T) []T {
	list = slices.Clone(list)
	for i := range list {
		list[i] = change(list[i])
	}
	return list
}

// modules makes new labels, because the old ones may tell namesakes apart by their folders.
func (s *scrubber) modules(modules []model.ModuleStatus) []model.ModuleStatus {
	clean := slices.Clone(modules)
	var changed []*model.ModuleStatus
	taken := map[string]bool{}
	for i := range clean {
		m := &clean[i]
		if m.Path = s.modulePath(m.Module); m.Label != modules[i].Name() && i > 0 || m.Name() != modules[i].Name() {
			changed = append(changed, m)
		} else {
			taken[m.Label] = true
		}
	}
	slices.SortFunc(changed, func(a, b *model.ModuleStatus) int { return cmp.Compare(a.Label, b.Label) })
	numbers := map[string]int{}
	for _, m := range changed {
		name := cmp.Or(m.Name(), "module")
		if m.Kind == model.Anonymous {
			name = s.text(m.Label) // it names the process
		}
		label := name
		for taken[label] {
			numbers[name]++
			label = fmt.Sprintf("%s #%d", name, numbers[name]+1)
		}
		s.names.set(m.Label, label)
		m.Label, taken[label] = label, true
	}
	for i := range clean {
		m := &clean[i]
		m.Key, m.Next, m.Notes, m.Files = m.Label, m.Next.Map(s.text), m.Notes.Map(s.text), mapped(m.Files, s.file)
	}
	return clean
}

func (s *scrubber) modulePath(m model.Module) string {
	switch {
	case m.Path == "//anon":
		return m.Path
	case m.Kind == model.VDSO || m.Kind.InKernel():
		return s.sourceFile(m.Path)
	}
	return s.file(m.Path)
}

// file also scrubs the last element, because a process is named after its program's file.
func (s *scrubber) file(name string) string {
	folder, base := path.Split(name)
	return s.folder(folder) + s.text(base)
}

func (s *scrubber) sourceFile(name string) string {
	folder, base := splitPath(name)
	return s.folder(folder) + base
}

// splitPath knows both separators, because cross-compilers on Windows write theirs into DWARF.
func splitPath(name string) (folder, base string) {
	at := strings.LastIndexAny(name, `/\`) + 1
	return name[:at], name[at:]
}
