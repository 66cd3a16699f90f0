// Package catalog holds the dropped files and everything inside them, and knows what each is.
//
// An archive is scanned once. Its members are ranges of the dropped file or of streams unpacked from it.
package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/archive"
	"github.com/symdrop/symdrop/internal/files/image"
	"github.com/symdrop/symdrop/internal/files/unpack"
	"github.com/symdrop/symdrop/internal/finding"
)

// An Input is a dropped file.
type Input struct {
	Name string // a path with slashes
	Data source.Source
	// Ticket groups one customer's files. Only a match by build-id crosses tickets.
	Ticket int
}

// StoreTicket is the ticket of the files from a symbol store. They serve every ticket, and are never recordings.
const StoreTicket = -1

// A Catalog is a set of files. One goroutine at a time may add files; all else is safe for concurrent use.
type Catalog struct {
	cache   *unpack.Cache
	limits  limits
	formats Formats
	lastID  uint32

	mu      sync.Mutex
	files   []*File            // sorted by Name
	byGiven map[string][]*drop // by the name that they came under
	owners  map[string]*drop   // by the Name of each file
}

// A drop is an input that the catalog has taken.
type drop struct {
	id     uint32
	ticket atomic.Int64
	given  string
	number int    // among its namesakes, from 1
	name   string // given, with the number
	data   source.Source
	sum    uint32
	summed bool
	whole  unpack.Extent

	scanned *File
	shown   *File       // scanned, or its copy as a layer of an image that was dropped as a folder
	visible image.Paths // what shown was made from
}

// New returns an empty catalog. Unpacked data goes to scratch, in many files of at most 2 MiB.
func New(formats Formats, scratch source.Scratch) *Catalog {
	return newCatalog(formats, scratch, defaultLimits)
}

func newCatalog(formats Formats, scratch source.Scratch, limits limits) *Catalog {
	return &Catalog{
		cache:   unpack.NewCache(scratch, limits.Limits),
		limits:  limits,
		formats: formats,
		byGiven: map[string][]*drop{},
		owners:  map[string]*drop{},
	}
}

// smallArchive is the largest packed file that is scanned beside others. A larger one may use every core by itself,
// and much of the scratch space.
const smallArchive = 4 * mib

// smallStoredZip is the same for a zip whose members seem to be read in place, as a symbol bundle's are.
const smallStoredZip = 32 * mib

// An Archive is a large input that has a name in the catalog, and is listed once it is unpacked.
type Archive struct{ drop *drop }

// Ticket returns that of the archive's input.
func (a Archive) Ticket() int { return int(a.drop.ticket.Load()) }

// Scan identifies the inputs and everything inside them, but for the large archives, which it returns for Unpack.
// An input that is already there, by name, ticket and content, is left out.
//
// Scan fails only if it is cancelled. The inputs that it finished then stay, and the others leave nothing.
func (c *Catalog) Scan(ctx context.Context, inputs []Input, wishes Wishes) (large []Archive, err error) {
	drops, err := c.admit(ctx, inputs)
	if err != nil {
		return nil, err
	}
	var done atomic.Int64
	err = task.Parallel(ctx, len(drops), func(_, i int) (err error) {
		if s := c.newScan(ctx, drops[i], wishes); !s.isLargeArchive() {
			drops[i].scanned, err = s.run()
		}
		if err != nil {
			return err
		}
		return task.Report(ctx, task.Step{Action: finding.Scanning}, done.Add(1), int64(len(drops)))
	})
	c.publish(drops)
	if err != nil {
		return nil, err
	}
	for _, d := range drops {
		if d.scanned == nil {
			large = append(large, Archive{d})
		}
	}
	// A recording is likelier to be in a small one, and it says what to keep of the others.
	slices.SortStableFunc(large, func(a, b Archive) int { return cmp.Compare(a.drop.data.Size(), b.drop.data.Size()) })
	return large, nil
}

