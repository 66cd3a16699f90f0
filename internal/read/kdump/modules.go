package kdump

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/hex"
	"slices"
	"sort"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms"
	"github.com/symdrop/symdrop/internal/unwind/orc"
)

// maxModules is more than any distribution ships.
const maxModules = 8192

// A loadedModule is an entry of the kernel's list of modules.
type loadedModule struct {
	layout
	address       uint64 // of its struct module
	name, buildID string
	start, end    uint64 // of its code
}

// modules walks the list of modules. It returns those that it could reach, and whether that is all of them.
func (k *kernel) modules() (modules []loadedModule, complete bool) {
	head := k.symbol("modules")
	if head == 0 && k.types() == nil { // DWARF would be searched to its end
		return nil, false
	}
	module := k.layout("module")
	if head == 0 {
		head = k.findModuleList(module)
	}
	link, ok := module.offsets["list"]
	if !ok || head == 0 {
		return nil, false
	}
	// From Linux 6.4 a module has an array of regions, of which the first is its code.
	array, hasArray := module.offsets["mem"]
	var region layout
	if hasArray {
		region = k.layout("module_memory")
	}
	notes := noteFiles{module, k.layout("module_notes_attrs"), k.layout("bin_attribute")}

	seen := map[uint64]bool{}
	for next := k.number(head, 8); next != head; next = k.number(next, 8) {
		m := loadedModule{layout: module, address: next - link}
		m.name = module.text(m.address, "name", 56)
		if m.name == "" || seen[next] || len(seen) == maxModules || task.Check(k.ctx) != nil {
			return modules, false
		}
		seen[next] = true
		if hasArray {
			m.start = region.read(m.address+array, 8, "base")
			m.end = m.start + region.read(m.address+array, 4, "size")
		} else {
			m.start = module.read(m.address, 8, "core_layout.base", "module_core")
			m.end = m.start + module.read(m.address, 4, "core_layout.text_size", "core_text_size")
		}
		m.buildID = notes.buildID(m.address)
		modules = append(modules, m)
	}
	return modules, true
}

// noteFiles are the structures behind /sys/module/*/notes.
type noteFiles struct{ module, list, file layout }

// files returns the address of each file in a list: an array with a count or, from Linux 6.14, pointers that end with NULL.
func (n noteFiles) files(list uint64) (files []uint64) {
	const maxFiles = 16
	for i := range min(n.list.read(list, 4, "notes"), maxFiles) {
		files = append(files, list+n.list.offsets["attrs"]+i*n.file.size)
	}
	for at := n.list.read(list, 8, "grp.bin_attrs", "grp.bin_attrs_new"); len(files) < maxFiles && n.list.k.number(at, 8) != 0; at += 8 {
		files = append(files, n.list.k.number(at, 8))
	}
	return files
}

func (n noteFiles) buildID(module uint64) string {
	const maxFile, gnuBuildID = 1024, 3
	for _, file := range n.files(n.module.read(module, 8, "notes_attrs")) {
		data := n.file.k.bytes(n.file.read(file, 8, "private"), min(n.file.read(file, 8, "size"), maxFile))
		for note := range elffile.Notes(data, cursor.Little, 4) {
			if note.Name == "GNU" && note.Type == gnuBuildID {
				return hex.EncodeToString(note.Desc)
			}
		}
	}
	// A kernel that prints build-ids in its stack traces keeps a copy.
	if offset, ok := n.module.offsets["build_id"]; ok {
		if id := n.module.k.bytes(module+offset, 20); len(bytes.Trim(id, "\x00")) > 0 {
			return hex.EncodeToString(id)
		}
	}
	return ""
}

// orc returns the module's unwind table as the kernel had it, or nil.
func (m loadedModule) orc() *orc.Table {
	count, addresses := m.read(m.address, 4, "arch.num_orcs"), m.read(m.address, 8, "arch.orc_unwind_ip")
	entries := m.k.bytes(m.read(m.address, 8, "arch.orc_unwind"), count*orc.EntrySize)
	return orc.New(m.k.bytes(addresses, count*orc.AddressSize), addresses, entries)
}

// A moduleSymbol is an entry of a module's symbol table as the kernel had it.
type moduleSymbol struct {
	start, size uint64
	name        uint64 // its address
	isCode      bool
}

func (m loadedModule) symbols() (symbols []moduleSymbol) {
	const symbolSize = 24
	table := m.k.bytes(m.read(m.address, 8, "core_kallsyms.symtab"), symbolSize*m.read(m.address, 4, "core_kallsyms.num_symtab"))
	names := m.read(m.address, 8, "core_kallsyms.strtab")
	for c := cursor.New("symbols", table, cursor.Little); c.Len() > 0; {
		name, kind, _, _ := c.U32(), c.U8(), c.U8(), c.U16()
		// Before Linux 5.1 the kernel overwrote the type with nm's letter for it.
		symbols = append(symbols, moduleSymbol{c.U64(), c.U64(), names + uint64(name), elf.ST_TYPE(kind) == elf.STT_FUNC || kind|0x20 == 't'})
	}
	return symbols
}

// addresses returns where each of the module's symbols lies, or 0 for a name that several have.
func (m loadedModule) addresses() map[string]uint64 {
	found := map[string]uint64{}
	for _, s := range m.symbols() {
		name := m.k.memory.Text(s.name, kallsyms.MaxName)
		if _, repeated := found[name]; repeated {
			s.start = 0
		}
		if !m.k.allowance.Spend(int64(len(name))) {
			return nil
		}
		found[name] = s.start
	}
	return found
}

// functions returns a search of the module's functions.
func (m loadedModule) functions() functionSearch {
	functions := slices.DeleteFunc(m.symbols(), func(s moduleSymbol) bool { return !s.isCode || s.size == 0 })
	// The last of several names wins, and local ones come first in the table: so a function's own name beats init_module.
	slices.Reverse(functions)
	slices.SortStableFunc(functions, func(a, b moduleSymbol) int { return cmp.Compare(a.start, b.start) })
	return func(address uint64) (string, uint64, uint64) {
		i := sort.Search(len(functions), func(i int) bool { return functions[i].start > address }) - 1
		if i < 0 || address-functions[i].start >= functions[i].size {
			return "", 0, 0
		}
		return m.k.memory.Text(functions[i].name, kallsyms.MaxName), functions[i].start, functions[i].size
	}
}
