// Package btf reads the layout of structures from a kernel's BPF Type Format data, which even a stripped vmlinux keeps.
package btf

import (
	"bytes"
	"errors"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
)

// The kinds of type that matter here, or that have data after their heading.
const (
	kindInt      = 1
	kindArray    = 3
	kindStruct   = 4
	kindUnion    = 5
	kindEnum     = 6
	kindTypedef  = 8
	kindVolatile = 9
	kindConst    = 10
	kindRestrict = 11
	kindProto    = 13
	kindVar      = 14
	kindSection  = 15
	kindDeclTag  = 17
	kindTypeTag  = 18
	kindEnum64   = 19
)

// Limits that keep types which contain themselves from being followed for ever.
const (
	deepest    = 8
	maxMembers = 1 << 14
	maxName    = 256
)

// Types are the types of one kernel.
type Types struct {
	section cursor.Cursor
	starts  []uint32 // in section, of types 1 and up
	names   []byte
}

type heading struct {
	name       uint32
	kind       uint32
	members    uint64
	bitFields  bool // members' offsets have a width in their top byte
	sizeOrType uint32
}

// Find returns where the largest little-endian BTF lies in a kernel's constants, or an empty range.
// Smaller ones belong to the BPF programs that the kernel carries.
func Find(data []byte) (start, end uint64) {
	for at := 0; ; at++ {
		next := bytes.Index(data[at:], []byte("\x9f\xeb\x01\x00"))
		if next < 0 {
			return start, end
		}
		at += next
		c := cursor.New(".BTF", data[at+4:], cursor.Little)
		headerSize, _, typesSize, namesAt, namesSize := uint64(c.U32()), c.U32(), uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
		if size := headerSize + namesAt + namesSize; headerSize < 256 && typesSize <= namesAt && size <= uint64(len(data)-at) && size > end-start {
			start, end = uint64(at), uint64(at)+size
		}
	}
}

// Parse indexes the contents of a .BTF section.
func Parse(data []byte) (*Types, error) {
	order := cursor.Order(bytes.HasPrefix(data, []byte{0xeb, 0x9f}))
	c := cursor.New(".BTF", data, order)
	if c.U16() != 0xeb9f {
		return nil, errors.New("the data is not BTF")
	}
	c.Skip(2) // version and flags
	headerSize := uint64(c.U32())
	typesAt, typesSize, namesAt, namesSize := uint64(c.U32()), uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
	c.MoveTo(headerSize + namesAt)
	t := &Types{names: c.Bytes(namesSize)}
	c.MoveTo(headerSize + typesAt)
	t.section = c.Sub(typesSize)
	for c = t.section; c.Len() > 0; {
		t.starts = append(t.starts, uint32(c.Pos()))
		switch h := readHeading(&c); h.kind {
		case kindInt, kindVar, kindDeclTag:
			c.Skip(4)
		case kindArray:
			c.Skip(12)
		case kindEnum, kindProto:
			c.Skip(8 * h.members)
		case kindStruct, kindUnion, kindSection, kindEnum64:
			c.Skip(12 * h.members)
		default:
			if h.kind > kindEnum64 {
				c.Failf("the kind of type %d is unknown", h.kind)
			}
		}
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	return t, nil
}

func readHeading(c *cursor.Cursor) heading {
	name, info := c.U32(), c.U32()
	return heading{name, info >> 24 & 0x1f, uint64(info & 0xffff), info>>31 != 0, c.U32()}
}

// StructFields returns the byte offset of each member of a structure, and its size.
// Members of members are named like "core_layout.base"; those of anonymous members count as the structure's own.
func (t *Types) StructFields(name string) (offsets map[string]uint64, size uint64, ok bool) {
	for i := range t.starts {
		id := uint32(i + 1)
		if h, _ := t.at(id); h.kind == kindStruct && t.name(h.name) == name {
			f := flattener{t, map[string]uint64{}, maxMembers}
			f.add(id, "", 0, 0)
			return f.offsets, uint64(h.sizeOrType), true
		}
	}
	return nil, 0, false
}

// Enumerator returns the value of one constant of an enumeration.
func (t *Types) Enumerator(enumeration, name string) (uint64, bool) {
	for i := range t.starts {
		if h, c := t.at(uint32(i + 1)); h.kind == kindEnum && t.name(h.name) == enumeration {
			for range h.members {
				if constant, value := t.name(c.U32()), c.U32(); constant == name {
					return uint64(value), true
				}
			}
		}
	}
	return 0, false
}

// at returns a type's heading and a cursor at what follows it. The heading is empty if there is no such type.
func (t *Types) at(id uint32) (heading, cursor.Cursor) {
	c := t.section
	if id == 0 || uint64(id) > uint64(len(t.starts)) {
		return heading{}, c
	}
	c.MoveTo(uint64(t.starts[id-1]))
	return readHeading(&c), c
}

func (t *Types) name(offset uint32) string {
	return cursor.StringAt(t.names[:min(uint64(len(t.names)), uint64(offset)+maxName)], uint64(offset))
}

type flattener struct {
	*Types
	offsets map[string]uint64
	room    budget.Budget
}

func (f *flattener) add(id uint32, prefix string, base uint64, depth int) {
	if depth > deepest {
		return
	}
	switch h, c := f.at(id); h.kind {
	case kindTypedef, kindVolatile, kindConst, kindRestrict, kindTypeTag:
		f.add(h.sizeOrType, prefix, base, depth+1)
	case kindStruct, kindUnion:
		for ; h.members > 0 && f.room.Spend(1); h.members-- {
			name, member, bits := f.name(c.U32()), c.U32(), c.U32()
			if h.bitFields {
				bits &= 1<<24 - 1
			}
			offset, inner := base+uint64(bits/8), prefix
			if name != "" {
				f.offsets[prefix+name] = offset
				inner += name + "."
			}
			f.add(member, inner, offset, depth+1)
		}
	}
}
