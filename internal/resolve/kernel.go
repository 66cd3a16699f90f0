package resolve

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/input/identify"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/resolve/match"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

const pageSize = 4096

// A kernel is where the recorded kernel and its modules lay, against each source of its symbols.
type kernel struct {
	module     *module
	imageShift shift // from the vmlinux's addresses to the recorded ones
	hasStubs   bool  // its modules call it through stubs

	list      *procfs.SymbolList
	listFile  *catalog.File
	listShift shift
	listBases map[string]uint64 // where the list has each module
	listMoved bool              // which is not where the recording has them
}

// unslid reports whether the list has the kernel itself where the recording does. Without KASLR, that of any boot has.
func (k *kernel) unslid() bool { return k.list != nil && k.listShift.known && k.listShift.by == 0 }

// sameBoot reports whether the list's addresses are the recording's own, so that those of modules and BPF programs count too.
func (k *kernel) sameBoot() bool { return k.unslid() && !k.listMoved }

// locateKernel chooses the kernel's files, finds its slide, and sorts kernel addresses into the kernel and its modules.
func (r *resolver) locateKernel(ctx context.Context) error {
	var loose []model.LocationID // those that no module's mapping holds
	inKernel := false
	for id, place := range r.profile.Places {
		if place.Flags&model.InKernel != 0 && place.Flags&model.Foreign == 0 {
			inKernel = true
			keptAsPrinted := place.Module == 0 && place.Flags&model.NoAddress != 0 && len(r.given(model.LocationID(id)).Calls) > 0
			if (place.Module == 0 || r.modules.list[place.Module].Kind == model.Kernel) && !keptAsPrinted {
				loose = append(loose, model.LocationID(id))
			}
		}
	}
	if !inKernel {
		return nil
	}
	k := &r.kernel
	k.module = r.kernelModule()
	k.hasStubs = r.recording.Facts.Arch != "" && !strings.Contains(r.recording.Facts.Arch, "86")
	r.matchModule(ctx, k.module)
	r.openModule(ctx, k.module)
	evidence := r.kernelEvidence(loose)
	r.chooseList(ctx, evidence)
	r.settleSlide(evidence)

	layout := r.newModuleLayout(r.moduleRegions(ctx))
	for i, id := range loose {
		if i%4096 == 0 {
			if err := task.Check(ctx); err != nil {
				return err
			}
		}
		r.placeInKernel(id, layout)
	}
	for i := range r.profile.Places {
		if place := &r.profile.Places[i]; r.modules.list[place.Module].base != 0 && place.Flags&model.NoAddress == 0 {
			place.Offset = place.Address - r.modules.list[place.Module].base
		}
	}
	return nil
}

func (r *resolver) kernelModule() *module {
	for _, m := range r.modules.list {
		if m.Kind == model.Kernel {
			return m
		}
	}
	for _, m := range r.recording.Modules {
		if m.Kind == model.Kernel {
			return r.modules.add(m, 0)
		}
	}
	return r.modules.add(model.Module{Path: model.KernelPath, Kind: model.Kernel}, 0)
}

// moduleRegions returns where kernel modules lay according to other files than the recording.
func (r *resolver) moduleRegions(ctx context.Context) (regions []procfs.Region) {
	k := &r.kernel
	if k.sameBoot() {
		for _, region := range k.list.Modules() {
			region.Start &^= pageSize - 1
			regions = append(regions, region)
		}
	}
	hasOwn := slices.ContainsFunc(r.recording.Mappings, func(m model.Mapping) bool {
		return m.Start != 0 && r.recording.Modules[m.Module].Kind == model.KernelModule
	})
	files := nearest(r.name, r.library.OfKind(identify.KernelModules))
	if hasOwn || len(files) != 1 {
		return regions
	}
	listed, err := match.Parse(ctx, r.library.Cache, files[0], procfs.ReadModules)
	switch {
	case err != nil:
		r.setUse(files[0], Use{Failed: true, Note: err.Error()})
	case regions != nil:
		r.setUse(files[0], Use{Note: "Not needed: " + k.listFile.Name + " places the kernel's modules."})
	default:
		r.setUse(files[0], Use{Used: true, Note: "Places the kernel's modules."})
		return listed
	}
	return regions
}

// A moduleLayout is what lies around the kernel, indexed for placeInKernel.
type moduleLayout struct {
	regions    []procfs.Region
	sampled    map[string]*module      // by the kernel's name for each
	recorded   map[string]model.Module // likewise
	followsBPF bool                    // the recording has its own records of BPF programs
}

// newModuleLayout also gives their bases to the sampled modules that have none.
func (r *resolver) newModuleLayout(regions []procfs.Region) *moduleLayout {
	l := &moduleLayout{regions: regions, sampled: map[string]*module{}, recorded: map[string]model.Module{}}
	starts := map[string]uint64{}
	for _, region := range slices.Backward(regions) { // backward, so that the first of a name wins
		starts[region.Name] = region.Start
	}
	for _, m := range slices.Backward(r.modules.list) {
		if m.Kind == model.KernelModule {
			l.sampled[m.KernelName()], m.base = m, cmp.Or(m.base, starts[m.KernelName()])
		}
	}
	for _, m := range slices.Backward(r.recording.Modules) {
		if m.Kind == model.KernelModule {
			l.recorded[m.KernelName()] = m
		}
		l.followsBPF = l.followsBPF || m.Kind == model.KernelCode
	}
	return l
}

