package match

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A Binding ties one recording's locations to modules, and those to files. It fills in a profile as it goes.
type Binding struct {
	*Matcher
	Recording *model.Recording
	Profile   *model.Profile // its Places are indexed like the recording's Locations
	Modules   []*Module      // by id
	Uses      Uses

	byIdentity map[identity]*Module
	told       map[**catalog.File]bool // the lists of refused files whose uses are set
}

// A Module is a sampled module, with what has been found for it.
type Module struct {
	model.ModuleStatus
	ID model.ModuleID

	ELF    []*catalog.File // the files of its build
	Object *Object         // those files, opened
	Reason model.Reason    // why it has no Object
	List   *catalog.File   // the symbol list or JIT table that names it
	Base   uint64          // of a kernel module, if known

	member  *catalog.File // the library, if the module's path is a zip that holds it
	lead    *catalog.File // the file that was matched, which brought the others
	matched bool
}

// An identity makes copies of one build under one path one module, whatever their inodes.
type identity struct {
	path, buildID string
	kind          model.ModuleKind
	serial        uint64 // tells apart what nothing else does
}

const maxNotes = 8

// Note adds to what the module's status tells.
func (m *Module) Note(note finding.Finding) {
	if len(m.Notes) < maxNotes {
		m.Notes.Add(note)
	}
}

// A Use is what became of a dropped file.
type Use struct {
	Used, Failed bool
	Note         finding.Finding
}

// Uses has the fate of each file that was considered.
type Uses map[catalog.ID]Use

// Set records a file's fate, unless it is in use already.
func (u Uses) Set(f *catalog.File, use Use) {
	if !u[f.ID()].Used {
		u[f.ID()] = use
	}
}

// Failure is the use of a file that could not be read.
func Failure(err error) Use {
	return Use{Failed: true, Note: finding.Finding{Kind: finding.Failure, Text: err.Error()}}
}

// Bind starts the profile of the matcher's recording. It gets only the mappings and modules that are in use.
func Bind(ctx context.Context, matcher *Matcher) *Binding {
	recording := matcher.recording
	p := &model.Profile{
		Capture: recording.Capture, Name: matcher.File.Name,
		Mappings: make([]model.Mapping, 1), Places: make([]model.Place, len(recording.Locations)),
	}
	p.Warnings, p.Shifts = slices.Clip(p.Warnings), nil
	b := &Binding{Matcher: matcher, Recording: recording, Profile: p, Uses: Uses{}, byIdentity: map[identity]*Module{}, told: map[**catalog.File]bool{}}
	b.AddModule(model.Module{}, 0)

	bound := make([]model.MappingID, len(recording.Mappings))
	for id, location := range recording.Locations {
		if location.Mapping != 0 && bound[location.Mapping] == 0 {
			bound[location.Mapping] = b.addMapping(ctx, recording.Mappings[location.Mapping])
		}
		place, mapping := &p.Places[id], &p.Mappings[bound[location.Mapping]]
		*place = model.Place{
			Address: location.Address, Module: mapping.Module, Mapping: bound[location.Mapping], Flags: location.Flags,
			InputLine: location.InputLine,
		}
		if place.Mapping != 0 {
			if place.Offset = location.Address - mapping.Start; !b.Modules[place.Module].Kind.InKernel() {
				place.Offset += mapping.Offset
			}
		}
	}
	for key, shift := range recording.Shifts {
		if p.Shifts == nil {
			p.Shifts = make(model.Shifts, len(recording.Shifts))
		}
		key.Mapping = bound[key.Mapping]
		p.Shifts[key] = shift
	}
	b.addUnreachedModules()
	return b
}

func (b *Binding) addMapping(ctx context.Context, mapping model.Mapping) model.MappingID {
	var serial uint64
	if b.Recording.Modules[mapping.Module].Ambiguous {
		serial = uint64(mapping.Module)
	}
	recorded, mapping, member := b.resolve(ctx, mapping)
	m := b.AddModule(recorded, serial)
	if base := mapping.Start - min(mapping.Offset, mapping.Start); m.Kind == model.KernelModule && base != 0 {
		if m.Base != 0 && m.Base != base { // it was loaded again, or in another boot
			m = b.AddModule(recorded, base)
		}
		m.Base = base
	}
	m.member, mapping.Module = member, m.ID
	b.Profile.Mappings = append(b.Profile.Mappings, mapping)
	return model.MappingID(len(b.Profile.Mappings) - 1)
}

// addUnreachedModules lists all of a dump's files if a stack ends at a missing one, which hides which others it needs.
func (b *Binding) addUnreachedModules() {
	r := b.Recording
	for id := model.StackID(0); r.Kind == model.Dump && int(id) < r.Stacks.Len(); id++ {
		if r.Stacks.End(id) != model.MissingFile {
			continue
		}
		for _, m := range r.Modules[1:] {
			if m.Kind == model.UserFile && !m.Ambiguous {
				b.AddModule(m, 0)
			}
		}
		return
	}
}

