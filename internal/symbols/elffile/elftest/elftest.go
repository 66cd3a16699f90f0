// Package elftest builds small ELF files for tests.
package elftest

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/hex"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// A File describes an ELF file. The zero value is a 64-bit little-endian x86-64 shared object.
type File struct {
	Is32    bool
	Order   cursor.Order
	Type    elf.Type
	Machine elf.Machine
	Entry   uint64
	BuildID string // hex
	// Segments are written as given. If there are none, each loaded section of a linked file gets a PT_LOAD.
	Segments       []Segment
	Sections       []Section // numbered from 1
	Symbols        []Symbol  // for .symtab, numbered from 1
	DynamicSymbols []Symbol  // for .dynsym, numbered from 1
}

// A Segment is a program header. If it has Data, that is stored in the file and sets Offset and FileSize.
type Segment struct {
	Type                 elf.ProgType // PT_LOAD if zero
	Flags                elf.ProgFlag
	Offset, Address      uint64
	FileSize, MemorySize uint64 // MemorySize is at least FileSize
	Align                uint64
	Data                 []byte
}

// A Section is a section and its contents.
type Section struct {
	Name    string
	Type    elf.SectionType // SHT_PROGBITS if zero
	Flags   elf.SectionFlag
	Address uint64
	Offset  uint64 // where to put it in the file, if not zero; it must lie past the sections before it
	Data    []byte
	Size    uint64 // in place of Data: that many zeros, or no contents for SHT_NOBITS
	Link    string // another section's name
	Info    string // likewise: the target of relocations

	Align, EntrySize uint64
}

// A Symbol is an entry of a symbol table.
type Symbol struct {
	Name        string
	Value, Size uint64
	Type        elf.SymType
	Bind        elf.SymBind
	Section     string // if empty, the loaded section that holds Value, or none
}

// Text returns a .text section of zeros.
func Text(address, size uint64) Section {
	return Section{Name: ".text", Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Address: address, Size: size}
}

// Func returns the symbol of a global function.
func Func(name string, address, size uint64) Symbol {
	return Symbol{Name: name, Value: address, Size: size, Type: elf.STT_FUNC, Bind: elf.STB_GLOBAL}
}

// Library returns a shared object with these symbols, whose code is 64 KiB at address and file offset 0x1000.
func Library(buildID string, symbols ...Symbol) File {
	text := Text(0x1000, 0x10000)
	text.Offset = 0x1000
	return File{BuildID: buildID, Sections: []Section{text}, Symbols: symbols}
}

// Note encodes one note, aligned to 4 bytes.
func Note(order cursor.Order, name string, kind uint32, desc []byte) []byte {
	w := writer{order: order}
	w.put(4, uint64(len(name)+1), uint64(len(desc)), uint64(kind))
	w.data = append(w.data, name+"\x00"...)
	w.align(4)
	w.data = append(w.data, desc...)
	w.align(4)
	return w.data
}

// Relocations encodes the contents of a SHT_RELA section.
func (f File) Relocations(relocations ...elffile.Relocation) []byte {
	w, shift := writer{order: f.Order}, 32
	if f.Is32 {
		shift = 8
	}
	for _, r := range relocations {
		w.put(f.word(), r.Offset, uint64(r.Symbol)<<shift|uint64(r.Type), uint64(r.Addend))
	}
	return w.data
}

