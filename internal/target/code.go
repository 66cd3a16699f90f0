package target

import (
	"context"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
)

// loadedCode is a kernel's code as its dump holds it, named by the dump's own symbols.
type loadedCode struct{ dump *Dump }

// Code returns the machine code that is in a kernel's dump, or nil for a process, whose core leaves it out.
func (d *Dump) Code() code.Image {
	if d.Function == nil || d.Arch == nil {
		return nil
	}
	return loadedCode{d}
}

func (c loadedCode) AsItRan() {}

func (c loadedCode) Arch() code.Arch { return code.ForName(c.dump.Arch.Name) }

func (c loadedCode) FunctionAt(address uint64) (code.Function, bool) {
	name, start, size := c.dump.Function(address)
	return code.Function{Symbol: name, Start: start, Size: size}, name != "" && address-start < size
}

func (c loadedCode) ReadAt(address uint64, n int) []byte {
	if bytes := make([]byte, n); c.dump.Memory.Read(bytes, address) {
		return bytes
	}
	return nil
}

func (c loadedCode) Lookup(_ context.Context, addresses []uint64) ([][]model.Call, error) {
	return make([][]model.Call, len(addresses)), nil
}

func (c loadedCode) References(instructions []code.Instruction) []code.Reference {
	references := make([]code.Reference, len(instructions))
	for n, i := range instructions {
		if !i.Direct {
			continue
		}
		if f, ok := c.FunctionAt(i.Target); ok {
			references[n] = code.Reference{Symbol: f.Symbol, Offset: int64(i.Target - f.Start)}
		}
	}
	return references
}
