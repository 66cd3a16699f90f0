// Package elfcoretest builds the parts that core dumps and kernel dumps have in common, for tests.
package elfcoretest

import (
	"debug/elf"
	"errors"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

// A Status is the state of a thread or a processor.
type Status struct {
	TID, Signal      uint64
	PC, SP, FP, Link uint64
}

// Note encodes an NT_PRSTATUS note.
func (s Status) Note(machine elf.Machine) []byte {
	words := make([]uint64, 14+28)
	if machine == elf.EM_AARCH64 {
		words = make([]uint64, 14+35)
		words[14+29], words[14+30], words[14+31], words[14+32] = s.FP, s.Link, s.SP, s.PC
	} else {
		words[14+4], words[14+16], words[14+19] = s.FP, s.PC, s.SP
	}
	words[1], words[4] = s.Signal<<32, s.TID
	return Note(uint32(elf.NT_PRSTATUS), unwindtest.Words(words...))
}

// Note encodes one of the kernel's own notes.
func Note(kind uint32, desc []byte) []byte { return elftest.Note(cursor.Little, "CORE", kind, desc) }

// A Disk is a file that is Length bytes long: Data, and then zeros. It counts what is read, and fails past Good bytes if that is set.
type Disk struct {
	Data         []byte
	Length, Good int64
	Read         int64
}

// Size implements source.Source.
func (d *Disk) Size() int64 { return max(d.Length, int64(len(d.Data))) }

// ReadAt implements source.Source.
func (d *Disk) ReadAt(p []byte, offset int64) (int, error) {
	if d.Good > 0 && offset+int64(len(p)) > d.Good {
		return 0, errors.New("the disk failed")
	}
	d.Read += int64(len(p))
	clear(p)
	copy(p, d.Data[min(offset, int64(len(d.Data))):])
	return len(p), nil
}