// Open builds the file and opens it.
func (f File) Open(t testing.TB) *elffile.File {
	t.Helper()
	file, err := elffile.Open(bytes.NewReader(f.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// Bytes builds the file. It panics if the description contradicts itself.
func (f File) Bytes() []byte {
	sections, names := f.allSections()
	segments := slices.Clone(f.Segments)
	headerSize, segmentSize := 40+3*f.word(), 8+6*f.word()
	w := writer{order: f.Order, data: make([]byte, headerSize+(len(segments)+len(sections))*segmentSize)}
	for i := range sections {
		s := &sections[i]
		if s.Data == nil && s.Type != elf.SHT_NOBITS {
			s.Data = make([]byte, s.Size)
		}
		s.Offset, s.Size = w.place(s.Offset, s.Data), max(s.Size, uint64(len(s.Data)))
		if len(f.Segments) == 0 && f.Type != elf.ET_REL && s.Flags&elf.SHF_ALLOC != 0 {
			segments = append(segments, loadSegment(s))
		}
		if s.Name == ".note.gnu.build-id" && f.Type != elf.ET_REL {
			segments = append(segments, Segment{Type: elf.PT_NOTE, Offset: s.Offset, FileSize: s.Size, Align: 4})
		}
	}
	for i := range segments {
		if s := &segments[i]; s.Data != nil {
			s.Offset, s.FileSize = w.place(s.Offset, s.Data), uint64(len(s.Data))
		}
	}
	sectionTable := w.place(0, make([]byte, 16+6*f.word()))
	for _, s := range sections {
		w.put(4, uint64(bytes.Index(names, []byte(s.Name+"\x00"))), uint64(cmp.Or(s.Type, elf.SHT_PROGBITS)))
		w.put(f.word(), uint64(s.Flags), s.Address, s.Offset, s.Size)
		w.put(4, indexOf(sections, s.Link), indexOf(sections, s.Info))
		w.put(f.word(), s.Align, s.EntrySize)
	}
	copy(w.data, f.headers(segments, sectionTable, len(sections)))
	return w.data
}

func loadSegment(s *Section) Segment {
	flags := elf.PF_R
	if s.Flags&elf.SHF_EXECINSTR != 0 {
		flags |= elf.PF_X
	}
	if s.Flags&elf.SHF_WRITE != 0 {
		flags |= elf.PF_W
	}
	return Segment{Flags: flags, Offset: s.Offset, Address: s.Address, FileSize: uint64(len(s.Data)), MemorySize: s.Size}
}

func (f File) word() int {
	if f.Is32 {
		return 4
	}
	return 8
}

func (f File) allSections() (sections []Section, names []byte) {
	sections = slices.Clone(f.Sections)
	if f.BuildID != "" {
		id, err := hex.DecodeString(f.BuildID)
		if err != nil {
			panic(err)
		}
		sections = append(sections, Section{Name: ".note.gnu.build-id", Type: elf.SHT_NOTE, Data: Note(f.Order, "GNU", 3, id)})
	}
	sections = append(sections, f.symbolSections(".symtab", ".strtab", elf.SHT_SYMTAB, f.Symbols)...)
	sections = append(sections, f.symbolSections(".dynsym", ".dynstr", elf.SHT_DYNSYM, f.DynamicSymbols)...)
	names = []byte("\x00.shstrtab\x00")
	for _, s := range sections {
		names = append(names, s.Name+"\x00"...)
	}
	return append(sections, Section{Name: ".shstrtab", Type: elf.SHT_STRTAB, Data: names}), names
}

func (f File) symbolSections(name, stringsName string, kind elf.SectionType, symbols []Symbol) []Section {
	if len(symbols) == 0 {
		return nil
	}
	entrySize := 8 + 2*f.word()
	w, names := writer{order: f.Order, data: make([]byte, entrySize)}, []byte{0}
	for _, s := range symbols {
		section := indexOf(f.Sections, s.Section)
		if s.Section == "" {
			section = uint64(1 + slices.IndexFunc(f.Sections, func(in Section) bool {
				return in.Flags&elf.SHF_ALLOC != 0 && s.Value-in.Address < max(in.Size, uint64(len(in.Data)))
			}))
		}
		w.put(4, uint64(len(names)))
		names = append(names, s.Name+"\x00"...)
		if f.Is32 {
			w.put(4, s.Value, s.Size)
		}
		w.put(1, uint64(elf.ST_INFO(s.Bind, s.Type)), 0)
		w.put(2, section)
		if !f.Is32 {
			w.put(8, s.Value, s.Size)
		}
	}
	return []Section{
		{Name: name, Type: kind, Data: w.data, Link: stringsName, EntrySize: uint64(entrySize)},
		{Name: stringsName, Type: elf.SHT_STRTAB, Data: names},
	}
}

func (f File) headers(segments []Segment, sectionTable uint64, sections int) []byte {
	word := f.word()
	w := writer{order: f.Order, data: []byte(elf.ELFMAG)}
	encoding := elf.ELFDATA2LSB
	if f.Order == cursor.Big {
		encoding = elf.ELFDATA2MSB
	}
	w.put(1, uint64(word/4), uint64(encoding), 1)
	w.align(elf.EI_NIDENT)
	w.put(2, uint64(cmp.Or(f.Type, elf.ET_DYN)), uint64(cmp.Or(f.Machine, elf.EM_X86_64)))
	w.put(4, 1)
	w.put(word, f.Entry, uint64(40+3*word), sectionTable)
	w.put(4, 0)
	w.put(2, uint64(40+3*word), uint64(8+6*word), uint64(len(segments)), uint64(16+6*word), uint64(sections+1), uint64(sections))
	for _, s := range segments {
		w.put(4, uint64(cmp.Or(s.Type, elf.PT_LOAD)))
		if !f.Is32 {
			w.put(4, uint64(s.Flags))
		}
		w.put(word, s.Offset, s.Address, s.Address, s.FileSize, max(s.FileSize, s.MemorySize))
		if f.Is32 {
			w.put(4, uint64(s.Flags))
		}
		w.put(word, s.Align)
	}
	return w.data
}

func indexOf(sections []Section, name string) uint64 {
	return uint64(1 + slices.IndexFunc(sections, func(s Section) bool { return s.Name == name }))
}

type writer struct {
	data  []byte
	order cursor.Order
}

func (w *writer) put(size int, values ...uint64) {
	for _, v := range values {
		for i := range size {
			if w.order == cursor.Big {
				i = size - 1 - i
			}
			w.data = append(w.data, byte(v>>(8*i)))
		}
	}
}

func (w *writer) align(n int) { w.data = append(w.data, make([]byte, (n-len(w.data)%n)%n)...) }

// place appends data at an offset, or at the next aligned one if that is zero.
func (w *writer) place(offset uint64, data []byte) uint64 {
	if offset == 0 {
		w.align(16)
		offset = uint64(len(w.data))
	}
	if offset < uint64(len(w.data)) {
		panic("elftest: an offset lies inside earlier contents")
	}
	w.data = append(w.data, make([]byte, offset-uint64(len(w.data)))...)
	w.data = append(w.data, data...)
	return offset
}
