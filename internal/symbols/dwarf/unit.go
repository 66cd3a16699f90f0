package dwarf

import (
	"fmt"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// The types of unit whose header has more than the usual fields.
const (
	unitType         = 2
	unitSkeleton     = 4
	unitSplitCompile = 5
	unitSplitType    = 6

	maxHeader = 40

	oldTypeUnits = ".debug_types" // where they are until DWARF 5
)

// A unit is a compilation unit in memory. Positions count from the start of its header, as its references do.
type unit struct {
	encoding
	worker  *worker
	file    *file
	extent  span // in .debug_info
	data    []byte
	abbrevs abbreviationTable

	isType bool
	dwoID  uint64
	root   entry
	rootAt int
	first  int // the position after the root entry

	// A split unit has its addresses, and before DWARF 5 its ranges, in the program's own file.
	linked                                 *file
	baseAddress                            uint64
	addrBase, strOffsetsBase, rnglistsBase uint64
	rangesBase                             uint64 // added to offsets of range lists
	sectionBase                            uint64 // added to references into other units

	err error // the first fault; after it, decoding gives zeros
}

// An entry is a debugging information entry with the attributes that matter here.
type entry struct {
	*abbreviation
	present uint32
	values  [attributeCount]value
}

func (e *entry) get(a attribute) value {
	if e.present&(1<<a) == 0 {
		return value{}
	}
	return e.values[a]
}

func (e *entry) has(a attribute) bool { return e.present&(1<<a) != 0 }

// A unitReader loads one unit after another into the same memory.
type unitReader struct {
	scanner
	unit   unit
	worker *worker
}

// How much of a unit to load.
const (
	wholeUnit = 1 << 63
	rootOnly  = 4 << 10
)

// load reads a unit, or at least its root entry. The abbreviations of a unit in a .dwp count from a base.
func (r *unitReader) load(f *file, offset, amount, abbrevBase uint64) (*unit, error) {
	if err := r.worker.spend(maxHeader); err != nil {
		return nil, err
	}
	head, err := r.read(offset, maxHeader)
	if err != nil {
		return nil, err
	}
	u := &r.unit
	*u = unit{worker: r.worker, file: f, linked: f, abbrevs: u.abbrevs}
	c := cursor.New(f.info.name, head, f.order)
	abbrevOffset := u.readHeader(&c, offset)
	if c.Err() != nil {
		return nil, located(c.Err(), offset)
	}
	size := u.extent.end - offset
	if amount == wholeUnit {
		if err := f.info.reserve(claim{u.extent, offset}); err != nil {
			return nil, err
		}
	}
	if u.data, err = r.read(offset, min(amount, size)); err != nil {
		return nil, err
	}
	decoded, err := u.abbrevs.load(f.abbrev, abbrevBase+abbrevOffset, u.encoding)
	u.fail(err)
	u.fail(r.worker.spend(decoded + len(u.data)))
	u.rootAt = c.Pos()
	if u.first = u.entryAt(u.rootAt, &u.root); u.err != nil && uint64(len(u.data)) < size {
		return r.load(f, offset, wholeUnit, abbrevBase)
	}
	u.addrBase, u.strOffsetsBase = u.root.get(attrAddrBase).n, u.root.get(attrStrOffsetsBase).n
	u.rnglistsBase = u.root.get(attrRnglistsBase).n
	if u.root.has(attrGNUDwoID) {
		u.dwoID = u.root.get(attrGNUDwoID).n
	}
	if f.addr.size > 0 || u.root.get(attrLowPC).class == address {
		u.baseAddress = u.address(u.root.get(attrLowPC))
	}
	return u, u.err
}

func (u *unit) readHeader(c *cursor.Cursor, offset uint64) (abbrevOffset uint64) {
	length, offsetSize := initialLength(c)
	u.extent = span{offset, offset + uint64(c.Pos()) + length}
	u.offsetSize, u.version = offsetSize, int(c.U16())
	switch {
	case u.version < 2 || u.version > 5:
		c.Failf("DWARF version %d is not known", u.version)
	case u.version < 5:
		abbrevOffset, u.addressSize = c.Uint(offsetSize), int(c.U8())
		if u.isType = u.file.info.name == oldTypeUnits; u.isType {
			c.Skip(8 + uint64(offsetSize))
		}
	default:
		kind := c.U8()
		u.addressSize, abbrevOffset = int(c.U8()), c.Uint(offsetSize)
		switch kind {
		case unitSkeleton, unitSplitCompile:
			u.dwoID = c.U64()
		case unitType, unitSplitType:
			u.isType = true
			c.Skip(8 + uint64(offsetSize))
		}
	}
	if u.addressSize != 4 && u.addressSize != 8 {
		c.Failf("addresses of %d bytes are not supported", u.addressSize)
	}
	if u.extent.end > u.file.info.size || u.extent.end < offset+uint64(c.Pos()) {
		c.Failf("a unit's length of %d does not fit", length)
	}
	return abbrevOffset
}

func (u *unit) fail(err error) {
	if u.err == nil {
		u.err = err
	}
}

// failAt records a fault and returns a position that ends any walk.
func (u *unit) failAt(pos int, format string, args ...any) int {
	u.fail(u.file.info.errorAt(u.extent.start+uint64(pos), fmt.Sprintf(format, args...)))
	return len(u.data)
}

func (u *unit) cursorAt(pos int) cursor.Cursor {
	c := cursor.New(u.file.info.name, u.data, u.file.order)
	c.Skip(uint64(pos))
	return c
}

// finish returns the position that a cursor has reached, or records its fault.
func (u *unit) finish(c *cursor.Cursor) int {
	if c.Err() != nil {
		u.fail(located(c.Err(), u.extent.start))
		return len(u.data)
	}
	return c.Pos()
}

// next reads the code of the entry at pos, which must be inside the unit, and returns its abbreviation and the
// position of its attributes. The abbreviation is nil for the null entry that ends a list of children.
func (u *unit) next(pos int) (*abbreviation, int) {
	if index := uint(u.data[pos]) - 1; index < 0x7f && index < uint(len(u.abbrevs.dense)) {
		return &u.abbrevs.dense[index], pos + 1
	}
	return u.nextSlowly(pos)
}

func (u *unit) nextSlowly(pos int) (*abbreviation, int) {
	if u.data[pos] == 0 {
		return nil, pos + 1
	}
	c := u.cursorAt(pos)
	code := c.ULEB()
	a := u.abbrevs.find(code)
	if a == nil && code != 0 {
		return nil, u.failAt(pos, "abbreviation %d is not defined", code)
	}
	return a, u.finish(&c)
}

// skip steps over an entry's attributes.
func (u *unit) skip(a *abbreviation, pos int) int {
	if a.size != variable {
		return pos + int(a.size)
	}
	return u.skipFields(a, pos)
}

func (u *unit) skipFields(a *abbreviation, pos int) int {
	fields := u.abbrevs.fields[a.first:a.last]
	for i := range fields {
		switch f := &fields[i]; {
		case f.size != variable:
			pos += int(f.size)
		case f.form == formExprloc && pos < len(u.data) && u.data[pos] < 0x80:
			pos += 1 + int(u.data[pos])
		default:
			c := u.cursorAt(pos)
			u.read(&c, f.form)
			pos = u.finish(&c)
		}
	}
	return pos
}

// sibling returns the position after an entry's children, if the entry says where that is.
func (u *unit) sibling(a *abbreviation, pos int) (int, bool) {
	var to uint64
	if at := pos + int(a.siblingAt); a.siblingAt != variable && at+4 <= len(u.data) {
		to = uint64(u.file.order.Uint32(u.data[at:]))
	} else if a.size == variable {
		var e entry
		if u.decode(a, pos, &e); e.get(attrSibling).class == unitReference {
			to = e.get(attrSibling).n
		}
	}
	return int(to), to > uint64(pos) && to <= uint64(len(u.data))
}

// skipTree steps over an entry's attributes and all its children.
func (u *unit) skipTree(a *abbreviation, pos int) int {
	for depth := 0; ; a, pos = u.next(pos) {
		switch {
		case a == nil:
			depth--
		case !a.children:
			pos = u.skip(a, pos)
		default:
			if after, ok := u.sibling(a, pos); ok {
				pos = after
			} else {
				pos = u.skip(a, pos)
				depth++
			}
		}
		if depth <= 0 || pos >= len(u.data) {
			return pos
		}
	}
}

// decode reads an entry's attributes and returns the position after them.
func (u *unit) decode(a *abbreviation, pos int, e *entry) int {
	e.abbreviation, e.present = a, 0
	c := u.cursorAt(pos)
	fields := u.abbrevs.fields[a.first:a.last]
	for i := range fields {
		f := &fields[i]
		var v value
		switch {
		case f.size == variable:
			v = u.read(&c, f.form)
		case f.attribute == attrIgnored || f.class == other:
			c.Skip(uint64(f.size))
			continue
		case f.size == 0:
			v = value{f.implicit, f.class}
		default:
			v = value{c.Uint(int(f.size)), f.class}
		}
		e.values[f.attribute] = v
		e.present |= 1 << f.attribute
	}
	if c.Err() != nil {
		e.present = 0
	}
	return u.finish(&c)
}

var noEntry = &abbreviation{}

// entryAt decodes the entry that a reference leads to. If there is none, e has no tag and no attributes.
func (u *unit) entryAt(pos int, e *entry) int {
	e.abbreviation, e.present = noEntry, 0
	if pos < 0 || pos >= len(u.data) || u.err != nil {
		return u.failAt(0, "a unit refers to an entry outside itself")
	}
	a, pos := u.next(pos)
	if a == nil {
		return pos
	}
	return u.decode(a, pos, e)
}

// number reads an entry of one of the unit's tables.
func (u *unit) number(s *section, base, index uint64, size int) uint64 {
	n, err := s.number(base+index*uint64(size), size)
	u.fail(err)
	return n
}

func (u *unit) address(v value) uint64 {
	if v.class == addressIndex {
		return u.number(u.linked.addr, u.addrBase, v.n, u.addressSize)
	}
	return v.n
}

// locateString returns where a string is, if that is in a section of strings at hand.
func (u *unit) locateString(v value) (*section, uint64) {
	switch v.class {
	case stringOffset:
		return u.file.str, v.n
	case stringIndex:
		return u.file.str, u.number(u.file.strOffsets, u.strOffsetsBase, v.n, u.offsetSize)
	case lineStringOffset:
		return u.linked.lineStr, v.n
	case supplementString:
		if supplement := u.worker.data.supplement; supplement != nil {
			return supplement.str, v.n
		}
	}
	return nil, 0
}

// text returns a string without copying it. One that is stored in place is in holder.
func (u *unit) text(v value, holder []byte) []byte {
	var text []byte
	var err error
	if u.worker.budget.Overdrawn() {
		err = errOverBudget
	} else if v.class == stringAt {
		c := cursor.New("", holder, u.file.order)
		c.Skip(v.n)
		text = c.CBytes()
	} else if s, offset := u.locateString(v); s != nil {
		if text, err = s.text(offset); err != nil && offset < s.size {
			u.worker.budget.Spend(maxString) // it looked that far for the end
		}
	}
	u.worker.budget.Spend(int64(len(text)))
	u.fail(err)
	return text
}

// isC reports whether the unit's language has neither methods nor namespaces.
func (u *unit) isC() bool {
	switch u.root.get(attrLanguage).n {
	case 0x01, 0x02, 0x0c, 0x1d, 0x2c, 0x3e: // C89, K&R, C99, C11, C17, C23
		return true
	}
	return false
}

// hasScopes reports whether the unit's language writes its names with "::".
func (u *unit) hasScopes() bool {
	switch u.root.get(attrLanguage).n {
	case 0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x3a, 0x1c: // C++ of 1998 to 2023, Rust
		return true
	}
	return false
}
