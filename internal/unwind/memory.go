package unwind

import (
	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
)

// Memory is what a recording or a dump kept of an address space.
type Memory interface {
	// Load reads a little-endian number of 4 or 8 bytes.
	Load(address uint64, size int) (uint64, bool)
}

// A StackCopy is the top of a stack, as perf copies it into a sample.
type StackCopy struct {
	Start uint64 // the stack pointer
	Data  []byte
}

// Load implements Memory.
func (s *StackCopy) Load(address uint64, size int) (uint64, bool) {
	offset := address - s.Start
	if offset >= uint64(len(s.Data)) || len(s.Data)-int(offset) < size {
		return 0, false
	}
	if size == 4 {
		return uint64(cursor.Little.Uint32(s.Data[offset:])), true
	}
	return cursor.Little.Uint64(s.Data[offset:]), true
}

// A Space says what code an address space held.
type Space interface {
	// MappingAt returns the executable mapping that holds an address, or 0. It is called for every frame.
	MappingAt(address uint64) model.MappingID
	// Code describes a mapping. It is called once for each new address in it, and its answer must not change.
	Code(model.MappingID) Code
}

// Code is a mapping and what is known about its contents.
type Code struct {
	Mapping model.Mapping
	Kind    model.ModuleKind
	Tables  *Tables // nil if there is no file for it
	// Function searches the symbols that a dump itself holds. It is nil if it holds none, or if a file was given.
	Function func(address uint64) (name string, start, size uint64)
}
