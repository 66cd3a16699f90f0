// Package orc reads the x86-64 Linux kernel's unwind tables, .orc_unwind_ip and .orc_unwind.
package orc

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
)

// The sizes of an item in each of the two arrays.
const (
	AddressSize = 4
	EntrySize   = 6
)

// A Base is what an offset counts from.
type Base uint8

// The bases.
const (
	NoBase Base = iota
	PreviousSP
	DX
	DI
	BP
	SP
	R10
	R13
	IndirectBP // the word at BP + offset
	IndirectSP // the word at SP, plus the offset
	AX
	UnknownBase
)

// The bases by the kernel's numbers, which Linux 7.1 changed.
var (
	oldBases = []Base{NoBase, PreviousSP, DX, DI, BP, SP, R10, R13, IndirectBP, IndirectSP}
	newBases = []Base{NoBase, AX, DX, SP, BP, DI, R10, R13, PreviousSP, IndirectSP, IndirectBP}
)

// Kind is what lies at the previous stack pointer.
type Kind uint8

// The kinds of entry.
const (
	Undefined        Kind = iota // the table says nothing here
	EndOfStack                   // the frame is the outermost
	Call                         // a return address is just below
	Registers                    // a whole struct pt_regs
	PartialRegisters             // only what the processor pushes on an interrupt
)

// An Entry says how to find the previous frame.
type Entry struct {
	Kind               Kind
	SPBase, BPBase     Base
	SPOffset, BPOffset int16
	Signal             bool // the previous frame's address is exact, not a return address
}

// A Table finds the entry for an address.
type Table struct {
	base    uint64
	starts  []start
	entries []byte
	modern  bool // the flags of Linux 6.4 and later
	bases   []Base
}

type start struct {
	offset int32 // from base
	entry  uint32
}

// New returns the table made of two arrays, the first of which lies at base. It returns nil if they do not fit together.
func New(addresses []byte, base uint64, entries []byte) *Table {
	count := len(addresses) / AddressSize
	if count == 0 || len(entries)/EntrySize != count {
		return nil
	}
	t := &Table{base: base, starts: make([]start, count), entries: entries}
	t.detectLayout()
	for i := range t.starts {
		relative := binary.LittleEndian.Uint32(addresses[i*AddressSize:])
		t.starts[i] = start{int32(relative) + int32(i*AddressSize), uint32(i)}
	}
	// Modules and kernels before 5.6 are sorted only as they load. The entry that ends one object's code
	// may share its address with the first of the next, and must come before it.
	slices.SortFunc(t.starts, func(a, b start) int {
		if a.offset != b.offset {
			return cmp.Compare(a.offset, b.offset)
		}
		return cmp.Compare(t.entry(a.entry).Kind, t.entry(b.entry).Kind)
	})
	return t
}

// detectLayout goes by content, since distributions backport a newer layout without its marker. Nearly all entries are calls,
// which are type 0 in the old layout and type 2 in the new. Every function starts out counting from SP, and hardly any from DI,
// whose numbers Linux 7.1 swapped.
func (t *Table) detectLayout() {
	var bases [16]int
	var kinds [8]int
	for entry := range slices.Chunk(t.entries[:len(t.starts)*EntrySize], EntrySize) {
		if base := entry[4] & 0xf; base != 0 {
			bases[base]++
			kinds[entry[5]&7]++
		}
	}
	t.modern, t.bases = kinds[Call] > kinds[0], oldBases
	if bases[slices.Index(newBases, SP)] > bases[slices.Index(oldBases, SP)] {
		t.bases = newBases
	}
}

func (t *Table) baseOf(number byte) Base {
	if int(number) >= len(t.bases) {
		return UnknownBase
	}
	return t.bases[number]
}

// Find returns the entry for an address.
func (t *Table) Find(address uint64) Entry {
	offset := int64(address - t.base)
	i := sort.Search(len(t.starts), func(i int) bool { return int64(t.starts[i].offset) > offset })
	if i == 0 {
		return Entry{}
	}
	return t.entry(t.starts[i-1].entry)
}

func (t *Table) entry(i uint32) Entry {
	raw := t.entries[int(i)*EntrySize:][:EntrySize]
	e := Entry{
		SPOffset: int16(binary.LittleEndian.Uint16(raw)),
		BPOffset: int16(binary.LittleEndian.Uint16(raw[2:])),
		SPBase:   t.baseOf(raw[4] & 0xf),
		BPBase:   t.baseOf(raw[4] >> 4),
	}
	switch flags := raw[5]; {
	case t.modern:
		e.Kind, e.Signal = Kind(flags&7), flags&8 != 0
	case e.SPBase != NoBase:
		e.Kind = Call + Kind(flags&3)
		e.Signal = e.Kind != Call
	case flags&(4|8) != 0: // Linux 6.3 moved the "end" bit up by one
		e.Kind = EndOfStack
	}
	if e.Kind > PartialRegisters {
		return Entry{}
	}
	return e
}
