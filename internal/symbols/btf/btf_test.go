package btf_test

import (
	"maps"
	"os"
	"testing"

	"github.com/symdrop/symdrop/internal/symbols/btf"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

func fixtures(t testing.TB) (all [][]byte) {
	for _, name := range []string{"testdata/bpfel.btf", "testdata/bpfeb.btf"} {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, data)
	}
	return all
}

func TestStructFields(t *testing.T) {
	want := map[string]uint64{
		"name": 0, "next": 16, "layout": 24, "layout.base": 24, "layout.size": 32, "first": 40, "low": 40, "high": 42,
		"references": 44, "references.counter": 44, "flag": 48, "other": 49,
	}
	for _, data := range fixtures(t) {
		types, err := btf.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		if got, size, ok := types.StructFields("outer"); !ok || size != 56 || !maps.Equal(got, want) {
			t.Errorf("got %v of %d bytes, want %v of 56", got, size, want)
		}
		if _, _, ok := types.StructFields("small"); ok {
			t.Error("an enumeration was taken for a structure")
		}
		if _, err := btf.Parse(data[:len(data)-1]); err == nil {
			t.Error("cut data was accepted")
		}
	}
}

func TestStructureThatContainsItself(t *testing.T) {
	const members = 1000
	data := unwindtest.Words(24<<32|0x0001eb9f, (12+12*members)<<32, 3<<32|(12+12*members))
	data = append(data, 1, 0, 0, 0, members&0xff, members>>8, 0, 4, 8, 0, 0, 0)
	for range members {
		data = append(data, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0)
	}
	types, err := btf.Parse(append(data, "\x00s\x00"...))
	if err != nil {
		t.Fatal(err)
	}
	if got, _, ok := types.StructFields("s"); !ok || len(got) > 20 {
		t.Errorf("got %d members, %v", len(got), ok)
	}
}

func FuzzParse(f *testing.F) {
	for _, data := range fixtures(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if types, err := btf.Parse(data); err == nil {
			if offsets, _, ok := types.StructFields("outer"); ok != (offsets != nil) {
				t.Errorf("got %v, %v", offsets, ok)
			}
		}
	})
}
