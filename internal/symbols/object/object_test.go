package object

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

const withDWARF = "../../dwarf/testdata/"

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(path.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func open(t testing.TB, data []byte) *elffile.File {
	t.Helper()
	f, err := elffile.Open(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func of(files ...*elffile.File) *Object { return New(files, nil, source.Heap{}) }

type companions []*elffile.File

func (c companions) ByBuildID(_ context.Context, id string) *elffile.File {
	if len(c) > 0 && c[0].BuildID == id {
		return c[0]
	}
	return nil
}

func (c companions) SplitDWARF(context.Context, string) iter.Seq[*elffile.File] {
	return slices.Values(c)
}

func stacksAt(t testing.TB, o *Object, addresses ...uint64) (stacks []string) {
	t.Helper()
	found, err := o.Lookup(t.Context(), addresses)
	if err != nil {
		t.Fatal(err)
	}
	for _, calls := range found {
		var parts []string
		for _, c := range calls {
			if parts = append(parts, c.Symbol); c.Line > 0 {
				parts[len(parts)-1] += fmt.Sprintf(" %s:%d", path.Base(c.File), c.Line)
			}
		}
		stacks = append(stacks, strings.Join(parts, " < "))
	}
	return stacks
}

// allStacks looks up the first kilobytes of each piece of code.
func allStacks(t testing.TB, o *Object) []string {
	var addresses []uint64
	for _, code := range o.code[:min(len(o.code), 16)] {
		for offset := range min(code.end-code.start, 2048) {
			addresses = append(addresses, code.start+offset)
		}
	}
	return stacksAt(t, o, addresses...)
}

func expectNames(t *testing.T, o *Object, want map[uint64]string) {
	t.Helper()
	for address, name := range want {
		if s, _ := o.SymbolAt(address); s.Name != name || stacksAt(t, o, address)[0] != name {
			t.Errorf("%#x: SymbolAt gives %q and Lookup %q, want %q", address, s.Name, stacksAt(t, o, address), name)
		}
	}
}

func label(name string, address uint64) elftest.Symbol {
	return elftest.Symbol{Name: name, Value: address}
}

func TestExportedNamesNeverStretch(t *testing.T) {
	f := elftest.Library("")
	f.DynamicSymbols = []elftest.Symbol{elftest.Func("sized", 0x1000, 0x10), elftest.Func("unsized", 0x1100, 0), elftest.Func("last", 0x1200, 1)}
	o := of(f.Open(t))
	expectNames(t, o, map[uint64]string{0x100f: "sized", 0x1010: "", 0x1100: "unsized", 0x1101: "", 0x1201: ""})
	if detail := o.Status().Detail; detail != model.ExportedNames {
		t.Error(detail)
	}
}

func TestLabelsRunToTheNextSymbolInTheirSection(t *testing.T) {
	f := elftest.Library("",
		label("entry", 0x1000), elftest.Func("outer", 0x1100, 0x100), label("inside", 0x1110), elftest.Func("nested", 0x1120, 0x10),
		label("before_table", 0x1300), elftest.Symbol{Name: "table", Value: 0x1310, Size: 8, Type: elf.STT_OBJECT}, label("tail", 0x10ff0),
	)
	fini := elftest.Text(0x11000, 0x10)
	fini.Name = ".fini"
	f.Sections = append(f.Sections, fini)
	o := of(f.Open(t))
	expectNames(t, o, map[uint64]string{
		0x10ff: "entry", 0x1115: "outer", 0x1125: "nested", 0x1130: "outer", 0x1200: "",
		0x130f: "before_table", 0x1310: "", 0x10fff: "tail", 0x11000: "",
	})
	if next, ok := o.NextSymbol(0x1100); !ok || next != 0x1110 {
		t.Errorf("the symbol after outer is at %#x", next)
	}
	if got := o.Symbols("table"); !slices.Equal(got, []Symbol{{"table", 0x1310, 8}}) || o.Symbols("tab") != nil {
		t.Errorf("by name: %v", got)
	}
}

func TestAnExportedLabelIsOneFunction(t *testing.T) {
	f := elftest.Library("", elftest.Func("__copy", 0x1000, 0), elftest.Func("copy", 0x1000, 0), elftest.Func("next", 0x1100, 16))
	f.DynamicSymbols = f.Symbols[:1]
	o := of(f.Open(t))
	expectNames(t, o, map[uint64]string{0x1000: "copy", 0x10ff: "copy"})
	if got := slices.Collect(o.Functions()); !slices.Equal(got, []Symbol{{"copy", 0x1000, 0x100}, {"next", 0x1100, 16}}) {
		t.Errorf("functions: %v", got)
	}
}

func TestTheBestKnownAliasWinsInAnyOrder(t *testing.T) {
	for want, others := range map[string][]string{
		"read":             {"__libc_read", "__read", "__GI___libc_read"},
		"free":             {"cfree@GLIBC_2.2.5", "__libc_free"},
		"memcpy":           {"memcpy@@GLIBC_2.14"},
		"__x64_sys_getpid": {"__ia32_sys_getpid"},
	} {
		symbols := []elftest.Symbol{elftest.Func(want, 0x1000, 16), label("_stext", 0x1000)}
		for _, name := range others {
			symbols = append(symbols, elftest.Func(name, 0x1000, 16))
		}
		for range 2 {
			expectNames(t, of(elftest.Library("", symbols...).Open(t)), map[uint64]string{0x1008: want})
			slices.Reverse(symbols)
		}
	}
	expectNames(t, of(elftest.Library("", label("_text", 0x1000), label("startup_64", 0x1000)).Open(t)), map[uint64]string{0x1008: "startup_64"})
}

func TestThumbBitAndMarkers(t *testing.T) {
	f := elftest.Library("", elftest.Func("thumb", 0x1001, 8), label("$t", 0x1000), label("entry", 0x1010), label("$d.1", 0x1014), label(".Lloop", 0x1018))
	f.Is32, f.Machine = true, elf.EM_ARM
	expectNames(t, of(f.Open(t)), map[uint64]string{0x1000: "thumb", 0x1008: "", 0x1014: "entry", 0x1018: "entry"})
}

func TestFunctionDescriptors(t *testing.T) {
	f := elftest.Library("", elftest.Func("described", 0x20000, 16))
	f.Machine, f.Order = elf.EM_PPC64, true
	f.Sections = append(f.Sections, elftest.Section{Name: ".opd", Flags: elf.SHF_ALLOC, Address: 0x20000, Data: []byte{6: 0x10, 7: 0x40}})
	expectNames(t, of(f.Open(t)), map[uint64]string{0x1048: "described"})
}

func TestStubsAreNamedFromTheirSlots(t *testing.T) {
	for _, name := range []string{"x86-64", "ibt", "i386", "lld", "arm64", "bti", "arm", "riscv"} {
		o := of(open(t, read(t, "stubs-"+name+".elf")))
		stacks := slices.DeleteFunc(allStacks(t, o), func(s string) bool { return !strings.HasSuffix(s, "@plt") })
		slices.Sort(stacks)
		if want := []string{"chosen@plt", "first@plt", "second@plt", "taken@plt"}; !slices.Equal(slices.Compact(stacks), want) {
			t.Errorf("%s: %q", name, slices.Compact(stacks))
		}
	}
	for name, start := range map[string]uint64{"x86-64": 0x2f0, "ibt": 0x3c0, "i386": 0x1f0, "lld": 0x3d0, "arm64": 0x3e0, "bti": 0x498} { // from objdump -d
		expectNames(t, of(open(t, read(t, "stubs-"+name+".elf"))), map[uint64]string{start: "first@plt", start + 15: "first@plt"})
	}
}

func TestMiniDebugInfoAddsToExportedNames(t *testing.T) {
	o := of(open(t, read(t, "minidebug.elf")))
	if stacks := allStacks(t, o); !slices.Contains(stacks, "plain") || !slices.Contains(stacks, "run") || o.Status().Detail != model.Names {
		t.Errorf("%q, %+v", slices.Compact(stacks), o.Status())
	}
}

func TestFileWithoutSectionHeaders(t *testing.T) {
	data := read(t, "stubs-x86-64.elf")
	o := of(open(t, data[:len(data)-1]))
	if stacks := allStacks(t, o); !slices.Contains(stacks, "run") || !strings.Contains(o.Status().Notes.String(), "cut short") {
		t.Errorf("%q, %+v", slices.Compact(stacks), o.Status())
	}
	data = elftest.File{Segments: []elftest.Segment{
		{Flags: elf.PF_X, Address: 0x5000, Offset: 0x1000, Data: []byte("\x01\x1b\x03\x3b\x04\x00\x00\x00frames")},
		{Type: elf.PT_GNU_EH_FRAME, Address: 0x5000, Offset: 0x1000, FileSize: 8},
	}}.Bytes()
	if frames, address, ok := of(open(t, data[:len(data)-1])).Section(".eh_frame"); !ok || address != 0x5008 || string(frames) != "frames" {
		t.Errorf(".eh_frame is %q at %#x", frames, address)
	}
}

func TestSymbolTablesNameTheOuterFunction(t *testing.T) {
	for name, want := range map[string]string{
		"gcc5":    "note shop.cpp:14 < checkout.cold shop.cpp:25",
		"zlib":    "note shop.cpp:14 < checkout.cold shop.cpp:25",
		"gcc-lto": "_ZN4shop3taxERKNS_4CartE.isra.0 tax.cpp:14",
		"gcc-icf": "_Z5grossi tax.cpp:9", // not the shorter name of the function that was folded with it
	} {
		o := of(open(t, read(t, withDWARF+name+".elf")))
		if stacks := allStacks(t, o); !slices.Contains(stacks, want) || o.Status().Detail != model.Lines {
			t.Errorf("%s: %q", name, slices.Compact(stacks))
		}
	}
}

func TestKernelPaddingHasNoLine(t *testing.T) {
	data := read(t, withDWARF+"gcc5.elf")
	names := open(t, data).Section(".strtab")
	table := data[names.Offset:][:names.Size]
	copy(table, bytes.ReplaceAll(table, []byte("checkout.cold"), []byte("__pfx_example")))
	stacks := slices.DeleteFunc(allStacks(t, of(open(t, data))), func(s string) bool { return !strings.Contains(s, "__pfx_") })
	if stacks = slices.Compact(stacks); len(stacks) != 1 || stacks[0] != "__pfx_example" {
		t.Errorf("got %q", stacks)
	}
}

func TestBadDWARFNeverCostsTheSymbols(t *testing.T) {
	for _, name := range []string{"gcc5", "zlib"} {
		data := read(t, withDWARF+name+".elf")
		info := open(t, data).Section(".debug_info")
		copy(data[info.Offset:], bytes.Repeat([]byte{0xee}, int(info.Size)))
		o := of(open(t, data))
		stacks := allStacks(t, o)
		if status := o.Status(); !slices.Contains(stacks, "checkout") || status.Detail != model.Names || len(status.Notes) != 1 {
			t.Errorf("%s: %q, %+v", name, slices.Compact(stacks), status)
		}
	}
}

func TestCompanions(t *testing.T) {
	whole := allStacks(t, of(open(t, read(t, withDWARF+"gcc5.elf"))))
	for program, names := range map[string][]string{
		"dwz": {"dwz.common"}, "sup": {"sup.common"}, "gcc-dwo": {"gcc-dwo-shop.dwo", "gcc-dwo-tax.dwo"},
	} {
		files := []*elffile.File{open(t, read(t, withDWARF+program+".elf"))}
		o := of(files...)
		stacks := allStacks(t, o)
		missing := o.Status().Missing
		if !slices.EqualFunc(missing, names, func(c Companion, name string) bool { return c.Name == name }) || !slices.Contains(stacks, "_Z3neti tax.cpp:5") {
			t.Errorf("%s alone: missing %+v, with %q", program, missing, slices.Compact(stacks))
		}
		var given companions
		for _, name := range names {
			given = append(given, open(t, read(t, withDWARF+name)))
		}
		if o = New(files, given, source.Heap{}); !slices.Equal(allStacks(t, o), whole) || o.Status().Missing != nil {
			t.Errorf("%s with its companions: %+v", program, o.Status())
		}
	}
}

func FuzzObject(f *testing.F) {
	names, _ := filepath.Glob("testdata/*.elf")
	for _, name := range names {
		f.Add(read(f, filepath.Base(name)))
	}
	f.Add(read(f, withDWARF+"zlib.elf"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elffile.Open(bytes.NewReader(data))
		if err != nil {
			return
		}
		o := of(file)
		allStacks(t, o)
		for s := range o.Functions() {
			if _, ok := o.SymbolAt(s.Address); !ok && s.Size > 0 && !o.InPLT(s.Address) {
				t.Errorf("%+v is listed but not found", s)
			}
			o.Symbols(s.Name)
			o.NextSymbol(s.Address)
			o.ReadAt(s.Address, 4)
		}
		o.Address(model.Mapping{Start: 0x1000, End: 0x2000}, 0x1800)
		o.Section(".eh_frame")
		o.KernelRelease()
		o.Status()
	})
}
