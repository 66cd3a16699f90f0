package inspect

import (
	"debug/elf"

	"github.com/symdrop/symdrop/internal/model"
)

const (
	maxThreadLocalModules = 256
	maxLinkedFiles        = 1 << 14
)

// threadPointer returns the address from which a thread finds its own variables, or 0.
func (p *program) threadPointer(sample int) uint64 {
	notes := p.dump.Threads[sample].Notes
	if p.isARM64() {
		return wordAt(note(notes, noteARM64TLS), 0)
	}
	return wordAt(note(notes, noteStatus), statusFSBase)
}

// threadLocalBlocks returns glibc's table of a thread's blocks of variables. The first is that of module 1.
func (p *program) threadLocalBlocks(sample int) (blocks []uint64) {
	pointer := p.threadPointer(sample)
	if !p.isARM64() {
		pointer += 8
	}
	const entrySize = 16
	table := p.word(pointer)
	for id := range min(p.word(table-entrySize), maxThreadLocalModules) {
		blocks = append(blocks, p.word(table+entrySize*(id+1)))
	}
	return blocks
}

// threadLocals returns the address of a thread's copy of the module's thread-local variables.
func (m *module) threadLocals(sample int) (uint64, error) {
	p, segment := m.program, m.ThreadLocalSegment()
	pointer, align := p.threadPointer(sample), max(segment.Align, 1)
	switch {
	case p.dump.Kernel || pointer == 0 || segment.MemorySize == 0:
		return 0, model.UnknownAddress
	case m == p.executable() && p.isARM64(): // the ABI fixes where the executable's are
		return pointer + 16 + (segment.Address-16)%align, nil
	case m == p.executable():
		return pointer - segment.MemorySize - -(segment.Address+segment.MemorySize)%align, nil
	}
	blocks, id := p.threadLocalBlocks(sample), m.threadLocalID()
	if id-1 >= uint64(len(blocks)) || int64(blocks[id-1]) <= 0 { // a thread gets a plugin's block when it first uses it
		return 0, model.UnknownAddress
	}
	return blocks[id-1], nil
}

// threadLocalID reads the module's number from the dynamic linker's list, or returns 0.
func (m *module) threadLocalID() uint64 {
	p := m.program
	var offset uint64
	for i := 0; offset == 0 && i < len(p.modules); i++ {
		// glibc describes its private structures for debuggers: a size in bits, a count and an offset.
		if field, ok := p.modules[i].symbol("_thread_db_link_map_l_tls_modid"); ok {
			offset = p.word(field+4) >> 32
		}
	}
	const firstFile, nextFile = 8, 24
	file := p.word(p.debugRecord() + firstFile)
	for i := 0; offset != 0 && file != 0 && i < maxLinkedFiles; i, file = i+1, p.word(file+nextFile) {
		if p.word(file) == m.bias {
			return p.word(file + offset)
		}
	}
	return 0
}

// debugRecord returns the address of the dynamic linker's struct r_debug, or 0.
func (p *program) debugRecord() uint64 {
	const headerSize, addressField, maxEntries = 56, 16, 256
	headers := p.auxiliary(auxProgramHeaders)
	if elf.ProgType(uint32(p.word(headers))) != elf.PT_PHDR {
		return 0
	}
	bias := headers - p.word(headers+addressField)
	for header := headers; header-headers < maxEntries*headerSize; header += headerSize {
		if elf.ProgType(uint32(p.word(header))) != elf.PT_DYNAMIC {
			continue
		}
		entries := bias + p.word(header+addressField)
		for entry := entries; entry-entries < maxEntries*16 && p.word(entry) != 0; entry += 16 {
			if elf.DynTag(p.word(entry)) == elf.DT_DEBUG {
				return p.word(entry + 8)
			}
		}
		break
	}
	return 0
}
