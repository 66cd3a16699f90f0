package kernel

import (
	"cmp"
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// moduleRegions returns where kernel modules lay according to other files than the recording.
func (k *Kernel) moduleRegions(ctx context.Context) (regions []procfs.Region) {
	if k.sameBoot() {
		for _, region := range k.list.Modules() {
			region.Start &^= pageSize - 1
			regions = append(regions, region)
		}
	}
	hasOwn := slices.ContainsFunc(k.bound.Recording.Mappings, func(m model.Mapping) bool {
		return m.Start != 0 && k.bound.Recording.Modules[m.Module].Kind == model.KernelModule
	})
	files := k.bound.Nearest(k.bound.Library.OfKind(catalog.KernelModules))
	if hasOwn || len(files) != 1 {
		return regions
	}
	listed, err := k.bound.Library.ModuleList(ctx, files[0])
	switch {
	case err != nil:
		k.bound.Uses.Set(files[0], match.Failure(err))
	case regions != nil:
		k.bound.Uses.Set(files[0], match.Use{Note: finding.Finding{Kind: finding.ModulesNotNeeded, Other: k.listFile.Name}})
	default:
		k.bound.Uses.Set(files[0], match.Use{Used: true, Note: finding.Finding{Kind: finding.PlacesModules}})
		if warning := listed.Warning; !warning.IsZero() {
			warning.File = files[0].Name
			k.bound.Profile.Warnings.Add(warning)
		}
		return listed.Regions
	}
	return regions
}

// A moduleLayout is what lies around the kernel, indexed for assign.
type moduleLayout struct {
	regions    []procfs.Region
	sampled    map[string]*match.Module // by the kernel's name for each
	recorded   map[string]model.Module  // likewise
	followsBPF bool                     // the recording has its own records of BPF programs
}

// newModuleLayout also gives their bases to the sampled modules that have none.
func (k *Kernel) newModuleLayout(regions []procfs.Region) *moduleLayout {
	l := &moduleLayout{regions: regions, sampled: map[string]*match.Module{}, recorded: map[string]model.Module{}}
	starts := map[string]uint64{}
	for _, region := range slices.Backward(regions) { // backward, so that the first of a name wins
		starts[region.Name] = region.Start
	}
	for _, m := range slices.Backward(k.bound.Modules) {
		if m.Kind == model.KernelModule {
			l.sampled[m.KernelName()], m.Base = m, cmp.Or(m.Base, starts[m.KernelName()])
		}
	}
	for _, m := range slices.Backward(k.bound.Recording.Modules) {
		if m.Kind == model.KernelModule {
			l.recorded[m.KernelName()] = m
		}
		l.followsBPF = l.followsBPF || m.Kind == model.KernelCode
	}
	return l
}

// assign finds the module of an address that the recording gives to the kernel or to nothing.
// The recorded mapping may end too early, at _etext, or run on over the modules, so the symbols decide.
func (k *Kernel) assign(id model.LocationID, layout *moduleLayout) {
	place, regions := &k.bound.Profile.Places[id], layout.regions
	address := k.bound.Location(id).Lookup()
	if place.Module == 0 {
		place.Module = k.module.ID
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
		m := k.moduleNamed(layout, regions[at].Name)
		if m.Base == 0 || m.Base == regions[at].Start {
			m.Base, place.Module, place.Mapping = regions[at].Start, m.ID, 0
		}
		return
	}
	// kallsyms has BPF programs as they were when it was copied, so it counts only if the recording does not follow them.
	if k.sameBoot() && !layout.followsBPF {
		if symbol, ok := k.list.At(address); ok && symbol.Module != "" {
			m := k.bound.AddModule(model.Module{Path: symbol.Name, Kind: model.KernelCode}, 0)
			m.List, place.Module, place.Mapping = k.listFile, m.ID, 0
		}
	}
}

func (k *Kernel) moduleNamed(layout *moduleLayout, name string) *match.Module {
	if layout.sampled[name] == nil {
		layout.sampled[name] = k.bound.AddModule(cmp.Or(layout.recorded[name], model.Module{Path: "[" + name + "]", Kind: model.KernelModule}), 0)
	}
	return layout.sampled[name]
}
