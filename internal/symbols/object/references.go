package object

import (
	"debug/elf"
	"sort"

	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// References says what each of one function's instructions refers to: a function, a slot of the global offset table,
// or in a kernel module the symbol of its relocation.
func (o *Object) References(instructions []code.Instruction) []code.Reference {
	references := make([]code.Reference, len(instructions))
	var slots []stub
	for n, i := range instructions {
		switch {
		case i.Direct:
			references[n] = o.referenceTo(i.Target)
		case i.Data != 0 && o.InCode(i.Data):
			references[n] = o.referenceTo(i.Data)
		case i.Data != 0 && (i.Kind == code.Call || i.Kind == code.Jump):
			slots = append(slots, stub{slot: i.Data})
		}
	}
	if slots != nil {
		targets := o.slotTargets(slots)
		for n, i := range instructions {
			if name := targets[i.Data]; name != "" {
				references[n].Symbol = name
			}
		}
	}
	if o.main.Type == elf.ET_REL && len(instructions) > 0 {
		o.addRelocations(instructions, references)
	}
	return references
}

func (o *Object) referenceTo(address uint64) code.Reference {
	if s, ok := o.SymbolAt(address); ok {
		return code.Reference{Symbol: s.Name, Offset: int64(address - s.Address)}
	}
	return code.Reference{}
}

func (o *Object) addRelocations(instructions []code.Instruction, references []code.Reference) {
	m := o.main
	var r *relocator
	for i := range m.Sections {
		if s := &m.Sections[i]; s.IsCode() && instructions[0].Address-m.address(s) < s.Size {
			r = m.relocator(s)
		}
	}
	symbols, err := m.symtab()
	if r == nil || err != nil {
		return
	}
	entries, _ := m.Data(r.entries) // without them, the placeholders stay as objdump shows them
	for entry := range m.Relocations(entries, r.hasAddends()) {
		field := r.address + entry.Offset
		n := sort.Search(len(instructions), func(n int) bool { return instructions[n].Address > field }) - 1
		if n < 0 || field-instructions[n].Address >= uint64(instructions[n].Size()) {
			continue
		}
		offset := entry.Addend
		if kind := elf.R_X86_64(entry.Type); m.Machine == elf.EM_X86_64 && (kind == elf.R_X86_64_PC32 || kind == elf.R_X86_64_PLT32) {
			offset += int64(instructions[n].Address-field) + int64(instructions[n].Size()) // it counts from the next instruction
		}
		symbol := symbols.At(int(entry.Symbol))
		reference := code.Reference{Symbol: symbols.Name(symbol.NameOffset), Offset: offset}
		if section := m.sectionOf(symbol); section != nil && symbol.Type == elf.STT_SECTION {
			reference.Symbol = section.Name
		}
		if named := o.referenceTo(m.value(symbol) + uint64(offset)); symbol.Section != elffile.Undefined && named.Symbol != "" {
			reference = named
		}
		reference.Unlinked = true
		references[n] = reference
	}
}
