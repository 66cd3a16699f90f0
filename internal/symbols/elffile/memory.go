package elffile

import (
	"debug/elf"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
)

// Locate returns the file offset of a virtual address, and how many bytes its segment stores from there on.
func (f *File) Locate(virtual uint64) (offset, stored uint64) {
	for _, s := range f.Segments {
		if within := virtual - s.Address; s.Type == elf.PT_LOAD && within < s.FileSize {
			return s.Offset + within, s.FileSize - within
		}
	}
	return 0, 0
}

// DynamicSymbols returns .dynsym. In a file that has lost its section headers, the dynamic segment leads to it.
func (f *File) DynamicSymbols() (SymbolTable, error) {
	if len(f.Sections) > 1 {
		return f.SymbolTable(f.SectionOfType(elf.SHT_DYNSYM))
	}
	var tags map[elf.DynTag]uint64
	for _, s := range f.Segments {
		if s.Type == elf.PT_DYNAMIC && tags == nil {
			tags = f.dynamicTags(f.head(&Section{Type: elf.SHT_DYNAMIC, Offset: s.Offset, Size: s.FileSize}))
		}
	}
	start := tags[elf.DT_SYMTAB]
	if start == 0 {
		return SymbolTable{}, nil
	}
	// No tag gives the table's size, but every linker puts one of these right after it.
	offset, size := f.Locate(start)
	for _, tag := range []elf.DynTag{elf.DT_STRTAB, elf.DT_VERSYM, elf.DT_VERDEF, elf.DT_VERNEED, elf.DT_HASH, elf.DT_GNU_HASH} {
		if tags[tag] > start {
			size = min(size, tags[tag]-start)
		}
	}
	entries, err := source.Read(f.src, offset, min(size, maxInMemory))
	if err != nil {
		return SymbolTable{}, err
	}
	offset, size = f.Locate(tags[elf.DT_STRTAB])
	names, err := source.Read(f.src, offset, min(size, tags[elf.DT_STRSZ], maxInMemory))
	return SymbolTable{entries: entries, names: string(names), is64: f.Is64, order: f.Order}, err
}

// UnlistedSection finds .eh_frame_hdr or .eh_frame in a file that has lost its section headers, as the C++ runtime
// does. Nothing says where .eh_frame ends, so it runs to the end of its segment. For any other name it returns nil.
func (f *File) UnlistedSection(name string) *Section {
	i := slices.IndexFunc(f.Segments, func(s Segment) bool { return s.Type == elf.PT_GNU_EH_FRAME })
	if i < 0 || len(f.Sections) > 1 || f.Type == elf.ET_REL {
		return nil
	}
	header := f.Segments[i]
	s := &Section{Name: name, Type: elf.SHT_PROGBITS, Address: header.Address, Offset: header.Offset, Size: header.FileSize}
	switch name {
	case ".eh_frame_hdr":
		return s
	case ".eh_frame":
		const relativeInt32 = 0x1b // the encoding that every linker gives the pointer
		if start, err := source.Read(f.src, header.Offset, 8); err == nil && start[1] == relativeInt32 {
			s.Address += 4 + uint64(int32(f.Order.Uint32(start[4:])))
			s.Offset, s.Size = f.Locate(s.Address)
			return s
		}
	}
	return nil
}
