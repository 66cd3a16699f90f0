// Package kallsymstest builds the kernel's symbol table in each of its layouts, and small kernels around it, for tests.
package kallsymstest

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms"
)

// Addresses is a way to store the symbols' addresses.
type Addresses int

// The ways, oldest first.
const (
	Absolute Addresses = iota
	FromBase
	BelowBase // x86-64's, which keeps per-CPU variables as they are
	FromEntry
)

// A Layout is how one version of Linux arranges the table.
type Layout struct {
	Addresses     Addresses
	AddressesLast bool
	WideMarkers   bool
	NameOrder     bool // it has kallsyms_seqs_of_names
	Align         int
}

// Layouts has those that have been released.
var Layouts = map[string]Layout{
	"4.4":        {Addresses: Absolute, WideMarkers: true, Align: 8},
	"4.18":       {Addresses: BelowBase, WideMarkers: true, Align: 8},
	"4.19 arm64": {Addresses: FromBase, WideMarkers: true, Align: 256},
	"5.10":       {Addresses: BelowBase, Align: 8},
	"6.2":        {Addresses: BelowBase, NameOrder: true, Align: 8},
	"6.4":        {Addresses: BelowBase, AddressesLast: true, NameOrder: true, Align: 8},
	"6.15":       {Addresses: FromBase, AddressesLast: true, NameOrder: true, Align: 8},
	"7.0":        {Addresses: FromEntry, AddressesLast: true, NameOrder: true, Align: 4},
}

// The sizes of the test kernel's code and of each of its functions.
const (
	TextSize     = 0x4000
	FunctionSize = 0x10
)

// Symbols returns those of a kernel whose code starts at an address. Its functions are fn_0, fn_1 and so on.
func Symbols(text uint64) []kallsyms.Symbol {
	symbols := []kallsyms.Symbol{{Name: "_stext", Address: text, Type: 'T'}}
	for i := range uint64(TextSize / FunctionSize) {
		symbols = append(symbols, kallsyms.Symbol{Name: fmt.Sprintf("fn_%d", i), Address: text + i*FunctionSize, Type: "tT"[i%2]})
	}
	return append(symbols, kallsyms.Symbol{Name: "_etext", Address: text + TextSize, Type: 'T'})
}

// Encode returns the table as it lies at an address. Each token is one character, but for one that stands for "fn_".
func (l Layout) Encode(symbols []kallsyms.Symbol, address uint64) (data []byte, parts kallsyms.Tables) {
	le := binary.LittleEndian
	add := func(part []byte) uint64 {
		data = append(data, make([]byte, -len(data)&(l.Align-1))...)
		data = append(data, part...)
		return address + uint64(len(data)-len(part))
	}
	var names, markers, tokens, index, order []byte
	for i, s := range symbols {
		if i%256 == 0 && l.WideMarkers {
			markers = le.AppendUint64(markers, uint64(len(names)))
		} else if i%256 == 0 {
			markers = le.AppendUint32(markers, uint32(len(names)))
		}
		name := string(s.Type) + strings.Replace(s.Name, "fn_", "\x01", 1)
		names = append(binary.AppendUvarint(names, uint64(len(name))), name...)
		if l.NameOrder {
			order = append(order, byte(i>>16), byte(i>>8), byte(i))
		}
	}
	for i := range 256 {
		index = le.AppendUint16(index, uint16(len(tokens)))
		tokens = append(tokens, strings.Replace(string([]byte{byte(max(i, 1)), 0}), "\x01", "fn_", 1)...)
	}
	addAddresses := func() {
		parts.Offsets = add(nil)
		base := symbols[0].Address
		for _, s := range symbols {
			if l.Addresses == Absolute {
				data = le.AppendUint64(data, s.Address)
				continue
			}
			offsets := [...]uint64{FromBase: s.Address - base, BelowBase: ^(s.Address - base), FromEntry: s.Address - address - uint64(len(data))}
			data = le.AppendUint32(data, uint32(offsets[l.Addresses]))
		}
		if l.Addresses == FromBase || l.Addresses == BelowBase {
			parts.RelativeBase = add(le.AppendUint64(nil, base))
		}
	}

	add([]byte("Linux version 6.1.0-test (builder) #1\n\x00"))
	if !l.AddressesLast {
		addAddresses()
	}
	parts.Count, parts.Names = add(le.AppendUint32(nil, uint32(len(symbols)))), add(names)
	if add(markers); !l.AddressesLast {
		add(order)
	}
	parts.TokenTable, parts.TokenIndex = add(tokens), add(index)
	if l.AddressesLast {
		addAddresses()
		add(order)
	}
	add([]byte("other constants"))
	return data, parts
}

// Where the test kernels' code starts, and their build-id.
const (
	AMD64Text = 0xffffffff81000000
	ARM64Text = 0xffff800080010000
	BuildID   = "bb603a9147d3efe4"
)

// AMD64 returns the stripped ELF file that a bzImage holds.
func AMD64(l Layout) elftest.File {
	const constants = AMD64Text + TextSize
	table, _ := l.Encode(Symbols(AMD64Text), constants)
	return elftest.File{Type: elf.ET_EXEC, Machine: elf.EM_X86_64, BuildID: BuildID, Sections: []elftest.Section{
		{Name: ".text", Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Address: AMD64Text, Data: make([]byte, TextSize)},
		{Name: ".rodata", Flags: elf.SHF_ALLOC, Address: constants, Data: table},
		{Name: "__ex_table", Flags: elf.SHF_ALLOC, Address: constants + 0x10000, Data: make([]byte, 8)},
		{Name: ".init.text", Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Address: constants + 0x20000, Data: make([]byte, 8)},
	}}
}

// ARM64 returns an Image. As in a relocatable kernel, the table's base is left to a relocation.
func ARM64(l Layout) []byte {
	const textOffset = ARM64Text & 0xfffff
	le, start := binary.LittleEndian, uint64(ARM64Text-textOffset)
	image := make([]byte, textOffset+TextSize)
	copy(image[56:], "ARM\x64")
	note := elftest.Note(cursor.Little, "GNU", 3, []byte("\xbb\x60\x3a\x91\x47\xd3\xef\xe4"))
	image = append(image, note...)
	symbols := Symbols(ARM64Text)
	if l.AddressesLast { // the others are built without KALLSYMS_ALL
		symbols = append(symbols,
			kallsyms.Symbol{Name: "__start_notes", Address: ARM64Text + TextSize, Type: 'R'},
			kallsyms.Symbol{Name: "__stop_notes", Address: start + uint64(len(image)), Type: 'R'})
	}
	image = append(image, make([]byte, -len(image)&255)...)
	table, parts := l.Encode(symbols, start+uint64(len(image)))
	image = append(image, table...)
	image = append(image, make([]byte, -len(image)&7)...)
	if parts.RelativeBase != 0 {
		le.PutUint64(image[parts.RelativeBase-start:], 0)
		image = le.AppendUint64(le.AppendUint64(le.AppendUint64(image, parts.RelativeBase), uint64(elf.R_AARCH64_RELATIVE)), ARM64Text)
	}
	return le.AppendUint64(image, ARM64Text+FunctionSize) // a pointer to a function
}
