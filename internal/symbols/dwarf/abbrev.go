package dwarf

import "github.com/symdrop/symdrop/internal/base/cursor"

// A tag is the kind of an entry.
type tag uint16

const (
	tagArrayType         tag = 0x01
	tagClassType         tag = 0x02
	tagEnumerationType   tag = 0x04
	tagMember            tag = 0x0d
	tagStructureType     tag = 0x13
	tagSubroutineType    tag = 0x15
	tagTypedef           tag = 0x16
	tagUnionType         tag = 0x17
	tagInlinedSubroutine tag = 0x1d
	tagConstType         tag = 0x26
	tagSubprogram        tag = 0x2e
	tagVolatileType      tag = 0x35
	tagNamespace         tag = 0x39
	tagCallSite          tag = 0x48
	tagGNUCallSite       tag = 0x4109
)

// An attribute is one of the few that this package reads, numbered densely so that an entry can be an array.
type attribute uint8

const (
	attrIgnored attribute = iota
	attrSibling
	attrName
	attrLinkageName
	attrOrigin // DW_AT_abstract_origin or DW_AT_specification
	attrDeclFile
	attrDeclLine
	attrLowPC
	attrHighPC
	attrRanges
	attrCallFile
	attrCallLine
	attrLanguage
	attrStmtList
	attrCompDir
	attrStrOffsetsBase
	attrAddrBase
	attrRnglistsBase
	attrGNURangesBase
	attrDwoName
	attrGNUDwoID
	attrType
	attrByteSize
	attrMemberLocation
	attrDataBitOffset
	attributeCount
)

var standardAttributes = [...]attribute{
	0x01: attrSibling, 0x03: attrName, 0x0b: attrByteSize, 0x10: attrStmtList, 0x11: attrLowPC, 0x12: attrHighPC,
	0x13: attrLanguage, 0x1b: attrCompDir, 0x31: attrOrigin, 0x38: attrMemberLocation, 0x3a: attrDeclFile,
	0x3b: attrDeclLine, 0x47: attrOrigin, 0x49: attrType, 0x55: attrRanges, 0x58: attrCallFile, 0x59: attrCallLine,
	0x6b: attrDataBitOffset, 0x6e: attrLinkageName, 0x72: attrStrOffsetsBase, 0x73: attrAddrBase,
	0x74: attrRnglistsBase, 0x76: attrDwoName,
}

func attributeOf(code uint64) attribute {
	switch code {
	case 0x2007: // DW_AT_MIPS_linkage_name, which all compilers used before DWARF 4
		return attrLinkageName
	case 0x2130:
		return attrDwoName
	case 0x2131:
		return attrGNUDwoID
	case 0x2132:
		return attrGNURangesBase
	case 0x2133:
		return attrAddrBase
	}
	if code < uint64(len(standardAttributes)) {
		return standardAttributes[code]
	}
	return attrIgnored
}

// A field is one attribute of an abbreviation.
type field struct {
	implicit  uint64 // the value, if size is 0
	form      form
	code      attributeCode
	attribute attribute
	class     class
	size      int8
}

// An abbreviation is the shape that many entries share, with what it takes to step over one quickly.
type abbreviation struct {
	first, last int32 // its fields in the table
	size        int16 // of all its attributes, or variable
	siblingAt   int16 // where a four-byte DW_AT_sibling is, or variable
	tag         tag
	children    bool
	hasCode     bool // it has attributes for addresses
}

const maxFields = 255

// An abbreviationTable is decoded for one encoding. Its memory is reused for the next table.
type abbreviationTable struct {
	section  *section
	offset   uint64
	encoding encoding

	dense  []abbreviation           // by code-1, for as long as the codes count up from 1, as compilers' do
	sparse map[uint64]*abbreviation // the rest
	fields []field
}

// load decodes a table unless it is the current one, and returns how many bytes that took.
func (t *abbreviationTable) load(s *section, offset uint64, e encoding) (decoded int, err error) {
	if t.section == s && t.offset == offset && t.encoding == e {
		return 0, nil
	}
	t.section, t.offset, t.encoding = nil, offset, e
	err = s.decode(offset, maxAbbreviations, func(c cursor.Cursor) error {
		t.dense, t.sparse, t.fields = t.dense[:0], nil, t.fields[:0]
		for code := c.ULEB(); code != 0; code = c.ULEB() {
			decoded = c.Pos()
			if a := t.decodeOne(&c); code == uint64(len(t.dense))+1 {
				t.dense = append(t.dense, a)
			} else {
				t.addSparse(code, a)
			}
			if c.Len() == 0 && offset+uint64(c.Pos()) == s.size {
				break // the last table may lack its final zero
			}
		}
		return c.Err()
	})
	if err == nil {
		t.section = s
	}
	return decoded, err
}

func (t *abbreviationTable) addSparse(code uint64, a abbreviation) {
	if t.sparse == nil {
		t.sparse = map[uint64]*abbreviation{}
	}
	t.sparse[code] = &a
}

func (t *abbreviationTable) decodeOne(c *cursor.Cursor) abbreviation {
	a := abbreviation{tag: tag(min(c.ULEB(), 0xffff)), children: c.U8() != 0, first: int32(len(t.fields)), siblingAt: variable}
	for count := 0; ; count++ {
		var code, formCode uint64
		if rest := c.Rest(); len(rest) >= 2 && rest[0]|rest[1] < 0x80 {
			code, formCode = uint64(rest[0]), uint64(rest[1])
			c.Skip(2)
		} else {
			code, formCode = c.ULEB(), c.ULEB()
		}
		if code == 0 && formCode == 0 {
			a.last = int32(len(t.fields))
			return a
		}
		if count == maxFields {
			c.Failf("an abbreviation has more than %d attributes", maxFields)
		}
		f := field{form: form(min(formCode, 0xffff)), code: attributeCode(min(code, 0xffff)), attribute: attributeOf(code), implicit: 1}
		class, size := t.encoding.describe(f.form)
		f.class, f.size = class, int8(size)
		if f.form == formImplicitConst {
			f.implicit = uint64(c.SLEB())
		}
		if f.attribute == attrSibling && f.form == formRef4 {
			a.siblingAt = a.size
		}
		a.hasCode = a.hasCode || f.attribute == attrLowPC || f.attribute == attrRanges
		if size == variable || a.size == variable {
			a.size = variable
		} else {
			a.size += int16(size)
		}
		t.fields = append(t.fields, f)
	}
}

func (t *abbreviationTable) find(code uint64) *abbreviation {
	if code-1 < uint64(len(t.dense)) {
		return &t.dense[code-1]
	}
	return t.sparse[code]
}
