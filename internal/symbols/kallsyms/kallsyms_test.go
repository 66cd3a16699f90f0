package kallsyms_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/symbols/kallsyms"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms/kallsymstest"
)

const text, table = kallsymstest.AMD64Text, kallsymstest.AMD64Text + kallsymstest.TextSize

// memory has its data at the table's address.
type memory []byte

func (m memory) ReadAt(p []byte, address int64) (int, error) {
	if offset := uint64(address) - table; offset < uint64(len(m)) {
		return bytes.NewReader(m).ReadAt(p, int64(offset))
	}
	return 0, io.EOF
}

func TestEveryLayout(t *testing.T) {
	want := kallsymstest.Symbols(text)
	want[7].Name = strings.Repeat("long", 50) // whose length takes two bytes
	for name, layout := range kallsymstest.Layouts {
		data, parts := layout.Encode(want, table)
		if got, err := kallsyms.Find(t.Context(), data, table); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: found %d symbols, %v", name, len(got), err)
		}
		if layout.Addresses == kallsymstest.Absolute { // no such kernel lists its table in a dump
			continue
		}
		if got, err := kallsyms.Read(t.Context(), memory(data), parts, text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: read %d symbols, %v", name, len(got), err)
		}
		if _, err := kallsyms.Read(t.Context(), memory(data), parts, text+0x200000); !errors.Is(err, kallsyms.ErrNotFound) {
			t.Errorf("%s: with _stext elsewhere, got %v", name, err)
		}
	}
}

func TestTableThatMakesNoSenseIsRefused(t *testing.T) {
	for name, layout := range kallsymstest.Layouts {
		unordered := kallsymstest.Symbols(text)
		unordered[300].Address = text
		data, _ := layout.Encode(unordered, table)
		if _, err := kallsyms.Find(t.Context(), data, table); !errors.Is(err, kallsyms.ErrNotFound) {
			t.Errorf("%s, out of order: got %v", name, err)
		}
		data, parts := layout.Encode(kallsymstest.Symbols(text), table)
		data[parts.Names-table] += 100
		if _, err := kallsyms.Find(t.Context(), data, table); !errors.Is(err, kallsyms.ErrNotFound) {
			t.Errorf("%s, with a wrong length: got %v", name, err)
		}
	}
}

func FuzzTable(f *testing.F) {
	_, parts := kallsymstest.Layouts["7.0"].Encode(kallsymstest.Symbols(text), table)
	for _, layout := range kallsymstest.Layouts {
		data, _ := layout.Encode(kallsymstest.Symbols(text), table)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = kallsyms.Read(t.Context(), memory(data), parts, text)
		symbols, _ := kallsyms.Find(t.Context(), data, table)
		for i := 1; i < len(symbols); i++ {
			if symbols[i].Address < symbols[i-1].Address {
				t.Fatal("the symbols are out of order")
			}
		}
	})
}
