package page

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/view"
)

// Breakdown is some rows of the weight by process, thread or another dimension.
type Breakdown struct {
	Rows[view.Part]
	By    view.Dimension `json:"by"`
	Total int64          `json:"total"`
}

// GetBreakdown returns some of the parts that pass the search.
func GetBreakdown(ctx context.Context, s Scene) (Breakdown, error) {
	selection, search, err := s.searched(ctx)
	if err != nil {
		return Breakdown{}, err
	}
	parts, err := s.parts.get(func() ([]view.Part, error) {
		parts, err := selection.Breakdown(ctx, s.By)
		return slices.DeleteFunc(parts, func(p view.Part) bool {
			return search.Active() && !slices.ContainsFunc([]string{p.Name, p.Process, p.Container, p.Module, p.Function}, search.MatchesText)
		}), err
	}, selection, s.By, s.Search)
	return Breakdown{window(parts, s.Request, func(p view.Part) view.Part { return p }), s.By, selection.Total}, err
}
