package match

import (
	"cmp"
	"context"
	"debug/elf"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
)

// maxImages is how many dropped files are tried for addresses that name no module.
const maxImages = 64

// A placing finds, from the dropped files, where a text's modules were loaded and which file holds an address that names none.
// Every match that it leads to is by name, so it is then weighed like any other.
type placing struct {
	*model.Builder
	blind   *Matcher // matches without evidence, which needs the places first
	modules map[model.ModuleID][]*image
	opened  map[catalog.ID]*image
	dropped []*image // the candidates for an address without a module; nil until they are needed
	owners  map[*image]model.ModuleID
}

// A base is an image at one load bias.
type base struct {
	*image
	bias uint64
}

// PlaceTrace returns the matcher for a copy of a text trace in which all that the files can place is placed.
func (m *Matcher) PlaceTrace(ctx context.Context) *Matcher {
	if m.recording.Kind != model.Trace {
		return m
	}
	p := &placing{
		Builder: model.Extend(m.recording), blind: NewMatcher(m.Library, m.File, nil, m.Choices),
		modules: map[model.ModuleID][]*image{}, opened: map[catalog.ID]*image{}, owners: map[*image]model.ModuleID{},
	}
	p.resolveLandmarks(ctx)
	p.placeList(ctx)
	var open []model.StackID
	for id := range model.StackID(p.Stacks.Len()) {
		if stack := p.Stacks.Locations(id); ctx.Err() == nil && p.hasLoose(stack) {
			if p.placeByFrames(ctx, stack); p.hasLoose(stack) && !p.hasMap(stack) {
				open = append(open, id)
			}
		}
	}
	p.placeInFixedPrograms(ctx, open)
	p.searchBases(ctx, open)
	p.correctReturns(ctx)
	p.warnOfLoose(ctx, open)
	return NewMatcher(m.Library, m.File, p.Recording, m.Choices)
}

func (p *placing) moduleOf(id model.LocationID) model.ModuleID {
	return p.Mappings[p.Locations[id].Mapping].Module
}

// isLoose reports whether a location is a user address that nothing has placed.
func (p *placing) isLoose(id model.LocationID) bool {
	l := &p.Locations[id]
	return l.Flags&(model.InKernel|model.NoAddress|model.Foreign) == 0 && l.Address > pageMask && !p.Mappings[l.Mapping].Placed()
}

func (p *placing) hasLoose(stack []model.LocationID) bool {
	return slices.ContainsFunc(stack, p.isLoose)
}

// hasMap reports whether a stack's process has a memory map, in which case an address that it does not hold is junk.
func (p *placing) hasMap(stack []model.LocationID) bool {
	return slices.ContainsFunc(stack, func(id model.LocationID) bool {
		m := p.Mappings[p.Locations[id].Mapping]
		return m.Start != 0 && m.End != 0 && !m.Virtual
	})
}

func (p *placing) open(ctx context.Context, files []*catalog.File) []*image {
	if len(files) == 0 {
		return nil
	}
	im, known := p.opened[files[0].ID()]
	if !known {
		im = p.blind.Library.openImage(ctx, files)
		p.opened[files[0].ID()] = im
	}
	if im == nil {
		return nil
	}
	return []*image{im}
}

// openBuilds opens each build among some files once.
func (p *placing) openBuilds(ctx context.Context, files []*catalog.File) (images []*image) {
	for _, f := range files {
		for _, im := range p.open(ctx, essential(p.blind.Library.sameBuild(f))) {
			if !slices.Contains(images, im) {
				images = append(images, im)
			}
		}
		if len(images) > maxImages {
			return nil
		}
	}
	return images
}

// imagesOf returns the builds that a module may be. For no module, those are the dropped programs and libraries.
func (p *placing) imagesOf(ctx context.Context, id model.ModuleID) []*image {
	if id == 0 {
		return p.droppedImages(ctx)
	}
	images, known := p.modules[id]
	if module := p.Modules[id]; !known && module.Kind == model.UserFile {
		if images = p.open(ctx, p.blind.Files(ctx, module)); images == nil && module.BuildID == "" {
			images = p.openBuilds(ctx, p.blind.Library.namesakes(module))
		}
		p.modules[id] = images
	}
	return images
}

