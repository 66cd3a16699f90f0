package view

import (
	"context"

	"github.com/symdrop/symdrop/internal/model"
)

// Check returns the error that running the query on a profile would give, without running it.
func (q Query) Check(p *model.Profile) error {
	if err := q.validate(); err != nil {
		return err
	}
	x := &Index{Profile: p}
	_, m, err := x.resolve(q)
	if err == nil && m.weight != "" { // its values may be too large
		_, err = x.derive(context.Background(), m)
	}
	return err
}
