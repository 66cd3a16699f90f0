package name

import (
	"context"
	"fmt"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// groupStrippedCode gives the unnamed addresses of one function a group, which is named after the function's start.
func (f *frames) groupStrippedCode(ctx context.Context, linked []uint64) error {
	type start struct {
		module model.ModuleID
		offset uint64
	}
	p, groups := f.profile, map[start]model.FunctionID{}
	for id, address := range linked {
		if id%4096 == 0 && task.Check(ctx) != nil {
			return ctx.Err()
		}
		place := &p.Places[id]
		m := f.bound.Modules[place.Module]
		if place.Reason != model.NoSymbol || address == notLinked || m.Object == nil || m.Kind.InKernel() {
			continue
		}
		function, ok := m.Object.FunctionAt(address)
		if !ok {
			continue
		}
		key := start{m.ID, model.Location{Address: place.Offset, Flags: place.Flags}.Lookup() - (address - function.Start)}
		if groups[key] == 0 {
			groups[key] = model.FunctionID(len(p.Functions))
			p.Functions = append(p.Functions, model.Function{Name: fmt.Sprintf("%.255s+%#x", m.Name(), key.offset), Module: m.ID})
		}
		member := &place.Frames[0].Function
		// One address is in two functions if the first ends with a call, which would return to the start of the second.
		if shared := p.Functions[*member]; shared.Group != 0 && shared.Group != groups[key] {
			*member, p.Functions = model.FunctionID(len(p.Functions)), append(p.Functions, shared)
		}
		p.Functions[*member].Group = groups[key]
	}
	return nil
}
