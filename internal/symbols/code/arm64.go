package code

import "encoding/binary"

// flowARM64 lists the instructions that change the flow of control. Matching these few is a hundred times
// quicker than arm64asm's search, which also lacks the forms that authenticate a pointer.
var flowARM64 = []struct {
	mask, value uint32
	kind        Kind
	low, bits   uint8 // the field that holds the distance to the target, in instructions
}{
	{0xfc000000, 0x94000000, Call, 0, 26},   // bl
	{0xfc000000, 0x14000000, Jump, 0, 26},   // b
	{0xff000000, 0x54000000, Branch, 5, 19}, // b.cond
	{0x7e000000, 0x34000000, Branch, 5, 19}, // cbz, cbnz
	{0x7e000000, 0x36000000, Branch, 5, 14}, // tbz, tbnz
	{0xfefff000, 0xd63f0000, Call, 0, 0},    // blr
	{0xfefff000, 0xd61f0000, Jump, 0, 0},    // br
	{0xfffff000, 0xd65f0000, Return, 0, 0},  // ret
	{0xfffff000, 0xd69f0000, Return, 0, 0},  // eret
	{0xffe0001f, 0xd4200000, Trap, 0, 0},    // brk
	{0xffff0000, 0x00000000, Trap, 0, 0},    // udf
}

// signedField returns some bits of an instruction, with their sign extended.
func signedField(word uint32, low, bits uint8) uint64 {
	return uint64(int32(word>>low<<(32-bits)) >> (32 - bits))
}

func (i *Instruction) decodeARM64(code []byte) {
	if i.Bytes = code[:min(len(code), 4)]; len(code) < 4 {
		return
	}
	word := binary.LittleEndian.Uint32(code)
	i.Kind = Plain
	switch {
	case word&0x9f000000 == 0x10000000: // adr
		i.Data = i.Address + (signedField(word, 5, 19)<<2 | uint64(word>>29&3))
	case word&0x3b000000 == 0x18000000: // ldr of a literal
		i.Data = i.Address + signedField(word, 5, 19)<<2
	}
	for _, f := range flowARM64 {
		if word&f.mask == f.value {
			if i.Kind, i.Direct = f.kind, f.bits > 0; i.Direct {
				i.Target = i.Address + signedField(word, f.low, f.bits)<<2
			}
			return
		}
	}
}
