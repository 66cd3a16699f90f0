package object

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// Sharers are other workers, with memory of their own, that take parts of a large lookup in DWARF.
type Sharers struct {
	Count int
	// MinBytes is how much of .debug_info makes a part worth a worker.
	MinBytes uint64
	// CanRead reports whether they can read a file.
	CanRead func(source.Source) bool
	// Lookup has one of them call LookUpAlone. A part for which it fails is looked up here.
	Lookup func(ctx context.Context, file source.Source, sorted []uint64) (Part, error)
}

// A Part is what one worker has found.
type Part struct {
	Calls [][]model.Call
	Index dwarf.Index
}

type sharersKey struct{}

// WithSharers returns a context whose large lookups are shared.
func WithSharers(ctx context.Context, s Sharers) context.Context {
	return context.WithValue(ctx, sharersKey{}, s)
}

// canShare is false where each worker would inflate or relocate a whole section, or the file does not say all alone.
func (d *debugInfo) canShare(s Sharers) bool {
	info := d.image.Section(".debug_info")
	if s.Count == 0 || info.Size < 2*s.MinBytes || info.Compressed() || d.image.Type == elf.ET_REL || !s.CanRead(d.image.Source()) {
		return false
	}
	_, hasSupplement := supplementOf(d.image.File)
	return !hasSupplement && slices.Equal(New([]*elffile.File{d.image.File}, nil, nil).code, d.object.code)
}

// Prepare does ahead of time what a first Lookup would begin with.
func (o *Object) Prepare(ctx context.Context, manyAddresses bool) {
	if sharers, _ := ctx.Value(sharersKey{}).(Sharers); manyAddresses && o.debug != nil && o.debug.canShare(sharers) {
		o.debug.rehearse(ctx, sharers)
	}
	o.symbols().byName()
	if ctx.Err() == nil {
		o.symbols().pieces()
	}
}

// rehearse gives each sharer a small lookup whose answer nobody waits for.
// The workers start, and a browser optimises the code that they all run, while their cores have nothing else to do.
func (d *debugInfo) rehearse(ctx context.Context, sharers Sharers) {
	const count, step = 4096, 64
	var addresses []uint64
	for _, code := range d.object.code {
		for address := code.start; code.end-address > step && len(addresses) < count; address += step {
			addresses = append(addresses, address)
		}
	}
	for range sharers.Count {
		go func() { _, _ = sharers.Lookup(ctx, d.image.Source(), addresses) }()
	}
	runtime.Gosched() // in a browser, nothing else would start them
}

// lookUpShared is Lookup, with any Sharers taking parts of it.
func (d *debugInfo) lookUpShared(ctx context.Context, sorted []uint64) ([][]model.Call, error) {
	sharers, _ := ctx.Value(sharersKey{}).(Sharers)
	if !d.canShare(sharers) {
		return d.Lookup(ctx, sorted)
	}
	parts, unclaimed, err := d.Divide(ctx, sorted, sharers.Count+1, sharers.MinBytes)
	if err != nil || len(parts) < 2 {
		return d.Lookup(ctx, sorted)
	}
	calls := make([][]model.Call, len(sorted))
	fill := func(indexes []int, lookUp func(context.Context, []uint64) ([][]model.Call, error)) error {
		found, err := lookUp(ctx, pick(sorted, indexes))
		for i := range found {
			calls[indexes[i]] = found[i]
		}
		return err
	}
	d.IndexPassingUnits()
	indexes := make([]dwarf.Index, len(parts))
	var group errgroup.Group
	for i := 1; i < len(parts); i++ {
		group.Go(func() error {
			return fill(parts[i], func(ctx context.Context, addresses []uint64) ([][]model.Call, error) {
				part, err := sharers.Lookup(ctx, d.image.Source(), addresses)
				if err != nil || len(part.Calls) != len(addresses) {
					return d.Lookup(ctx, addresses)
				}
				indexes[i] = part.Index
				return part.Calls, nil
			})
		})
	}
	err = fill(parts[0], d.Lookup)
	d.object.symbols().pieces() // while the others, which started later, finish
	if err := cmp.Or(err, group.Wait()); err != nil {
		return nil, err
	}
	for _, index := range indexes[1:] {
		d.Adopt(index)
	}
	return calls, fill(unclaimed, d.Lookup)
}

func pick(addresses []uint64, indexes []int) []uint64 {
	picked := make([]uint64, len(indexes))
	for i, index := range indexes {
		picked[i] = addresses[index]
	}
	return picked
}

var errNotAlone = errors.New("the file is damaged, or needs others")

// LookUpAlone does a part of a shared lookup. It fails if there is anything to tell the user, which only the file's Object can.
func LookUpAlone(ctx context.Context, file source.Source, scratch source.Scratch, sorted []uint64) (Part, error) {
	f, err := elffile.Open(file)
	if err != nil {
		return Part{}, err
	}
	o := New([]*elffile.File{f}, nil, scratch)
	defer o.Close()
	if o.debug == nil {
		return Part{}, errNotAlone
	}
	o.debug.IndexPassingUnits()
	calls, err := o.debug.Lookup(ctx, sorted)
	if err != nil || o.debug.Damage() != nil || len(o.debug.missing()) > 0 {
		return Part{}, cmp.Or(err, errNotAlone)
	}
	return Part{calls, o.debug.Index()}, nil
}
