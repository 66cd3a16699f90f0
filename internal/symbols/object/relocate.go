package object

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// A fixup is what a type of relocation does to a field of so many bits.
type fixup struct {
	bits   uint8
	action action
}

type action uint8

const (
	set action = iota
	setRelative
	add // RISC-V and LoongArch write distances as pairs, since their linkers shorten code
	subtract
)

// uleb stands for the bits of a ULEB128 field, which keeps the length that it has.
const uleb = 7

// ignored is for markers, and for the offsets of thread-local variables, which no name or line depends on.
var ignored fixup

// Types that debug/elf has no names for.
const (
	riscvSetULEB, riscvSubULEB elf.R_RISCV = 60, 61
	sparcTLS32, sparcTLS64     elf.R_SPARC = 76, 77
)

// fixups has the types of relocation that occur in debug information and unwinding tables. Type 0 does nothing anywhere.
var fixups = map[elf.Machine]map[uint32]fixup{
	elf.EM_X86_64: typed(map[elf.R_X86_64]fixup{
		elf.R_X86_64_64: {64, set}, elf.R_X86_64_32: {32, set}, elf.R_X86_64_32S: {32, set},
		elf.R_X86_64_PC32: {32, setRelative}, elf.R_X86_64_PC64: {64, setRelative},
		elf.R_X86_64_DTPOFF32: ignored, elf.R_X86_64_DTPOFF64: ignored,
	}),
	elf.EM_AARCH64: typed(map[elf.R_AARCH64]fixup{
		elf.R_AARCH64_ABS64: {64, set}, elf.R_AARCH64_ABS32: {32, set},
		elf.R_AARCH64_PREL32: {32, setRelative}, elf.R_AARCH64_PREL64: {64, setRelative},
		elf.R_AARCH64_NULL: ignored, elf.R_AARCH64_TLS_DTPREL64: ignored,
	}),
	elf.EM_386:   typed(map[elf.R_386]fixup{elf.R_386_32: {32, set}, elf.R_386_PC32: {32, setRelative}, elf.R_386_TLS_LDO_32: ignored}),
	elf.EM_ARM:   typed(map[elf.R_ARM]fixup{elf.R_ARM_ABS32: {32, set}, elf.R_ARM_REL32: {32, setRelative}, elf.R_ARM_TLS_LDO32: ignored}),
	elf.EM_PPC:   typed(map[elf.R_PPC]fixup{elf.R_PPC_ADDR32: {32, set}, elf.R_PPC_DTPREL32: ignored}),
	elf.EM_PPC64: typed(map[elf.R_PPC64]fixup{elf.R_PPC64_ADDR64: {64, set}, elf.R_PPC64_ADDR32: {32, set}, elf.R_PPC64_DTPREL64: ignored}),
	elf.EM_S390:  typed(map[elf.R_390]fixup{elf.R_390_64: {64, set}, elf.R_390_32: {32, set}, elf.R_390_TLS_LDO32: ignored, elf.R_390_TLS_LDO64: ignored}),
	elf.EM_MIPS: typed(map[elf.R_MIPS]fixup{
		elf.R_MIPS_64: {64, set}, elf.R_MIPS_32: {32, set}, elf.R_MIPS_TLS_DTPREL32: ignored, elf.R_MIPS_TLS_DTPREL64: ignored,
	}),
	elf.EM_SPARCV9: typed(map[elf.R_SPARC]fixup{
		elf.R_SPARC_64: {64, set}, elf.R_SPARC_UA64: {64, set}, elf.R_SPARC_32: {32, set}, elf.R_SPARC_UA32: {32, set},
		sparcTLS32: ignored, sparcTLS64: ignored,
	}),
	elf.EM_RISCV: typed(map[elf.R_RISCV]fixup{
		elf.R_RISCV_64: {64, set}, elf.R_RISCV_32: {32, set}, elf.R_RISCV_32_PCREL: {32, setRelative},
		elf.R_RISCV_SET6: {6, set}, elf.R_RISCV_SET8: {8, set}, elf.R_RISCV_SET16: {16, set}, elf.R_RISCV_SET32: {32, set},
		elf.R_RISCV_ADD8: {8, add}, elf.R_RISCV_ADD16: {16, add}, elf.R_RISCV_ADD32: {32, add}, elf.R_RISCV_ADD64: {64, add},
		elf.R_RISCV_SUB6: {6, subtract}, elf.R_RISCV_SUB8: {8, subtract}, elf.R_RISCV_SUB16: {16, subtract},
		elf.R_RISCV_SUB32: {32, subtract}, elf.R_RISCV_SUB64: {64, subtract},
		riscvSetULEB: {uleb, set}, riscvSubULEB: {uleb, subtract},
		elf.R_RISCV_RELAX: ignored, elf.R_RISCV_TLS_DTPREL32: ignored, elf.R_RISCV_TLS_DTPREL64: ignored,
	}),
	elf.EM_LOONGARCH: typed(map[elf.R_LARCH]fixup{
		elf.R_LARCH_64: {64, set}, elf.R_LARCH_32: {32, set}, elf.R_LARCH_32_PCREL: {32, setRelative},
		elf.R_LARCH_ADD8: {8, add}, elf.R_LARCH_ADD16: {16, add}, elf.R_LARCH_ADD32: {32, add}, elf.R_LARCH_ADD64: {64, add},
		elf.R_LARCH_SUB8: {8, subtract}, elf.R_LARCH_SUB16: {16, subtract},
		elf.R_LARCH_SUB32: {32, subtract}, elf.R_LARCH_SUB64: {64, subtract},
		elf.R_LARCH_ADD6: {6, add}, elf.R_LARCH_SUB6: {6, subtract}, elf.R_LARCH_ADD_ULEB128: {uleb, add}, elf.R_LARCH_SUB_ULEB128: {uleb, subtract},
		elf.R_LARCH_RELAX: ignored, elf.R_LARCH_TLS_DTPREL32: ignored, elf.R_LARCH_TLS_DTPREL64: ignored,
	}),
}

