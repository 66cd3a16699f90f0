package object

import (
	"context"
	"debug/elf"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// A skeleton is an ELF file in the making that has an Object's layout, and none of its contents but those that are added.
type skeleton struct {
	elffile.File
	object   *Object
	contents map[int][]byte // by section
	indexes  map[sectionPlace]int
}

// A sectionPlace is the same for a section in a program and in its debug file.
type sectionPlace struct {
	name    string
	address uint64
}

func newSkeleton(o *Object) *skeleton {
	s := &skeleton{File: *o.main.File, object: o, contents: map[int][]byte{}, indexes: map[sectionPlace]int{}}
	s.Sections = make([]elffile.Section, 1)
	s.Segments = slices.DeleteFunc(slices.Clone(s.Segments), func(p elffile.Segment) bool { return p.Type != elf.PT_LOAD })
	for _, m := range o.images {
		for i := range m.Sections {
			if in := &m.Sections[i]; in.Flags&elf.SHF_ALLOC != 0 || sizedByLoader(in) {
				s.indexOf(m, in)
			}
		}
	}
	return s
}

// indexOf returns the empty section that stands for one of an image's, and adds it if need be.
func (s *skeleton) indexOf(m *image, in *elffile.Section) int {
	place := sectionPlace{in.Name, m.address(in)}
	if s.indexes[place] == 0 {
		s.indexes[place] = len(s.Sections)
		s.Sections = append(s.Sections, elffile.Section{
			Name: in.Name, Type: elf.SHT_NOBITS, Flags: in.Flags & (elf.SHF_ALLOC | elf.SHF_WRITE | elf.SHF_EXECINSTR | elf.SHF_TLS),
			Address: in.Address, Offset: in.Offset, Size: in.Size, Align: in.Align,
		})
	}
	return s.indexes[place]
}

func (s *skeleton) add(section elffile.Section, data []byte) (index uint32) {
	s.contents[len(s.Sections)], s.Sections = data, append(s.Sections, section)
	return uint32(len(s.Sections) - 1)
}

// keep adds what bundledSection reads.
func (s *skeleton) keep(name string, address uint64, data []byte) {
	if len(data) > 0 {
		s.add(elffile.Section{Name: bundledPrefix + name, Type: elf.SHT_PROGBITS, Flags: elf.SHF_COMPRESSED, Address: address}, data)
	}
}

// addNotes adds what matching knows a file by.
func (s *skeleton) addNotes(made elffile.Bundled) {
	s.add(elffile.Section{Name: ".note" + bundledPrefix, Type: elf.SHT_NOTE, Align: 4}, s.BundleNotes(made))
	summary := s.object.main.Summary()
	if summary.Soname != "" {
		var names elffile.StringTable
		tags := s.AppendUint(nil, s.WordSize(), uint64(elf.DT_SONAME), uint64(names.Add(summary.Soname)), uint64(elf.DT_NULL), 0)
		link := s.add(elffile.Section{Name: bundledPrefix + ".dynstr", Type: elf.SHT_STRTAB}, names)
		s.add(elffile.Section{Name: bundledPrefix + ".dynamic", Type: elf.SHT_DYNAMIC, Link: link, EntrySize: 2 * uint64(s.WordSize())}, tags)
	}
	if summary.KernelModule != "" {
		if original := s.Section(".modinfo"); original != nil { // it keeps its room, so that the sections after it keep their places
			original.Name = ".modinfo.original"
		}
		s.add(elffile.Section{Name: ".modinfo", Type: elf.SHT_PROGBITS}, fmt.Appendf(nil, "name=%s\x00vermagic=%s\x00", summary.KernelModule, summary.Release))
	}
}

// addSymbols copies the symbols that stand for a place or a value. Traces give names and offsets, which need them all.
func (s *skeleton) addSymbols() {
	x := s.object.symbols()
	entries, names := make([][]byte, len(x.tables)), make([]elffile.StringTable, len(x.tables))
	for ref, symbol := range x.all() {
		t := &x.tables[ref.table]
		if in := t.image.sectionOf(symbol); in != nil {
			if symbol.Section = s.indexOf(t.image, in); t.image.offsets != nil {
				symbol.Value -= t.image.address(in)
			}
		}
		symbol.NameOffset = names[ref.table].Add(t.Name(symbol.NameOffset))
		entries[ref.table] = s.AppendSymbol(entries[ref.table], symbol)
	}
	null := s.AppendSymbol(nil, elffile.Symbol{})
	for i, t := range x.tables {
		table := elffile.Section{Name: elffile.BundledSymbols, Type: elf.SHT_PROGBITS, Flags: elf.SHF_COMPRESSED, EntrySize: uint64(len(null))}
		if t.dynamic {
			table.Name = elffile.BundledDynamicSymbols
		}
		table.Link = s.add(elffile.Section{Name: table.Name + ".names", Type: elf.SHT_PROGBITS, Flags: elf.SHF_COMPRESSED}, names[i])
		s.add(table, slices.Concat(null, entries[i]))
	}
}

func (s *skeleton) encode(ctx context.Context) ([]byte, error) {
	if len(s.Sections) >= int(elf.SHN_LORESERVE)-1 || len(s.Segments) >= int(elf.SHN_LORESERVE) {
		return nil, fmt.Errorf("it has more than %d sections or segments", elf.SHN_LORESERVE-2)
	}
	stored := make([][]byte, len(s.Sections))
	err := task.Parallel(ctx, len(stored), func(_, i int) error {
		if stored[i] = s.contents[i]; s.Sections[i].Flags&elf.SHF_COMPRESSED != 0 {
			stored[i] = s.Compress(stored[i])
		}
		return task.Check(ctx)
	})
	out := s.EncodeHeaders()
	for i, data := range stored {
		if data != nil {
			out = append(out, make([]byte, -len(out)&7)...)
			s.Sections[i].Align = max(s.Sections[i].Align, 1)
			s.Sections[i].Offset, s.Sections[i].Size, out = uint64(len(out)), uint64(len(data)), append(out, data...)
		}
	}
	copy(out, s.EncodeHeaders())
	return out, err
}
