package kernel

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// A listCandidate is a kallsyms or System.map that may be the recording's.
type listCandidate struct {
	file  *catalog.File
	list  *procfs.SymbolList
	shift shift
	bases map[string]uint64
	moved bool
	rank  []int // greater is better
}

// chooseList picks the symbol list that the evidence favours. Lists that it cannot choose between must agree.
func (k *Kernel) chooseList(ctx context.Context, e evidence) {
	var candidates []listCandidate
	assigned := k.bound.Library.File(k.bound.Assigned(k.module.Module))
	for _, f := range k.bound.Library.OfKind(catalog.KernelSymbols) {
		list, err := k.bound.Library.SymbolList(ctx, f)
		if err != nil {
			k.bound.Uses.Set(f, match.Failure(err))
			k.module.Note(finding.Finding{Kind: finding.ListUnusable, File: f.Name, Text: err.Error()})
			continue
		}
		symbols := listSymbols{list}
		if why := k.listMisfit(f, symbols, e); !why.IsZero() && f != assigned {
			k.refuseList(f, model.BuildIDMismatch, why)
			continue
		}
		c := listCandidate{file: f, list: list, shift: e.shiftOf(symbols, f.Name), bases: map[string]uint64{}}
		for _, region := range list.Modules() {
			c.bases[strings.ReplaceAll(region.Name, "-", "_")] = region.Start &^ (pageSize - 1)
		}
		c.moved = k.modulesMoved(c.bases)
		c.rank = []int{
			match.Score(f == assigned), match.Score(c.shift.known), match.Score(c.shift.known && c.shift.by == 0 && !c.shift.assumed && !c.moved),
			k.bound.Nearness(f), len(c.bases),
		}
		candidates = append(candidates, c)
	}
	if len(candidates) == 0 {
		return
	}
	slices.SortStableFunc(candidates, func(a, b listCandidate) int { return slices.Compare(b.rank, a.rank) })
	best := candidates[0]
	for _, other := range candidates[1:] {
		if slices.Equal(other.rank[:4], best.rank[:4]) && differingSymbol(listSymbols{best.list}, listSymbols{other.list}) != "" {
			for _, c := range candidates {
				k.refuseList(c.file, model.Ambiguous, finding.Finding{Kind: finding.ListsDisagree, File: best.file.Name, Other: other.file.Name})
			}
			return
		}
	}
	for _, c := range candidates {
		k.bound.Uses.Set(c.file, match.Use{Note: finding.Finding{Kind: finding.ListNotNeeded}})
	}
	for _, warning := range best.list.Warnings {
		warning.File = best.file.Name
		k.bound.Profile.Warnings.Add(warning)
	}
	k.list, k.listFile, k.listShift, k.listBases, k.listMoved = best.list, best.file, best.shift, best.bases, best.moved
}

// modulesMoved reports whether a list has most modules elsewhere than the recording. A few may have been loaded again in one boot.
func (k *Kernel) modulesMoved(bases map[string]uint64) bool {
	both, moved := 0, 0
	for _, mapping := range k.bound.Recording.Mappings {
		m, base := k.bound.Recording.Modules[mapping.Module], mapping.Start-min(mapping.Offset, mapping.Start)
		if m.Kind == model.KernelModule && base != 0 && bases[m.KernelName()] != 0 {
			both, moved = both+1, moved+match.Score(bases[m.KernelName()] != base&^(pageSize-1))
		}
	}
	return 2*moved > both
}

func (k *Kernel) refuseList(f *catalog.File, reason model.Reason, why finding.Finding) {
	k.bound.Uses.Set(f, match.Use{Note: why})
	k.module.Note(why)
	if k.module.Object == nil {
		k.module.Reason = reason
	}
}

var releaseInName = regexp.MustCompile(`^System\.map-(\d+\.\d+\.\S+?)(\.txt)?$`)

// listMisfit says why a list cannot be of the recorded kernel, if that is so. A list has no build-id, so this is all the proof there is.
func (k *Kernel) listMisfit(f *catalog.File, list listSymbols, e evidence) (why finding.Finding) {
	release := k.bound.Recording.Facts.KernelRelease
	if named := releaseInName.FindStringSubmatch(f.Base); named != nil && release != "" && named[1] != release {
		return finding.Finding{Kind: finding.ListOtherRelease, File: f.Name, Got: named[1], Want: release}
	}
	if image := k.module; image.Object != nil && image.Match == model.ByBuildID {
		if name := differingSymbol(list, imageSymbols{image.Object}); name != "" {
			return finding.Finding{Kind: finding.ListOtherSymbol, File: f.Name, Text: name, Other: image.ELF[0].Name}
		}
	}
	anchor, ok := list.address(e.Anchor)
	if !ok {
		return why
	}
	if (e.AnchorAddress-anchor)%pageSize != 0 {
		return finding.Finding{Kind: finding.ListOtherAnchor, File: f.Name, Text: e.Anchor}
	}
	end, hasEnd := list.address("_etext")
	if e.extent == 0 || !hasEnd {
		return why
	}
	for _, name := range []string{"_etext", "_edata", "_end"} {
		if address, ok := list.address(name); ok && address-anchor == e.extent {
			return why
		}
	}
	// A newer perf records the kernel up to _edata, which a list may lack.
	if _, hasData := list.address("_edata"); !hasData && e.extent > (end-anchor)*5/4 {
		return why
	}
	return finding.Finding{Kind: finding.ListOtherLength, File: f.Name, Got: fmt.Sprintf("%#x", end-anchor), Want: fmt.Sprintf("%#x", e.extent)}
}

// landmarks lie all over a kernel's code, so two builds hardly ever have them at the same distances.
var landmarks = []string{"do_exit", "kmem_cache_free", "vfs_read", "tcp_sendmsg", "schedule", "_etext", "start_kernel"}

// differingSymbol returns a landmark that shows two kernels to be different builds, or "".
func differingSymbol(a, b symbolSource) string {
	startA, okA := a.address("_stext")
	startB, okB := b.address("_stext")
	for _, name := range landmarks {
		inA, hasA := a.address(name)
		inB, hasB := b.address(name)
		if okA && okB && hasA && hasB && inA-startA != inB-startB {
			return name
		}
	}
	return ""
}
