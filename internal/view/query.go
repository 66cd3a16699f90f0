// Package view aggregates a profile: it filters samples, rewrites stacks, and makes the tables and trees
// that the page draws and the exports write.
//
// An Index holds what depends only on the profile, and a Selection what depends on a Query.
// Both compute their costly parts on first use, and neither is safe for concurrent use.
package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// A Query says which samples to look at, and how to rewrite their stacks.
// The zero value is every sample of the default event, with inlined calls as frames of their own.
type Query struct {
	Event     string  `json:"event,omitempty"`
	PIDs      []int32 `json:"pids,omitempty"` // a sample passes if PIDs or TIDs lists it
	TIDs      []int32 `json:"tids,omitempty"`
	Container string  `json:"container,omitempty"` // a container's name or a cgroup
	Label     string  `json:"label,omitempty"`     // "key=value"
	From      float64 `json:"from,omitempty"`      // seconds since the first sample
	To        float64 `json:"to,omitempty"`        // likewise, and exclusive; 0 is the end
	Space     Space   `json:"space,omitempty"`
	HideIdle  bool    `json:"hideIdle,omitempty"`

	// Each of these chooses an event that it fits, if Event is empty.
	Wait   string `json:"wait,omitempty"`   // kinds of wait, with commas between them
	Where  string `json:"where,omitempty"`  // conditions on a tracepoint's fields, joined by &&
	Weight string `json:"weight,omitempty"` // the field to weigh samples by

	Rewrite
	ShortNames bool `json:"shortNames,omitempty"`
	// JoinProcesses leaves out a flame graph's root for each process.
	JoinProcesses bool `json:"joinProcesses,omitempty"`
}

// A Rewrite changes the frames of stacks.
// A function is given by its full name, short name or symbol, or as "module`name" to leave out its namesakes.
// A module is given by its label, name or path.
type Rewrite struct {
	// Focus and FocusModule keep only the stacks that pass through it, and drop the callers of its outermost frame.
	// With both, the module narrows the function.
	Focus       string `json:"focus,omitempty"`
	FocusModule string `json:"focusModule,omitempty"`
	// Hide and HideModules drop frames, so that their callers are charged.
	Hide        []string `json:"hide,omitempty"`
	HideModules []string `json:"hideModules,omitempty"`
	FoldInlined bool     `json:"foldInlined,omitempty"`
	// FoldRecursion drops what lies between two calls of one function in a stack.
	FoldRecursion bool `json:"foldRecursion,omitempty"`
	// ChargeSystem drops the frames of system headers and libraries that the user's own code called.
	ChargeSystem bool `json:"chargeSystem,omitempty"`
}

// Space is where the processor was when a sample was taken.
type Space string

// The spaces.
const (
	AnySpace    Space = ""
	KernelSpace Space = "kernel"
	UserSpace   Space = "user"
)

func (q Query) validate() error {
	if q.Space != AnySpace && q.Space != KernelSpace && q.Space != UserSpace {
		return fmt.Errorf("the space is %q or %q, not %q", KernelSpace, UserSpace, q.Space)
	}
	if ordered := q.From >= 0 && (q.To == 0 || q.To > q.From); !ordered {
		return fmt.Errorf("there is no time from %g s to %g s", q.From, q.To)
	}
	return nil
}

// forSamples leaves out what changes only how the selected samples look.
func (q Query) forSamples() Query {
	q.Rewrite, q.ShortNames, q.JoinProcesses = Rewrite{Focus: q.Focus, FocusModule: q.FocusModule}, false, false
	return q
}

func (q Query) event(p *model.Profile) (int, error) {
	if q.Event == "" {
		return p.DefaultEvent, nil
	}
	names := EventNames(p)
	if i := slices.Index(names, q.Event); i >= 0 {
		return i, nil
	}
	return findEvent(p, names, q.Event)
}

// EventNames returns the names by which a Query chooses each event. Namesakes are numbered: "cycles #2".
func EventNames(p *model.Profile) []string {
	names := make([]string, len(p.Events))
	seen := map[string]int{}
	for i, event := range p.Events {
		names[i] = event.Name
		if seen[event.Name]++; seen[event.Name] > 1 {
			names[i] += " #" + strconv.Itoa(seen[event.Name])
		}
	}
	return names
}

