package elffile

import (
	"debug/elf"
	"encoding/hex"
	"iter"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
)

// A Note is one entry of a note section or segment.
type Note struct {
	Name string
	Type uint32
	Desc []byte
}

const (
	noteGNUBuildID = 3
	noteGoBuildID  = 4

	maxNotes = 1 << 20 // how much is searched for a build-id
)

// Notes yields the whole notes in data. Any alignment other than 8 counts as 4, as it does for readelf.
func Notes(data []byte, order cursor.Order, align int) iter.Seq[Note] {
	if align != 8 {
		align = 4
	}
	return func(yield func(Note) bool) {
		for c := cursor.New("notes", data, order); c.Len() > 0; c.Align(align) {
			nameSize, descSize := uint64(c.U32()), uint64(c.U32())
			note := Note{Type: c.U32(), Name: c.Padded(nameSize)}
			c.Align(align)
			note.Desc = c.Bytes(descSize)
			if c.Err() != nil || !yield(note) {
				return
			}
		}
	}
}

// readNotes prefers sections, since a debug-only file's segments may point at the wrong bytes.
func (f *File) readNotes(src source.Source) (err error) {
	room := budget.Budget(maxNotes)
	search := func(offset, size, align uint64) {
		size = min(size, uint64(room), uint64(src.Size())-min(offset, uint64(src.Size())))
		room.Spend(int64(size))
		data, _ := source.Read(src, offset, size) // a file with unreadable notes has no id
		for note := range Notes(data, f.Order, int(align)) {
			switch {
			case note.Name == "GNU" && note.Type == noteGNUBuildID && f.BuildID == "":
				f.BuildID = hex.EncodeToString(note.Desc)
			case note.Name == "Go" && note.Type == noteGoBuildID:
				f.goBuildID = cursor.StringAt(note.Desc, 0)
			case note.Name == bundleNoteName && note.Type == noteBundled:
				err = f.readBundled(note.Desc)
			}
		}
	}
	for _, s := range f.Sections {
		if s.Type == elf.SHT_NOTE && s.Name != ".note.stapsdt" {
			search(s.Offset, s.Size, s.Align)
		}
	}
	for _, s := range f.Segments {
		if s.Type == elf.PT_NOTE && f.BuildID == "" {
			search(s.Offset, s.FileSize, s.Align)
		}
	}
	return err
}

// A SupplementLink is the .debug_sup section of DWARF 5, which ties a file to one that holds shared debug information.
type SupplementLink struct {
	IsSupplement   bool // this is the file that others refer to
	Name, Checksum string
}

// DebugSup returns the file's .debug_sup section, if it has one. The checksum is in hex.
func (f *File) DebugSup() (SupplementLink, bool) {
	s := f.Section(".debug_sup")
	if s == nil || s.Size > maxNotes {
		return SupplementLink{}, false
	}
	data, _ := f.Data(s) // the cursor fails on nothing
	c := cursor.New(s.Name, data, f.Order)
	c.Skip(2)
	link := SupplementLink{IsSupplement: c.U8() != 0, Name: c.CString(), Checksum: hex.EncodeToString(c.Bytes(c.ULEB()))}
	return link, c.Err() == nil
}
