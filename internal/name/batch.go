package name

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/radix"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols"
)

// A batch is the questions for one module's table. It shares nothing with other batches, so any worker can run it.
type batch struct {
	module  model.ModuleID
	table   symbols.Table
	queries []query
}

type query struct {
	address uint64 // in the table
	place   model.LocationID
}

// run looks each distinct address up once, in order, and gives each place its calls, which may be nil.
func (b *batch) run(ctx context.Context, answer func(model.LocationID, []model.Call)) error {
	b.queries = radix.Sorted(b.queries, func(q *query) uint64 { return q.address })
	addresses := make([]uint64, len(b.queries))
	for i, q := range b.queries {
		addresses[i] = q.address
	}
	addresses = slices.Compact(addresses)
	calls, err := b.table.Lookup(ctx, addresses)
	if err == nil {
		err = checkNames(calls)
	}
	if err != nil {
		return err
	}
	at := 0
	for _, q := range b.queries {
		if addresses[at] != q.address {
			at++
		}
		answer(q.place, calls[at])
	}
	return nil
}

func checkNames(chains [][]model.Call) error {
	var budget model.TextBudget
	for _, chain := range chains {
		for _, call := range chain {
			budget.Use(call.Symbol, call.Name, call.File)
		}
	}
	return budget.Err()
}
