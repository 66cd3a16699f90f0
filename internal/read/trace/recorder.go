package trace

import (
	"cmp"
	"context"
	"fmt"

	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

const maxEvents = 256

// A recorder puts stacks into a recording.
type recorder struct {
	*model.Builder
	placer    *placer
	events    map[string]uint16
	locations []model.LocationID
}

func newRecorder(b *model.Builder, placer *placer) *recorder {
	return &recorder{Builder: b, placer: placer, events: map[string]uint16{}}
}

func (r *recorder) addStack(ctx context.Context, s *stack) error {
	places, err := r.placer.place(ctx, s)
	if err != nil {
		return err
	}
	r.locations = r.locations[:0]
	for i, f := range s.frames {
		if s.shape == listed && places[i] == nil && f.address < 1<<32 {
			f.module, f.moduleOffset, f.offsetKind = model.ProgramPath, f.address, fromLoadBias
		}
		r.locations = append(r.locations, r.addFrame(f, places[i]))
	}
	switch s.shape {
	case mention:
	case listed:
		for i := range r.locations {
			r.addSample(s, r.locations[i:i+1])
		}
	default:
		r.addSample(s, r.locations)
	}
	return nil
}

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

// addFrame adds a frame's location. A process's memory map may have placed it.
func (r *recorder) addFrame(f frame, place *procfs.Mapping) model.LocationID {
	location := model.Location{Address: f.address, Flags: f.flags}
	switch {
	case f.inKernel():
		location.Mapping = r.kernelMapping(f)
	case place != nil:
		module := match.UserModule(place.Path)
		module.Device, module.Inode = place.Device, place.Inode
		location.Mapping = r.AddMapping(model.Mapping{Start: place.Start, End: place.End, Offset: place.Offset, Module: r.AddModule(module)})
	case f.module != "" || f.buildID != "":
		location.Mapping = r.userMapping(f)
		if !f.hasAddress() && f.offsetKind != noOffset {
			location.Address = f.moduleOffset
		}
	}

	given := model.Given{InputLine: f.line}
	if f.hasOffset && printed.IsSymbol(f.name) && (f.inKernel() || location.Mapping != 0) {
		given.Symbol, given.Offset, given.Size, given.HasOffset = f.name, f.offset, f.size, true
	}
	if f.name != "" && (given.Symbol == "" || f.file != "") {
		given.Calls = []model.Call{{Symbol: f.name, File: f.file, Line: f.fileLine}}
	}
	return r.AddGiven(location, given)
}

func (r *recorder) kernelMapping(f frame) model.MappingID {
	// The kernel names a module whenever a frame is in one, and it alone prints sizes without addresses.
	// bcc and bpftrace do not say, and a bare address may be anywhere.
	if f.module == "" && f.size == 0 {
		return 0
	}
	module := match.KernelModule(f.module)
	module.BuildID = f.buildID
	var mapping model.Mapping
	if f.offsetKind == fromLoadBias && module.Kind == model.KernelModule && f.moduleOffset <= f.address {
		mapping.Start = f.address - f.moduleOffset
	}
	mapping.Module = r.AddModule(module)
	return r.AddMapping(mapping)
}

func (r *recorder) userMapping(f frame) model.MappingID {
	module := match.UserModule(f.module)
	switch f.module {
	case "":
		module = model.Module{Path: fmt.Sprintf("[build %.8s]", f.buildID)}
	case model.ProgramPath:
		module = model.Module{Path: model.ProgramPath}
	}
	module.BuildID = f.buildID
	mapping := model.Mapping{Module: r.AddModule(module)}
	switch {
	case f.offsetKind == fromFileStart:
		mapping = printed.WholeFile(mapping.Module)
	case f.offsetKind == fromLoadBias && !f.hasAddress():
		mapping.Virtual = true
	case f.offsetKind == fromLoadBias && f.moduleOffset <= f.address:
		mapping.Start, mapping.Virtual = f.address-f.moduleOffset, true
	}
	return r.AddMapping(mapping)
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
		r.Modules[i].Ambiguous = census.Ambiguous(m, 0)
	}
}
