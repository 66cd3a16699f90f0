package object

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// Lookup returns the calls at each of some sorted addresses, innermost first, or nil where there is no name.
func (o *Object) Lookup(ctx context.Context, sorted []uint64) ([][]model.Call, error) {
	calls := make([][]model.Call, len(sorted))
	for i, address := range sorted {
		if table := o.Go(); table != nil {
			calls[i] = table.Lookup(address)
		}
		if s, ok := o.SymbolAt(address); ok && calls[i] == nil {
			calls[i] = []model.Call{{Symbol: s.Name}}
		}
	}
	return calls, task.Check(ctx)
}

// StructFields returns the offsets of a structure's members, and its size. DWARF is not read yet.
func (o *Object) StructFields(_ context.Context, _ string) (offsets map[string]uint64, size uint64, ok bool) {
	return nil, 0, false
}

// Close frees the scratch space that holds inflated sections. The Object must not be used afterwards.
func (o *Object) Close() error { return nil }
