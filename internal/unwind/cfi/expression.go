package cfi

import "github.com/symdrop/symdrop/internal/base/cursor"

// A Frame is what an expression can see.
type Frame interface {
	Register(number uint8) (uint64, bool)
	Load(address uint64, size int) (uint64, bool)
}

// maxOperations ends an expression that loops. The longest real ones have about twenty.
const maxOperations = 256

// The operations, DW_OP_*, that may appear in call frame information.
const (
	opDeref      = 0x06
	opConst1u    = 0x08
	opConst8s    = 0x0f
	opConstu     = 0x10
	opConsts     = 0x11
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
	opBra        = 0x28
	opEq         = 0x29
	opGe         = 0x2a
	opGt         = 0x2b
	opLe         = 0x2c
	opLt         = 0x2d
	opNe         = 0x2e
	opSkip       = 0x2f
	opLit0       = 0x30
	opLit31      = 0x4f
	opBreg0      = 0x70
	opBreg31     = 0x8f
	opBregx      = 0x92
	opDerefSize  = 0x94
	opNop        = 0x96
)

// Indirect returns a rule whose value is the word at register+before, plus after.
func Indirect(register uint8, before, after int16) Rule {
	const opConst2s = opConst1u + 3
	return Rule{Kind: IsExpression, Expression: []byte{
		opBreg0 + register, 0, opConst2s, byte(before), byte(before >> 8), opPlus,
		opDeref, opConst2s, byte(after), byte(after >> 8), opPlus,
	}}
}

type evaluator struct {
	Layout
	stack  [32]uint64
	depth  int
	failed bool
}

// Evaluate runs a DWARF expression with the CFA on its stack.
// It fails if the expression is damaged, or needs a register or memory that the frame lacks.
func (l Layout) Evaluate(code []byte, frame Frame, cfa uint64) (uint64, bool) {
	e := evaluator{Layout: l}
	e.push(cfa)
	c := cursor.New("expression", code, l.Order)
	for steps := 0; c.Len() > 0 && !e.failed; steps++ {
		e.failed = steps == maxOperations
		e.step(&c, frame)
	}
	result := e.pop()
	return result, !e.failed && c.Err() == nil
}

func (e *evaluator) step(c *cursor.Cursor, frame Frame) {
	switch op := c.U8(); {
	case op >= opLit0 && op <= opLit31:
		e.push(uint64(op - opLit0))
	case op >= opBreg0 && op <= opBreg31:
		e.pushIf(frame.Register(op - opBreg0))
		e.push(e.pop() + uint64(c.SLEB()))
	case op == opBregx:
		e.pushIf(frame.Register(column(c.ULEB())))
		e.push(e.pop() + uint64(c.SLEB()))
	case op >= opConst1u && op <= opConst8s:
		size := 1 << ((op - opConst1u) / 2)
		v := c.Uint(size)
		if op%2 == 1 {
			v = uint64(signed(v, size))
		}
		e.push(v)
	case op == opDeref:
		e.pushIf(frame.Load(e.pop(), e.WordSize))
	case op == opDerefSize:
		e.pushIf(frame.Load(e.pop(), int(c.U8())))
	case op == opSkip || op == opBra:
		distance := int16(c.U16())
		if op == opSkip || e.pop() != 0 {
			c.MoveTo(uint64(c.Pos() + int(distance)))
		}
	default:
		e.compute(op, c)
	}
}

// compute runs the operations that touch only the stack.
func (e *evaluator) compute(op byte, c *cursor.Cursor) {
	switch op {
	case opNop:
	case opConstu:
		e.push(c.ULEB())
	case opConsts:
		e.push(uint64(c.SLEB()))
	case opPlusUconst:
		e.push(e.pop() + c.ULEB())
	case opDup:
		e.pick(0)
	case opOver:
		e.pick(1)
	case opPick:
		e.pick(int(c.U8()))
	case opDrop:
		e.pop()
	case opSwap:
		top, second := e.pop(), e.pop()
		e.push(top)
		e.push(second)
	case opRot:
		top, second, third := e.pop(), e.pop(), e.pop()
		e.push(top)
		e.push(third)
		e.push(second)
	case opAbs:
		v := signed(e.pop(), e.WordSize)
		e.push(uint64(max(v, -v)))
	case opNeg:
		e.push(-e.pop())
	case opNot:
		e.push(^e.pop())
	default:
		right, left := e.pop(), e.pop()
		e.pushIf(e.binary(op, left, right))
	}
}

func (e *evaluator) binary(op byte, left, right uint64) (uint64, bool) {
	a, b := signed(left, e.WordSize), signed(right, e.WordSize)
	switch op {
	case opAnd:
		return left & right, true
	case opOr:
		return left | right, true
	case opXor:
		return left ^ right, true
	case opPlus:
		return left + right, true
	case opMinus:
		return left - right, true
	case opMul:
		return left * right, true
	case opDiv:
		if b != 0 {
			return uint64(a / b), true
		}
	case opMod:
		if right != 0 {
			return left % right, true
		}
	case opShl:
		return left << right, true
	case opShr:
		return left >> right, true
	case opShra:
		return uint64(a >> right), true
	case opEq, opGe, opGt, opLe, opLt, opNe:
		if [...]bool{a == b, a >= b, a > b, a <= b, a < b, a != b}[op-opEq] {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

func (e *evaluator) push(v uint64) { e.pushIf(v, true) }

func (e *evaluator) pushIf(v uint64, ok bool) {
	if !ok || e.depth == len(e.stack) {
		e.failed = true
		return
	}
	e.stack[e.depth] = e.wrap(v)
	e.depth++
}

func (e *evaluator) pop() uint64 {
	if e.depth == 0 {
		e.failed = true
		return 0
	}
	e.depth--
	return e.stack[e.depth]
}

func (e *evaluator) pick(fromTop int) {
	if fromTop >= e.depth {
		e.failed = true
		return
	}
	e.push(e.stack[e.depth-1-fromTop])
}

func signed(v uint64, size int) int64 {
	unused := 64 - 8*size
	return int64(v) << unused >> unused
}