// Unpack is Scan for a large archive. It must come before the next Scan.
func (c *Catalog) Unpack(ctx context.Context, a Archive, wishes Wishes) (err error) {
	s := c.newScan(ctx, a.drop, wishes)
	s.follow(a.drop.name, a.drop.whole)
	a.drop.scanned, err = s.run()
	c.publish([]*drop{a.drop})
	return err
}

func (s *scan) isLargeArchive() bool {
	if s.drop.data.Size() <= smallArchive {
		return false
	}
	head, _ := s.head(s.drop.whole) // a failure shows when it is scanned
	return archive.Detect(head) != nil && (s.drop.data.Size() > smallStoredZip || !archive.StartsStored(head))
}

// publish lists those of the drops that have been scanned.
func (c *Catalog) publish(drops []*drop) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.list(drops)
}

func (c *Catalog) list(drops []*drop) {
	var added []*File
	repeats := map[string]int{}
	restack := false
	for _, d := range drops {
		if d.scanned == nil {
			continue
		}
		// A tar may hold one path twice, and a folder may be named as an archive is.
		for f := range d.scanned.all() {
			for wanted := f.Name; c.owners[f.Name] != nil; f.Name = numbered(wanted, repeats[wanted]+1) {
				repeats[wanted]++
			}
			c.owners[f.Name] = d
			added = append(added, f)
		}
		d.shown = d.scanned
		c.byGiven[d.given] = append(c.byGiven[d.given], d)
		restack = restack || d.mayBeInImage()
	}
	c.insert(added)
	if restack {
		c.restack()
	}
}

// insert merges files into the sorted list, from its end.
func (c *Catalog) insert(added []*File) {
	byName := func(a, b *File) int { return strings.Compare(a.Name, b.Name) }
	slices.SortFunc(added, byName)
	end := len(c.files)
	c.files = append(c.files, added...)
	for i, f := range slices.Backward(added) {
		at, _ := slices.BinarySearchFunc(c.files[:end], f, byName)
		copy(c.files[at+i+1:], c.files[at:end])
		c.files[at+i], end = f, at
	}
}

// Files returns every file, archives and their members included, sorted by Name.
func (c *Catalog) Files() []*File {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.files)
}

// Prepare extracts those of the files that are not at hand, in one pass for each dropped file.
// Opening them one by one might decode an archive once for each. If one fails, the others are still extracted.
func (c *Catalog) Prepare(ctx context.Context, files []*File) error {
	sorted := slices.SortedFunc(slices.Values(files), func(a, b *File) int { return cmp.Compare(a.ID(), b.ID()) })
	return c.cache.Prepare(ctx, contents(sorted), unpack.Needed)
}

func contents(files []*File) []unpack.Extent {
	extents := make([]unpack.Extent, len(files))
	for i, f := range files {
		extents[i] = f.content
	}
	return extents
}

// Remove takes out the dropped files of these Names, with their members. Any other name is ignored.
func (c *Catalog) Remove(names ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	gone := map[*drop]bool{}
	var extents []unpack.Extent
	restack := false
	for _, name := range names {
		d := c.owners[name]
		if d == nil || d.scanned.Name != name {
			continue
		}
		c.disown(d)
		gone[d], extents, restack = true, append(extents, d.whole), restack || d.mayBeInImage()
	}
	c.cache.Remove(extents...)
	c.files = slices.DeleteFunc(c.files, func(f *File) bool { return gone[f.drop] })
	if restack {
		c.restack()
	}
}

func (c *Catalog) disown(d *drop) {
	for f := range d.scanned.all() {
		delete(c.owners, f.Name)
	}
	c.byGiven[d.given] = slices.DeleteFunc(slices.Clone(c.byGiven[d.given]), func(other *drop) bool { return other == d })
}

// Join moves the files of one ticket into another.
func (c *Catalog) Join(from, to int) {
	for _, f := range c.Files() {
		f.drop.ticket.CompareAndSwap(int64(from), int64(to))
	}
}

// Close removes every file and frees the scratch space. The inputs' sources are the caller's to close.
func (c *Catalog) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cache.Remove(contents(c.files)...)
	c.files = nil
	clear(c.byGiven)
	clear(c.owners)
	return nil
}
