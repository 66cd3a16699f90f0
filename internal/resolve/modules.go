package resolve

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/resolve/match"
	"github.com/symdrop/symdrop/internal/symbols/demangle"
)

// A module is a sampled module, with what has been found for it.
type module struct {
	model.ModuleStatus
	id        model.ModuleID
	locations []model.LocationID

	member  *catalog.File // the library, if the module's path is a zip that holds it
	matched bool
	files   []*catalog.File
	object  *match.Object
	reason  model.Reason // why it has no object

	list     *catalog.File // the symbol list or JIT table that names it
	base     uint64        // of a kernel module, if known
	hasGiven bool          // the recording itself names some of its frames
	hasLines bool
	unnamed  bool // some of its frames have no name

	offsetPrefix string                      // of the names of those
	demangled    map[string]string           // by symbol
	functions    map[string]model.FunctionID // by symbol
}

// readable demangles a symbol once.
func (m *module) readable(symbol string) string {
	if !strings.HasPrefix(symbol, "_Z") && !strings.HasPrefix(symbol, "_R") {
		return demangle.Name(symbol) // quick, since few such names are mangled
	}
	name, known := m.demangled[symbol]
	if !known {
		if m.demangled == nil {
			m.demangled = map[string]string{}
		}
		name = demangle.Name(symbol)
		m.demangled[symbol] = name
	}
	return name
}

func (m *module) notef(format string, args ...any) {
	const mostNotes = 8
	if note := fmt.Sprintf(format, args...); len(m.Notes) < mostNotes && !slices.Contains(m.Notes, note) {
		m.Notes = append(m.Notes, note)
	}
}

// A moduleList holds each distinct module once. Copies of one build under one path are one module, whatever their inodes.
type moduleList struct {
	list  []*module
	byKey map[moduleIdentity]*module
}

type moduleIdentity struct {
	path, buildID string
	kind          model.ModuleKind
	serial        uint64 // tells apart what nothing else does
}

func (l *moduleList) add(m model.Module, serial uint64) *module {
	key := moduleIdentity{strings.TrimSuffix(m.Path, " (deleted)"), m.BuildID, m.Kind, serial}
	if l.byKey[key] == nil {
		if l.byKey == nil {
			l.byKey = map[moduleIdentity]*module{}
		}
		added := &module{ModuleStatus: model.ModuleStatus{Module: m}, id: model.ModuleID(len(l.list)), reason: model.NoMapping}
		l.list, l.byKey[key] = append(l.list, added), added
	}
	return l.byKey[key]
}

// A placedMapping is a mapping of the recording as the profile has it.
type placedMapping struct {
	id     model.MappingID
	module *module
}

// placeInMappings starts each place from its location. The profile gets only the mappings and modules that are in use.
func (r *resolver) placeInMappings(ctx context.Context) {
	mappings := make([]placedMapping, len(r.recording.Mappings))
	mappings[0] = placedMapping{0, r.modules.list[0]}
	for id, location := range r.recording.Locations {
		placed := mappings[location.Mapping]
		if placed.module == nil {
			placed = r.placeMapping(ctx, r.recording.Mappings[location.Mapping])
			mappings[location.Mapping] = placed
		}
		place := &r.profile.Places[id]
		*place = model.Place{
			Address: location.Address, Module: placed.module.id, Mapping: placed.id, Flags: location.Flags,
			InputLine: int32(r.recording.Givens[location.Given].InputLine),
		}
		if m := r.profile.Mappings[placed.id]; placed.id != 0 {
			if place.Offset = location.Address - m.Start; !placed.module.Kind.InKernel() {
				place.Offset += m.Offset
			}
		}
	}
	r.profile.Shifts = nil
	for key, shift := range r.recording.Shifts {
		if r.profile.Shifts == nil {
			r.profile.Shifts = make(model.Shifts, len(r.recording.Shifts))
		}
		key.Mapping = mappings[key.Mapping].id
		r.profile.Shifts[key] = shift
	}
	// A stack that ends at a missing file hides which others it needs, so a dump lists them all.
	for id := range model.StackID(r.recording.Stacks.Len()) {
		if r.recording.Kind == model.Dump && r.recording.Stacks.End(id) == model.MissingFile {
			for _, m := range r.recording.Modules[1:] {
				if m.Kind == model.UserFile && !m.Ambiguous {
					r.modules.add(m, 0)
				}
			}
			break
		}
	}
}

func (r *resolver) placeMapping(ctx context.Context, mapping model.Mapping) placedMapping {
	recorded := r.recording.Modules[mapping.Module]
	var serial uint64
	if recorded.Ambiguous {
		serial = uint64(mapping.Module)
	}
	member, start, rivalled := r.library.Member(ctx, recorded, mapping.Offset)
	if member != nil {
		recorded.Path += "!" + strings.TrimPrefix(member.Name, member.Parent.Name)
		recorded.Ambiguous = recorded.Ambiguous || rivalled && recorded.BuildID == ""
		mapping.Offset -= start
	}
	m := r.modules.add(recorded, serial)
	if base := mapping.Start - min(mapping.Offset, mapping.Start); m.Kind == model.KernelModule && base != 0 {
		if m.base != 0 && m.base != base { // it was loaded again, or in another boot
			m = r.modules.add(recorded, base)
		}
		m.base = base
	}
	m.member, mapping.Module = member, m.id
	r.profile.Mappings = append(r.profile.Mappings, mapping)
	return placedMapping{model.MappingID(len(r.profile.Mappings) - 1), m}
}
