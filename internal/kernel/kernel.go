// Package kernel finds where a recorded kernel and its modules lay, against a vmlinux, its modules and its symbol lists.
package kernel

import (
	"context"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

const pageSize = 4096

// A Kernel is where the recorded kernel and its modules lay, against each source of its symbols.
type Kernel struct {
	bound      *match.Binding
	module     *match.Module
	imageShift shift // from the vmlinux's addresses to the recorded ones
	hasStubs   bool  // its modules call it through stubs

	wrongSlide bool // the user gave one that the recording contradicts

	list      *procfs.SymbolList
	listFile  *catalog.File
	listShift shift
	listBases map[string]uint64 // where the list has each module
	listMoved bool              // which is not where the recording has them
}

// unslid reports whether the list has the kernel itself where the recording does. Without KASLR, that of any boot has.
func (k *Kernel) unslid() bool { return k.list != nil && k.listShift.known && k.listShift.by == 0 }

// sameBoot reports whether the list's addresses are the recording's own, so that those of modules and BPF programs count too.
func (k *Kernel) sameBoot() bool { return k.unslid() && !k.listMoved }

// Locate chooses the kernel's files, finds its slide, and sorts kernel addresses into the kernel and its modules.
func Locate(ctx context.Context, bound *match.Binding) (*Kernel, error) {
	k := &Kernel{bound: bound}
	var loose []model.LocationID // those that no module's mapping holds
	inKernel := false
	for id, place := range k.bound.Profile.Places {
		if place.Flags&model.InKernel != 0 && place.Flags&model.Foreign == 0 {
			inKernel = true
			keptAsPrinted := place.Module == 0 && place.Flags&model.NoAddress != 0 && len(k.bound.Given(model.LocationID(id)).Calls) > 0
			if (place.Module == 0 || k.bound.Modules[place.Module].Kind == model.Kernel) && !keptAsPrinted {
				loose = append(loose, model.LocationID(id))
			}
		}
	}
	if !inKernel {
		return k, nil
	}
	k.module = k.ownModule()
	k.hasStubs = bound.Recording.Facts.Arch != "" && !strings.Contains(bound.Recording.Facts.Arch, "86")
	if err := bound.Open(ctx, k.module); err != nil {
		return nil, err
	}
	e := k.evidence(loose)
	k.chooseList(ctx, e.withSlide(bound.Choices.KernelSlide))
	k.settleSlide(e.withSlide(bound.Choices.KernelSlide))
	k.checkTypedSlide(e)

	layout := k.newModuleLayout(k.moduleRegions(ctx))
	for i, id := range loose {
		if i%4096 == 0 {
			if err := task.Check(ctx); err != nil {
				return nil, err
			}
		}
		k.assign(id, layout)
	}
	for i := range bound.Profile.Places {
		if place := &bound.Profile.Places[i]; bound.Modules[place.Module].Base != 0 && place.Flags&model.NoAddress == 0 {
			place.Offset = place.Address - bound.Modules[place.Module].Base
		}
	}
	return k, k.findInterruptions(ctx)
}

func (k *Kernel) ownModule() *match.Module {
	for _, m := range k.bound.Modules {
		if m.Kind == model.Kernel {
			return m
		}
	}
	for _, m := range k.bound.Recording.Modules {
		if m.Kind == model.Kernel {
			return k.bound.AddModule(m, 0)
		}
	}
	return k.bound.AddModule(model.Module{Path: model.KernelPath, Kind: model.Kernel}, 0)
}

// listedSymbol returns the list's symbol for a location, and how far into it the location lies.
// A module is found from its recorded base, since another boot loads it elsewhere.
func (k *Kernel) listedSymbol(m *match.Module, location model.Location) (symbol procfs.Symbol, offset uint64, ok bool) {
	if k.list == nil || location.Flags&model.NoAddress != 0 {
		return symbol, 0, false
	}
	address, name := location.Lookup(), ""
	switch {
	case m.Kind == model.Kernel && k.listShift.known:
		address -= k.listShift.by
	case m.Kind == model.KernelModule && m.Base != 0:
		name = m.KernelName()
		address += k.listBases[name] - m.Base&^(pageSize-1) // on s390 perf records a module from its .text, within a page
	default:
		return symbol, 0, false
	}
	symbol, ok = k.list.At(address)
	return symbol, address - symbol.Address, ok && strings.ReplaceAll(symbol.Module, "-", "_") == name
}

// List returns the kallsyms or System.map in use. The file is nil if there is none.
func (k *Kernel) List() (symbols.Table, *catalog.File) { return k.list, k.listFile }

// ListAddress returns a location's address in the List, if that names it.
func (k *Kernel) ListAddress(m *match.Module, location model.Location) (uint64, bool) {
	symbol, offset, ok := k.listedSymbol(m, location)
	return symbol.Address + offset, ok && !k.mayBeStub(symbol, location)
}

// ListMoved reports whether the List is from another boot.
func (k *Kernel) ListMoved() bool { return !k.sameBoot() && !listSymbols{k.list}.linked() }

// mayBeStub reports whether a location that kallsyms gives to a module's exit function is likelier to be in the stubs that follow it.
// Except on x86 the loader puts those after the code, without symbols. They make no calls, so nothing returns to them.
func (k *Kernel) mayBeStub(symbol procfs.Symbol, location model.Location) bool {
	if !k.hasStubs || symbol.Module == "" || location.Flags&model.Return != 0 {
		return false
	}
	exit := k.list.Find("cleanup_module", symbol.Module)
	next, followed := k.list.At(symbol.Address + symbol.Size)
	return len(exit) == 1 && exit[0].Address == symbol.Address && (!followed || next.Module != symbol.Module)
}

// LinkAddress returns a location's address in the vmlinux or in a module's .ko.
func (k *Kernel) LinkAddress(m *match.Module, location model.Location) (uint64, bool) {
	switch {
	case location.Flags&model.NoAddress != 0:
		return location.Lookup(), m.Kind == model.KernelModule && location.Address != 0
	case m.Kind == model.Kernel:
		return location.Lookup() - k.imageShift.by, k.imageShift.known
	}
	// Only the kernel knows for sure where it put a module's sections other than .text.
	if symbol, offset, ok := k.listedSymbol(m, location); ok && k.unslid() {
		if same := m.Object.Symbols(symbol.Name); len(same) == 1 {
			return same[0].Address + offset, offset < same[0].Size || same[0].Size == 0
		}
	}
	return location.Lookup() - m.Base, m.Base != 0
}

// Reason returns why a frame in the kernel or one of its modules has no name.
func (k *Kernel) Reason(m *match.Module) model.Reason {
	placed, inList := m.Base != 0, k.listBases[m.KernelName()] != 0
	if m.Kind == model.Kernel {
		placed, inList = k.imageShift.known || k.listShift.known, k.list != nil
	}
	switch {
	case m.Object == nil && !inList:
		return m.Reason
	case !placed:
		return model.NoKernelBase
	}
	return model.NoSymbol
}
