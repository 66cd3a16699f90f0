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
	uses := make([]placeUse, len(p.Places))
	for id := range p.Places {
		if flags := p.Places[id].Flags; flags&model.InKernel != 0 && flags&model.Return != 0 {
			uses[id] = kernelReturn
		}
	}
	for id := range model.StackID(p.Stacks.Len()) {
		if id%4096 == 0 {
			if err := task.Check(ctx); err != nil {
				return err
			}
		}
		k.noteUses(uses, p.Stacks.Locations(id))
	}
	for id, use := range uses {
		if use&(afterEntry|afterCall) == afterEntry && k.bound.Given(model.LocationID(id)).Symbol == "" {
			p.Places[id].Flags &^= model.Return
		}
	}
	return nil
}

// A placeUse is what a place is, and what it follows in stacks.
type placeUse uint8

const (
	kernelReturn placeUse = 1 << iota
	judged                // it is known whether it is an entry
	entry
	afterEntry
	afterCall
)

func (k *Kernel) noteUses(uses []placeUse, stack []model.LocationID) {
	for i := 1; i < len(stack) && uses[stack[i]]&kernelReturn != 0; i++ {
		callee := &uses[stack[i-1]]
		if *callee&judged == 0 {
			if *callee |= judged; printed.Interrupts(k.symbolAt(stack[i-1])) {
				*callee |= entry
			}
		}
		if *callee&entry != 0 {
			uses[stack[i]] |= afterEntry
		} else {
			uses[stack[i]] |= afterCall
		}
	}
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
