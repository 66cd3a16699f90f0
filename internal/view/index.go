package view

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// Traits say what sort of frame something is.
type Traits uint8

// The traits.
const (
	Inlined Traits = 1 << iota
	Inexact
	Kernel
	Unnamed
	system    // in a system header or library
	Synthetic // no function: the root of a tree, or the root of the cut stacks
	Matched   // by a search
	Process   // a Synthetic node that stands for one
)

// A site is one frame of one place, reduced to what decides its fate in a Rewrite.
type site struct {
	function model.FunctionID
	traits   Traits
}

// An Index holds what all the queries of one profile share.
type Index struct {
	Profile *model.Profile

	sites     []site   // of every place, end to end, and then cutSite
	firstSite []uint32 // by place, with one more for the end
	counting  int      // see countingEvent

	// These are set if the profile is derived from another.
	recorded *Index
	measure  measure

	// These are made on first use.
	annotated   *annotated
	start, end  uint64 // the first and last samples' times, once spanKnown
	spanKnown   bool
	shortNames  []string // by function
	qualifiers  map[model.FunctionID]string
	qualified   *model.Profile // what the qualifiers were made of
	keys        []Key          // by function
	lineOfSite  []uint32       // indexes sourceLines
	sourceLines []model.Frame
	inKernel    []uint8 // by stack
	cut         []model.StackID
	survey      *survey
	owners      *stackOwners
	grouping    grouping

	// These are the latest of their kind.
	latest   *summed
	derived  []*Index
	pairing  *pairing
	search   *Search
	found    found
	rewriter *rewriter
}

// NewIndex prepares a profile for queries. Its cost grows with the places, not with the samples or stacks.
func NewIndex(p *model.Profile) *Index {
	x := &Index{Profile: p, sites: make([]site, 0, len(p.Places)), firstSite: make([]uint32, 1, len(p.Places)+1)}
	x.counting = countingEvent(p)
	libraries := make([]bool, len(p.Modules))
	for i := range p.Modules {
		libraries[i] = isSystemLibrary(p.Modules[i].Module)
	}
	sources := sourceKinds{}
	for i := range p.Places {
		place := &p.Places[i]
		for j, frame := range place.Frames {
			traits := placeTraits(p, place)
			if j < len(place.Frames)-1 {
				traits |= Inlined
			}
			if traits&Kernel == 0 && (libraries[place.Module] || frame.File != "" && sources.isSystem(frame.File)) {
				traits |= system
			}
			x.sites = append(x.sites, site{x.Shown(frame.Function), traits})
		}
		x.firstSite = append(x.firstSite, uint32(len(x.sites)))
	}
	x.sites = append(x.sites, site{traits: Synthetic})
	return x
}

// cutSite stands for the callers that a cut stack lacks.
func (x *Index) cutSite() uint32 { return uint32(len(x.sites) - 1) }

func placeTraits(p *model.Profile, place *model.Place) (traits Traits) {
	if place.Flags&model.Inexact != 0 {
		traits |= Inexact
	}
	if place.Flags&model.InKernel != 0 || p.Modules[place.Module].Kind.InKernel() {
		traits |= Kernel
	}
	if place.Reason != model.Named {
		traits |= Unnamed
	}
	return traits
}

func isSystemLibrary(m model.Module) bool {
	path := strings.TrimPrefix(m.Path, "/usr")
	inSystemFolder := strings.HasPrefix(path, "/lib") || strings.HasPrefix(path, "/system/") || strings.HasPrefix(path, "/apex/")
	return m.Kind == model.VDSO || inSystemFolder && strings.Contains(m.Name(), ".so")
}

// systemSources are where compilers and package managers keep code that is compiled into a user's program.
var systemSources = []string{
	"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/gcc-cross/", "/lib/clang/",
	"/rustc/", "/rust/deps/", "/.cargo/registry/", "/lib/rustlib/",
	"/usr/local/go/src/", "/usr/lib/go", "/pkg/mod/",
}

// sourceKinds remembers which source files are the system's.
type sourceKinds map[string]bool

func (k sourceKinds) isSystem(file string) bool {
	system, known := k[file]
	if !known {
		system = slices.ContainsFunc(systemSources, func(folder string) bool { return strings.Contains(file, folder) })
		k[file] = system
	}
	return system
}

func (x *Index) sitesOf(place model.LocationID) []site {
	return x.sites[x.firstSite[place]:x.firstSite[place+1]]
}

// Span returns the times of the first and last samples, also if a report has left them out. Samples without a time do not count.
func (x *Index) Span() (start, end uint64) {
	if saved := x.Profile.Saved; saved.End != 0 {
		return saved.Start, saved.End
	}
	if !x.spanKnown && x.Profile.Timed {
		start = math.MaxUint64
		for _, chunk := range x.Profile.Samples.Chunks() {
			for i := range chunk {
				if time := chunk[i].Time; time != 0 {
					start, end = min(start, time), max(end, time)
				}
			}
		}
		x.start, x.end, x.spanKnown = min(start, end), end, true
	}
	return x.start, x.end
}

// kernelStacks has 1 for each stack whose leaf is in the kernel, and 0 for the others.
func (x *Index) kernelStacks() []uint8 {
	if x.inKernel == nil {
		stacks := &x.Profile.Stacks
		x.inKernel = make([]uint8, stacks.Len())
		for id := range x.inKernel {
			if places := stacks.Locations(model.StackID(id)); len(places) > 0 {
				x.inKernel[id] = uint8(x.sites[x.firstSite[places[0]]].traits & Kernel / Kernel)
			}
		}
	}
	return x.inKernel
}

func (x *Index) cutStacks() []model.StackID {
	if x.cut == nil {
		x.cut = []model.StackID{}
		for id := range model.StackID(x.Profile.Stacks.Len()) {
			if x.Profile.Stacks.End(id).Cut() {
				x.cut = append(x.cut, id)
			}
		}
	}
	return x.cut
}

func (x *Index) shortName(id model.FunctionID) string {
	if x.shortNames == nil {
		x.shortNames = make([]string, len(x.Profile.Functions))
	}
	if x.shortNames[id] == "" {
		x.shortNames[id] = ShortName(&x.Profile.Functions[id])
	}
	return x.shortNames[id]
}

// checkEvery lets a loop over stacks or nodes be cancelled, at little cost.
func checkEvery(ctx context.Context, i int) error {
	if i&(1<<13-1) != 0 {
		return nil
	}
	return task.Check(ctx)
}
