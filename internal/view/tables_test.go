package view

import (
	"fmt"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view/viewtest"
)

func functionLines(t *testing.T, s *Selection) (lines []string) {
	for _, row := range must(Functions(t.Context(), s)) {
		lines = append(lines, fmt.Sprintf("%s`%s %d %d %s:%d", row.Module, row.Name, row.Self, row.Total, row.File, row.Line))
	}
	return lines
}

var recursive = []sample{
	{Stack: "main@a.c:1 walk@a.c:10 walk@a.c:10 walk@a.c:12", Weight: 4},
	{Stack: "main@a.c:1 walk@a.c:11>hash@h.h:5", Weight: 8},
	{Stack: "main@a.c:2 walk@a.c:13", Weight: 2},
}

func TestFunctions(t *testing.T) {
	wantLines(t, functionLines(t, selectAll(t, Query{}, recursive...)),
		"app`hash 8 8 h.h:5", "app`walk 6 14 a.c:12", "app`main 0 14 a.c:1")
	wantLines(t, functionLines(t, selectAll(t, Query{Rewrite: Rewrite{FoldInlined: true}}, recursive...)),
		"app`walk 14 14 a.c:11", "app`main 0 14 a.c:1")
}

func TestTheHottestLineIsNotLineZero(t *testing.T) {
	s := selectAll(t, Query{}, sample{Stack: "f@a.c:0", Weight: 5}, sample{Stack: "f@a.c:7"})
	wantLines(t, functionLines(t, s), "app`f 6 6 a.c:7")
}

func TestDescribeCountsRecursionOnce(t *testing.T) {
	s := selectAll(t, Query{}, recursive...)
	d := must(Describe(t.Context(), s, "walk"))
	neighbours := func(list []Neighbour) (text []string) {
		for _, n := range list {
			text = append(text, fmt.Sprint(s.Name(n.Function), " ", n.Weight, " ", n.Traits == Inlined))
		}
		return text
	}
	wantLines(t, neighbours(d.Callers), "main 14 false", "walk 4 false")
	wantLines(t, neighbours(d.Callees), "hash 8 true", "walk 4 false")
	want := []LineWeight{{"a.c", 10, 0, 4, 0, 1}, {"a.c", 11, 0, 8, 0, 1}, {"a.c", 12, 4, 4, 1, 1}, {"a.c", 13, 2, 2, 1, 1}}
	if d.Self != 6 || d.Total != 14 || !slices.Equal(d.Lines, want) {
		t.Errorf("got %+v", d)
	}
	if d := must(Describe(t.Context(), s, "absent")); d != nil {
		t.Errorf("a function that is not there gave %+v", d)
	}
}

func TestSummary(t *testing.T) {
	samples := []sample{
		{Stack: "main lib`0x10", Weight: 2},
		{Stack: "main", Weight: 1},
		{Stack: "kernel`idle", Weight: 9, Thread: model.Thread{Idle: true}},
	}
	summary := must(Summarize(t.Context(), selectAll(t, Query{}, samples...)))
	var modules []string
	for _, m := range summary.Modules {
		modules = append(modules, fmt.Sprint(m.Label, " ", m.Self, m.Total, m.Frames, m.Unnamed))
	}
	wantLines(t, modules, "kernel 9 9 1 0", "lib 2 2 1 1", "app 1 3 2 0")
	if summary.Named != 0.75 || summary.Idle != 0.75 {
		t.Errorf("named %v, idle %v", summary.Named, summary.Idle)
	}
	if hidden := must(Summarize(t.Context(), selectAll(t, Query{HideIdle: true}, samples...))); hidden.Idle != 0.75 {
		t.Errorf("idle is %v once it is hidden", hidden.Idle)
	}
}

func TestCutsHaveReasonsAndCures(t *testing.T) {
	p := viewtest.Profile(
		sample{Stack: "a", End: model.CopyEnded}, sample{Stack: "lib`b", End: model.CopyEnded},
		sample{Stack: "libfoo.so`0x1 a", End: model.MissingFile}, sample{Stack: "a", End: model.Root},
	)
	cuts := func(copySize int) (lines []string) {
		p.Facts.StackCopySize = copySize
		for _, cut := range must(Summarize(t.Context(), must(Select(t.Context(), p, Query{})))).Cuts {
			lines = append(lines, fmt.Sprint(cut.Samples, " ", cut.Why, ": ", cut.Cure))
		}
		return lines
	}
	wantLines(t, cuts(8192),
		"2 the stack copy of 8192 bytes ended: Record with --call-graph dwarf,32768.",
		"1 the unwind tables are in libfoo.so, which is missing: Drop libfoo.so.")
	wantLines(t, cuts(32768)[:1], "2 the stack copy of 32768 bytes ended: Record with --call-graph dwarf,65528.")
}

