package object

import (
	"context"
	"debug/elf"
	"strings"
	"sync"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// An image is one file with an address for each section.
type image struct {
	*elffile.File
	offsets []uint64 // by section, in a kernel module
	// unsure is the first section of a module's code whose offset only the running kernel knew.
	unsure *elffile.Section
	symtab func() (elffile.SymbolTable, error)
}

// elsewhere is where a module's sections go if they were not loaded with its code. No module is this large,
// so no recorded offset leads there, and 32-bit relative relocations still reach.
const elsewhere = 1 << 30

func newImage(f *elffile.File) *image {
	m := &image{File: f}
	m.symtab = sync.OnceValues(func() (elffile.SymbolTable, error) {
		return f.SymbolTable(f.SectionOfType(elf.SHT_SYMTAB))
	})
	if f.Type == elf.ET_REL {
		m.layOut()
	}
	return m
}

// completeness ranks files as the source of code and segments.
func (m *image) completeness() int {
	switch {
	case m.Bundled != nil && m.Bundled.Program:
		return 1
	case !m.Runnable():
		return 0
	case m.Damage != nil:
		return 2
	}
	return 3
}

// layOut places a module's code as Linux does: executable sections in the file's order, each aligned.
// Init code is allocated apart, and since Linux 6.4 so is data, so neither has an offset from the module's base.
func (m *image) layOut() {
	m.offsets = make([]uint64, len(m.Sections))
	code, other, known := uint64(0), uint64(elsewhere), true
	for i := range m.Sections {
		s := &m.Sections[i]
		if sizedByLoader(s) {
			known = false
		}
		if s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		next := &other
		if s.IsCode() && !strings.HasPrefix(s.Name, ".init") && !sizedByLoader(s) {
			if known {
				next = &code
			} else if m.unsure == nil && s.Size > 0 {
				m.unsure = s
			}
		}
		align := max(s.Align, 1)
		m.offsets[i] = (*next + align - 1) / align * align
		*next = m.offsets[i] + s.Size
	}
}

// sizedByLoader reports whether a section is a placeholder for stubs. On arm64, Arm, RISC-V and PowerPC the kernel
// enlarges it by an amount that depends on its configuration and on the processor, which moves all later code.
func sizedByLoader(s *elffile.Section) bool {
	return s.Name == ".plt" || s.Name == ".stubs" || s.Name == ".text.ftrace_trampoline"
}

func (m *image) address(s *elffile.Section) uint64 {
	if m.offsets != nil {
		return m.offsets[s.Index]
	}
	return s.Address
}

// sectionOf returns the section that defines a symbol, or nil.
func (m *image) sectionOf(s elffile.Symbol) *elffile.Section {
	if s.Section <= 0 || s.Section >= len(m.Sections) {
		return nil
	}
	return &m.Sections[s.Section]
}

// value returns what a symbol stands for in a relocation.
func (m *image) value(s elffile.Symbol) uint64 {
	if s.Section > 0 && s.Section < len(m.offsets) {
		return m.offsets[s.Section] + s.Value
	}
	return s.Value
}

func (m *image) locate(virtual uint64) (offset, stored uint64) {
	for i, start := range m.offsets {
		if s := &m.Sections[i]; s.Flags&elf.SHF_ALLOC != 0 && s.HasData() && virtual-start < s.Size {
			return s.Offset + virtual - start, s.Size - (virtual - start)
		}
	}
	return m.Locate(virtual)
}

// data loads a section, relocated.
func (m *image) data(s *elffile.Section) ([]byte, error) {
	data, err := m.Data(s)
	if r := m.relocator(s); r != nil && err == nil {
		err = r.applyAll(data)
	}
	return data, err
}

// relocated returns a view of a section's contents with its relocations applied.
func (m *image) relocated(ctx context.Context, s *elffile.Section, contents source.Source) (source.Source, error) {
	if r := m.relocator(s); r != nil {
		return r.view(ctx, contents)
	}
	return contents, nil
}
