// Package cursor decodes binary data without ever reading out of bounds.
package cursor

import (
	"bytes"
	"fmt"
	"math/bits"
)

// Order is a byte order. It is not a binary.ByteOrder because calls through an interface are not inlined.
type Order bool

// The two byte orders.
const (
	Little Order = false
	Big    Order = true
)

// Uint16 decodes the first two bytes of b.
func (o Order) Uint16(b []byte) uint16 {
	if o {
		return bits.ReverseBytes16(little16(b))
	}
	return little16(b)
}

// Uint32 decodes the first four bytes of b.
func (o Order) Uint32(b []byte) uint32 {
	if o {
		return bits.ReverseBytes32(little32(b))
	}
	return little32(b)
}

// Uint64 decodes the first eight bytes of b.
func (o Order) Uint64(b []byte) uint64 {
	if o {
		return bits.ReverseBytes64(little64(b))
	}
	return little64(b)
}

// An Error says where decoding failed.
type Error struct {
	Section string
	Offset  int
	Cause   string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s at offset %#x: %s", e.Section, e.Offset, e.Cause)
}

// A Cursor reads through a byte slice. After its first error it is empty and every read returns zero,
// so a decoder reads straight down and checks Err once. Copying a Cursor saves its position.
type Cursor struct {
	data    []byte
	pos     int
	order   Order
	section string
	err     error
}

// New returns a cursor at the start of data. The section's name appears in errors.
func New(section string, data []byte, order Order) Cursor {
	return Cursor{data: data, order: order, section: section}
}

// Err returns the first error.
func (c *Cursor) Err() error { return c.err }

// Order returns the byte order.
func (c *Cursor) Order() Order { return c.order }

// Pos returns the offset of the next byte.
func (c *Cursor) Pos() int { return c.pos }

// Len returns how many bytes are left.
func (c *Cursor) Len() int { return len(c.data) - c.pos }

// Rest returns the bytes that are left, without moving.
func (c *Cursor) Rest() []byte { return c.data[c.pos:] }

// Failf records an error at the current offset, unless there is one already.
func (c *Cursor) Failf(format string, args ...any) {
	if c.err == nil {
		c.err = &Error{c.section, c.pos, fmt.Sprintf(format, args...)}
	}
	c.data, c.pos = nil, 0
}

func (c *Cursor) short() {
	if c.err == nil {
		c.Failf("the data ends too early")
	}
}

// MoveTo moves to an offset from the start.
func (c *Cursor) MoveTo(offset uint64) {
	if offset > uint64(len(c.data)) {
		c.short()
		return
	}
	c.pos = int(offset)
}

// Skip moves forward by n bytes.
func (c *Cursor) Skip(n uint64) {
	if n > uint64(len(c.data)-c.pos) {
		c.short()
		return
	}
	c.pos += int(n)
}

// Align moves forward to a multiple of n, or to the end if the padding is left out there.
func (c *Cursor) Align(n int) {
	c.pos = min((c.pos+n-1)/n*n, len(c.data))
}

// Bytes returns the next n bytes without copying them.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(len(c.data)-c.pos) {
		c.short()
		return nil
	}
	start := c.pos
	c.pos += int(n)
	return c.data[start:c.pos:c.pos]
}

// Sub consumes the next n bytes and returns a cursor that ends with them. Its offsets stay those of c.
func (c *Cursor) Sub(n uint64) Cursor {
	sub := *c
	c.Skip(n)
	if c.err != nil {
		return *c
	}
	sub.data = sub.data[:c.pos]
	return sub
}

// Count returns n if that many items of at least size bytes can follow. Otherwise it fails and returns 0.
// A count from a file goes through here before it sizes an allocation or a loop.
func (c *Cursor) Count(n uint64, size int) int {
	if n > uint64(c.Len()/max(size, 1)) {
		c.Failf("a count of %d is more than the data holds", n)
		return 0
	}
	return int(n)
}

// U8 reads a byte.
func (c *Cursor) U8() uint8 {
	if c.pos >= len(c.data) {
		c.short()
		return 0
	}
	c.pos++
	return c.data[c.pos-1]
}

// U16 reads a 16-bit number.
func (c *Cursor) U16() uint16 {
	if len(c.data)-c.pos < 2 {
		c.short()
		return 0
	}
	c.pos += 2
	return c.order.Uint16(c.data[c.pos-2:])
}

// U32 reads a 32-bit number.
func (c *Cursor) U32() uint32 {
	if len(c.data)-c.pos < 4 {
		c.short()
		return 0
	}
	c.pos += 4
	return c.order.Uint32(c.data[c.pos-4:])
}

// U64 reads a 64-bit number.
func (c *Cursor) U64() uint64 {
	if len(c.data)-c.pos < 8 {
		c.short()
		return 0
	}
	c.pos += 8
	return c.order.Uint64(c.data[c.pos-8:])
}

// Uint reads a number of 1, 2, 3, 4 or 8 bytes.
func (c *Cursor) Uint(size int) uint64 {
	switch size {
	case 8:
		return c.U64()
	case 4:
		return uint64(c.U32())
	case 3:
		if c.order == Big {
			return uint64(c.U16())<<8 | uint64(c.U8())
		}
		return uint64(c.U16()) | uint64(c.U8())<<16
	case 2:
		return uint64(c.U16())
	case 1:
		return uint64(c.U8())
	}
	c.Failf("a number of %d bytes", size)
	return 0
}

// ULEB reads an unsigned LEB128 number. Bits past the 64th are dropped.
func (c *Cursor) ULEB() uint64 {
	var v uint64
	for i, b := range c.data[c.pos:] {
		v |= uint64(b&0x7f) << (7 * uint(i))
		if b < 0x80 {
			c.pos += i + 1
			return v
		}
	}
	c.short()
	return 0
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	start := c.pos
	v := int64(c.ULEB())
	if unused := 64 - 7*(c.pos-start); unused > 0 && unused < 64 {
		return v << unused >> unused
	}
	return v
}

// CBytes reads up to a NUL and past it, without copying.
func (c *Cursor) CBytes() []byte {
	n := bytes.IndexByte(c.data[c.pos:], 0)
	if n < 0 {
		c.short()
		return nil
	}
	return c.Bytes(uint64(n) + 1)[:n]
}

// CString reads a string that ends with a NUL.
func (c *Cursor) CString() string { return string(c.CBytes()) }

// Padded reads a field of n bytes that holds a string padded with NULs.
func (c *Cursor) Padded(n uint64) string { return StringAt(c.Bytes(n), 0) }

// StringAt returns the string at an offset in a table of NUL-ended strings, or "" if that is outside.
func StringAt(table []byte, offset uint64) string {
	if offset >= uint64(len(table)) {
		return ""
	}
	text, _, _ := bytes.Cut(table[offset:], []byte{0})
	return string(text)
}
