// Package elffile reads the structure of ELF files: headers, sections, notes, symbols and relocations.
// Unlike debug/elf it reads little, tolerates files that are cut short, and never trusts a size.
package elffile

import (
	"debug/elf"
	"errors"
	"fmt"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
)

// ErrNotELF is returned for a file that does not start with the ELF magic.
var ErrNotELF = errors.New("not an ELF file")

// A File is the headers of an ELF file. It is safe for concurrent use.
type File struct {
	Is64     bool
	Order    cursor.Order
	Type     elf.Type
	Machine  elf.Machine
	Flags    uint32
	Entry    uint64
	Segments []Segment
	Sections []Section
	BuildID  string // lower-case hex; empty for a core file
	// Damage says what is wrong with a file that is still partly usable, such as one that is cut short.
	Damage error
	// Bundled is nil unless the file is from a symbol bundle.
	Bundled *Bundled

	src       source.Source
	goBuildID string
}

// A Segment is a program header.
type Segment struct {
	Type                 elf.ProgType
	Flags                elf.ProgFlag
	Offset               uint64
	Address, Physical    uint64
	FileSize, MemorySize uint64
	Align                uint64
}

// A Section is a section header. Size is as stored, so for a compressed section it is the compressed size.
type Section struct {
	Name                  string
	Index                 int
	Type                  elf.SectionType
	Flags                 elf.SectionFlag
	Address, Offset, Size uint64
	Link, Info            uint32
	Align, EntrySize      uint64
}

// HasData reports whether the file stores the section's contents. A nil section has none.
func (s *Section) HasData() bool {
	return s != nil && s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL && s.Size > 0
}

// IsCode reports whether the section is loaded and executable.
func (s *Section) IsCode() bool {
	return s.Flags&elf.SHF_ALLOC != 0 && s.Flags&elf.SHF_EXECINSTR != 0
}

// table is where the file header says that the program or section headers are.
type table struct{ offset, entrySize, count uint64 }

const (
	headerBlock  = 16 << 10 // headers and notes lie together, so a block or two serve them all
	manySegments = 0xffff   // PN_XNUM: the count is in the first section header
	maxName      = 256
	maxTable     = 128 << 20 // of headers or their names: two million sections or segments
)

// Open reads the headers and the build-id. A file that has lost its section headers still opens, with Damage set.
func Open(src source.Source) (*File, error) {
	near := source.Cached(src, headerBlock, 4)
	head, err := source.Read(near, 0, uint64(min(src.Size(), 64)))
	if err != nil {
		return nil, err
	}
	f := &File{src: src}
	segments, sections, names, err := f.readHeader(head)
	if err != nil {
		return nil, err
	}
	if err := f.readSections(near, sections, names); err != nil {
		f.Sections, f.Damage = nil, fmt.Errorf("its section headers cannot be read: %w", err)
	}
	if segments.count == manySegments && len(f.Sections) > 0 {
		segments.count = uint64(f.Sections[0].Info)
	}
	if err := f.readSegments(near, segments); err != nil {
		return nil, fmt.Errorf("its program headers cannot be read: %w", err)
	}
	if len(f.Segments) == 0 && f.Damage != nil {
		return nil, f.Damage
	}
	if f.Damage == nil {
		f.Damage = f.checkExtents()
	}
	if f.Type != elf.ET_CORE {
		if err := f.readNotes(near); err != nil {
			return nil, err
		}
	}
	if link, ok := f.DebugSup(); ok && link.IsSupplement && f.BuildID == "" {
		f.BuildID = link.Checksum // what refers to the file knows it by this alone
	}
	return f, nil
}

// Source returns the bytes that the file was opened on.
func (f *File) Source() source.Source { return f.src }

// WordSize returns the size of an address in bytes.
func (f *File) WordSize() int {
	if f.Is64 {
		return 8
	}
	return 4
}

// Section returns the first section of that name, or nil. A ".debug_" name also finds its ".zdebug_" form.
func (f *File) Section(name string) *Section {
	rest, isDebug := strings.CutPrefix(name, ".debug_")
	for i := range f.Sections {
		s := &f.Sections[i]
		if s.Name == name || isDebug && strings.HasPrefix(s.Name, legacyPrefix) && s.Name[len(legacyPrefix):] == rest {
			return s
		}
	}
	return nil
}

// SectionOfType returns the first section of that type that has contents, or nil.
func (f *File) SectionOfType(kind elf.SectionType) *Section {
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Type == kind && s.HasData() {
			return s
		}
	}
	return nil
}

// Linked returns the section that s refers to, such as a symbol table's strings, or nil.
func (f *File) Linked(s *Section) *Section {
	if s.Link == 0 || uint64(s.Link) >= uint64(len(f.Sections)) {
		return nil
	}
	return &f.Sections[s.Link]
}

