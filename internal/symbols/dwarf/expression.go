package dwarf

import (
	"cmp"
	"encoding/binary"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
)

// The operations, DW_OP_*, that fetch values or describe locations.
const (
	opAddr             = 0x03
	opDeref            = 0x06
	opConst1u          = 0x08
	opConst8s          = 0x0f
	opConstu           = 0x10
	opConsts           = 0x11
	opBra              = 0x28
	opSkip             = 0x2f
	opLit0             = 0x30
	opLit31            = 0x4f
	opReg0             = 0x50
	opReg31            = 0x6f
	opBreg0            = 0x70
	opBreg31           = 0x8f
	opRegx             = 0x90
	opFbreg            = 0x91
	opBregx            = 0x92
	opPiece            = 0x93
	opDerefSize        = 0x94
	opNop              = 0x96
	opTLSAddress       = 0x9b
	opCallFrameCFA     = 0x9c
	opBitPiece         = 0x9d
	opImplicitValue    = 0x9e
	opStackValue       = 0x9f
	opImplicitPointer  = 0xa0
	opAddrx            = 0xa1
	opConstx           = 0xa2
	opEntryValue       = 0xa3
	opConstType        = 0xa4
	opRegvalType       = 0xa5
	opDerefType        = 0xa6
	opConvert          = 0xa8
	opReinterpret      = 0xa9
	opGNUTLSAddress    = 0xe0
	opGNUUninit        = 0xf0
	opGNUParameterRef  = 0xfa
	opGNUAddrIndex     = 0xfb
	opGNUVariableValue = 0xfd
)

// standardOps has the operations that GCC invented before DWARF 5.
var standardOps = [256]byte{
	opGNUTLSAddress: opTLSAddress, 0xf2: opImplicitPointer, 0xf3: opEntryValue, 0xf4: opConstType, 0xf5: opRegvalType,
	0xf6: opDerefType, 0xf7: opConvert, 0xf9: opReinterpret, opGNUAddrIndex: opAddrx, 0xfc: opConstx,
}

func nextOp(c *cursor.Cursor) byte {
	op := c.U8()
	return cmp.Or(standardOps[op], op)
}

// Limits for expressions that loop, or that need themselves.
const (
	maxOperations = 10_000
	maxNested     = 8
)

// A machine runs one expression. A value that cannot be fetched carries its error along, so that it costs only its piece.
type machine struct {
	env   *Env
	tree  *tree
	stack []operand
	err   error // the expression as a whole has failed

	pending *Piece // a location that is not the address on the stack
	pieces  []Piece
}

func (env *Env) run(e Expression, stack ...operand) *machine {
	m := &machine{env: env, tree: e.tree, stack: stack}
	if env.depth == 0 {
		env.steps = 0
	}
	env.depth++
	defer func() { env.depth-- }()
	c := e.tree.cursor(e.code)
	for c.Len() > 0 && m.err == nil {
		if env.steps++; env.steps > maxOperations || env.depth > maxNested {
			m.err = model.BadDebugInfo
			break
		}
		m.step(&c)
	}
	if !e.tree.sound() || c.Err() != nil {
		m.err = model.BadDebugInfo
	}
	return m
}

// location returns the pieces that the expression described.
func (m *machine) location() []Piece {
	switch {
	case m.err != nil:
		return []Piece{{Err: m.err}}
	case m.pieces != nil:
		return m.pieces
	}
	return []Piece{m.takePiece()}
}

// result returns the number that the expression computed, or what is in the register that it named.
func (m *machine) result() operand {
	switch p := m.location()[0]; {
	case p.Err != nil:
		return operand{err: p.Err}
	case p.Bits != 0 || p.Pointee != nil:
		return operand{err: model.Unsupported}
	case p.InMemory:
		return operand{bits: p.Address}
	default:
		return operand{bits: lowWord(p.Bytes)}
	}
}

