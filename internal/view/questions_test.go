package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view/viewtest"
)

var (
	webMain   = model.Thread{PID: 1, TID: 1, Comm: "web", Process: "web", Container: "shop"}
	webWorker = model.Thread{PID: 1, TID: 2, Comm: "worker", Process: "web", Container: "shop"}
	launcher  = model.Thread{PID: 7, TID: 7, Comm: "sh", Process: "sh"}
	database  = model.Thread{PID: 7, TID: 7, Comm: "db", Process: "db"} // the launcher, after its exec
)

func twoProcesses() *model.Profile {
	p := viewtest.Profile(
		sample{Stack: "main@m.c:1 parse@p.c:5 parse@p.c:5 parse@p.c:9", Weight: 1, Thread: webMain},
		sample{Stack: "main@m.c:1 libc`write", Weight: 2, Thread: webWorker},
		sample{Stack: "", Weight: 4, Thread: launcher},
		sample{Stack: "main@m.c:1 libc`write", Weight: 8, Thread: database},
		sample{Stack: "main@m.c:1", Weight: 16, Thread: database, Event: 1},
	)
	p.Samples.At(1).CPU = 3
	return p
}

func TestBreakdown(t *testing.T) {
	s := must(Select(t.Context(), twoProcesses(), Query{}))
	for by, want := range map[Dimension][]string{
		ByProcess:   {"db 7 -1 12 12", "web 1 -1 3 3"},
		ByThread:    {"db 7 7 12 12", "worker 1 2 2 2", "web 1 1 1 1"},
		ByContainer: {"[no container] -1 -1 12 12", "shop -1 -1 3 3"},
		ByProcessor: {"CPU 0 -1 -1 13 13", "CPU 3 -1 -1 2 2"},
		ByModule:    {"libc -1 -1 10 10", "[no frames] -1 -1 4 4", "app -1 -1 1 11"},
		ByLine:      {"[no line] -1 -1 10 10", "[no frames] -1 -1 4 4", "p.c:9 -1 -1 1 1", "m.c:1 -1 -1 0 11", "p.c:5 -1 -1 0 1"},
	} {
		var got []string
		for _, p := range must(s.Breakdown(t.Context(), by)) {
			got = append(got, fmt.Sprint(p.Name, " ", p.PID, p.TID, p.Self, p.Total))
		}
		wantLines(t, got, want...)
	}
	plain := selectAll(t, Query{}, sample{Stack: "a", Thread: model.Thread{PID: model.Unknown, TID: model.Unknown}})
	for _, by := range []Dimension{ByProcess, ByThread, ByContainer, ByLine, "colour"} {
		if parts, err := plain.Breakdown(t.Context(), by); err == nil {
			t.Errorf("by %s, which the recording lacks: got %v", by, parts)
		}
	}
}

// branches returns each path of a tree that has a weight of its own.
func branches(tree *Tree) map[string]int64 {
	found := map[string]int64{}
	var visit func(n *Node, path string)
	visit = func(n *Node, path string) {
		if n.Self != 0 {
			found[strings.TrimSpace(path)] += n.Self
		}
		for _, child := range tree.Children(n) {
			visit(child, path+" "+tree.Name(child))
		}
	}
	visit(tree.Root, "")
	return found
}

func TestAFlameGraphHasARootForEachProcess(t *testing.T) {
	x := NewIndex(twoProcesses())
	for _, tc := range []struct {
		query Query
		want  map[string]int64
	}{
		{Query{}, map[string]int64{"db 7": 4, "db 7 main write": 8, "web 1 main write": 2, "web 1 main parse parse parse": 1}},
		{Query{JoinProcesses: true}, map[string]int64{"": 4, "main write": 10, "main parse parse parse": 1}},
		{Query{PIDs: []int32{7}}, map[string]int64{"": 4, "main write": 8}},
		{Query{Event: "faults"}, map[string]int64{"main": 16}},
		{Query{Rewrite: Rewrite{Focus: "write"}}, map[string]int64{"write": 10}},
	} {
		if got := branches(must(must(x.Select(t.Context(), tc.query)).FlameTree(t.Context(), TopDown))); !maps.Equal(got, tc.want) {
			t.Errorf("%+v: got %v", tc.query, got)
		}
	}
}

func TestFoldingRecursion(t *testing.T) {
	q := Query{Rewrite: Rewrite{FoldRecursion: true}}
	for stack, want := range map[string]string{
		"main a a a b": "main a b", "main a b a b a c": "main a c", "main a>b a>b": "main a b",
		"[unknown] a [unknown]": "[unknown] a [unknown]",
	} {
		s := selectAll(t, q, sample{Stack: stack})
		if got := rewritten(s); got[want] != 1 {
			t.Errorf("%s: got %v", stack, got)
		}
		if got := must(s.Recursive(t.Context())); got != (stack != want) {
			t.Errorf("%s: recursive is %v", stack, got)
		}
	}
	frames := selectAll(t, q, sample{Stack: "a@a.c:1>b@b.c:2 b@b.c:3"}).Frames(nil, 0)
	if len(frames) != 2 || frames[0].Line != 3 || frames[0].Inlined {
		t.Errorf("the inner call is to stay, at its own address: got %+v", frames)
	}
}

