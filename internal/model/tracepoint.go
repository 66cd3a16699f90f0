package model

import (
	"strconv"
	"strings"
)

// A Tracepoint says how to read the fields of an event's samples.
type Tracepoint struct {
	Fields    []Field
	BigEndian bool
}

// A Field is one of a tracepoint's.
type Field struct {
	Name         string
	Type         FieldType
	Place        FieldPlace
	Offset, Size int
	Width        int // of a number, or of each in a list: 1, 2, 4 or 8
	Signed       bool
}

// FieldType is what a field holds.
type FieldType uint8

// The types of field.
const (
	NumberField  FieldType = iota
	PointerField           // a number that is no amount
	TextField
	ListField
)

// FieldPlace is where a field's value is.
type FieldPlace uint8

// The places. Dynamic values follow the fields, and the field itself has their offset and size, in 16 bits each.
const (
	InField  FieldPlace = iota
	Dynamic             // the offset is from the payload's start
	Relative            // it is from the field's end
	ToTheEnd            // the value is the rest of the payload
)

// IsNumeric reports whether a field is one number.
func (f *Field) IsNumeric() bool { return f.Type == NumberField || f.Type == PointerField }

// Field returns a field by its name, or nil. The tracepoint may be nil.
func (t *Tracepoint) Field(name string) *Field {
	for i := 0; t != nil && i < len(t.Fields); i++ {
		if t.Fields[i].Name == name {
			return &t.Fields[i]
		}
	}
	return nil
}

// A Payload is a sample's fields as the kernel wrote them. They are decoded when they are asked for.
type Payload struct {
	Tracepoint *Tracepoint // nil if there are none
	Data       string
}

// Value returns a field's bytes, or for text its characters. It fails if the field lies outside the payload.
func (p Payload) Value(f *Field) (value string, ok bool) {
	start, size := f.Offset, f.Size
	if f.Place == ToTheEnd {
		size = len(p.Data) - start
	}
	if size < 0 || start+size > len(p.Data) {
		return "", false
	}
	if f.Place == Dynamic || f.Place == Relative {
		where := uint32(p.decode(p.Data[start:start+size], false))
		if start, size = int(where&0xffff), int(where>>16); f.Place == Relative {
			start += f.Offset + f.Size
		}
		if start+size > len(p.Data) {
			return "", false
		}
	}
	if value = p.Data[start : start+size]; f.Type == TextField {
		value, _, _ = strings.Cut(value, "\x00")
	}
	return value, true
}

// Number returns a numeric field's bits, with the sign extended if it has one. The field may be nil.
func (p Payload) Number(f *Field) (uint64, bool) {
	if f == nil || !f.IsNumeric() {
		return 0, false
	}
	value, ok := p.Value(f)
	return p.decode(value, f.Signed), ok
}

// AppendNumbers spells the value of a field that is not text, with commas between its numbers.
func (p Payload) AppendNumbers(out []byte, f *Field, value string) []byte {
	for at := 0; at+f.Width <= len(value); at += f.Width {
		if at > 0 {
			out = append(out, ',')
		}
		if number := p.decode(value[at:at+f.Width], f.Signed); f.Signed {
			out = strconv.AppendInt(out, int64(number), 10)
		} else {
			out = strconv.AppendUint(out, number, 10)
		}
	}
	return out
}

func (p Payload) decode(bytes string, signed bool) (number uint64) {
	bytes = bytes[:min(len(bytes), 8)]
	for i := range len(bytes) {
		if p.Tracepoint.BigEndian {
			number = number<<8 | uint64(bytes[i])
		} else {
			number |= uint64(bytes[i]) << (8 * i)
		}
	}
	if unused := 64 - 8*len(bytes); signed {
		return uint64(int64(number<<unused) >> unused)
	}
	return number
}
