package model

import (
	"slices"

	"github.com/symdrop/symdrop/internal/base/intern"
)

// A Builder makes a Recording. Its methods return the existing id for something added twice.
// Everything else, such as Facts, Samples and Stacks, is set on the Recording directly.
type Builder struct {
	*Recording
	modules   map[Module]ModuleID
	mappings  map[Mapping]MappingID
	threads   map[Thread]uint32
	locations intern.Pairs
}

// NewBuilder starts an empty recording.
func NewBuilder(format string, kind Kind) *Builder {
	return &Builder{
		Recording: &Recording{
			Capture:  Capture{Format: format, Kind: kind, LabelSets: make([][]Label, 1)},
			Modules:  make([]Module, 1),
			Mappings: make([]Mapping, 1),
			Givens:   make([]Given, 1),
		},
		modules:  map[Module]ModuleID{},
		mappings: map[Mapping]MappingID{},
		threads:  map[Thread]uint32{},
	}
}

// Extend starts from a copy of a recording. Its modules, mappings, locations and warnings may be changed; the rest is shared.
func Extend(r *Recording) *Builder {
	b := &Builder{Recording: new(*r), modules: map[Module]ModuleID{}, mappings: map[Mapping]MappingID{}}
	b.Modules, b.Mappings, b.Locations, b.Warnings = slices.Clone(r.Modules), slices.Clone(r.Mappings), slices.Clone(r.Locations), slices.Clone(r.Warnings)
	return b
}

// AddModule adds a module.
func (b *Builder) AddModule(m Module) ModuleID { return intern.Value(b.modules, &b.Modules, m) }

// AddMapping adds a mapping.
func (b *Builder) AddMapping(m Mapping) MappingID { return intern.Value(b.mappings, &b.Mappings, m) }

// AddThread adds a thread.
func (b *Builder) AddThread(t Thread) uint32 { return intern.Value(b.threads, &b.Threads, t) }

// ReserveLocations makes room for n locations.
func (b *Builder) ReserveLocations(n int) {
	b.Locations = slices.Grow(b.Locations, n)
	b.locations.Reserve(n)
}

// AddLocation adds a bare address.
func (b *Builder) AddLocation(address uint64, mapping MappingID, flags Flags) LocationID {
	id, isNew := b.locations.Intern(address, locationKey(mapping, flags), uint32(len(b.Locations)))
	if isNew {
		if len(b.Locations) == cap(b.Locations) { // append alone grows large slices by a quarter at a time
			b.Locations = slices.Grow(b.Locations, len(b.Locations))
		}
		b.Locations = append(b.Locations, Location{Address: address, Mapping: mapping, Flags: flags})
	}
	return LocationID(id)
}

func locationKey(mapping MappingID, flags Flags) uint64 { return uint64(mapping)<<8 | uint64(flags) }

// AddLocations appends the ids of many bare addresses, faster than AddLocation would give them.
func (b *Builder) AddLocations(ids []LocationID, locations []Location) []LocationID {
	var keys [128][2]uint64
	for group := range slices.Chunk(locations, len(keys)) {
		for i, l := range group {
			keys[i] = [2]uint64{l.Address, locationKey(l.Mapping, l.Flags)}
		}
		b.locations.Fetch(keys[:len(group)])
		for _, l := range group {
			ids = append(ids, b.AddLocation(l.Address, l.Mapping, l.Flags))
		}
	}
	return ids
}

// AddGiven adds a location of which the recording says more than its address. It always makes a new one.
func (b *Builder) AddGiven(location Location, given Given) LocationID {
	location.Given = uint32(len(b.Givens))
	b.Givens = append(b.Givens, given)
	b.Locations = append(b.Locations, location)
	return LocationID(len(b.Locations) - 1)
}
