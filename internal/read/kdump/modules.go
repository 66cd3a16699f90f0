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
	if head == 0 {
		return nil, false
	}
	module := k.layout("module")
	link, ok := module.offsets["list"]
	if !ok {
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

func (n noteFiles) buildID(module uint64) string {
	const maxFiles, maxFile, gnuBuildID = 16, 1024, 3
	list := n.module.read(module, 8, "notes_attrs")
	for i := range min(n.list.read(list, 4, "notes"), maxFiles) {
		file := list + n.list.offsets["attrs"] + i*n.file.size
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

// functions returns a search of the module's symbol table as the kernel had it.
func (m loadedModule) functions() func(address uint64) (name string, start uint64) {
	const symbolSize = 24
	table := m.k.bytes(m.read(m.address, 8, "core_kallsyms.symtab"), symbolSize*m.read(m.address, 4, "core_kallsyms.num_symtab"))
	type function struct{ start, size, name uint64 }
	var functions []function
	for c := cursor.New("symbols", table, cursor.Little); c.Len() > 0; {
		name, kind, _, _ := c.U32(), c.U8(), c.U8(), c.U16()
		start, size := c.U64(), c.U64()
		// Before Linux 5.1 the kernel overwrote the type with nm's letter for it.
		if size > 0 && (elf.ST_TYPE(kind) == elf.STT_FUNC || kind|0x20 == 't') {
			functions = append(functions, function{start, size, m.read(m.address, 8, "core_kallsyms.strtab") + uint64(name)})
		}
	}
	// The last of several names wins, and local ones come first in the table: so a function's own name beats init_module.
	slices.Reverse(functions)
	slices.SortStableFunc(functions, func(a, b function) int { return cmp.Compare(a.start, b.start) })
	return func(address uint64) (string, uint64) {
		i := sort.Search(len(functions), func(i int) bool { return functions[i].start > address }) - 1
		if i < 0 || address-functions[i].start >= functions[i].size {
			return "", 0
		}
		return m.k.memory.Text(functions[i].name, maxSymbol), functions[i].start
	}
}
