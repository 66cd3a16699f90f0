package main

import (
	"encoding/binary"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// Go's two first locals.
const (
	localPC = 0 // the parameter: where to resume, or 0
	localSP = 1
)

// A body is the locals and the code of a function.
type body struct {
	locals     []byte // the declarations, without their count
	localKinds uint64
	localCount uint64
	code       []instruction
}

func readBody(data []byte) (body, error) {
	c := cursor.New("function", data, cursor.Little)
	b := body{localKinds: c.ULEB(), localCount: 1}
	declarations := c.Rest()
	for range b.localKinds {
		b.localCount += c.ULEB()
		c.U8()
	}
	b.locals = declarations[:len(declarations)-c.Len()]
	for c.Len() > 0 {
		if in := readInstruction(&c); in.op != opNop {
			b.code = append(b.code, in)
		}
	}
	return b, c.Err()
}

// followsGo is false for the runtime's assembly functions that have a calling convention of their own.
func (b body) followsGo() bool {
	return len(b.code) > 2 && b.code[0].is(opGlobalGet, 0) && b.code[1].is(opLocalSet, localSP)
}

// jumpsThroughSwitch reports whether a switch comes after the start of a loop, as it does where Go has flattened jumps.
func (b body) jumpsThroughSwitch() bool {
	loop := slices.IndexFunc(b.code, func(in instruction) bool { return in.op == opLoop })
	return loop >= 0 && slices.ContainsFunc(b.code[loop:], func(in instruction) bool { return in.op == opBrTable })
}

// withLocals encodes the body with other code and further 32-bit locals.
func (b body) withLocals(added int, code []byte) []byte {
	if added == 0 {
		return slices.Concat(binary.AppendUvarint(nil, b.localKinds), b.locals, code)
	}
	return slices.Concat(binary.AppendUvarint(nil, b.localKinds+1), b.locals, binary.AppendUvarint(nil, uint64(added)), []byte{typeI32}, code)
}

func (b body) encode() []byte {
	var code []byte
	for _, in := range b.code {
		code = append(code, in.code...)
	}
	return b.withLocals(0, code)
}