func typed[Type ~int](byType map[Type]fixup) map[uint32]fixup {
	byNumber := make(map[uint32]fixup, len(byType))
	for kind, f := range byType {
		byNumber[uint32(kind)] = f
	}
	return byNumber
}

// A relocator applies the relocations of one section of a kernel module.
type relocator struct {
	image   *image
	entries *elffile.Section
	address uint64 // of the section
}

// relocator returns nil if the section needs none. A vmlinux also has relocations, but they are applied already.
func (m *image) relocator(target *elffile.Section) *relocator {
	if m.Type != elf.ET_REL || !target.HasData() {
		return nil
	}
	for i := range m.Sections {
		if s := &m.Sections[i]; (s.Type == elf.SHT_RELA || s.Type == elf.SHT_REL) && int(s.Info) == target.Index {
			return &relocator{m, s, m.address(target)}
		}
	}
	return nil
}

func (r *relocator) hasAddends() bool { return r.entries.Type == elf.SHT_RELA }

func (r *relocator) applyAll(data []byte) error {
	entries, err := r.image.Data(r.entries)
	if err != nil {
		return err
	}
	return r.apply(entries, data, 0)
}

// apply patches the fields that lie wholly in data, which starts at an offset in the section.
func (r *relocator) apply(entries, data []byte, offset uint64) error {
	m := r.image
	known := fixups[m.Machine]
	if known == nil {
		return fmt.Errorf("relocations for %v are not supported", m.Machine)
	}
	symbols, err := m.symtab()
	if err != nil {
		return err
	}
	var kind uint32
	var f fixup
	for entry := range m.Relocations(entries, r.hasAddends()) {
		if entry.Type != kind {
			kind, f = entry.Type, known[entry.Type]
		}
		at, size := entry.Offset-offset, uint64(f.bits+7)/8
		if size == 0 || at >= uint64(len(data)) || size > uint64(len(data))-at {
			continue
		}
		value := m.value(symbols.At(int(entry.Symbol))) + uint64(entry.Addend)
		if f.action == setRelative {
			value -= r.address + entry.Offset
		}
		if f.bits == uleb {
			f.patchULEB(data[at:min(at+widestField, uint64(len(data)))], value)
		} else {
			f.patch(data[at:at+size], m.Order, value, r.hasAddends())
		}
	}
	return nil
}

