package elffile

import (
	"debug/elf"
	"encoding/binary"
)

// A StringTable is the contents of a string section.
type StringTable []byte

// Add appends a string, and returns its offset.
func (t *StringTable) Add(text string) uint32 {
	if len(*t) == 0 {
		*t = append(*t, 0)
	}
	*t = append(append(*t, text...), 0)
	return uint32(len(*t) - len(text) - 1)
}

// AppendUint appends numbers of one size in the file's byte order.
func (f *File) AppendUint(out []byte, size int, values ...uint64) []byte {
	for _, value := range values {
		if f.Order {
			out = binary.BigEndian.AppendUint64(out, value<<(64-8*size))[:len(out)+size]
		} else {
			out = binary.LittleEndian.AppendUint64(out, value)[:len(out)+size]
		}
	}
	return out
}

// EncodeHeaders returns the start of a file: its header, those of its segments and sections, and the sections' names,
// for which it adds a last section. Its size does not depend on their offsets.
func (f *File) EncodeHeaders() []byte {
	word := f.WordSize()
	headerSize, segmentSize, sectionSize := uint64(40+3*word), uint64(8+6*word), uint64(16+6*word)
	segments, sections := uint64(len(f.Segments)), uint64(len(f.Sections)+1)
	sectionsAt := headerSize + segments*segmentSize

	out := append([]byte(elf.ELFMAG), byte(word/4), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT), 0, 0, 0, 0, 0, 0, 0, 0, 0)
	if f.Order {
		out[elf.EI_DATA] = byte(elf.ELFDATA2MSB)
	}
	out = f.AppendUint(f.AppendUint(out, 2, uint64(f.Type), uint64(f.Machine)), 4, uint64(elf.EV_CURRENT))
	out = f.AppendUint(f.AppendUint(out, word, f.Entry, headerSize*min(segments, 1), sectionsAt), 4, uint64(f.Flags))
	out = f.AppendUint(out, 2, headerSize, segmentSize, segments, sectionSize, sections, sections-1)
	for _, s := range f.Segments {
		if out = f.AppendUint(out, 4, uint64(s.Type)); f.Is64 {
			out = f.AppendUint(out, 4, uint64(s.Flags))
		}
		if out = f.AppendUint(out, word, s.Offset, s.Address, s.Physical, s.FileSize, s.MemorySize); !f.Is64 {
			out = f.AppendUint(out, 4, uint64(s.Flags))
		}
		out = f.AppendUint(out, word, s.Align)
	}
	var names StringTable
	appendSection := func(name uint32, s Section) {
		out = f.AppendUint(f.AppendUint(out, 4, uint64(name), uint64(s.Type)), word, uint64(s.Flags), s.Address, s.Offset, s.Size)
		out = f.AppendUint(f.AppendUint(out, 4, uint64(s.Link), uint64(s.Info)), word, s.Align, s.EntrySize)
	}
	appendSection(0, Section{})
	for _, s := range f.Sections[1:] {
		appendSection(names.Add(s.Name), s)
	}
	name := names.Add(".shstrtab")
	appendSection(name, Section{Type: elf.SHT_STRTAB, Offset: sectionsAt + sections*sectionSize, Size: uint64(len(names))})
	return append(out, names...)
}

// AppendSymbol appends an entry of a symbol table.
func (f *File) AppendSymbol(out []byte, s Symbol) []byte {
	if s.Section == Absolute {
		s.Section = int(elf.SHN_ABS)
	}
	if out = f.AppendUint(out, 4, uint64(s.NameOffset)); !f.Is64 {
		out = f.AppendUint(out, 4, s.Value, s.Size)
	}
	if out = f.AppendUint(append(out, elf.ST_INFO(s.Bind, s.Type), 0), 2, uint64(s.Section)); f.Is64 {
		out = f.AppendUint(out, 8, s.Value, s.Size)
	}
	return out
}

// AppendNote appends a note, aligned to 4 bytes.
func (f *File) AppendNote(out []byte, note Note) []byte {
	out = f.AppendUint(out, 4, uint64(len(note.Name)+1), uint64(len(note.Desc)), uint64(note.Type))
	out = append(append(out, note.Name...), make([]byte, 4-len(note.Name)%4)...)
	return append(append(out, note.Desc...), make([]byte, -len(note.Desc)&3)...)
}