func (f *File) readHeader(head []byte) (segments, sections table, names uint32, err error) {
	if !strings.HasPrefix(string(head), elf.ELFMAG) {
		return segments, sections, 0, ErrNotELF
	}
	if len(head) >= elf.EI_NIDENT {
		class, data := head[elf.EI_CLASS], head[elf.EI_DATA]
		if class < 1 || class > 2 || data < 1 || data > 2 {
			return segments, sections, 0, fmt.Errorf("its ELF header is damaged: class %d, byte order %d", class, data)
		}
		f.Is64, f.Order = elf.Class(class) == elf.ELFCLASS64, elf.Data(data) == elf.ELFDATA2MSB
	}
	c, word := cursor.New("ELF header", head, f.Order), f.WordSize()
	c.Skip(elf.EI_NIDENT)
	f.Type, f.Machine = elf.Type(c.U16()), elf.Machine(c.U16())
	c.Skip(4)
	f.Entry, segments.offset, sections.offset, f.Flags = c.Uint(word), c.Uint(word), c.Uint(word), c.U32()
	c.Skip(2)
	segments.entrySize, segments.count = uint64(c.U16()), uint64(c.U16())
	sections.entrySize, sections.count = uint64(c.U16()), uint64(c.U16())
	names = uint32(c.U16())
	if c.Err() != nil {
		return segments, sections, 0, fmt.Errorf("%w inside its ELF header", source.ErrCut)
	}
	return segments, sections, names, nil
}

func (f *File) readTable(src source.Source, t table, leastEntrySize int) (cursor.Cursor, error) {
	if t.entrySize < uint64(leastEntrySize) {
		return cursor.Cursor{}, fmt.Errorf("an entry of %d bytes is too small", t.entrySize)
	}
	data, err := readLimited(src, t.offset, min(t.count, 1<<32)*t.entrySize)
	return cursor.New("headers", data, f.Order), err
}

// readLimited does not let the file's size vouch for a table's, since the file may have been unpacked from very little.
func readLimited(src source.Source, offset, size uint64) ([]byte, error) {
	if size > maxTable {
		return nil, fmt.Errorf("a table of %d bytes is over the limit of %d", size, maxTable)
	}
	return source.Read(src, offset, size)
}

func (f *File) readSegments(src source.Source, t table) error {
	if t.count == 0 {
		return nil
	}
	word := f.WordSize()
	all, err := f.readTable(src, t, 8+6*word)
	if err != nil {
		return err
	}
	f.Segments = make([]Segment, t.count)
	for i := range f.Segments {
		c, s := all.Sub(t.entrySize), &f.Segments[i]
		s.Type = elf.ProgType(c.U32())
		if f.Is64 {
			s.Flags = elf.ProgFlag(c.U32())
		}
		s.Offset, s.Address, s.Physical = c.Uint(word), c.Uint(word), c.Uint(word)
		s.FileSize, s.MemorySize = c.Uint(word), c.Uint(word)
		if !f.Is64 {
			s.Flags = elf.ProgFlag(c.U32())
		}
		s.Align = c.Uint(word)
	}
	return nil
}

func (f *File) readSections(src source.Source, t table, names uint32) error {
	if t.offset == 0 {
		return nil
	}
	if t.count == 0 { // too many for the file header, so the first section holds the count
		first, _, err := f.sectionHeaders(src, table{t.offset, t.entrySize, 1})
		if err != nil {
			return err
		}
		t.count = max(first[0].Size, 1)
	}
	sections, nameOffsets, err := f.sectionHeaders(src, t)
	if err != nil {
		return err
	}
	f.Sections = sections
	if elf.SectionIndex(names) == elf.SHN_XINDEX {
		names = sections[0].Link
	}
	if names == 0 {
		return nil
	}
	if uint64(names) >= t.count {
		return fmt.Errorf("the names are said to be in section %d of %d", names, t.count)
	}
	data, err := readLimited(src, sections[names].Offset, sections[names].Size)
	text := string(data)
	for i, offset := range nameOffsets {
		sections[i].Name = stringAt(text, offset, maxName)
	}
	return err
}

func (f *File) sectionHeaders(src source.Source, t table) (sections []Section, nameOffsets []uint32, err error) {
	word := f.WordSize()
	all, err := f.readTable(src, t, 16+6*word)
	if err != nil {
		return nil, nil, err
	}
	sections, nameOffsets = make([]Section, t.count), make([]uint32, t.count)
	for i := range sections {
		c := all.Sub(t.entrySize)
		nameOffsets[i] = c.U32()
		sections[i] = Section{
			Index: i, Type: elf.SectionType(c.U32()), Flags: elf.SectionFlag(c.Uint(word)),
			Address: c.Uint(word), Offset: c.Uint(word), Size: c.Uint(word),
			Link: c.U32(), Info: c.U32(), Align: c.Uint(word), EntrySize: c.Uint(word),
		}
	}
	return sections, nameOffsets, nil
}

func (f *File) checkExtents() error {
	size := uint64(f.src.Size())
	for i := range f.Sections {
		if s := &f.Sections[i]; s.HasData() && (s.Offset > size || s.Size > size-s.Offset) {
			return fmt.Errorf("%w: section %q ends past its %d bytes", source.ErrCut, s.Name, size)
		}
	}
	return nil
}

// stringAt returns part of a table of NUL-ended strings. Sharing the table's memory keeps a file whose names
// all overlap from costing more than its size.
func stringAt(table string, offset uint32, longest int) string {
	if uint64(offset) >= uint64(len(table)) {
		return ""
	}
	text := table[offset:]
	text = text[:min(len(text), longest)]
	if end := strings.IndexByte(text, 0); end >= 0 {
		return text[:end]
	}
	return text
}
