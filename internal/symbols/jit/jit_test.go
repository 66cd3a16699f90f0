package jit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A dump builds a jitdump.
type dump struct {
	order binary.ByteOrder
	data  []byte
}

func newDump(order binary.ByteOrder, padding uint32, flags uint64) *dump {
	d := &dump{order: order}
	d.data = d.encode([]uint32{0x4a695444, 1, headerSize, 62, padding, 77}, []uint64{0, flags})
	return d
}

func (d *dump) encode(values ...any) (data []byte) {
	for _, value := range values {
		data, _ = binary.Append(data, d.order, value)
	}
	return data
}

func (d *dump) record(kind uint32, time uint64, values ...any) *dump {
	body := d.encode(values...)
	d.data = append(d.data, d.encode(kind, uint32(recordHeaderSize+len(body)), time, body)...)
	return d
}

func (d *dump) load(time, start, size, index uint64, name string) *dump {
	return d.record(recordLoad, time, []uint64{0, start, start, size, index}, []byte(name+"\x00"), make([]byte, size))
}

func (d *dump) lines(start, shift uint64) *dump {
	return d.record(recordLines, 0, start, uint64(2),
		start+shift, []uint32{10, 0}, []byte("a.js\x00"), start+shift+0x20, []uint32{12, 0}, []byte("\xff\x00"))
}

func (d *dump) read(t *testing.T) *Table {
	t.Helper()
	table, err := ReadDump(t.Context(), bytes.NewReader(d.data))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func describe(table *Table, address uint64, code int, ok bool) string {
	if !ok {
		return ""
	}
	call := table.Call(code, address)
	if call.Line == 0 {
		return call.Symbol
	}
	return fmt.Sprintf("%s %s:%d", call.Symbol, call.File, call.Line)
}

func at(table *Table, address, time uint64) string {
	code, ok := table.At(address, time)
	return describe(table, address, code, ok)
}

func only(table *Table, address uint64) string {
	code, ok := table.Only(address)
	return describe(table, address, code, ok)
}

func history(order binary.ByteOrder) *dump {
	return newDump(order, 0, 0).
		lines(0x1000, 0).load(100, 0x1000, 0x40, 1, "first").
		record(99, 150, uint64(5)).
		record(recordMove, 200, []uint64{0, 0, 0x1000, 0x5000, 0x40, 1}).
		load(300, 0x1020, 0x40, 2, "second").
		lines(0x9000, 0).load(400, 0x9000, 0x40, 3, "again").load(500, 0x9000, 0x40, 4, "again")
}

func TestDumpFollowsReuseAndMoves(t *testing.T) {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		table := history(order).read(t)
		if table.PID != 77 || !table.Timed || !table.Warning.IsZero() {
			t.Errorf("got %d, %v, %q", table.PID, table.Timed, table.Warning)
		}
		for _, c := range []struct {
			address, time uint64
			want          string
		}{
			{0x1000, 99, ""}, {0x1000, 100, "first a.js:10"}, {0x1030, 199, "first a.js:12"}, {0x1040, 199, ""},
			{0x1030, 200, ""}, {0x5030, 199, ""}, {0x5030, 200, "first a.js:12"}, {0x1030, 300, "second"}, {0x1000, 300, ""},
		} {
			if got := at(table, c.address, c.time); got != c.want {
				t.Errorf("%#x at %d: got %q, want %q", c.address, c.time, got, c.want)
			}
		}
	}
}

func TestWithoutTimesOnlyOneNameCounts(t *testing.T) {
	table := history(binary.LittleEndian).read(t)
	for address, want := range map[uint64]string{0x1030: "", 0x1050: "second", 0x5000: "first a.js:10", 0x9000: "again", 0x20: ""} {
		if got := only(table, address); got != want {
			t.Errorf("%#x: got %q, want %q", address, got, want)
		}
	}
	if newDump(binary.LittleEndian, 0, flagOwnClock).load(1, 0x1000, 1, 1, "f").read(t).Timed {
		t.Error("a processor's counter is taken for CLOCK_MONOTONIC")
	}
}

func TestV8ShiftsItsLines(t *testing.T) {
	table := newDump(binary.LittleEndian, v8Padding, 0).lines(0x1000, 0x40).load(1, 0x1000, 0x80, 1, "f").read(t)
	if got := at(table, 0x1020, 1); got != "f a.js:12" {
		t.Errorf("got %q", got)
	}
}

