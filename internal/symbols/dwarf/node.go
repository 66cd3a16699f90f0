package dwarf

import (
	"iter"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// The tags that only a Reader looks at.
const (
	tagFormalParameter      tag = 0x05
	tagLexicalBlock         tag = 0x0b
	tagPointerType          tag = 0x0f
	tagReferenceType        tag = 0x10
	tagVariant              tag = 0x19
	tagInheritance          tag = 0x1c
	tagPointerToMemberType  tag = 0x1f
	tagSubrangeType         tag = 0x21
	tagBaseType             tag = 0x24
	tagEnumerator           tag = 0x28
	tagTemplateType         tag = 0x2f
	tagVariantPart          tag = 0x33
	tagVariable             tag = 0x34
	tagRestrictType         tag = 0x37
	tagUnspecifiedType      tag = 0x3b
	tagRvalueReferenceType  tag = 0x42
	tagAtomicType           tag = 0x47
	tagCallSiteParameter    tag = 0x49
	tagGNUParameterPack     tag = 0x4108
	tagGNUCallSiteParameter tag = 0x410a
)

// An attributeCode is an attribute's number in the standard, DW_AT_*.
type attributeCode uint16

const (
	atLocation        attributeCode = 0x02
	atName            attributeCode = 0x03
	atByteSize        attributeCode = 0x0b
	atBitOffset       attributeCode = 0x0c
	atBitSize         attributeCode = 0x0d
	atLowPC           attributeCode = 0x11
	atDiscriminant    attributeCode = 0x15
	atDiscrValue      attributeCode = 0x16
	atConstValue      attributeCode = 0x1c
	atLowerBound      attributeCode = 0x22
	atUpperBound      attributeCode = 0x2f
	atAbstractOrigin  attributeCode = 0x31
	atCount           attributeCode = 0x37
	atMemberLocation  attributeCode = 0x38
	atDeclLine        attributeCode = 0x3b
	atDeclaration     attributeCode = 0x3c
	atEncoding        attributeCode = 0x3e
	atExternal        attributeCode = 0x3f
	atFrameBase       attributeCode = 0x40
	atSpecification   attributeCode = 0x47
	atType            attributeCode = 0x49
	atSignature       attributeCode = 0x69
	atDataBitOffset   attributeCode = 0x6b
	atLinkageName     attributeCode = 0x6e
	atAllCalls        attributeCode = 0x7a
	atAllTailCalls    attributeCode = 0x7c
	atCallReturnPC    attributeCode = 0x7d
	atCallValue       attributeCode = 0x7e
	atCallOrigin      attributeCode = 0x7f
	atCallParameter   attributeCode = 0x80
	atCallPC          attributeCode = 0x81
	atTailCall        attributeCode = 0x82
	atCallTarget      attributeCode = 0x83
	atCallDataValue   attributeCode = 0x86
	atLoclistsBase    attributeCode = 0x8c
	atMIPSLinkageName attributeCode = 0x2007
)

// standardCode gives the attributes that GCC invented before DWARF 5 the numbers that they have since.
func standardCode(code attributeCode) attributeCode {
	switch code {
	case atMIPSLinkageName:
		return atLinkageName
	case 0x2111:
		return atCallValue
	case 0x2112:
		return atCallDataValue
	case 0x2113:
		return atCallTarget
	case 0x2115:
		return atTailCall
	case 0x2116:
		return atAllTailCalls
	case 0x2117:
		return atAllCalls
	}
	return code
}

// A node is an entry whose attributes are decoded when they are asked for. The zero node has no tag and no attributes.
type node struct {
	tree        *tree
	shape       *abbreviation
	pos, fields int
}

// A nodeValue is an attribute's value, with the unit that gives it its meaning.
type nodeValue struct {
	value
	tree  *tree // nil if the attribute is absent
	form  form
	block []byte
}

func (v nodeValue) present() bool { return v.tree != nil }

func (t *tree) node(pos int) node {
	if pos < 0 || pos >= len(t.data) {
		t.reader.fail(t.file.info.errorAt(t.extent.start, "a unit refers to an entry outside itself"))
		return node{}
	}
	shape, fields := t.next(pos)
	if !t.sound() || shape == nil {
		return node{}
	}
	return node{t, shape, pos, fields}
}

func (n node) tag() tag {
	if n.shape == nil {
		return 0
	}
	return n.shape.tag
}

func (n node) at() nodeAt {
	if n.tree == nil {
		return nodeAt{}
	}
	return nodeAt{n.tree.at, n.pos}
}

// get returns one of the entry's own attributes.
func (n node) get(code attributeCode) nodeValue {
	if n.tree == nil {
		return nodeValue{}
	}
	t := n.tree
	fields := t.abbrevs.fields[n.shape.first:n.shape.last]
	wanted := 0
	for wanted < len(fields) && standardCode(fields[wanted].code) != code {
		wanted++
	}
	if wanted == len(fields) {
		return nodeValue{}
	}
	c, v := t.cursorAt(n.fields), nodeValue{tree: t}
	for _, f := range fields[:wanted+1] {
		if v.form = f.form; f.form == formIndirect {
			v.form = form(min(c.ULEB(), 0xffff))
		}
		if v.value = t.read(&c, v.form); f.form == formImplicitConst {
			v.n = f.implicit
		}
	}
	end := t.finish(&c)
	switch {
	case !t.sound():
		return nodeValue{}
	case v.class == blockAt:
		v.block = t.data[v.n:end]
	case v.form == formData16:
		v.block = t.data[end-16 : end]
	}
	return v
}

// origin returns the entry that this one completes or is an instance of.
func (n node) origin() node {
	if v := n.get(atAbstractOrigin); v.present() {
		return v.node()
	}
	return n.get(atSpecification).node()
}

// inherit returns an attribute of the entry or of its origins.
func (n node) inherit(code attributeCode) nodeValue {
	for i := 0; i < maxChain && n.tree != nil; i, n = i+1, n.origin() {
		if v := n.get(code); v.present() {
			return v
		}
	}
	return nodeValue{}
}

// node follows a reference.
func (v nodeValue) node() node {
	t := v.tree
	switch {
	case t == nil:
	case v.class == unitReference:
		return t.node(int(v.n))
	case v.class == sectionReference:
		return t.nodeInSection(v.n)
	case v.class == supplementReference:
		return t.reader.nodeIn(t.reader.data.supplement, v.n)
	case v.form == formRefSig8:
		return t.reader.typeBySignature(v.n)
	}
	return node{}
}

func (t *tree) nodeInSection(offset uint64) node {
	if t.file.info.name == oldTypeUnits {
		return t.reader.nodeIn(t.reader.data.main, offset)
	}
	if offset += t.sectionBase; offset >= t.extent.start && offset < t.extent.end {
		return t.node(int(offset - t.extent.start))
	}
	if t.unit != t.skeleton {
		return node{}
	}
	return t.reader.nodeIn(t.file, offset)
}

func (v nodeValue) text() string {
	if v.tree == nil {
		return ""
	}
	text := v.tree.text(v.value, v.tree.data)
	v.tree.sound()
	return string(text[:min(len(text), maxScoped)])
}

func (n node) name() string { return n.inherit(atName).text() }

// children yields the entries directly inside this one.
func (n node) children() iter.Seq[node] {
	return func(yield func(node) bool) {
		if n.tree == nil || !n.shape.children {
			return
		}
		t := n.tree
		for pos := t.skip(n.shape, n.fields); pos < len(t.data); {
			child := t.node(pos)
			if child.tree == nil || !yield(child) {
				break
			}
			after := t.skipTree(child.shape, child.fields)
			if t.fail(t.worker.spend(max(1, min(after-pos, 256)))); !t.sound() {
				break
			}
			pos = after
		}
		t.sound()
	}
}

// ranges returns the addresses of the entry's code.
func (n node) ranges() []span {
	if n.tree == nil || !n.shape.hasCode {
		return nil
	}
	var e entry
	n.tree.decode(n.shape, n.fields, &e)
	spans := n.tree.ranges(&e, nil)
	if !n.tree.sound() {
		return nil
	}
	return spans
}

func (n node) holds(address uint64) bool {
	for _, s := range n.ranges() {
		if address >= s.start && address < s.end {
			return true
		}
	}
	return false
}

// qualifiedName returns the entry's name after those of the namespaces and classes around it.
func (n node) qualifiedName() string {
	name := n.name()
	for i := 0; i < maxChain && name != "" && len(name) < maxScoped && !n.tree.isC(); i++ {
		if origin := n.origin(); origin.tree != nil {
			n = origin
			continue
		}
		around := n.tree.namer.scopeAround(n.pos)
		if n.tree.sound(); around < 0 {
			break
		}
		if n = n.tree.node(around); n.tree == nil || n.tag() == tagSubprogram {
			break
		}
		if outer := n.get(atSignature).node(); outer.tree != nil {
			n = outer
		}
		if part := n.name(); part != "" {
			name = part + "::" + name
		} else if n.tag() == tagNamespace {
			name = anonymousNamespace + name
		}
	}
	return name
}

const anonymousNamespace = "(anonymous namespace)::"

func isFileLocal(qualified string) bool { return strings.Contains(qualified, anonymousNamespace) }

func (t *tree) rootNode() node { return t.node(t.rootAt) }

func (t *tree) cursor(code []byte) cursor.Cursor {
	return cursor.New("an expression", code, t.file.order)
}
