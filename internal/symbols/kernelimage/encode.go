package kernelimage

import (
	"bytes"
	"debug/elf"
	"io"
	"slices"

	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// The file is its headers, the kernel's data as it was, and then the tables of symbols and names.
const (
	segmentAlign = 64 << 10
	maxHeaders   = 512 // a kernel has some 50
)

func (k *kernel) encode() io.Reader {
	f := &elffile.File{Is64: true, Type: elf.ET_EXEC, Machine: k.machine, Segments: slices.Clone(k.segments)}
	var names elffile.StringTable
	symbols, locals := k.encodeSymbols(f, &names)
	end := uint64(len(k.data))
	f.Sections = slices.Concat([]elffile.Section{{}}, k.sections, []elffile.Section{
		{Name: ".symtab", Type: elf.SHT_SYMTAB, Offset: end, Size: uint64(len(symbols)), Link: uint32(len(k.sections) + 2), Info: locals, EntrySize: elf.Sym64Size},
		{Name: ".strtab", Type: elf.SHT_STRTAB, Offset: end + uint64(len(symbols)), Size: uint64(len(names))},
	})
	headers := make([]byte, (len(f.EncodeHeaders())+segmentAlign)&^(segmentAlign-1))
	for i := range f.Sections {
		f.Sections[i].Offset += uint64(len(headers))
	}
	for i := range f.Segments {
		s := &f.Segments[i]
		s.Offset, s.Align = s.Offset+uint64(len(headers)), min(s.Align, segmentAlign)
	}
	copy(headers, f.EncodeHeaders())
	return io.MultiReader(bytes.NewReader(headers), bytes.NewReader(k.data), bytes.NewReader(symbols), bytes.NewReader(names))
}

// encodeSymbols returns the symbol table, and how many local entries it starts with. As in the kernel, a function runs to the next symbol.
func (k *kernel) encodeSymbols(f *elffile.File, names *elffile.StringTable) (table []byte, locals uint32) {
	local, global := make([]byte, elf.Sym64Size), []byte(nil)
	next := 0
	for _, s := range k.symbols {
		for next < len(k.symbols) && k.symbols[next].Address <= s.Address {
			next++
		}
		kind, index, size := elf.STT_OBJECT, elffile.Absolute, uint64(0)
		for i := range k.sections {
			in := &k.sections[i]
			if s.Address-in.Address >= in.Size {
				continue
			}
			index = i + 1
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
		*to = f.AppendSymbol(*to, elffile.Symbol{NameOffset: names.Add(s.Name), Value: s.Address, Size: size, Section: index, Type: kind, Bind: bind})
	}
	return append(local, global...), uint32(len(local) / elf.Sym64Size)
}
