package gsym

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/model"
)

func TestWhatIsWrittenIsRead(t *testing.T) {
	functions := []model.Call{
		{Symbol: "main", Declared: usual.declared}, {Symbol: "start"}, {Symbol: "add", Name: "cart::add", Declared: usual.declared},
		{Symbol: "init", Declared: model.Declaration{Line: 3, File: 9}}, {Symbol: "init", Declared: model.Declaration{Line: 7, File: 1 << 31}},
	}
	call := rapid.Custom(func(t *rapid.T) model.Call {
		c := rapid.SampledFrom(functions).Draw(t, "function")
		c.File, c.Line = rapid.SampledFrom([]string{"", "a.c", "/b.c", "/src/c.h", "x//y.go", "/src/"}).Draw(t, "file"), rapid.IntRange(0, 1<<20).Draw(t, "line")
		return c
	})
	rapid.Check(t, func(t *rapid.T) {
		w, at := NewWriter(), rapid.Uint64Range(0, 1<<63).Draw(t, "base")
		var addresses []uint64
		var want [][]model.Call
		for _, calls := range rapid.SliceOfN(rapid.SliceOfN(call, 0, 4), 0, 30).Draw(t, "runs") {
			size := rapid.Uint64Range(2, 300).Draw(t, "size")
			if len(calls) == 0 {
				calls, size = nil, size<<rapid.IntRange(0, 32).Draw(t, "gap")
			}
			w.Add(at, at+size, calls)
			addresses, want, at = append(addresses, at, at+size-1), append(want, calls, calls), at+size
		}
		data, details, _ := w.Finish([]byte("id"))
		table, err := Open(bytes.NewReader(data), details)
		if err != nil {
			t.Fatal(err)
		}
		got, err := table.Lookup(t.Context(), addresses)
		for i := range want {
			for j := range want[i] { // a declaration is kept only if there is a namesake
				if w.spelled[want[i][j].Symbol] == 1 && want[i][j].Declared.Line != 0 {
					want[i][j].Declared = usual.declared
				}
			}
			if err != nil || !reflect.DeepEqual(got[i], want[i]) {
				t.Fatalf("at %#x: got %+v, %v; want %+v", addresses[i], got[i], err, want[i])
			}
		}
	})
}

func smallTable() (table, details []byte) {
	w := NewWriter()
	w.Add(0x1000, 0x1010, []model.Call{{Symbol: "main", File: "/src/a.c", Line: 3}})
	w.Add(0x1010, 0x1020, []model.Call{{Symbol: "add", Name: "cart::add", File: "/src/b.h", Line: 90}, {Symbol: "main", File: "/src/a.c", Line: 4}})
	w.Add(0x1040, 0x1050, []model.Call{{Symbol: "exit"}})
	table, details, _ = w.Finish(nil)
	return table, details
}

func TestCutTableGivesNoOtherAnswer(t *testing.T) {
	data, details := smallTable()
	addresses := []uint64{0x1000, 0x1010, 0x1040}
	whole, _ := Open(bytes.NewReader(data), details)
	want, _ := whole.Lookup(t.Context(), addresses)
	for size := range data {
		table, err := Open(bytes.NewReader(data[:size]), details)
		if err != nil {
			continue
		}
		got, damage := table.Lookup(t.Context(), addresses)
		for i := range got {
			if damage == nil || got[i] != nil && !slices.Equal(got[i], want[i]) {
				t.Fatalf("cut to %d bytes: got %+v, %v", size, got[i], damage)
			}
		}
	}
}

func FuzzLookup(f *testing.F) {
	table, details := smallTable()
	f.Add(table, details)
	f.Fuzz(func(t *testing.T, data, details []byte) {
		if table, err := Open(bytes.NewReader(data), details); err == nil {
			if calls, _ := table.Lookup(t.Context(), []uint64{0, 0x1000, 0x1012, 0x101f, 0x1040}); len(calls) != 5 {
				t.Fatal(calls)
			}
		}
	})
}
