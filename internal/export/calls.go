package export

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

const (
	maxNeighbours = 20
	maxNamesakes  = 10
	// lightestCall is the share below which the tree gathers a function's calls in one line.
	lightestCall = 0.005
	// maxIndent is the depth from which the tree gives a level as a number, so that deep recursion does not make a triangle of spaces.
	maxIndent = 40
)

// writeCalls describes each function of the name on its own.
func writeCalls(ctx context.Context, out *output, r request) error {
	table, err := r.FunctionTable(ctx)
	if err != nil {
		return err
	}
	functions := slices.Clone(r.subject)
	if r.job.Function == "" {
		functions = table.IDs()
	} else if functions == nil {
		return fmt.Errorf("no function is called %q; the top and csv formats list them", r.job.Function)
	}
	if !writeHeading(out, r.Selection) {
		return nil
	}
	functions = slices.DeleteFunc(functions, func(id model.FunctionID) bool { return !table.Has(id) })
	switch {
	case len(functions) == 0:
		out.printf("The function is in none of these samples.\n")
	case r.job.Function == "":
		out.printf("This is the hottest function; --function picks another.\n")
		functions = []model.FunctionID{slices.MinFunc(functions, table.Heavier)}
	default:
		slices.SortFunc(functions, table.Heavier)
	}
	for _, id := range functions[:min(len(functions), maxNamesakes)] {
		d, err := view.DescribeFunctions(ctx, r.Selection, []model.FunctionID{id})
		if err != nil {
			return err
		}
		about := fmt.Sprintf("%s in %s", tableName(r.Selection, id, 0), moduleLabel(r.Selection, id))
		out.printf("\n%s: %s in all, %s of its own\n", escape.Terminal(about), percent(r.Share(d.Total)), percent(r.Share(d.Self)))
		writeNeighbours(out, r, d, "Callers", d.Callers)
		writeNeighbours(out, r, d, "Callees", d.Callees)
	}
	if left := len(functions) - maxNamesakes; left > 0 {
		out.printf("\nThe name also fits %s.\n", plural(left, "lighter function"))
	}
	return nil
}

func writeNeighbours(out *output, r request, d *view.Detail, title string, neighbours []view.Neighbour) {
	if out.printf("\n"); len(neighbours) == 0 {
		out.printf("It has no %s in these stacks.\n", strings.ToLower(title))
		return
	}
	s := r.Selection
	slices.SortFunc(neighbours, func(a, b view.Neighbour) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(s.Reference(a.Function), s.Reference(b.Function)))
	})
	rows := [][]string{{"Of all", "Of it", "Module", title}}
	for _, n := range neighbours[:min(len(neighbours), maxNeighbours)] {
		ofIt := percent(float64(n.Weight) / float64(cmp.Or(d.Total, 1)))
		rows = append(rows, []string{percent(r.Share(n.Weight)), ofIt, moduleLabel(s, n.Function), tableName(s, n.Function, n.Traits)})
	}
	writeColumns(out, 2, rows)
	if left := len(neighbours) - maxNeighbours; left > 0 {
		out.printf("and %d more\n", left)
	}
}

func writeTree(ctx context.Context, out *output, r request) error {
	tree, err := r.Tree(ctx, r.direction())
	if err != nil || !writeHeading(out, r.Selection) {
		return err
	}
	below, lighter := "callees", "lighter calls"
	if r.job.Inverted {
		below, lighter = "callers", "lighter callers"
	}
	out.printf("Below each function are its %s. Those under %s are gathered; --focus shows more of one function.\n\n", below, percent(lightestCall))

	type line struct {
		*view.Node
		depth  int
		gather bool // it stands for its parent's lighter children
	}
	rows := [][]string{{"Total", "Self", "Module", "Function"}}
	for pending := []line{{tree.Root, -1, false}}; len(pending) > 0; {
		if len(rows)%1024 == 0 && task.Check(ctx) != nil {
			return ctx.Err()
		}
		l := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		switch total, indent := percent(r.Share(l.Total)), indentation(l.depth); {
		case l.gather:
			rows = append(rows, []string{total, "", "", indent + "[" + lighter + "]"})
			continue
		case l.Node == tree.Root:
		case l.Traits&view.Synthetic != 0:
			rows = append(rows, []string{total, ownShare(r, l.Self), "", indent + tree.Name(l.Node)})
		default:
			rows = append(rows, []string{total, ownShare(r, l.Self), moduleLabel(r.Selection, l.Function), indent + tableName(r.Selection, l.Function, l.Traits)})
		}
		children, rest := tree.HeavierThan(l.Node, max(int64(lightestCall*float64(r.Total)), 1))
		if r.Share(rest) >= lightestCall {
			pending = append(pending, line{&view.Node{Total: rest}, l.depth + 1, true})
		}
		for _, child := range slices.Backward(children) {
			pending = append(pending, line{child, l.depth + 1, false})
		}
	}
	writeColumns(out, 2, rows)
	return nil
}

func (r request) direction() view.Direction {
	if r.job.Inverted {
		return view.BottomUp
	}
	return view.TopDown
}

func ownShare(r request, weight int64) string {
	if weight == 0 {
		return ""
	}
	return percent(r.Share(weight))
}

func indentation(depth int) string {
	if depth > maxIndent {
		return fmt.Sprintf("%*s[%d] ", 2*maxIndent, "", depth)
	}
	return strings.Repeat("  ", max(depth, 0))
}
