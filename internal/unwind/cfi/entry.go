package cfi

import (
	"bytes"
	"math"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// Pointer encodings, DW_EH_PE_*: a format in the low four bits, and what the number is relative to above them.
const (
	word         = 0x00
	unsignedLEB  = 0x01
	unsigned2    = 0x02
	unsigned4    = 0x03
	unsigned8    = 0x04
	signedLEB    = 0x09
	signed2      = 0x0a
	signed4      = 0x0b
	signed8      = 0x0c
	pcRelative   = 0x10
	dataRelative = 0x30
)

// maxCIE bounds the work of reading a CIE, which any number of FDEs may refer to. Real ones have a few dozen bytes.
const maxCIE = 1024

// An entry is a CIE or an FDE of which only the heading is read.
type entry struct {
	body      cursor.Cursor
	cieOffset uint64
	isCIE     bool
	isPadding bool
}

// A cie holds what several functions' entries have in common.
type cie struct {
	valid        bool
	offset       uint64
	codeFactor   uint64
	dataFactor   int64
	returnColumn uint64
	encoding     byte // of its FDEs' addresses
	augmented    bool // its FDEs have a block of data before their instructions
	signal       bool
	instructions cursor.Cursor
}

// An fde describes one function.
type fde struct {
	cie          cie
	start, size  uint64
	instructions cursor.Cursor
}

func (t *Table) readEntry(c *cursor.Cursor) entry {
	length, idSize, debugCIE := uint64(c.U32()), 4, uint64(math.MaxUint32)
	if length == math.MaxUint32 {
		length = c.U64()
		if t.debug {
			idSize, debugCIE = 8, math.MaxUint64
		}
	}
	e := entry{body: c.Sub(length)}
	if length == 0 {
		e.isPadding = true
		return e
	}
	position := uint64(e.body.Pos())
	id := e.body.Uint(idSize)
	if t.debug {
		e.isCIE, e.cieOffset = id == debugCIE, id
	} else {
		e.isCIE, e.cieOffset = id == 0 && e.body.Err() == nil, position-id
	}
	return e
}

// readFDE fills f, and reuses the CIE that is in it if that is the right one.
func (t *Table) readFDE(e entry, f *fde) error {
	c := &e.body
	if e.isCIE || e.isPadding {
		c.Failf("an FDE is expected")
	}
	if c.Err() != nil {
		return c.Err()
	}
	if !f.cie.valid || f.cie.offset != e.cieOffset {
		var err error
		if f.cie, err = t.readCIE(e.cieOffset); err != nil {
			return err
		}
	}
	f.start = t.address(c, f.cie.encoding)
	f.size = t.number(c, f.cie.encoding)
	if f.cie.augmented {
		c.Skip(c.ULEB())
	}
	f.instructions = *c
	return c.Err()
}

func (t *Table) readCIE(offset uint64) (cie, error) {
	section := t.cursorAt(offset)
	e := t.readEntry(&section)
	c := &e.body
	if !e.isCIE || c.Len() > maxCIE {
		c.Failf("a CIE is expected")
	}
	version, augmentation := c.U8(), c.CBytes()
	if version != 1 && version != 3 && version != 4 {
		c.Failf("a CIE of version %d", version)
	}
	if version == 4 {
		c.Skip(2) // the sizes of an address and a segment selector
	}
	common := cie{offset: offset, codeFactor: c.ULEB(), dataFactor: c.SLEB()}
	if version == 1 {
		common.returnColumn = uint64(c.U8())
	} else {
		common.returnColumn = c.ULEB()
	}
	common.signal = bytes.IndexByte(augmentation, 'S') >= 0
	if letters, augmented := bytes.CutPrefix(augmentation, []byte("z")); augmented {
		data := c.Sub(c.ULEB())
		common.augmented, common.encoding = true, t.addressEncoding(letters, &data)
		if data.Err() != nil {
			return cie{}, data.Err()
		}
	} else if len(bytes.Trim(augmentation, "SBG")) > 0 {
		c.Failf("the augmentation %q is unknown", augmentation)
	}
	common.instructions, common.valid = *c, c.Err() == nil
	return common, c.Err()
}

// addressEncoding picks the one thing that a stack walk needs out of a CIE's augmentation data.
func (l Layout) addressEncoding(letters []byte, data *cursor.Cursor) byte {
	for _, letter := range letters {
		switch letter {
		case 'R':
			return data.U8()
		case 'L':
			data.U8()
		case 'P':
			l.number(data, data.U8())
		}
	}
	return word
}

func (t *Table) address(c *cursor.Cursor, encoding byte) uint64 {
	var base uint64
	switch encoding & 0xf0 {
	case 0:
	case pcRelative:
		base = t.section.Address + uint64(c.Pos())
	default:
		c.Failf("the address encoding %#x is unknown", encoding)
	}
	return t.wrap(base + t.number(c, encoding))
}

func (l Layout) number(c *cursor.Cursor, encoding byte) uint64 {
	switch encoding & 0x0f {
	case word:
		return c.Uint(l.WordSize)
	case unsignedLEB:
		return c.ULEB()
	case unsigned2:
		return uint64(c.U16())
	case unsigned4:
		return uint64(c.U32())
	case unsigned8, signed8:
		return c.U64()
	case signedLEB:
		return uint64(c.SLEB())
	case signed2:
		return uint64(int16(c.U16()))
	case signed4:
		return uint64(int32(c.U32()))
	}
	c.Failf("the number encoding %#x is unknown", encoding)
	return 0
}

// wrap cuts a sum down to the machine's word.
func (l Layout) wrap(v uint64) uint64 {
	if l.WordSize == 4 {
		return uint64(uint32(v))
	}
	return v
}
