package kernelimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"slices"

	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// The file is its headers, the kernel's data as it was, and then the tables of symbols and names.
const (
	headerSize = 64 << 10
	maxHeaders = 512 // what fits in that; a kernel has some 50
	symbolSize = 24
)

// A stringTable is the contents of a string section.
type stringTable []byte

func (t *stringTable) add(name string) uint32 {
	*t = append(append(*t, name...), 0)
	return uint32(len(*t) - len(name) - 1)
}

func (k *kernel) encode() io.Reader {
	symbolNames, sectionNames := stringTable{0}, stringTable{0}
	symbols, locals := k.encodeSymbols(&symbolNames)
	end, count := uint64(len(k.data)), uint32(len(k.sections))
	sections := slices.Concat(k.sections, []elffile.Section{
		{Name: ".symtab", Type: elf.SHT_SYMTAB, Offset: end, Size: uint64(len(symbols)), Link: count + 2, Info: locals, EntrySize: symbolSize},
		{Name: ".strtab", Type: elf.SHT_STRTAB, Offset: end + uint64(len(symbols)), Size: uint64(len(symbolNames))},
		{Name: ".shstrtab", Type: elf.SHT_STRTAB, Offset: end + uint64(len(symbols)+len(symbolNames))},
	})
	sectionHeaders := make([]elf.Section64, 1, len(sections)+1)
	for _, s := range sections {
		sectionHeaders = append(sectionHeaders, elf.Section64{
			Name: sectionNames.add(s.Name), Type: uint32(s.Type), Flags: uint64(s.Flags), Addr: s.Address, Off: headerSize + s.Offset, Size: s.Size,
			Link: s.Link, Info: s.Info, Addralign: s.Align, Entsize: s.EntrySize,
		})
	}
	sectionHeaders[len(sections)].Size = uint64(len(sectionNames))
	var programHeaders []elf.Prog64
	for _, s := range k.segments {
		programHeaders = append(programHeaders, elf.Prog64{
			Type: uint32(s.Type), Flags: uint32(s.Flags), Off: headerSize + s.Offset, Vaddr: s.Address, Paddr: s.Physical,
			Filesz: s.FileSize, Memsz: s.MemorySize, Align: min(s.Align, headerSize),
		})
	}
	header := elf.Header64{
		Type: uint16(elf.ET_EXEC), Machine: uint16(k.machine), Version: uint32(elf.EV_CURRENT), Ehsize: 64,
		Phoff: 64, Phentsize: 56, Phnum: uint16(len(programHeaders)),
		Shoff: 64 + 56*uint64(len(programHeaders)), Shentsize: 64, Shnum: uint16(len(sectionHeaders)), Shstrndx: uint16(len(sections)),
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	headers := make([]byte, 0, headerSize)
	for _, part := range []any{header, programHeaders, sectionHeaders} {
		headers, _ = binary.Append(headers, binary.LittleEndian, part) // it fails only for types of no fixed size
	}
	return io.MultiReader(
		bytes.NewReader(headers[:headerSize]), bytes.NewReader(k.data), bytes.NewReader(symbols), bytes.NewReader(symbolNames), bytes.NewReader(sectionNames))
}

// encodeSymbols returns the symbol table, and how many local entries it starts with. As in the kernel, a function runs to the next symbol.
func (k *kernel) encodeSymbols(names *stringTable) (table []byte, locals uint32) {
	local, global := make([]byte, symbolSize), []byte(nil)
	next := 0
	for _, s := range k.symbols {
		for next < len(k.symbols) && k.symbols[next].Address <= s.Address {
			next++
		}
		kind, index, size := elf.STT_OBJECT, elf.SHN_ABS, uint64(0)
		for i := range k.sections {
			in := &k.sections[i]
			if s.Address-in.Address >= in.Size {
				continue
			}
			index = elf.SectionIndex(i + 1)
			if in.IsCode() && s.IsCode() && !procfs.IsBoundary(s.Name) {
				kind, size = elf.STT_FUNC, in.Address+in.Size-s.Address
			}
			break
		}
		if next < len(k.symbols) {
			size = min(size, k.symbols[next].Address-s.Address)
		}
		to, bind := &local, elf.STB_LOCAL
		if s.Type < 'a' {
			to, bind = &global, elf.STB_GLOBAL
		}
		*to = append(binary.LittleEndian.AppendUint32(*to, names.add(s.Name)), elf.ST_INFO(bind, kind), 0)
		*to = binary.LittleEndian.AppendUint16(*to, uint16(index))
		*to = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(*to, s.Address), size)
	}
	return append(local, global...), uint32(len(local) / symbolSize)
}
