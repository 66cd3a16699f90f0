package dwarf

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// A Kind is what sort of values a type has.
type Kind uint8

// The kinds of type.
const (
	Unknown Kind = iota // void, or missing from the debug information
	Signed
	Unsigned
	Bool
	Float
	Complex
	Enum
	Pointer
	Reference
	Array
	Record // a struct, a class or a union
	Code   // a function
	Other
)

// A Type is read only as far as it is used. Its methods but Name see through typedefs and qualifiers.
// The nil Type is void.
type Type struct {
	node       node
	dimensions []node // of an array, outermost first

	name, qualified string
	bare            *Type
	members         []Member
}

// maxTypeDepth bounds the walk of a type that is made of itself.
const maxTypeDepth = 32

func (n node) asType() *Type {
	if n.tree == nil {
		return nil
	}
	t := n.tree.types[n.pos]
	if t == nil {
		t = &Type{node: n}
		n.tree.types[n.pos] = t
		if n.tag() == tagArrayType {
			for child := range n.children() {
				if child.tag() == tagSubrangeType && len(t.dimensions) < maxTypeDepth {
					t.dimensions = append(t.dimensions, child)
				}
			}
		}
	}
	return t
}

func (n node) typeOf() *Type { return n.inherit(atType).node().asType() }

// strip returns the type without typedefs and qualifiers. It is never nil.
func (t *Type) strip() *Type {
	if t == nil {
		return &Type{}
	}
	for next, depth := t, 0; t.bare == nil; depth++ {
		switch {
		case next == nil || depth == maxTypeDepth:
			t.bare = &Type{}
		case next.node.tag() == tagTypedef || qualifiers[next.node.tag()] != "":
			next = next.node.typeOf()
		case next.node.get(atSignature).present():
			next = next.node.get(atSignature).node().asType()
		default:
			t.bare = next
		}
	}
	return t.bare
}

var qualifiers = map[tag]string{tagConstType: "const", tagVolatileType: "volatile", tagRestrictType: "restrict", tagAtomicType: "_Atomic"}

// The encodings of base types, DW_ATE_*.
const (
	encodingAddress      = 1
	encodingBoolean      = 2
	encodingComplex      = 3
	encodingFloat        = 4
	encodingSigned       = 5
	encodingSignedChar   = 6
	encodingUnsigned     = 7
	encodingUnsignedChar = 8
	encodingUTF          = 0x10
)

var encodingKinds = map[uint64]Kind{
	encodingAddress: Pointer, encodingBoolean: Bool, encodingComplex: Complex, encodingFloat: Float, encodingUTF: Unsigned,
	encodingSigned: Signed, encodingSignedChar: Signed, encodingUnsigned: Unsigned, encodingUnsignedChar: Unsigned,
}

// Kind returns what sort of type it is.
func (t *Type) Kind() Kind {
	switch n := t.strip().node; n.tag() {
	case 0:
		return Unknown
	case tagBaseType:
		return cmp.Or(encodingKinds[n.get(atEncoding).n], Other)
	case tagEnumerationType:
		return Enum
	case tagPointerType:
		return Pointer
	case tagReferenceType, tagRvalueReferenceType:
		return Reference
	case tagArrayType:
		return Array
	case tagStructureType, tagClassType, tagUnionType:
		return Record
	case tagSubroutineType:
		return Code
	case tagUnspecifiedType:
		if n.name() == "decltype(nullptr)" {
			return Pointer
		}
		return Unknown
	}
	return Other
}

// IsChar reports whether it is one of C's three types of character.
func (t *Type) IsChar() bool {
	n := t.strip().node
	encoding := n.get(atEncoding).n
	return n.tag() == tagBaseType && n.get(atByteSize).n == 1 &&
		(encoding == encodingSignedChar || encoding == encodingUnsignedChar || encoding == encodingUTF)
}

// IsGo reports whether the type is one of a Go program.
func (t *Type) IsGo() bool {
	const languageGo = 0x16
	tree := t.strip().node.tree
	return tree != nil && tree.root.get(attrLanguage).n == languageGo
}

