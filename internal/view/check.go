package view

import "github.com/symdrop/symdrop/internal/model"

// Check returns the error that running the query on a profile would give, without running it.
func (q Query) Check(p *model.Profile) error {
	if err := q.validate(); err != nil {
		return err
	}
	_, err := q.event(p)
	return err
}
