package object

import (
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
)

// Arch returns the instruction set.
func (o *Object) Arch() code.Arch {
	if o.WordSize() != 8 {
		return code.Unsupported
	}
	return code.ForMachine(o.Machine())
}

// FunctionAt returns the function that holds an address: by its symbol, or in stripped code by its entry in .eh_frame.
func (o *Object) FunctionAt(virtual uint64) (code.Function, bool) {
	symbol, named := o.SymbolAt(virtual)
	if named && symbol.Size > 1 { // a label in .dynsym has only its first byte
		return code.Function{Symbol: symbol.Name, Start: symbol.Address, Size: symbol.Size}, true
	}
	if start, size, ok := o.frames().Bounds(virtual); ok && o.InCode(virtual) {
		return code.Function{Start: start, Size: size}, true
	}
	return code.Function{Symbol: symbol.Name, Start: symbol.Address, Size: symbol.Size}, named
}

func (o *Object) loadEHFrame() *cfi.Table {
	section := func(name string) cfi.Section {
		data, address, _ := o.Section(name)
		return cfi.Section{Data: data, Address: address}
	}
	return cfi.EHFrame(section(".eh_frame"), section(".eh_frame_hdr"), cfi.Layout{Order: o.Order(), WordSize: o.WordSize()})
}
