package pcln

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// Positions in runtime.moduledata, in words.
const (
	moduleNamesWord = 1
	moduleEndWord   = 21 // maxpc
	moduleTextWord  = 22
	moduleWords     = 48 // as many as are ever needed
)

// IsGo reports whether the file holds Go code, without reading any of it.
func IsGo(f *elffile.File) bool {
	return tableSection(f) != nil || f.Section(".go.buildinfo").HasData()
}

func tableSection(f *elffile.File) *elffile.Section {
	for _, name := range []string{".gopclntab", ".data.rel.ro.gopclntab"} {
		if s := f.Section(name); s.HasData() {
			return s
		}
	}
	return nil
}

// Open loads the tables of a file for which IsGo is true.
func Open(f *elffile.File) (*Table, error) {
	data, address, err := findTable(f)
	if err != nil {
		return nil, err
	}
	t, namesOffset, err := parse(data, f)
	if err != nil {
		return nil, err
	}
	if t.absolute {
		relocate(f, data, address)
		t.funcData = reader(f, 0)
		return t, t.checkFirstFunction()
	}
	// The header's own start of text is 0 in a PIE and from Go 1.26 on, and under cgo .text starts with C code.
	module := findModule(f, address, address+namesOffset)
	if module == nil {
		if t.text == 0 {
			return nil, errors.New("the module data, which says where the code starts, was not found")
		}
		return t, nil
	}
	t.text = module[moduleTextWord]
	// On Arm and PowerPC Go cuts a large program's code into sections, and an external linker puts stubs between them.
	// The table's offsets leave those out, so they would name the wrong functions.
	if module[moduleEndWord] > t.entry(t.count) {
		return nil, errors.New("the linker has moved parts of the code apart")
	}
	t.funcData = reader(f, funcDataAddress(module, t.funcDataWord, address, address+uint64(len(data))))
	return t, nil
}

// reader returns a function that reads at offsets from an address.
func reader(f *elffile.File, base uint64) func(offset uint64, size int) []byte {
	file := source.Cached(f.Source(), 256<<10, 16)
	return func(offset uint64, size int) []byte {
		if at, stored := f.Locate(base + offset); stored >= uint64(size) {
			record, _ := source.Read(file, at, uint64(size)) // without it, the function is named but has no line
			return record
		}
		return nil
	}
}

// funcDataAddress finds go:func.*. Go 1.26 moved it into the table's section and stores the section's end
// in the next word, which identifies it even if a later version adds fields.
func funcDataAddress(module []uint64, usualWord int, tableStart, tableEnd uint64) uint64 {
	for i := usualWord; i+1 < len(module); i++ {
		if module[i] > tableStart && module[i] < tableEnd && module[i+1] == tableEnd {
			return module[i]
		}
	}
	return module[usualWord]
}

func findTable(f *elffile.File) (data []byte, address uint64, err error) {
	if s := tableSection(f); s != nil {
		data, err = f.Data(s)
		return data, s.Address, err
	}
	// Before Go 1.26 an external linker merges a PIE's table into this section.
	s := f.Section(".data.rel.ro")
	if data, err = f.Data(s); err != nil {
		return nil, 0, err
	}
	for at := 0; at+8 <= len(data); at += 4 {
		if magic := f.Order.Uint32(data[at:]); magic < magic118 || magic > magic12 {
			continue
		}
		if _, _, err := parse(data[at:], f); err == nil {
			return data[at:], s.Address + uint64(at), nil
		}
	}
	return nil, 0, errors.New("no table was found")
}

// findModule returns the words of runtime.firstmoduledata, which starts with two known pointers.
func findModule(f *elffile.File, table, names uint64) []uint64 {
	for _, name := range []string{".go.module", ".noptrdata", ".data"} {
		words := loadWords(f, f.Section(name))
		for i := 0; i+moduleWords <= len(words); i++ {
			if words[i] == table && words[i+moduleNamesWord] == names {
				return words[i : i+moduleWords]
			}
		}
	}
	return nil
}

func loadWords(f *elffile.File, s *elffile.Section) []uint64 {
	data, _ := f.Data(s) // Open reports that the module data was not found
	if len(data) == 0 {
		return nil
	}
	relocate(f, data, s.Address)
	words := make([]uint64, len(data)/f.WordSize())
	c := cursor.New(s.Name, data, f.Order)
	for i := range words {
		words[i] = c.Uint(f.WordSize())
	}
	return words
}

// relocate leaves data as the dynamic loader would at its linked address.
// lld and Go's own linker store a PIE's pointers only in the relocations.
func relocate(f *elffile.File, data []byte, address uint64) {
	size := uint64(f.WordSize())
	for _, name := range []string{".rela.dyn", ".rela"} {
		section := f.Section(name)
		if section == nil || section.Type != elf.SHT_RELA {
			continue
		}
		relocations, _ := f.Data(section) // then the pointers lead nowhere
		for r := range f.Relocations(relocations, true) {
			if at := r.Offset - address; r.Symbol == 0 && r.Type != 0 && at < uint64(len(data)) && at+size <= uint64(len(data)) {
				word := data[at : at+size]
				copy(word, binary.LittleEndian.AppendUint64(nil, uint64(r.Addend)))
				if f.Order == cursor.Big {
					slices.Reverse(word)
				}
			}
		}
	}
}
