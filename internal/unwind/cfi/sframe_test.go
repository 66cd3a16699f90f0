package cfi

import (
	"encoding/binary"
	"errors"
	"reflect"
	"testing"
)

const sframeAt = 0x3000

// sframeOf returns a section for one function of 0x40 bytes at 0x1000. Each row is its offset, its info byte and its words.
func sframeOf(version, abi, info byte, rows ...[]byte) []byte {
	encode := func(values ...any) (data []byte) {
		for _, value := range values {
			data, _ = binary.Append(data, binary.LittleEndian, value)
		}
		return data
	}
	const headerSize, start, size = 28, 0x1000 - sframeAt, uint32(0x40)
	flags, fixedReturn := byte(sframeSorted), int8(0)
	if abi == sframeAMD64 {
		fixedReturn = -8
	}
	var function, body []byte
	switch version {
	case 1:
		function = encode(int32(start), size, uint32(0), uint32(len(rows)), info)
	case 2:
		function = encode(int32(start), size, uint32(0), uint32(len(rows)), info, byte(16), uint16(0))
	case 3:
		flags |= sframeFieldRelative
		function, body = encode(int64(start-headerSize), size, uint32(0)), encode(uint16(len(rows)), info, byte(0), byte(16))
	}
	for _, row := range rows {
		body = append(body, row...)
	}
	return encode(uint16(sframeMagic), version, flags, abi, int8(0), fixedReturn, byte(0),
		[]uint32{1, uint32(len(rows)), uint32(len(body)), 0, uint32(len(function))}, function, body)
}

func TestSFrame(t *testing.T) {
	const fromSP, oneWord, twoWords, threeWords, wide = 1, 1 << 1, 2 << 1, 3 << 1, 1 << 5
	cfa := func(base uint8, offset int32) Rule { return Rule{Kind: FromRegister, Base: base, Offset: offset} }
	at := func(register uint8, offset int32) Rule { return Rule{Kind: AtCFA, Register: register, Offset: offset} }
	for version := byte(1); version <= 3; version++ {
		amd64 := sframeOf(version, sframeAMD64, 0, []byte{0, fromSP | oneWord, 8}, []byte{4, twoWords | wide, 0x10, 1, 0xf0, 0xff}, []byte{0x30, 0})
		arm64 := sframeOf(version, sframeARM64, 0, []byte{0, fromSP | oneWord, 0}, []byte{4, fromSP | threeWords, 32, 0xe8, 0xe0})
		plt := sframeOf(version, sframeAMD64, sframeRepeats, []byte{0, fromSP | oneWord, 8}, []byte{11, fromSP | oneWord, 16})
		for _, c := range []struct {
			section []byte
			address uint64
			want    Row
		}{
			{amd64, 0x1003, Row{CFA: cfa(7, 8), ReturnAddress: at(16, -8)}},
			{amd64, 0x1004, Row{CFA: cfa(6, 0x110), ReturnAddress: at(16, -8), Saved: []Rule{at(6, -16)}}},
			{amd64, 0x103f, Row{ReturnAddress: Rule{Kind: Undefined}}},
			{arm64, 0x1000, Row{CFA: cfa(31, 0), ReturnAddress: Rule{Register: 30}}},
			{arm64, 0x1008, Row{CFA: cfa(31, 32), ReturnAddress: at(30, -24), Saved: []Rule{at(29, -32)}}},
			{plt, 0x1026, Row{CFA: cfa(7, 8), ReturnAddress: at(16, -8)}},
			{plt, 0x102b, Row{CFA: cfa(7, 16), ReturnAddress: at(16, -8)}},
		} {
			row, function, err := NewSFrame(Section{c.section, sframeAt}).Find(c.address)
			if err != nil || function != 0x1000 || !reflect.DeepEqual(row, c.want) {
				t.Errorf("version %d at %#x: got %+v in %#x, %v", version, c.address, row, function, err)
			}
		}
		for _, outside := range []uint64{0xfff, 0x1040} {
			if _, _, err := NewSFrame(Section{amd64, sframeAt}).Find(outside); !errors.Is(err, ErrNotCovered) {
				t.Errorf("version %d at %#x: got %v", version, outside, err)
			}
		}
	}
}

func FuzzSFrame(f *testing.F) {
	for version := byte(1); version <= 3; version++ {
		f.Add(sframeOf(version, sframeAMD64, 0, []byte{0, 3, 8}, []byte{4, 4, 16, 0xf0}), uint64(0x1008))
	}
	f.Fuzz(func(t *testing.T, data []byte, address uint64) {
		if _, function, err := NewSFrame(Section{data, sframeAt}).Find(address); err == nil && address-function >= 1<<32 {
			t.Errorf("%#x is in the function at %#x", address, function)
		}
	})
}
