// Package gsym reads and writes LLVM's GSYM tables, version 1, which give the functions, inlined calls and lines at addresses.
//
// GSYM has one name for a function. What else a model.Call says of it is kept beside the table, as details.
package gsym

import (
	"bytes"
	"errors"
	"sort"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
)

const (
	magic      = 0x4753594d
	version    = 1
	maxUUID    = 20
	headerSize = 28 + maxUUID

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
	data       source.Source
	base       uint64
	count      int
	offsetSize int

	offsets, records, files []byte
	strings                 source.Source
	details                 map[uint32]detail // by the offset of the name
}

// Open reads the header of a little-endian table, and its details.
func Open(data source.Source, details []byte) (*Table, error) {
	c := part(data, 0, headerSize)
	if c.U32() != magic || c.U16() != version {
		c.Failf("it is not of version %d", version)
	}
	t := &Table{data: data, offsetSize: int(c.U8()), details: map[uint32]detail{}}
	if t.offsetSize != 4 && t.offsetSize != 8 {
		c.Failf("addresses of %d bytes are not read", t.offsetSize)
		return nil, c.Err()
	}
	c.Skip(1)
	t.base = c.U64()
	count, stringsAt, stringsSize := uint64(c.U32()), int64(c.U32()), int64(c.U32())
	if c.Err() != nil {
		return nil, c.Err()
	}
	indexSize := count*uint64(t.offsetSize+4) + 4
	c = part(data, headerSize, indexSize)
	t.count, t.offsets, t.records = int(count), c.Bytes(count*uint64(t.offsetSize)), c.Bytes(4*count)
	if filesSize := 8 * uint64(c.U32()); c.Err() == nil {
		c = part(data, headerSize+indexSize, filesSize)
		t.files = c.Rest()
	}
	if t.strings = source.Slice(data, stringsAt, stringsSize); t.strings.Size() != stringsSize {
		c.Failf("its strings are cut short")
	}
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

// part returns a cursor over a range, which has failed if that cannot be read.
func part(data source.Source, offset, size uint64) cursor.Cursor {
	content, err := source.Read(data, offset, size)
	c := cursor.New("GSYM table", content, cursor.Little)
	if err != nil {
		c.Failf("%v", err)
	}
	return c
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
	parts       source.Range // the rest of it
}

// function returns the last function that starts at or below an address. It may end before that.
func (t *Table) function(address uint64) (function, error) {
	const headSize = 8
	i := sort.Search(t.count, func(i int) bool { return t.start(i) > address }) - 1
	if i < 0 {
		return function{}, nil
	}
	start, end := int64(t.recordAt(i)), t.data.Size()
	if i+1 < t.count {
		end = min(end, int64(t.recordAt(i+1)))
	}
	c := part(t.data, uint64(start), uint64(min(headSize, end-start)))
	f := function{start: t.start(i), size: uint64(c.U32()), name: c.U32(), parts: source.Range{Offset: start + headSize, Size: end - start - headSize}}
	if c.Err() != nil {
		return function{}, c.Err()
	}
	return f, nil
}

func (f function) holds(address uint64) bool { return address-f.start < f.size }

// Function returns the name and extent of the function at an address.
func (t *Table) Function(address uint64) (name string, start, size uint64, ok bool) {
	f, _ := t.function(address) // Lookup reports damage
	if !f.holds(address) {
		return "", 0, 0, false
	}
	name, err := t.stringAt(f.name)
	return name, f.start, f.size, err == nil
}

func (t *Table) stringAt(offset uint32) (string, error) {
	rest := max(t.strings.Size()-int64(offset), 0)
	for size := int64(256); rest > 0; size *= 16 {
		text, err := source.Read(t.strings, uint64(offset), uint64(min(size, rest)))
		if end := bytes.IndexByte(text, 0); end >= 0 || err != nil {
			return string(text[:max(end, 0)]), err
		} else if size >= min(rest, maxString) {
			break
		}
	}
	return "", errors.New("a string in the GSYM table has no end")
}
