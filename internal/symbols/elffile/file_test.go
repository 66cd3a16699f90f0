package elffile_test

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

func TestEveryClassAndOrderAgreesWithDebugELF(t *testing.T) {
	for _, is32 := range []bool{false, true} {
		for _, order := range []cursor.Order{cursor.Little, cursor.Big} {
			built := elftest.Library("0123456789abcdef", elftest.Func("work", 0x1010, 0x20))
			built.Is32, built.Order, built.Entry = is32, order, 0x1010
			f := built.Open(t)
			want, err := elf.NewFile(bytes.NewReader(built.Bytes()))
			if err != nil {
				t.Fatal(err)
			}
			if f.Is64 == is32 || f.Order != order || f.Entry != 0x1010 || f.BuildID != "0123456789abcdef" {
				t.Errorf("header: %+v", f)
			}
			for i, p := range want.Progs {
				if s := f.Segments[i]; s != (elffile.Segment{p.Type, p.Flags, p.Off, p.Vaddr, p.Paddr, p.Filesz, p.Memsz, p.Align}) { //nolint:govet // every field, in order
					t.Errorf("segment %+v, want %+v", s, p.ProgHeader)
				}
			}
			for i, w := range want.Sections {
				if s := f.Sections[i]; s.Name != w.Name || s.Offset != w.Offset || s.Size != w.Size || s.Address != w.Addr {
					t.Errorf("section %+v, want %+v", s, w.SectionHeader)
				}
			}
			table, err := f.SymbolTable(f.Section(".symtab"))
			if s := table.At(1); err != nil || table.Name(s.NameOffset) != "work" || s.Value != 0x1010 || s.Size != 0x20 || s.Section != 1 {
				t.Errorf("symbol %+v, %v", s, err)
			}
		}
	}
}