// placeInKernel finds the module of an address that the recording gives to the kernel or to nothing.
// The recorded mapping may end too early, at _etext, or run on over the modules, so the symbols decide.
func (r *resolver) placeInKernel(id model.LocationID, layout *moduleLayout) {
	k, place, regions := &r.kernel, &r.profile.Places[id], layout.regions
	address := r.location(id).Lookup()
	if place.Module == 0 {
		place.Module = k.module.id
	}
	if place.Flags&model.NoAddress != 0 {
		return
	}
	at, found := slices.BinarySearchFunc(regions, address, func(region procfs.Region, address uint64) int {
		if address >= region.End {
			return -1
		}
		if address < region.Start {
			return 1
		}
		return 0
	})
	if found {
		m := r.moduleNamed(layout, regions[at].Name)
		if m.base == 0 || m.base == regions[at].Start {
			m.base, place.Module, place.Mapping = regions[at].Start, m.id, 0
		}
		return
	}
	// kallsyms has BPF programs as they were when it was copied, so it counts only if the recording does not follow them.
	if k.sameBoot() && !layout.followsBPF {
		if symbol, ok := k.list.At(address); ok && symbol.Module != "" {
			m := r.modules.add(model.Module{Path: symbol.Name, Kind: model.KernelCode}, 0)
			m.list, place.Module, place.Mapping = k.listFile, m.id, 0
		}
	}
}

func (r *resolver) moduleNamed(layout *moduleLayout, name string) *module {
	if layout.sampled[name] == nil {
		layout.sampled[name] = r.modules.add(cmp.Or(layout.recorded[name], model.Module{Path: "[" + name + "]", Kind: model.KernelModule}), 0)
	}
	return layout.sampled[name]
}

// listedSymbol returns the list's symbol for a location, and how far into it the location lies.
// A module is found from its recorded base, since another boot loads it elsewhere.
func (k *kernel) listedSymbol(m *module, location model.Location) (symbol procfs.Symbol, offset uint64, ok bool) {
	if k.list == nil || location.Flags&model.NoAddress != 0 {
		return symbol, 0, false
	}
	address, name := location.Lookup(), ""
	switch {
	case m.Kind == model.Kernel && k.listShift.known:
		address -= k.listShift.by
	case m.Kind == model.KernelModule && m.base != 0:
		name = m.KernelName()
		address += k.listBases[name] - m.base&^(pageSize-1) // on s390 perf records a module from its .text, within a page
	default:
		return symbol, 0, false
	}
	symbol, ok = k.list.At(address)
	return symbol, address - symbol.Address, ok && strings.ReplaceAll(symbol.Module, "-", "_") == name
}

// listed names a location from kallsyms or System.map.
func (k *kernel) listed(m *module, location model.Location) []model.Call {
	symbol, _, ok := k.listedSymbol(m, location)
	if !ok || k.mayBeStub(symbol, location) {
		return nil
	}
	m.list = k.listFile
	return []model.Call{{Symbol: symbol.Name}}
}

// mayBeStub reports whether a location that kallsyms gives to a module's exit function is likelier to be in the stubs that follow it.
// Except on x86 the loader puts those after the code, without symbols. They make no calls, so nothing returns to them.
func (k *kernel) mayBeStub(symbol procfs.Symbol, location model.Location) bool {
	if !k.hasStubs || symbol.Module == "" || location.Flags&model.Return != 0 {
		return false
	}
	exit := k.list.Find("cleanup_module", symbol.Module)
	next, followed := k.list.At(symbol.Address + symbol.Size)
	return len(exit) == 1 && exit[0].Address == symbol.Address && (!followed || next.Module != symbol.Module)
}

// virtualAddress returns a location's address in the vmlinux or in a module's .ko.
func (k *kernel) virtualAddress(m *module, location model.Location) (uint64, bool) {
	switch {
	case location.Flags&model.NoAddress != 0:
		return location.Lookup(), m.Kind == model.KernelModule && location.Address != 0
	case m.Kind == model.Kernel:
		return location.Lookup() - k.imageShift.by, k.imageShift.known
	}
	// Only the kernel knows for sure where it put a module's sections other than .text.
	if symbol, offset, ok := k.listedSymbol(m, location); ok && k.unslid() {
		if same := m.object.Symbols(symbol.Name); len(same) == 1 {
			return same[0].Address + offset, offset < same[0].Size || same[0].Size == 0
		}
	}
	return location.Lookup() - m.base, m.base != 0
}

func (k *kernel) reasonFor(m *module) model.Reason {
	placed, inList := m.base != 0, k.listBases[m.KernelName()] != 0
	if m.Kind == model.Kernel {
		placed, inList = k.imageShift.known || k.listShift.known, k.list != nil
	}
	switch {
	case m.object == nil && !inList:
		return m.reason
	case !placed:
		return model.NoKernelBase
	}
	return model.NoSymbol
}
