package page

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
	"github.com/symdrop/symdrop/internal/view/viewtest"
)

type sample = viewtest.Sample

func ask[Answer any](t *testing.T, v *Viewer, question func(context.Context, Scene) (Answer, error), r Request, profiles ...*model.Profile) Answer {
	t.Helper()
	profiles = append(profiles, nil)
	answer, err := Ask(t.Context(), v, question, &r, profiles[0], profiles[1])
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

// One viewer answers all of these, so each also shows that the last answer is not given again.
func TestFunctionRows(t *testing.T) {
	p := viewtest.Profile(sample{Stack: "main b@z.c:1", Weight: 3}, sample{Stack: "main a@y.c:1", Weight: 2}, sample{Stack: "c"})
	var v Viewer
	for _, c := range []struct {
		request Request
		want    string
	}{
		{Request{Count: 9}, "4: b a c main"},
		{Request{First: 1, Count: 2}, "4: a c"},
		{Request{First: 7, Count: 2}, "4:"},
		{Request{Count: 9, Sort: "total"}, "4: main b a c"},
		{Request{Count: 9, Sort: "name"}, "4: a b c main"},
		{Request{Count: 9, Sort: "name", Reverse: true}, "4: main c b a"},
		{Request{Count: 9, Sort: "line"}, "4: a b c main"},
		{Request{Count: 9, Search: "a"}, "2: a main"},
		{Request{Count: 9, Query: view.Query{Rewrite: view.Rewrite{Hide: []string{"b"}}}}, "3: main a c"},
		{Request{Count: 9}, "4: b a c main"},
	} {
		rows := ask(t, &v, GetFunctions, c.request, p)
		got := fmt.Sprint(rows.Length, ":")
		for _, row := range rows.Rows.Rows {
			got += " " + row.Name.Name
		}
		if got != c.want {
			t.Errorf("%+v: got %q, want %q", c.request, got, c.want)
		}
	}
	if rows := ask(t, &v, GetFunctions, Request{Count: 9}, viewtest.Profile(sample{Stack: "new"})); rows.Length != 1 {
		t.Errorf("a new profile gave %+v", rows)
	}
}

func TestFlameAgainstABaseline(t *testing.T) {
	slow := viewtest.Profile(sample{Stack: "main a", Weight: 3}, sample{Stack: "main"})
	healthy := viewtest.Profile(sample{Stack: "main a"}, sample{Stack: "main"})
	var v Viewer
	f := ask(t, &v, GetFlame, Request{Pixels: 100, Search: "^a"}, slow, healthy)
	if !slices.Equal(f.width, []float32{1, 1, 0.75}) || !slices.Equal(f.before, []float64{1, 1, 0.5}) ||
		view.Traits(f.traits[2]) != view.Matched || f.Names[f.name[2]].Name != "a" {
		t.Errorf("got %+v", f)
	}
	if swapped := ask(t, &v, GetFlame, Request{Pixels: 100}, healthy, slow); !slices.Equal(swapped.before, []float64{1, 1, 0.75}) {
		t.Errorf("swapped, got %+v", swapped)
	}
}

func TestOverview(t *testing.T) {
	p := viewtest.Profile(
		sample{Stack: "kernel`k", Thread: model.Thread{Container: "web"}, Label: model.Label{Key: "size", Numeric: true, Number: 8}},
		sample{Stack: "a", Second: 1.5, Thread: model.Thread{Cgroup: "/"}},
	)
	p.Facts.Host, p.Facts.LostSamples = "db-1", 3
	p.Slide = model.Slide{Known: true, Offset: 0x1e000000, How: finding.Sentence("from kallsyms")}
	o := ask(t, new(Viewer), GetOverview, Request{}, p)
	got := fmt.Sprint(o.Events, o.Labels, o.Containers, o.Facts)
	want := "[{cycles count 2 false false []} {faults count 0 false false []}] [size=8] [web] " +
		"[{File test.data} {Host db-1} {Kernel slide 0x1e000000 (from kallsyms)} {Duration 1.500 s} {Lost samples 3}]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// The page's types have no nulls, and JSON has no NaN.
func TestAnswersAboutNoSamples(t *testing.T) {
	for _, p := range []*model.Profile{viewtest.Profile(), viewtest.Profile(sample{Stack: "a", Event: 1, Second: 1})} {
		v, r := new(Viewer), Request{Count: 9, Pixels: 9, Search: "a"}
		for _, answer := range []any{
			ask(t, v, GetOverview, r, p), ask(t, v, GetSummary, r, p), ask(t, v, GetModules, r, p), ask(t, v, GetFlame, r, p, p),
			ask(t, v, GetMatch, r, p), ask(t, v, GetCalls, r, p), ask(t, v, GetTracks, r, p), ask(t, v, GetFunctions, r, p),
			ask(t, v, GetChanges, r, p, p), ask(t, v, GetBacktrace, r, p),
		} {
			if text, err := json.Marshal(answer); err != nil || strings.Contains(string(text), "null") {
				t.Errorf("%T: %s, %v", answer, text, err)
			}
		}
	}
}

func TestSortFront(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOfN(rapid.IntRange(0, 99), 50, 400).Draw(t, "list")
		n := rapid.IntRange(1, 12).Draw(t, "n")
		want := slices.Sorted(slices.Values(list))
		sortFront(list, n, cmp.Compare)
		if !slices.Equal(list[:n], want[:n]) || !slices.Equal(slices.Sorted(slices.Values(list)), want) {
			t.Fatalf("got %v", list)
		}
	})
}

