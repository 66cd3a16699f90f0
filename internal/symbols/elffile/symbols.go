package elffile

import (
	"debug/elf"
	"iter"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// A Symbol is an entry of a symbol table.
type Symbol struct {
	Value, Size uint64
	NameOffset  uint32 // for SymbolTable.Name
	Section     int    // an index in Sections, or Undefined or Absolute
	Type        elf.SymType
	Bind        elf.SymBind
}

// The sections of symbols that are in none.
const (
	Undefined = 0
	Absolute  = -1 // also common symbols
)

const maxSymbol = 1 << 20

// A SymbolTable decodes symbols on demand. The zero table is empty.
type SymbolTable struct {
	entries  []byte
	names    string
	sections []byte // SHT_SYMTAB_SHNDX, in files of very many sections
	is64     bool
	order    cursor.Order
}

// SymbolTable loads a .symtab or .dynsym. A nil section gives an empty table.
func (f *File) SymbolTable(s *Section) (SymbolTable, error) {
	if s == nil {
		return SymbolTable{}, nil
	}
	entries, err := f.Data(s)
	if err != nil {
		return SymbolTable{}, err
	}
	names, err := f.Data(f.Linked(s))
	if err != nil {
		return SymbolTable{}, err
	}
	t := SymbolTable{entries: entries, names: string(names), is64: f.Is64, order: f.Order}
	if extended := f.SectionOfType(elf.SHT_SYMTAB_SHNDX); extended != nil && f.Linked(extended) == s {
		t.sections, err = f.Data(extended)
	}
	return t, err
}

// Len returns the number of symbols.
func (t *SymbolTable) Len() int {
	if t.is64 {
		return len(t.entries) / elf.Sym64Size
	}
	return len(t.entries) / elf.Sym32Size
}

// At returns a symbol, or the zero Symbol if the index is past the end.
func (t *SymbolTable) At(index int) Symbol {
	if index < 0 || index >= t.Len() {
		return Symbol{}
	}
	var s Symbol
	var info byte
	var section uint16
	if t.is64 {
		b := t.entries[index*elf.Sym64Size:]
		s.NameOffset, info, section = t.order.Uint32(b), b[4], t.order.Uint16(b[6:])
		s.Value, s.Size = t.order.Uint64(b[8:]), t.order.Uint64(b[16:])
	} else {
		b := t.entries[index*elf.Sym32Size:]
		s.NameOffset, info, section = t.order.Uint32(b), b[12], t.order.Uint16(b[14:])
		s.Value, s.Size = uint64(t.order.Uint32(b[4:])), uint64(t.order.Uint32(b[8:]))
	}
	s.Type, s.Bind, s.Section = elf.ST_TYPE(info), elf.ST_BIND(info), int(section)
	if elf.SectionIndex(section) == elf.SHN_XINDEX && index < len(t.sections)/4 {
		s.Section = int(t.order.Uint32(t.sections[4*index:]) & 0x7fffffff)
	} else if elf.SectionIndex(section) >= elf.SHN_LORESERVE {
		s.Section = Absolute
	}
	return s
}

// Name returns the name at a symbol's NameOffset. It does not allocate.
func (t *SymbolTable) Name(offset uint32) string { return stringAt(t.names, offset, maxSymbol) }

// NameHead is Name for callers that only look at how a name starts: it returns at most n bytes.
func (t *SymbolTable) NameHead(offset uint32, n int) string { return stringAt(t.names, offset, n) }

// Initial returns the first byte of a name, or 0.
func (t *SymbolTable) Initial(offset uint32) byte {
	if uint64(offset) >= uint64(len(t.names)) {
		return 0
	}
	return t.names[offset]
}

// A Relocation is an entry of a SHT_REL or SHT_RELA section. In the former the addend is at Offset.
type Relocation struct {
	Offset       uint64
	Addend       int64
	Symbol, Type uint32
}

// RelocationSize returns the size of one entry.
func (f *File) RelocationSize(withAddends bool) int {
	if withAddends {
		return 3 * f.WordSize()
	}
	return 2 * f.WordSize()
}

// Relocations yields the whole entries in data.
func (f *File) Relocations(data []byte, withAddends bool) iter.Seq[Relocation] {
	return func(yield func(Relocation) bool) {
		size := f.RelocationSize(withAddends)
		for b := data; len(b) >= size; b = b[size:] {
			var r Relocation
			if f.Is64 {
				info := f.Order.Uint64(b[8:])
				r = Relocation{Offset: f.Order.Uint64(b), Symbol: elf.R_SYM64(info), Type: elf.R_TYPE64(info)}
				if f.Machine == elf.EM_MIPS { // the symbol comes first in both byte orders, then three types
					r.Symbol, r.Type = f.Order.Uint32(b[8:]), uint32(b[15])
				}
				if withAddends {
					r.Addend = int64(f.Order.Uint64(b[16:]))
				}
			} else {
				info := f.Order.Uint32(b[4:])
				r = Relocation{Offset: uint64(f.Order.Uint32(b)), Symbol: elf.R_SYM32(info), Type: elf.R_TYPE32(info)}
				if withAddends {
					r.Addend = int64(int32(f.Order.Uint32(b[8:])))
				}
			}
			if !yield(r) {
				return
			}
		}
	}
}
