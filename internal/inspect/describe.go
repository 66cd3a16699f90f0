package inspect

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/demangle"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
)

// How many parts come with a variable. The page can ask for more.
const (
	maxShownMembers  = 500
	maxShownElements = 32
)

// A describer reads values and puts them into words.
type describer struct {
	keep     func(value) int // returns a handle; nil in an export
	thorough bool            // search even a large program for the definitions of types
}

// describe reads a value, and with deep set its parts as well.
func (d describer) describe(name string, v value, deep bool) model.Variable {
	out := model.Variable{Name: name, Type: v.typ.Name()}
	v = v.resolved(d.thorough)
	if address, ok := v.address(); ok && d.keep != nil {
		out.Address = hex(address)
	}
	if err := d.fill(&out, v, deep); err != nil {
		return model.Variable{Name: name, Type: out.Type, Reason: reason(err), Address: out.Address}
	}
	return out
}

func (d describer) describeParts(parts []part) []model.Variable {
	described := make([]model.Variable, len(parts))
	for i, p := range parts {
		described[i] = d.describe(p.name, p.value, false)
	}
	return described
}

func (d describer) fill(out *model.Variable, v value, deep bool) (err error) {
	if layout := stringLayoutOf(v.typ); layout != nil {
		return fillString(out, v, layout)
	}
	if kind := v.typ.Kind(); kind == dwarf.Array || kind == dwarf.Record || kind == dwarf.Unknown {
		if err := v.absence(); err != nil {
			return err
		}
	}
	if p, ok := v.asPointer(); ok {
		return d.fillPointer(out, p, deep)
	}
	if elements, ok, err := v.asSequence(); ok {
		if out.Length = &elements.count; err != nil {
			return err
		}
		if v.typ.Kind() == dwarf.Array && elements.first.typ.IsChar() && fillCharacters(out, elements) {
			deep = false
		}
		if elements.count == 0 {
			return nil
		}
		return d.fillParts(out, v, maxShownElements, deep)
	}
	switch v.typ.Kind() {
	case dwarf.Record:
		if _, err := v.typ.Members(); err != nil {
			return err
		}
		return d.fillParts(out, v, maxShownMembers, deep)
	case dwarf.Unknown:
		return model.UnknownType
	case dwarf.Code, dwarf.Other, dwarf.Reference:
		return model.Unsupported
	}
	out.Value, err = v.number()
	return err
}

func (d describer) fillParts(out *model.Variable, v value, limit uint64, deep bool) error {
	if d.keep != nil {
		out.Handle = d.keep(v)
	}
	if !deep {
		return nil
	}
	parts, more, err := v.parts(0, limit, d.thorough)
	out.Members, out.Truncated = d.describeParts(parts), more
	return err
}

func (d describer) fillPointer(out *model.Variable, p pointer, deep bool) error {
	address, err := p.word(0)
	target := p.target()
	if out.Address = ""; err != nil {
		if piece, _, _ := p.pieceAt(0); piece.Pointee == nil || target.typ.Kind() != dwarf.Record || target.absence() != nil {
			return err
		}
		out.Note = "the compiler kept only what it points to"
		return d.fillParts(out, p.value, maxShownMembers, deep)
	}
	out.Value = hex(address)
	program := p.program()
	switch kind := target.typ.Kind(); {
	case address == 0:
		return nil
	case p.expired:
		out.Note = "expired"
		return nil
	case kind == dwarf.Code:
		out.Note = program.functionName(address)
		return nil
	case !program.holds(address):
		out.Note = "points to memory that is not in the dump"
		return nil
	}
	if d.keep != nil {
		out.Address = out.Value
	}
	switch kind := target.typ.Kind(); {
	case target.typ.IsChar():
		text, whole := program.text(address)
		out.Text, out.Truncated = new(printable(text)), !whole
	case kind != dwarf.Unknown && d.fillParts(out, p.value, maxShownMembers, deep && kind == dwarf.Record) != nil:
		out.Members = nil // the pointer's own value stands
	}
	return nil
}

// functionName returns the name of the function that starts at an address, or "".
func (p *program) functionName(address uint64) string {
	if m := p.codeAt(address); m != nil {
		if symbol, ok := m.SymbolAt(address - m.bias); ok && symbol.Address == address-m.bias {
			return demangle.Name(symbol.Name)
		}
	}
	return ""
}

func fillString(out *model.Variable, v value, layout stringLayout) error {
	characters, length, err := layout(v)
	if err != nil {
		return err
	}
	if length > maxLength {
		return model.Inconsistent
	}
	text, err := characters.bits(8 * min(length, maxText))
	if address, ok := characters.address(); ok && out.Address != "" {
		out.Address = hex(address)
	}
	out.Text, out.Length, out.Truncated = new(printable(text)), &length, length > maxText
	return err
}

// fillCharacters gives an array its text, up to the first NUL. It reports whether all of that could be read.
func fillCharacters(out *model.Variable, array sequence) bool {
	data, err := array.first.bits(8 * min(array.count, maxText))
	text, _, ended := bytes.Cut(data, []byte{0})
	if err == nil {
		out.Text, out.Truncated = new(printable(text)), !ended && array.count > maxText
	}
	return err == nil
}

// printable spells the bytes that are not UTF-8 as C does.
func printable(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, text[0])
		} else {
			out.Write(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}
