package inspect

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
)

// Globals returns the variables of a name that live outside functions, from every file that has debug information.
// The name may have its namespaces and classes. A thread-local one is that of the first thread.
func (in *Inspector) Globals(ctx context.Context, name string) ([]model.Variable, error) {
	defer in.begin(ctx)()
	p, d, found := in.program, in.browser(), []model.Variable{}
	if len(p.dump.Threads) == 0 {
		return found, nil
	}
	type identity struct{ name, address, value string }
	var seen []identity
	first := newStack(in.calls, in.profile, 0)
	for m := range p.withSpares(p.spares) {
		if ctx.Err() != nil {
			break
		}
		if m.debug() == nil {
			continue
		}
		f := &frame{stack: first, module: m}
		f.env = dwarf.Env{Frame: f}
		for _, v := range m.debug().Globals(strings.TrimSpace(name)) {
			located := f.variable(v)
			described := d.describe(v.Name, located, true)
			address, _ := located.address()
			// Each unit that includes a header describes its constants and inline variables again.
			if id := (identity{v.Name, hex(address), described.Value}); !slices.Contains(seen, id) {
				origin := "in " + path.Base(v.Unit()) + " of " + m.described().Name()
				described.Kind, described.Note = "global", strings.TrimPrefix(described.Note+", "+origin, ", ")
				seen, found = append(seen, id), append(found, described)
			}
		}
	}
	return found, ctx.Err()
}
