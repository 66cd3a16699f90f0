package object

import (
	"encoding/binary"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/symbols/code"
)

// An addressList is how a bundle stores addresses: each as its distance from the one before, in LEB128.
type addressList struct {
	data []byte
	last uint64
}

// add reports whether the address is past those that the list has, and so was added.
func (l *addressList) add(address uint64) bool {
	if l.data != nil && address <= l.last {
		return false
	}
	l.data, l.last = binary.AppendUvarint(l.data, address-l.last), address
	return true
}

// An addressSet has a bit for each address, in words by the address over 64. It is nil if it could not be read.
type addressSet map[uint64]uint64

func readAddresses(list []byte) addressSet {
	set := addressSet{}
	var address, word, bits uint64
	for c := cursor.New("addresses", list, cursor.Little); c.Len() > 0; bits |= 1 << (address % 64) {
		if address += c.ULEB(); address/64 != word {
			set[word], word, bits = bits, address/64, 0
		}
	}
	if bits != 0 {
		set[word] = bits
	}
	return set
}

func (s addressSet) has(address uint64) code.Answer {
	switch {
	case s == nil:
		return code.Unknown
	case s[address/64]>>(address%64)&1 != 0:
		return code.Yes
	}
	return code.No
}
