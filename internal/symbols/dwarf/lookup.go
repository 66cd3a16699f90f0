package dwarf

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// A lookup is one call of Lookup. Names are filled in last, because they may be in other units.
type lookup struct {
	*pass
	addresses []uint64
	calls     [][]model.Call
	names     [][]*name // beside calls
}

// Lookup returns the calls at each of some sorted addresses, innermost first, or nil where it knows none.
// The last call has no Symbol if only a line is known. It fails only if it is cancelled: see Damage.
func (d *Data) Lookup(ctx context.Context, sorted []uint64) ([][]model.Call, error) {
	d.busy.Lock()
	defer d.busy.Unlock()
	l := lookup{addresses: sorted, calls: make([][]model.Call, len(sorted)), names: make([][]*name, len(sorted))}
	if d.kept != nil && len(sorted) <= maxKeptLookup {
		return l.calls, d.lookUpKept(ctx, &l)
	}
	defer d.release()
	if err := d.open(ctx); err != nil {
		return nil, err
	}
	l.pass = d.newPass(len(sorted))
	return l.calls, l.run(ctx, l.search)
}

func (l *lookup) run(ctx context.Context, search func(ctx context.Context, taken []bool) error) error {
	taken := make([]bool, len(l.addresses))
	if err := search(ctx, taken); err != nil {
		return err
	}
	if slices.Contains(taken, false) {
		if err := l.completeIndex(ctx, l.main); err != nil {
			return err
		}
		if err := search(ctx, taken); err != nil {
			return err
		}
	}
	if err := l.followOrigins(ctx); err != nil {
		return err
	}
	if err := l.readStrings(ctx); err != nil {
		return err
	}
	return l.fillNames(ctx)
}

// search looks for the addresses that are not yet taken in the units known to claim them.
func (l *lookup) search(ctx context.Context, taken []bool) error {
	batches := l.assign(l.addresses, taken)
	if l.indexesPassing {
		batches = l.main.withPassing(batches)
	}
	extents := make([]span, len(batches))
	for i, b := range batches {
		extents[i] = l.main.extentAt(b.unit)
	}
	return l.sweep(ctx, l.main, extents, func(w *worker, i int) error { return l.searchUnit(ctx, w, batches[i]) })
}

func (l *lookup) searchUnit(ctx context.Context, w *worker, b batch) error {
	if b.indexes == nil {
		if u, err := w.reader.load(l.main, b.unit, rootOnly, 0); err == nil { // damage matters only if the unit is needed
			w.note(u)
		}
		return nil
	}
	found, err := w.find(ctx, b.unit, func(u, _ *unit) []uint64 {
		w.note(u)
		addresses := make([]uint64, len(b.indexes))
		for i, index := range b.indexes {
			addresses[i] = l.addresses[index]
		}
		return addresses
	})
	if found.path != nil {
		l.collect(found, b.indexes)
	}
	return err
}

// answers are what a unit says of some addresses.
type answers struct {
	frames    []frame
	innermost []int32 // by address
	rows      []row   // by address
	path      func(file uint32) string
}

// find reads a unit for the sorted addresses that choose gives. The full unit differs from u if that is a skeleton.
// The answers hold until the worker's next unit. With an error they are empty, or lack only the lines.
func (w *worker) find(ctx context.Context, offset uint64, choose func(u, full *unit) []uint64) (answers, error) {
	u, err := w.reader.load(w.data.main, offset, wholeUnit, 0)
	if err != nil {
		return answers{}, err
	}
	full := u
	if u.root.has(attrDwoName) {
		// Without its file, the skeleton still has the lines.
		split, err := w.loadSplit(ctx, u, &w.splitReader)
		if err := w.data.tolerate(ctx, err); err != nil {
			return answers{}, err
		}
		if split != nil {
			if full = split; split.file.index.size == 0 {
				defer split.file.release()
			}
		}
	}
	addresses := choose(u, full)
	w.names.enter(full, full.hasScopes())
	if w.functions.find(full, addresses); full.err != nil {
		return answers{}, full.err
	}
	if w.lines.find(u, addresses, &w.functions); u.err != nil {
		clear(w.lines.rows)
	} else {
		w.names.hashFiles(&w.lines)
	}
	return answers{w.functions.frames, w.functions.innermost, w.lines.rows, w.lines.path}, u.err
}

// collect turns frames and rows into calls, all in one allocation.
func (l *lookup) collect(found answers, indexes []int32) {
	frames, total := found.frames, 0
	for _, at := range found.innermost {
		if total++; at != noFrame {
			total += int(frames[at].depth)
		}
	}
	calls, names := make([]model.Call, 0, total), make([]*name, 0, total)
	for i, index := range indexes {
		at, row, first := found.innermost[i], found.rows[i], len(calls)
		var call model.Call
		if row.found {
			call = model.Call{File: found.path(row.file), Line: lineNumber(row.line)}
		}
		if at == noFrame && row.found {
			calls, names = append(calls, call), append(names, nil)
		}
		for ; at != noFrame; at = frames[at].parent {
			f := &frames[at]
			if calls, names = append(calls, call), append(names, f.name); f.parent != noFrame {
				call = model.Call{File: found.path(f.callFile), Line: lineNumber(f.callLine)}
			}
		}
		if len(calls) > first {
			l.calls[index], l.names[index] = slices.Clip(calls[first:]), names[first:]
		}
	}
}

func lineNumber(line uint32) int { return int(max(int32(line), 0)) }

// fillNames also drops the inlined calls that cannot be named, as when a dwz file is missing, and those inside them.
// What is left is true: the caller, at the line of its call.
func (l *lookup) fillNames(ctx context.Context) error {
	qualified := map[*name]model.Call{}
	for i, calls := range l.calls {
		for j, n := range l.names[i] {
			if n != nil {
				named, ok := qualified[n]
				if !ok {
					if named.Symbol, named.Name = n.spell(); named.Name != "" {
						qualified[n] = named
					}
				}
				calls[j].Symbol, calls[j].Name, calls[j].Declared = named.Symbol, named.Name, n.declaration()
			}
			if calls[j].Symbol == "" && j+1 < len(calls) {
				l.calls[i] = calls[j+1:]
			}
		}
		if i%4096 == 0 {
			if err := task.Check(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
