// Package match decides which dropped files belong to which module of a recording.
package match

import (
	"context"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/input/identify"
)

// A Library is an index of the catalog at one moment.
type Library struct {
	*Cache
	byName    map[string]*catalog.File
	byKind    map[identify.Kind][]*catalog.File
	byBuildID map[string][]*catalog.File
	byBase    map[string][]*catalog.File // ELF files and zips, under every base name that they have
	members   map[*catalog.File][]*catalog.File
	prepare   func(context.Context, []*catalog.File) error
}

// NewLibrary indexes a catalog's files. The cache carries opened files over from earlier libraries.
func NewLibrary(files *catalog.Catalog, cache *Cache) *Library {
	l := &Library{
		Cache: cache, prepare: files.Prepare,
		byName: map[string]*catalog.File{}, byKind: map[identify.Kind][]*catalog.File{}, byBuildID: map[string][]*catalog.File{},
		byBase: map[string][]*catalog.File{}, members: map[*catalog.File][]*catalog.File{},
	}
	for _, f := range files.Files() {
		l.byName[f.Name] = f
		if f.Archive != "" {
			l.byBase[f.Base] = append(l.byBase[f.Base], f)
		}
		if f.Format == nil || f.Format.Kind == identify.ELF && f.ELF == nil {
			continue
		}
		l.byKind[f.Format.Kind] = append(l.byKind[f.Format.Kind], f)
		if f.ELF == nil {
			continue
		}
		for _, id := range buildIDsOf(f) {
			l.byBuildID[id] = append(l.byBuildID[id], f)
		}
		for _, name := range baseNamesOf(f) {
			l.byBase[name] = append(l.byBase[name], f)
		}
		if f.Stored {
			l.members[f.Parent] = append(l.members[f.Parent], f)
		}
	}
	cache.adopt(l)
	return l
}

// File returns the file of a name, or nil.
func (l *Library) File(name string) *catalog.File { return l.byName[name] }

// OfKind returns the files of a kind, in order of name.
func (l *Library) OfKind(kind identify.Kind) []*catalog.File { return l.byKind[kind] }

// Prepare unpacks files that lie in archives, in one pass over each.
func (l *Library) Prepare(ctx context.Context, files []*catalog.File) error {
	return l.prepare(ctx, files)
}

// comparableID returns a build-id in the form in which a recording's and a file's are equal:
// perf keeps 20 bytes, cutting longer ids and padding shorter ones with zeros.
func comparableID(id string) string {
	if strings.Trim(id, "0123456789abcdef") != "" { // one of Go's
		return id
	}
	id = id[:min(len(id), 40)]
	for len(id) > 2 && strings.HasSuffix(id, "00") {
		id = id[:len(id)-2]
	}
	return id
}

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
	case f.ELF.SplitDWARF:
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