func TestTreesAndExportsFoldAlike(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var samples []sample
		for range 4 {
			frames := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "a>b", "c>c"}), 1, 8).Draw(r, "stack")
			samples = append(samples, sample{Stack: strings.Join(frames, " ")})
		}
		s := selectAll(t, Query{Rewrite: Rewrite{FoldRecursion: true}}, samples...)
		got, want := branches(must(s.Tree(t.Context(), TopDown))), rewritten(s)
		for path := range got {
			if names := strings.Fields(path); len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names) {
				r.Fatalf("%q still recurses", path)
			}
		}
		if !maps.Equal(got, want) {
			r.Fatalf("the tree has %v, and the frames %v", got, want)
		}
	})
}

// withNamesakes gives each frame of "init" a function of its own.
func withNamesakes(samples ...sample) *model.Profile {
	p, seen := viewtest.Profile(samples...), false
	for i := range p.Places {
		frame := &p.Places[i].Frames[0]
		if f := p.Functions[frame.Function]; f.Name == "init" && seen {
			frame.Function, p.Functions = model.FunctionID(len(p.Functions)), append(p.Functions, f)
		} else if f.Name == "init" {
			seen = true
		}
	}
	return p
}

func TestNamesakesAreToldApart(t *testing.T) {
	for files, want := range map[[2]string][2]string{
		{"net/a.c", "fs/b.c"}: {"init (a.c)", "init (b.c)"},
		{"net/a.c", "fs/a.c"}: {"init (net/a.c)", "init (fs/a.c)"},
		{"a.c", "a.c"}:        {"init #1", "init #2"},
	} {
		p := withNamesakes(sample{Stack: "init@" + files[0] + ":1", Weight: 3}, sample{Stack: "init@" + files[1] + ":2", Weight: 2})
		s := must(Select(t.Context(), p, Query{}))
		for i, row := range must(Functions(t.Context(), s)) {
			if found := s.Find(s.Reference(row.Function)); row.Name != want[i] || !slices.Equal(found, []model.FunctionID{row.Function}) {
				t.Errorf("%v: got %q, which finds %v", files, row.Name, found)
			}
		}
		if focused := must(s.Select(t.Context(), Query{Rewrite: Rewrite{Focus: want[1]}})); focused.Total != 2 || len(s.Find("init")) != 2 {
			t.Errorf("%v: a focus on the second has %d", files, focused.Total)
		}
	}
}

func TestNamesakesAreComparedOneByOneOnlyIfBothSidesHaveThem(t *testing.T) {
	side := func(samples ...sample) *Selection {
		return must(Select(t.Context(), withNamesakes(samples...), Query{}))
	}
	after := side(sample{Stack: "init@a.c:1", Weight: 3}, sample{Stack: "init@b.c:1", Weight: 1})
	both := must(Compare(t.Context(), side(sample{Stack: "init@b.c:1"}, sample{Stack: "init@a.c:1"}), after, ""))
	if len(both) != 2 || both[0].SelfBefore != 0.5 || both[0].SelfAfter != 0.75 || both[0].Summed {
		t.Errorf("got %+v", both)
	}
	if one := must(Compare(t.Context(), side(sample{Stack: "init@b.c:1"}), after, "")); len(one) != 1 || one[0].SelfAfter != 1 || !one[0].Summed {
		t.Errorf("got %+v", one)
	}
}

func TestAnEventIsFoundByWhatPeopleType(t *testing.T) {
	p := viewtest.Profile()
	p.Events = nil
	for _, name := range strings.Fields("context-switches/period=1/ sched:sched_switch cpu_core/cycles/ cpu_atom/cycles/ instructions:u instructions:k page-faults:u") {
		p.Events = append(p.Events, model.Event{Name: name})
	}
	for typed, want := range map[string]string{
		"context-switches": "0 <nil>", "cs": "0 <nil>", "Context-Switches": "0 <nil>", "sched_switch": "1 <nil>", "cpu_atom": "3 <nil>",
		"instructions:k": "5 <nil>", "faults": "6 <nil>", "cycles": "may mean any of", "instructions": "may mean any of",
		"page-faults:k": "no event is called", "context": "no event is called",
	} {
		if got := fmt.Sprint(Query{Event: typed}.event(p)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", typed, got)
		}
	}
}
