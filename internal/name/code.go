package name

import (
	"slices"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/symbols/jit"
)

// A jitAddress is where a place lies in a JIT table.
type jitAddress struct {
	table   *jit.Table
	address uint64
}

// HasFiles is false for a saved report, which has only a Profile.
func (r *Result) HasFiles() bool {
	return r.objects != nil || slices.ContainsFunc(r.parts, (*Result).HasFiles)
}

// Code returns the machine code that holds a place, or nil, and the place's address there.
// For a return address, that is one byte back.
func (r *Result) Code(place model.LocationID) (code.Image, uint64) {
	if r.parts != nil {
		return r.parts[r.origins[place].Part].Code(r.origins[place].Place)
	}
	if generated := int(place) - len(r.linked); generated >= 0 && generated < len(r.generated) {
		return r.generated[generated].table.Code(r.generated[generated].address)
	}
	if files, address, ok := r.Locate(place); ok {
		return files, address
	}
	return nil, 0
}