func (f fixup) patch(field []byte, order cursor.Order, value uint64, hasAddend bool) {
	if f.action == add || f.action == subtract || !hasAddend || f.bits < 8 {
		c := cursor.New("", field, order)
		old := c.Uint(len(field))
		if f.action == subtract {
			value = old - value
		} else if f.action == add || !hasAddend {
			value += old
		}
		mask := uint64(1)<<f.bits - 1
		value = old&^mask | value&mask
	}
	for i := range field {
		if order == cursor.Big {
			i = len(field) - 1 - i
		}
		field[i] = byte(value)
		value >>= 8
	}
}

// patchULEB patches the number that data starts with, if it ends there too.
func (f fixup) patchULEB(data []byte, value uint64) {
	old, size := binary.Uvarint(data)
	switch f.action {
	case subtract:
		value = old - value
	case add:
		value += old
	}
	for i := range size {
		data[i] = data[i]&0x80 | byte(value>>(7*i))&0x7f
	}
}

// A relocatedView relocates what is read. A large module's .debug_info and its relocations take hundreds of
// megabytes, so it keeps only which part of the section each block of relocations touches.
type relocatedView struct {
	source.Source
	*relocator
	table     source.Source // the entries
	blockSize uint64
	touched   []span
}

const (
	entriesInBlock = 4096
	widestField    = binary.MaxVarintLen64
)

// view refuses a section with a relocation that is not known: the field would point at another name or other code.
func (r *relocator) view(ctx context.Context, contents source.Source) (source.Source, error) {
	v := &relocatedView{Source: contents, relocator: r, blockSize: uint64(entriesInBlock * r.image.RelocationSize(r.hasAddends()))}
	v.table = source.Slice(r.image.Source(), int64(r.entries.Offset), int64(r.entries.Size))
	size := r.entries.Size // not the slice's, which hides that a file is cut
	if r.entries.Compressed() {
		entries, err := r.image.Data(r.entries)
		if err != nil {
			return nil, err
		}
		v.table, size = bytes.NewReader(entries), uint64(len(entries))
	}
	stream := source.Stream(v.table, 0, v.table.Size())
	defer stream.Close()
	var kind uint32
	buffer := make([]byte, min(v.blockSize, size))
	for left := size; left > 0; left -= uint64(len(buffer)) {
		buffer = buffer[:min(left, v.blockSize)]
		if _, err := io.ReadFull(stream, buffer); err != nil {
			return nil, fmt.Errorf("section %s: %w", r.entries.Name, err)
		}
		touched := span{start: math.MaxUint64}
		for entry := range r.image.Relocations(buffer, r.hasAddends()) {
			if entry.Type != kind && entry.Type != 0 {
				kind = entry.Type
				if _, ok := fixups[r.image.Machine][kind]; !ok {
					return nil, fmt.Errorf("section %s: relocations of type %d for %v are not supported", r.entries.Name, kind, r.image.Machine)
				}
			}
			touched = span{min(touched.start, entry.Offset), max(touched.end, entry.Offset+widestField)}
		}
		v.touched = append(v.touched, touched)
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (v *relocatedView) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset >= v.Size() {
		return 0, io.EOF
	}
	// A margin keeps whole the fields that the edges cut.
	start := uint64(max(offset-widestField, 0))
	end := uint64(min(offset+int64(len(p))+widestField, v.Size()))
	data, err := source.Read(v.Source, start, end-start)
	if err != nil {
		return 0, err
	}
	const blocksInRead = 32
	wanted := func(i int) bool { return i < len(v.touched) && v.touched[i].start < end && v.touched[i].end > start }
	for first := 0; first < len(v.touched); first++ {
		if !wanted(first) {
			continue
		}
		last := first
		for wanted(last+1) && last-first < blocksInRead {
			last++
		}
		from, to := uint64(first)*v.blockSize, min(uint64(last+1)*v.blockSize, uint64(v.table.Size()))
		entries, err := source.Read(v.table, from, to-from)
		if err == nil {
			err = v.apply(entries, data, start)
		}
		if err != nil {
			return 0, err
		}
		first = last
	}
	if n := copy(p, data[uint64(offset)-start:]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}
