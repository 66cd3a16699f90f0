package object

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

func TestModuleCodeIsLaidOutAndItsDWARFRelocated(t *testing.T) {
	for _, machine := range []string{"x86_64", "i386", "aarch64", "armv7", "riscv64", "s390x", "powerpc64le"} {
		o := of(open(t, read(t, "module-"+machine+".elf")))
		fail, exit := uint64(64), uint64(128)
		if machine == "riscv64" { // its assembler starts each section with padding for a linker to trim
			fail, exit = 64+62, 256+126
		}
		for name, want := range map[string]struct {
			address uint64
			stack   string
		}{
			"demo_read": {0, "count module.c:5 < demo_read module.c:8"},
			"demo_fail": {fail, "count module.c:5 < demo_fail module.c:10"},
			"demo_exit": {exit, "count module.c:5 < demo_exit module.c:11"},
			"demo_init": {elsewhere, "count module.c:5 < demo_init module.c:9"},
		} {
			s := o.Symbols(name)[0]
			var addresses []uint64
			for offset := range s.Size {
				addresses = append(addresses, s.Address+offset)
			}
			if stacks := stacksAt(t, o, addresses...); min(s.Address, elsewhere) != want.address || !slices.Contains(stacks, want.stack) {
				t.Errorf("%s: %s is at %#x with %q", machine, name, s.Address, slices.Compact(stacks))
			}
		}
		if next, ok := o.NextSymbol(exit); ok || o.KernelRelease() != "6.1.0-demo" || o.Status().Notes != nil {
			t.Errorf("%s: release %q, a symbol after the last at %#x, %+v", machine, o.KernelRelease(), next, o.Status())
		}
	}
}

func TestCodeAfterTheLoadersStubsHasNoKnownOffset(t *testing.T) {
	late := elftest.Text(0, 16)
	late.Name = ".text.late"
	o := of(elftest.File{
		Type: elf.ET_REL, Machine: elf.EM_AARCH64,
		Sections: []elftest.Section{elftest.Text(0, 16), {Name: ".plt", Flags: elf.SHF_ALLOC, Size: 1}, late},
		Symbols:  []elftest.Symbol{elftest.Func("early", 0, 16), {Name: "late", Size: 16, Type: elf.STT_FUNC, Section: late.Name}},
	}.Open(t))
	expectNames(t, o, map[uint64]string{0: "early", 20: "", o.Symbols("late")[0].Address: "late"})
	if notes := o.Status().Notes; len(notes) != 1 || !strings.Contains(notes[0].String(), "kallsyms") {
		t.Error(notes)
	}
}

func TestOnlyModulesAreRelocated(t *testing.T) {
	const entries = 3 * entriesInBlock
	f := elftest.File{Symbols: []elftest.Symbol{elftest.Func("work", 8, 8)}}
	var relocations []elffile.Relocation
	var want []byte
	for i := range uint64(entries) {
		relocations = append(relocations, elffile.Relocation{Offset: 8 * i, Symbol: 1, Type: uint32(elf.R_X86_64_64), Addend: int64(i << 24)})
		want = binary.LittleEndian.AppendUint64(want, 8+i<<24)
	}
	slices.Reverse(relocations)
	f.Sections = []elftest.Section{
		elftest.Text(0, 16), {Name: ".debug_info", Size: 8 * entries},
		{Name: ".rela.debug_info", Type: elf.SHT_RELA, Info: ".debug_info", Data: f.Relocations(relocations...)},
	}
	f.Type = elf.ET_EXEC
	if data, _, _ := of(f.Open(t)).Section(".debug_info"); !bytes.Equal(data, make([]byte, len(want))) {
		t.Error("the relocations that a vmlinux keeps were applied again")
	}
	f.Type = elf.ET_REL
	o := of(f.Open(t))
	if data, _, _ := o.Section(".debug_info"); !bytes.Equal(data, want) {
		t.Error("the whole section is not relocated")
	}
	view, err := o.debug.companion(o.main.File).Section(t.Context(), ".debug_info")
	if err != nil {
		t.Fatal(err)
	}
	for _, offset := range []uint64{0, 3, 8*entriesInBlock - 5, 8*entries - 21} {
		if got, err := source.Read(view, offset, 21); err != nil || !bytes.Equal(got, want[offset:][:21]) {
			t.Errorf("at %d: %x, %v", offset, got, err)
		}
	}
}

