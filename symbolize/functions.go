package symbolize

import (
	"context"
	"fmt"

	"github.com/symdrop/symdrop/internal/view"
)

// A Function is a row of the function table. Its weights are in the unit of the filter's event.
type Function struct {
	Name   string // the readable name; without a Symbol, the module and offset. Namesakes in one module are like "init (net.c)".
	Symbol string
	Module string // its module's short name, which no other module of the profile has
	Self   int64  // the weight of the samples taken in it
	Total  int64  // the weight of the samples that it is in, each counted once
	File   string // with Line, its hottest line
	Line   int
}

// Functions returns the function table, with the greatest Self first.
func (p *Profile) Functions(ctx context.Context) ([]Function, error) {
	selection, err := view.Select(ctx, p.named, *p.query)
	if err != nil {
		return nil, err
	}
	rows, err := view.Functions(ctx, selection)
	var functions []Function
	for _, row := range rows {
		functions = append(functions, Function{row.Name, p.named.Functions[row.Function].Symbol, row.Module, row.Self, row.Total, row.File, int(row.Line)})
	}
	return functions, err
}

// A Call is a function that calls another or is called by it.
type Call struct {
	Name, Module string // as in a Function
	Weight       int64  // of the samples that have this call, each counted once
}

// Calls returns a function's callers and callees, heaviest first. The function is given as in a [Filter].
func (p *Profile) Calls(ctx context.Context, function string) (callers, callees []Call, err error) {
	selection, err := view.Select(ctx, p.named, *p.query)
	if err != nil {
		return nil, nil, err
	}
	detail, err := view.Describe(ctx, selection, function)
	if err != nil {
		return nil, nil, err
	}
	if detail == nil {
		return nil, nil, fmt.Errorf("no function is called %q", function)
	}
	convert := func(neighbours []view.Neighbour) (calls []Call) {
		for _, n := range neighbours {
			module := p.named.Functions[n.Function].Module
			calls = append(calls, Call{selection.Label(n.Function), p.named.Modules[module].Label, n.Weight})
		}
		return calls
	}
	return convert(detail.Callers), convert(detail.Callees), nil
}
