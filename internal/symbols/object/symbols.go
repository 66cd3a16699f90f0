package object

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/mikelolasagasti/xz"

	"github.com/symdrop/symdrop/internal/base/radix"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// A Symbol is a name for a range of virtual addresses.
type Symbol struct {
	Name          string
	Address, Size uint64
}

// A table is one symbol table and the file that its section numbers refer to.
type table struct {
	elffile.SymbolTable
	image   *image
	dynamic bool
}

// A symbolRef is a position in one of the index's tables.
type symbolRef struct {
	index uint32
	table uint8
}

// A symbolIndex answers questions about all of an Object's symbol tables. Each part is built on first use.
type symbolIndex struct {
	object    *Object
	tables    []table
	functions []function // set by pieces
	pieces    func() []piece
	byName    func() *nameIndex
	addresses func() []uint64
}

const maxMiniDebugInfo = 256 << 20

func (o *Object) loadSymbols() *symbolIndex {
	x := &symbolIndex{object: o}
	x.pieces, x.byName, x.addresses = sync.OnceValue(x.cutPieces), sync.OnceValue(x.hashNames), sync.OnceValue(x.sortAddresses)
	add := func(m *image, dynamic bool, load func() (elffile.SymbolTable, error)) bool {
		symbols, err := load()
		if err != nil {
			o.notes.add(finding.DamagedSymbolTable, err.Error())
		}
		if symbols.Len() <= 1 || err != nil {
			return false
		}
		x.tables = append(x.tables, table{symbols, m, dynamic})
		return true
	}
	fullest := slices.Clone(o.images)
	slices.SortStableFunc(fullest, func(a, b *image) int { return cmp.Compare(b.symtabSize(), a.symtabSize()) })
	if !slices.ContainsFunc(fullest, func(m *image) bool { return add(m, false, m.symtab) }) {
		if mini, err := miniDebugInfo(o.main.File); err != nil {
			o.notes.add(finding.DamagedMiniDebugInfo, err.Error())
		} else if mini != nil {
			add(mini, false, mini.symtab)
		}
	}
	if o.runnable {
		add(o.main, true, o.main.DynamicSymbols)
	}
	return x
}

func (m *image) symtabSize() uint64 {
	if s := m.SectionOfType(elf.SHT_SYMTAB); s != nil {
		return s.Size
	}
	return 0
}

// miniDebugInfo unpacks the ELF file in which Fedora and Android keep the function symbols that .dynsym lacks.
func miniDebugInfo(f *elffile.File) (*image, error) {
	packed, err := f.Data(f.Section(".gnu_debugdata"))
	if len(packed) == 0 {
		return nil, err
	}
	r, err := xz.NewReader(bytes.NewReader(packed), 0)
	if err != nil {
		return nil, err
	}
	limit := min(maxMiniDebugInfo, 4<<20+100*len(packed))
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)))
	if err != nil {
		return nil, err
	}
	if len(data) == limit {
		return nil, fmt.Errorf("it unpacks to more than %d bytes", limit)
	}
	inner, err := elffile.Open(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return newImage(inner), nil
}

// all yields the symbols that stand for a place or a value, with Value made a virtual address.
func (x *symbolIndex) all() iter.Seq2[symbolRef, elffile.Symbol] {
	return func(yield func(symbolRef, elffile.Symbol) bool) {
		for i := range x.tables {
			t := &x.tables[i]
			for index := range t.Len() {
				ref := symbolRef{uint32(index), uint8(i)}
				s := t.At(index)
				if s.Section == elffile.Undefined || s.Type == elf.STT_SECTION || s.Type == elf.STT_FILE || s.Type == elf.STT_TLS {
					continue
				}
				if !t.isMarker(s) && !yield(ref, x.placed(t, s)) {
					return
				}
			}
		}
	}
}

// isMarker recognises the assembler's local labels, and the $x and $d that Arm and RISC-V put between code and data.
func (t *table) isMarker(s elffile.Symbol) bool {
	if t.Initial(s.NameOffset) > 'L' { // as nearly all are
		return false
	}
	head := t.NameHead(s.NameOffset, 3)
	switch {
	case head == "" || strings.HasPrefix(head, ".L") || head == "L0\x01":
		return true
	case head[0] != '$' || len(head) == 1:
		return false
	}
	return strings.ContainsAny(head[1:2], "adtx") && (len(head) == 2 || head[2] == '.' || head == "$xr")
}

