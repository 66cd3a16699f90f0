package kdump

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/unwind"
	"github.com/symdrop/symdrop/internal/unwind/orc"
)

// A space is the kernel's code. The walker knows a region by its index plus one.
type space struct {
	k       *kernel
	b       *model.Builder
	regions []region // in order of address, and last one for all other executable memory
	named   map[unwind.Frame]model.LocationID

	mu      sync.Mutex // for the symbols that are read after the dump has been opened
	symbols map[model.ModuleID]func() map[string]uint64
}

// A region is the code of the kernel itself or of one module.
type region struct {
	start, end uint64
	recorded   model.MappingID
	load       func() unwind.Code
	functions  func() functionSearch
}

// A functionSearch finds the function at an address among the symbols that the dump itself holds.
type functionSearch func(address uint64) (name string, start, size uint64)

func newSpace(k *kernel, b *model.Builder, image model.Module, files read.Files) *space {
	s := &space{k: k, b: b, named: map[unwind.Frame]model.LocationID{}, symbols: map[model.ModuleID]func() map[string]uint64{}}
	start, end := k.textRange()
	code, functions := sync.OnceValue(s.kernelCode), func() functionSearch { return k.function }
	s.add(image, start, end, code, functions)
	// The code that booted the kernel has been freed, but is still the root of the first processor's idle task.
	s.add(image, k.symbol("_sinittext"), k.symbol("_einittext"), code, functions)

	modules, complete := k.modules()
	for _, m := range modules {
		described := model.Module{Path: "[" + m.name + "]", Kind: model.KernelModule, BuildID: m.buildID}
		s.symbols[b.AddModule(described)] = sync.OnceValue(m.addresses)
		functions := sync.OnceValue(m.functions)
		s.add(described, m.start, m.end, func() unwind.Code { return moduleCode(m, files.Object(k.ctx, described), functions) }, functions)
	}
	if !complete && len(modules) > 0 {
		b.Warnings.Add(finding.Finding{Kind: finding.DamagedModuleList})
	}
	slices.SortFunc(s.regions, func(a, b region) int { return cmp.Compare(a.start, b.start) })

	other := unwind.Code{Kind: model.KernelCode}
	if len(modules) == 0 && !complete {
		other.Kind = model.KernelModule // the vmlinux would lead to the list
	}
	s.regions = append(s.regions, region{load: func() unwind.Code { return other }})
	return s
}

func (s *space) add(module model.Module, start, end uint64, load func() unwind.Code, functions func() functionSearch) {
	id := s.b.AddModule(module)
	if start != 0 && start < end {
		mapping := s.b.AddMapping(model.Mapping{Start: start, End: end, Module: id})
		s.regions = append(s.regions, region{start, end, mapping, sync.OnceValue(load), functions})
	}
}

// textRange returns where the kernel's own code was.
func (k *kernel) textRange() (start, end uint64) {
	const maxText = 256 << 20
	start = cmp.Or(k.info.symbol("_stext"), k.symbol("_stext"))
	if end = k.symbol("_etext"); end != 0 || k.paging == nil {
		return start, end
	}
	for end = start; end-start < maxText; {
		page, ok := k.paging.translate(end)
		if !ok || !page.executable {
			break
		}
		end += page.left
	}
	return start, end
}

func (s *space) kernelCode() unwind.Code {
	k := s.k
	if k.vmlinux != nil {
		return unwind.Code{
			Mapping: model.Mapping{Start: k.slide, Virtual: true}, Kind: model.Kernel, Tables: unwind.NewTables(k.vmlinux),
		}
	}
	tables := unwind.LoadedTables(func() *orc.Table {
		addresses, base := k.between("__start_orc_unwind_ip", "__stop_orc_unwind_ip")
		entries, _ := k.between("__start_orc_unwind", "__stop_orc_unwind")
		return orc.New(addresses, base, entries)
	}, nil)
	return unwind.Code{Kind: model.Kernel, Tables: tables, Function: k.function}
}

// function is the functionSearch of the kernel's own code.
func (k *kernel) function(address uint64) (name string, start, size uint64) {
	list := k.kallsyms()
	if list == nil {
		return "", 0, 0
	}
	symbol, _ := list.At(address)
	// kallsyms cannot tell a label from a function. System calls return to one, which a vmlinux counts as part of the entry code.
	if function, isLabel := strings.CutSuffix(symbol.Name, "_after_hwframe"); isLabel {
		if found := list.Find(function, ""); len(found) == 1 && found[0].Address < symbol.Address {
			return function, found[0].Address, symbol.Address + symbol.Size - found[0].Address
		}
	}
	return symbol.Name, symbol.Address, symbol.Size
}

func moduleCode(m loadedModule, given *object.Object, functions func() functionSearch) unwind.Code {
	code := unwind.Code{Mapping: model.Mapping{Start: m.start, Virtual: true}, Kind: model.KernelModule}
	if given == nil {
		code.Function = functions()
	}
	// The loaded table comes first: it is surely of this build, and a debug-only file has none.
	if table := m.orc(); table != nil {
		code.Tables = unwind.LoadedTables(func() *orc.Table { return table }, given)
	} else {
		code.Tables = unwind.NewTables(given)
	}
	return code
}

// moduleSymbol is target.Dump's ModuleSymbol.
func (s *space) moduleSymbol(module model.ModuleID, name string) (uint64, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.symbols[module] == nil {
		return 0, false
	}
	address := s.symbols[module]()[name]
	return address, address != 0
}

// function is target.Dump's Function.
func (s *space) function(address uint64) (name string, start, size uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id := s.MappingAt(address); id != 0 && s.regions[id-1].functions != nil {
		return s.regions[id-1].functions()(address)
	}
	return "", 0, 0
}

// MappingAt implements unwind.Space.
func (s *space) MappingAt(address uint64) model.MappingID {
	i := sort.Search(len(s.regions)-1, func(i int) bool { return s.regions[i].start > address })
	if i > 0 && address < s.regions[i-1].end {
		return model.MappingID(i)
	}
	if s.k.paging != nil {
		if page, ok := s.k.paging.translate(address); ok && page.executable {
			return model.MappingID(len(s.regions))
		}
	}
	return 0
}

// Code implements unwind.Space.
func (s *space) Code(id model.MappingID) unwind.Code { return s.regions[id-1].load() }

// Location implements target.Space. Where no file was given, it adds the name that the kernel itself would print.
func (s *space) Location(frame unwind.Frame) model.LocationID {
	if int64(frame.Address) >= 0 {
		frame.Flags &^= model.InKernel
	}
	if frame.Mapping == 0 {
		return s.b.AddLocation(frame.Address, 0, frame.Flags)
	}
	r := s.regions[frame.Mapping-1]
	frame.Mapping = r.recorded
	if id, ok := s.named[frame]; ok {
		return id
	}
	if function := r.load().Function; function != nil {
		if name, start, _ := function(frame.Location().Lookup()); name != "" {
			s.named[frame] = s.b.AddGiven(frame.Location(), model.Given{Symbol: name, Offset: frame.Address - start, HasOffset: true})
			return s.named[frame]
		}
	}
	return s.b.AddLocation(frame.Address, frame.Mapping, frame.Flags)
}
