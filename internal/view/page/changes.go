package page

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A Change is a row of a comparison.
type Change struct {
	Name
	Traits      view.Traits `json:"traits"`
	SelfBefore  float64     `json:"selfBefore"`
	SelfAfter   float64     `json:"selfAfter"`
	TotalBefore float64     `json:"totalBefore"`
	TotalAfter  float64     `json:"totalAfter"`
}

// Changes is some rows of a comparison, and what was measured on the other side.
type Changes struct {
	Rows[Change]
	Selected Selected `json:"selected"`
	// BaselineEvent is what the baseline measures, if that is not what the recording does.
	BaselineEvent string `json:"baselineEvent"`
}

// GetChanges compares the recording with its baseline.
func GetChanges(ctx context.Context, s Scene) (Changes, error) {
	if s.baseline == nil {
		return Changes{}, errors.New("there is no recording to compare with")
	}
	before, after, err := s.compared(ctx)
	if err != nil {
		return Changes{}, err
	}
	name := func(c view.Change) Name {
		side := after
		if c.Gone {
			side = before
		}
		if c.Summed {
			return qualifiedName(side, c.Function, "")
		}
		return nameOf(side, c.Function)
	}
	column := changeOrder(s.Sort, name)
	order := func(a, b view.Change) int {
		if s.Reverse {
			a, b = b, a
		}
		if order := column(a, b); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(b.TotalAfter, a.TotalAfter), cmp.Compare(a.Function, b.Function), cmp.Compare(b.TotalBefore, a.TotalBefore))
	}
	sorted := s.rowsToSort()
	changes, err := s.changes.get(func() ([]view.Change, error) {
		changes, err := view.Compare(ctx, before, after, s.Search)
		sortFront(changes, sorted, order)
		return changes, err
	}, before, after, s.Search, s.Sort, s.Reverse, sorted)
	if err != nil {
		return Changes{}, err
	}
	found := [2][]model.FunctionID{after.Find(s.Function), before.Find(s.Function)}
	selected := rank(changes, order, func(c view.Change) bool {
		return !c.Gone && slices.Contains(found[0], c.Function) || c.Gone && slices.Contains(found[1], c.Function)
	})
	return Changes{window(changes, s.Request, func(c view.Change) Change {
		return Change{name(c), c.Traits, c.SelfBefore, c.SelfAfter, c.TotalBefore, c.TotalAfter}
	}), Selected{s.Function, selected}, otherEvent(before, after, s.Swapped)}, nil
}

func otherEvent(before, after *view.Selection, swapped bool) string {
	own, other := after.Profile.Events[after.Event].Name, before.Profile.Events[before.Event].Name
	switch {
	case model.SameEvent(own, other):
		return ""
	case swapped:
		return own
	}
	return other
}

// changeOrder puts the greatest change in own share first, unless another column is named.
func changeOrder(column string, name func(view.Change) Name) func(a, b view.Change) int {
	switch column {
	case "before":
		return func(a, b view.Change) int { return cmp.Compare(b.SelfBefore, a.SelfBefore) }
	case "after":
		return func(a, b view.Change) int { return cmp.Compare(b.SelfAfter, a.SelfAfter) }
	case "total":
		return func(a, b view.Change) int {
			return cmp.Compare(math.Abs(b.TotalAfter-b.TotalBefore), math.Abs(a.TotalAfter-a.TotalBefore))
		}
	case "name":
		return func(a, b view.Change) int { return cmp.Compare(name(a).Name, name(b).Name) }
	case "module":
		return func(a, b view.Change) int { return cmp.Compare(name(a).Module, name(b).Module) }
	}
	return func(a, b view.Change) int {
		return cmp.Compare(math.Abs(b.SelfAfter-b.SelfBefore), math.Abs(a.SelfAfter-a.SelfBefore))
	}
}