// Elem returns what a pointer or reference leads to, an array's element, or the integer type of an enumeration.
func (t *Type) Elem() *Type {
	if t = t.strip(); len(t.dimensions) > 1 {
		return &Type{node: t.node, dimensions: t.dimensions[1:]}
	}
	return t.node.typeOf()
}

// Size returns the size in bytes. That of a variable-length array depends on a frame.
func (t *Type) Size(env *Env) (uint64, error) {
	elements := uint64(1)
	for range maxTypeDepth {
		t = t.strip()
		var size uint64
		switch stated, kind := t.node.get(atByteSize), t.Kind(); {
		case kind == Array:
			count, err := t.Count(env)
			if err != nil {
				return 0, err
			}
			size = count
		case stated.class == constant:
			size = stated.n
		case kind == Pointer || kind == Reference:
			size = uint64(t.node.tree.addressSize)
		default:
			return 0, model.UnknownType
		}
		high, low := bits.Mul64(elements, size)
		if elements = low; high != 0 || low > maxObjectSize {
			break
		}
		if t.Kind() != Array {
			return elements, nil
		}
		t = t.Elem()
	}
	return 0, model.BadDebugInfo
}

// maxObjectSize is more than any address space, and small enough to count in bits.
const maxObjectSize = 1 << 57

// Count returns how many elements an array has. It fails with UnknownType if the array has no bound.
func (t *Type) Count(env *Env) (uint64, error) {
	if t = t.strip(); len(t.dimensions) == 0 {
		return 0, model.UnknownType
	}
	d := t.dimensions[0]
	if count := d.inherit(atCount); count.present() {
		return env.bound(count)
	}
	upper := d.inherit(atUpperBound)
	if !upper.present() {
		return 0, model.UnknownType
	}
	last, err := env.bound(upper)
	return last + 1 - d.get(atLowerBound).n, err
}

// Enumerator returns the name of an enumeration's value, of which only some low bits count, or "".
func (t *Type) Enumerator(value, width uint64) string {
	for child := range t.strip().node.children() {
		if v := child.get(atConstValue); child.tag() == tagEnumerator && v.class == constant && (v.n^value)<<(64-width) == 0 {
			return child.name()
		}
	}
	return ""
}

// TemplateArgument returns the first type that a class template was given, or nil.
func (t *Type) TemplateArgument() *Type {
	for child := range t.strip().node.children() {
		if child.tag() == tagTemplateType {
			return child.typeOf()
		}
	}
	return nil
}

// QualifiedName returns the name that the type was defined with, after its namespaces, whatever typedef leads to it.
func (t *Type) QualifiedName() string {
	if t = t.strip(); t.qualified == "" {
		t.qualified = t.node.qualifiedName()
	}
	return t.qualified
}

// Name returns the type as C spells it.
func (t *Type) Name() string {
	if t == nil {
		return "void"
	}
	if t.name == "" {
		steps := 4 * maxTypeDepth
		t.name = t.spell("", &steps)
	}
	return t.name
}

// spell wraps the type around a declarator, such as "*" or "[4]".
func (t *Type) spell(declarator string, steps *int) string {
	join := func(name string) string { return strings.TrimSpace(name + " " + declarator) }
	if *steps--; *steps < 0 || len(declarator) > maxScoped {
		return "…"
	}
	if t == nil {
		return join("void")
	}
	n := t.node
	if tag := n.tag(); (tag == tagArrayType || tag == tagSubroutineType) && strings.IndexAny(declarator, "*&") == 0 {
		declarator = "(" + declarator + ")"
	}
	switch n.tag() {
	case tagPointerType, tagReferenceType, tagRvalueReferenceType, tagPointerToMemberType:
		if name := n.name(); name != "" && !strings.HasPrefix(name, "__vtbl") { // Go and Rust name their pointers
			return join(name)
		}
		return n.typeOf().spell(pointerSigns[n.tag()]+declarator, steps)
	case tagConstType, tagVolatileType, tagRestrictType, tagAtomicType:
		inner, qualifier := n.typeOf(), qualifiers[n.tag()]
		if inner != nil && pointerSigns[inner.node.tag()] != "" {
			return inner.spell(" "+join(qualifier), steps)
		}
		return qualifier + " " + strings.TrimPrefix(inner.spell(declarator, steps), qualifier+" ")
	case tagArrayType:
		if count, err := t.Count(nil); err == nil {
			return t.Elem().spell(fmt.Sprintf("%s[%d]", declarator, count), steps)
		}
		return t.Elem().spell(declarator+"[]", steps)
	case tagSubroutineType:
		var parameters []string
		for child := range n.children() {
			if child.tag() == tagFormalParameter && *steps > 0 {
				parameters = append(parameters, child.typeOf().spell("", steps))
			}
		}
		return n.typeOf().spell(declarator+"("+strings.Join(parameters, ", ")+")", steps)
	}
	if defined := n.get(atSignature).node(); defined.tree != nil {
		n = defined
	}
	name := n.qualifiedName()
	if keyword := keywords[n.tag()]; keyword != "" && (name == "" || n.tree.isC()) {
		name = keyword + " " + cmp.Or(name, "{…}")
	}
	return join(name)
}