func (p *placing) droppedImages(ctx context.Context) []*image {
	if p.dropped != nil {
		return p.dropped
	}
	files := slices.DeleteFunc(slices.Clone(p.blind.Library.OfKind(catalog.ELF)), func(f *catalog.File) bool {
		return f.ELF.Kernel || f.ELF.SplitDWARF || f.ELF.Type != elf.ET_EXEC && (f.ELF.Type != elf.ET_DYN || !f.ELF.Runnable)
	})
	if len(files) > 2*maxImages { // a whole system's files come in packages and layers
		files = slices.DeleteFunc(files, func(f *catalog.File) bool { return f.Packaged })
	}
	p.dropped = []*image{}
	for i := 0; len(files) <= 2*maxImages && i < len(files); i++ {
		for _, im := range p.openBuilds(ctx, files[i:i+1]) {
			if !slices.Contains(p.dropped, im) && !p.isOtherBuild(ctx, im) && !slices.ContainsFunc(p.dropped, func(other *image) bool {
				return p.blind.Library.identical(ctx, other.file, im.file)
			}) {
				p.dropped = append(p.dropped, im)
			}
		}
	}
	return p.dropped
}

// isOtherBuild reports whether the text gives a build-id for a module of an image's name, and the image does not have it.
func (p *placing) isOtherBuild(ctx context.Context, im *image) bool {
	for id, m := range p.Modules {
		if m.BuildID != "" && m.Name() == im.moduleName() {
			return !slices.Contains(p.imagesOf(ctx, model.ModuleID(id)), im)
		}
	}
	return false
}

// owner returns the module for addresses that were found in an image: the text's own for it, or else a new one.
func (p *placing) owner(ctx context.Context, im *image) model.ModuleID {
	if p.owners[im] != 0 {
		return p.owners[im]
	}
	for id := 1; id < len(p.Modules); id++ {
		if p.Modules[id].Name() == im.moduleName() && slices.Contains(p.imagesOf(ctx, model.ModuleID(id)), im) {
			p.owners[im] = model.ModuleID(id)
			return p.owners[im]
		}
	}
	p.owners[im] = p.AddModule(model.Module{Path: im.moduleName()})
	return p.owners[im]
}

// put places the loose locations of a stack that are in a module, or in none, and lie in a base's code.
func (p *placing) put(ctx context.Context, stack []model.LocationID, module model.ModuleID, b base) {
	for _, id := range stack {
		own := p.moduleOf(id)
		if !p.isLoose(id) || own != module && own != 0 || own == 0 && !b.InCode(p.Locations[id].Lookup()-b.bias) {
			continue
		}
		if own = module; own == 0 {
			own = p.owner(ctx, b.image)
		}
		p.Locations[id].Mapping = p.AddMapping(model.Mapping{Start: b.bias, Module: own, Virtual: true})
	}
}

// resolveLandmarks works out the offsets of the mappings that start at a landmark.
func (p *placing) resolveLandmarks(ctx context.Context) {
	for i := range p.Mappings {
		m := &p.Mappings[i]
		if m.From == model.NoLandmark {
			continue
		}
		var found []uint64
		for _, im := range p.imagesOf(ctx, m.Module) {
			if address, ok := im.landmark(*m); ok && !slices.Contains(found, address) {
				found = append(found, address)
			}
		}
		switch {
		case len(found) == 1:
			m.Offset, m.From = found[0], model.NoLandmark
		case m.From == model.ImageStart:
			m.From = model.NoLandmark // as in nearly every file
		default:
			*m = model.Mapping{Module: m.Module}
		}
	}
}

// placeList gives a plain list's low addresses to the one program that is not position-independent and has code at all of them.
func (p *placing) placeList(ctx context.Context) {
	list := slices.IndexFunc(p.Modules, func(m model.Module) bool { return m.Path == model.ProgramPath })
	if list < 0 || p.blind.Assigned(p.Modules[list]) != "" {
		return
	}
	fitting := slices.DeleteFunc(slices.Clone(p.droppedImages(ctx)), func(im *image) bool {
		return !im.isFixed() || slices.ContainsFunc(p.Locations, func(l model.Location) bool {
			return int(p.Mappings[l.Mapping].Module) == list && !im.InCode(l.Address)
		})
	})
	if len(fitting) == 1 {
		p.Modules[list].Path = fitting[0].moduleName()
	}
}