func TestCompressedRelocationsAreApplied(t *testing.T) {
	f := elftest.File{Type: elf.ET_REL, Symbols: []elftest.Symbol{elftest.Func("work", 8, 8)}}
	entries := f.Relocations(elffile.Relocation{Symbol: 1, Type: uint32(elf.R_X86_64_64), Addend: 1})
	header, _ := binary.Append(nil, binary.LittleEndian, elf.Chdr64{Type: uint32(elf.COMPRESS_ZLIB), Size: uint64(len(entries))})
	packed := bytes.NewBuffer(header)
	w := zlib.NewWriter(packed)
	_, _ = w.Write(entries)
	w.Close()
	f.Sections = []elftest.Section{
		elftest.Text(0, 16), {Name: ".debug_info", Size: 8},
		{Name: ".rela.debug_info", Type: elf.SHT_RELA, Flags: elf.SHF_COMPRESSED, Info: ".debug_info", Data: packed.Bytes()},
	}
	o := of(f.Open(t))
	view, err := o.debug.companion(o.main.File).Section(t.Context(), ".debug_info")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := source.Read(view, 0, 8); err != nil || binary.LittleEndian.Uint64(got) != 9 {
		t.Errorf("%x, %v", got, err)
	}
}

func TestKernelRelease(t *testing.T) {
	banner := append([]byte("Linux version 6.1.0-demo (builder) #1"), make([]byte, 100)...)
	o := of(elftest.File{
		Type: elf.ET_EXEC,
		Sections: []elftest.Section{
			elftest.Text(0x1000, 16), {Name: ".rodata", Flags: elf.SHF_ALLOC, Address: 0x2000, Data: banner}, {Name: ".init.text"}, {Name: "__param"},
		},
		Symbols: []elftest.Symbol{label("linux_banner", 0x2000)},
	}.Open(t))
	if got := o.KernelRelease(); got != "6.1.0-demo" {
		t.Error(got)
	}
}

// relocate returns a .debug_rnglists as the DWARF reader gets it. Symbol 1 stands for 8.
func relocate(t *testing.T, machine elf.Machine, data []byte, relocations ...elffile.Relocation) ([]byte, error) {
	const name = ".debug_rnglists"
	f := elftest.File{Type: elf.ET_REL, Machine: machine, Symbols: []elftest.Symbol{elftest.Func("work", 8, 8)}}
	f.Sections = []elftest.Section{
		elftest.Text(0, 16), {Name: ".debug_info", Size: 8}, {Name: name, Data: data},
		{Name: ".rela" + name, Type: elf.SHT_RELA, Info: name, Data: f.Relocations(relocations...)},
	}
	o := of(f.Open(t))
	view, err := o.debug.companion(o.main.File).Section(t.Context(), name)
	if err != nil {
		expectNames(t, o, map[uint64]string{8: "work"})
		if notes := o.Status().Notes.String(); !strings.Contains(notes, "cannot be read") {
			t.Errorf("notes: %q", notes)
		}
		return nil, err
	}
	return source.Read(view, 0, uint64(len(data)))
}

func TestUnknownRelocationRefusesItsSection(t *testing.T) {
	_, err := relocate(t, elf.EM_X86_64, make([]byte, 8), elffile.Relocation{Symbol: 1, Type: uint32(elf.R_X86_64_16)})
	if err == nil || !strings.Contains(err.Error(), "type 12") {
		t.Errorf("got %v", err)
	}
}

func TestHarmlessRelocationsCostNothing(t *testing.T) {
	for machine, kind := range map[elf.Machine]uint32{
		elf.EM_X86_64: uint32(elf.R_X86_64_DTPOFF32), elf.EM_AARCH64: uint32(elf.R_AARCH64_TLS_DTPREL64), elf.EM_RISCV: uint32(elf.R_RISCV_RELAX),
		elf.EM_PPC64: uint32(elf.R_PPC64_DTPREL64), elf.EM_S390: uint32(elf.R_390_TLS_LDO64),
	} {
		got, err := relocate(t, machine, make([]byte, 8), elffile.Relocation{Symbol: 1, Type: kind}, elffile.Relocation{Symbol: 1})
		if err != nil || !bytes.Equal(got, make([]byte, 8)) {
			t.Errorf("%v: %x, %v", machine, got, err)
		}
	}
}

func TestDistancesInULEB128(t *testing.T) {
	for machine, first := range map[elf.Machine]uint32{elf.EM_RISCV: 60, elf.EM_LOONGARCH: uint32(elf.R_LARCH_ADD_ULEB128)} {
		got, err := relocate(t, machine, []byte{4, 0x80, 0x80, 0, 7},
			elffile.Relocation{Offset: 1, Symbol: 1, Type: first, Addend: 1<<30 + 0x85}, elffile.Relocation{Offset: 1, Symbol: 1, Type: first + 1, Addend: 1 << 30})
		if err != nil || !bytes.Equal(got, []byte{4, 0x85, 0x81, 0, 7}) {
			t.Errorf("%v: %x, %v", machine, got, err)
		}
	}
}
