// Package store searches a large folder of symbol files for only those that a recording needs.
//
// It goes straight to a file where a build-id or a path says where that is. For the rest it reads the head of each
// file once, and keeps what it learned in an index.
package store

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/match"
)

// A Folder is a tree of files. Its paths are relative and have slashes; its root is ".".
type Folder interface {
	// List returns what is in a folder, or as much of it as can be read. It leaves out links to folders.
	List(folder string) []Entry
	// Stat returns the entry at a path.
	Stat(path string) (Entry, bool)
}

// An Entry is a file or a folder.
type Entry struct {
	Path string
	Data source.Source // nil for a folder
	Time int64         // of its last change
}

// A Store is a folder that is searched for symbol files, and never for recordings. It is for one goroutine.
type Store struct {
	name    string
	folder  Folder
	keeper  Keeper
	scratch source.Scratch

	trees  []string            // the folders that have files by build-id
	byKey  map[string][]string // the indexed files under each of their keys; nil until the folder has been walked
	index  Index
	taken  map[string]bool // files
	sought map[string]bool // keys
}

// New returns a store. Its files are listed under the name. The keeper may be nil.
func New(name string, folder Folder, keeper Keeper, scratch source.Scratch) *Store {
	return &Store{
		name: name, folder: folder, keeper: keeper, scratch: scratch, trees: usualTrees,
		index: Index{}, taken: map[string]bool{}, sought: map[string]bool{},
	}
}

// usualTrees are where files lie by build-id: in a sysroot, a home folder, or the store itself.
var usualTrees = []string{".", ".build-id", "usr/lib/debug/.build-id", "lib/debug/.build-id", "debug/.build-id", ".debug/.build-id", "debuginfod_client"}

// pathsFor returns where a tree has the files of a build: as gdb, perf and debuginfod lay them out.
func pathsFor(tree, id string) (paths []string) {
	if len(id) < 8 || !isHex(id) {
		return nil
	}
	split := path.Join(tree, id[:2], id[2:])
	paths = append(paths, split+".debug", split, path.Join(tree, id, "debuginfo"), path.Join(tree, id, "executable"))
	for _, name := range []string{"debug", "elf", "vdso", "kallsyms"} {
		paths = append(paths, split+"/"+name)
	}
	return paths
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

// maxNamesakes is how many files are taken for one name or build-id.
const maxNamesakes = 32

// A search gathers files for some wants.
type search struct {
	*Store
	ctx    context.Context
	inputs []catalog.Input
}

// Find returns the files that may serve the wants, but none that it has returned before. It fails only if it is cancelled.
func (s *Store) Find(ctx context.Context, wants []match.Want) ([]catalog.Input, error) {
	wants = slices.DeleteFunc(slices.Clone(wants), func(w match.Want) bool { return s.sought[w.String()] })
	taken := maps.Clone(s.taken)
	found := search{Store: s, ctx: ctx}
	open := slices.DeleteFunc(slices.Clone(wants), found.straight)
	if len(open) > 0 && s.byKey == nil {
		s.walk(ctx)
	}
	if err := ctx.Err(); err != nil {
		s.taken = taken
		return nil, err
	}
	for _, w := range open {
		found.indexed(w)
	}
	for _, w := range wants {
		s.sought[w.String()] = true
	}
	return found.inputs, nil
}

// straight looks where the want's build-id and paths lead, and reports whether that settles it.
func (s *search) straight(w match.Want) bool {
	var paths []string
	for _, tree := range s.trees {
		paths = append(paths, pathsFor(tree, w.BuildID)...)
	}
	for _, name := range append(paths, w.Paths...) {
		entry, ok := s.folder.Stat(name)
		if !ok || entry.Data == nil {
			continue
		}
		facts := s.describe(s.ctx, entry)
		if !facts.hasAny(w.Keys) && !facts.IsSymbolList { // where a list lies is all that tells its build
			continue
		}
		s.take(entry)
		if w.BuildID == "" && facts.BuildID != "" && !facts.Lines {
			facts.Lines = s.straight(match.WantDebugFile(facts.BuildID))
		}
		if w.Lines, w.Code = w.Lines && !facts.Lines, w.Code && !facts.Code; !w.Lines && !w.Code {
			return true
		}
	}
	return false
}

// indexed takes what the index has for a want: those whose paths have its hint, if any do.
func (s *search) indexed(w match.Want) {
	if s.straight(w) { // the walk may have found more trees
		return
	}
	var paths []string
	for _, key := range w.Keys {
		paths = append(paths, s.byKey[key]...)
	}
	lacksHint := func(name string) bool { return !strings.Contains("/"+name, w.Hint) }
	if hinted := slices.DeleteFunc(slices.Clone(paths), lacksHint); len(hinted) > 0 && w.BuildID == "" {
		paths = hinted
	}
	slices.SortStableFunc(paths, func(a, b string) int { // an archive is dear, so it comes last
		return cmp.Or(match.Score(s.index[a].IsArchive)-match.Score(s.index[b].IsArchive), strings.Compare(a, b))
	})
	paths = slices.Compact(paths)
	for _, name := range paths[:min(len(paths), maxNamesakes)] {
		entry, ok := s.folder.Stat(name)
		if !ok {
			continue
		}
		s.take(entry)
		facts := s.index[name]
		if w.BuildID == "" {
			if facts.BuildID != "" && !facts.Lines {
				s.indexed(match.WantDebugFile(facts.BuildID))
			}
		} else if w.Lines, w.Code = w.Lines && !facts.Lines, w.Code && !facts.Code; !w.Lines && !w.Code {
			return
		}
	}
}

func (s *search) take(entry Entry) {
	if !s.taken[entry.Path] {
		s.taken[entry.Path], s.inputs = true, append(s.inputs, s.input(entry))
	}
}

func (s *Store) input(entry Entry) catalog.Input {
	return catalog.Input{Name: path.Join(s.name, entry.Path), Data: entry.Data, Ticket: catalog.StoreTicket}
}
