package main

import (
	"encoding/binary"
	"slices"
)

// maxInlineCopy is in bytes. Browsers do memory.copy and memory.fill by a call out of WebAssembly,
// which costs more than copying this much. Go uses them for every struct of over two words.
const maxInlineCopy = 256

// A copier emits loads and stores, with three locals of its own.
type copier struct {
	out              []byte
	to, from, length uint64
}

// withInlineCopies returns the body with its short copies and clears written out.
func (b body) withInlineCopies() body {
	c := copier{to: b.localCount, from: b.localCount + 1, length: b.localCount + 2}
	changed := false
	for i, in := range b.code {
		if !in.is(opExtended, memoryCopy) && !in.is(opExtended, memoryFill) {
			c.out = append(c.out, in.code...)
			continue
		}
		size := b.code[i-1]
		short := size.op == opI32Const && size.operand >= 8 && size.operand <= maxInlineCopy
		switch {
		case in.operand == memoryCopy && short:
			c.out = c.out[:len(c.out)-len(size.code)]
			c.copyFixed(size.operand)
		case in.operand == memoryCopy && size.op != opI32Const:
			c.copyAny(in)
		case in.operand == memoryFill && short && b.code[i-2].is(opI32Const, 0):
			c.out = c.out[:len(c.out)-len(size.code)-len(b.code[i-2].code)]
			c.clearFixed(size.operand)
		default:
			c.out = append(c.out, in.code...)
			continue
		}
		changed = true
	}
	if !changed {
		return b
	}
	inlined, _ := readBody(b.withLocals(3, c.out))
	return inlined
}

func (c *copier) put(op byte, operand uint64) {
	c.out = binary.AppendUvarint(append(c.out, op), operand)
}

func (c *copier) access(op byte, offset uint64) {
	const unaligned = 0
	c.out = binary.AppendUvarint(append(c.out, op, unaligned), offset)
}

// wordOffsets covers a size with words, the last of which may overlap the one before it.
func wordOffsets(size uint64) (offsets []uint64) {
	for offset := uint64(0); offset < size; offset += 8 {
		offsets = append(offsets, min(offset, size-8))
	}
	return offsets
}

// copyFixed loads everything before it stores anything, since the two ranges may overlap.
func (c *copier) copyFixed(size uint64) {
	c.put(opLocalSet, c.from)
	c.put(opLocalSet, c.to)
	for _, offset := range wordOffsets(size) {
		c.put(opLocalGet, c.to)
		c.put(opLocalGet, c.from)
		c.access(opI64Load, offset)
	}
	for _, offset := range slices.Backward(wordOffsets(size)) {
		c.access(opI64Store, offset)
	}
}

func (c *copier) clearFixed(size uint64) {
	c.put(opLocalSet, c.to)
	for _, offset := range wordOffsets(size) {
		c.put(opLocalGet, c.to)
		c.put(opI64Const, 0)
		c.access(opI64Store, offset)
	}
}

// copyAny copies a length from half to twice half as its first half bytes and its last.
func (c *copier) copyAny(long instruction) {
	c.put(opLocalSet, c.length)
	c.put(opLocalSet, c.from)
	c.put(opLocalSet, c.to)
	c.out = append(c.out, opBlock, typeNone)
	for _, half := range []uint64{8, 16, 4, 32, 2, 64, 1} { // the most common first
		load, store, width := byte(opI64Load), byte(opI64Store), min(half, 8)
		if narrow, ok := map[uint64][2]byte{1: {opI64Load8, opI64Store8}, 2: {opI64Load16, opI64Store16}, 4: {opI64Load32, opI64Store32}}[half]; ok {
			load, store = narrow[0], narrow[1]
		}
		c.spare(half)
		c.out = append(appendConstant(c.out, int(half)), opI32AtMost, opIf, typeNone)
		var offsets []uint64
		for offset := uint64(0); offset < half; offset += width {
			for _, last := range []bool{false, true} {
				for _, base := range []uint64{c.to, c.from} {
					if c.put(opLocalGet, base); last {
						c.spare(half)
						c.out = append(c.out, opI32Add)
					}
				}
				c.access(load, offset)
				offsets = append(offsets, offset)
			}
		}
		for _, offset := range slices.Backward(offsets) {
			c.access(store, offset)
		}
		c.out = append(c.out, opBr, 1, opEnd)
	}
	c.put(opLocalGet, c.to)
	c.put(opLocalGet, c.from)
	c.put(opLocalGet, c.length)
	c.out = append(append(c.out, long.code...), opEnd)
}

// spare pushes how far the length exceeds a size.
func (c *copier) spare(size uint64) {
	c.put(opLocalGet, c.length)
	c.out = append(appendConstant(c.out, int(size)), opI32Sub)
}