func (q Query) passesThread(t *model.Thread) bool {
	if q.Container != "" && q.Container != t.Container && q.Container != t.Cgroup {
		return false
	}
	return len(q.PIDs)+len(q.TIDs) == 0 || slices.Contains(q.PIDs, t.PID) || slices.Contains(q.TIDs, t.TID)
}

func (q Query) passesLabels(labels []model.Label) bool {
	return q.Label == "" || slices.ContainsFunc(labels, func(l model.Label) bool { return labelText(l) == q.Label })
}

// ContainerOf returns the name by which a Query chooses a thread's container or cgroup. It is empty outside any.
func ContainerOf(t *model.Thread) string {
	if t.Container == "" && t.Cgroup != "/" {
		return t.Cgroup
	}
	return t.Container
}

// Labels returns up to limit of a profile's labels, sorted, as a Query chooses them.
func Labels(p *model.Profile, limit int) []string {
	texts, seen := []string{}, map[string]bool{}
	for _, numeric := range []bool{false, true} { // numbers, such as sizes, could crowd out the rest
		for _, labels := range p.LabelSets {
			for _, label := range labels {
				if label.Numeric == numeric && len(texts) < limit && !seen[labelText(label)] {
					texts, seen[labelText(label)] = append(texts, labelText(label)), true
				}
			}
		}
	}
	slices.Sort(texts)
	return texts
}

func labelText(l model.Label) string {
	if l.Numeric {
		return l.Key + "=" + strconv.FormatInt(l.Number, 10)
	}
	return l.Key + "=" + l.Text
}

func (r Rewrite) equal(other Rewrite) bool {
	return r.Focus == other.Focus && r.FocusModule == other.FocusModule &&
		slices.Equal(r.Hide, other.Hide) && slices.Equal(r.HideModules, other.HideModules) &&
		r.FoldInlined == other.FoldInlined && r.FoldRecursion == other.FoldRecursion && r.ChargeSystem == other.ChargeSystem
}

func namesModule(name string, m *model.ModuleStatus) bool {
	return name != "" && (name == m.Label || name == m.Path || name == m.Name())
}

type found struct {
	name      string
	functions []model.FunctionID
}

// Find returns the functions that a name stands for, as in a Rewrite. The list must not be changed.
func (x *Index) Find(name string) []model.FunctionID {
	if name == "" {
		return nil
	}
	if name != x.found.name {
		x.found = found{name, x.find(name)}
	}
	return x.found.functions
}

func (x *Index) find(name string) []model.FunctionID {
	if found := x.findPlain(name); found != nil {
		return found
	}
	return append([]model.FunctionID(nil), x.findQualified(name)...)
}

func (x *Index) findPlain(name string) []model.FunctionID {
	exact := x.functionsWhere(func(id model.FunctionID, f *model.Function) bool {
		return strings.HasSuffix(name, f.Name) && (name == f.Name || name == x.moduleOf(id).Label+"`"+f.Name) || name == f.Symbol
	})
	if exact != nil {
		return exact
	}
	// Shortening every name would be slow, and a short name's last part is always in the full one.
	last := name[strings.LastIndexByte(name, ':')+1:]
	return x.functionsWhere(func(id model.FunctionID, f *model.Function) bool {
		return strings.Contains(f.Name, last) && name == x.shortName(id)
	})
}

func (x *Index) functionsWhere(wanted func(model.FunctionID, *model.Function) bool) (found []model.FunctionID) {
	for id := range model.FunctionID(len(x.Profile.Functions)) {
		if wanted(id, &x.Profile.Functions[id]) {
			found = append(found, x.Shown(id))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Reference returns the text by which a Query names one function and none of its namesakes.
func (x *Index) Reference(id model.FunctionID) string {
	f := &x.Profile.Functions[id]
	return x.Profile.Modules[f.Module].Label + "`" + f.Name + x.Qualifier(id)
}
