package cfi_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

var (
	layout   = cfi.Layout{WordSize: 8}
	fixtures = []string{"amd64", "i386", "arm64", "debug-frame", "dwarf64"}
)

func anywhere(uint64) bool { return true }

func open(t testing.TB, name string) (*elffile.File, func(string) cfi.Section) {
	data, err := os.ReadFile("testdata/" + name + ".so")
	if err != nil {
		t.Fatal(err)
	}
	file, err := elffile.Open(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return file, func(name string) cfi.Section {
		s := file.Section(name)
		if s == nil {
			return cfi.Section{}
		}
		return cfi.Section{Data: data[s.Offset:][:s.Size], Address: s.Address}
	}
}

func registerName(machine elf.Machine, register uint8) string {
	switch {
	case machine == elf.EM_X86_64:
		return strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15")[register]
	case machine == elf.EM_386:
		return strings.Fields("eax ecx edx ebx esp ebp esi edi")[register]
	case register == 31:
		return "sp"
	}
	return fmt.Sprintf("x%d", register)
}

// spell writes a row as readelf does, by column.
func spell(machine elf.Machine, row cfi.Row) map[string]string {
	one := func(rule cfi.Rule) string {
		switch rule.Kind {
		case cfi.AtCFA:
			return fmt.Sprintf("c%+d", rule.Offset)
		case cfi.FromRegister:
			return fmt.Sprintf("%s%+d", registerName(machine, rule.Base), rule.Offset)
		case cfi.AtExpression, cfi.IsExpression:
			return "exp"
		}
		return "u"
	}
	columns := map[string]string{"CFA": one(row.CFA), "ra": one(row.ReturnAddress)}
	for _, rule := range row.Saved {
		columns[registerName(machine, rule.Register)] = one(rule)
	}
	maps.DeleteFunc(columns, func(_, value string) bool { return value == "u" })
	return columns
}

func TestRowsAgreeWithReadelf(t *testing.T) {
	for _, name := range fixtures {
		file, section := open(t, name)
		layout := cfi.Layout{WordSize: file.WordSize()}
		tables := map[string][]*cfi.Table{
			".eh_frame": {
				cfi.EHFrame(section(".eh_frame"), section(".eh_frame_hdr"), layout),
				cfi.EHFrame(section(".eh_frame"), cfi.Section{}, layout),
			},
			".debug_frame": {cfi.DebugFrame(section(".debug_frame").Data, layout, anywhere)},
		}
		text, err := os.ReadFile("testdata/" + name + ".rows")
		if err != nil {
			t.Fatal(err)
		}
		var current []*cfi.Table
		var headings []string
		inFDE, compared := false, 0
		for line := range strings.Lines(string(text)) {
			switch fields := strings.Fields(line); {
			case len(fields) < 2 || fields[1] == "ZERO":
			case fields[0] == "Contents":
				current = tables[fields[3]]
			case slices.Contains(fields, "CIE") || slices.Contains(fields, "FDE"):
				inFDE = slices.Contains(fields, "FDE")
			case fields[0] == "LOC":
				headings = fields
			case inFDE:
				address, _ := strconv.ParseUint(fields[0], 16, 64)
				want := map[string]string{}
				for i := 1; i < len(fields); i++ {
					if fields[i] != "u" {
						want[headings[i]] = fields[i]
					}
				}
				for _, table := range current {
					row, _, err := table.Find(address)
					if got := spell(file.Machine, row); err != nil || !maps.Equal(got, want) {
						t.Errorf("%s at %#x: got %v, %v; want %v", name, address, got, err, want)
					}
					compared++
				}
			}
		}
		if compared < 20 {
			t.Errorf("%s: only %d rows were compared", name, compared)
		}
	}
}

func TestOnlyFunctionsAreCovered(t *testing.T) {
	discarded := unwindtest.Function{Size: 0x5000}
	data := unwindtest.Frames(elf.EM_X86_64, true, unwindtest.At(0x3000), discarded, unwindtest.At(0x1000))
	table := cfi.DebugFrame(data, layout, func(start uint64) bool { return start != 0 })
	for address, want := range map[uint64]uint64{0xfff: 0, 0x1000: 0x1000, 0x10ff: 0x1000, 0x1100: 0, 0x3001: 0x3000, 0x3100: 0} {
		_, function, err := table.Find(address)
		if function != want || errors.Is(err, cfi.ErrNotCovered) != (want == 0) {
			t.Errorf("%#x: got function %#x, %v; want %#x", address, function, err, want)
		}
	}
}

func TestDamageIsReported(t *testing.T) {
	for want, instructions := range map[string][]byte{
		"instruction 0x3f is unknown": {0x3f},
		"no state is remembered":      {0x0b},
		"states are remembered":       bytes.Repeat([]byte{0x0a}, 100),
		"ends too early":              {0x0f, 0x7f},
		"an expression of 2048 bytes": append([]byte{0x0f, 0x80, 0x10}, make([]byte, 2048)...),
		"bytes of instructions":       make([]byte, 1<<20),
	} {
		data := unwindtest.Frames(elf.EM_X86_64, false, unwindtest.At(0x1000, instructions), unwindtest.At(0x1100))
		table := cfi.EHFrame(cfi.Section{Data: data}, cfi.Section{}, layout)
		if _, _, err := table.Find(0x1000); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, _, err := table.Find(0x1100); err != nil {
			t.Errorf("the next function is lost too: %v", err)
		}
	}
}

// In a frame, register n holds 0x100*n, and memory below 0x1000 holds its address plus one.
type frame struct{}

func (frame) Register(n uint8) (uint64, bool)           { return 0x100 * uint64(n), n < cfi.Columns }
func (frame) Load(address uint64, _ int) (uint64, bool) { return address + 1, address < 0x1000 }

func TestEvaluate(t *testing.T) {
	const fails = 0xbad
	for name, c := range map[string]struct {
		code []byte
		want uint64
	}{
		"the CFA":               {nil, 0x5000},
		"register less 8":       {[]byte{0x77, 0x78}, 0x6f8},
		"numbered register":     {[]byte{0x92, 32, 1}, 0x2001},
		"indirect":              {cfi.Indirect(6, -8, 16).Expression, 0x5f9 + 16},
		"signed constant":       {[]byte{0x09, 0xff, 0x22}, 0x4fff},
		"unsigned constant":     {[]byte{0x08, 0xff, 0x22}, 0x50ff},
		"subtraction's order":   {[]byte{0x39, 0x32, 0x1c}, 7},
		"swap":                  {[]byte{0x32, 0x39, 0x16, 0x1c}, 7},
		"rotation":              {[]byte{0x31, 0x32, 0x35, 0x17, 0x13, 0x1c}, 4},
		"over":                  {[]byte{0x33, 0x34, 0x14}, 3},
		"signed division":       {[]byte{0x11, 0x78, 0x32, 0x1b, 0x19}, 4},
		"signed comparison":     {[]byte{0x11, 0x7f, 0x30, 0x2d}, 1},
		"alignment":             {[]byte{0x77, 0x3f, 0x09, 0xe0, 0x1a}, 0x720},
		"branch taken":          {[]byte{0x35, 0x31, 0x28, 1, 0, 0x36}, 5},
		"branch not taken":      {[]byte{0x35, 0x30, 0x28, 1, 0, 0x36}, 6},
		"endless loop":          {[]byte{0x2f, 0xfd, 0xff}, fails},
		"jump out":              {[]byte{0x2f, 0x00, 0x80}, fails},
		"division by zero":      {[]byte{0x30, 0x1b}, fails},
		"empty stack":           {[]byte{0x22}, fails},
		"overflowing stack":     {bytes.Repeat([]byte{0x12}, 40), fails},
		"missing memory":        {[]byte{0x06}, fails},
		"unknown register":      {[]byte{0x92, 46, 0}, fails},
		"unsupported operation": {[]byte{0x31, 0x9c}, fails},
	} {
		got, ok := layout.Evaluate(c.code, frame{}, 0x5000)
		if !ok {
			got = fails
		}
		if got != c.want {
			t.Errorf("%s: got %#x, want %#x", name, got, c.want)
		}
	}
}

func FuzzTable(f *testing.F) {
	for _, name := range fixtures {
		file, section := open(f, name)
		f.Add(section(".eh_frame").Data, section(".eh_frame_hdr").Data, section(".eh_frame_hdr").Address, section(".text").Address+20, file.Is64)
		f.Add(section(".debug_frame").Data, []byte{}, uint64(0), section(".text").Address+20, file.Is64)
	}
	f.Fuzz(func(t *testing.T, frames, header []byte, headerAt, address uint64, is64 bool) {
		layout := cfi.Layout{WordSize: map[bool]int{false: 4, true: 8}[is64]}
		framesAt := (headerAt + uint64(len(header)) + 7) &^ 7
		for _, table := range []*cfi.Table{
			cfi.EHFrame(cfi.Section{Data: frames, Address: framesAt}, cfi.Section{Data: header, Address: headerAt}, layout),
			cfi.DebugFrame(frames, layout, anywhere),
		} {
			row, _, _ := table.Find(address)
			for _, rule := range append(row.Saved, row.CFA, row.ReturnAddress) {
				if rule.Register >= cfi.Columns || rule.Base > cfi.Columns {
					t.Fatalf("a rule's registers are out of range: %+v", rule)
				}
				layout.Evaluate(rule.Expression, frame{}, 0)
			}
		}
		layout.Evaluate(frames, frame{}, address)
	})
}