func TestAdviceIsGivenWhenMuchIsMissing(t *testing.T) {
	for _, c := range []struct {
		stack string
		kind  model.Kind
		want  string
	}{
		{"a b lib`0x1", model.Sampled, ""},
		{"a lib`0x1 lib`0x2", model.Sampled, "Drop lib."},
		{"lib`f", model.Sampled, ""},
		{"lib`f", model.Trace, "Drop lib."},
	} {
		p := viewtest.Profile(sample{Stack: c.stack})
		p.Kind, p.Modules[1].Next = c.kind, finding.Sentence("Drop lib.") // the leaf's module
		if got := ask(t, new(Viewer), GetSummary, Request{}, p).Advice; got != c.want {
			t.Errorf("%s: got %q, want %q", c.stack, got, c.want)
		}
	}
}

func TestBacktraceStops(t *testing.T) {
	p := viewtest.Profile(sample{Stack: "c b a"})
	p.Kind, p.Text = model.Trace, []string{"boot", "a", "<IRQ>", "b", "", "oops", "c"}
	p.Places[0].InputLine, p.Places[1].InputLine, p.Places[2].InputLine = 2, 4, 7
	var v Viewer
	for search, want := range map[string][]int{"": {1, 6}, "oo": {0, 5}} {
		if got := ask(t, &v, GetBacktrace, Request{Search: search}, p).Stops; !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", search, got, want)
		}
	}
}

func TestChangeRows(t *testing.T) {
	before := viewtest.Profile(sample{Stack: "gone", Weight: 5}, sample{Stack: "same", Weight: 5})
	after := viewtest.Profile(sample{Stack: "same", Weight: 5}, sample{Stack: "big", Weight: 4}, sample{Stack: "tiny"})
	var v Viewer
	for sort, want := range map[string]string{"": "gone big tiny same", "after": "same big tiny gone", "name": "big gone same tiny"} {
		var names []string
		for _, row := range ask(t, &v, GetChanges, Request{Count: 9, Sort: sort}, after, before).Rows.Rows {
			names = append(names, row.Name.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("by %q: got %q, want %q", sort, got, want)
		}
	}
}

func TestAReportAsksForNoFiles(t *testing.T) {
	report := &model.Profile{Saved: model.Saved{Reopened: true}}
	for text, want := range map[string]string{
		"Drop a.so.": "",
		"The tables are missing. For lines, drop a.so.debug.": "The tables are missing.",
		"The kernel dropped 5 samples. Record with -m 64.":    "The kernel dropped 5 samples. Record with -m 64.",
	} {
		if got := usable(report, text); got != want || usable(&model.Profile{}, text) != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