// placeByFrames uses the bases that a stack gives away: by a module's offset, by a function's name, or because a module has only one.
func (p *placing) placeByFrames(ctx context.Context, stack []model.LocationID) {
	tried := map[model.MappingID]bool{}
	for _, id := range stack {
		l := p.Locations[id]
		mapping, given := p.Mappings[l.Mapping], &p.Givens[l.Given]
		switch {
		case l.Flags&(model.InKernel|model.NoAddress) != 0 || tried[l.Mapping] && l.Mapping != 0:
		case mapping.Virtual:
			if images := p.imagesOf(ctx, mapping.Module); len(images) == 1 {
				p.put(ctx, stack, mapping.Module, base{images[0], mapping.Start - mapping.Offset})
			}
			tried[l.Mapping] = true
		case !p.isLoose(id) || mapping.Module == 0 && (!given.HasOffset || len(stack) > maxSearchedFrames):
		default:
			var found []base
			for _, im := range p.imagesOf(ctx, mapping.Module) {
				biases := im.biasesByName(given, l.Address)
				if im.isFixed() && mapping.Module != 0 && len(biases) == 0 {
					biases = []uint64{0}
				}
				for _, bias := range biases {
					found = append(found, base{im, bias})
				}
			}
			agree := !slices.ContainsFunc(found, func(b base) bool { return b.bias != found[0].bias || mapping.Module == 0 && b != found[0] })
			if len(found) > 0 && agree && (mapping.Module != 0 || p.judge(stack, 0, found[0]).misses == 0) {
				p.put(ctx, stack, mapping.Module, found[0])
				tried[p.Locations[id].Mapping] = true
			}
		}
	}
}

// placeInFixedPrograms gives addresses without a module to a dropped program that is not position-independent.
// All such programs lie at the same addresses, so stacks with calls to check come first, and may rule one out for the others.
func (p *placing) placeInFixedPrograms(ctx context.Context, stacks []model.StackID) {
	if len(stacks) == 0 {
		return
	}
	programs := slices.DeleteFunc(slices.Clone(p.droppedImages(ctx)), func(im *image) bool { return !im.isFixed() })
	refuted := map[*image]fit{}
	for _, needsCalls := range []bool{true, false} {
		for _, id := range stacks {
			stack := p.Stacks.Locations(id)
			var fitting []*image
			for _, im := range programs {
				_, isRefuted := refuted[im]
				switch f := p.judge(stack, 0, base{im, 0}); {
				case f.inside == 0:
				case f.misses > f.hits/8 || f.beside > 0:
					refuted[im] = cmp.Or(refuted[im], f)
				case f.hits > 0 || !needsCalls && !isRefuted:
					fitting = append(fitting, im)
				}
			}
			if len(fitting) == 1 {
				p.put(ctx, stack, 0, base{fitting[0], 0})
			} else if len(fitting) > 1 {
				p.Warnings.Add(finding.Finding{Kind: finding.SeveralPrograms, File: fitting[0].file.Name, Other: fitting[1].file.Name})
			}
		}
	}
	for _, im := range programs {
		if f, ok := refuted[im]; ok && len(p.owners) == 0 {
			wrong := f.misses + f.beside
			p.Warnings.Add(finding.Finding{Kind: finding.NotTheProgram, File: im.file.Name, Count: int64(wrong), Total: int64(wrong + f.hits)})
		}
	}
}

// warnOfLoose says what would place the addresses that are left without a name.
func (p *placing) warnOfLoose(ctx context.Context, stacks []model.StackID) {
	counts := make([]int64, len(p.Modules))
	for _, id := range stacks {
		stack := p.Stacks.Locations(id)
		// An oops ends with where a process entered the kernel, which nobody asks about.
		if len(stack) > 1 && p.Locations[stack[len(stack)-2]].Flags&model.InKernel != 0 || len(stack) == 1 && p.Facts.KernelRelease != "" {
			continue
		}
		for _, at := range stack {
			if p.isLoose(at) && p.Locations[at].Given == 0 {
				counts[p.moduleOf(at)]++
			}
		}
	}
	// With the program placed, what is left is libraries, which the advice for their module covers.
	if counts[0] > 0 && len(p.owners) == 0 && !p.Warnings.Has(finding.MapsDisagree) {
		p.Warnings.Add(finding.Finding{Kind: finding.UnplacedAddresses, Count: counts[0]})
	}
	for id := 1; id < len(counts); id++ {
		if counts[id] == 0 {
			continue
		}
		if images := p.imagesOf(ctx, model.ModuleID(id)); len(images) == 1 {
			p.Warnings.Add(finding.Finding{Kind: finding.UnplacedModule, Module: p.Modules[id].Name(), File: images[0].file.Name, Count: counts[id]})
		}
	}
}

