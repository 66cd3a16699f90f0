package object

import (
	"context"
	"encoding/hex"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/gsym"
)

var unwindSections = []string{".eh_frame", ".eh_frame_hdr", ".debug_frame", ".sframe", ".orc_unwind", ".orc_unwind_ip"}

// Distill returns the Object as a file of a symbol bundle: all that naming and unwinding take from it, and no code or types.
// Status then says what its files lacked.
func (o *Object) Distill(ctx context.Context) ([]byte, error) {
	table, details, err := o.encodeNames(ctx)
	if err != nil {
		return nil, err
	}
	made := elffile.Bundled{Program: o.runnable, Lines: o.detail() == model.Lines, Release: o.KernelRelease()}
	if o.main.BuildID == "" {
		made.TextHash, _ = o.main.TextHash() // a debug file has none
	}
	s := newSkeleton(o)
	s.addNotes(made)
	s.addSymbols()
	s.keep(gsymSection, 0, table)
	s.keep(detailsSection, 0, details)
	for _, name := range unwindSections {
		data, address, _ := o.Section(name)
		s.keep(name, address, data)
	}
	if goTable := o.Go(); goTable != nil {
		data, text := goTable.Bytes()
		s.keep(goSection, text, data)
	}
	if err := o.distillCode(ctx, s); err != nil {
		return nil, err
	}
	return s.encode(ctx)
}

// encodeNames stores what Lookup says, so that a bundle gives the same whichever tables that came from.
func (o *Object) encodeNames(ctx context.Context) (table, details []byte, err error) {
	const batchSize = 1 << 17
	edges, err := o.edges(ctx)
	if err != nil {
		return nil, nil, err
	}
	w := gsym.NewWriter()
	for ; len(edges) > 1; edges = edges[min(batchSize, len(edges)-1):] {
		found, err := o.Lookup(ctx, edges[:min(batchSize, len(edges)-1)])
		if err != nil {
			return nil, nil, err
		}
		for i, calls := range found {
			w.Add(edges[i], edges[i+1], calls)
		}
	}
	id, _ := hex.DecodeString(o.main.BuildID) // it was encoded from bytes
	return w.Finish(id)
}

// edges returns, in order, every address at which Lookup's answer may change.
func (o *Object) edges(ctx context.Context) (edges []uint64, err error) {
	if o.debug != nil {
		if edges, err = o.debug.Edges(ctx); err != nil {
			return nil, err
		}
	}
	if table := o.Go(); table != nil {
		edges = table.AppendEdges(edges)
	}
	for _, s := range slices.Concat(o.code, o.stubSections) {
		edges = append(edges, s.start, s.end)
	}
	for _, p := range o.symbols().pieces() {
		edges = append(edges, p.start, p.end)
	}
	for _, s := range o.stubs() {
		edges = append(edges, s.Address, s.Address+s.Size)
	}
	slices.Sort(edges)
	return slices.Compact(edges), nil
}