func TestCutFiles(t *testing.T) {
	built := elftest.File{BuildID: "aabb", Sections: []elftest.Section{elftest.Text(0x1000, 16)}}.Bytes()
	f, err := elffile.Open(bytes.NewReader(built[:len(built)-10]))
	if err != nil || !errors.Is(f.Damage, source.ErrCut) || f.BuildID != "aabb" || !f.Runnable() {
		t.Errorf("without section headers: %+v, %v", f, err)
	}
	for _, size := range []int{5, 40, 70} {
		if _, err := elffile.Open(bytes.NewReader(built[:size])); !errors.Is(err, source.ErrCut) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
	if _, err := elffile.Open(strings.NewReader("text")); !errors.Is(err, elffile.ErrNotELF) {
		t.Errorf("text: %v", err)
	}
}

// padded is a file with a gigabyte of zeros after it, which packs into a megabyte.
type padded []byte

func (padded) Size() int64 { return 1 << 30 }

func (f padded) ReadAt(p []byte, offset int64) (int, error) {
	clear(p)
	copy(p, f[min(offset, int64(len(f))):])
	return len(p), nil
}

func TestHugeHeaderTablesAreNotLoaded(t *testing.T) {
	le := binary.LittleEndian
	for name, change := range map[string]func(header, sections []byte){
		"sections": func(header, sections []byte) { le.PutUint16(header[60:], 0); le.PutUint64(sections[32:], 3<<20) },
		"segments": func(header, sections []byte) { le.PutUint16(header[56:], 0xffff); le.PutUint32(sections[44:], 3<<20) },
		"names":    func(_, sections []byte) { le.PutUint64(sections[len(sections)-32:], 200<<20) },
	} {
		built := elftest.Library("aabb").Bytes()
		change(built, built[le.Uint64(built[40:]):])
		f, err := elffile.Open(padded(built))
		if err == nil {
			err = f.Damage
		}
		if err == nil || !strings.Contains(err.Error(), "over the limit") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func deflated(data []byte) []byte {
	var b bytes.Buffer
	w := zlib.NewWriter(&b)
	_, _ = w.Write(data)
	w.Close()
	return b.Bytes()
}

func compressed(method elf.CompressionType, size int, stream []byte) elftest.Section {
	header, _ := binary.Append(nil, binary.LittleEndian, elf.Chdr64{Type: uint32(method), Size: uint64(size)})
	return elftest.Section{Name: ".debug_info", Flags: elf.SHF_COMPRESSED, Data: append(header, stream...)}
}

func TestCompressedSections(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil)
	for _, size := range []int{1000, 5 << 20} {
		want := make([]byte, size)
		for i := 0; i < size; i += 97 {
			want[i] = byte(i * i >> 9)
		}
		legacy := append(binary.BigEndian.AppendUint64([]byte("ZLIB"), uint64(size)), deflated(want)...)
		for name, section := range map[string]elftest.Section{
			"zlib":   compressed(elf.COMPRESS_ZLIB, size, deflated(want)),
			"zstd":   compressed(elf.COMPRESS_ZSTD, size, encoder.EncodeAll(want, nil)),
			"zdebug": {Name: ".zdebug_info", Data: legacy},
		} {
			f := elftest.File{Sections: []elftest.Section{section}}.Open(t)
			if got, err := f.Data(f.Section(".debug_info")); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s: Data gave %d bytes, %v", name, len(got), err)
			}
			contents, err := f.Contents(t.Context(), f.Section(".debug_info"), source.Heap{})
			if err != nil {
				t.Fatal(name, err)
			}
			got, _ := source.Read(contents, 0, uint64(contents.Size()))
			if _, inScratch := contents.(io.Closer); !bytes.Equal(got, want) || inScratch != (size > 1000) {
				t.Errorf("%s: Contents gave %d bytes, in scratch: %v", name, len(got), inScratch)
			}
		}
	}
}

func TestBadCompressedSections(t *testing.T) {
	stream := deflated([]byte("abc"))
	badSum := bytes.Clone(stream)
	badSum[len(badSum)-1]++
	for want, section := range map[string]elftest.Section{
		"less than its header says": compressed(elf.COMPRESS_ZLIB, 4, stream),
		"more than its header says": compressed(elf.COMPRESS_ZLIB, 1, badSum),
		"over the limit":            compressed(elf.COMPRESS_ZLIB, 1<<30, stream),
		"method 9":                  compressed(9, 3, stream),
		"checksum":                  compressed(elf.COMPRESS_ZLIB, 3, badSum),
	} {
		f := elftest.File{Sections: []elftest.Section{section}}.Open(t)
		if _, err := f.Data(f.Section(".debug_info")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// An inflatingFile gives the start of some contents, and then fails if that is not all.
type inflatingFile struct {
	*bytes.Reader
	gives    []byte
	streamed bool
}

func (f *inflatingFile) Inflate(_, _, size int64) io.ReadCloser {
	if int64(len(f.gives)) == size {
		return io.NopCloser(bytes.NewReader(f.gives))
	}
	return io.NopCloser(io.MultiReader(bytes.NewReader(f.gives), iotest.ErrReader(errors.New("no reason"))))
}

func (f *inflatingFile) Stream(offset, length int64) io.ReadCloser {
	f.streamed = true
	return io.NopCloser(io.NewSectionReader(f, offset, length))
}

func TestAnInflatersFailureIsTakenOver(t *testing.T) {
	want := make([]byte, 200_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	for _, c := range []struct {
		given   int
		damaged bool
	}{{len(want), false}, {0, false}, {70_000, false}, {70_000, true}} {
		stream := deflated(want)
		if c.damaged {
			stream[len(stream)-1]++
		}
		data := elftest.File{Sections: []elftest.Section{compressed(elf.COMPRESS_ZLIB, len(want), stream)}}.Bytes()
		src := &inflatingFile{Reader: bytes.NewReader(data), gives: want[:c.given]}
		f, err := elffile.Open(src)
		if err != nil {
			t.Fatal(err)
		}
		got, err := f.Data(f.Section(".debug_info"))
		if c.damaged && !strings.Contains(fmt.Sprint(err), "checksum") || !c.damaged && !bytes.Equal(got, want) || src.streamed != (c.given < len(want)) {
			t.Errorf("%+v: got %d bytes and %v; inflated in Go: %t", c, len(got), err, src.streamed)
		}
	}
}

func TestSummary(t *testing.T) {
	base := elffile.Summary{Machine: elf.EM_X86_64, Is64: true, Type: elf.ET_DYN}
	check := func(f elftest.File, change func(*elffile.Summary)) {
		t.Helper()
		want := base
		change(&want)
		if got := f.Open(t).Summary(); got != want {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
	soname, _ := binary.Append(nil, binary.LittleEndian, elf.Dyn64{Tag: int64(elf.DT_SONAME), Val: 1})
	check(elftest.File{Sections: []elftest.Section{
		elftest.Text(0x1000, 16),
		{Name: ".dynamic", Type: elf.SHT_DYNAMIC, Link: ".dynstr", Data: soname},
		{Name: ".dynstr", Data: []byte("\x00libx.so.1\x00")},
		{Name: ".gnu_debuglink", Data: []byte("x.dbg\x00\x00\x00\x04\x03\x02\x01")},
	}}, func(s *elffile.Summary) {
		s.Runnable, s.Soname, s.DebugLink, s.DebugLinkCRC = true, "libx.so.1", "x.dbg", 0x01020304
	})
	absentText := elftest.Text(0x1000, 16)
	absentText.Type = elf.SHT_NOBITS
	check(elftest.File{Sections: []elftest.Section{absentText, {Name: ".debug_info", Size: 4}, {Name: ".init.text"}, {Name: "__param"}}},
		func(s *elffile.Summary) { s.DWARF, s.Kernel = true, true })
	check(elftest.File{Type: elf.ET_REL, Sections: []elftest.Section{{Name: ".modinfo", Data: []byte("name=brd\x00vermagic=6.1.0 SMP\x00")}}},
		func(s *elffile.Summary) { s.Type, s.KernelModule, s.Release = elf.ET_REL, "brd", "6.1.0" })
	check(elftest.File{
		Type: elf.ET_REL, Sections: []elftest.Section{{Name: ".modinfo", Type: elf.SHT_NOBITS}},
		Symbols: []elftest.Symbol{{Name: "dm-mod.mod.c", Type: elf.STT_FILE}},
	}, func(s *elffile.Summary) { s.Type, s.KernelModule, s.Symtab = elf.ET_REL, "dm_mod", true })
}

func FuzzOpen(f *testing.F) {
	seed := elftest.File{
		BuildID:  "aabb",
		Sections: []elftest.Section{elftest.Text(0x1000, 16), compressed(elf.COMPRESS_ZLIB, 3, deflated([]byte("abc")))},
		Symbols:  []elftest.Symbol{elftest.Func("work", 0x1000, 16)},
	}
	f.Add(seed.Bytes())
	seed.Is32, seed.Order = true, cursor.Big
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elffile.Open(bytes.NewReader(data))
		if err != nil {
			return
		}
		file.Summary()
		for i := range file.Sections {
			s := &file.Sections[i]
			if contents, err := file.Data(s); err == nil && s.HasData() && !s.Compressed() && uint64(len(contents)) != s.Size {
				t.Errorf("section %d: %d bytes, want %d", i, len(contents), s.Size)
			}
		}
		table, _ := file.SymbolTable(file.SectionOfType(elf.SHT_SYMTAB))
		for i := range table.Len() {
			table.Name(table.At(i).NameOffset)
		}
	})
}
