package main

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// pclntabStart is the start of the runtime's table of functions from Go 1.20 on, as it is for WebAssembly.
const pclntabStart = "\xf1\xff\xff\xff\x00\x00\x01\x08"

// A function's further tables, by their places in its list.
const (
	unsafePoints  = 0 // for preemption by signals, which WebAssembly lacks
	liveArguments = 3 // for the question marks in a trace
)

// dropLines clears the runtime's tables of files and lines, and two more that pack badly. A panic's trace keeps its functions.
func dropLines(memory []byte) error {
	start := bytes.Index(memory, []byte(pclntabStart))
	if start < 0 || bytes.Count(memory, []byte(pclntabStart)) > 1 {
		return fmt.Errorf("its table of functions was not found: %w", errShape)
	}
	table := memory[start:]
	c := cursor.New("pclntab", table, cursor.Little)
	c.Skip(8)
	count := c.U64()
	c.Skip(3 * 8)
	units, _, values, functions := c.U64(), c.U64(), c.U64(), c.U64()
	c.MoveTo(units)
	clear(c.Bytes(values - units)) // the units and their files

	// Equal tables are shared, so one of lines may also be one that the runtime needs.
	needed, unneeded := map[uint32]bool{0: true}, map[uint32]bool{}
	for i := uint64(0); i < count && c.Err() == nil; i++ {
		c.MoveTo(functions + 8*i + 4)
		c.MoveTo(functions + uint64(c.U32()) + 16)
		needed[c.U32()] = true
		positions, others := c.Bytes(8), c.U32()
		clear(c.Bytes(8)) // its unit and its first line
		if c.Skip(4); c.Err() == nil {
			unneeded[binary.LittleEndian.Uint32(positions)], unneeded[binary.LittleEndian.Uint32(positions[4:])] = true, true
			clear(positions) // to the runtime, 0 is no table
		}
		for kind := range c.Count(uint64(others), 4) {
			if offset := c.Bytes(4); kind == unsafePoints || kind == liveArguments {
				unneeded[binary.LittleEndian.Uint32(offset)] = true
				clear(offset)
			} else {
				needed[binary.LittleEndian.Uint32(offset)] = true
			}
		}
	}
	for offset := range unneeded {
		if start := values + uint64(offset); !needed[offset] && c.Err() == nil {
			c.MoveTo(start)
			for c.ULEB() != 0 || uint64(c.Pos()) == start+1 && c.Err() == nil {
				c.ULEB()
			}
			clear(table[start:c.Pos()])
		}
	}
	return c.Err()
}
