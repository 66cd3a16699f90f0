package pcln

import (
	"debug/elf"
	"errors"
	"fmt"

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
	base := funcDataAddress(module, t.funcDataWord, address, address+uint64(len(data)))
	file := source.Cached(f.Source(), 256<<10, 16)
	t.funcData = func(offset uint64, size int) []byte {
		if at, stored := f.Locate(base + offset); stored >= uint64(size) {
			record, _ := source.Read(file, at, uint64(size)) // without it, the function is named but has no line
			return record
		}
		return nil
	}
	return t, nil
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
		if f.Order.Uint32(data[at:])|1 != 0xfffffff1 {
			continue
		}
		if _, _, err := parse(data[at:], f); err == nil {
			return data[at:], s.Address + uint64(at), nil
		}
	}
	return nil, 0, errors.New("no table of Go 1.18 or later was found")
}

func parse(data []byte, f *elffile.File) (t *Table, namesOffset uint64, err error) {
	c, word := cursor.New("pclntab", data, f.Order), f.WordSize()
	magic, padding, quantum, pointerSize := c.U32(), c.U16(), c.U8(), c.U8()
	layout, known := layouts[magic]
	if !known {
		return nil, 0, fmt.Errorf("its format %#x is not that of Go 1.18 or later", magic)
	}
	t = &Table{layout: layout, order: f.Order, quantum: uint64(quantum)}
	count := c.Uint(word)
	c.Skip(uint64(word))
	t.text = c.Uint(word)
	var offsets [6]uint64
	for i := range 5 {
		offsets[i] = c.Uint(word)
	}
	offsets[5] = uint64(len(data))
	if padding != 0 || quantum == 0 || int(pointerSize) != word || offsets[0] < uint64(c.Pos()) {
		c.Failf("the header is damaged")
	}
	for i, part := range []*[]byte{&t.names, &t.units, &t.files, &t.values, &t.functions} {
		c.MoveTo(offsets[i])
		*part = c.Bytes(offsets[i+1] - offsets[i])
	}
	if count >= uint64(len(t.functions))/8 {
		c.Failf("%d functions are more than the table holds", count)
	}
	t.count = int(count)
	return t, offsets[0], c.Err()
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

// loadWords returns a section as the dynamic loader would leave it at its linked address.
// lld and Go's own linker store a PIE's pointers only in the relocations.
func loadWords(f *elffile.File, s *elffile.Section) []uint64 {
	data, _ := f.Data(s) // Open reports that the module data was not found
	if len(data) == 0 {
		return nil
	}
	size := f.WordSize()
	words := make([]uint64, len(data)/size)
	c := cursor.New(s.Name, data, f.Order)
	for i := range words {
		words[i] = c.Uint(size)
	}
	for _, name := range []string{".rela.dyn", ".rela"} {
		if section := f.Section(name); section != nil && section.Type == elf.SHT_RELA {
			relocations, _ := f.Data(section)
			for r := range f.Relocations(relocations, true) {
				if i := (r.Offset - s.Address) / uint64(size); r.Symbol == 0 && r.Type != 0 && i < uint64(len(words)) {
					words[i] = uint64(r.Addend)
				}
			}
		}
	}
	return words
}
