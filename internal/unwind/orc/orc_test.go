package orc_test

import (
	"testing"

	"github.com/symdrop/symdrop/internal/unwind/orc"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

const text, base = 0xffffffff81000000, 0xffffffff82000000

// The flags of a call, whole registers, partial registers and the end of the stack.
var layouts = map[string][4]byte{"Linux 6.2": {0, 1, 2, 4}, "Linux 6.3": {0, 1 | 4, 2 | 4, 8}, "Linux 6.4": {2, 3 | 8, 4 | 8, 1}}

// encode makes a table that is out of order, and in which one object's end shares an address with the next one's start.
func encode(flags [4]byte) (addresses, entries []byte) {
	return unwindtest.EncodeORC(base,
		unwindtest.ORC{Address: text + 0x20, SPOffset: 16, BPOffset: -16, Bases: 0x14, Flags: flags[0]},
		unwindtest.ORC{Address: text + 0x30, Bases: 5, Flags: flags[1]},
		unwindtest.ORC{Address: text + 0x40, Bases: 5, Flags: flags[2]},
		unwindtest.ORC{Address: text + 0x50, Flags: flags[3]},
		unwindtest.ORC{Address: text + 0x60},
		unwindtest.ORC{Address: text + 0x10, SPOffset: 8, Bases: 5, Flags: flags[0]},
		unwindtest.ORC{Address: text + 0x18, SPOffset: 8, Bases: 5, Flags: flags[0]},
		unwindtest.ORC{Address: text + 0x20},
	)
}

func TestFind(t *testing.T) {
	for name, flags := range layouts {
		addresses, entries := encode(flags)
		table := orc.New(addresses, base, entries)
		for offset, want := range map[uint64]orc.Entry{
			0x0f: {},
			0x1f: {Kind: orc.Call, SPBase: orc.SP, SPOffset: 8},
			0x20: {Kind: orc.Call, SPBase: orc.BP, SPOffset: 16, BPBase: orc.PreviousSP, BPOffset: -16},
			0x31: {Kind: orc.Registers, SPBase: orc.SP, Signal: true},
			0x40: {Kind: orc.PartialRegisters, SPBase: orc.SP, Signal: true},
			0x50: {Kind: orc.EndOfStack},
			0x99: {},
		} {
			if got := table.Find(text + offset); got != want {
				t.Errorf("%s at +%#x: got %+v, want %+v", name, offset, got, want)
			}
		}
	}
}

func TestRenumberedBases(t *testing.T) {
	want := []orc.Base{orc.AX, orc.DX, orc.SP, orc.BP, orc.DI, orc.R10, orc.R13, orc.PreviousSP, orc.IndirectSP, orc.IndirectBP, orc.UnknownBase}
	rows := []unwindtest.ORC{{Address: text - 1, Bases: 3, Flags: 2}}
	for i := range want {
		rows = append(rows, unwindtest.ORC{Address: text + uint64(i), Bases: 0x81 + byte(i), Flags: 2})
	}
	addresses, entries := unwindtest.EncodeORC(base, rows...)
	table := orc.New(addresses, base, entries)
	for i, want := range want {
		if got := table.Find(text + uint64(i)); got.SPBase != want || got.BPBase != orc.PreviousSP {
			t.Errorf("number %d: got %+v, want the base %d", i+1, got, want)
		}
	}
}

func TestArraysMustFit(t *testing.T) {
	addresses, entries := encode(layouts["Linux 6.4"])
	if orc.New(addresses, base, entries[orc.EntrySize:]) != nil || orc.New(nil, base, nil) != nil {
		t.Error("a table was made of arrays that do not fit")
	}
}

func FuzzTable(f *testing.F) {
	for _, flags := range layouts {
		addresses, entries := encode(flags)
		f.Add(addresses, entries, uint64(text+0x20))
	}
	f.Fuzz(func(t *testing.T, addresses, entries []byte, address uint64) {
		if table := orc.New(addresses, base, entries); table != nil && table.Find(address).Kind > orc.PartialRegisters {
			t.Error("an entry of unknown kind")
		}
	})
}
