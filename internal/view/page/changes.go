package page

import (
	"cmp"
	"context"
	"errors"
	"math"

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
	BaselineEvent string `json:"baselineEvent"`
}

// GetChanges compares the recording with its baseline.
func GetChanges(ctx context.Context, s Scene) (Changes, error) {
	if s.baseline == nil {
		return Changes{}, errors.New("there is no recording to compare with")
	}
	after, err := s.selected(ctx)
	if err != nil {
		return Changes{}, err
	}
	before, err := s.baselineOf(ctx, after)
	if err != nil {
		return Changes{}, err
	}
	name := func(c view.Change) Name {
		if c.Gone {
			return nameOf(before, c.Function)
		}
		return nameOf(after, c.Function)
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
	return Changes{window(changes, s.Request, func(c view.Change) Change {
		return Change{name(c), c.Traits, c.SelfBefore, c.SelfAfter, c.TotalBefore, c.TotalAfter}
	}), view.EventNames(before.Profile)[before.Event]}, err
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
