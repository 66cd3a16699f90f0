package dwarf

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
)

// The operations that touch only the stack.
const (
	opDup        = 0x12
	opDrop       = 0x13
	opOver       = 0x14
	opPick       = 0x15
	opSwap       = 0x16
	opRot        = 0x17
	opAbs        = 0x19
	opAnd        = 0x1a
	opDiv        = 0x1b
	opMinus      = 0x1c
	opMod        = 0x1d
	opMul        = 0x1e
	opNeg        = 0x1f
	opNot        = 0x20
	opOr         = 0x21
	opPlus       = 0x22
	opPlusUconst = 0x23
	opShl        = 0x24
	opShr        = 0x25
	opShra       = 0x26
	opXor        = 0x27
	opEq         = 0x29
	opNe         = 0x2e
)

// An operand is a value on the stack, with its type.
type operand struct {
	bits          uint64 // an integer is extended as its type says
	wide          []byte // in place of bits, for a type of over 8 bytes, on which there is no arithmetic
	size          uint64 // 0 for the generic type: an address, of no particular sign
	signed, float bool
	err           error
}

// with returns a value of the same type.
func (v operand) with(bits uint64) operand {
	if v.bits = bits; v.size > 0 && v.size < 8 {
		unused := 64 - 8*v.size
		if v.bits = bits << unused >> unused; v.signed {
			v.bits = uint64(int64(bits<<unused) >> unused)
		}
	}
	return v
}

// from returns the value of the same type that some bytes hold.
func (v operand) from(data []byte, err error) operand {
	switch v.err = cmp.Or(v.err, err); {
	case v.err != nil:
	case uint64(len(data)) < v.size:
		v.err = model.Unsupported
	case v.size > 8:
		v.wide = data[:v.size]
	}
	return v.with(lowWord(data))
}

func (v operand) bytes() []byte {
	if v.size > 8 {
		return v.wide
	}
	return binary.LittleEndian.AppendUint64(nil, v.bits)
}

// usable returns why there can be no arithmetic on a value, or nil.
func (v operand) usable() error {
	if v.err == nil && (v.size > 8 || v.float && v.size != 4 && v.size != 8) {
		return model.Unsupported
	}
	return v.err
}

func (v operand) asFloat() float64 {
	switch {
	case v.float && v.size == 4:
		return float64(math.Float32frombits(uint32(v.bits)))
	case v.float:
		return math.Float64frombits(v.bits)
	case v.signed:
		return float64(int64(v.bits))
	}
	return float64(v.bits)
}

func (v operand) withFloat(f float64) operand {
	if v.size == 4 {
		return v.with(uint64(math.Float32bits(float32(f))))
	}
	return v.with(math.Float64bits(f))
}

func (m *machine) calculate(op byte, c *cursor.Cursor) {
	switch op {
	case opDup:
		m.pick(0)
	case opOver:
		m.pick(1)
	case opPick:
		m.pick(int(c.U8()))
	case opDrop:
		m.pop()
	case opSwap:
		top, second := m.pop(), m.pop()
		m.stack = append(m.stack, top, second)
	case opRot:
		top, second, third := m.pop(), m.pop(), m.pop()
		m.stack = append(m.stack, top, third, second)
	case opConvert:
		m.push(convert(m.pop(), m.baseType(c.ULEB())))
	case opReinterpret:
		top := m.pop()
		m.push(m.baseType(c.ULEB()).from(top.bytes(), top.err))
	case opPlusUconst:
		top := m.pop()
		m.push(binaryOp(opPlus, top, top.with(c.ULEB())))
	case opAbs, opNeg, opNot:
		m.push(unaryOp(op, m.pop()))
	default:
		if op < opAnd || op > opNe {
			m.err = model.Unsupported
			return
		}
		right, left := m.pop(), m.pop()
		m.push(binaryOp(op, left, right))
	}
}

func (m *machine) pick(fromTop int) {
	if fromTop >= len(m.stack) {
		m.err = model.BadDebugInfo
		return
	}
	m.push(m.stack[len(m.stack)-1-fromTop])
}

func convert(v, to operand) operand {
	switch err := cmp.Or(v.usable(), to.usable()); {
	case err != nil:
		return operand{err: err}
	case to.float:
		return to.withFloat(v.asFloat())
	case !v.float:
		return to.with(v.bits)
	case math.Abs(v.asFloat()) < math.MaxInt64:
		return to.with(uint64(int64(v.asFloat())))
	}
	return operand{err: model.Unsupported} // processors differ on what that gives
}

func unaryOp(op byte, v operand) operand {
	switch {
	case v.usable() != nil:
		return operand{err: v.usable()}
	case op == opNot:
		return v.with(^v.bits)
	case v.float && op == opAbs:
		return v.withFloat(math.Abs(v.asFloat()))
	case v.float:
		return v.withFloat(-v.asFloat())
	case op == opNeg || int64(v.bits) < 0 && (v.signed || v.size == 0):
		return v.with(-v.bits)
	}
	return v
}

func binaryOp(op byte, left, right operand) operand {
	if err := cmp.Or(left.usable(), right.usable()); err != nil {
		return operand{err: err}
	}
	if left.float || right.float {
		return floatOp(op, left, right)
	}
	a, b, signed := left.bits, right.bits, left.signed || left.size == 0
	switch {
	case op >= opEq && signed:
		return comparison(op, int64(a), int64(b))
	case op >= opEq:
		return comparison(op, a, b)
	case b == 0 && (op == opDiv || op == opMod):
		return operand{err: model.OptimizedOut}
	case op == opDiv && signed:
		return left.with(uint64(int64(a) / int64(b)))
	case op == opMod && left.signed:
		return left.with(uint64(int64(a) % int64(b)))
	}
	switch op {
	case opAnd:
		a &= b
	case opOr:
		a |= b
	case opXor:
		a ^= b
	case opPlus:
		a += b
	case opMinus:
		a -= b
	case opMul:
		a *= b
	case opDiv:
		a /= b
	case opMod:
		a %= b
	case opShl:
		a <<= b
	case opShr:
		a = operand{size: left.size}.with(a).bits >> b
	case opShra:
		a = uint64(int64(operand{size: left.size, signed: true}.with(a).bits) >> b)
	}
	return left.with(a)
}

func floatOp(op byte, left, right operand) operand {
	switch a, b := left.asFloat(), right.asFloat(); {
	case left.float != right.float:
	case op >= opEq:
		return comparison(op, a, b)
	case op == opPlus:
		return left.withFloat(a + b)
	case op == opMinus:
		return left.withFloat(a - b)
	case op == opMul:
		return left.withFloat(a * b)
	case op == opDiv:
		return left.withFloat(a / b)
	}
	return operand{err: model.Unsupported}
}

func comparison[T cmp.Ordered](op byte, a, b T) operand {
	if [...]bool{a == b, a >= b, a > b, a <= b, a < b, a != b}[op-opEq] {
		return operand{bits: 1}
	}
	return operand{}
}
