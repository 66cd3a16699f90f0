package procfs

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const listing = `0000000000000000 A fixed_percpu_data
ffffffff81000000 T _stext
ffffffff81000000 T _text
ffffffff81000000 T startup_64
ffffffff81000100 T __pfx_copy
ffffffff81000110 T __copy
ffffffff81000110 W copy_weak
ffffffff81000110 T copy
ffffffff81000120 t $x
ffffffff81000130 A some_constant
ffffffff81000180 t show
ffffffff81000200 t show
ffffffff81000240 T _etext
ffffffff81001000 D jiffies
ffffffff81002000 T _sinittext
ffffffff81002000 T start_kernel
ffffffff81002400 T _einittext
ffffffffc0000080 t xfs_last	[xfs]
ffffffffc0000010 T xfs_first	[xfs]
ffffffffc0000010 T init_module	[xfs]
ffffffffc0100000 t dm_only	[dm_mod]
ffffffffc0101000 d dm_data	[dm_mod]
ffffffffc0200040 t bpf_prog_0123_filter	[bpf]
`

func readSymbols(t *testing.T, text string) *SymbolList {
	t.Helper()
	list, err := ReadSymbols(t.Context(), strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestAt(t *testing.T) {
	lines := strings.Split(listing, "\n")
	slices.Reverse(lines)
	for form, text := range map[string]string{
		"as it is": listing,
		"unsorted": strings.Join(lines, "\n"),
		"in mail":  "Here is the list:\r\n> " + strings.ReplaceAll(listing, "\n", " \r\n> "),
	} {
		if !IsSymbols([]byte(text)) {
			t.Errorf("%s: not recognised", form)
		}
		list := readSymbols(t, text)
		for address, want := range map[uint64]string{
			0x10:               "",
			0xffffffff81000000: "startup_64", // not the section's markers
			0xffffffff810000ff: "startup_64",
			0xffffffff81000108: "__pfx_copy", // padding is not the end of the function before
			0xffffffff81000140: "copy",       // past ARM's marker and an absolute value
			0xffffffff81000240: "",
			0xffffffff81001008: "",
			0xffffffff81002010: "start_kernel", // beyond _etext
			0xffffffff81002400: "",
			0xffffffffc0000010: "xfs_first",
			0xffffffffc0000090: "xfs_last",
			0xffffffffc0080000: "", // a module's last symbol does not run into the next region
			0xffffffffc0100fff: "dm_only",
			0xffffffffc0101000: "",
			0xffffffffc0200050: "bpf_prog_0123_filter",
			0xffffffffc0300000: "",
		} {
			if got, ok := list.At(address); got.Name != want || ok != (want != "") {
				t.Errorf("%s: %#x is in %q, want %q", form, address, got.Name, want)
			}
		}
	}
}

func TestTheBestKnownAliasWins(t *testing.T) {
	for want, aliases := range map[string][2]string{
		"__x64_sys_sync": {"T __ia32_sys_sync", "T __x64_sys_sync"}, "strchr": {"T __pi_strchr", "W strchr"},
	} {
		list := readSymbols(t, fmt.Sprintf("ffffffff81000000 %s\nffffffff81000000 %s\nffffffff81000040 T _etext\n", aliases[0], aliases[1]))
		if got, _ := list.At(0xffffffff81000010); got.Name != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestCutListDoesNotStretchItsLastSymbol(t *testing.T) {
	start, _, _ := strings.Cut(listing, "ffffffff81000200")
	list := readSymbols(t, start)
	if got, ok := list.At(0xffffffff81000210); ok {
		t.Errorf("got %v", got)
	}
}

func TestFindGivesSizesToTellNamesakesApart(t *testing.T) {
	list := readSymbols(t, listing)
	want := []Symbol{{"show", "", 0xffffffff81000180, 0x80}, {"show", "", 0xffffffff81000200, 0x40}}
	if got := list.Find("show", ""); !slices.Equal(got, want) {
		t.Errorf("got %x", got)
	}
	if len(list.Find("dm_only", "dm-mod")) != 1 || list.Find("dm_only", "") != nil || len(list.Find("_text", "")) != 1 {
		t.Error("a symbol is not found in its own module alone")
	}
}

func TestModulesOfKallsyms(t *testing.T) {
	want := []Region{{"xfs", 0xffffffffc0000000, 0xffffffffc0002000}, {"dm_mod", 0xffffffffc0100000, 0xffffffffc0101000}}
	if got := readSymbols(t, listing).Modules(); !slices.Equal(got, want) {
		t.Errorf("got %x", got)
	}
}

func TestUselessSymbolLists(t *testing.T) {
	for text, want := range map[string]string{
		"0000000000000000 T _text\n0000000000000000 t f\t[m]\n":                                "kptr_restrict",
		"          (null) T _text\n":                                                           "kptr_restrict",
		"ffffffffffffffff B The real System.map is in the linux-image-<version>-dbg package\n": "-dbg package",
		"0000000000001139 T main\n":                                                            "drop the program",
	} {
		if _, err := ReadSymbols(t.Context(), strings.NewReader(text)); !IsSymbols([]byte(text)) || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

const modules = `xfs 2000000 1 - Live 0xffffffffc0100000
vendor 16384 0 - Live 0xffffffffc0200000 (POE)
hidden 16384 0 - Live 0x0000000000000000
crc 4096 1 xfs,vendor, Loading 0xffffffffc0000000
`

func TestModules(t *testing.T) {
	got, err := ReadModules(t.Context(), strings.NewReader("$ cat /proc/modules\n"+modules))
	want := []Region{
		{"crc", 0xffffffffc0000000, 0xffffffffc0001000},
		{"xfs", 0xffffffffc0100000, 0xffffffffc0200000}, // clipped
		{"vendor", 0xffffffffc0200000, 0xffffffffc0204000},
	}
	if err != nil || !slices.Equal(got.Regions, want) || !got.Warning.IsZero() {
		t.Errorf("got %x, %v", got.Regions, err)
	}
	if _, err := ReadModules(t.Context(), strings.NewReader("xfs 4096 1 - Live 0x0000000000000000")); !errors.Is(err, ErrHidden) {
		t.Errorf("got %v for hidden addresses", err)
	}
}

const maps = `55d000001000-55d000002000 r-xp 00001000 fe:01 243      /opt/my app/run (deleted)
7f0000000000-7f0000001000 rw-p 00000000 00:00 0
`

func TestMaps(t *testing.T) {
	smaps := strings.ReplaceAll(maps, "\n", "\nSize:  4 kB\nRss:  4 kB\nTHPeligible: 0\nVmFlags: rd ex\n")
	for _, text := range []string{maps, smaps} {
		got, err := ReadMaps(t.Context(), strings.NewReader(text))
		want := []Mapping{
			{Start: 0x55d000001000, End: 0x55d000002000, Offset: 0x1000, Executable: true, Device: 0xfe<<32 | 1, Inode: 243, Path: "/opt/my app/run (deleted)"},
			{Start: 0x7f0000000000, End: 0x7f0000001000},
		}
		if err != nil || !slices.Equal(got.Mappings, want) || got.Broken > 0 || !IsMaps([]byte(text)) {
			t.Errorf("got %v, %v", got, err)
		}
	}
	if IsMaps([]byte("MemTotal: 1 kB\nMemFree: 1 kB\n")) {
		t.Error("meminfo is taken for smaps")
	}
}

func FuzzLists(f *testing.F) {
	for _, seed := range []string{listing, modules, maps} {
		f.Add([]byte(seed), uint64(0xffffffffc0000090))
	}
	f.Fuzz(func(t *testing.T, data []byte, address uint64) {
		_, _, _ = IsSymbols(data), IsModules(data), IsMaps(data)
		_, _ = ReadMaps(t.Context(), bytes.NewReader(data))
		_, _ = ReadModules(t.Context(), bytes.NewReader(data))
		list, err := ReadSymbols(t.Context(), bytes.NewReader(data))
		if err != nil {
			return
		}
		list.Modules()
		if symbol, ok := list.At(address); ok && address-symbol.Address >= symbol.Size {
			t.Errorf("%#x is not in %v", address, symbol)
		}
	})
}

func BenchmarkReadSymbols(b *testing.B) {
	var text []byte
	for i := range uint64(100000) {
		text = fmt.Appendf(text, "%x t kernel_function_%d\n", 0xffffffff81000000+64*i, i)
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := ReadSymbols(b.Context(), bytes.NewReader(text)); err != nil {
			b.Fatal(err)
		}
	}
}
