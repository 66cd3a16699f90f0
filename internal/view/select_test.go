package view

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view/viewtest"
)

type sample = viewtest.Sample

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func selectAll(t *testing.T, q Query, samples ...sample) *Selection {
	return must(Select(t.Context(), viewtest.Profile(samples...), q))
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// rewritten returns the weights by rewritten stack, root first.
func rewritten(s *Selection) map[string]int64 {
	stacks := map[string]int64{}
	for stack, weight := range s.Stacks() {
		var names []string
		for _, frame := range slices.Backward(s.Frames(nil, stack)) {
			names = append(names, s.Name(frame.Function))
		}
		stacks[strings.Join(names, " ")] += weight
	}
	return stacks
}

func TestFilters(t *testing.T) {
	web, db := model.Thread{PID: 1, TID: 1, Container: "web"}, model.Thread{PID: 2, TID: 3, Cgroup: "/db"}
	p := viewtest.Profile(
		sample{Stack: "a", Weight: 1, Thread: web},
		sample{Stack: "a kernel`k", Weight: 2, Thread: web, Second: 1},
		sample{Stack: "b", Weight: 4, Thread: db, Second: 2, Label: model.Label{Key: "tenant", Text: "x"}},
		sample{Stack: "kernel`idle", Weight: 8, Thread: model.Thread{Idle: true}, Second: 3},
		sample{Stack: "b", Weight: 16, Thread: db, Second: 3, Event: 1},
	)
	x := NewIndex(p)
	for _, c := range []struct {
		query Query
		total int64
	}{
		{Query{}, 15},
		{Query{Event: "faults"}, 16},
		{Query{PIDs: []int32{1}}, 3},
		{Query{TIDs: []int32{3}}, 4},
		{Query{PIDs: []int32{1}, TIDs: []int32{3}}, 7},
		{Query{Container: "web"}, 3},
		{Query{Container: "/db"}, 4},
		{Query{Label: "tenant=x"}, 4},
		{Query{From: 1, To: 3}, 6},
		{Query{From: 2}, 12},
		{Query{From: 1e300}, 0},
		{Query{Space: KernelSpace}, 10},
		{Query{Space: UserSpace}, 5},
		{Query{HideIdle: true}, 7},
		{Query{Space: KernelSpace, Rewrite: Rewrite{Focus: "a"}}, 2},
	} {
		s := must(x.Select(t.Context(), c.query))
		var included int64
		for i := range p.Samples.Len() {
			if s.Includes(i) {
				included += p.Samples.At(i).Weight
			}
		}
		if s.Total != c.total || included != c.total {
			t.Errorf("%+v: total %d, and %d by Includes; want %d", c.query, s.Total, included, c.total)
		}
	}
}

func TestSampleTypes(t *testing.T) {
	p := viewtest.Profile(sample{Stack: "freed"}, sample{Stack: "kept"})
	p.Samples.Values = [][]int64{{10, 20}, {0, 20}}
	s := must(Select(t.Context(), p, Query{Event: "faults"}))
	if got := rewritten(s); !maps.Equal(got, map[string]int64{"kept": 20}) || s.Includes(0) || !s.Passes(0) {
		t.Errorf("got %v", got)
	}
}

func TestBadQueries(t *testing.T) {
	p := viewtest.Profile(sample{Stack: "a"})
	for message, q := range map[string]Query{
		`no event is called "x"; the recording has ["cycles" "faults"]`: {Event: "x"},
		`the space is "kernel" or "user", not "guest"`:                  {Space: "guest"},
		"there is no time from 2 s to 1 s":                              {From: 2, To: 1},
	} {
		if _, err := Select(t.Context(), p, q); fmt.Sprint(err) != message {
			t.Errorf("got %v, want %s", err, message)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Select(ctx, p, Query{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled query gave %v", err)
	}
}

func TestEventsOfOneName(t *testing.T) {
	p := viewtest.Profile(sample{Stack: "a"}, sample{Stack: "a", Event: 1, Weight: 7})
	p.Events[1].Name = "cycles"
	if s := must(Select(t.Context(), p, Query{Event: "cycles #2"})); s.Total != 7 {
		t.Errorf("total %d", s.Total)
	}
}

func TestRewrites(t *testing.T) {
	const libc = "/usr/lib/libc.so.6`"
	stack := libc + "start main run>push@/usr/include/c++/vector:9 " + libc + "qsort run>less " + libc + "write kernel`sys"
	for want, rewrite := range map[string]Rewrite{
		"start main run push qsort run less write sys": {},
		"start main run qsort run write sys":           {FoldInlined: true},
		"run push qsort run less write sys":            {Focus: "run"},
		"push qsort run write sys":                     {Focus: "app`push", FoldInlined: true},
		"sys":                                          {FocusModule: "kernel"},
		"start main push qsort less write sys":         {Hide: []string{"run"}},
		"main run push run less sys":                   {HideModules: []string{"libc.so.6"}},
		"start main run run less sys":                  {ChargeSystem: true},
	} {
		if got := rewritten(selectAll(t, Query{Rewrite: rewrite}, sample{Stack: stack})); got[want] != 1 {
			t.Errorf("%+v: got %v, want %s", rewrite, got, want)
		}
	}
}

func TestFramesOfOneAddressEndWithOneThatIsNotInlined(t *testing.T) {
	s := selectAll(t, Query{Rewrite: Rewrite{Hide: []string{"outer"}}}, sample{Stack: "main outer>middle>inner"})
	var got []string
	for _, frame := range s.Frames(nil, 0) {
		got = append(got, fmt.Sprint(s.Name(frame.Function), " ", frame.Inlined))
	}
	wantLines(t, got, "inner true", "middle false", "main false")
}

func TestNamesakesStayApart(t *testing.T) {
	samples := []sample{{Stack: "a`init", Weight: 1}, {Stack: "b`init", Weight: 2}}
	wantLines(t, functionLines(t, selectAll(t, Query{}, samples...)), "b`init 2 2 :0", "a`init 1 1 :0")
	for focus, want := range map[string]int64{"init": 3, "b`init": 2, "c`init": 0} {
		if s := selectAll(t, Query{Rewrite: Rewrite{Focus: focus}}, samples...); s.Total != want {
			t.Errorf("focus on %s: total %d, want %d", focus, s.Total, want)
		}
	}
}

func TestShortNames(t *testing.T) {
	for _, c := range []struct{ symbol, name, want string }{
		{"_ZN5Index3addEm", "Index::add(unsigned long)", "Index::add"},
		{"", "std::map<int, std::pair<int, int> >::find(int const&) const", "std::map::find"},
		{"", "(anonymous namespace)::run(int)", "run"},
		{"", "<T as core::fmt::Debug>::fmt", "<T as core::fmt::Debug>::fmt"},
		{"", "A::operator<(A const&)", "A::operator<(A const&)"},
		{"", "net/http.(*conn).serve", "net/http.(*conn).serve"},
	} {
		p := viewtest.Profile(sample{Stack: "f"})
		p.Functions[0].Symbol, p.Functions[0].Name = c.symbol, c.name
		if c.symbol == "" {
			p.Functions[0].Symbol = c.name
		}
		s := must(Select(t.Context(), p, Query{ShortNames: true, Rewrite: Rewrite{Focus: c.want}}))
		if got := s.Name(0); got != c.want || s.Total != 1 {
			t.Errorf("%s: got %s, and %d samples by that name", c.name, got, s.Total)
		}
	}
}