var (
	pointerSigns = map[tag]string{tagPointerType: "*", tagReferenceType: "&", tagRvalueReferenceType: "&&", tagPointerToMemberType: "::*"}
	keywords     = map[tag]string{tagStructureType: "struct", tagClassType: "class", tagUnionType: "union", tagEnumerationType: "enum"}
)

// A Member is a data member or a base class.
type Member struct {
	Name    string // empty for a base class or an anonymous struct or union
	Type    *Type
	IsBase  bool
	Offset  uint64 // in bits
	Width   uint64 // in bits, if it is a bit-field
	Virtual *Expression

	// Variants makes it a Rust enum's discriminant, which selects one of them. Its Type is nil if there is only one.
	Variants []Variant
}

// A Variant is one case of a Rust enum.
type Variant struct {
	Member
	Value     uint64
	IsDefault bool
}

// Members returns the members of a struct, in order. It fails with UnknownType if the struct is only declared.
func (t *Type) Members() ([]Member, error) {
	if t = t.strip(); t.members != nil {
		return t.members, nil
	}
	if t.node.tree == nil || t.node.get(atDeclaration).n != 0 {
		return nil, model.UnknownType
	}
	r := t.node.tree.reader
	faults, members := r.faults, []Member{}
	for child := range t.node.children() {
		switch tag := child.tag(); {
		case len(members) == maxMembers:
			return nil, model.BadDebugInfo
		case tag == tagVariantPart:
			members = append(members, variantPart(child))
		case tag == tagInheritance, tag == tagMember && child.get(atDeclaration).n == 0: // a declared one is static
			members = append(members, member(child))
		}
	}
	if r.faults != faults {
		return nil, model.BadDebugInfo
	}
	t.members = slices.Clip(members)
	return t.members, nil
}

func member(n node) Member {
	m := Member{Name: n.name(), Type: n.typeOf(), IsBase: n.tag() == tagInheritance, Width: n.get(atBitSize).n}
	if at := n.get(atMemberLocation); at.class != blockAt {
		m.Offset = 8 * at.n
	} else if c := at.tree.cursor(at.block); c.U8() == opPlusUconst { // DWARF 2 has only expressions
		m.Offset = 8 * c.ULEB()
	} else {
		m.Virtual = &Expression{at.tree, at.block}
	}
	m.Offset += n.get(atDataBitOffset).n
	if fromTop := n.get(atBitOffset); fromTop.present() { // the old way counts from the top of a unit of storage
		size := n.get(atByteSize).n
		if size == 0 {
			size, _ = m.Type.Size(nil) // a type without a size has no value either
		}
		m.Offset += 8*size - fromTop.n - m.Width
	}
	return m
}

func variantPart(n node) Member {
	var m Member
	if discriminant := n.get(atDiscriminant).node(); discriminant.tree != nil {
		m = member(discriminant)
	}
	m.Variants = []Variant{}
	for variant := range n.children() {
		for child := range variant.children() {
			if value := variant.get(atDiscrValue); variant.tag() == tagVariant && child.tag() == tagMember {
				m.Variants = append(m.Variants, Variant{member(child), value.n, !value.present()})
			}
		}
	}
	return m
}
