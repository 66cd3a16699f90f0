package kernelimage

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/symbols/btf"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms"
)

// IsARM64 reports whether a file starts like an arm64 Image, which is the kernel's memory with no ELF headers.
func IsARM64(head []byte) bool { return len(head) >= 64 && string(head[56:60]) == "ARM\x64" }

// linkAlignment is that of every address at which arm64 Linux has been linked, but for the offset in the Image's header.
const linkAlignment = 128 << 20

func readARM64(ctx context.Context, data []byte) (*kernel, error) {
	const bigEndian = 1
	offset, size, flags := cursor.Little.Uint64(data[8:]), max(cursor.Little.Uint64(data[16:]), uint64(len(data))), data[24]
	switch {
	case flags&bigEndian != 0:
		return nil, errMachine
	case offset > linkAlignment || size > linkAlignment-offset:
		return nil, fmt.Errorf("it takes more than %d MiB of memory, so the address at which it was linked cannot be told", linkAlignment>>20)
	}
	start := linkedAt(data, offset+size) + offset
	relocate(data, start)
	k := &kernel{machine: elf.EM_AARCH64, data: data}
	var err error
	if k.symbols, err = kallsyms.Find(ctx, data, start); err != nil {
		return nil, err
	}
	if text := k.address("_text"); text != 0 && text != start || k.address("_stext") < start {
		return nil, errors.New("its symbols and its pointers disagree on the address at which it was linked")
	}
	k.segments = []elffile.Segment{
		{Type: elf.PT_LOAD, Flags: elf.PF_R | elf.PF_W | elf.PF_X, Address: start, FileSize: uint64(len(data)), MemorySize: size, Align: segmentAlign},
	}
	k.inferSections(start, size)
	return k, nil
}

// linkedAt returns the aligned address into whose first bytes most of the kernel's words point. No header has it.
func linkedAt(data []byte, size uint64) (best uint64) {
	const maxCandidates = 1 << 16
	votes := map[uint64]int{}
	for ; len(data) >= 8; data = data[8:] {
		word := cursor.Little.Uint64(data)
		// Masks and small negative numbers are no pointers.
		base := word &^ (linkAlignment - 1)
		if word>>52 != 0xfff || word%4096 == 0 || word-base >= size || int64(word) >= -linkAlignment || len(votes) == maxCandidates && votes[base] == 0 {
			continue
		}
		if votes[base]++; votes[base] > votes[best] {
			best = base
		}
	}
	return best
}

// relocate fills in the pointers that the linker left to the kernel's start-up code, among them the base of kallsyms.
// Nothing says where the relocations are, but each is plain to see: a place in the image, the type, and the value.
func relocate(data []byte, start uint64) {
	for at := 8; at+16 <= len(data); at += 8 {
		if cursor.Little.Uint64(data[at:]) != uint64(elf.R_AARCH64_RELATIVE) {
			continue
		}
		if place := cursor.Little.Uint64(data[at-8:]) - start; place <= uint64(len(data)-8) && cursor.Little.Uint64(data[place:]) == 0 {
			binary.LittleEndian.PutUint64(data[place:], cursor.Little.Uint64(data[at+8:]))
		}
	}
}

// inferSections restores the sections that matter from the symbols that the linker script puts around them.
func (k *kernel) inferSections(start, size uint64) {
	stored := start + uint64(len(k.data))
	add := func(name string, kind elf.SectionType, flags elf.SectionFlag, from, to uint64) {
		s := elffile.Section{Name: name, Type: kind, Flags: elf.SHF_ALLOC | flags, Align: 4}
		if start <= from && from <= to && (to <= stored || kind == elf.SHT_NOBITS) {
			s.Address, s.Offset, s.Size = from, from-start, to-from
		}
		k.sections = append(k.sections, s)
	}
	constants, constantsEnd := k.address("_etext"), cmp.Or(k.address("_sinittext"), stored)
	// Without KALLSYMS_ALL the table lacks those of the constants, which are then found by their contents.
	between := func(name string, kind elf.SectionType, suffix string, find func([]byte) (from, to uint64)) {
		from, to := k.address("__start_"+suffix), k.address("__stop_"+suffix)
		if from == 0 && find != nil && start <= constants && constants <= constantsEnd && constantsEnd <= stored {
			from, to = find(k.data[constants-start : constantsEnd-start])
			from, to = from+constants, to+constants
		}
		add(name, kind, 0, from, to)
	}
	initEnd := cmp.Or(k.address("_einittext"), stored)
	add(".text", elf.SHT_PROGBITS, elf.SHF_EXECINSTR, k.address("_stext"), k.address("_etext"))
	add(".rodata", elf.SHT_PROGBITS, 0, constants, constantsEnd)
	between("__ex_table", elf.SHT_PROGBITS, "__ex_table", nil)
	between(".notes", elf.SHT_NOTE, "notes", findBuildID)
	between(".BTF", elf.SHT_PROGBITS, "BTF", btf.Find)
	add(".init.text", elf.SHT_PROGBITS, elf.SHF_EXECINSTR, k.address("_sinittext"), initEnd)
	add(".data", elf.SHT_PROGBITS, elf.SHF_WRITE, initEnd, stored)
	add(".bss", elf.SHT_NOBITS, elf.SHF_WRITE, stored, start+size)
}

// findBuildID returns where the kernel's note lies among its constants. It comes last, after those of the vDSOs,
// each of which closely follows an ELF header.
func findBuildID(constants []byte) (from, to uint64) {
	const sizeAt, typeAt, idAt, maxID, nearHeader = 4, 8, 16, 64, 4096
	at := bytes.LastIndex(constants, []byte("\x03\x00\x00\x00GNU\x00")) - typeAt
	if at < 0 || bytes.Contains(constants[max(at-nearHeader, 0):at], []byte(elf.ELFMAG)) {
		return 0, 0
	}
	return uint64(at), uint64(at) + idAt + uint64(min(cursor.Little.Uint32(constants[at+sizeAt:]), maxID))
}
