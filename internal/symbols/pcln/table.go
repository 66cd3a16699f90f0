// Package pcln reads the tables that the Go runtime keeps for its own tracebacks, which stripping leaves alone.
// It knows the layouts of Go 1.2 and later.
package pcln

import (
	"math"
	"sort"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// A Table names the Go code of one program. Addresses are the file's virtual ones. It is safe for concurrent use.
type Table struct {
	layout
	order     cursor.Order
	quantum   uint64 // the unit of steps in the program counter
	text      uint64 // what function entries count from
	count     int
	entrySize uint64 // of an entry, an offset in the list and a funcdata: 4 from Go 1.18, and before that a pointer's

	data                                         []byte
	names, units, files, values, list, functions []byte

	// funcData reads the trees of inlined calls: at an offset from go:func.*, or before Go 1.18 at an address. It may be nil.
	funcData func(offset uint64, size int) []byte
}

const (
	absent = 1<<32 - 1

	flagTopFrame = 1
	flagWritesSP = 2

	maxInlining = 256
	maxName     = 1 << 16
)

// A function is a decoded runtime._func. Most fields are offsets into the Table's parts.
type function struct {
	entry, end               uint64
	name, unit               uint32
	frameSizes, files, lines uint32
	inlineIndexes            uint32
	inlinedCalls             uint64
	flags                    uint8
}

// field returns the ith number of the list of functions, which has each one's entry and the offset of its record.
func (t *Table) field(i int) uint64 {
	if t.entrySize == 8 {
		return t.order.Uint64(t.list[8*i:])
	}
	return uint64(t.order.Uint32(t.list[4*i:]))
}

func (t *Table) entry(i int) uint64 { return t.text + t.field(2*i) }

func (t *Table) function(pc uint64) (function, bool) {
	i := sort.Search(t.count+1, func(i int) bool { return t.entry(i) > pc }) - 1
	if i < 0 || i >= t.count {
		return function{}, false
	}
	f := function{entry: t.entry(i), end: t.entry(i + 1), inlinedCalls: absent}
	c := cursor.New("pclntab", t.functions, t.order)
	start := t.field(2*i+1) + t.entrySize
	c.MoveTo(start)
	f.name = c.U32()
	c.Skip(8)
	f.frameSizes, f.files, f.lines = c.U32(), c.U32(), c.U32()
	tables := uint64(c.U32())
	if t.hasUnits {
		f.unit = c.U32()
	}
	end := start + t.funcSize
	c.MoveTo(end - 4)
	var data uint64
	if t.wideCount {
		data = uint64(c.U32())
	} else {
		c.Skip(1)
		f.flags = c.U8()
		c.Skip(1)
		data = uint64(c.U8())
	}
	if t.callSize > 0 && tables > t.indexTable && data > t.treeData {
		c.Skip(4 * t.indexTable)
		f.inlineIndexes = c.U32()
		c.MoveTo(end + 4*tables)
		c.Align(int(t.entrySize))
		c.Skip(t.entrySize * t.treeData)
		f.inlinedCalls = c.Uint(int(t.entrySize))
	}
	return f, c.Err() == nil
}

// A run is the value that one of a function's tables has for the addresses before end, from the previous run's on.
type run struct {
	end   uint64
	value int32
}

// A runReader decodes a table of (change in value, step) pairs.
type runReader struct {
	cursor.Cursor
	run
	entry, quantum uint64
}

func (t *Table) runs(f function, table uint32) runReader {
	r := runReader{run: run{f.entry, -1}, entry: f.entry, quantum: t.quantum}
	if table != 0 {
		r.Cursor = cursor.New("pclntab", t.values, t.order)
		r.MoveTo(uint64(table))
	}
	return r
}

// next moves to the next run. The last has the value -1, and no end.
func (r *runReader) next() {
	change, step := uint32(r.ULEB()), r.ULEB()*r.quantum
	if step == 0 || change == 0 && r.end != r.entry || r.end+step < step {
		r.run = run{math.MaxUint64, -1}
	} else {
		r.run = run{r.end + step, r.value + int32(-(change&1)^change>>1)}
	}
}

// value returns what one of a function's tables has at pc, or -1.
func (t *Table) value(f function, table uint32, pc uint64) int32 {
	r := t.runs(f, table)
	for r.end <= pc && r.end != math.MaxUint64 {
		r.next()
	}
	return r.value
}

func (t *Table) stringAt(table []byte, offset uint32) string {
	return cursor.StringAt(table[:min(uint64(len(table)), uint64(offset)+maxName)], uint64(offset))
}

// covering is function without the padding after the code, and without C code, for which there are no lines.
func (t *Table) covering(pc uint64) (function, bool) {
	f, ok := t.function(pc)
	return f, ok && t.value(f, f.lines, pc) >= 0
}

// Function returns the name and extent of the function at pc.
func (t *Table) Function(pc uint64) (name string, entry, size uint64, ok bool) {
	f, ok := t.covering(pc)
	if !ok {
		return "", 0, 0, false
	}
	return t.stringAt(t.names, f.name), f.entry, f.end - f.entry, true
}

// FrameSize returns how far the stack pointer at pc is below its value on entry to the function.
func (t *Table) FrameSize(pc uint64) (size uint64, ok bool) {
	f, ok := t.function(pc)
	if !ok {
		return 0, false
	}
	value := t.value(f, f.frameSizes, pc)
	return uint64(max(value, 0)), value >= 0
}

// IsTopFrame reports whether the function at pc is the root of its stack, as runtime.goexit is.
func (t *Table) IsTopFrame(pc uint64) bool { return t.hasFlag(pc, flagTopFrame) }

// SwitchesStack reports whether the function at pc sets the stack pointer in ways that FrameSize does not
// describe, as runtime.systemstack does.
func (t *Table) SwitchesStack(pc uint64) bool { return t.hasFlag(pc, flagWritesSP) }

func (t *Table) hasFlag(pc uint64, flag uint8) bool {
	f, ok := t.function(pc)
	if ok && t.absolute { // flags came with Go 1.17
		f.flags |= flagsByName[t.stringAt(t.names, f.name)]
	}
	return ok && f.flags&flag != 0
}
