package procfs

import (
	"strings"

	"github.com/symdrop/symdrop/internal/symbols/kallsyms"
)

// NewSymbolList returns the list that a kernel would print from its own table, which is not empty.
func NewSymbolList(symbols []kallsyms.Symbol) *SymbolList {
	list := &SymbolList{entries: make([]entry, 0, len(symbols)), modules: []string{""}}
	var names strings.Builder
	for _, s := range symbols {
		if !isLabel([]byte(s.Name)) {
			list.entries = append(list.entries, entry{address: s.Address, name: uint32(names.Len()), length: uint16(len(s.Name)), kind: s.Type})
			names.WriteString(s.Name)
		}
	}
	list.names = names.String()
	list.sort()
	return list
}

// IsBoundary reports whether a name is one that the kernel's linker script puts at the edge of a section.
func IsBoundary(name string) bool { return isBoundary(name) }
