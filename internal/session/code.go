package session

import (
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
)

// Code returns the machine code that holds a place, or nil, and the place's address there.
// A kernel's dump stands in for files that lack the code.
func (r *Result) Code(id model.LocationID) (code.Image, uint64) {
	place := &r.Profile.Places[id]
	recorded := model.Location{Address: place.Address, Flags: place.Flags}.Lookup()
	image, address := r.Result.Code(id)
	if image == nil && place.Flags&model.TailCall != 0 {
		image, address = r.codeBeside(place.Mapping, recorded)
	}
	if r.Dump == nil || place.Flags&model.NoAddress != 0 || image != nil && image.ReadAt(address, 1) != nil {
		return image, address
	}
	if loaded := r.Dump.Code(); loaded != nil && loaded.ReadAt(recorded, 1) != nil {
		return loaded, recorded
	}
	return image, address
}

// codeBeside places an address that naming never saw, by another of its mapping.
func (r *Result) codeBeside(mapping model.MappingID, recorded uint64) (code.Image, uint64) {
	for id, other := range r.Profile.Places {
		if other.Mapping != mapping || other.Flags&model.NoAddress != 0 {
			continue
		}
		if files, linked, ok := r.Locate(model.LocationID(id)); ok {
			return files, linked + recorded - model.Location{Address: other.Address, Flags: other.Flags}.Lookup()
		}
	}
	return nil, 0
}
