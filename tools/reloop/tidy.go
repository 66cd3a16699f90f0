package main

import (
	"encoding/binary"
	"math"
	"slices"
)

// tidy drops the conversions that come of Go keeping every address and truth value in 64 bits.
// A browser's compiler would get rid of only some, and pays for each.
func (b body) tidy() body {
	code := make([]instruction, 0, len(b.code))
	for i := 0; i < len(b.code); i++ {
		in, rest := b.code[i], b.code[i+1:]
		if code = append(code, in); in.is(opLocalGet, localSP) && foldOffset(rest) {
			i += len(addOffset)
		}
		code = dropConversions(code)
	}
	b.code = code
	return b
}

var addOffset = []byte{opI64ExtendI32, opI64Const, opI64Add, opI32WrapI64}

func startsWith(code []instruction, ops ...byte) bool {
	return len(code) >= len(ops) && slices.EqualFunc(code[:len(ops)], ops, func(in instruction, op byte) bool { return in.op == op })
}

func endsWith(code []instruction, ops ...byte) bool {
	return startsWith(code[max(len(code)-len(ops), 0):], ops...)
}

// foldOffset moves an offset that is added to the stack pointer into the load or store that takes the sum, if it finds one.
func foldOffset(code []instruction) bool {
	if !startsWith(code, addOffset...) || code[1].operand > math.MaxInt32 {
		return false
	}
	above := 0 // the values on top of the address
	for i := len(addOffset); i < len(code); i++ {
		in := &code[i]
		pops, pushes, known := in.effect()
		switch {
		case known && pops <= above:
			above += pushes - pops
		case known && in.accesses() && pops == above+1:
			in.operand += code[1].operand
			in.code = binary.AppendUvarint(slices.Clone(in.code[:2]), in.operand)
			return true
		default:
			return false
		}
	}
	return false
}

// dropConversions shortens the end of some code.
func dropConversions(code []instruction) []instruction {
	last := len(code) - 1
	switch {
	case endsWith(code, opI64ExtendI32, opI32WrapI64):
		return code[:last-1]
	case endsWith(code, opI64ExtendI32, opI64Eqz):
		return append(code[:last-1], plain(opI32Eqz))
	case endsWith(code, opI32Eqz, opI32Eqz, opBrIf), endsWith(code, opI32Eqz, opI32Eqz, opIf):
		return append(code[:last-2], code[last])
	case endsWith(code, opI64Const, opI32WrapI64) && code[last-1].operand <= math.MaxInt32:
		return append(code[:last-1], constant(code[last-1].operand))
	}
	return code
}
