package kdump_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/read/elfcore/elfcoretest"
	"github.com/symdrop/symdrop/internal/symbols/btf"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

// The test kernel has a page of code at text+0x1000, and its data after that. Its page tables lie last in physical memory.
const (
	linked, slide = 0xffffffff81000000, 0x0b600000
	text          = linked + slide
	imageSize     = 0x8000
	moduleText    = 0xffffffffc0100000
	stacks        = 0xffffc90000010000 // each is a page, 64 KiB from the next

	page          = 4096
	physicalImage = 0x4020_0000 // past 1 GiB, and so in the second chunk of the bitmap
	kernelID      = "bb603a9147d3efe4"
	moduleID      = "50196b385c8f0869"
)

// A build is the kind of kernel.
type build struct {
	machine  elf.Machine
	version  int // 601, 604, 614 or 701 for its structures and tables; 509 is 601 with the older log and no symbols in VMCOREINFO
	levels   int
	noORC    bool
	fromQEMU bool
}

// A machine is a crashed kernel's memory.
type machine struct {
	build
	t          testing.TB
	types      []byte
	pages      map[uint64][]byte // by physical address
	virtual    map[uint64]uint64
	free, next uint64 // the next physical page outside the image, and the next address in it
	root       uint64
	symbols    []elftest.Symbol // at their addresses in memory
	info       string
	processors []elfcoretest.Status
	tasks      map[uint32]uint64 // by id
}

func newMachine(t testing.TB, b build) *machine {
	types, err := os.ReadFile(fmt.Sprintf("testdata/%d.btf", min(max(b.version, 601), 614)))
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{
		build: b, t: t, types: types, pages: map[uint64][]byte{}, virtual: map[uint64]uint64{}, tasks: map[uint32]uint64{},
		free: physicalImage + 1<<21, next: text + 0x3000, root: physicalImage + 0x2000,
	}
	m.pages[m.root] = make([]byte, page)
	for offset := uint64(0); offset < imageSize; offset += page {
		m.mapPage(text+offset, physicalImage+offset, offset == 0x1000)
	}
	m.note("OSRELEASE=6.1.0-test\nBUILD-ID=%s\nPAGESIZE=4096\nKERNELOFFSET=%x\nCRASHTIME=1700000000", kernelID, slide)
	m.note("SYMBOL(swapper_pg_dir)=%x\nSYMBOL(_stext)=%x", uint64(text+0x2000), uint64(text+0x1000))
	if b.machine == elf.EM_AARCH64 {
		m.note("NUMBER(VA_BITS)=48\nNUMBER(kimage_voffset)=%#x", uint64(text-physicalImage))
	} else if b.version > 600 {
		m.note("NUMBER(phys_base)=%d\nNUMBER(pgtable_l5_enabled)=%d", physicalBase, b.levels-4)
	}
	m.note("SYMBOL(init_uts_ns)=%x\nOFFSET(uts_namespace.name)=0", m.add(append(make([]byte, 65), "db-1\x00"...)))

	m.write(text+0x1000, unwindtest.Code(b.machine, page))
	m.symbols = []elftest.Symbol{
		{Name: "_stext", Value: text + 0x1000}, {Name: "_etext", Value: text + 0x1400},
		elftest.Func("entry", text+0x1000, 0x100), elftest.Func("panic", text+0x1100, 0x100), elftest.Func("vfs_write", text+0x1200, 0x200),
	}
	m.section("BTF", types)
	if !b.noORC {
		addresses, entries := m.orc(m.next, text+0x1000)
		m.section("orc_unwind_ip", addresses)
		m.section("orc_unwind", entries)
	}
	return m
}

const physicalBase = physicalImage - (text - 0xffffffff80000000)

// orc describes, from an address on, an entry from user space, a leaf, and a function with one word in its frame.
func (m *machine) orc(base, start uint64) (addresses, entries []byte) {
	call, registers, sp := byte(0), byte(1), byte(5)
	if m.version >= 604 {
		call, registers = 2, 3|8
	}
	if m.version >= 701 {
		sp = 3
	}
	return unwindtest.EncodeORC(base,
		unwindtest.ORC{Address: start, Bases: sp, Flags: registers},
		unwindtest.ORC{Address: start + 0x100, SPOffset: 8, Bases: sp, Flags: call},
		unwindtest.ORC{Address: start + 0x200, SPOffset: 16, Bases: sp, Flags: call},
	)
}

func (m *machine) note(format string, args ...any) { m.info += fmt.Sprintf(format+"\n", args...) }

