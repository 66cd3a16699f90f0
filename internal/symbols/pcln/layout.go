package pcln

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// A table starts with one of these, named after the version of Go that brought it.
const (
	magic12  = 0xfffffffb
	magic116 = 0xfffffffa
	magic118 = 0xfffffff0
	magic120 = 0xfffffff1
)

// A layout is what differs between versions of Go.
type layout struct {
	absolute bool // entries and funcdata are addresses, and not offsets
	hasUnits bool // file numbers are those of a compilation unit
	// wideCount says that runtime._func ends with a 32-bit number of funcdata, and not with an id, flags, padding and a byte.
	// A runtime.inlinedCall then holds its parent's index, file and line, and not an address at which to look them up.
	wideCount bool

	funcSize             uint64 // of runtime._func, after its entry
	indexTable, treeData uint64 // PCDATA_InlTreeIndex and FUNCDATA_InlTree
	callSize             int    // of runtime.inlinedCall; 0 if inlined calls are not described
	callName             int    // where that has its name, which its parent's address follows
	funcDataWord         int    // where runtime.moduledata has go:func.*
}

var layouts = map[uint32]layout{
	magic12:  {absolute: true, funcSize: 32, indexTable: 2, treeData: 4, callSize: 20, callName: 12}, // as from Go 1.13
	magic116: {absolute: true, hasUnits: true, funcSize: 36, indexTable: 2, treeData: 3, callSize: 20, callName: 12},
	magic118: {hasUnits: true, funcSize: 36, indexTable: 2, treeData: 3, callSize: 20, callName: 12, funcDataWord: 38},
	magic120: {hasUnits: true, funcSize: 40, indexTable: 2, treeData: 3, callSize: 16, callName: 4, funcDataWord: 40},
}

// flagsByName stands in for the flags that older tables lack.
var flagsByName = map[string]uint8{
	"runtime.goexit": flagTopFrame, "runtime.mstart": flagTopFrame, "runtime.rt0_go": flagTopFrame,
	"runtime.systemstack": flagWritesSP, "runtime.mcall": flagWritesSP, "runtime.morestack": flagWritesSP, "runtime.gogo": flagWritesSP,
	"runtime.asmcgocall": flagWritesSP, "runtime.cgocallback": flagWritesSP, "runtime.cgocallback_gofunc": flagWritesSP,
	"runtime.clone": flagWritesSP, "runtime.jmpdefer": flagWritesSP, "runtime.nanotime": flagWritesSP, "runtime.nanotime1": flagWritesSP,
	"runtime.walltime": flagWritesSP, "runtime.walltime1": flagWritesSP,
}

func parse(data []byte, f *elffile.File) (t *Table, namesOffset uint64, err error) {
	c, word := cursor.New("pclntab", data, f.Order), f.WordSize()
	magic, padding, quantum, pointerSize := c.U32(), c.U16(), c.U8(), c.U8()
	layout, known := layouts[magic]
	if !known {
		return nil, 0, fmt.Errorf("its format %#x is not one that is known", magic)
	}
	t = &Table{layout: layout, data: data, order: f.Order, quantum: uint64(quantum), entrySize: 4}
	if t.absolute {
		t.entrySize = uint64(word)
	}
	count := c.Uint(word)
	if padding != 0 || quantum == 0 || int(pointerSize) != word {
		c.Failf("the header is damaged")
	}
	if magic == magic12 { // all its offsets are from its start
		t.names, t.files, t.values, t.functions, t.list = data, data, data, data, c.Rest()
	} else {
		namesOffset = t.readParts(&c, word, uint64(len(data)))
	}
	if count >= uint64(len(t.list))/(2*t.entrySize) {
		c.Failf("%d functions are more than the table holds", count)
	}
	if t.count = int(count); c.Err() == nil && magic == magic12 {
		c.MoveTo(uint64(t.order.Uint32(t.list[(2*count+1)*t.entrySize:])))
		t.units = c.Rest()
		t.tellOldLayouts(f)
	}
	return t, namesOffset, c.Err()
}

// readParts reads the rest of a header of Go 1.16 or later, and returns the offset of the first part.
func (t *Table) readParts(c *cursor.Cursor, word int, size uint64) uint64 {
	c.Skip(uint64(word)) // the number of files
	if !t.absolute {
		t.text = c.Uint(word)
	}
	offsets := [6]uint64{5: size}
	for i := range 5 {
		offsets[i] = c.Uint(word)
	}
	if offsets[0] < uint64(c.Pos()) {
		c.Failf("the header is damaged")
	}
	for i, part := range []*[]byte{&t.names, &t.units, &t.files, &t.values, &t.functions} {
		c.MoveTo(offsets[i])
		*part = c.Bytes(offsets[i+1] - offsets[i])
	}
	t.list = t.functions
	return offsets[0]
}

// tellOldLayouts tells apart the versions from 1.2 to 1.15, which share one magic number.
func (t *Table) tellOldLayouts(f *elffile.File) {
	if f.Section(".go.buildinfo") != nil { // from Go 1.13
		return
	}
	t.indexTable, t.treeData = 1, 2
	c := cursor.New("pclntab", t.functions, t.order)
	for i := 0; i < t.count && c.Err() == nil; i++ {
		if c.MoveTo(t.field(2*i+1) + t.entrySize + t.funcSize - 4); c.U32() > 0xff { // from Go 1.12
			return
		}
	}
	t.wideCount, t.callSize = true, 16
	// Inlined calls came with Go 1.9. Only while the runtime was in C, up to 1.4, did the same numbers mean other things.
	if bytes.Contains(t.names, []byte("/runtime/proc.c\x00")) {
		t.callSize = 0
	}
}

// checkFirstFunction notices pointers that no relocation has filled in, which would put every function at 0.
func (t *Table) checkFirstFunction() error {
	if t.count > 0 && t.entry(0) == 0 {
		return errors.New("its addresses are not filled in")
	}
	return nil
}
