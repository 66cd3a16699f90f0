package inspect

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
)

// maxNumberSize is that of a complex long double, in bytes.
const maxNumberSize = 32

// scalar returns the bits of a number, and how many there are.
func (v value) scalar() (data []byte, width uint64, err error) {
	size, err := v.size()
	if width = cmp.Or(v.width, 8*size); err != nil || width == 0 || width > 8*maxNumberSize {
		return nil, 0, cmp.Or(err, error(model.Unsupported))
	}
	data, err = v.bits(width)
	return data, width, err
}

// number spells an integer, a truth value, an enumerator or a float.
func (v value) number() (string, error) {
	data, width, err := v.scalar()
	if err != nil {
		return "", err
	}
	n := unsigned(data)
	kind := v.typ.Kind()
	switch {
	case kind == dwarf.Float:
		return v.float(data)
	case kind == dwarf.Complex:
		re, err := v.float(data[:len(data)/2])
		im, _ := v.float(data[len(data)/2:]) // it fails only if the other half does
		return re + " + " + im + "i", err
	case kind == dwarf.Bool && n.BitLen() <= 1:
		return strconv.FormatBool(n.Sign() != 0), nil
	case kind == dwarf.Enum:
		kind = v.typ.Elem().Kind()
	}
	if kind == dwarf.Signed && n.Bit(int(width-1)) != 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(width)))
	}
	if size, _ := v.size(); v.typ.Kind() == dwarf.Enum && size <= 8 {
		low := n.Uint64()
		if n.Sign() < 0 {
			low = uint64(n.Int64())
		}
		return cmp.Or(v.typ.Enumerator(low, 8*size), n.String()), nil
	}
	return n.String(), nil
}

func unsigned(littleEndian []byte) *big.Int {
	bigEndian := slices.Clone(littleEndian)
	slices.Reverse(bigEndian)
	return new(big.Int).SetBytes(bigEndian)
}

func (v value) float(data []byte) (string, error) {
	name := v.typ.QualifiedName()
	switch {
	case len(data) == 4:
		return strconv.FormatFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(data))), 'g', -1, 32), nil
	case len(data) == 8:
		return strconv.FormatFloat(math.Float64frombits(binary.LittleEndian.Uint64(data)), 'g', -1, 64), nil
	case len(data) != 16:
	case v.program().isARM64() || strings.Contains(name, "128"):
		fraction := unsigned(data[:14])
		return wideFloat(binary.LittleEndian.Uint16(data[14:]), fraction, 112), nil
	case strings.Contains(name, "long double") || strings.Contains(name, "64x"):
		fraction := unsigned(data[:8])
		return wideFloat(binary.LittleEndian.Uint16(data[8:]), fraction.SetBit(fraction, 63, 0), 63), nil
	}
	return "", model.Unsupported
}

// wideFloat spells an x87 or a quadruple-precision number. Both have a sign and 15 bits of exponent on top.
func wideFloat(top uint16, fraction *big.Int, fractionBits int) string {
	const bias, special = 0x3fff, 0x7fff
	sign, exponent := strings.Repeat("-", int(top>>15)), int(top&special)
	switch {
	case exponent == special && fraction.Sign() != 0:
		return "NaN"
	case exponent == special:
		return cmp.Or(sign, "+") + "Inf"
	case exponent > 0:
		fraction.SetBit(fraction, fractionBits, 1)
	}
	f := new(big.Float).SetPrec(uint(fractionBits + 1)).SetInt(fraction)
	return sign + f.SetMantExp(f, max(exponent, 1)-bias-fractionBits).Text('g', -1)
}