func (m *machine) newPage() uint64 {
	m.free += page
	m.pages[m.free] = make([]byte, page)
	return m.free
}

func (m *machine) mapPage(virtual, physical uint64, executable bool) {
	if m.pages[physical] == nil {
		m.pages[physical] = make([]byte, page)
	}
	m.virtual[virtual] = physical
	table := m.root
	for level := m.levels - 1; ; level-- {
		slot := m.pages[table][8*(virtual>>(12+9*level)&511):]
		if level == 0 {
			if !executable {
				physical |= map[elf.Machine]uint64{elf.EM_X86_64: 1 << 63, elf.EM_AARCH64: 1 << 53}[m.machine]
			}
			binary.LittleEndian.PutUint64(slot, physical|3)
			return
		}
		if slot[0] == 0 {
			binary.LittleEndian.PutUint64(slot, m.newPage()|3)
		}
		table = binary.LittleEndian.Uint64(slot) &^ 3
	}
}

func (m *machine) write(address uint64, data []byte) {
	for len(data) > 0 {
		n := copy(m.pages[m.virtual[address&^(page-1)]][address%page:], data)
		address, data = address+uint64(n), data[n:]
	}
}

// add puts data in the kernel's image, and returns its address.
func (m *machine) add(data []byte) uint64 {
	address := m.next
	m.write(address, data)
	m.next += uint64(len(data)+7) &^ 7
	return address
}

func (m *machine) words(words ...uint64) uint64 { return m.add(unwindtest.Words(words...)) }

func (m *machine) define(name string, address uint64) {
	m.symbols = append(m.symbols, elftest.Symbol{Name: name, Value: address, Type: elf.STT_OBJECT})
}

func (m *machine) section(name string, data []byte) {
	start := m.add(data)
	m.define("__start_"+name, start)
	m.define("__stop_"+name, start+uint64(len(data)))
}

func (m *machine) layout(name string) (offsets map[string]uint64, size uint64) {
	types, err := btf.Parse(m.types)
	if err != nil {
		m.t.Fatal(err)
	}
	offsets, size, _ = types.StructFields(name)
	return offsets, size
}

// structure adds a structure, with members that are bytes or else numbers.
func (m *machine) structure(name string, members map[string]any) uint64 {
	offsets, size := m.layout(name)
	data := make([]byte, size)
	for member, value := range members {
		if offset, ok := offsets[member]; ok {
			if _, err := binary.Encode(data[offset:], binary.LittleEndian, value); err != nil {
				m.t.Fatal(err)
			}
		}
	}
	return m.add(data)
}

// loadModules loads xfs, whose code is laid out like the kernel's, after a module that has nothing but a name.
func (m *machine) loadModules() (lastLink uint64) {
	m.mapPage(moduleText, m.newPage(), true)
	m.write(moduleText, unwindtest.Code(m.machine, page))
	head := m.words(0, 0)
	m.define("modules", head)

	version, id := elftest.Note(cursor.Little, "Linux", 0x100, []byte("salt")), elftest.Note(cursor.Little, "GNU", 3, []byte("\x50\x19\x6b\x38\x5c\x8f\x08\x69"))
	files := []uint64{0, uint64(len(version)), m.add(version), 0, uint64(len(id)), m.add(id)}
	notes := map[string]any{"notes": uint32(2), "attrs": files}
	if m.version >= 614 {
		notes = map[string]any{"grp.bin_attrs": m.words(m.words(files[:3]...), m.words(files[3:]...), 0)}
	}
	members := map[string]any{
		"name": []byte("xfs"), "list.next": head, "notes_attrs": m.structure("module_notes_attrs", notes),
		"core_layout.base": uint64(moduleText), "core_layout.text_size": uint32(page), "mem": []uint64{moduleText, page},
		"core_kallsyms.symtab":     m.words(0, 0, 0, 2<<32|1, moduleText+0x200, 0x100, 0x12<<32|11, moduleText+0x200, 0x100),
		"core_kallsyms.strtab":     m.add([]byte("\x00xfs_write\x00init_module\x00")),
		"core_kallsyms.num_symtab": uint32(3),
	}
	if !m.noORC {
		addresses, entries := m.orc(m.next, moduleText)
		members["arch.orc_unwind_ip"] = m.add(addresses)
		members["arch.orc_unwind"], members["arch.num_orcs"] = m.add(entries), uint32(3)
	}
	lastLink = m.structure("module", members) + 8
	m.next = (m.next + 63) &^ 63
	first := m.structure("module", map[string]any{"name": []byte("brd"), "list.next": lastLink, "list.prev": head, "mkobj.mod": m.next})
	m.write(head, unwindtest.Words(first+8))
	return lastLink
}

