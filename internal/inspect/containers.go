package inspect

import (
	"cmp"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
)

// maxLength is more than any string or container can hold.
const maxLength = 1 << 40

// standardName returns a type's name within the C++ library, and the library's inline namespace if it has one.
func standardName(t *dwarf.Type) (name, namespace string) {
	name, ok := strings.CutPrefix(t.QualifiedName(), "std::")
	if !ok || t.Kind() != dwarf.Record || !strings.HasSuffix(name, ">") || closesEarly(name) {
		return "", ""
	}
	if first, rest, ok := strings.Cut(name, "::"); ok && strings.HasPrefix(first, "__") && !strings.Contains(first, "<") {
		return rest, first
	}
	return name, ""
}

// closesEarly reports whether a name is that of a class nested in a template.
func closesEarly(name string) bool {
	depth := 0
	for i, c := range name {
		switch c {
		case '<':
			depth++
		case '>':
			if depth--; depth == 0 {
				return i < len(name)-1
			}
		}
	}
	return false
}

func isStandard(t *dwarf.Type, template string) bool {
	name, _ := standardName(t)
	return strings.HasPrefix(name, template+"<")
}

func unqualified(name string) string { return name[strings.LastIndex(name, ":")+1:] }

// isContainer reports whether a struct is shown by its contents.
func (v value) isContainer() bool {
	_, isPointer := v.asPointer()
	return isPointer || stringLayoutOf(v.typ) != nil || isStandard(v.typ, "vector")
}

// A stringLayout finds a string's characters. It goes by the ABI, since Clang only declares std::string.
type stringLayout func(v value) (characters value, length uint64, err error)

func stringLayoutOf(t *dwarf.Type) stringLayout {
	name, namespace := standardName(t)
	isString := strings.HasPrefix(name, "basic_string<char,") && strings.Contains(name, "::allocator<char>")
	switch {
	case isString && namespace == "__cxx11":
		return gnuString
	case isString && namespace == "":
		return sharedGNUString
	case isString && (namespace == "__1" || namespace == "__ndk1"):
		return llvmString
	case strings.HasPrefix(name, "basic_string_view<char,") && namespace == "":
		return pointerAndLength(8, 0)
	case strings.HasPrefix(name, "basic_string_view<char,"), t.QualifiedName() == "&str", t.QualifiedName() == "string" && t.IsGo():
		return pointerAndLength(0, 8)
	}
	return nil
}

func pointerAndLength(pointer, length uint64) stringLayout {
	return func(v value) (value, uint64, error) {
		count, err := v.word(length)
		return v.part(nil, 8*pointer, 0).pointee(nil), count, err
	}
}

// gnuString is a pointer, a length, and then either the capacity or up to 15 characters.
func gnuString(v value) (value, uint64, error) {
	characters, length, err := pointerAndLength(0, 8)(v)
	self, inMemory := v.address()
	start, _ := characters.address()
	capacity, unknown := v.word(16)
	if start == self+16 {
		capacity = 15
	}
	if err == nil && inMemory && unknown == nil && (length > capacity || start == 0) {
		err = model.Inconsistent
	}
	return terminated(characters, length, err)
}

// sharedGNUString is that of GCC's old ABI, whose length, capacity and count of owners come before the characters.
func sharedGNUString(v value) (value, uint64, error) {
	start, err := v.word(0)
	length, missing := v.at(nil, start-24).word(0)
	return terminated(v.at(nil, start), length, cmp.Or(err, missing))
}

// llvmString has a flag in its lowest bit. A short one has its length above that, and then its characters.
func llvmString(v value) (value, uint64, error) {
	const maxShort = 22
	first, err := v.bits(8)
	switch {
	case err != nil:
		return v, 0, err
	case first[0]&1 == 0 && first[0]>>1 > maxShort:
		return v, 0, model.Inconsistent
	case first[0]&1 == 0:
		return terminated(v.part(nil, 8, 0), uint64(first[0]>>1), nil)
	}
	characters, length, err := pointerAndLength(16, 8)(v)
	if capacity, unknown := v.word(0); err == nil && unknown == nil && length > capacity {
		err = model.Inconsistent
	}
	return terminated(characters, length, err)
}

// terminated checks for the NUL that ends every std::string, which one that is not yet constructed seldom has.
func terminated(characters value, length uint64, err error) (value, uint64, error) {
	if err == nil && length < maxLength {
		if end, missing := characters.part(nil, 8*length, 0).bits(8); missing == nil && end[0] != 0 {
			err = model.Inconsistent
		}
	}
	return characters, length, err
}

// A sequence is the elements of an array or a vector.
type sequence struct {
	first  value
	stride uint64 // in bits
	count  uint64
}

