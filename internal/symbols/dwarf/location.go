package dwarf

import (
	"encoding/binary"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
)

// A Frame is the state of a little-endian, 64-bit program in one call. Its errors are of type model.Absence.
type Frame interface {
	// Register returns the bytes of a register, by its DWARF number.
	Register(number uint64) ([]byte, error)
	// CFA returns the canonical frame address.
	CFA() (uint64, error)
	Read(p []byte, address uint64) error
	// Relocate turns an address as it was linked into one as it was loaded.
	Relocate(linked uint64) (uint64, error)
	// ThreadLocal returns the address of this thread's copy of a variable.
	ThreadLocal(offset uint64) (uint64, error)
	// AtEntry returns what the caller passed.
	AtEntry(Parameter) (uint64, error)
}

// An Env is what expressions are evaluated in. The nil Env knows only constants.
type Env struct {
	Frame    Frame
	Function *Function // nil for a global
	PC       uint64    // as linked; in a caller, within the call
	// Interrupted says that the frame was stopped at PC, and is not waiting for a call to return.
	Interrupted bool

	depth int // of expressions that need other expressions
	steps int // taken since depth was 0
}

// A Piece is where some bits of a value are. At most one of Err, Pointee, Bytes and Address says so.
type Piece struct {
	Bits uint64 // how many; 0 if the piece is the whole value
	Skip uint64 // how many low bits of Bytes or of the memory are not part of it

	Err      error
	InMemory bool
	Address  uint64
	Bytes    []byte
	// Pointee is what a pointer that exists only in the source would point into, at offset Address.
	Pointee *Variable
}

// Locate returns where a variable is, in pieces from its lowest bits on. There is at least one.
func (env *Env) Locate(v *Variable) []Piece {
	location := v.node.get(atLocation)
	if !location.present() {
		if constant := v.node.inherit(atConstValue); constant.present() {
			return []Piece{{Bytes: constant.bytes()}}
		}
		// The instances of a function share its static variables.
		if location = v.node.inherit(atLocation); len(location.block) == 0 || !isStatic(location.block[0]) {
			return []Piece{{Err: model.OptimizedOut}}
		}
	}
	if len(location.block) > 0 && !isStatic(location.block[0]) && env.inPrologue() {
		if op := location.block[0]; op == opFbreg || op >= opBreg0 && op <= opBreg31 {
			return []Piece{{Err: model.FrameNotSetUp}}
		}
	}
	code, err := env.expressionAt(location)
	if err != nil {
		return []Piece{{Err: err}}
	}
	return env.run(code).location()
}

func isStatic(op byte) bool { return op == opAddr || op == opAddrx || op == opGNUAddrIndex }

// inPrologue matters because a single location is claimed for the whole function, though nothing is there at first.
func (env *Env) inPrologue() bool {
	return env.Interrupted && env.Function != nil && env.PC >= env.Function.Entry && env.PC < env.Function.prologueEnd()
}

// bytes returns a constant as it would be in memory.
func (v nodeValue) bytes() []byte {
	switch {
	case v.class == blockAt || v.form == formData16:
		return v.block
	case v.class != constant:
		return append([]byte(v.text()), 0)
	}
	var high uint64
	if v.form == formSdata || v.form == formImplicitConst {
		high = uint64(int64(v.n) >> 63)
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, v.n), high)
}

// An Expression is a program for DWARF's stack machine.
type Expression struct {
	tree *tree
	code []byte
}

// BaseAddress returns where a virtual base class is in the object at an address.
func (env *Env) BaseAddress(e *Expression, object uint64) (uint64, error) {
	result := env.run(*e, operand{bits: object}).result()
	return result.bits, result.err
}

// compute returns the value of an attribute that is an expression.
func (env *Env) compute(v nodeValue) (operand, error) {
	code, err := env.expressionAt(v)
	if err != nil {
		return operand{}, err
	}
	result := env.run(code).result()
	return result, result.err
}

// bound returns an array's bound, which may be a constant, an expression or a variable.
func (env *Env) bound(v nodeValue) (uint64, error) {
	switch {
	case v.class == constant:
		return v.n, nil
	case env == nil:
		return 0, model.OptimizedOut
	case v.class == blockAt:
		result, err := env.compute(v)
		return result.bits, err
	}
	result := env.valueOf(v.node())
	return result.bits, result.err
}

// valueOf reads an integer variable.
func (env *Env) valueOf(n node) operand {
	size, err := n.typeOf().Size(nil)
	if err != nil || size > 8 {
		return operand{err: model.Unsupported}
	}
	var word [8]byte
	switch p := env.Locate(&Variable{node: n})[0]; {
	case p.Err != nil:
		err = p.Err
	case p.Bits != 0 || p.Pointee != nil:
		err = model.Unsupported
	case p.InMemory:
		err = env.Frame.Read(word[:size], p.Address)
	default:
		copy(word[:size], p.Bytes)
	}
	return operand{bits: binary.LittleEndian.Uint64(word[:]), err: err}
}

