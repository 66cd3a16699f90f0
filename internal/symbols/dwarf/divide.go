package dwarf

import (
	"context"
	"maps"
	"slices"
)

// Divide splits sorted addresses into at most n parts that need different units, each about as many bytes and at least minBytes.
// It returns their indexes, and those that no unit is known to claim.
func (d *Data) Divide(ctx context.Context, sorted []uint64, n int, minBytes uint64) (parts [][]int, unclaimed []int, err error) {
	d.busy.Lock()
	defer d.busy.Unlock()
	if err := d.open(ctx); err != nil {
		return nil, nil, err
	}
	taken := make([]bool, len(sorted))
	batches := d.assign(sorted, taken)
	before, total := make([]uint64, len(batches)), uint64(0)
	for i, b := range batches {
		extent := d.main.extentAt(b.unit)
		before[i], total = total, total+extent.end-extent.start
	}
	n = int(max(1, min(uint64(n), total/minBytes)))
	partOf := make([]int, len(sorted))
	for i, b := range batches {
		for _, index := range b.indexes {
			partOf[index] = int(before[i] / (total/uint64(n) + 1))
		}
	}
	parts = make([][]int, n)
	for index, part := range partOf {
		if taken[index] {
			parts[part] = append(parts[part], index)
		} else {
			unclaimed = append(unclaimed, index)
		}
	}
	return slices.DeleteFunc(parts, func(part []int) bool { return part == nil }), unclaimed, nil
}

// IndexPassingUnits has lookups also note the units that they read through on their way, which is nearly free.
// An address that no unit claims then needs few further reads.
func (d *Data) IndexPassingUnits() {
	d.busy.Lock()
	defer d.busy.Unlock()
	d.indexesPassing = true
}

// withPassing adds a batch without addresses for each unseen unit in the gaps that a sweep would read through.
func (f *file) withPassing(batches []batch) (all []batch) {
	for i, b := range batches {
		if i > 0 {
			gap := f.extentAt(batches[i-1].unit).end
			for at := gap; at < b.unit && b.unit-gap <= maxGap; at = f.extentAt(at).end {
				if !f.seen[at] {
					all = append(all, batch{unit: at})
				}
			}
		}
		all = append(all, b)
	}
	return all
}

// An Index is what lookups have learned of a file's units. It spares another Data of that file reading them again.
type Index struct {
	Starts, Seen []uint64
	Claims       []uint64 // a start, an end and a unit for each
}

// Index returns what is known after a Lookup.
func (d *Data) Index() Index {
	d.busy.Lock()
	defer d.busy.Unlock()
	x := Index{Starts: slices.Clone(d.main.starts), Seen: slices.Collect(maps.Keys(d.main.seen))}
	for _, c := range d.claims {
		x.Claims = append(x.Claims, c.start, c.end, c.unit)
	}
	return x
}

// Adopt adds to what is known after Divide.
func (d *Data) Adopt(x Index) {
	d.busy.Lock()
	defer d.busy.Unlock()
	d.main.starts = append(d.main.starts, x.Starts...)
	for _, start := range x.Seen {
		d.main.seen[start] = true
	}
	for c := x.Claims; len(c) >= 3; c = c[3:] {
		d.claims = append(d.claims, claim{span{c[0], c[1]}, c[2]})
	}
	d.main.sortStarts()
	d.sortClaims()
}
