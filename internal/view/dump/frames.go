package dump

import (
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// An Entry is a call on a stack, or a fold that stands for many.
type Entry struct {
	view.Frame
	// Depth is the index of its place in the stack, and so the frame's number. Call is its index in the place's Frames.
	Depth, Call int
	First       bool // of those at its depth

	// Folded is how many frames a fold hides, from Depth on. Repeated is their functions, each once.
	Folded   int
	Repeated []model.FunctionID
}

// minFolded is the fewest frames that are worth folding.
const minFolded = 10

// Entries returns a stack's calls, leaf first. A long run of frames that have all been seen before is recursion, and is
// folded but for its last frame and its first few: as many as unfolded says.
func (d *Dump) Entries(stack model.StackID, unfolded int) (entries []Entry) {
	places, frames := d.Profile.Stacks.Locations(stack), d.Frames(nil, stack)
	type run struct{ depth, first, end int }
	var repeats []run
	flush := func() {
		for n := 0; n < len(repeats); n++ {
			if hidden := len(repeats) - 1 - n; n >= unfolded && hidden >= minFolded {
				entries = append(entries, d.fold(repeats[n].depth, hidden, frames[repeats[n].first:repeats[n+hidden].first]))
				n += hidden
			}
			entries = d.appendCalls(entries, repeats[n].depth, frames[repeats[n].first:repeats[n].end])
		}
		repeats = repeats[:0]
	}
	seen := map[model.LocationID]bool{}
	for at := (run{}); at.first < len(frames); at = (run{at.depth + 1, at.end, 0}) {
		at.end = at.first + 1 + slices.IndexFunc(frames[at.first:], func(f view.Frame) bool { return !f.Inlined })
		place := frames[at.first].Place
		at.depth += slices.Index(places[at.depth:], place) // past the frames that a filter hides
		if seen[place] {
			repeats = append(repeats, at)
			continue
		}
		flush()
		seen[place], entries = true, d.appendCalls(entries, at.depth, frames[at.first:at.end])
	}
	flush()
	return entries
}

func (d *Dump) fold(depth, count int, hidden []view.Frame) Entry {
	fold, seen := Entry{Depth: depth, Folded: count}, map[model.FunctionID]bool{}
	for _, frame := range hidden {
		if !frame.Inlined && !seen[frame.Function] {
			seen[frame.Function], fold.Repeated = true, append(fold.Repeated, frame.Function)
		}
	}
	return fold
}

// FoldText describes a fold, in which functions have the given names.
func FoldText(e Entry, name func(model.FunctionID) string) string {
	const maxNames = 4
	var names []string
	for _, id := range e.Repeated[:min(len(e.Repeated), maxNames)] {
		names = append(names, name(id))
	}
	if len(e.Repeated) > maxNames {
		names = append(names, "…")
	}
	return fmt.Sprintf("%d more frames of recursion in %s", e.Folded, strings.Join(names, ", "))
}

func (d *Dump) appendCalls(entries []Entry, depth int, frames []view.Frame) []Entry {
	all, call := d.Profile.Places[frames[0].Place].Frames, 0
	for n, frame := range frames {
		call += slices.Index(all[call:], frame.Frame)
		if last := len(entries) - 1; n > 0 && d.isAlias(entries[last], frame) {
			entries[last].Function, entries[last].Inlined = frame.Function, frame.Inlined
		} else {
			entries = append(entries, Entry{Frame: frame, Depth: depth, Call: call, First: n == 0})
		}
		call++
	}
	return entries
}

// isAlias reports whether a call that seems to be inlined into another is the same function of the C library.
// Compilers split those and inline the parts again, and the symbol table has them under their public names.
func (d *Dump) isAlias(inner Entry, outer view.Frame) bool {
	a, b := d.Profile.Functions[inner.Function].Symbol, d.Profile.Functions[outer.Function].Symbol
	internal := strings.HasPrefix(a, "__GI_") || strings.HasPrefix(a, "__libc_") || a != b && d.IsSystem(inner.Place, inner.Call)
	return internal && inner.File == outer.File && publicName(a) == publicName(b)
}

// CutNote says why a stack lacks its callers and what would help, or returns "".
func (d *Dump) CutNote(stack model.StackID) string {
	if !d.Cut(stack) {
		return ""
	}
	return "The stack is cut here: " + d.ExplainCut(stack)
}

// ShortPath returns as much of a source file's path as tells it from the dump's others.
func (d *Dump) ShortPath(file string) string { return d.paths[file] }

func shortPaths(p *model.Profile) map[string]string {
	short := map[string]string{}
	for i := range p.Places {
		for _, frame := range p.Places[i].Frames {
			short[frame.File] = ""
		}
	}
	// Compilers spell one file in several ways, such as "./nptl/../sysdeps/a.c".
	owners := map[string]map[string]bool{}
	for file := range short {
		for _, ending := range endings(file) {
			if owners[ending] == nil {
				owners[ending] = map[string]bool{}
			}
			owners[ending][path.Clean(file)] = true
		}
	}
	for file := range short {
		all := endings(file)
		short[file] = file
		if own := slices.IndexFunc(all, func(ending string) bool { return len(owners[ending]) == 1 }); own >= 0 {
			short[file] = all[own]
		}
	}
	return short
}

// endings returns a path's base name, and then that with one folder after another, up to a depth that is ample.
func endings(file string) (all []string) {
	const maxFolders = 16
	if file == "" {
		return nil
	}
	file = path.Clean(file)
	for end := len(file); end > 0 && len(all) < maxFolders; {
		end = strings.LastIndexAny(file[:end], `/\`)
		all = append(all, file[end+1:])
	}
	return all
}

// EntryAt returns a call by its Depth and Call, or the nearest at that depth that is shown.
func (d *Dump) EntryAt(stack model.StackID, depth, call int) (Entry, bool) {
	places := d.Profile.Stacks.Locations(stack)
	if depth < 0 || depth >= len(places) {
		return Entry{}, false
	}
	var frames []view.Frame
	all := d.Profile.Places[places[depth]].Frames
	for n, frame := range all {
		frames = append(frames, view.Frame{Frame: frame, Place: places[depth], Inlined: n < len(all)-1})
	}
	entries := d.appendCalls(nil, depth, frames)
	return entries[max(sort.Search(len(entries), func(n int) bool { return entries[n].Call > call })-1, 0)], true
}