func TestSearch(t *testing.T) {
	s := selectAll(t, Query{}, sample{Stack: "Main xfs_a xfs_b", Weight: 1}, sample{Stack: "Main f(int", Weight: 2}, sample{Stack: "main", Weight: 4})
	for pattern, want := range map[string]int64{"": 0, "xfs": 1, "^xfs_[ab]$|int": 3, "main": 7, "Main": 3, "f(": 2} {
		search := must(s.Search(t.Context(), pattern))
		if got := must(s.MatchedWeight(t.Context(), search)); got != want || search.Literal != (pattern == "f(") {
			t.Errorf("%q matches %d, want %d; literal: %v", pattern, got, want, search.Literal)
		}
	}
}

func TestCompareIsByShare(t *testing.T) {
	before := selectAll(t, Query{}, sample{Stack: "main same", Weight: 10}, sample{Stack: "main gone", Weight: 10}, sample{Stack: "main grows", Weight: 20})
	after := selectAll(t, Query{}, sample{Stack: "main grows", Weight: 5}, sample{Stack: "main same", Weight: 2}, sample{Stack: "new"})
	var got []string
	for _, c := range must(Compare(t.Context(), before, after, "")) {
		side := after
		if c.Gone {
			side = before
		}
		got = append(got, fmt.Sprint(side.Name(c.Function), " ", c.SelfBefore, c.SelfAfter, c.TotalBefore, c.TotalAfter))
	}
	slices.Sort(got)
	wantLines(t, got, "gone 0.25 0 0.25 0", "grows 0.5 0.625 0.5 0.625", "main 0 0 1 0.875", "new 0 0.125 0 0.125", "same 0.25 0.25 0.25 0.25")

	tree := must(after.Tree(t.Context(), TopDown))
	shares := tree.SharesIn(must(before.Tree(t.Context(), TopDown)), must(tree.Flame(t.Context(), nil, 0)))
	if want := []float64{1, 1, 0, 0.5, 0.25}; !slices.Equal(shares, want) { // all, main, new, grows, same
		t.Errorf("got %v, want %v", shares, want)
	}
}

func TestTimeline(t *testing.T) {
	leader := model.Thread{PID: 1, TID: 1, Comm: "sh", Process: "web"}
	renamed := model.Thread{PID: 1, TID: 1, Comm: "web", Process: "web"}
	worker := model.Thread{PID: 1, TID: 2, Comm: "worker", Process: "web"}
	x := NewIndex(viewtest.Profile(
		sample{Stack: "a", Thread: leader},
		sample{Stack: "a", Thread: renamed, Second: 0.5, Weight: 2},
		sample{Stack: "a kernel`k", Thread: worker, Second: 1.5, Weight: 4},
		sample{Stack: "a", Thread: model.Thread{PID: 9, TID: 9, Comm: "db", Container: "c1"}, Second: 2, Weight: 8},
	))
	timeline := must(must(x.Select(t.Context(), Query{TIDs: []int32{2}, From: 1})).Timeline(t.Context()))
	want := []Track{{9, -1, false, "db", "c1", 1, 8}, {1, -1, false, "web", "", 2, 4}, {1, 2, true, "worker", "", 0, 4}, {1, 1, true, "web", "", 0, 0}}
	if !slices.Equal(timeline.Tracks, want) {
		t.Errorf("got %v, want %v", timeline.Tracks, want)
	}
	got := must(timeline.Activity(t.Context(), 0, x.Seconds(), 2, 1, 2))
	if want := []float32{3, 0, 8, 4 /* web: */, 3, 0, 0, 4 /* worker: */, 0, 0, 0, 4}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func backtraceLines(t *testing.T, p *model.Profile) (lines []string) {
	s := must(Select(t.Context(), p, Query{}))
	for _, line := range must(Backtrace(t.Context(), s)) {
		text := string(line.Kind) + ": " + line.Text
		if line.Kind == FrameLine {
			text += " " + s.Name(line.Frame.Function)
		}
		lines = append(lines, text)
	}
	return lines
}

func TestAnOopsCodeLineIsDecoded(t *testing.T) {
	p := viewtest.Profile(sample{Stack: "f"})
	p.Kind, p.Text = model.Trace, []string{"pstate: 60400005", "[ 1.0] Code: d2800000 (b9400001) 17fffffe"}
	wantLines(t, backtraceLines(t, p), "text: "+p.Text[0], "text: "+p.Text[1],
		"code:        -0x4  mov x0, #0x0", "fault:    =>        ldr w1, [x0]", "code:        +0x4  b .-0x8")
	for _, text := range [][]string{{"psr: 60000013", "Code: e3a00000 (e5901000)"}, {"EIP: f+0x1/0x9", "Code: 40 <8b> 00"}} {
		p.Text = text
		wantLines(t, backtraceLines(t, p), "text: "+text[0], "text: "+text[1])
	}
}

func TestBacktraceOfATrace(t *testing.T) {
	p := viewtest.Profile(sample{Stack: "known outer@a.c:1>inner@a.c:2"})
	p.Kind, p.Text = model.Trace, []string{"Call Trace:", " outer+0x1/0x9", " known+0x1/0x9"}
	p.Places[0].InputLine, p.Places[1].InputLine = 2, 3
	wantLines(t, backtraceLines(t, p), "text: Call Trace:", "text:  outer+0x1/0x9", "frame:  inner", "frame:  outer", "text:  known+0x1/0x9")
}
