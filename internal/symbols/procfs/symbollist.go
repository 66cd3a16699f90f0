package procfs

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

const (
	pageSize = 4096
	// maxFunction is well above any function of the kernel's. A longer gap between two symbols holds something else.
	maxFunction = 256 << 10
	// maxAliases bounds how many names of one address are compared.
	maxAliases = 64
)

// A Symbol is a line of kallsyms.
type Symbol struct {
	Name    string
	Module  string // "" for the kernel itself; "bpf" and "__builtin__…" for code that the kernel made
	Address uint64
	Size    uint64 // up to the next symbol, as an oops gives it; an estimate for the last symbol of a module
}

// A SymbolList is kallsyms or System.map. It is safe for concurrent use.
type SymbolList struct {
	Warnings finding.List // of damage; their File is for the caller to fill in

	entries []entry // the first placed are in order of address; the rest are absolute values
	placed  int
	names   string
	modules []string

	// Symbols may be missing after these, or anywhere in these.
	doubtfulAddresses map[uint64]bool
	doubtfulModules   map[uint32]bool

	indexOnce    sync.Once
	seed         maphash.Seed
	first, chain []uint32 // a hash table of names, holding each entry's index plus one
}

type entry struct {
	address uint64
	name    uint32 // offset in names
	module  uint32
	length  uint16
	kind    byte
}

func (e entry) isCode() bool { return e.kind|0x20 == 't' || e.kind|0x20 == 'w' }

func (l *SymbolList) name(e entry) string { return l.names[e.name:][:e.length] }

// after returns the index of the first entry above an address.
func (l *SymbolList) after(address uint64) int {
	return sort.Search(l.placed, func(i int) bool { return l.entries[i].address > address })
}

// At returns the function that holds an address.
func (l *SymbolList) At(address uint64) (Symbol, bool) {
	next := l.after(address)
	best := -1
	for i := next - 1; i >= max(next-maxAliases, 0) && l.entries[i].address == l.entries[next-1].address; i-- {
		if e := l.entries[i]; e.isCode() && !isBoundary(l.name(e)) && (best < 0 || l.compareAliases(e, l.entries[best]) < 0) {
			best = i
		}
	}
	if best < 0 || l.doubtfulAddresses[l.entries[best].address] || l.doubtfulModules[l.entries[best].module] {
		return Symbol{}, false
	}
	if symbol := l.symbol(best); address-symbol.Address < symbol.Size {
		return symbol, true
	}
	return Symbol{}, false
}

// isBoundary reports whether a name is one that the linker script puts at the edge of a section.
func isBoundary(name string) bool {
	switch name {
	case "_text", "_stext", "_etext", "_sinittext", "_einittext", "__init_begin", "__init_end":
		return true
	}
	return strings.HasPrefix(name, "__") &&
		(strings.HasSuffix(name, "text_start") || strings.HasSuffix(name, "text_end") || strings.HasSuffix(name, "text_begin") ||
			strings.HasSuffix(name, "_thunk_start") || strings.HasSuffix(name, "_thunk_end"))
}

// compareAliases puts first the name that a person would know.
func (l *SymbolList) compareAliases(a, b entry) int {
	nameA, nameB := l.name(a), l.name(b)
	return cmp.Or(cmp.Compare(obscurity(nameA, a.kind), obscurity(nameB, b.kind)), cmp.Compare(nameA, nameB))
}

func obscurity(name string, kind byte) int {
	score := min(len(name)-len(strings.TrimLeft(name, "_")), 7)
	if kind != 'T' && kind != 'W' {
		score += 8
	}
	if kind|0x20 == 'w' { // arm64 has memcpy as a weak alias of __memcpy, which is no reason to prefer that
		score++
	}
	if strings.HasPrefix(name, "__ia32_") { // a system call without arguments is also its 32-bit entry
		score++
	}
	if name == "init_module" || name == "cleanup_module" || strings.HasPrefix(name, "__pfx_") || strings.HasPrefix(name, "__cfi_") {
		score += 32
	}
	return score
}

func (l *SymbolList) symbol(i int) Symbol {
	e := l.entries[i]
	symbol := Symbol{Name: l.name(e), Module: l.modules[e.module], Address: e.address}
	if i < l.placed {
		symbol.Size = l.size(e)
	}
	return symbol
}

func (l *SymbolList) size(e entry) uint64 {
	gap := ^e.address
	if next := l.after(e.address); next < l.placed {
		gap = l.entries[next].address - e.address
		if l.entries[next].module == e.module && gap <= maxFunction && isModule(l.modules[e.module]) {
			return gap
		}
	}
	toPageEnd := pageSize - e.address%pageSize
	switch {
	case e.module == 0:
		return 1 // the kernel's code ends with _etext, so this list lacks lines
	case isModule(l.modules[e.module]):
		return min(gap, toPageEnd+pageSize) // the next page is the module's too, or a guard page
	}
	return min(gap, toPageEnd+pageSize, pageSize)
}

// isModule tells the kernel and its modules from the names under which kallsyms lists code made at run time.
func isModule(name string) bool { return name != "bpf" && !strings.HasPrefix(name, "__builtin__") }

// Find returns the symbols of a name, of any kind and in order of address. The module "" is the kernel itself.
func (l *SymbolList) Find(name, module string) []Symbol {
	l.Prepare()
	module = strings.ReplaceAll(module, "-", "_")
	var found []Symbol
	for i := l.first[l.bucket(name)]; i != 0; i = l.chain[i-1] {
		if e := l.entries[i-1]; l.name(e) == name && l.modules[e.module] == module {
			found = append(found, l.symbol(int(i-1)))
		}
	}
	return slices.Compact(found)
}

// Prepare makes the index that Find needs, unless it has been made.
func (l *SymbolList) Prepare() { l.indexOnce.Do(l.index) }

func (l *SymbolList) bucket(name string) uint64 {
	return maphash.String(l.seed, name) % uint64(len(l.first))
}

func (l *SymbolList) index() {
	l.seed, l.first, l.chain = maphash.MakeSeed(), make([]uint32, len(l.entries)), make([]uint32, len(l.entries))
	for i, e := range slices.Backward(l.entries) {
		first := &l.first[l.bucket(l.name(e))]
		l.chain[i], *first = *first, uint32(i+1)
	}
}

// Modules returns where each module's code lies, in order of address.
func (l *SymbolList) Modules() []Region {
	regions := make([]Region, len(l.modules))
	for _, e := range l.entries[:l.placed] {
		if e.module == 0 || !e.isCode() || e.address == 0 || !isModule(l.modules[e.module]) {
			continue
		}
		region := &regions[e.module]
		if region.Name == "" {
			*region = Region{Name: l.modules[e.module], Start: e.address &^ (pageSize - 1)}
		}
		region.End = e.address + l.size(e)
	}
	return clipRegions(slices.DeleteFunc(regions, func(r Region) bool { return r.Name == "" }))
}

// Lookup makes the list a symbols.Table.
func (l *SymbolList) Lookup(_ context.Context, addresses []uint64) ([][]model.Call, error) {
	calls := make([][]model.Call, len(addresses))
	for i, address := range addresses {
		if symbol, ok := l.At(address); ok {
			calls[i] = []model.Call{{Symbol: symbol.Name}}
		}
	}
	return calls, nil
}
