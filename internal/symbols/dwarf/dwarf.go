// Package dwarf finds the functions, inlined calls and lines at addresses, in DWARF 2 to 5. Its Reader reads variables.
//
// It works in batches. A lookup assigns its addresses to units, reads those units in file order, and decodes in
// each only what the addresses need. What a unit refers to elsewhere is gathered and read in later sweeps, so no
// section is read at random. Between lookups only the index of units is kept, unless KeepUnits is called.
package dwarf

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
)

// A File supplies the sections of one file. It must be comparable, and safe for concurrent use.
type File interface {
	Order() cursor.Order
	// Section returns a section's contents, inflated and relocated. They are empty if there is no such section.
	Section(ctx context.Context, name string) (source.Source, error)
}

// A Program is what the debug information describes.
type Program interface {
	// InCode tells real code from functions that the linker discarded, which it leaves at 0 or -1.
	InCode(address uint64) bool
	// Supplement returns the dwz or other supplementary file, or nil.
	Supplement(ctx context.Context) File
	// SplitFiles yields all the .dwo and .dwp files at hand, the likeliest for that name first.
	SplitFiles(ctx context.Context, name string) iter.Seq[File]
}

// Data is the debug information of one program. It is safe for concurrent use, and serves one call at a time.
type Data struct {
	source  File
	program Program

	busy             sync.Mutex
	main, supplement *file
	claims           []claim
	claimed          atomic.Int64 // how many claims units have made
	splits           splitUnits
	indexesPassing   bool       // see IndexPassingUnits
	kept             *keptUnits // nil without KeepUnits

	findings sync.Mutex
	damage   error
	missing  map[string]bool
}

// New returns the debug information in a file. It reads nothing yet.
func New(f File, program Program) *Data {
	return &Data{source: f, program: program, missing: map[string]bool{}}
}

// Damage returns one of the faults that lookups have met, or nil. A fault costs only the unit that it is in.
func (d *Data) Damage() error {
	d.findings.Lock()
	defer d.findings.Unlock()
	return d.damage
}

// MissingSplitFiles returns the sorted names of the .dwo files that lookups needed and did not get.
func (d *Data) MissingSplitFiles() []string {
	d.findings.Lock()
	defer d.findings.Unlock()
	return slices.Sorted(maps.Keys(d.missing))
}

// tolerate records a fault in the data, and returns an error only if the work is cancelled.
func (d *Data) tolerate(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	d.findings.Lock()
	defer d.findings.Unlock()
	if d.damage == nil || err.Error() < d.damage.Error() { // the same one, whichever worker is first
		d.damage = err
	}
	return nil
}

func (d *Data) setMissing(name string, missing bool) {
	d.findings.Lock()
	defer d.findings.Unlock()
	if missing {
		d.missing[name] = true
	} else {
		delete(d.missing, name)
	}
}

// A file is the sections of one File, and what is known about where its units are.
type file struct {
	source File
	order  cursor.Order

	info, abbrev, str, strOffsets, rnglists *section
	line, lineStr, addr, ranges, aranges    *section // not in split files
	index                                   *section // only in a .dwp

	all []*section

	starts  []uint64        // sorted offsets at which units are known to start; others may lie between
	seen    map[uint64]bool // the starts whose unit has been read far enough to know its end and its ranges
	allSeen bool
}

func (d *Data) openFile(ctx context.Context, from File, split bool) (*file, error) {
	f := &file{source: from, order: from.Order(), starts: []uint64{0}, seen: map[uint64]bool{}}
	var present []*section
	declare := func(name string, wanted bool) *section {
		s := newSection(name, f.order)
		if f.all = append(f.all, s); wanted {
			present = append(present, s)
		}
		return s
	}
	suffix := ""
	if split {
		suffix = ".dwo"
	}
	f.info, f.str = declare(".debug_info"+suffix, true), declare(".debug_str"+suffix, true)
	f.abbrev, f.strOffsets = declare(".debug_abbrev"+suffix, true), declare(".debug_str_offsets"+suffix, true)
	f.rnglists = declare(".debug_rnglists"+suffix, true)
	f.line, f.lineStr = declare(".debug_line", !split), declare(".debug_line_str", !split)
	f.addr, f.ranges = declare(".debug_addr", !split), declare(".debug_ranges", !split)
	f.aranges, f.index = declare(".debug_aranges", !split), declare(".debug_cu_index", split)
	return f, task.Overlap(ctx, len(present), func(i int) error {
		contents, err := from.Section(ctx, present[i].name)
		if err == nil {
			present[i].src, present[i].size = contents, uint64(contents.Size())
		}
		return d.tolerate(ctx, err)
	})
}

func (f *file) size() (total uint64) {
	for _, s := range f.all {
		total += s.size
	}
	return total
}

// release drops what was read. It accepts a nil file.
func (f *file) release() {
	if f != nil {
		for _, s := range f.all {
			s.release()
		}
	}
}

// open does what has not been done yet, so that a cancelled call or a late companion costs nothing later.
func (d *Data) open(ctx context.Context) error {
	if d.main == nil {
		f, err := d.openFile(ctx, d.source, false)
		if err != nil {
			return err
		}
		if err := d.tolerate(ctx, d.readAranges(ctx, f)); err != nil {
			return err
		}
		d.main = f
	}
	if d.supplement == nil {
		if from := d.program.Supplement(ctx); from != nil {
			f, err := d.openFile(ctx, from, false)
			if err != nil {
				return err
			}
			d.supplement = f
		}
	}
	return ctx.Err()
}

// release ends a call.
func (d *Data) release() {
	d.main.release()
	d.supplement.release()
	d.splits.release()
}
