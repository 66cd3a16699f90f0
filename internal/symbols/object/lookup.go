package object

import (
	"context"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/pcln"
)

const checkEvery = 1024 // addresses

// Lookup returns the calls at each of some sorted addresses, innermost first, or nil where there is no name.
// It fails only if it is cancelled. What cannot be read is left out, and Status says why.
func (o *Object) Lookup(ctx context.Context, sorted []uint64) ([][]model.Call, error) {
	if table := o.bundledTable(); table != nil {
		calls, damage := table.Lookup(ctx, sorted)
		if damage != nil {
			o.notes.add(finding.DamagedPart, damage.Error())
		}
		return calls, ctx.Err()
	}
	calls := make([][]model.Call, len(sorted))
	rest := make([]int, 0, len(sorted)) // the addresses that are for DWARF and the symbol tables
	var goCode *pcln.Finder
	if table := o.Go(); table != nil && o.hasCode { // a bundle has its inlined calls elsewhere
		goCode = table.NewFinder()
	}
	for i, address := range sorted {
		if i%checkEvery == 0 && task.Check(ctx) != nil {
			return nil, ctx.Err()
		}
		if goCode != nil {
			calls[i] = goCode.Lookup(address)
		}
		if o.InPLT(address) {
			if stub, ok := o.stubAt(address); ok {
				calls[i] = []model.Call{{Symbol: stub.Name}}
			}
		} else if calls[i] == nil && o.InCode(address) {
			rest = append(rest, i)
		}
	}
	if len(rest) == 0 {
		return calls, nil
	}
	if o.debug != nil {
		if err := o.lookUpInDWARF(ctx, sorted, rest, calls); err != nil {
			return nil, err
		}
	}
	return calls, o.nameFunctions(ctx, sorted, rest, calls)
}

func (o *Object) lookUpInDWARF(ctx context.Context, sorted []uint64, indexes []int, calls [][]model.Call) error {
	addresses, jobs := pick(sorted, indexes), 2
	if o.debug.lookedUp.Swap(true) {
		jobs = 1
	}
	return task.Parallel(ctx, jobs, func(_, job int) error {
		if job == 1 { // meanwhile, on another processor
			o.symbols().pieces()
			return nil
		}
		found, err := o.debug.lookUpShared(ctx, addresses)
		for i := range found {
			calls[indexes[i]] = found[i]
		}
		if slices.ContainsFunc(found, func(calls []model.Call) bool { return len(calls) > 0 && calls[0].Line > 0 }) {
			o.debug.gaveLines.Store(true)
		}
		return err
	})
}

// nameFunctions names the outermost call at each address from the symbol tables. They have what DWARF lacks:
// the suffix of a clone, and the mangled name of a function with internal linkage.
func (o *Object) nameFunctions(ctx context.Context, sorted []uint64, indexes []int, calls [][]model.Call) error {
	x := o.symbols()
	var last struct {
		aliases         *function
		described, name string
	}
	for n, i := range indexes {
		if n%checkEvery == 0 && task.Check(ctx) != nil {
			return ctx.Err()
		}
		aliases := x.aliasesAt(sorted[i])
		if calls[i] == nil {
			if aliases == nil {
				continue
			}
			calls[i] = make([]model.Call, 1)
		}
		outer := &calls[i][len(calls[i])-1]
		switch {
		case outer.Symbol != "" && (aliases == nil || !aliases[0].sized && x.startsElsewhere(aliases, outer.Symbol)):
		case aliases == nil:
			calls[i] = nil
		default:
			if last.aliases != &aliases[0] || last.described != outer.Symbol {
				last.aliases, last.described, last.name = &aliases[0], outer.Symbol, x.choose(aliases, outer.Symbol)
			}
			outer.Symbol, outer.Name = last.name, ""
			if isPadding(last.name) {
				calls[i] = []model.Call{{Symbol: last.name}}
			}
		}
	}
	return nil
}

// isPadding recognises what Linux 6.2 and later put before each function. The previous function's last line runs on over it.
func isPadding(symbol string) bool {
	return strings.HasPrefix(symbol, "__pfx_") || strings.HasPrefix(symbol, "__cfi_")
}

// startsElsewhere reports whether none of some labels is the function that DWARF describes. A label has no size,
// so in a table that lacks local symbols it may have run on over that function.
func (x *symbolIndex) startsElsewhere(labels []function, described string) bool {
	return !slices.ContainsFunc(labels, func(f function) bool {
		t, s := x.symbol(f.symbolRef)
		return spells(t.NameHead(s.NameOffset, rankedLength), described)
	})
}

// StructFields returns the offsets of a C structure's members, and its size, from DWARF.
// Members of nested structures are named as "mem.base", and those of anonymous ones as the structure's own.
func (o *Object) StructFields(ctx context.Context, name string) (offsets map[string]uint64, size uint64, ok bool) {
	if o.debug == nil {
		return nil, 0, false
	}
	s, _ := o.debug.Struct(ctx, name) // the caller sees that its context is cancelled
	if s == nil {
		return nil, 0, false
	}
	return s.Offsets, s.Size, true
}

// Close frees the scratch space that holds inflated sections. The Object must not be used afterwards.
func (o *Object) Close() error {
	if o.debug == nil {
		return nil
	}
	return o.debug.close()
}
