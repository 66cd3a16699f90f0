// Package kallsyms decodes the compressed symbol table that Linux keeps in its image, from which it prints /proc/kallsyms.
//
// Each name is a length and that many tokens, which stand for strings in a table of 256. The addresses are in an array
// of their own, whose encoding has changed three times. Distributions backport such changes, so the data alone decides.
package kallsyms

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/task"
)

// MaxName is the size of the longest name, the kernel's KSYM_NAME_LEN.
const MaxName = 512

// maxBytes bounds the decoded table. That of a distribution's kernel takes under 20 MiB.
const maxBytes = 128 << 20

// ErrNotFound is returned if there is no table, or none that makes sense.
var ErrNotFound = errors.New("it holds no kallsyms table that can be read")

// A Symbol is a line of /proc/kallsyms.
type Symbol struct {
	Name    string
	Address uint64
	Type    byte // as nm gives it
}

// IsCode reports whether the symbol's type is that of code.
func (s Symbol) IsCode() bool { return s.Type|0x20 == 't' || s.Type|0x20 == 'w' }

// Tables has the addresses of the table's parts, as VMCOREINFO lists them.
type Tables struct {
	Count, Names, TokenTable, TokenIndex uint64
	Offsets                              uint64
	RelativeBase                         uint64 // 0 from Linux 7.0
}

// Read decodes the table of a kernel whose code starts at stext. The offsets of memory are addresses.
func Read(ctx context.Context, memory io.ReaderAt, t Tables, stext uint64) ([]Symbol, error) {
	at := func(address uint64) io.Reader { return &stream{memory, address} }
	var count uint32
	var index [256]uint16
	if binary.Read(at(t.Count), binary.LittleEndian, &count) != nil || binary.Read(at(t.TokenIndex), binary.LittleEndian, &index) != nil {
		return nil, ErrNotFound
	}
	var tokens [256]string
	for i, offset := range index {
		var token [MaxName]byte
		n, _ := memory.ReadAt(token[:], int64(t.TokenTable+uint64(offset))) // the last may end just before a missing page
		tokens[i] = cursor.StringAt(token[:n], 0)
	}
	symbols, err := readNames(ctx, at(t.Names), count, &tokens)
	if err != nil {
		return nil, err
	}
	offsets := make([]byte, 4*len(symbols))
	if _, err := io.ReadFull(at(t.Offsets), offsets); err != nil {
		return nil, ErrNotFound
	}
	var base uint64
	encodings := []encoding{placeRelative(offsets, t.Offsets)}
	if t.RelativeBase != 0 && binary.Read(at(t.RelativeBase), binary.LittleEndian, &base) == nil {
		encodings = append(encodings, baseRelative(offsets, base)...)
	}
	anchor := indexOf(symbols, "_stext")
	for _, address := range encodings {
		if anchor >= 0 && address(anchor) == stext {
			return place(symbols, address), nil
		}
	}
	return nil, ErrNotFound
}

// A stream reads on from an address, which as an offset may be negative.
type stream struct {
	memory  io.ReaderAt
	address uint64
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.memory.ReadAt(p, int64(s.address))
	s.address += uint64(n)
	return n, err
}

// readNames returns the symbols without their addresses.
func readNames(ctx context.Context, names io.Reader, count uint32, tokens *[256]string) ([]Symbol, error) {
	const symbolSize = 32
	in, room := bufio.NewReader(names), budget.Budget(maxBytes)
	symbols := make([]Symbol, 0, min(count, math.MaxUint16))
	var packed, name [MaxName]byte
	for i := range count {
		if i%4096 == 0 {
			if err := task.Check(ctx); err != nil {
				return nil, err
			}
		}
		length, err := binary.ReadUvarint(in)
		if err != nil || length > MaxName {
			return nil, ErrNotFound
		}
		if _, err := io.ReadFull(in, packed[:length]); err != nil {
			return nil, ErrNotFound
		}
		n := 0
		for _, token := range packed[:length] {
			n += copy(name[n:], tokens[token])
		}
		if n < 2 || !room.Spend(int64(n)+symbolSize) {
			return nil, ErrNotFound
		}
		symbols = append(symbols, Symbol{Name: string(name[1:n]), Type: name[0]})
	}
	return symbols, nil
}

// An encoding gives the address of the symbol at an index.
type encoding func(i int) uint64

// absolute is the encoding before Linux 4.6.
func absolute(addresses []byte) encoding {
	return func(i int) uint64 { return cursor.Little.Uint64(addresses[8*i:]) }
}

// baseRelative returns the two encodings of Linux 4.6 to 6.19. The second is x86-64's before 6.15:
// a positive offset is a per-CPU variable's own value, and the others count down from the base.
func baseRelative(offsets []byte, base uint64) []encoding {
	return []encoding{
		func(i int) uint64 { return base + uint64(cursor.Little.Uint32(offsets[4*i:])) },
		func(i int) uint64 {
			offset := cursor.Little.Uint32(offsets[4*i:])
			if int32(offset) >= 0 {
				return uint64(offset)
			}
			return base + uint64(^offset)
		},
	}
}

// placeRelative is the encoding from Linux 7.0: each signed offset counts from where it is itself.
func placeRelative(offsets []byte, start uint64) encoding {
	return func(i int) uint64 { return start + 4*uint64(i) + uint64(int32(cursor.Little.Uint32(offsets[4*i:]))) }
}

func place(symbols []Symbol, address encoding) []Symbol {
	for i := range symbols {
		symbols[i].Address = address(i)
	}
	return symbols
}

func indexOf(symbols []Symbol, name string) int {
	for i := range symbols {
		if symbols[i].Name == name {
			return i
		}
	}
	return -1
}
