package match

import (
	"context"
	"math/bits"
	"slices"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
)

const (
	// maxProbes is how many addresses are held against code in the search for one text's bases: a stack against 2 GiB of it.
	maxProbes         = 1 << 20
	maxSearchedFrames = 256
	maxFoundBases     = 256
	// certainty is how unlikely it must be, in bits, that luck makes any of the bases that were tried fit.
	certainty = 10
	// nearby is how far from a program's code an address still belongs to that program, if to any file.
	nearby = 16 << 20
)

// A fit is how the loose addresses of a stack lie in a base.
type fit struct {
	inside, beside int // in its code, and near that but not in it
	hits, misses   int // distinct callers that a call leads back to, and that none does
	excused        int // misses that a signal may explain
}

// judge holds the loose addresses of a stack that name a module, or none, against a base.
// It takes them as return addresses or as stepped back into their calls, whichever fits better.
func (p *placing) judge(stack []model.LocationID, module model.ModuleID, b base) fit {
	returning := p.judgeAs(stack, module, b, b.returnsTo)
	if returning.misses+returning.excused == 0 {
		return returning
	}
	if stepped := p.judgeAs(stack, module, b, b.endsCall); stepped.hits > returning.hits {
		return stepped
	}
	return returning
}

func (p *placing) judgeAs(stack []model.LocationID, module model.ModuleID, b base, isCaller func(uint64) bool) (f fit) {
	var seen []uint64
	calleeInside := false
	for i, id := range stack[:min(len(stack), maxSearchedFrames)] {
		l := p.Locations[id]
		address, wasInside := l.Address-b.bias, calleeInside
		if calleeInside = false; !p.isLoose(id) || p.moduleOf(id) != module || l.Flags&model.Inexact != 0 {
			continue
		}
		if calleeInside = b.InCode(l.Lookup() - b.bias); !calleeInside {
			isNear := model.IsProgramAddress(l.Address) && address-b.codeStart+nearby < b.codeEnd-b.codeStart+2*nearby
			f.beside += Score(module != 0 || isNear)
			continue
		}
		isLeaf := i == 0 || p.Locations[stack[i-1]].Flags&model.InKernel != 0
		if f.inside++; b.arch == code.Unsupported || slices.Contains(seen, address) || isLeaf && l.Flags&model.Return == 0 {
			continue
		}
		switch seen = append(seen, address); {
		case isCaller(address):
			f.hits++
		case isLeaf:
		case !wasInside && f.excused == 0 && p.mayBeTrampoline(stack[i-1]):
			f.excused++
		default:
			f.misses++
		}
	}
	return f
}

// A search looks for the page-aligned bases of position-independent files.
type search struct {
	*placing
	probes budget.Budget
	tried  uint64 // bases, in the whole text: each is a chance for luck
	found  []moduleBase
}

type moduleBase struct {
	base
	module model.ModuleID
}

// searchBases places addresses at the only base where all of a stack's return addresses follow calls.
// The longest stacks come first, since a base that one proves serves the other stacks of its process.
func (p *placing) searchBases(ctx context.Context, stacks []model.StackID) {
	s := search{placing: p, probes: maxProbes}
	stacks = slices.Clone(stacks)
	slices.SortStableFunc(stacks, func(a, b model.StackID) int { return len(p.Stacks.Locations(b)) - len(p.Stacks.Locations(a)) })
	for _, id := range stacks {
		stack := p.Stacks.Locations(id)
		s.reuse(ctx, stack)
		// Each file is found from a caller in it. One that fails is not tried again from its neighbours.
		var failed []model.LocationID
		for i := min(len(stack), maxSearchedFrames) - 1; i > 0 && !s.probes.Overdrawn() && len(s.found) < maxFoundBases; i-- {
			at := stack[i]
			isNeighbour := func(other model.LocationID) bool {
				return p.moduleOf(other) == p.moduleOf(at) && (p.moduleOf(at) != 0 || p.Locations[other].Address-p.Locations[at].Address+1<<16 < 1<<17)
			}
			if p.isLoose(at) && p.Locations[at].Flags&model.Inexact == 0 && !slices.ContainsFunc(failed, isNeighbour) && !s.around(ctx, stack, at) {
				failed = append(failed, at)
			}
		}
	}
	for i := 0; i < len(stacks) && len(s.found) > 0; i++ {
		s.reuse(ctx, p.Stacks.Locations(stacks[i]))
	}
}

func (s *search) reuse(ctx context.Context, stack []model.LocationID) {
	for i := 0; i < len(s.found) && s.hasLoose(stack); i++ {
		if f := s.judge(stack, s.found[i].module, s.found[i].base); f.inside > 0 && f.misses+f.beside == 0 {
			s.put(ctx, stack, s.found[i].module, s.found[i].base)
		}
	}
}

// around tries every base at which one caller lies in a file's code, and reports whether it has placed that caller.
func (s *search) around(ctx context.Context, stack []model.LocationID, caller model.LocationID) bool {
	module, address := s.moduleOf(caller), s.Locations[caller].Address
	var best []base
	var bestFit fit
	for _, im := range s.imagesOf(ctx, module) {
		isLibrary := im.file.ELF.Soname != "" && address >= 1<<32
		if im.isFixed() || im.arch == code.Unsupported || module == 0 && isLibrary && model.IsProgramAddress(address) {
			continue
		}
		for own := im.codeStart&^pageMask | address&pageMask; own <= min(im.codeEnd, address); own += pageMask + 1 {
			if !s.probes.Spend(1) || s.probes%4096 == 0 && task.Check(ctx) != nil {
				return false // with bases left untried, no other is the only one
			}
			if s.tried++; !im.InCode(own-1) || !im.returnsTo(own) && !im.endsCall(own) {
				continue
			}
			b := base{im, address - own}
			f := s.judge(stack, module, b)
			switch s.probes.Spend(int64(f.inside)); {
			case f.misses+f.beside > 0 || f.hits == 0 || f.inside < bestFit.inside:
			case f.inside > bestFit.inside:
				best, bestFit = append(best[:0], b), f
			default:
				best = append(best, b)
			}
		}
	}
	// About one address in 25 follows a call by chance on x86-64, and one in 10 on arm64. Each base has two conventions.
	if len(best) != 1 || (bestFit.hits-bestFit.excused)*bitsPerCall(best[0].arch) < certainty+bits.Len64(s.tried) {
		return false
	}
	s.found = append(s.found, moduleBase{best[0], module})
	s.put(ctx, stack, module, best[0])
	return true
}

func bitsPerCall(arch code.Arch) int {
	if arch == code.ARM64 {
		return 3
	}
	return 4
}
