package resolve

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/resolve/match"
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
func (r *resolver) placeInMappings() {
	r.mappings[0] = placedMapping{0, r.modules.list[0]}
	for id, location := range r.recording.Locations {
		placed, ok := r.mappings[location.Mapping]
		if !ok {
			placed = r.placeMapping(r.recording.Mappings[location.Mapping])
			r.mappings[location.Mapping] = placed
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
}

func (r *resolver) placeMapping(mapping model.Mapping) placedMapping {
	recorded := r.recording.Modules[mapping.Module]
	var serial uint64
	if recorded.Ambiguous {
		serial = uint64(mapping.Module)
	}
	member, start := r.library.Member(recorded, mapping.Offset)
	if member != nil {
		recorded.Path += "!" + strings.TrimPrefix(member.Name, member.Parent.Name)
		mapping.Offset -= start
	}
	m := r.modules.add(recorded, serial)
	m.member, mapping.Module = member, m.id
	if m.Kind == model.KernelModule && m.base == 0 {
		m.base = mapping.Start - min(mapping.Offset, mapping.Start)
	}
	r.profile.Mappings = append(r.profile.Mappings, mapping)
	return placedMapping{model.MappingID(len(r.profile.Mappings) - 1), m}
}

// A Matcher finds the files of one recording's modules, for naming and for unwinding alike.
type Matcher struct {
	library *match.Library
	facts   model.Facts
	assign  map[string]string
	folders map[string]string // for each name without a build-id, its path, or "" if it has several
}

// NewMatcher returns a matcher for a recording, which is nil while it is first being read.
func NewMatcher(library *match.Library, recording *model.Recording, choices Choices) *Matcher {
	m := &Matcher{library: library, assign: choices.Assign, folders: map[string]string{}}
	if recording == nil {
		return m
	}
	m.facts = recording.Facts
	sampled := make([]bool, len(recording.Modules))
	for _, location := range recording.Locations {
		sampled[recording.Mappings[location.Mapping].Module] = true
	}
	for id, module := range recording.Modules {
		if !sampled[id] || module.BuildID != "" || module.Kind != model.UserFile {
			continue
		}
		// Distributions have merged /lib into /usr/lib, so those two are one folder.
		folder := strings.TrimPrefix(path.Dir(module.Path), "/usr") + "/"
		if known, seen := m.folders[module.Name()]; seen && known != folder {
			folder = ""
		}
		m.folders[module.Name()] = folder
	}
	return m
}

// Files returns the files that match a module.
func (m *Matcher) Files(ctx context.Context, module model.Module) []*catalog.File {
	return m.match(ctx, module, nil).Files
}

func (m *Matcher) match(ctx context.Context, module model.Module, member *catalog.File) match.Result {
	switch ext := path.Ext(module.Name()); {
	case module.Kind == model.Anonymous || module.Kind == model.KernelCode:
		return match.Result{Reason: model.NoFile}
	case member == nil && (ext == ".apk" || ext == ".zip" || ext == ".jar"): // the offsets are the zip's, not the library's
		return match.Result{Reason: model.NoFile}
	}
	folder, seen := m.folders[module.Name()]
	request := match.Request{
		Module: module, Machine: m.facts.Arch, Release: m.facts.KernelRelease, Assigned: m.assigned(module), Rivalled: seen && folder == "",
	}
	if member == nil || request.Assigned != "" {
		return m.library.Match(ctx, request)
	}
	request.Assigned = member.Name
	result := m.library.Match(ctx, request)
	if result.How == model.ByUser {
		result.How = model.ByName
	}
	return result
}

// assigned returns the file that the user chose for a module. An ambiguous one must be named by its key.
func (m *Matcher) assigned(module model.Module) string {
	if file, ok := m.assign[keyOf(module)]; ok || module.Ambiguous {
		return file
	}
	return m.assign[module.Name()]
}

// keyOf returns a module's name in an assignment. It does not depend on what else was sampled or dropped.
func keyOf(m model.Module) string {
	if m.Ambiguous && m.Inode != 0 {
		return fmt.Sprintf("%s@%d:%d:%d", m.Path, m.Device>>32, uint32(m.Device), m.Inode)
	}
	return m.Path
}
