package resolve

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/input/identify"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/resolve/match"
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
func (r *resolver) chooseList(ctx context.Context, evidence kernelEvidence) {
	k := &r.kernel
	var candidates []listCandidate
	assigned := r.library.File(r.matcher.assigned(k.module.Module))
	for _, f := range r.library.OfKind(identify.KernelSymbols) {
		list, err := match.Parse(ctx, r.library.Cache, f, procfs.ReadSymbols)
		if err != nil {
			r.setUse(f, Use{Failed: true, Note: err.Error()})
			k.module.notef("%s cannot be used: %v.", f.Name, err)
			continue
		}
		symbols := listSymbols{list}
		if why := r.listMisfit(f, symbols, evidence); why != "" && f != assigned {
			r.refuseList(f, model.BuildIDMismatch, fmt.Sprintf("%s is of another kernel build: %s.", f.Name, why))
			continue
		}
		c := listCandidate{file: f, list: list, shift: evidence.shiftOf(symbols, f.Name), bases: map[string]uint64{}}
		for _, region := range list.Modules() {
			c.bases[strings.ReplaceAll(region.Name, "-", "_")] = region.Start &^ (pageSize - 1)
		}
		c.moved = r.modulesMoved(c.bases)
		c.rank = []int{
			score(f == assigned), score(c.shift.known), score(c.shift.known && c.shift.by == 0 && !c.shift.assumed && !c.moved),
			closeness(r.name, f.Name), len(c.bases),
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
				r.refuseList(c.file, model.Ambiguous, fmt.Sprintf(
					"%s and %s are of different kernels, and the recording does not say which is its own, so neither is used unless you assign it.", best.file.Name, other.file.Name))
			}
			return
		}
	}
	for _, c := range candidates {
		r.setUse(c.file, Use{Note: "Not needed: the kernel is named from other files."})
	}
	k.list, k.listFile, k.listShift, k.listBases, k.listMoved = best.list, best.file, best.shift, best.bases, best.moved
}

// modulesMoved reports whether a list has most modules elsewhere than the recording. A few may have been loaded again in one boot.
func (r *resolver) modulesMoved(bases map[string]uint64) bool {
	both, moved := 0, 0
	for _, mapping := range r.recording.Mappings {
		m, base := r.recording.Modules[mapping.Module], mapping.Start-min(mapping.Offset, mapping.Start)
		if m.Kind == model.KernelModule && base != 0 && bases[m.KernelName()] != 0 {
			both, moved = both+1, moved+score(bases[m.KernelName()] != base&^(pageSize-1))
		}
	}
	return 2*moved > both
}

func (r *resolver) refuseList(f *catalog.File, reason model.Reason, why string) {
	r.setUse(f, Use{Note: why})
	r.kernel.module.notef("%s", why)
	if r.kernel.module.object == nil {
		r.kernel.module.reason = reason
	}
}

var releaseInName = regexp.MustCompile(`^System\.map-(\d+\.\d+\.\S+?)(\.txt)?$`)

// listMisfit says why a list cannot be of the recorded kernel, or returns "". A list has no build-id, so this is all the proof there is.
func (r *resolver) listMisfit(f *catalog.File, list listSymbols, evidence kernelEvidence) string {
	release := r.recording.Facts.KernelRelease
	if named := releaseInName.FindStringSubmatch(f.Base); named != nil && release != "" && named[1] != release {
		return "it is for " + named[1] + ", and the recording is of " + release
	}
	if image := r.kernel.module; image.object != nil && image.Match == model.ByBuildID {
		if name := differingSymbol(list, imageSymbols{image.object}); name != "" {
			return fmt.Sprintf("it has %s elsewhere than %s has", name, image.files[0].Name)
		}
	}
	anchor, ok := list.address(evidence.Anchor)
	if !ok {
		return ""
	}
	if (evidence.AnchorAddress-anchor)%pageSize != 0 {
		return "it has " + evidence.Anchor + " at an address that no relocation moves to the recorded one"
	}
	end, hasEnd := list.address("_etext")
	if evidence.extent == 0 || !hasEnd {
		return ""
	}
	for _, name := range []string{"_etext", "_edata", "_end"} {
		if address, ok := list.address(name); ok && address-anchor == evidence.extent {
			return ""
		}
	}
	// A newer perf records the kernel up to _edata, which a list may lack.
	if _, hasData := list.address("_edata"); !hasData && evidence.extent > (end-anchor)*5/4 {
		return ""
	}
	return fmt.Sprintf("its code is %#x bytes long, and the recorded kernel is %#x", end-anchor, evidence.extent)
}

// landmarks lie all over a kernel's code, so two builds hardly ever have them at the same distances.
var landmarks = []string{"do_exit", "kmem_cache_free", "vfs_read", "tcp_sendmsg", "schedule", "_etext", "start_kernel"}

// differingSymbol returns a landmark that shows two kernels to be different builds, or "".
func differingSymbol(a, b kernelSymbols) string {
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

func score(good bool) int {
	if good {
		return 1
	}
	return 0
}

// closeness ranks a file by how near to a recording it was dropped: by the folders that they share, and then by lying right there.
func closeness(recording, file string) int {
	a, b := strings.Split(path.Dir(recording), "/"), strings.Split(path.Dir(file), "/")
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	return 2*shared + score(shared == len(b))
}

// nearest returns those of the files that were dropped nearest to a recording.
func nearest(recording string, files []*catalog.File) (found []*catalog.File) {
	best := 0
	for _, f := range files {
		if near := closeness(recording, f.Name); near > best {
			best, found = near, []*catalog.File{f}
		} else if near == best {
			found = append(found, f)
		}
	}
	return found
}