func (x *symbolIndex) placed(t *table, s elffile.Symbol) elffile.Symbol {
	m := t.image
	s.Value = m.value(s)
	switch {
	case !isFunction(s):
	case m.Machine == elf.EM_ARM || m.Machine == elf.EM_MIPS:
		s.Value &^= 1 // the mark of Thumb and microMIPS code
	case m.Machine == elf.EM_PPC64 && m.Type != elf.ET_REL:
		// In the first ABI a function's symbol is a descriptor, which starts with the code's address.
		if in := m.sectionOf(s); in != nil && in.Name == ".opd" {
			if descriptor := x.object.ReadAt(s.Value, 8); descriptor != nil {
				s.Value = m.Order.Uint64(descriptor)
			}
		}
	}
	return s
}

func isFunction(s elffile.Symbol) bool { return s.Type == elf.STT_FUNC || s.Type == elf.STT_GNU_IFUNC }

func (x *symbolIndex) symbol(ref symbolRef) (*table, elffile.Symbol) {
	t := &x.tables[ref.table]
	return t, t.At(int(ref.index))
}

// A nameIndex is a chained hash table, which is several times quicker to build than a map.
type nameIndex struct {
	seed    maphash.Seed
	buckets []uint32 // 1 + an index in links
	links   []nameLink
}

type nameLink struct {
	symbolRef
	next uint32
}

const hashedLength = 256

func (n *nameIndex) bucket(name string) *uint32 {
	name = unversioned(name[:min(len(name), hashedLength)])
	return &n.buckets[maphash.String(n.seed, name)%uint64(len(n.buckets))]
}

func (x *symbolIndex) count() (symbols int) {
	for i := range x.tables {
		symbols += x.tables[i].Len()
	}
	return symbols
}

func (x *symbolIndex) hashNames() *nameIndex {
	count := x.count() + 1
	n := &nameIndex{seed: maphash.MakeSeed(), buckets: make([]uint32, count), links: make([]nameLink, 0, count)}
	for ref, s := range x.all() {
		bucket := n.bucket(x.tables[ref.table].NameHead(s.NameOffset, hashedLength))
		n.links = append(n.links, nameLink{ref, *bucket})
		*bucket = uint32(len(n.links))
	}
	return n
}

func (x *symbolIndex) sortAddresses() []uint64 {
	addresses := make([]uint64, 0, x.count())
	for _, s := range x.all() {
		if s.Section != elffile.Absolute {
			addresses = append(addresses, s.Value)
		}
	}
	return slices.Compact(radix.Sorted(addresses, func(address *uint64) uint64 { return *address }))
}

// Symbols returns every symbol of a name, data and labels too, by address. Size is as the table has it.
func (o *Object) Symbols(name string) []Symbol {
	x := o.symbols()
	n := x.byName()
	var found []Symbol
	for link := *n.bucket(name); link != 0; link = n.links[link-1].next {
		if t, s := x.symbol(n.links[link-1].symbolRef); unversioned(t.NameHead(s.NameOffset, len(name)+1)) == name {
			found = append(found, Symbol{name, x.placed(t, s).Value, s.Size})
		}
	}
	slices.SortFunc(found, func(a, b Symbol) int { return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(b.Size, a.Size)) })
	return slices.CompactFunc(found, func(a, b Symbol) bool { return a.Address == b.Address })
}

// NextSymbol returns the next greater address at which kallsyms would list a symbol.
// It fails for the last symbol of a module's code, whose extent depends on the kernel's page size.
func (o *Object) NextSymbol(virtual uint64) (uint64, bool) {
	addresses := o.symbols().addresses()
	i := sort.Search(len(addresses), func(i int) bool { return addresses[i] > virtual })
	if i == len(addresses) {
		return 0, false
	}
	if next := addresses[i]; o.main.Type != elf.ET_REL || next < elsewhere || o.main.sameSection(virtual, next) {
		return next, true
	}
	return 0, false
}

func (m *image) sameSection(a, b uint64) bool {
	for i, start := range m.offsets {
		if s := &m.Sections[i]; s.Flags&elf.SHF_ALLOC != 0 && a-start < s.Size {
			return b-start < s.Size
		}
	}
	return false
}