// correctReturns settles from the code what a text does not show: which addresses are returned to, and which are exact.
func (p *placing) correctReturns(ctx context.Context) {
	for id := model.StackID(0); int(id) < p.Stacks.Len() && ctx.Err() == nil; id++ {
		stack := p.Stacks.Locations(id)
		if id < maxCorrectedStacks {
			p.correctConvention(ctx, stack)
		}
		for i, at := range stack {
			l := &p.Locations[at]
			if l.Flags&(model.Return|model.InKernel) != model.Return {
				continue
			}
			im, address := p.linked(ctx, at)
			switch {
			case i == 0 && im != nil:
				// A handler may put the faulting address first. backtrace() itself returns, so it never ends a function.
				if im.arch != code.Unsupported && !im.returnsTo(address) || im.startsFunction(address) {
					l.Flags &^= model.Return
				}
			case i+1 == len(stack) || address%4 != 0 && (im == nil || !strings.HasPrefix(im.file.Base, "ld-musl")):
			case im != nil && im.isTrampoline(address):
				l.Flags &^= model.Return
				p.Locations[stack[i+1]].Flags &^= model.Return
			case im == nil && p.mayBeTrampoline(at):
				// Without the C library, only the next frame's own code can tell.
				if next, address := p.linked(ctx, stack[i+1]); next != nil && (!next.returnsTo(address) || next.startsFunction(address)) {
					p.Locations[stack[i+1]].Flags &^= model.Return
				}
			}
		}
	}
}

// maxCorrectedStacks is how many stacks are checked for their tool's convention. Only tracers, which are known, print more.
const maxCorrectedStacks = 4096

// mayBeTrampoline reports whether a frame that has no file lies as glibc's trampoline does, or in the vDSO as arm64's.
func (p *placing) mayBeTrampoline(id model.LocationID) bool {
	l, m := p.Locations[id], p.Modules[p.moduleOf(id)]
	return m.Kind == model.VDSO || hasPrefix(m.Name(), "ld-musl") ||
		l.Address%16 == 0 && (l.Mapping == 0 && !model.IsProgramAddress(l.Address) || hasPrefix(m.Name(), "libc.so", "libc-", "libpthread"))
}

// correctConvention finds out whether a stack's callers have been stepped back into their calls, whatever its dialect says.
func (p *placing) correctConvention(ctx context.Context, stack []model.LocationID) {
	var callers, returning, stepped, flagged int
	for _, at := range stack[min(len(stack), 1):] {
		flags := p.Locations[at].Flags
		if flags&model.InKernel != 0 {
			return
		}
		flagged += Score(flags&model.Return != 0)
		if im, address := p.linked(ctx, at); im != nil && im.arch != code.Unsupported {
			callers, returning, stepped = callers+1, returning+Score(im.returnsTo(address)), stepped+Score(im.endsCall(address))
		}
	}
	for i := 1; i < len(stack) && callers >= 2; i++ {
		if l := &p.Locations[stack[i]]; stepped == callers && returning < callers {
			l.Flags &^= model.Return
		} else if returning == callers && stepped < callers && flagged == 0 {
			l.Flags |= model.Return
		}
	}
}

// linked returns the one image that holds a placed location, and the address in that. Without one, the address is as printed.
func (p *placing) linked(ctx context.Context, id model.LocationID) (*image, uint64) {
	l := p.Locations[id]
	if mapping := p.Mappings[l.Mapping]; mapping.Placed() {
		if images := p.imagesOf(ctx, mapping.Module); len(images) == 1 {
			if address, ok := images[0].Address(mapping, l.Address); ok {
				return images[0], address
			}
		}
	}
	return nil, l.Address
}
