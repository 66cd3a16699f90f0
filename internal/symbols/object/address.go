package object

import (
	"debug/elf"
	"strings"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

var pageSizes = []uint64{4 << 10, 16 << 10, 64 << 10}

// Address turns an address in a process's mapping into the file's own.
func (o *Object) Address(m model.Mapping, address uint64) (virtual uint64, ok bool) {
	within := address - m.Start
	switch {
	case m.Virtual:
		return m.Offset + within, true
	case o.main.Type == elf.ET_REL:
		return within, within < elsewhere
	case o.runnable:
		if virtual, ok := virtualAt(o.main.Segments, m.Offset+within); ok {
			return virtual, true
		}
		return o.virtualInCode(m.Offset + within)
	}
	segments := o.inference()
	if start, ok := startBySize(segments, m); ok {
		return start + within, true
	}
	return virtualAt(segments, m.Offset+within)
}

func virtualAt(segments []elffile.Segment, offset uint64) (uint64, bool) {
	for _, s := range segments {
		if s.Type == elf.PT_LOAD && offset-s.Offset < s.FileSize {
			return s.Address + offset - s.Offset, true
		}
	}
	return 0, false
}

// virtualInCode is for the files of perf inject, which have no segment, or in some versions one that ends too early.
func (o *Object) virtualInCode(offset uint64) (uint64, bool) {
	for i := range o.main.Sections {
		if s := &o.main.Sections[i]; s.IsCode() && (s.HasData() || !o.hasCode) && offset-s.Offset < s.Size {
			return s.Address + offset - s.Offset, true
		}
	}
	return 0, false
}

// inferSegments restores the offsets that objcopy --only-keep-debug destroys. Linkers give each segment the first
// free offset that agrees with its address modulo its alignment. How much of a writable segment the file stored
// can only be told from its sections' names, so the segments after one get a likely offset but no FileSize.
func (o *Object) inferSegments() []elffile.Segment {
	o.notes.add(finding.LayoutInferred, "")
	var segments []elffile.Segment
	intact := true // eu-strip keeps the program headers as they were
	for _, s := range o.main.Segments {
		if s.Type == elf.PT_LOAD {
			segments = append(segments, s)
			intact = intact && (s.Flags&elf.PF_X == 0 || s.FileSize == s.MemorySize)
		}
	}
	if intact {
		return segments
	}
	free, known := uint64(0), true
	for i := range segments {
		s := &segments[i]
		s.Offset, s.FileSize = free+(s.Address-free)%max(s.Align, 1), 0
		if known {
			s.FileSize = s.MemorySize
		}
		free, known = s.Offset+o.storedSize(*s), known && s.Flags&elf.PF_W == 0
	}
	return segments
}

// storedSize returns how much of a segment comes before its sections of zeros.
func (o *Object) storedSize(segment elffile.Segment) uint64 {
	size := segment.MemorySize
	for _, s := range o.main.Sections {
		if strings.HasSuffix(s.Name, "bss") && s.Flags&elf.SHF_TLS == 0 || s.Name == ".relro_padding" {
			size = min(size, s.Address-segment.Address)
		}
	}
	return size
}

// startBySize returns the virtual address of a mapping that is exactly as large as one segment of code.
// That holds even where a tool such as BOLT or patchelf has moved the code in the file. Among several of that size
// it takes the one that was linked at the mapping's address, or else the one that is likely at its offset.
func startBySize(segments []elffile.Segment, m model.Mapping) (start uint64, ok bool) {
	if m.End <= m.Start {
		return 0, false
	}
	best, ambiguous := 0, false
	for _, s := range segments {
		for _, page := range pageSizes {
			first, end := s.Address&^(page-1), (s.Address+s.MemorySize+page-1)&^(page-1)
			switch {
			case end-first != m.End-m.Start || (m.Start|m.Offset)%page != 0:
			case s.FileSize > 0 && s.Offset&^(page-1) == m.Offset:
				return 0, false // the inferred offsets are borne out
			case s.Flags&elf.PF_X != 0:
				rank := 1
				if first == m.Start {
					rank = 3
				} else if s.Offset&^(page-1) == m.Offset {
					rank = 2
				}
				if ambiguous = ambiguous || rank == best && start != first; rank > best {
					best, start, ambiguous = rank, first, false
				}
			}
		}
	}
	return start, best > 0 && !ambiguous
}
