package dwarf

import (
	"context"
	"math"
	"slices"
	"sort"
)

const (
	// maxKeptLookup is the most addresses that count as a small lookup, such as those of one stack.
	maxKeptLookup = 64
	// maxKeptRuns bounds the kept units to about 64 MiB.
	maxKeptRuns = 2 << 20
)

// keptUnits serves many small lookups. It decodes a unit for all its addresses at once, and keeps the most recently used.
type keptUnits struct {
	pass   *pass   // for its buffers
	owners []claim // the best claim on each address: sorted, and without overlaps
	claims int     // how many claims the owners were made from

	units map[uint64]*keptUnit // by offset
	runs  int
	clock uint64
}

// A keptUnit is the answers for each run of addresses in which neither the line nor the frames change.
type keptUnit struct {
	starts []uint64
	answers
	used uint64
}

// KeepUnits makes small lookups keep the units that they decode, for a caller that asks for one address at a time.
// The program's companion files must not change afterwards.
func (d *Data) KeepUnits() {
	d.busy.Lock()
	defer d.busy.Unlock()
	d.kept = &keptUnits{}
}

// lookUpKept is Lookup through the kept units.
func (d *Data) lookUpKept(ctx context.Context, l *lookup) error {
	k := d.kept
	if k.pass == nil {
		if err := d.open(ctx); err != nil {
			return err
		}
		k.pass, k.units = d.newPass(0), map[uint64]*keptUnit{}
	}
	l.pass = k.pass
	err := l.run(ctx, l.searchKept)
	if err != nil {
		*k = keptUnits{} // the newest units may lack names
	}
	return err
}

func (l *lookup) searchKept(ctx context.Context, taken []bool) error {
	k := l.kept
	if k.claims != len(l.claims) {
		k.owners, k.claims = l.owners(), len(l.claims)
	}
	for i, address := range l.addresses {
		at := sort.Search(len(k.owners), func(at int) bool { return k.owners[at].end > address })
		if taken[i] || at == len(k.owners) || k.owners[at].start > address {
			continue
		}
		taken[i] = true
		u := k.units[k.owners[at].unit]
		if u == nil {
			var err error
			if u, err = l.decodeWhole(ctx, k.owners[at].unit); err != nil {
				return err
			}
			k.add(k.owners[at].unit, u)
		}
		k.clock++
		u.used = k.clock
		if run := sort.Search(len(u.starts), func(run int) bool { return u.starts[run] > address }) - 1; run >= 0 {
			l.collect(answers{u.frames, u.innermost[run : run+1], u.rows[run : run+1], u.path}, []int32{int32(i)})
		}
	}
	return nil
}

// owners flattens the claims.
func (d *Data) owners() (owners []claim) {
	edges := make([]uint64, 0, 2*len(d.claims))
	for _, c := range d.claims {
		edges = append(edges, c.start, c.end)
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	units, taken := make([]uint64, len(edges)), make([]bool, len(edges))
	for _, b := range d.assign(edges, taken) {
		for _, i := range b.indexes {
			units[i] = b.unit
		}
	}
	for i, unit := range units {
		if taken[i] {
			owners = append(owners, claim{span{edges[i], edges[i+1]}, unit})
		}
	}
	return owners
}

// decodeWhole looks up the start of every run in a unit. A damaged unit is kept too, with no runs.
func (l *lookup) decodeWhole(ctx context.Context, offset uint64) (*keptUnit, error) {
	kept := &keptUnit{}
	l.fund(maxKeptRuns)
	return kept, l.sweep(ctx, l.main, []span{l.main.extentAt(offset)}, func(w *worker, _ int) error {
		var starts []uint64
		found, err := w.find(ctx, offset, func(u, full *unit) []uint64 {
			starts = w.runStarts(u, full)
			return starts
		})
		if found.path != nil {
			kept.starts, kept.answers = starts, found.detached(len(w.lines.files))
		}
		return err
	})
}

// runStarts returns every address at which a unit's line or frames may change.
func (w *worker) runStarts(u, full *unit) []uint64 {
	nowhere := []uint64{math.MaxUint64} // no function holds it, so the walk does not end early
	w.edges, w.listing = w.edges[:0], true
	w.lines.find(u, nil, nil)
	lineErr := u.err // the search itself meets it again, and still gives the functions
	if u.err = nil; lineErr != nil {
		w.edges = w.edges[:0]
	}
	slices.Sort(w.edges)
	rows := slices.Compact(w.edges)
	w.edges = rows
	w.functions.find(full, nowhere)
	w.listing = false

	// Nearly all the edges of functions are those of rows as well.
	others := slices.DeleteFunc(w.edges[len(rows):], func(edge uint64) bool {
		_, known := slices.BinarySearch(rows, edge)
		return known
	})
	slices.Sort(others)
	starts := make([]uint64, 0, len(rows)+len(others))
	for _, edge := range slices.Compact(others) {
		before, _ := slices.BinarySearch(rows, edge)
		starts, rows = append(append(starts, rows[:before]...), edge), rows[before:]
	}
	return append(starts, rows...)
}

// detached copies answers out of their worker's buffers.
func (a answers) detached(files int) answers {
	paths := make([]string, files)
	read := func(file uint32) {
		if int64(file) < int64(files) && paths[file] == "" {
			paths[file] = a.path(file)
		}
	}
	for _, r := range a.rows {
		if r.found {
			read(r.file)
		}
	}
	for _, f := range a.frames {
		if f.parent != noFrame {
			read(f.callFile)
		}
	}
	return answers{slices.Clone(a.frames), slices.Clone(a.innermost), slices.Clone(a.rows), func(file uint32) string {
		if int64(file) < int64(files) {
			return paths[file]
		}
		return ""
	}}
}

func (k *keptUnits) add(offset uint64, u *keptUnit) {
	for k.runs += len(u.starts); k.runs > maxKeptRuns && len(k.units) > 0; {
		var oldest uint64
		used := uint64(math.MaxUint64)
		for at, other := range k.units {
			if other.used < used {
				oldest, used = at, other.used
			}
		}
		k.runs -= len(k.units[oldest].starts)
		delete(k.units, oldest)
	}
	k.units[offset] = u
}

// list notes an edge of a run. The limit stops many entries that share one long range list.
func (w *worker) list(u *unit, edge uint64) {
	if n := len(w.edges); n > 4*maxKeptRuns {
		u.fail(errOverBudget)
	} else if n == 0 || w.edges[n-1] != edge {
		w.edges = append(w.edges, edge)
	}
}
