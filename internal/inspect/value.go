package inspect

import (
	"encoding/binary"
	"math"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
)

// A value is a variable or a part of one. Making it reads nothing from the dump.
type value struct {
	frame  *frame
	typ    *dwarf.Type
	pieces []dwarf.Piece // of the whole variable
	offset uint64        // in bits, from the start of the pieces
	width  uint64        // in bits, of a bit-field
}

func (v value) program() *program { return v.frame.stack.program }

// at returns the value of a type that is at an address.
func (v value) at(typ *dwarf.Type, address uint64) value {
	return value{frame: v.frame, typ: typ, pieces: []dwarf.Piece{{InMemory: true, Address: address}}}
}

// failed returns a value that cannot be read.
func (v value) failed(typ *dwarf.Type, err error) value {
	return value{frame: v.frame, typ: typ, pieces: []dwarf.Piece{{Err: err}}}
}

// part returns the value of a type that starts some bits into this one.
func (v value) part(typ *dwarf.Type, offset, width uint64) value {
	return value{v.frame, typ, v.pieces, v.offset + offset, width}
}

func (v value) size() (uint64, error) { return v.typ.Size(&v.frame.env) }

// pieceAt returns the piece that holds a bit of the value, the bit's offset in it, and how many bits it has from there on.
func (v value) pieceAt(bit uint64) (piece dwarf.Piece, within, left uint64) {
	within = v.offset + bit
	for _, piece := range v.pieces {
		switch {
		case piece.Bits == 0:
			return piece, within + piece.Skip, math.MaxUint64
		case within < piece.Bits:
			return piece, within + piece.Skip, piece.Bits - within
		}
		within -= piece.Bits
	}
	return dwarf.Piece{Err: model.OptimizedOut}, 0, math.MaxUint64
}

// address returns where the value is, if all of it is in memory.
func (v value) address() (uint64, bool) {
	piece, within, left := v.pieceAt(0)
	size, _ := v.size() // of a type without a size, the start is enough
	return piece.Address + within/8, piece.InMemory && within%8 == 0 && v.width == 0 && left >= 8*size
}

// absence returns why no part of the value can be read, or nil.
func (v value) absence() (err error) {
	size, _ := v.size()
	for bit := uint64(0); bit < max(8*size, 1); {
		piece, within, left := v.pieceAt(bit)
		switch last := within + min(left, max(8*size, 1)-bit) - 1; {
		case piece.Err != nil:
			if err == nil {
				err = piece.Err
			}
		case piece.InMemory && !v.program().holds(piece.Address+within/8) && !v.program().holds(piece.Address+last/8):
			err = model.NotInDump
		default:
			return nil
		}
		bit += min(left, math.MaxUint64-bit)
	}
	return err
}

// bits returns the value's first bits, from the lowest.
func (v value) bits(count uint64) ([]byte, error) {
	out := make([]byte, (count+7)/8)
	for done := uint64(0); done < count; {
		piece, within, left := v.pieceAt(done)
		n := min(left, count-done)
		first, end := within/8, (within+n+7)/8
		data := make([]byte, end-first)
		switch {
		case piece.Err != nil:
			return nil, piece.Err
		case piece.Pointee != nil:
			return nil, model.OptimizedOut
		case piece.InMemory:
			if err := v.program().read(data, piece.Address+first); err != nil {
				return nil, err
			}
		case end > uint64(len(piece.Bytes)):
			return nil, model.Unsupported
		default:
			copy(data, piece.Bytes[first:])
		}
		if from := within % 8; from == 0 && done%8 == 0 && n%8 == 0 {
			copy(out[done/8:], data)
		} else {
			for i := range n {
				out[(done+i)/8] |= data[(from+i)/8] >> ((from + i) % 8) & 1 << ((done + i) % 8)
			}
		}
		done += n
	}
	return out, nil
}

// word returns the 8 bytes that start some bytes into the value.
func (v value) word(offset uint64) (uint64, error) {
	data, err := v.part(nil, 8*offset, 0).bits(64)
	if err != nil {
		return 0, err
	}
	return binary.LittleEndian.Uint64(data), nil
}

// pointee returns what a pointer or a reference leads to, as a value of a type.
func (v value) pointee(typ *dwarf.Type) value {
	// The compiler may have removed the pointer, and kept what it points to.
	if piece, within, _ := v.pieceAt(0); piece.Pointee != nil && within == 0 {
		return v.frame.variable(piece.Pointee).part(typ, 8*piece.Address, 0)
	}
	address, err := v.word(0)
	if err != nil {
		return v.failed(typ, err)
	}
	return v.at(typ, address)
}

// resolved returns the value with its type's definition; or for a reference, what it refers to.
func (v value) resolved(thorough bool) value {
	if v.typ.Kind() == dwarf.Reference {
		v = v.pointee(v.typ.Elem())
	}
	if v.typ.Kind() == dwarf.Record && stringLayoutOf(v.typ) == nil {
		v.typ = v.typ.Defined(thorough)
	}
	return v
}
