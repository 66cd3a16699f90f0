package kernel

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// findInterruptions finds the kernel addresses that a call chain passes off as return addresses, but that were interrupted:
// those that only ever follow an entry stub. One byte before such an address may lie another function.
func (k *Kernel) findInterruptions(ctx context.Context) error {
	p := k.bound.Profile
	if k.module == nil || p.Kind == model.Dump {
		return nil
	}
	const kernelReturn = model.InKernel | model.Return
	const unknown, isEntry, isOther = 0, 1, 2
	entries := make([]uint8, len(p.Places))
	afterEntry, afterCall := make([]bool, len(p.Places)), make([]bool, len(p.Places))
	for id := range model.StackID(p.Stacks.Len()) {
		if id%4096 == 0 {
			if err := task.Check(ctx); err != nil {
				return err
			}
		}
		stack := p.Stacks.Locations(id)
		for i := 1; i < len(stack) && p.Places[stack[i]].Flags&kernelReturn == kernelReturn; i++ {
			callee := stack[i-1]
			if entries[callee] == unknown {
				if entries[callee] = isOther; printed.Interrupts(k.symbolAt(callee)) {
					entries[callee] = isEntry
				}
			}
			if entries[callee] == isEntry {
				afterEntry[stack[i]] = true
			} else {
				afterCall[stack[i]] = true
			}
		}
	}
	for id := range p.Places {
		if afterEntry[id] && !afterCall[id] && k.bound.Given(model.LocationID(id)).Symbol == "" {
			p.Places[id].Flags &^= model.Return
		}
	}
	return nil
}

// symbolAt returns the name of a location in the kernel itself, or "".
func (k *Kernel) symbolAt(id model.LocationID) string {
	if k.bound.Profile.Places[id].Module != k.module.ID {
		return ""
	}
	if k.module.Object == nil {
		symbol, _, _ := k.listedSymbol(k.module, k.bound.Location(id))
		return symbol.Name
	}
	virtual, placed := k.LinkAddress(k.module, k.bound.Location(id))
	if symbol, ok := k.module.Object.SymbolAt(virtual); ok && placed {
		return symbol.Name
	}
	return ""
}
