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

// A body is the locals and the code of a function that follows Go's convention.
type body struct {
	locals     []byte // the declarations, without their count
	localKinds uint64
	localCount uint64
	code       []instruction
}

func readBody(data []byte) (b body, ok bool) {
	c := cursor.New("function", data, cursor.Little)
	b = body{localKinds: c.ULEB(), localCount: 1}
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
	return b, c.Err() == nil && len(b.code) > 2 && b.code[0].is(opGlobalGet, 0) && b.code[1].is(opLocalSet, localSP)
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
