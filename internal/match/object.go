package match

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// An Object is the opened files of one build.
type Object struct {
	*object.Object
	finder *finder
}

// Companions returns the dwz and split DWARF files that the object has taken in so far, in order of name.
func (o *Object) Companions() []*catalog.File {
	o.finder.mu.Lock()
	defer o.finder.mu.Unlock()
	return slices.SortedFunc(maps.Values(o.finder.found), func(a, b *catalog.File) int { return strings.Compare(a.Name, b.Name) })
}

// Object opens the files of one build. The same files give the same Object.
func (c *Cache) Object(ctx context.Context, files []*catalog.File) (*Object, error) {
	key := fmt.Sprint(catalog.IDs(files))
	c.mu.Lock()
	known := c.objects[key]
	c.mu.Unlock()
	if known != nil {
		return known, nil
	}
	opened, err := c.OpenAlone(ctx, files)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.objects[key] = cmp.Or(c.objects[key], opened)
	return c.objects[key], nil
}

// OpenAlone opens a build's files without keeping them. Close it.
func (c *Cache) OpenAlone(ctx context.Context, files []*catalog.File) (*Object, error) {
	opened := make([]*elffile.File, len(files))
	for i, f := range files {
		var err error
		if opened[i], err = c.openELF(ctx, f); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	companions := &finder{cache: c, found: map[catalog.ID]*catalog.File{}}
	return &Object{object.New(opened, companions, c.scratch), companions}, nil
}

// A finder looks for an object's companions. Their ids decide, so they may come from any ticket.
type finder struct {
	cache *Cache

	mu    sync.Mutex
	found map[catalog.ID]*catalog.File
}

func (f *finder) library() *Library {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	return f.cache.library
}

func (f *finder) offer(ctx context.Context, files []*catalog.File, take func(*elffile.File) bool) {
	for _, file := range files {
		if opened, err := f.cache.openELF(ctx, file); err == nil && take(opened) {
			f.mu.Lock()
			f.found[file.ID()] = file
			f.mu.Unlock()
			return
		}
	}
}

func (f *finder) ByBuildID(ctx context.Context, id string) (found *elffile.File) {
	f.offer(ctx, f.library().byBuildID[comparableID(id)], func(file *elffile.File) bool {
		found = file
		return true
	})
	return found
}

func (f *finder) SplitDWARF(ctx context.Context, name string) iter.Seq[*elffile.File] {
	return func(yield func(*elffile.File) bool) {
		var named, packages, others []*catalog.File
		for _, file := range f.library().OfKind(catalog.ELF) {
			switch {
			case !file.ELF.SplitDWARF:
			case file.Base == path.Base(name):
				named = append(named, file)
			case path.Ext(file.Base) == ".dwp":
				packages = append(packages, file)
			default:
				others = append(others, file)
			}
		}
		f.offer(ctx, slices.Concat(named, packages, others), func(file *elffile.File) bool { return !yield(file) })
	}
}
