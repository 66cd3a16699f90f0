package view

import (
	"fmt"
	"slices"
	"sync"

	"github.com/symdrop/symdrop/internal/model"
)

// Unmatched returns a remark for each part of a query that names nothing in a profile, and so is probably mistyped.
func Unmatched(p *model.Profile, q Query) (remarks []string) {
	check := func(found bool, format string, args ...any) {
		if !found {
			remarks = append(remarks, fmt.Sprintf(format, args...))
		}
	}
	passes := func(q Query) bool {
		return slices.ContainsFunc(p.Threads, func(t model.Thread) bool { return q.passesThread(&t) })
	}
	for _, pid := range q.PIDs {
		check(passes(Query{PIDs: []int32{pid}}), "no sample is of process %d", pid)
	}
	for _, tid := range q.TIDs {
		check(passes(Query{TIDs: []int32{tid}}), "no sample is of thread %d", tid)
	}
	check(q.Container == "" || passes(Query{Container: q.Container}), "no container or cgroup is called %q", q.Container)
	check(q.Label == "" || slices.ContainsFunc(p.LabelSets, q.passesLabels), "no sample has the label %q", q.Label)
	check(p.Timed || q.From == 0 && q.To == 0, "the samples have no times, so the time range leaves none out")
	index := sync.OnceValue(func() *Index { return NewIndex(p) })
	for _, name := range append([]string{q.Focus}, q.Hide...) {
		check(name == "" || index().Find(name) != nil, "no function is called %q", name)
	}
	for _, name := range append([]string{q.FocusModule}, q.HideModules...) {
		named := func(m model.ModuleStatus) bool { return namesModule(name, &m) }
		check(name == "" || slices.ContainsFunc(p.Modules, named), "no module is called %q", name)
	}
	return remarks
}
