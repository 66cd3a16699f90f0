package main

import "github.com/symdrop/symdrop/internal/base/cursor"

// Opcodes.
const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opFirstLoad    = 0x28
	opI64Load      = 0x29
	opI64Load8     = 0x31
	opI64Load16    = 0x33
	opI64Load32    = 0x35
	opFirstStore   = 0x36
	opI64Store     = 0x37
	opI64Store8    = 0x3c
	opI64Store16   = 0x3d
	opI64Store32   = 0x3e
	opLastStore    = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opI32Eqz       = 0x45
	opI32AtMost    = 0x4d // unsigned
	opI64Eqz       = 0x50
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI64Add       = 0x7c
	opI64Rotate    = 0x8a
	opI32WrapI64   = 0xa7
	opI64ExtendI32 = 0xad // unsigned
	opLastNumeric  = 0xc4
	opExtended     = 0xfc

	lastConversion, memoryCopy, memoryFill = 7, 10, 11 // after opExtended

	typeNone = 0x40
	typeI32  = 0x7f
)

type instruction struct {
	op      byte
	operand uint64   // the first; of a load or store, its offset
	table   []uint64 // of a br_table, with its default last
	code    []byte   // as it was encoded
}

func (in instruction) is(op byte, operand uint64) bool { return in.op == op && in.operand == operand }

func (in instruction) accesses() bool { return in.op >= opFirstLoad && in.op <= opLastStore }

// effect knows the instructions that Go computes addresses and most values with.
func (in instruction) effect() (pops, pushes int, known bool) {
	switch op := in.op; {
	case op == opLocalGet, op == opGlobalGet, op >= opI32Const && op <= opF64Const:
		return 0, 1, true
	case op >= opFirstLoad && op < opFirstStore, op >= opI32WrapI64 && op <= opLastNumeric:
		return 1, 1, true
	case op >= opI64Add && op <= opI64Rotate:
		return 2, 1, true
	case op >= opFirstStore && op <= opLastStore:
		return 2, 0, true
	}
	return 0, 0, false
}

func plain(op byte) instruction { return instruction{op: op, code: []byte{op}} }

func constant(value uint64) instruction {
	return instruction{op: opI32Const, operand: value, code: appendConstant(nil, int(value))}
}

// readInstruction knows what Go emits, and fails on anything else.
func readInstruction(c *cursor.Cursor) instruction {
	start := c.Rest()
	in := instruction{op: c.U8()}
	switch op := in.op; {
	case op >= opBlock && op <= opIf, op == opBr, op == opBrIf, op == opCall,
		op >= opLocalGet && op <= opGlobalSet, op == opMemorySize, op == opMemoryGrow:
		in.operand = c.ULEB()
	case op == opCallIndirect, in.accesses():
		c.ULEB()
		in.operand = c.ULEB()
	case op == opBrTable:
		for range c.Count(c.ULEB()+1, 1) {
			in.table = append(in.table, c.ULEB())
		}
	case op == opI32Const, op == opI64Const:
		in.operand = uint64(c.SLEB())
	case op == opF32Const:
		c.Skip(4)
	case op == opF64Const:
		c.Skip(8)
	case op == opExtended:
		if in.operand = c.ULEB(); in.operand == memoryCopy {
			c.Skip(2)
		} else if in.operand == memoryFill {
			c.Skip(1)
		} else if in.operand > lastConversion {
			c.Failf("unknown extended opcode %d", in.operand)
		}
	case op <= opNop, op == opElse, op == opEnd, op == opReturn, op == opDrop, op == opSelect, op >= opI32Eqz && op <= opLastNumeric:
	default:
		c.Failf("unknown opcode %#x", op)
	}
	in.code = start[:len(start)-c.Len()]
	return in
}

// appendConstant appends an i32.const that is not negative.
func appendConstant(out []byte, value int) []byte {
	for out = append(out, opI32Const); value >= 0x40; value >>= 7 {
		out = append(out, byte(value)|0x80)
	}
	return append(out, byte(value))
}