func (env *Env) frameBase() operand {
	if env.Function == nil {
		return operand{err: model.OptimizedOut}
	}
	base, err := env.compute(env.Function.node.get(atFrameBase))
	if err != nil {
		return operand{err: err}
	}
	// Before it is set and after it is restored, a frame pointer is the caller's.
	if cfa, err := env.Frame.CFA(); env.Interrupted && err == nil && cfa-base.bits > 1<<32 {
		return operand{err: model.FrameNotSetUp}
	}
	return base
}

// locationSections hold a file's location lists, before DWARF 5 and since.
type locationSections struct{ old, current *section }

func (t *tree) locationLists() *section {
	r := t.reader
	s := r.lists[t.file]
	if s == nil {
		s = &locationSections{}
		r.lists[t.file] = s
	}
	name, wanted := ".debug_loclists", &s.current
	if t.version < 5 {
		name, wanted = ".debug_loc", &s.old
	}
	if t.unit != t.skeleton {
		name += ".dwo"
	}
	if *wanted == nil {
		*wanted = r.section(t.file, name)
	}
	return *wanted
}

// expressionAt returns the expression that an attribute has for the present address.
func (env *Env) expressionAt(v nodeValue) (Expression, error) {
	t := v.tree
	if v.class == blockAt {
		return Expression{t, v.block}, nil
	}
	if t == nil || env.Function == nil {
		return Expression{}, model.OptimizedOut
	}
	s, offset := t.locationLists(), t.listsBase+v.n
	if v.form == formLoclistx {
		base := t.rootNode().get(atLoclistsBase).n
		if t.unit != t.skeleton { // the table has a header, and no attribute points past it
			base = t.listsBase + uint64(2*t.offsetSize-4) + 8
		}
		offset = base + t.number(s, base, v.n, t.offsetSize)
	}
	var code []byte
	t.fail(s.decode(offset, maxRangeList, func(c cursor.Cursor) error {
		if t.version < 5 && t.unit == t.skeleton {
			code = t.searchLocationPairs(&c, env.PC)
		} else {
			code = t.searchLocationList(&c, env.PC)
		}
		t.fail(t.worker.spend(c.Pos()))
		return c.Err()
	}))
	if !t.sound() {
		return Expression{}, model.BadDebugInfo
	}
	return Expression{t, code}, nil
}

func (u *unit) searchLocationPairs(c *cursor.Cursor, pc uint64) []byte {
	base, newBase := u.baseAddress, ^uint64(0)>>(64-8*u.addressSize)
	for {
		switch start, end := c.Uint(u.addressSize), c.Uint(u.addressSize); {
		case start == 0 && end == 0 || c.Err() != nil:
			return nil
		case start == newBase:
			base = end
		default:
			if code := c.Bytes(uint64(c.U16())); pc >= base+start && pc < base+end && !u.discarded(base) {
				return code
			}
		}
	}
}

// The kinds of entry in a location list of DWARF 5. Split units of DWARF 4 have the first four, with other widths.
const (
	locationEnd = iota
	locationBaseIndex
	locationIndexIndex
	locationIndexLength
	locationOffsetPair
	locationDefault
	locationBase
	locationStartEnd
	locationStartLength
	locationGNUViews
)

func (u *unit) searchLocationList(c *cursor.Cursor, pc uint64) (fallback []byte) {
	indexed := func() uint64 {
		if index := c.ULEB(); c.Err() == nil {
			return u.address(value{index, addressIndex})
		}
		return 0
	}
	length := func(oldSize int) uint64 {
		if u.version < 5 {
			return c.Uint(oldSize)
		}
		return c.ULEB()
	}
	for base := u.baseAddress; u.err == nil; {
		var s span
		switch kind := c.U8(); kind {
		case locationEnd:
			return fallback
		case locationBaseIndex:
			base = indexed()
			continue
		case locationBase:
			base = c.Uint(u.addressSize)
			continue
		case locationGNUViews:
			c.ULEB()
			c.ULEB()
			continue
		case locationDefault:
			fallback = c.Bytes(c.ULEB())
			continue
		case locationOffsetPair:
			if s = (span{base + c.ULEB(), base + c.ULEB()}); u.discarded(base) {
				s = span{}
			}
		case locationIndexIndex:
			s = span{indexed(), indexed()}
		case locationIndexLength:
			s.start = indexed()
			s.end = s.start + length(4)
		case locationStartEnd:
			s = span{c.Uint(u.addressSize), c.Uint(u.addressSize)}
		case locationStartLength:
			s.start = c.Uint(u.addressSize)
			s.end = s.start + c.ULEB()
		default:
			c.Failf("a location of kind %d is not known", kind)
		}
		if code := c.Bytes(length(2)); pc >= s.start && pc < s.end {
			return code
		}
	}
	return nil
}