func TestShiftedLinesAreToldFromTheDump(t *testing.T) {
	for _, shift := range []uint64{0, elfHeaderSize} { // LLVM shifts them, and does not sign the dump
		table := newDump(binary.LittleEndian, 0, 0).lines(0x1000, shift).load(1, 0x1000, 0x80, 1, "f").read(t)
		if got := at(table, 0x101f, 1) + ", " + at(table, 0x1020, 1); got != "f a.js:10, f a.js:12" {
			t.Errorf("shift %#x: got %q", shift, got)
		}
	}
}

func TestDoubtfulNamesOfAPerfMapAreWithheld(t *testing.T) {
	const older, long = "7f0000001000 80 older\n7f0000002000 40 whole\n", "7f0000001000 40 JS:*priceOrders /srv/shop/node_modules/pri"
	for end, want := range map[string]string{
		long + "\nces/index.js:1\n": "1, from line 4. They were skipped. Names that may be incomplete are withheld: 1.",
		"7f0000001000 40\nJS:*f\n":  "2, from line 3",
		long:                        "ends within a line",
	} {
		table, err := ReadMap(t.Context(), strings.NewReader(older+end))
		if err != nil {
			t.Fatal(err)
		}
		if only(table, 0x7f0000001000) != "" || only(table, 0x7f0000002000) != "whole" || !strings.Contains(table.Warning.String(), want) {
			t.Errorf("%q: got %q with the warning %q", end, only(table, 0x7f0000001000), table.Warning)
		}
	}
}

func TestCutDumpKeepsWholeRecords(t *testing.T) {
	d := history(binary.LittleEndian)
	d.data = d.data[:len(d.data)-3]
	if table := d.read(t); at(table, 0x9000, 600) != "again a.js:10" || table.Warning.IsZero() {
		t.Errorf("got %q with the warning %q", at(table, 0x9000, 600), table.Warning)
	}
}

const perfMap = "7f0000001000 40 JS:~old app.js:1\n0x00007f0000001020 0x0000000000000040 void App.run(int, long)\n7f0000001000 0 empty\n"

func TestLaterLineOfPerfMapWins(t *testing.T) {
	text := "cat perf-1.map\r\n" + strings.ReplaceAll(perfMap, "\n", "\r\n")
	table, err := ReadMap(t.Context(), strings.NewReader(text))
	if err != nil || !IsMap([]byte(text)) {
		t.Fatal("not read:", err)
	}
	for address, want := range map[uint64]string{0x7f0000001000: "JS:~old app.js:1", 0x7f0000001030: "void App.run(int, long)", 0x7f0000001060: ""} {
		if only(table, address) != want || at(table, address, 5) != want {
			t.Errorf("%#x: got %q, want %q", address, only(table, address), want)
		}
	}
}

func TestOtherListsAreNotPerfMaps(t *testing.T) {
	for _, text := range []string{
		"ffffffff81000000 d data [m]\n", "0000000000401000 0000000000000020 T main\n", "00100000 7f 45 4c 46\n", "1 2 three\n",
	} {
		if IsMap([]byte(text)) {
			t.Errorf("%q is taken for one", text)
		}
	}
}

func TestIndexAgainstSearchingEveryLoad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := &Table{}
		for i := range rapid.IntRange(1, 30).Draw(t, "loads") {
			start := rapid.Uint64Range(0, 40).Draw(t, "start")
			table.loads = append(table.loads, load{
				start: start, end: start + rapid.Uint64Range(1, 20).Draw(t, "size"), time: uint64(i), name: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name"),
			})
		}
		table.index()
		time := rapid.Uint64Range(0, 30).Draw(t, "time")
		for address := range uint64(62) {
			latest, names := "", map[string]bool{}
			for _, l := range table.loads {
				if l.start <= address && address < l.end {
					if names[l.name] = true; l.time <= time {
						latest = l.name
					}
				}
			}
			if got := at(table, address, time); got != latest || names[only(table, address)] != (len(names) == 1) {
				t.Fatalf("%d: got %q and %q, want %q among %v", address, got, only(table, address), latest, names)
			}
		}
	})
}

func FuzzTables(f *testing.F) {
	f.Add(history(binary.LittleEndian).data, uint64(0x1030))
	f.Add([]byte(perfMap), uint64(0x7f0000001030))
	f.Fuzz(func(t *testing.T, data []byte, address uint64) {
		read := ReadMap
		if IsMap(data); IsDump(data) {
			read = ReadDump
		}
		if table, err := read(t.Context(), bytes.NewReader(data)); err == nil {
			if code, ok := table.At(address, 250); ok && table.Call(code, address).Symbol == "" {
				t.Error("code without a name")
			}
			only(table, address)
		}
	})
}
