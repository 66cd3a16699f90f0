// Package gsym reads and writes LLVM's GSYM tables, version 1, which give the functions, inlined calls and lines at addresses.
//
// GSYM has one name for a function. What else a model.Call says of it is kept beside the table, as details.
package gsym

import (
	"sort"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
)

const (
	magic   = 0x4753594d
	version = 1
	maxUUID = 20

	// The parts of a function's record.
	endOfRecord = 0
	linePart    = 1
	inlinePart  = 2

	// The opcodes of a line table.
	opEnd         = 0
	opSetFile     = 1
	opAdvancePC   = 2
	opAdvanceLine = 3
	opSpecial     = 4

	maxInlining = 1024
	maxString   = 1 << 20
)

// A detail is what GSYM cannot say of a function.
type detail struct {
	name     string
	declared model.Declaration
}

// usual is the detail that is not stored: that of a declared function which has no namesake.
var usual = detail{declared: model.Declaration{Line: 1}}

// A Table is an opened GSYM file. It is safe for concurrent use.
type Table struct {
	data       []byte
	base       uint64
	count      int
	offsetSize int

	offsets, records, files, strings []byte
	details                          map[uint32]detail // by the offset of the name
}

// Open reads the header of a little-endian table, and its details.
func Open(data, details []byte) (*Table, error) {
	c := cursor.New("GSYM table", data, cursor.Little)
	if c.U32() != magic || c.U16() != version {
		c.Failf("it is not of version %d", version)
	}
	t := &Table{data: data, offsetSize: int(c.U8()), details: map[uint32]detail{}}
	if t.offsetSize != 4 && t.offsetSize != 8 {
		c.Failf("addresses of %d bytes are not read", t.offsetSize)
		return nil, c.Err()
	}
	c.Skip(1)
	t.base, t.count = c.U64(), c.Count(uint64(c.U32()), t.offsetSize+4)
	stringsAt, stringsSize := uint64(c.U32()), uint64(c.U32())
	c.Skip(maxUUID)
	t.offsets, t.records = c.Bytes(uint64(t.count*t.offsetSize)), c.Bytes(4*uint64(t.count))
	t.files = c.Bytes(8 * uint64(c.U32()))
	c.MoveTo(stringsAt)
	t.strings = c.Bytes(stringsSize)
	// Records that overlap could make a small table slow.
	for i := 1; i < t.count && c.Err() == nil; i++ {
		if t.recordAt(i) <= t.recordAt(i-1) || t.start(i) <= t.start(i-1) {
			c.Failf("its functions are out of order")
		}
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	c = cursor.New("details of names", details, cursor.Little)
	for offset := uint32(0); c.Len() > 0; {
		offset += uint32(c.ULEB())
		t.details[offset] = detail{c.CString(), model.Declaration{Line: uint32(c.ULEB()), File: uint32(c.ULEB())}}
	}
	return t, c.Err()
}

func (t *Table) start(i int) uint64 {
	if t.offsetSize == 8 {
		return t.base + cursor.Little.Uint64(t.offsets[8*i:])
	}
	return t.base + uint64(cursor.Little.Uint32(t.offsets[4*i:]))
}

func (t *Table) recordAt(i int) uint64 { return uint64(cursor.Little.Uint32(t.records[4*i:])) }

// A function is a record, of which only the start has been read.
type function struct {
	start, size uint64
	name        uint32
	parts       cursor.Cursor
}

func (t *Table) function(address uint64) (function, bool) {
	i := sort.Search(t.count, func(i int) bool { return t.start(i) > address }) - 1
	if i < 0 {
		return function{}, false
	}
	end := uint64(len(t.data))
	if i+1 < t.count {
		end = min(end, t.recordAt(i+1))
	}
	c := cursor.New("GSYM table", t.data[:end], cursor.Little)
	c.MoveTo(t.recordAt(i))
	f := function{start: t.start(i), size: uint64(c.U32()), name: c.U32()}
	f.parts = c
	return f, address-f.start < f.size
}

// Function returns the name and extent of the function at an address.
func (t *Table) Function(address uint64) (name string, start, size uint64, ok bool) {
	f, ok := t.function(address)
	if !ok {
		return "", 0, 0, false
	}
	return t.stringAt(f.name), f.start, f.size, true
}

func (t *Table) stringAt(offset uint32) string {
	return cursor.StringAt(t.strings[:min(uint64(len(t.strings)), uint64(offset)+maxString)], uint64(offset))
}

func (t *Table) path(file uint32) string {
	if uint64(file) >= uint64(len(t.files)/8) {
		return ""
	}
	folder, base := t.stringAt(cursor.Little.Uint32(t.files[8*file:])), t.stringAt(cursor.Little.Uint32(t.files[8*file+4:]))
	if folder == "" {
		return base
	}
	return strings.TrimSuffix(folder, "/") + "/" + base
}
