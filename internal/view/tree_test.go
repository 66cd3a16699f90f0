package view

import (
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view/viewtest"
)

func flameLines(t *testing.T, tree *Tree, path []Key, minWidth float64) (lines []string) {
	for _, box := range must(tree.Flame(t.Context(), path, minWidth)) {
		lines = append(lines, fmt.Sprint(box.Depth, " ", tree.Name(box.Node), " ", box.X, box.Width))
	}
	return lines
}

var branching = []sample{{Stack: "main a leaf", Weight: 1}, {Stack: "main b leaf", Weight: 4}, {Stack: "main b", Weight: 1}, {Stack: "other", Weight: 2}}

func TestFlame(t *testing.T) {
	s := selectAll(t, Query{}, branching...)
	tree := must(s.Tree(t.Context(), TopDown))
	wantLines(t, flameLines(t, tree, nil, 0.2), "0 all 0 1", "1 main 0 0.75", "1 other 0.75 0.25", "2 b 0 0.625", "3 leaf 0 0.5")

	main := tree.Children(tree.Root)[0]
	path := []Key{main.Key, tree.Children(main)[0].Key, 12345}
	zoomed := []string{"0 all 0 1", "1 main 0 1", "2 b 0 1", "3 leaf 0 0.8"}
	wantLines(t, flameLines(t, tree, path, 0), zoomed...)

	reordered := slices.Clone(branching)
	slices.Reverse(reordered)
	wantLines(t, flameLines(t, must(selectAll(t, Query{}, reordered...).Tree(t.Context(), TopDown)), path, 0), zoomed...)

	wantLines(t, flameLines(t, must(s.Tree(t.Context(), BottomUp)), nil, 0.2),
		"0 all 0 1", "1 leaf 0 0.625", "1 other 0.625 0.25", "2 b 0 0.5", "3 main 0 0.5")
}

func TestCutStacksShareOneRoot(t *testing.T) {
	samples := []sample{{Stack: "main a", Weight: 2}, {Stack: "a", End: model.CopyEnded}, {Stack: "b", End: model.NoTables}}
	wantLines(t, flameLines(t, must(selectAll(t, Query{}, samples...).Tree(t.Context(), TopDown)), nil, 0),
		"0 all 0 1", "1 [cut stacks] 0 0.5", "1 main 0.5 0.5", "2 a 0 0.25", "2 b 0.25 0.25", "2 a 0.5 0.5")
	focused := selectAll(t, Query{Rewrite: Rewrite{Focus: "a"}}, samples...)
	wantLines(t, flameLines(t, must(focused.Tree(t.Context(), TopDown)), nil, 0), "0 all 0 1", "1 a 0 1")
}

func TestAGuessIsNotMergedWithAFact(t *testing.T) {
	s := selectAll(t, Query{}, sample{Stack: "f", Weight: 2}, sample{Stack: "?f"})
	for _, direction := range []Direction{TopDown, BottomUp} {
		tree := must(s.Tree(t.Context(), direction))
		c := tree.Children(tree.Root)
		if len(c) != 2 || c[0].Traits != 0 || c[1].Traits != Inexact || c[0].Key == c[1].Key {
			t.Errorf("direction %d: got %+v", direction, c)
		}
	}
}

func TestNegativeWeightsStayInsideTheGraph(t *testing.T) {
	s := selectAll(t, Query{}, sample{Stack: "grew", Weight: 5}, sample{Stack: "shrank", Weight: -3})
	wantLines(t, flameLines(t, must(s.Tree(t.Context(), TopDown)), nil, 0), "0 all 0 1", "1 grew 0 1")
}

func TestOutline(t *testing.T) {
	tree := must(selectAll(t, Query{}, branching...).Tree(t.Context(), TopDown))
	lines := func(rows []OutlineRow) (lines []string) {
		for _, row := range rows {
			lines = append(lines, fmt.Sprint(strings.Repeat(".", row.Depth), tree.Name(row.Node), " ", row.Parent))
		}
		return lines
	}
	rows := must(tree.Outline(t.Context(), nil))
	wantLines(t, lines(rows), "main -1", ".b 0", "..leaf 1", ".a 0", "other -1")
	wantLines(t, lines(must(tree.Outline(t.Context(), map[uint64]bool{rows[1].ID: false, rows[3].ID: true}))),
		"main -1", ".b 0", ".a 0", "..leaf 2", "other -1")
}

