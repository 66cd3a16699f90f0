package gprofng

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/addrspace"
)

const (
	modeExecute = 4
	pageSize    = 4096
)

// A layout is what map.xml says. Times count from the start of the run.
type layout struct {
	// The collector notices a library late, sometimes only as it is unloaded. So where nothing is mapped, the next mapping counts.
	// To find it, upcoming has the same mappings in reversed time.
	live, upcoming *addrspace.Process
	functions      []function // in order of address
}

// A function is code that map.xml names itself: the vDSO's, or code that the program announced to the collector.
type function struct {
	start, size uint64
	name        string
}

func readMaps(ctx context.Context, src source.Source, b *model.Builder) (*layout, error) {
	timeline := addrspace.NewTimeline(b)
	m := &layout{live: timeline.Process(0), upcoming: timeline.Process(1)}
	ends := map[uint64]uint64{} // of the mappings so far, by their starts
	vdso := map[uint64]bool{}   // the starts of its functions
	add := func(time uint64, mapping model.Mapping, module model.Module) {
		mapping.Module = b.AddModule(module)
		id := b.AddMapping(mapping)
		m.live.Map(time, id)
		m.upcoming.Map(^time, id)
		ends[mapping.Start] = mapping.End
	}
	err := eachElement(ctx, src, func(e element) {
		start, name := e.number("vaddr"), e.get("name")
		size := min(e.number("size"), ^start)
		switch object := e.get("object"); {
		case e.get("kind") == "unmap":
			m.live.Unmap(e.time(), start, ends[start])
			delete(ends, start)
		case e.get("kind") != "map" || size == 0:
		case object == "segment" && e.number("modes")&modeExecute != 0:
			add(e.time(), model.Mapping{Start: start, End: start + size, Offset: e.number("foffset")}, match.UserModule(name))
		case object == "function" && name == "[vdso]":
			// This is only the vDSO's code, which starts in its first page.
			add(e.time(), model.Mapping{Start: start &^ (pageSize - 1), End: start + size}, match.UserModule(name))
		case object == "function" || object == "dynfunc":
			m.functions = append(m.functions, function{start, size, cmp.Or(e.get("funcname"), name)})
			vdso[start] = name == "[vdso]"
		}
	})
	timeline.Settle()
	slices.SortFunc(m.functions, func(a, b function) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.name, b.name)) })
	unnameOverlaps(m.functions, vdso)
	return m, err
}

// unnameOverlaps takes the names off different functions that share addresses, since they have no times to tell them apart by.
// Only in the vDSO, whose code never changes, are two names for one range aliases.
func unnameOverlaps(sorted []function, vdso map[uint64]bool) {
	var reach uint64 // the end of the functions so far
	var previous function
	overlaps := false
	for i, f := range sorted {
		if isAlias := f.start == previous.start && f.size == previous.size && (f.name == previous.name || vdso[f.start]); !isAlias {
			overlaps = f.start < reach
		}
		if overlaps {
			sorted[i-1].name, sorted[i].name = "", ""
		}
		reach, previous = max(reach, f.start+f.size), f
	}
}

// functionAt returns the name that map.xml has for an address, or "".
func (m *layout) functionAt(address uint64) string {
	i := sort.Search(len(m.functions), func(i int) bool { return m.functions[i].start > address }) - 1
	if i < 0 || address-m.functions[i].start >= m.functions[i].size {
		return ""
	}
	return m.functions[i].name
}
