// Package cfi reads DWARF call frame information: .eh_frame and .debug_frame.
package cfi

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"sync"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// ErrNotCovered is returned for an address that a table does not describe.
var ErrNotCovered = errors.New("no call frame information covers the address")

// A Section is a section's contents and its virtual address.
type Section struct {
	Data    []byte
	Address uint64
}

// A Layout is how a file writes numbers.
type Layout struct {
	Order    cursor.Order
	WordSize int
}

// A Table finds the row for an address. It is safe for concurrent use.
type Table struct {
	Layout
	name    string
	section Section
	debug   bool // .debug_frame, which differs in how an entry refers to its CIE

	header searchTable
	index  func() index // built on first use, and only if there is no header
}

// EHFrame returns the table of an .eh_frame. The header is its .eh_frame_hdr, and may be empty.
func EHFrame(frames, header Section, layout Layout) *Table {
	t := &Table{Layout: layout, name: ".eh_frame", section: frames, header: readHeader(header, layout)}
	t.index = sync.OnceValue(func() index { return t.buildIndex(func(uint64) bool { return true }) })
	return t
}

// DebugFrame returns the table of a .debug_frame.
// Linkers leave the entries of discarded functions in it, so inCode says which start addresses are real.
func DebugFrame(data []byte, layout Layout, inCode func(uint64) bool) *Table {
	t := &Table{Layout: layout, name: ".debug_frame", section: Section{Data: data}, debug: true}
	t.index = sync.OnceValue(func() index { return t.buildIndex(inCode) })
	return t
}

// Find returns the row for a virtual address, and the start of the function that holds it.
func (t *Table) Find(address uint64) (row Row, function uint64, err error) {
	f, err := t.covering(address)
	if err != nil {
		return Row{}, 0, err
	}
	row, err = t.run(&f, address)
	return row, f.start, err
}

func (t *Table) covering(address uint64) (f fde, err error) {
	offset, found := t.header.before(address)
	offset -= t.section.Address
	notCovered := ErrNotCovered
	if t.header.entries == nil {
		index := t.index()
		offset, found = index.before(address)
		notCovered = cmp.Or(index.damage, notCovered)
	}
	if !found {
		return f, notCovered
	}
	c := t.cursorAt(offset)
	if err = t.readFDE(t.readEntry(&c), &f); err == nil && address-f.start >= f.size {
		err = notCovered
	}
	return f, err
}

func (t *Table) cursorAt(offset uint64) cursor.Cursor {
	c := cursor.New(t.name, t.section.Data, t.Order)
	c.MoveTo(offset)
	return c
}

// A searchTable is the sorted table in .eh_frame_hdr, read in place.
type searchTable struct {
	entries []byte // pairs of 32-bit offsets from base: a function's start, and its FDE
	base    uint64
	order   cursor.Order
}

// readHeader returns an empty table unless the header has the one encoding that linkers write.
func readHeader(header Section, layout Layout) searchTable {
	c := cursor.New(".eh_frame_hdr", header.Data, layout.Order)
	version, framesEncoding, countEncoding, tableEncoding := c.U8(), c.U8(), c.U8(), c.U8()
	if version != 1 || tableEncoding != dataRelative|signed4 {
		return searchTable{}
	}
	layout.number(&c, framesEncoding)
	count := c.Count(layout.number(&c, countEncoding), 8)
	if count == 0 {
		return searchTable{}
	}
	table := searchTable{c.Bytes(8 * uint64(count)), header.Address, layout.Order}
	// lld sorts the offsets as unsigned, which puts code that lies before the header last.
	if table.field(2*count-2) < table.field(0) {
		return searchTable{}
	}
	return table
}

func (s searchTable) field(i int) uint64 {
	return s.base + uint64(int32(s.order.Uint32(s.entries[4*i:])))
}

// before returns the address of the last FDE whose function starts at or before an address.
func (s searchTable) before(address uint64) (uint64, bool) {
	i := sort.Search(len(s.entries)/8, func(i int) bool { return s.field(2*i) > address })
	if i == 0 {
		return 0, false
	}
	return s.field(2*i - 1), true
}

type index struct {
	functions []indexed
	damage    error // the first entry that could not be read
}

type indexed struct{ start, offset uint64 }

func (t *Table) buildIndex(inCode func(uint64) bool) index {
	var x index
	var f fde // keeps its CIE from one entry to the next
	c := t.cursorAt(0)
	for c.Len() >= 4 {
		offset := uint64(c.Pos())
		e := t.readEntry(&c)
		if e.isCIE || e.isPadding {
			continue
		}
		if err := t.readFDE(e, &f); err != nil {
			x.damage = cmp.Or(x.damage, err)
		} else if f.size > 0 && inCode(f.start) {
			x.functions = append(x.functions, indexed{f.start, offset})
		}
	}
	slices.SortStableFunc(x.functions, func(a, b indexed) int { return cmp.Compare(a.start, b.start) })
	return x
}

// before returns the offset of the last FDE whose function starts at or before an address.
func (x index) before(address uint64) (uint64, bool) {
	i := sort.Search(len(x.functions), func(i int) bool { return x.functions[i].start > address })
	if i == 0 {
		return 0, false
	}
	return x.functions[i-1].offset, true
}
