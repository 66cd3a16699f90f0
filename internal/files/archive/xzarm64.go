package archive

import "encoding/binary"

// xzARM64 is the filter of xz --arm64, which arm64 kernels use from Linux 6.12 and the xz library lacks.
const xzARM64 = 0x0a

// An arm64Filter undoes that filter, which makes the targets of BL and ADRP absolute so that they repeat.
type arm64Filter struct {
	position uint32
	buffer   []byte
	held     []byte // the start of an instruction, at the end of the buffer
}

// apply returns as much of the data as is whole instructions, or all at the end. The result is valid until the next call.
func (f *arm64Filter) apply(data []byte, atEnd bool) []byte {
	f.buffer = append(append(f.buffer[:0], f.held...), data...)
	for f.held = f.buffer; len(f.held) >= 4; f.held, f.position = f.held[4:], f.position+4 {
		switch op := binary.LittleEndian.Uint32(f.held); {
		case op>>26 == 0x25:
			binary.LittleEndian.PutUint32(f.held, 0x94000000|(op-f.position>>2)&0x03ffffff)
		case op&0x9f000000 == 0x90000000:
			// Only pages within 512 MiB were converted.
			if page := op>>29&3 | op>>3&0x1ffffc; (page+0x20000)&0x1c0000 == 0 {
				page -= f.position >> 12
				binary.LittleEndian.PutUint32(f.held, op&0x9000001f|page&3<<29|page&0x3fffc<<3|-(page&0x20000)&0xe00000)
			}
		}
	}
	if atEnd {
		return f.buffer
	}
	return f.buffer[:len(f.buffer)-len(f.held)]
}
