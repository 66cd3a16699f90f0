package view

import (
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view/viewtest"
)

func TestEveryShownNameFindsItself(t *testing.T) {
	names := []string{"[vdso]+0xa29", "libstdc++.so.6+0x10", "operator()", "main.(*T).Run", "a|b", "a", "Vec<T>::push$1"}
	var samples []sample
	for i := range names {
		samples = append(samples, sample{Stack: string(rune('A' + i))})
	}
	p := viewtest.Profile(samples...)
	for id, name := range names {
		p.Functions[id].Name, p.Functions[id].Symbol = name, name
	}
	s := must(Select(t.Context(), p, Query{ShortNames: true}))
	for id := range model.FunctionID(len(names)) {
		search := must(s.Search(t.Context(), s.Name(id)))
		if !search.Matches(id) || names[id] == "a|b" && search.Matches(id+1) {
			t.Errorf("%q matches %v", s.Name(id), search.matches)
		}
	}
}

func TestAFilteredLogKeepsOnlyItsOwnStacks(t *testing.T) {
	p := viewtest.Profile(
		sample{Stack: "a", Thread: model.Thread{PID: 5, TID: 5, Comm: "db"}},
		sample{Stack: "b", Thread: model.Thread{PID: 6, TID: 6, Comm: "web"}},
	)
	p.Kind, p.Places[0].InputLine, p.Places[1].InputLine = model.Trace, 4, 8
	p.Text = []string{
		"boot", "task:db state:D pid:5", "Call Trace:", " a+0x1/0x2", " </TASK>",
		"task:web state:S pid:6", "Call Trace:", " b+0x1/0x2", "halt",
	}
	for tid, want := range map[int32][]string{
		5: slices.Concat([]string{"[1 line is left out]"}, p.Text[1:5], []string{"[4 lines are left out]"}),
		6: slices.Concat([]string{"[5 lines are left out]"}, p.Text[5:8], []string{"[1 line is left out]"}),
	} {
		var got []string
		for _, line := range must(Select(t.Context(), p, Query{TIDs: []int32{tid}})).TextLines() {
			got = append(got, line)
		}
		wantLines(t, got, want...)
	}
}
