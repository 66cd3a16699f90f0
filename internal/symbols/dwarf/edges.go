package dwarf

import (
	"context"
	"slices"
)

// Edges returns, in no order, every address at which Lookup's answer may change. It fails only if it is cancelled.
func (d *Data) Edges(ctx context.Context) ([]uint64, error) {
	d.busy.Lock()
	defer d.busy.Unlock()
	defer d.release()
	if err := d.open(ctx); err != nil {
		return nil, err
	}
	p := d.newPass(maxKeptRuns)
	if err := p.completeIndex(ctx, d.main); err != nil {
		return nil, err
	}
	var edges, units []uint64
	for _, c := range d.claims {
		edges, units = append(edges, c.start, c.end), append(units, c.unit)
	}
	slices.Sort(units)
	units = slices.Compact(units)
	extents, byUnit := make([]span, len(units)), make([][]uint64, len(units))
	for i, unit := range units {
		extents[i] = d.main.extentAt(unit)
	}
	err := p.sweep(ctx, d.main, extents, func(w *worker, i int) error {
		_, err := w.find(ctx, units[i], func(u, full *unit) []uint64 {
			byUnit[i] = w.runStarts(u, full)
			return nil
		})
		return err
	})
	return slices.Concat(append(byUnit, edges)...), err
}