// AddModule returns the one Module for a file. A serial other than 0 keeps it apart from others that look the same.
func (b *Binding) AddModule(m model.Module, serial uint64) *Module {
	key := identity{m.FilePath(), m.BuildID, m.Kind, serial}
	if b.byIdentity[key] == nil {
		added := &Module{ModuleStatus: model.ModuleStatus{Module: m}, ID: model.ModuleID(len(b.Modules)), Reason: model.NoMapping}
		b.Modules, b.byIdentity[key] = append(b.Modules, added), added
	}
	return b.byIdentity[key]
}

// Location returns a location as it is to be read, which may not be as the recording flagged it.
func (b *Binding) Location(id model.LocationID) model.Location {
	location := b.Recording.Locations[id]
	location.Flags = b.Profile.Places[id].Flags
	return location
}

// Given returns what the recording itself says about a location.
func (b *Binding) Given(id model.LocationID) *model.Given {
	return &b.Recording.Givens[b.Recording.Locations[id].Given]
}

// Open finds the files of the modules that have not been matched yet, unpacks them together, and opens them.
// It fails only if it is cancelled.
func (b *Binding) Open(ctx context.Context, modules ...*Module) error {
	modules = slices.DeleteFunc(slices.Clone(modules), func(m *Module) bool { return m.matched || m.ID == 0 })
	var needed []*catalog.File
	for _, m := range modules {
		found := b.match(ctx, m.Module, m.member)
		m.matched, m.ELF, m.Match, m.Reason = true, found.files, found.how, found.reason
		m.lead = found.lead
		if b.tell(m, found); m.Match == model.ByName || m.Match == model.ByUser {
			b.addEvidence(ctx, m)
		}
		needed = append(needed, m.ELF...)
	}
	_ = b.Library.catalog.Prepare(ctx, needed) // a failure shows when the file is opened
	for _, m := range modules {
		if len(m.ELF) == 0 || ctx.Err() != nil {
			continue
		}
		var err error
		if m.Object, err = b.Library.Object(ctx, m.ELF); err != nil {
			b.Withdraw(m, model.NoFile, finding.Finding{Kind: finding.Unopenable, Text: err.Error()})
		}
	}
	return ctx.Err()
}

// tell says why files were refused for a module.
func (b *Binding) tell(m *Module, found verdict) {
	for _, r := range found.refused {
		for _, f := range r.files[:min(len(r.files), maxNotes)] {
			m.Note(r.of(f))
		}
		for i := 0; i < len(r.files) && !b.told[&r.files[0]]; i++ {
			b.Uses.Set(r.files[i], Use{Note: r.of(r.files[i])})
		}
		b.told[&r.files[0]] = true
	}
	const maxWarnings = 32
	if at := slices.IndexFunc(m.Notes, func(f finding.Finding) bool { return f.Kind == finding.Contradicted }); at >= 0 &&
		found.reason == model.BuildIDMismatch && len(b.Profile.Warnings) < maxWarnings {
		b.Profile.Warnings.Add(m.Notes[at])
	}
}

// addEvidence says how well an unverified file fits. Only one that the user chose can be in use and not fit.
func (b *Binding) addEvidence(ctx context.Context, m *Module) {
	t := b.weigh(ctx, m.Module, m.lead)
	if m.Evidence = t.evidence(); t.contradicts() {
		b.Contradict(m)
	}
}

// Contradict withdraws the files that a module's Evidence speaks against. If the user chose them, it only warns.
func (b *Binding) Contradict(m *Module) {
	if m.Match != model.ByUser {
		b.Withdraw(m, model.BuildIDMismatch, against(finding.Contradicted, m.Evidence, m.ELF[0].Name, m.Name()))
		return
	}
	warning := against(finding.AssignedContradicted, m.Evidence, m.ELF[0].Name, m.Name())
	if !m.Notes.Has(warning.Kind) {
		m.Note(warning)
		b.Profile.Warnings.Add(warning)
	}
}

// Withdraw takes back a module's files after they have proved unreadable, which is NoFile, or wrong.
func (b *Binding) Withdraw(m *Module, reason model.Reason, why finding.Finding) {
	for _, f := range m.ELF {
		b.Uses.Set(f, Use{Failed: reason == model.NoFile, Note: why})
	}
	m.ELF, m.Object, m.Match, m.Evidence, m.Reason = nil, nil, model.Unmatched, model.Evidence{}, reason
	m.Note(why)
	b.Profile.Warnings = append(b.Profile.Warnings, why)
}
