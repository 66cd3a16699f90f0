package trace

import (
	"cmp"
	"context"
	"fmt"

	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

const maxEvents = 256

// A recorder puts stacks into a recording.
type recorder struct {
	*model.Builder
	placer    *placer
	upTo      role  // the last role that makes samples
	openLine  int32 // the last line, if it has no ending
	events    map[string]uint16
	givens    map[printedName]uint32
	mapped    map[*procfs.Mapping]model.MappingID
	locations []model.LocationID
}

// A printedName is a Given with one call at most, which frames that read the same can share.
type printedName struct {
	call         model.Call
	offset, size uint64
	hasOffset    bool
}

func newRecorder(b *model.Builder, placer *placer) *recorder {
	return &recorder{
		Builder: b, placer: placer, events: map[string]uint16{}, givens: map[printedName]uint32{{}: 0}, mapped: map[*procfs.Mapping]model.MappingID{},
	}
}

func (r *recorder) addStack(ctx context.Context, s *stack) error {
	if s.role > r.upTo && s.role < lone {
		return nil
	}
	if len(r.Locations)+len(s.frames) > maxFrames {
		return errTooLong
	}
	places, err := r.placer.place(ctx, s)
	if err != nil {
		return err
	}
	r.locations = r.locations[:0]
	for first, i := 0, 0; i < len(s.frames); i++ {
		f := &s.frames[i]
		if f.Has(grammar.Inlined) && i+1 < len(s.frames) && i-first < maxInlined {
			continue
		}
		if s.role == listed && places[i] == nil && f.Address < 1<<32 {
			f.Module, f.ModuleOffset, f.Shape = model.ProgramPath, f.Address, f.Shape|grammar.HasModuleOffset
		}
		r.locations, first = append(r.locations, r.addFrame(f, s.frames[first:i], places[i])), i+1
	}
	switch {
	case s.role > r.upTo:
	case s.role == listed:
		for i := range r.locations {
			r.addSample(s, r.locations[i:i+1])
		}
	default:
		r.addSample(s, r.locations)
	}
	return nil
}

// maxInlined is how many calls at one address are kept together.
const maxInlined = 60

func (r *recorder) addSample(s *stack, locations []model.LocationID) {
	name := cmp.Or(s.event, "stacks")
	if _, known := r.events[name]; !known && len(r.Events) >= maxEvents {
		name = "other maps"
	}
	event, known := r.events[name]
	if !known {
		event = uint16(len(r.Events))
		r.events[name], r.Events = event, append(r.Events, model.Event{Name: name, Unit: "count"})
	}
	r.Samples.Append(model.Sample{
		Weight: s.weight, Stack: r.Stacks.Intern(locations, s.end), Thread: r.AddThread(s.thread), Event: event, CPU: s.cpu,
	})
}

// addFrame adds a frame's location, with the calls that the text says were inlined there. A process's memory map may have placed it.
func (r *recorder) addFrame(f *frame, inlined []frame, place *procfs.Mapping) model.LocationID {
	location := model.Location{Address: f.Address, Flags: f.flags, InputLine: f.line}
	if !f.hasAddress() {
		location.Flags |= model.NoAddress
	}
	switch {
	case f.inKernel():
		location.Mapping = r.kernelMapping(f)
	case place != nil:
		location.Mapping = r.listedMapping(place, f.BuildID)
	case f.Module != "" || f.BuildID != "":
		location.Mapping = r.userMapping(f)
		if f.Has(grammar.HasModuleOffset) && !f.hasAddress() {
			location.Address = f.ModuleOffset
		}
	}
	location.Given = r.addGiven(f, inlined)
	r.Locations = append(r.Locations, location)
	return model.LocationID(len(r.Locations) - 1)
}

func (f *frame) call() model.Call {
	return model.Call{Symbol: cmp.Or(f.Name, printed.Unknown), File: f.File, Line: f.Line}
}

func (r *recorder) addGiven(f *frame, inlined []frame) uint32 {
	if f.Name == "" && len(inlined) == 0 {
		return 0
	}
	name := printedName{call: f.call()}
	if f.Has(grammar.HasOffset) && printed.IsSymbol(f.Name) {
		name.offset, name.size, name.hasOffset = f.Offset, f.Size, true
	}
	if f.line == r.openLine && f.Module == "" && len(r.Locations) > 0 { // its size may have lost digits
		name.size = 0
	}
	if id, known := r.givens[name]; known && len(inlined) == 0 {
		return id
	}
	given := model.Given{Offset: name.offset, Size: name.size, HasOffset: name.hasOffset}
	if name.hasOffset {
		given.Symbol = f.Name
	}
	for i := range inlined {
		given.Calls = append(given.Calls, inlined[i].call())
	}
	if !name.hasOffset || f.File != "" || len(inlined) > 0 {
		given.Calls = append(given.Calls, name.call)
	}
	if r.Givens = append(r.Givens, given); len(inlined) == 0 {
		r.givens[name] = uint32(len(r.Givens) - 1)
	}
	return uint32(len(r.Givens) - 1)
}

func (r *recorder) kernelMapping(f *frame) model.MappingID {
	// The kernel names a module whenever a frame is in one, and it alone prints sizes without addresses.
	// bcc and bpftrace do not say, and a bare address may be anywhere.
	if f.Module == "" && f.Size == 0 {
		return 0
	}
	module := match.KernelModule(f.Module)
	module.BuildID = f.BuildID
	var mapping model.Mapping
	if f.Has(grammar.HasModuleOffset) && module.Kind == model.KernelModule && f.ModuleOffset <= f.Address {
		mapping.Start = f.Address - f.ModuleOffset
	}
	mapping.Module = r.AddModule(module)
	return r.AddMapping(mapping)
}

func (r *recorder) listedMapping(place *procfs.Mapping, buildID string) model.MappingID {
	if id, known := r.mapped[place]; known && buildID == "" {
		return id
	}
	module := match.UserModule(place.Path)
	module.Device, module.Inode, module.BuildID = place.Device, place.Inode, buildID
	mapping := model.Mapping{Start: place.Start, End: place.End, Offset: place.Offset, Module: r.AddModule(module)}
	if place.TextOnly {
		mapping.Virtual, mapping.From = true, model.TextSection
	}
	id := r.AddMapping(mapping)
	if buildID == "" {
		r.mapped[place] = id
	}
	return id
}

func (r *recorder) userMapping(f *frame) model.MappingID {
	module := match.UserModule(f.Module)
	switch f.Module {
	case "":
		module = model.Module{Path: fmt.Sprintf("[build %.8s]", f.BuildID)}
	case model.ProgramPath:
		module = model.Module{Path: model.ProgramPath}
	}
	module.BuildID = f.BuildID
	mapping := model.Mapping{Module: r.AddModule(module)}
	switch {
	case f.Has(grammar.HasExtent | grammar.FileOffset):
		mapping.Start, mapping.End, mapping.Offset = f.Base, f.End, f.ModuleOffset-(f.Address-f.Base)
	case f.Has(grammar.HasExtent):
		mapping.Start, mapping.End, mapping.Virtual, mapping.From = f.Base, f.End, true, model.CodeSegment
	case f.Has(grammar.FileOffset):
		mapping = printed.WholeFile(mapping.Module)
	case f.Has(grammar.HasModuleOffset) && (!f.hasAddress() || f.ModuleOffset <= f.Address):
		if mapping.Virtual = true; f.hasAddress() {
			mapping.Start = f.Address - f.ModuleOffset
		}
		if f.origin == fromImageStart {
			mapping.From = model.ImageStart
		}
	}
	return r.AddMapping(mapping)
}

// shareBuildIDs gives a module the build-id that other lines print for it, as an oops does in its trace but not in its RIP line.
// If they print several, nothing says which is meant.
func (r *recorder) shareBuildIDs() {
	const several = "several"
	ids := map[string]string{}
	for _, m := range r.Modules {
		if known := ids[m.Path]; m.BuildID != "" && known != "" && known != m.BuildID {
			ids[m.Path] = several
		} else if m.BuildID != "" {
			ids[m.Path] = m.BuildID
		}
	}
	for i := range r.Modules {
		if m := &r.Modules[i]; m.BuildID == "" && ids[m.Path] == several {
			m.Ambiguous = true
		} else if m.BuildID == "" {
			m.BuildID = ids[m.Path]
		}
	}
}

// markAmbiguous flags the modules of a path under which the memory maps show several files, as in containers or across an upgrade.
func (r *recorder) markAmbiguous() {
	var census match.Census
	counted := map[model.Module]bool{}
	for _, m := range r.Modules {
		if m.Path = m.FilePath(); m.Inode != 0 && !counted[m] {
			counted[m] = true
			census.Count(m, false)
		}
	}
	for i, m := range r.Modules {
		r.Modules[i].Ambiguous = m.Ambiguous || census.Ambiguous(m, 0)
	}
}
