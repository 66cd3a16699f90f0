package dwarf

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
)

// A claim says that a unit describes some code.
type claim struct {
	span
	unit uint64
}

// maxClaims bounds the index, since any number of units can share one long range list.
const maxClaims = 8 << 20

var errManyClaims = fmt.Errorf("its units list more than %d ranges of code", maxClaims)

// readAranges starts the index from the compiler's own. Clang writes none unless asked, so in a program that mixes
// compilers it is incomplete.
func (d *Data) readAranges(ctx context.Context, f *file) error {
	d.claims = nil
	defer func() {
		d.sortClaims()
		f.sortStarts()
	}()
	for offset := uint64(0); offset < f.aranges.size; {
		c, offsetSize, size, err := f.aranges.table(offset, 0)
		if err != nil {
			return err
		}
		c.Skip(2)
		unit, addressSize, segmentSize := c.Uint(offsetSize), int(c.U8()), c.U8()
		if addressSize != 4 && addressSize != 8 || segmentSize != 0 || unit >= f.info.size {
			return f.aranges.errorAt(offset, "a header is damaged")
		}
		f.starts = append(f.starts, unit)
		// A discarded function may look like the pair of zeros that ends the list, so only the length counts.
		for c.Align(2 * addressSize); c.Len() >= 2*addressSize; {
			start := c.Uint(addressSize)
			d.claims = d.addClaim(d.claims, claim{span{start, start + c.Uint(addressSize)}, unit})
			if len(d.claims) > maxClaims {
				d.claims = nil // the units themselves may do better
				return errManyClaims
			}
		}
		if err := task.Check(ctx); err != nil {
			return err
		}
		offset += size
	}
	return nil
}

func (d *Data) addClaim(claims []claim, c claim) []claim {
	if c.start < c.end && d.program.InCode(c.start) {
		return append(claims, c)
	}
	return claims
}

// sortClaims puts first the claim that wins where several overlap. A narrow claim beats one that spans other units'
// code. Where every unit that used an inline function claims it, the linker kept the first one's copy.
func (d *Data) sortClaims() {
	slices.SortFunc(d.claims, func(a, b claim) int {
		switch {
		case a.end-a.start != b.end-b.start:
			return cmp.Compare(a.end-a.start, b.end-b.start)
		case a.unit != b.unit:
			return cmp.Compare(a.unit, b.unit)
		}
		return cmp.Compare(a.start, b.start)
	})
	d.claims = slices.Compact(d.claims)
}

func (f *file) sortStarts() {
	slices.Sort(f.starts)
	f.starts = slices.Compact(f.starts)
}

// extentAt returns the stretch between known starts that holds an offset.
func (f *file) extentAt(offset uint64) span {
	i, found := slices.BinarySearch(f.starts, offset)
	if !found {
		i--
	}
	if i+1 < len(f.starts) {
		return span{f.starts[i], f.starts[i+1]}
	}
	return span{f.starts[i], f.info.size}
}

// note remembers a unit's extent and ranges, so that the index need not read it again.
func (w *worker) note(u *unit) {
	if u.file.seen[u.extent.start] {
		return
	}
	w.seen = append(w.seen, u.extent)
	if u.file == w.data.main {
		w.functions.spans = u.ranges(&u.root, w.functions.spans)
		before := len(w.claims)
		for _, s := range w.functions.spans {
			w.claims = w.data.addClaim(w.claims, claim{s, u.extent.start})
		}
		if w.data.claimed.Add(int64(len(w.claims)-before)) > maxClaims {
			w.claims = w.claims[:before]
			u.fail(errManyClaims)
		}
	}
}

// learn adds to the index what the workers have noted in a file.
func (p *pass) learn(f *file) {
	starts, claims := len(f.starts), len(p.claims)
	for _, w := range p.workers {
		for _, extent := range w.seen {
			f.seen[extent.start] = true
			if f.starts = append(f.starts, extent.start); extent.end < f.info.size {
				f.starts = append(f.starts, extent.end)
			}
		}
		p.claims = append(p.claims, w.claims...)
		w.seen, w.claims = nil, nil
	}
	if len(f.starts) > starts {
		f.sortStarts()
	}
	if len(p.claims) > claims {
		p.sortClaims()
	}
}

// completeIndex reads the start of each unit that has not been seen yet.
func (p *pass) completeIndex(ctx context.Context, f *file) error {
	if f.allSeen {
		return nil
	}
	var extents []span
	for _, start := range f.starts {
		if !f.seen[start] && start < f.info.size {
			extents = append(extents, f.extentAt(start))
		}
	}
	f.allSeen = len(extents) == 0
	return p.sweep(ctx, f, extents, func(w *worker, i int) error {
		for offset := extents[i].start; offset < extents[i].end; {
			if runtime.GOOS != "js" { // where reads are cheap, hop from header to header
				w.reader.until = offset + rootOnly
			}
			u, err := w.reader.load(f, offset, rootOnly, 0)
			if u == nil {
				w.seen = append(w.seen, span{offset, extents[i].end})
				return err
			}
			w.note(u)
			if err := cmp.Or(p.tolerate(ctx, u.err), task.Check(ctx)); err != nil {
				return err
			}
			offset = u.extent.end
		}
		return nil
	})
}

// A batch is the addresses that one unit claims.
type batch struct {
	unit    uint64
	indexes []int32 // ascending
}

// assign gives each of the sorted addresses that is not yet taken to the best claim on it.
func (d *Data) assign(addresses []uint64, taken []bool) []batch {
	// free leads from an index to the next address that is not taken, so that overlapping claims cost nothing.
	free := make([]int32, len(addresses)+1)
	for i := range free {
		if free[i] = int32(i); i < len(taken) && taken[i] {
			free[i]++
		}
	}
	nextFree := func(i int32) int32 {
		for free[i] != i {
			free[i] = free[free[i]]
			i = free[i]
		}
		return i
	}
	byUnit := map[uint64][]int32{}
	for _, c := range d.claims {
		if len(addresses) == 0 || c.end <= addresses[0] || c.start > addresses[len(addresses)-1] {
			continue
		}
		first, _ := slices.BinarySearch(addresses, c.start)
		var indexes []int32
		for i := nextFree(int32(first)); int(i) < len(addresses) && addresses[i] < c.end; i = nextFree(i) {
			if indexes == nil {
				indexes = byUnit[c.unit]
			}
			indexes, taken[i], free[i] = append(indexes, i), true, i+1
		}
		if indexes != nil {
			byUnit[c.unit] = indexes
		}
	}
	batches := make([]batch, 0, len(byUnit))
	for unit, indexes := range byUnit {
		slices.Sort(indexes)
		batches = append(batches, batch{unit, indexes})
	}
	slices.SortFunc(batches, func(a, b batch) int { return cmp.Compare(a.unit, b.unit) })
	return batches
}
