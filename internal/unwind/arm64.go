package unwind

import (
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
)

// addressWidths are the sizes of virtual addresses that arm64 Linux can be built for, the usual ones first.
var addressWidths = [...]uint8{48, 39, 52, 47, 42, 36}

// StripSignature takes the pointer authentication code off an arm64 return address, and finds the call's mapping.
// Recordings do not say how many bits the code has, so it goes by which width lands in a mapping.
func (w *Walker) StripSignature(space Space, address uint64) (uint64, model.MappingID) {
	if w.AddressBits != 0 {
		plain := strip(address, w.AddressBits)
		if mapping := space.MappingAt(plain - 1); mapping != 0 {
			return plain, mapping
		}
	}
	for _, width := range addressWidths {
		plain := strip(address, width)
		if mapping := space.MappingAt(plain - 1); mapping != 0 {
			w.AddressBits = width
			return plain, mapping
		}
	}
	return address, 0
}

// strip fills the bits above an address with bit 55, which signing leaves alone.
func strip(address uint64, width uint8) uint64 {
	if address>>55&1 != 0 {
		return address | ^uint64(0)<<width
	}
	return address &^ (^uint64(0) << width)
}

// LeafCaller returns the frame that an arm64 frame-pointer chain lacks after its first, if it lacks one.
// A function that has not saved its link register has no frame record, so the chain skips its caller.
func (w *Walker) LeafCaller(space Space, pc, link uint64) (Frame, bool) {
	w.space, w.arch = space, ARM64
	plan := w.planFor(Frame{Address: pc, Mapping: space.MappingAt(pc)})
	if plan.end != goOn || plan.ReturnAddress.Kind != cfi.Unchanged || plan.ReturnAddress.Register != linkRegister {
		return Frame{}, false
	}
	address, mapping := w.StripSignature(space, link)
	return Frame{address, mapping, model.Return}, mapping != 0
}