func (s sequence) at(i uint64) value { return s.first.part(s.first.typ, i*s.stride, s.first.width) }

func (v value) asSequence() (s sequence, ok bool, err error) {
	if isStandard(v.typ, "vector") {
		s, err = v.vector()
		return s, true, err
	}
	if v.typ.Kind() != dwarf.Array {
		return s, false, nil
	}
	s.first = v.part(v.typ.Elem(), 0, 0).resolved(false)
	count, err := v.typ.Count(&v.frame.env)
	size, unknown := s.first.size()
	if err == nil && count > maxLength { // a variable length that is not yet set
		err = model.Inconsistent
	}
	if err = cmp.Or(err, unknown); err == nil {
		s.count, s.stride = count, 8*size
	}
	return s, true, err
}

func isPointer(v value) bool { return v.typ.Kind() == dwarf.Pointer }

// field reads the pointer or the size that a container has under one of some names.
func (v value) field(names ...string) (uint64, error) {
	member, ok := v.find(func(v value) bool { return isPointer(v) || v.typ.Kind() == dwarf.Unsigned }, names...)
	if !ok {
		return 0, model.UnknownType
	}
	data, _, err := member.scalar()
	return unsigned(data).Uint64(), err
}

func (v value) vector() (sequence, error) {
	start, err := v.field("_M_impl", "_M_start", "_M_p", "__begin_")
	element := v.at(v.typ.TemplateArgument(), start).resolved(false)
	if element.typ.Kind() == dwarf.Bool && err == nil {
		return v.bitVector(element, start)
	}
	end, endErr := v.field("_M_impl", "_M_finish", "__end_")
	size, unknown := element.size()
	if unknown != nil && stringLayoutOf(element.typ) != nil {
		size, unknown = declaredStringSize(element.typ), nil
	}
	if err := cmp.Or(err, endErr, unknown); err != nil {
		return sequence{}, err
	}
	limit, noLimit := v.field("_M_impl", "_M_end_of_storage", "__end_cap_", "__value_", "__cap_")
	if size == 0 || end < start || start == 0 && end != 0 || (end-start)%size != 0 || end-start > maxLength || noLimit == nil && limit < end {
		return sequence{}, model.Inconsistent
	}
	return sequence{element, 8 * size, (end - start) / size}, nil
}

func declaredStringSize(t *dwarf.Type) uint64 {
	switch name, namespace := standardName(t); {
	case !strings.HasPrefix(name, "basic_string<"):
		return 16
	case namespace == "":
		return 8
	case namespace == "__cxx11":
		return 32
	}
	return 24
}

// bitVector reads a vector<bool>. libc++ has its length, and libstdc++ the word and bit at which it ends.
func (v value) bitVector(first value, start uint64) (sequence, error) {
	count, err := v.field("__size_")
	if finish, ok := v.find(func(v value) bool { return strings.HasSuffix(v.typ.QualifiedName(), "_Bit_iterator") }, "_M_impl", "_M_finish"); ok {
		end, endErr := finish.field("_M_p")
		bit, bitErr := finish.field("_M_offset")
		count, err = 8*(end-start)+bit, cmp.Or(endErr, bitErr)
	}
	if err == nil && count > maxLength {
		err = model.Inconsistent
	}
	if err != nil {
		return sequence{}, err
	}
	first.width = 1
	return sequence{first, 1, count}, nil
}

// A pointer is a plain one, or the one inside a smart pointer.
type pointer struct {
	value
	expired bool // it is a weak_ptr whose object is gone
}

func (p pointer) target() value { return p.pointee(p.typ.Elem()) }

func (v value) asPointer() (pointer, bool) {
	if isPointer(v) {
		return pointer{value: v}, true
	}
	isWeak := isStandard(v.typ, "weak_ptr")
	if !isWeak && !isStandard(v.typ, "shared_ptr") && !isStandard(v.typ, "unique_ptr") {
		return pointer{}, false
	}
	// A unique_ptr keeps its deleter under the same name, and that may point to a function.
	toData := func(v value) bool { return isPointer(v) && v.typ.Elem().Kind() != dwarf.Code }
	inner, ok := v.find(toData, "_M_t", "_M_head_impl", "_M_ptr", "__ptr_", "__value_")
	return pointer{inner, ok && isWeak && !v.hasOwners()}, ok
}

// hasOwners reads the count in a weak_ptr's control block, which follows its vtable pointer. libc++ counts from -1.
func (v value) hasOwners() bool {
	if block, err := v.field("__cntrl_"); err == nil {
		count, err := v.at(nil, block).word(8)
		return err == nil && int64(count) >= 0
	}
	block, err := v.field("_M_refcount", "_M_pi")
	return err == nil && int32(v.program().word(block+8)) > 0
}
