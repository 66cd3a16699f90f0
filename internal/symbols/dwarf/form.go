package dwarf

import "github.com/symdrop/symdrop/internal/base/cursor"

// A form is how an attribute's value is stored.
type form uint16

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

// A class is what a value's number means.
type class uint8

const (
	absent class = iota
	constant
	address
	addressIndex
	rangeListIndex
	blockAt  // the position of a block's contents
	stringAt // the position of a string
	stringOffset
	stringIndex
	lineStringOffset
	supplementString
	unitReference
	sectionReference
	supplementReference
	other
)

// A value is an attribute's value before anything that it refers to is read.
type value struct {
	n     uint64
	class class
}

// An encoding is the sizes that a unit's header sets.
type encoding struct{ version, addressSize, offsetSize int }

const variable = -1

// describe returns a form's class and its size in bytes, or variable.
func (e encoding) describe(f form) (class, int) {
	switch f {
	case formData1, formFlag:
		return constant, 1
	case formData2:
		return constant, 2
	case formData4:
		return constant, 4
	case formData8:
		return constant, 8
	case formFlagPresent, formImplicitConst:
		return constant, 0
	case formSdata, formUdata:
		return constant, variable
	case formSecOffset:
		return constant, e.offsetSize
	case formAddr:
		return address, e.addressSize
	case formAddrx, formGNUAddrIndex:
		return addressIndex, variable
	case formAddrx1, formAddrx2, formAddrx3, formAddrx4:
		return addressIndex, int(f-formAddrx1) + 1
	case formRnglistx:
		return rangeListIndex, variable
	case formBlock, formBlock1, formBlock2, formBlock4, formExprloc:
		return blockAt, variable
	case formString:
		return stringAt, variable
	case formStrp:
		return stringOffset, e.offsetSize
	case formLineStrp:
		return lineStringOffset, e.offsetSize
	case formStrpSup, formGNUStrpAlt:
		return supplementString, e.offsetSize
	case formStrx, formGNUStrIndex:
		return stringIndex, variable
	case formStrx1, formStrx2, formStrx3, formStrx4:
		return stringIndex, int(f-formStrx1) + 1
	case formRef1, formRef2, formRef4, formRef8:
		return unitReference, 1 << (f - formRef1)
	case formRefUdata:
		return unitReference, variable
	case formRefAddr:
		if e.version == 2 {
			return sectionReference, e.addressSize
		}
		return sectionReference, e.offsetSize
	case formRefSup4:
		return supplementReference, 4
	case formRefSup8:
		return supplementReference, 8
	case formGNURefAlt:
		return supplementReference, e.offsetSize
	case formRefSig8:
		return other, 8
	case formData16:
		return other, 16
	}
	return other, variable
}

// read decodes a value that is stored with its entry, which all are but those of formImplicitConst.
func (e encoding) read(c *cursor.Cursor, f form) value {
	if f == formIndirect {
		f = form(min(c.ULEB(), 0xffff))
	}
	class, size := e.describe(f)
	switch {
	case size == 0:
		return value{1, class}
	case size == 16:
		c.Skip(16)
		return value{0, class}
	case size > 0:
		return value{c.Uint(size), class}
	}
	var length uint64
	switch f {
	case formString:
		at := c.Pos()
		c.CBytes()
		return value{uint64(at), class}
	case formSdata:
		return value{uint64(c.SLEB()), class}
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formGNUAddrIndex, formGNUStrIndex:
		return value{c.ULEB(), class}
	case formExprloc, formBlock:
		length = c.ULEB()
	case formBlock1:
		length = uint64(c.U8())
	case formBlock2:
		length = uint64(c.U16())
	case formBlock4:
		length = uint64(c.U32())
	default:
		c.Failf("form %#x is not known", uint16(f))
	}
	at := c.Pos()
	c.Skip(length)
	return value{uint64(at), class}
}