func TestDeepStacksNeedNoDeepRecursion(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	const depth = 50_000
	s := selectAll(t, Query{}, sample{Stack: strings.Repeat("ping pong ", depth/2)})
	for _, direction := range []Direction{TopDown, BottomUp} {
		if boxes := must(must(s.Tree(t.Context(), direction)).Flame(t.Context(), nil, 0.001)); len(boxes) != depth+1 {
			t.Errorf("%d boxes", len(boxes))
		}
	}
	if rows := must(must(s.Tree(t.Context(), TopDown)).Outline(t.Context(), nil)); len(rows) != depth {
		t.Errorf("%d rows", len(rows))
	}
}

// pathWeights returns the weight that ends at each node of a tree, by its path from the stacks' root.
func pathWeights(t *testing.T, tree *Tree) map[string]int64 {
	boxes := must(tree.Flame(t.Context(), nil, 0))
	weights := map[string]int64{}
	paths := make([][]string, len(boxes))
	for i, box := range boxes {
		if i > 0 {
			paths[i] = append(slices.Clone(paths[box.Parent]), tree.Name(box.Node))
		}
		ending := box.Total
		for _, child := range tree.Children(box.Node) {
			ending -= child.Total
		}
		path := slices.Clone(paths[i])
		if tree.direction == BottomUp {
			slices.Reverse(path)
		}
		if ending != 0 {
			weights[strings.Join(path, " ")] += ending
		}
	}
	return weights
}

// The trees are rewritten node by node and the tables stack by stack. Both must say what Frames says.
func TestTreesAndTablesAgreeWithTheStacks(t *testing.T) {
	frames := []string{"a", "b", "?b", "a>b", "c>d@/usr/include/x.h:1>a", "/lib/libc.so`e", "kernel`f"}
	names := rapid.SampledFrom([]string{"", "", "a", "b", "d", "e"})
	rapid.Check(t, func(r *rapid.T) {
		samples := rapid.SliceOfN(rapid.Custom(func(r *rapid.T) sample {
			stack := rapid.SliceOfN(rapid.SampledFrom(frames), 0, 5).Draw(r, "stack")
			return sample{Stack: strings.Join(stack, " "), Weight: rapid.Int64Range(1, 9).Draw(r, "weight")}
		}), 1, 12).Draw(r, "samples")
		x := NewIndex(viewtest.Profile(samples...))
		for range 3 { // on one index, which keeps things between queries
			s := must(x.Select(t.Context(), Query{Rewrite: Rewrite{
				Focus: names.Draw(r, "focus"), Hide: []string{names.Draw(r, "hide")},
				FoldInlined: rapid.Bool().Draw(r, "fold"), ChargeSystem: rapid.Bool().Draw(r, "charge"),
			}}))
			want := rewritten(s)
			for _, direction := range []Direction{TopDown, BottomUp} {
				if got := pathWeights(t, must(s.Tree(t.Context(), direction))); !maps.Equal(got, want) {
					r.Fatalf("direction %d: got %v, want %v", direction, got, want)
				}
			}
			for _, row := range must(Functions(t.Context(), s)) {
				var self, total int64
				for stack, weight := range want {
					if strings.Contains(stack, row.Name) {
						total += weight
					}
					if strings.HasSuffix(stack, row.Name) {
						self += weight
					}
				}
				d := must(Describe(t.Context(), s, row.Name))
				if row.Self != self || row.Total != total || d.Self != self || d.Total != total {
					r.Fatalf("%+v and %+v; want %d and %d", row, d, self, total)
				}
			}
		}
	})
}

func TestOutlineGathersLightCalls(t *testing.T) {
	tree := must(selectAll(t, Query{}, sample{Stack: "heavy", Weight: 1 << 20}, sample{Stack: "a", Weight: 2}, sample{Stack: "b"}).Tree(t.Context(), TopDown))
	for range 2 { // the second time, the light calls are nodes already
		rows := must(tree.Outline(t.Context(), nil))
		if len(rows) != 2 || !rows[1].Lighter || rows[1].Total != 3 {
			t.Fatalf("got %+v", rows)
		}
		if rows = must(tree.Outline(t.Context(), map[uint64]bool{rows[1].ID: true})); len(rows) != 3 || tree.Name(rows[2].Node) != "b" {
			t.Fatalf("opened: got %+v", rows)
		}
	}
}

// A graph makes only its wide boxes, and zooming makes more.
func TestLightChildrenAreMadeLater(t *testing.T) {
	want := flameLines(t, must(selectAll(t, Query{}, branching...).Tree(t.Context(), TopDown)), nil, 0)
	tree := must(selectAll(t, Query{}, branching...).Tree(t.Context(), TopDown))
	flameLines(t, tree, nil, 0.7)
	flameLines(t, tree, nil, 0.2)
	wantLines(t, flameLines(t, tree, nil, 0), want...)
}
