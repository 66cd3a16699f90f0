package pcln

import (
	"bytes"
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

func describe(calls []model.Call) string {
	var parts []string
	for _, c := range calls {
		parts = append(parts, fmt.Sprintf("%s %s:%d", c.Symbol, path.Base(c.File), c.Line))
	}
	return strings.Join(parts, " < ")
}

func TestStrippedPrograms(t *testing.T) {
	for _, mode := range []string{"exe", "pie"} {
		name := filepath.Join(t.TempDir(), "program")
		// Only the linker is told the mode, which spares compiling the runtime again.
		build := exec.Command("go", "build", "-ldflags=-s -w -buildmode="+mode, "-o", name, "testdata/program.go")
		build.Env = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		f, err := elffile.Open(bytes.NewReader(data))
		if err != nil || !IsGo(f) {
			t.Fatal("not taken for Go:", err)
		}
		table, err := Open(f)
		if err != nil {
			t.Fatal(err)
		}
		raw, _ := f.Data(tableSection(f))
		oracle, err := gosym.NewTable(nil, gosym.NewLineTable(raw, f.Section(".text").Address))
		if err != nil {
			t.Fatal(err)
		}
		finder := table.NewFinder()
		for _, want := range oracle.Funcs {
			pc := (want.Entry + want.End) / 2
			file, line, _ := oracle.PCToLine(pc)
			if got := finder.Lookup(pc); line > 0 && (got == nil || got[0].File != file || got[0].Line != line || got[len(got)-1].Symbol != want.Name) {
				t.Fatalf("%s: %#x is %s, want %s at %s:%d", mode, pc, describe(got), want.Name, file, line)
			}
		}
		checkout := oracle.LookupFunc("main.checkout")
		var stacks []string
		var maxFrame uint64
		for pc := checkout.Entry; pc < checkout.End; pc++ {
			size, _ := table.FrameSize(pc)
			stacks, maxFrame = append(stacks, describe(table.NewFinder().Lookup(pc))), max(maxFrame, size)
		}
		if !slices.Contains(stacks, "main.mix program.go:7 < main.weigh program.go:11 < main.checkout program.go:16") {
			t.Errorf("%s: %q", mode, slices.Compact(stacks))
		}
		if size, ok := table.FrameSize(checkout.Entry); !ok || size != 0 || maxFrame == 0 {
			t.Errorf("%s: the frame grows from %d to %d", mode, size, maxFrame)
		}
		if table.IsTopFrame(checkout.Entry) || !table.IsTopFrame(oracle.LookupFunc("runtime.goexit").Entry) {
			t.Errorf("%s: only runtime.goexit is a top frame", mode)
		}
		if table.SwitchesStack(checkout.Entry) || !table.SwitchesStack(oracle.LookupFunc("runtime.mcall").Entry) {
			t.Errorf("%s: only runtime.mcall switches stacks", mode)
		}
	}
}

// cgoPIE builds what an external linker makes: C code ahead of Go's, the table in the middle of another section,
// and pointers only in relocations. Its one function has 8 bytes of its own, 8 inlined, and 16 of padding.
func cgoPIE(magic uint32) elftest.File {
	const text, tableAt, treeAt, moduleAt = 0x1100, 0x3010, 0x2000, 0x5000
	le := func(values ...any) (data []byte) {
		for _, v := range values {
			data, _ = binary.Append(data, binary.LittleEndian, v)
		}
		return data
	}
	startLine, call, treeWord := []uint32{9}, []int32{0, 11, 2, 3}, 40
	if magic == 0xfffffff0 {
		startLine, call, treeWord = nil, []int32{-1, 0, 10, 11, 2}, 38
	}
	const files, lines, indexes = 1, 4, 9
	values := []byte{0, 2, 16, 0, 22, 8, 13, 8, 0, 0, 8, 2, 8, 0}
	function := le([]uint32{0, 0, 0, 0, 0, files, lines, 3, 0}, startLine, []byte{0, 0, 0, 4}, []uint32{0, 0, indexes, absent, absent, absent, 0})
	parts := [][]byte{[]byte("main.outer\x00main.inner\x00"), le(uint32(0)), []byte("a.go\x00"), values, le([]uint32{0, 16, 32, 0}, function)}
	table := le(magic, []byte{0, 0, 1, 8}, []uint64{1, 1, 0})
	offset := 72
	for _, part := range parts {
		table, offset = le(table, uint64(offset)), offset+len(part)
	}
	f := elftest.File{}
	pointer := func(word int, to int64) elffile.Relocation {
		return elffile.Relocation{Offset: moduleAt + 64 + 8*uint64(word), Type: uint32(elf.R_X86_64_RELATIVE), Addend: to}
	}
	f.Sections = []elftest.Section{
		elftest.Text(0x1000, 0x200),
		{Name: ".rodata", Flags: elf.SHF_ALLOC, Address: treeAt, Data: le(call)},
		{Name: ".data.rel.ro", Flags: elf.SHF_ALLOC, Address: tableAt - 16, Data: slices.Concat(make([]byte, 16), table, slices.Concat(parts...))},
		{Name: ".noptrdata", Flags: elf.SHF_ALLOC, Address: moduleAt, Size: 1024},
		{Name: ".go.buildinfo", Size: 32},
		{Name: ".rela.dyn", Type: elf.SHT_RELA, Data: f.Relocations(pointer(0, tableAt), pointer(1, tableAt+72), pointer(22, text), pointer(treeWord, treeAt))},
	}
	return f
}

func TestExternallyLinkedPIEInBothLayouts(t *testing.T) {
	for _, magic := range []uint32{magic118, magic120} {
		table, err := Open(cgoPIE(magic).Open(t))
		if err != nil {
			t.Fatal(err)
		}
		for pc, want := range map[uint64]string{
			0x1000: "", 0x1100: "main.outer a.go:10", 0x1108: "main.inner a.go:3 < main.outer a.go:10", 0x1110: "", 0x1120: "",
		} {
			if got := describe(table.NewFinder().Lookup(pc)); got != want {
				t.Errorf("%#x, at %#x: got %q, want %q", magic, pc, got, want)
			}
		}
	}
}

func TestCodeThatTheLinkerSpreadOutIsRefused(t *testing.T) {
	for end, moved := range map[uint64]bool{0x1120: false, 0x1160: true} {
		f := cgoPIE(0xfffffff1)
		module := &f.Sections[3]
		module.Data = make([]byte, module.Size)
		binary.LittleEndian.PutUint64(module.Data[64+8*21:], end)
		if _, err := Open(f.Open(t)); (err != nil) != moved {
			t.Errorf("code that ends at %#x: %v", end, err)
		}
	}
}

func TestUnknownFormatIsRefused(t *testing.T) {
	f := elftest.File{Sections: []elftest.Section{{Name: ".gopclntab", Data: []byte{0xf2, 0xff, 0xff, 0xff, 0, 0, 1, 8}}}}
	if _, err := Open(f.Open(t)); err == nil || !strings.Contains(err.Error(), "0xfffffff2") {
		t.Error(err)
	}
}

func FuzzTable(f *testing.F) {
	for _, magic := range []uint32{magic118, magic120} {
		f.Add(cgoPIE(magic).Sections[2].Data)
	}
	for version := range oldVersions {
		f.Add(oldProgram(version).Sections[2].Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := cgoPIE(0xfffffff1)
		file.Sections[2].Data = data
		table, err := Open(file.Open(t))
		if err != nil {
			return
		}
		for pc := uint64(0x1100); pc < 0x1120; pc += 4 {
			table.FrameSize(pc)
			if _, _, _, ok := table.Function(pc); ok != (table.NewFinder().Lookup(pc) != nil) {
				t.Errorf("Function and Lookup disagree at %#x", pc)
			}
		}
	})
}
