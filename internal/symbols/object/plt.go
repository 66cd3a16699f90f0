package object

import (
	"bytes"
	"cmp"
	"debug/elf"
	"math/bits"
	"slices"
	"sort"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

var stubSectionNames = []string{".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"}

func isStubSection(s *elffile.Section) bool { return slices.Contains(stubSectionNames, s.Name) }

// A stub is code that jumps through a slot of the global offset table. Stubs are decoded and not counted,
// because their sizes and order differ between linkers, and with IBT, BTI and ifuncs.
type stub struct {
	span
	slot uint64
}

func (o *Object) stubAt(virtual uint64) (Symbol, bool) {
	if table := o.bundledTable(); table != nil {
		name, start, size, ok := table.Function(virtual)
		return Symbol{name, start, size}, ok
	}
	stubs := o.stubs()
	i := sort.Search(len(stubs), func(i int) bool { return stubs[i].Address > virtual }) - 1
	if i < 0 || virtual-stubs[i].Address >= stubs[i].Size {
		return Symbol{}, false
	}
	return stubs[i], true
}

func (o *Object) loadStubs() []Symbol {
	m := o.main
	var stubs []stub
	for _, name := range stubSectionNames {
		s := m.Section(name)
		code, _ := m.Data(s) // stubs that cannot be read stay unnamed
		if len(code) == 0 {
			continue
		}
		switch m.Machine {
		case elf.EM_X86_64, elf.EM_386:
			stubs = append(stubs, x86Stubs(m.File, code, s.Address)...)
		case elf.EM_AARCH64:
			stubs = append(stubs, arm64Stubs(instructions(code), s.Address)...)
		case elf.EM_ARM:
			stubs = append(stubs, armStubs(instructions(code), s.Address)...)
		case elf.EM_RISCV:
			stubs = append(stubs, riscvStubs(instructions(code), s.Address)...)
		}
	}
	targets := o.slotTargets(stubs)
	var named []Symbol
	for _, s := range stubs {
		if target := targets[s.slot]; target != "" {
			named = append(named, Symbol{target + "@plt", s.start, s.end - s.start})
		}
	}
	slices.SortFunc(named, func(a, b Symbol) int { return cmp.Compare(a.Address, b.Address) })
	return named
}

// slotTargets returns the function that each stub's slot is relocated to.
func (o *Object) slotTargets(stubs []stub) map[uint64]string {
	const maxTarget = 16 << 10
	m := o.main
	targets := make(map[uint64]string, len(stubs))
	for _, s := range stubs {
		targets[s.slot] = ""
	}
	symbols, _ := m.DynamicSymbols() // loadSymbols reports the failure
	for _, name := range []string{".rela.plt", ".rel.plt", ".rela.iplt", ".rel.iplt", ".rela.dyn", ".rel.dyn"} {
		s := m.Section(name)
		entries, _ := m.Data(s)
		if len(entries) == 0 {
			continue
		}
		for r := range m.Relocations(entries, s.Type == elf.SHT_RELA) {
			if known, wanted := targets[r.Offset]; !wanted || known != "" {
				continue
			}
			if r.Symbol != 0 {
				targets[r.Offset] = symbols.NameHead(symbols.At(int(r.Symbol)).NameOffset, maxTarget)
				continue
			}
			resolver := uint64(r.Addend)
			if s.Type == elf.SHT_REL {
				slot := cursor.New(".got", o.ReadAt(r.Offset, m.WordSize()), m.Order)
				resolver = slot.Uint(m.WordSize())
			}
			targets[r.Offset] = o.symbols().ifuncAt(resolver)
		}
	}
	return targets
}

// ifuncAt returns the function that the resolver at an address chooses a version of.
func (x *symbolIndex) ifuncAt(resolver uint64) string {
	var ifuncs []function
	for _, f := range x.aliasesAt(resolver) {
		if _, s := x.symbol(f.symbolRef); s.Type == elf.STT_GNU_IFUNC && s.Value == resolver {
			ifuncs = append(ifuncs, f)
		}
	}
	if ifuncs == nil {
		return ""
	}
	return x.choose(ifuncs, "")
}

// x86Stubs reads entries of 8 or 16 bytes: perhaps endbr, perhaps mold's load of an index, perhaps bnd, then the jump.
func x86Stubs(f *elffile.File, code []byte, address uint64) []stub {
	var got uint64
	if s := cmp.Or(f.Section(".got.plt"), f.Section(".got")); s != nil {
		got = s.Address
	}
	lazySlots := lazySlots(f)
	var stubs []stub
	for at := 0; at+8 <= len(code); at += 8 {
		entry := code[at:min(at+16, len(code))]
		rest, marked := bytes.CutPrefix(entry, []byte{0xf3, 0x0f, 0x1e})
		if marked {
			rest = rest[1:]
		}
		if len(rest) >= 6 && rest[0] == 0x41 && rest[1] == 0xbb {
			rest = rest[6:]
		}
		if rest = bytes.TrimPrefix(rest, []byte{0xf2}); len(rest) < 6 {
			continue
		}
		start, length := address+uint64(at), len(entry)-len(rest)+6
		operand, slot := uint64(int32(cursor.Little.Uint32(rest[2:]))), uint64(0)
		switch opcode := cursor.Big.Uint16(rest); {
		case opcode == 0xff25 && f.Machine == elf.EM_X86_64:
			slot = start + uint64(length) + operand
		case opcode == 0xff25:
			slot = uint64(uint32(operand))
		case opcode == 0xffa3: // relative to %ebx
			slot = uint64(uint32(got + operand))
		case marked && rest[0] == 0x68: // under IBT, the half that binds lazily only pushes its relocation
			slot = lazySlots[cursor.Little.Uint32(rest[1:])]
		default:
			continue
		}
		if pushes := len(rest) > 6 && rest[6] == 0x68; (length > 8 || pushes) && len(entry) == 16 {
			at += 8
		}
		stubs = append(stubs, stub{span{start, address + uint64(at) + 8}, slot})
	}
	return stubs
}

// lazySlots maps what a stub pushes for the dynamic loader to its slot: an index on x86-64, an offset on i386.
func lazySlots(f *elffile.File) map[uint32]uint64 {
	name, step := ".rela.plt", 1
	if f.Machine == elf.EM_386 {
		name, step = ".rel.plt", f.RelocationSize(false)
	}
	entries, _ := f.Data(f.Section(name))
	slots := map[uint32]uint64{}
	for r := range f.Relocations(entries, f.Machine != elf.EM_386) {
		slots[uint32(len(slots)*step)] = r.Offset
	}
	return slots
}

// instructions splits code into words. These machines' instructions are little-endian whatever their data is.
func instructions(code []byte) []uint32 {
	words := make([]uint32, len(code)/4)
	for i := range words {
		words[i] = cursor.Little.Uint32(code[4*i:])
	}
	return words
}

// arm64Stubs reads: perhaps bti c; adrp x16; ldr x17, [x16, offset]; add; perhaps autia1716; br x17.
func arm64Stubs(words []uint32, address uint64) []stub {
	const btiC, branch = 0xd503245f, 0xd61f0220
	var stubs []stub
	for i := 0; i+3 < len(words); i++ {
		adrp, load := words[i], words[i+1]
		if adrp&0x9f00001f != 0x90000010 || load&0xffc003ff != 0xf9400211 {
			continue
		}
		at := address + 4*uint64(i)
		pages := int64(adrp>>5&0x7ffff<<2|adrp>>29&3) << 43 >> 43
		s := stub{span{at, at + 16}, at&^0xfff + uint64(pages<<12) + uint64(load>>10&0xfff)*8}
		if i > 0 && words[i-1] == btiC {
			s.start -= 4
		}
		if words[i+3] != branch {
			s.end += 4
		}
		stubs = append(stubs, s)
	}
	return stubs
}

// armStubs reads: add ip, pc, n; some add ip, ip, n; ldr pc, [ip, n]!.
func armStubs(words []uint32, address uint64) []stub {
	immediate := func(w uint32) uint32 { return bits.RotateLeft32(w&0xff, -2*int(w>>8&0xf)) }
	var stubs []stub
	for i := 0; i < len(words); i++ {
		if words[i]>>12 != 0xe28fc {
			continue
		}
		start := address + 4*uint64(i)
		slot := uint32(start) + 8 + immediate(words[i])
		for ; i+1 < len(words) && words[i+1]>>12 == 0xe28cc; i++ {
			slot += immediate(words[i+1])
		}
		if i+1 < len(words) && words[i+1]>>12 == 0xe5bcf {
			stubs = append(stubs, stub{span{start, address + 4*uint64(i+2)}, uint64(slot + words[i+1]&0xfff)})
		}
	}
	return stubs
}

// riscvStubs reads: auipc t3; a load of t3 from t3; jalr; nop.
func riscvStubs(words []uint32, address uint64) []stub {
	var stubs []stub
	for i := 0; i+3 < len(words); i++ {
		if upper, load := words[i], words[i+1]; upper&0xfff == 0xe17 && load&0xfefff == 0xe2e03 {
			at := address + 4*uint64(i)
			stubs = append(stubs, stub{span{at, at + 16}, at + uint64(int32(upper&^0xfff)+int32(load)>>20)})
		}
	}
	return stubs
}
