package match

import (
	"context"
	"hash/crc32"
	"io"
	"sync"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/jit"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// A Cache keeps what was read from files, so that a later drop does not read them again. It is safe for concurrent use.
type Cache struct {
	scratch source.Scratch

	mu      sync.Mutex
	library *Library           // the latest, in which open objects look for their companions
	objects map[string]*Object // by the ids of their files

	elfFiles    memo[*elffile.File]
	checksums   memo[uint32]
	textHashes  memo[string]
	collected   memo[collectedCopies]
	symbolLists memo[*procfs.SymbolList]
	moduleLists memo[procfs.ModuleList]
	jitTables   memo[*jit.Table]
}

// NewCache returns an empty cache.
func NewCache(scratch source.Scratch) *Cache {
	return &Cache{scratch: scratch, objects: map[string]*Object{}}
}

// Close frees the scratch space of inflated sections. The cache's objects are of no more use.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.objects {
		o.Close()
	}
	clear(c.objects)
}

// A memo has what one parser made of each file. Failures are not kept.
type memo[T any] struct{ byFile sync.Map }

type memoEntry[T any] struct {
	sync.Mutex // held while the file is parsed
	value      T
	known      bool
}

func (m *memo[T]) get(ctx context.Context, f *catalog.File, parse func(context.Context, source.Source) (T, error)) (value T, err error) {
	stored, _ := m.byFile.LoadOrStore(f.ID(), &memoEntry[T]{})
	entry := stored.(*memoEntry[T])
	entry.Lock()
	defer entry.Unlock()
	if entry.known {
		return entry.value, nil
	}
	data, err := f.Open(ctx)
	if err == nil {
		value, err = parse(ctx, data)
	}
	entry.value, entry.known = value, err == nil
	return value, err
}

// SymbolList reads a kallsyms or System.map.
func (c *Cache) SymbolList(ctx context.Context, f *catalog.File) (*procfs.SymbolList, error) {
	return c.symbolLists.get(ctx, f, procfs.ReadSymbols)
}

// ModuleList reads a copy of /proc/modules.
func (c *Cache) ModuleList(ctx context.Context, f *catalog.File) (procfs.ModuleList, error) {
	return c.moduleLists.get(ctx, f, procfs.ReadModules)
}

func (c *Cache) jitTable(ctx context.Context, f *catalog.File) (*jit.Table, error) {
	if f.Is(catalog.JITDump) {
		return c.jitTables.get(ctx, f, jit.ReadDump)
	}
	return c.jitTables.get(ctx, f, jit.ReadMap)
}

func (c *Cache) openELF(ctx context.Context, f *catalog.File) (*elffile.File, error) {
	return c.elfFiles.get(ctx, f, func(ctx context.Context, data source.Source) (*elffile.File, error) {
		opened, err := elffile.Open(data)
		if _, isPacked := data.(source.Prefetcher); err == nil && isPacked {
			var tables []source.Range
			for _, name := range lookupTables {
				if s := opened.Section(name); s.HasData() {
					tables = append(tables, source.Range{Offset: int64(s.Offset), Size: int64(s.Size)})
				}
			}
			if s := opened.Section(".debug_info"); s.HasData() {
				tables = append(tables, source.Range{Offset: int64(s.Offset), Size: min(int64(s.Size), firstUnits)})
			}
			source.Prefetch(ctx, data, tables...)
		}
		return opened, err
	})
}

// lookupTables are the sections that nearly every lookup reads all over.
var lookupTables = []string{".symtab", ".strtab", ".debug_aranges", ".debug_abbrev", ".debug_line", ".debug_line_str", ".debug_str", ".debug_rnglists"}

// firstUnits is the start of .debug_info that comes with those. Its block is begun for .debug_aranges anyway,
// and in a kernel it has the entry code and the scheduler, which are in most stacks.
const firstUnits = 16 << 20

// checksum returns the CRC that .gnu_debuglink uses.
func (c *Cache) checksum(ctx context.Context, f *catalog.File) (uint32, error) {
	return c.checksums.get(ctx, f, func(ctx context.Context, data source.Source) (uint32, error) {
		const step = 4 << 20
		stream, sum := source.Stream(data, 0, data.Size()), crc32.NewIEEE()
		defer stream.Close()
		for done := int64(0); done < data.Size(); done += step {
			if err := task.Report(ctx, task.Step{Action: finding.Checking, File: f.Name}, done, data.Size()); err != nil {
				return 0, err
			}
			if _, err := io.CopyN(sum, stream, min(step, data.Size()-done)); err != nil {
				return 0, err
			}
		}
		return sum.Sum32(), nil
	})
}

// sameContent reports whether one file is a copy of another.
func (c *Cache) sameContent(ctx context.Context, a, b *catalog.File) bool {
	if a.ID() == b.ID() || a.Size != b.Size {
		return a.ID() == b.ID()
	}
	sumA, errA := c.checksum(ctx, a)
	sumB, errB := c.checksum(ctx, b)
	return errA == nil && errB == nil && sumA == sumB
}