func lowWord(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

func (m *machine) takePiece() Piece {
	pending := m.pending
	switch m.pending = nil; {
	case pending != nil:
		return *pending
	case len(m.stack) == 0:
		return Piece{Err: model.OptimizedOut}
	}
	top := m.pop()
	return Piece{InMemory: top.err == nil, Address: top.bits, Err: top.err}
}

func (m *machine) push(v operand) { m.stack = append(m.stack, v) }

func (m *machine) pushResult(bits uint64, err error) { m.push(operand{bits: bits, err: err}) }

func (m *machine) pop() operand {
	if len(m.stack) == 0 {
		m.err = model.BadDebugInfo
		return operand{err: m.err}
	}
	top := m.stack[len(m.stack)-1]
	m.stack = m.stack[:len(m.stack)-1]
	return top
}

// registerOperand returns the register that an operation names as a location, if it does.
func registerOperand(op byte, c *cursor.Cursor) (uint64, bool) {
	if op == opRegx {
		return c.ULEB(), true
	}
	return uint64(op - opReg0), op >= opReg0 && op <= opReg31
}

func (m *machine) step(c *cursor.Cursor) {
	op := nextOp(c)
	if register, ok := registerOperand(op, c); ok {
		data, err := m.env.Frame.Register(register)
		m.pending = &Piece{Bytes: data, Err: err}
		return
	}
	switch op {
	case opNop, opGNUUninit:
	case opPiece, opBitPiece:
		p := m.takePiece()
		if p.Bits = min(c.ULEB(), maxObjectSize); op == opPiece {
			p.Bits *= 8
		} else {
			p.Skip = min(c.ULEB(), maxObjectSize)
		}
		if p.Bits > 0 {
			m.pieces = append(m.pieces, p)
		}
	case opImplicitValue:
		m.pending = &Piece{Bytes: c.Bytes(c.ULEB())}
	case opStackValue:
		top := m.pop()
		m.pending = &Piece{Bytes: top.bytes(), Err: top.err}
	case opImplicitPointer:
		target := m.tree.nodeInSection(c.Uint(m.tree.offsetSize))
		m.pending = &Piece{Pointee: &Variable{node: target}, Address: uint64(c.SLEB())}
	case opSkip, opBra:
		distance, condition := int16(c.U16()), operand{bits: 1}
		if op == opBra {
			condition = m.pop()
		}
		if m.err = condition.err; condition.bits != 0 {
			c.MoveTo(uint64(c.Pos() + int(distance)))
		}
	default:
		if m.pending != nil {
			m.err = model.Unsupported // only a piece may follow a location
		} else if !m.fetch(op, c) {
			m.calculate(op, c)
		}
	}
}

// fetch runs an operation that pushes a constant or something from the frame, and reports whether it was one.
func (m *machine) fetch(op byte, c *cursor.Cursor) bool {
	t, frame := m.tree, m.env.Frame
	switch {
	case op >= opLit0 && op <= opLit31:
		m.pushResult(uint64(op-opLit0), nil)
	case op >= opConst1u && op <= opConst8s:
		size := 1 << ((op - opConst1u) / 2)
		m.pushResult(operand{size: uint64(size), signed: op%2 == 1}.with(c.Uint(size)).bits, nil)
	case op == opConstu:
		m.pushResult(c.ULEB(), nil)
	case op == opConsts:
		m.pushResult(uint64(c.SLEB()), nil)
	case op == opConstx:
		m.pushResult(t.address(value{c.ULEB(), addressIndex}), nil)
	case op == opAddr:
		m.pushAddress(c.Uint(t.addressSize), *c)
	case op == opAddrx:
		m.pushAddress(t.address(value{c.ULEB(), addressIndex}), *c)
	case op >= opBreg0 && op <= opBreg31 || op == opBregx:
		number := uint64(op - opBreg0)
		if op == opBregx {
			number = c.ULEB()
		}
		data, err := frame.Register(number)
		m.pushResult(lowWord(data)+uint64(c.SLEB()), err)
	case op == opFbreg:
		base := m.env.frameBase()
		m.pushResult(base.bits+uint64(c.SLEB()), base.err)
	case op == opCallFrameCFA:
		m.pushResult(frame.CFA())
	case op == opTLSAddress:
		offset := m.pop()
		address, err := frame.ThreadLocal(offset.bits)
		m.pushResult(address, cmp.Or(offset.err, err))
	case op == opDeref:
		m.push(m.load(operand{}, 8))
	case op == opDerefSize:
		m.push(m.load(operand{}, c.U8()))
	case op == opDerefType:
		size := c.U8()
		m.push(m.load(m.baseType(c.ULEB()), size))
	case op == opRegvalType:
		data, err := frame.Register(c.ULEB())
		m.push(m.baseType(c.ULEB()).from(data, err))
	case op == opConstType:
		kind := m.baseType(c.ULEB())
		m.push(kind.from(c.Bytes(uint64(c.U8())), nil))
	case op == opEntryValue:
		m.push(m.atEntry(c.Bytes(c.ULEB())))
	case op == opGNUParameterRef:
		m.pushResult(frame.AtEntry(Parameter{declared: nodeAt{t.at, int(c.U32())}}))
	case op == opGNUVariableValue:
		m.push(m.env.valueOf(t.nodeInSection(c.Uint(t.offsetSize))))
	default:
		return false
	}
	return true
}

// pushAddress relocates an address, unless it is really an offset among thread-local variables.
func (m *machine) pushAddress(linked uint64, rest cursor.Cursor) {
	if nextOp(&rest) == opTLSAddress {
		m.pushResult(linked, nil)
	} else {
		m.pushResult(m.env.Frame.Relocate(linked))
	}
}

func (m *machine) load(kind operand, size uint8) operand {
	address := m.pop()
	if address.err != nil {
		return address
	}
	data := make([]byte, max(size, 8))
	return kind.from(data, m.env.Frame.Read(data[:size], address.bits))
}

// baseType returns a zero of the type at a position in the unit.
func (m *machine) baseType(pos uint64) operand {
	if pos == 0 {
		return operand{}
	}
	n := m.tree.node(int(pos))
	size, kind := n.get(atByteSize).n, encodingKinds[n.get(atEncoding).n]
	if n.tag() != tagBaseType || size == 0 || size > 64 {
		return operand{err: model.Unsupported}
	}
	return operand{size: size, signed: kind == Signed, float: kind == Float || kind == Complex}
}

// atEntry evaluates the forms of entry value that compilers write: a register, or what one points to.
func (m *machine) atEntry(code []byte) operand {
	c := m.tree.cursor(code)
	op := nextOp(&c)
	var kind operand
	var p Parameter
	var ok bool
	switch p.register, ok = registerOperand(op, &c); {
	case op == opRegvalType:
		p.register, kind, ok = c.ULEB(), m.baseType(c.ULEB()), true
	case op >= opBreg0 && op <= opBreg31 && c.SLEB() == 0:
		p.register, p.indirect = uint64(op-opBreg0), true
		next := c.U8()
		if ok = next == opDeref || next == opDerefSize; next == opDerefSize {
			kind.size = uint64(c.U8())
		}
	}
	if !ok || c.Len() > 0 || c.Err() != nil || kind.size > 8 {
		return operand{err: model.OptimizedOut}
	}
	bits, err := m.env.Frame.AtEntry(p)
	result := kind.with(bits)
	if result.err = cmp.Or(kind.err, err); p.indirect {
		result.size = 0
	}
	return result
}
