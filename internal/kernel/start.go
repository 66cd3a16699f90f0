package kernel

import (
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
)

// OffsetInSymbol returns how far a location's Lookup address lies from the start of its function in the List.
func (k *Kernel) OffsetInSymbol(m *match.Module, location model.Location) (uint64, bool) {
	_, offset, ok := k.listedSymbol(m, location)
	return offset, ok
}
