// Package elfcore holds what core dumps and kernel dumps have in common: ELF notes, saved registers, and memory stored in pieces.
package elfcore

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/unwind"
)

// maxNotes is enough for the registers of some 20,000 threads on a processor with the widest vector registers.
const maxNotes = 256 << 20

// IsCore reports whether a file starts like an ELF dump, of a process or of a kernel.
func IsCore(head []byte) bool {
	const typeAt = 16
	return len(head) >= typeAt+2 && string(head[:4]) == elf.ELFMAG && elf.Type(orderOf(head).Uint16(head[typeAt:])) == elf.ET_CORE
}

// IsKernel reports whether an ELF dump is a kernel's. Only those have physical addresses, or start in the kernel's half.
func IsKernel(head []byte) bool {
	if !IsCore(head) || elf.Class(head[elf.EI_CLASS]) != elf.ELFCLASS64 {
		return false
	}
	c := cursor.New("ELF header", head, orderOf(head))
	c.MoveTo(32)
	table := c.U64()
	c.MoveTo(56)
	count := c.U16()
	c.MoveTo(table)
	for first := true; count > 0 && c.Err() == nil; count-- {
		header := c.Sub(56)
		if elf.ProgType(header.U32()) != elf.PT_LOAD {
			continue
		}
		header.Skip(12)
		if virtual, physical := header.U64(), header.U64(); physical != 0 || first && int64(virtual) < 0 {
			return true
		}
		first = false
	}
	return false
}

func orderOf(head []byte) cursor.Order { return elf.Data(head[elf.EI_DATA]) == elf.ELFDATA2MSB }

// A File is an ELF dump.
type File struct {
	*elffile.File
	Arch  *unwind.Arch
	Notes []elffile.Note
	Cut   bool // the file ends before its last segment does
}

// Open reads a dump's headers and notes.
func Open(src source.Source) (*File, error) {
	headers, err := elffile.Open(src)
	if err != nil {
		return nil, err
	}
	f := &File{File: headers, Arch: unwind.ArchOf(headers.Machine)}
	if f.Arch == nil || f.Arch == unwind.I386 || !f.Is64 || f.Order != cursor.Little {
		return nil, fmt.Errorf("it is a dump for %s; only those for 64-bit little-endian x86 and arm can be read", f.Machine)
	}
	size, room := uint64(src.Size()), min(uint64(src.Size()), maxNotes)
	for _, segment := range f.Segments {
		f.Cut = f.Cut || segment.FileSize > 0 && (segment.Offset > size || segment.FileSize > size-segment.Offset)
		if segment.Type == elf.PT_NOTE {
			notes, read, err := ReadNotes(src, segment.Offset, min(segment.FileSize, room))
			if err != nil {
				return nil, err
			}
			f.Notes, room = append(f.Notes, notes...), room-read
		}
	}
	return f, nil
}

// ReadNotes returns the whole notes in as much of a range as the file has, and how much that is.
func ReadNotes(src source.Source, offset, size uint64) (notes []elffile.Note, read uint64, err error) {
	offset = min(offset, uint64(src.Size()))
	data, err := source.Read(src, offset, min(size, uint64(src.Size())-offset, maxNotes))
	for note := range elffile.Notes(data, cursor.Little, 4) {
		if note.Name != "" {
			notes = append(notes, note)
		}
	}
	return notes, uint64(len(data)), err
}

// A Status is an NT_PRSTATUS note: one thread or one processor.
type Status struct {
	TID       int32
	Signal    int
	Registers unwind.Registers
	Notes     []elffile.Note // this one, and those up to the next thread's
}

// StatusSize is how much of an NT_PRSTATUS note ParseStatus looks at, at most.
const StatusSize = registersAt + 33*8

const signalAt, pidAt, registersAt = 12, 32, 112

// ParseStatus reads the contents of an NT_PRSTATUS note.
func ParseStatus(arch *unwind.Arch, desc []byte) (Status, bool) {
	if len(desc) < registersAt {
		return Status{}, false
	}
	return Status{
		TID:       int32(cursor.Little.Uint32(desc[pidAt:])),
		Signal:    int(cursor.Little.Uint16(desc[signalAt:])),
		Registers: arch.FromDump(desc[registersAt:]),
	}, true
}

// Statuses returns the threads or processors among a dump's notes, or an error if it has none.
func Statuses(arch *unwind.Arch, notes []elffile.Note, cut bool) ([]Status, error) {
	var all []Status
	end := len(notes)
	for i, note := range slices.Backward(notes) {
		if note.Name == "CORE" && elf.NType(note.Type) == elf.NT_PRSTATUS {
			if status, ok := ParseStatus(arch, note.Desc); ok {
				status.Notes = notes[i:end]
				all = append(all, status)
			}
			end = i
		}
	}
	slices.Reverse(all)
	switch {
	case len(all) > 0:
		return all, nil
	case cut:
		return nil, fmt.Errorf("%w, before any saved registers", source.ErrCut)
	}
	return nil, errors.New("it holds no saved registers, so it has no stacks")
}

// ErrAbsent is returned for memory that was left out of a dump.
var ErrAbsent = errors.New("the dump does not hold that memory")

// Watched is a dump's file. A walk takes any failed read for missing memory, so this keeps a real failure for the reader to return.
type Watched struct {
	source.Source
	Failure error
}

// Stream implements source.Streamer.
func (w *Watched) Stream(offset, length int64) io.ReadCloser {
	return source.Stream(w.Source, offset, length)
}

// ReadAt implements io.ReaderAt.
func (w *Watched) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.Source.ReadAt(p, offset)
	if n < len(p) && offset >= 0 && int64(n) < w.Size()-offset {
		w.Failure = cmp.Or(w.Failure, err)
	}
	return n, err
}