// run stops a processor with some words on its stack, above which are the registers of a process.
func (m *machine) run(tid, pc uint64, words ...uint64) *elfcoretest.Status {
	words = slices.Concat(words, make([]uint64, 16), []uint64{0x401000, 0x33, 0x246, 0x7ffc0000, 0x2b})
	base := stacks + uint64(len(m.processors))<<16
	m.mapPage(base, m.newPage(), false)
	sp := base + page - 8*uint64(len(words))
	m.write(sp, unwindtest.Words(words...))
	m.processors = append(m.processors, elfcoretest.Status{TID: tid, PC: pc, SP: sp})
	return &m.processors[len(m.processors)-1]
}

// schedule says which processor each of those that were run is, among four, and what task it was running.
func (m *machine) schedule(crashed uint64, numbers ...int) {
	const now, stolen = 90e9, 1e9
	const queueAt, noteAt = 0, 24 // in each processor's area
	areas := slices.Repeat([]uint64{m.add(make([]byte, 512)) - 0x100}, 4)
	for i, cpu := range numbers {
		tid := uint32(m.processors[i].TID)
		task := m.task(tid, map[string]any{"on_cpu": uint32(1), "wake_cpu": uint32(cpu)})
		areas[cpu] = m.add(append(unwindtest.Words(now, task, now-stolen), m.processors[i].Note(m.machine)...)) - 0x100
	}
	m.define("runqueues", 0x100+queueAt)
	m.define("crash_notes", m.words(0x100+noteAt))
	m.define("__per_cpu_offset", m.words(areas...))
	m.define("nr_cpu_ids", m.words(4))
	m.define("panic_cpu", m.words(crashed))
}

// addKallsyms adds the kernel's own copy of its symbols. Each token is one character, but for one that stands for "_write".
func (m *machine) addKallsyms() {
	var names, offsets, tokens, index []byte
	for _, s := range m.symbols {
		name := map[bool]string{true: "D", false: "T"}[s.Type == elf.STT_OBJECT] + strings.Replace(s.Name, "_write", "\x01", 1)
		names = append(append(names, byte(len(name))), name...)
		offset := uint32(s.Value - text)
		if m.machine == elf.EM_X86_64 {
			if offset = ^offset; s.Value < text {
				offset = uint32(s.Value)
			}
		}
		offsets = binary.LittleEndian.AppendUint32(offsets, offset)
	}
	for i := range 256 {
		index = binary.LittleEndian.AppendUint16(index, uint16(len(tokens)))
		tokens = append(tokens, strings.Replace(string([]byte{byte(i), 0}), "\x01", "_write", 1)...)
	}
	m.note("SYMBOL(kallsyms_names)=%x\nSYMBOL(kallsyms_offsets)=%x", m.add(names), m.add(offsets))
	m.note("SYMBOL(kallsyms_token_table)=%x\nSYMBOL(kallsyms_token_index)=%x", m.add(tokens), m.add(index))
	m.note("SYMBOL(kallsyms_num_syms)=%x\nSYMBOL(kallsyms_relative_base)=%x", m.words(uint64(len(m.symbols))), m.words(text))
}

// vmlinux returns the kernel's file.
func (m *machine) vmlinux() elftest.File {
	file := elftest.File{Type: elf.ET_EXEC, Machine: m.machine, BuildID: kernelID, Sections: []elftest.Section{
		{Name: ".text", Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Address: linked + 0x1000, Data: unwindtest.Code(m.machine, page)},
		{Name: ".data", Flags: elf.SHF_ALLOC, Address: linked + 0x2000, Size: imageSize},
		{Name: ".BTF", Data: m.types},
		{Name: ".data..percpu", Flags: elf.SHF_ALLOC, Address: 0x100, Size: 0x400},
	}}
	if !m.noORC {
		addresses, entries := m.orc(linked+0x20000, linked+0x1000)
		file.Sections = append(file.Sections,
			elftest.Section{Name: ".orc_unwind_ip", Flags: elf.SHF_ALLOC, Address: linked + 0x20000, Data: addresses},
			elftest.Section{Name: ".orc_unwind", Data: entries})
	}
	for _, s := range m.symbols {
		if s.Value >= text {
			s.Value -= slide
		}
		file.Symbols = append(file.Symbols, s)
	}
	return file
}
