// Package match alone decides what a module is and which dropped files fit it.
//
// A Library indexes the files. A Matcher answers for one recording, to its reader and to naming alike.
// A Binding holds those answers for every sampled module, in the profile that is being made.
package match

import (
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
)

// A Library is an index of the catalog at one moment.
type Library struct {
	*Cache
	catalog   *catalog.Catalog
	byID      map[catalog.ID]*catalog.File
	byName    map[string]*catalog.File
	byBuildID map[string][]*catalog.File
	members   map[catalog.ID][]*catalog.File // the ELF files that lie uncompressed in each zip

	scope
	tickets map[int]scope
}

// A scope is the files that may match without a build-id: those of one ticket, or all.
type scope struct {
	byKind       map[catalog.Kind][]*catalog.File
	byBase       map[string][]*catalog.File // ELF files, under every base name that they have
	archives     map[string][]*catalog.File
	unidentified []*catalog.File // the ELF files without a build-id, which a checksum may tie to a module
}

func (s scope) add(f *catalog.File) scope {
	if s.byKind == nil {
		s = scope{byKind: map[catalog.Kind][]*catalog.File{}, byBase: map[string][]*catalog.File{}, archives: map[string][]*catalog.File{}}
	}
	if f.Format != nil && (f.ELF != nil || !f.Is(catalog.ELF)) {
		s.byKind[f.Format.Kind] = append(s.byKind[f.Format.Kind], f)
	}
	for _, name := range baseNamesOf(f) {
		s.byBase[name] = append(s.byBase[name], f)
	}
	if f.Archive != "" {
		s.archives[f.Base] = append(s.archives[f.Base], f)
	} else if e := f.ELF; e != nil && e.BuildID == "" && !e.SplitDWARF {
		s.unidentified = append(s.unidentified, f)
	}
	return s
}

// NewLibrary indexes a catalog's files. The cache carries opened files over from earlier libraries.
func NewLibrary(files *catalog.Catalog, cache *Cache) *Library {
	l := &Library{
		Cache: cache, catalog: files, byID: map[catalog.ID]*catalog.File{}, byName: map[string]*catalog.File{},
		byBuildID: map[string][]*catalog.File{}, members: map[catalog.ID][]*catalog.File{}, tickets: map[int]scope{},
	}
	var shared []*catalog.File
	for _, f := range files.Files() {
		if f.Ticket() == catalog.StoreTicket {
			shared = append(shared, f)
		}
		l.byID[f.ID()], l.byName[f.Name] = f, f
		l.scope, l.tickets[f.Ticket()] = l.add(f), l.tickets[f.Ticket()].add(f)
		if f.ELF == nil {
			continue
		}
		for _, id := range buildIDsOf(f) {
			l.byBuildID[id] = append(l.byBuildID[id], f)
		}
		if f.Stored {
			l.members[f.Parent.ID()] = append(l.members[f.Parent.ID()], f)
		}
	}
	for ticket := range l.tickets {
		for i := 0; i < len(shared) && ticket != catalog.StoreTicket; i++ {
			l.tickets[ticket] = l.tickets[ticket].add(shared[i])
		}
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.library = l
	return l
}

// Ticket returns the library as one ticket's recordings see it: the files of other tickets match only by build-id.
// Those of stores count as its own.
func (l *Library) Ticket(ticket int) *Library {
	own := *l
	own.scope = l.tickets[ticket]
	return &own
}

// ByID returns the file with an id, or nil.
func (l *Library) ByID(id catalog.ID) *catalog.File { return l.byID[id] }

// File returns the file of a name, or nil.
func (l *Library) File(name string) *catalog.File { return l.byName[name] }

// OfKind returns the files of a kind, in order of name.
func (l *Library) OfKind(kind catalog.Kind) []*catalog.File { return l.byKind[kind] }

func buildIDsOf(f *catalog.File) []string {
	var ids []string
	if f.ELF.BuildID != "" {
		ids = append(ids, comparableID(f.ELF.BuildID))
	}
	if id := f.ELF.GoBuildID; id != "" { // some profilers write it in hex
		ids = append(ids, id, comparableID(hex.EncodeToString([]byte(id))))
	}
	return ids
}

// The names under which files are found by what they are.
const (
	kernelName       = "/vmlinux"
	vdsoName         = "/vdso"
	kernelModuleName = "/ko/"
	sonameName       = "/soname/"
)

func baseNamesOf(f *catalog.File) []string {
	switch {
	case f.ELF == nil || f.ELF.SplitDWARF:
		return nil
	case f.ELF.Kernel:
		return []string{kernelName}
	case f.ELF.KernelModule != "":
		return []string{kernelModuleName + strings.ReplaceAll(f.ELF.KernelModule, "-", "_")}
	case strings.HasPrefix(f.ELF.Soname, "linux-vdso") || strings.HasPrefix(f.ELF.Soname, "linux-gate"):
		return []string{vdsoName}
	}
	names := []string{f.Base}
	for _, link := range f.Links {
		names = append(names, path.Base(link))
	}
	if stem := strings.TrimSuffix(strings.TrimSuffix(f.Base, ".debug"), ".dbg"); !f.ELF.Runnable {
		names = append(names, stem)
	}
	if f.Base == f.ELF.Soname { // copied through its link, so the recording has it under a longer name
		names = append(names, sonameName+f.Base)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
