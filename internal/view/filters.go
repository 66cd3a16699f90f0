package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

// Filters returns a phrase for each filter that applies, those of a saved report first.
func (s *Selection) Filters() []string {
	if s.phrases != nil {
		return s.phrases
	}
	return s.describeFilters(s.Profile)
}

// UseScrubbed replaces the profile with its scrubbed copy, which has the same indexes.
// Queries and paths are in terms of the real names, so this comes after Select.
func (s *Selection) UseScrubbed(scrubbed *model.Profile) {
	for id := range model.FunctionID(len(s.Profile.Functions)) {
		s.key(id)
	}
	s.phrases = s.describeFilters(scrubbed)
	s.unscrubbed, s.Profile = s.Profile, scrubbed
}

// IsScrubbed reports whether UseScrubbed was called.
func (s *Selection) IsScrubbed() bool { return s.unscrubbed != nil }

func (s *Selection) describeFilters(shown *model.Profile) []string {
	q, phrases := s.Query, append([]string{}, shown.Saved.Filters...)
	add := func(applies bool, format string, args ...any) {
		if phrase := fmt.Sprintf(format, args...); applies && !slices.Contains(phrases, phrase) {
			phrases = append(phrases, phrase)
		}
	}
	names := filterNames{s.Index, shown}
	for _, pid := range q.PIDs {
		add(true, "process %d%s", pid, names.process(pid))
	}
	for _, tid := range q.TIDs {
		add(true, "thread %d%s", tid, names.thread(tid))
	}
	add(q.Container != "", "container %s", names.container(q.Container))
	add(q.Label != "", "label %s", names.typed(q.Label))
	add(s.Profile.Timed && q.To > 0, "from %g s to %g s", q.From, q.To)
	add(s.Profile.Timed && q.To == 0 && q.From > 0, "from %g s on", q.From)
	add(q.Space == KernelSpace, "taken in the kernel")
	add(q.Space == UserSpace, "taken in user code")
	add(q.Wait != "", "%s", describeWaitKinds(q.Wait))
	add(q.Where != "", "where %s", names.typed(q.Where))
	add(q.Weight != "", "weighed by %s", q.Weight)
	add(q.HideIdle, "idle left out")
	add(q.Focus != "", "focus on %s", names.function(q.Focus))
	add(q.FocusModule != "", "focus on module %s", names.module(q.FocusModule))
	for _, name := range q.Hide {
		add(true, "%s hidden", names.function(name))
	}
	for _, name := range q.HideModules {
		add(true, "module %s hidden", names.module(name))
	}
	add(q.FoldRecursion, "recursion folded")
	add(q.ChargeSystem, "system code charged to its callers")
	return phrases
}

// filterNames looks a query's names up in one profile, and spells them as another with the same indexes does.
type filterNames struct {
	index *Index
	shown *model.Profile
}

// typed is for text that no table holds.
func (n filterNames) typed(text string) string {
	if n.shown != n.index.Profile {
		return "(scrubbed)"
	}
	return text
}

// last finds a thread by its latest name.
func (n filterNames) last(wanted func(*model.Thread) bool) (found model.Thread) {
	for i := range n.index.Profile.Threads {
		if wanted(&n.index.Profile.Threads[i]) {
			found = n.shown.Threads[i]
		}
	}
	return found
}

func inBrackets(name string) string {
	if name == "" {
		return ""
	}
	return " (" + name + ")"
}

func (n filterNames) process(pid int32) string {
	t := n.last(func(t *model.Thread) bool { return t.PID == pid })
	return inBrackets(cmp.Or(t.Process, t.Comm))
}

func (n filterNames) thread(tid int32) string {
	return inBrackets(n.last(func(t *model.Thread) bool { return t.TID == tid }).Comm)
}

func (n filterNames) container(name string) string {
	return cmp.Or(
		n.last(func(t *model.Thread) bool { return t.Container == name }).Container,
		n.last(func(t *model.Thread) bool { return t.Cgroup == name }).Cgroup,
		n.typed(name),
	)
}

func (n filterNames) function(name string) string {
	if found := n.index.Find(name); len(found) > 0 {
		return ShortName(&n.shown.Functions[found[0]])
	}
	return n.typed(name)
}

func (n filterNames) module(name string) string {
	for i := range n.index.Profile.Modules {
		if namesModule(name, &n.index.Profile.Modules[i]) {
			return n.shown.Modules[i].Label
		}
	}
	return n.typed(name)
}
