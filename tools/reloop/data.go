package main

import (
	"errors"
	"math"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// joinSegments makes one segment of a data section's. Go's linker cuts at every run of zeros, into up to 100,000,
// and a browser takes longer over those than over the zeros.
func joinSegments(content []byte) ([]byte, error) {
	const active = 0
	c := cursor.New("data", content, cursor.Little)
	var memory []byte
	for range c.Count(c.ULEB(), 1) {
		kind, offset, end, data := c.U8(), readInstruction(&c), c.U8(), c.Bytes(c.ULEB())
		if kind != active || offset.op != opI32Const || offset.operand > math.MaxInt32 || end != opEnd {
			return nil, errors.New("it has a data segment of an unknown kind")
		}
		memory = append(memory, make([]byte, max(int(offset.operand)+len(data)-len(memory), 0))...)
		copy(memory[offset.operand:], data)
	}
	return appendSized([]byte{1, active, opI32Const, 0, opEnd}, memory), c.Err()
}
