package match

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/input/identify"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// A Cache keeps what was read from files, so that a later drop does not read them again. It is safe for concurrent use.
type Cache struct {
	scratch source.Scratch

	mu      sync.Mutex
	objects map[string]*Object
	parsed  map[parseKey]any
}

type parseKey struct {
	file *catalog.File
	as   string
}

// NewCache returns an empty cache.
func NewCache(scratch source.Scratch) *Cache {
	return &Cache{scratch: scratch, objects: map[string]*Object{}, parsed: map[parseKey]any{}}
}

// Parse returns what a function makes of a file, calling it once. Failures are not kept.
func Parse[T any](ctx context.Context, c *Cache, f *catalog.File, parse func(context.Context, source.Source) (T, error)) (T, error) {
	var value T
	key := parseKey{f, fmt.Sprintf("%T", value)}
	c.mu.Lock()
	known, ok := c.parsed[key].(T)
	c.mu.Unlock()
	if ok {
		return known, nil
	}
	data, err := f.Open(ctx)
	if err == nil {
		value, err = parse(ctx, data)
	}
	if err == nil {
		c.mu.Lock()
		c.parsed[key] = value
		c.mu.Unlock()
	}
	return value, err
}

func (c *Cache) openELF(ctx context.Context, f *catalog.File) (*elffile.File, error) {
	return Parse(ctx, c, f, func(_ context.Context, data source.Source) (*elffile.File, error) { return elffile.Open(data) })
}

// checksum returns the CRC that .gnu_debuglink uses.
func (c *Cache) checksum(ctx context.Context, f *catalog.File) (uint32, error) {
	return Parse(ctx, c, f, func(ctx context.Context, data source.Source) (uint32, error) {
		const step = 4 << 20
		stream, sum := source.Stream(data, 0, data.Size()), crc32.NewIEEE()
		defer stream.Close()
		for done := int64(0); done < data.Size(); done += step {
			if err := task.Report(ctx, "Checking "+f.Name, done, data.Size()); err != nil {
				return 0, err
			}
			if _, err := io.CopyN(sum, stream, min(step, data.Size()-done)); err != nil {
				return 0, err
			}
		}
		return sum.Sum32(), nil
	})
}

// An Object is the opened files of one build.
type Object struct {
	*object.Object
	finder *finder
}

// Companions returns the dwz and split DWARF files that the object has taken in so far, in order of name.
func (o *Object) Companions() []*catalog.File {
	o.finder.mu.Lock()
	defer o.finder.mu.Unlock()
	return slices.SortedFunc(maps.Keys(o.finder.found), func(a, b *catalog.File) int { return strings.Compare(a.Name, b.Name) })
}

// listKey is equal for equal lists of files.
func listKey(files []*catalog.File) string {
	var key []byte
	for _, f := range files {
		key = fmt.Appendf(key, "%p ", f)
	}
	return string(key)
}

// Object opens the files of one build. The same files give the same Object.
func (l *Library) Object(ctx context.Context, files []*catalog.File) (*Object, error) {
	opened := make([]*elffile.File, len(files))
	for i, f := range files {
		var err error
		if opened[i], err = l.openELF(ctx, f); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	key := listKey(files)
	if l.objects[key] == nil {
		companions := &finder{library: l, found: map[*catalog.File]bool{}}
		l.objects[key] = &Object{object.New(opened, companions, l.scratch), companions}
	}
	return l.objects[key], nil
}

// adopt lets the open objects look for their missing companions in a new library.
func (c *Cache) adopt(library *Library) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.objects {
		o.finder.library = library
	}
}

// Clear forgets everything, and frees the scratch space of inflated sections.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.objects {
		o.Close()
	}
	clear(c.objects)
	clear(c.parsed)
}

// A finder looks in the library for an object's companions.
type finder struct {
	library *Library

	mu    sync.Mutex
	found map[*catalog.File]bool
}

func (f *finder) offer(ctx context.Context, files []*catalog.File, take func(*elffile.File) bool) {
	for _, file := range files {
		if opened, err := f.library.openELF(ctx, file); err == nil && take(opened) {
			f.mu.Lock()
			f.found[file] = true
			f.mu.Unlock()
			return
		}
	}
}

func (f *finder) ByBuildID(ctx context.Context, id string) (found *elffile.File) {
	f.offer(ctx, f.library.byBuildID[comparableID(id)], func(file *elffile.File) bool {
		found = file
		return true
	})
	return found
}

func (f *finder) SplitDWARF(ctx context.Context, name string) iter.Seq[*elffile.File] {
	return func(yield func(*elffile.File) bool) {
		var named, packages, others []*catalog.File
		for _, file := range f.library.byKind[identify.ELF] {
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

// unidentifiedDebugFiles returns the debug files that only a checksum can tie to their program.
func (l *Library) unidentifiedDebugFiles() []*catalog.File {
	return slices.DeleteFunc(slices.Clone(l.byKind[identify.ELF]), func(f *catalog.File) bool {
		return f.ELF.BuildID != "" || f.ELF.Runnable || f.ELF.SplitDWARF
	})
}
