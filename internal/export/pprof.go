package export

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

func writePprof(ctx context.Context, out *output, r request) error {
	p, err := narrow(ctx, r.Selection, r.Query.Event == "")
	if err != nil {
		return err
	}
	b := &pprofBuilder{
		p: p, names: fullNames(p), twins: twinModules(p),
		out:       &profile.Profile{TimeNanos: p.Facts.StartTime, DurationNanos: p.Facts.Duration, Comments: comments(p)},
		locations: make([]*profile.Location, len(p.Places)),
		mappings:  map[mappingKey]*profile.Mapping{},
		functions: map[functionKey]*profile.Function{},
		labelled:  map[[2]uint32]*profile.Sample{},
	}
	if err := b.addSamples(ctx); err != nil {
		return err
	}
	b.putProgramFirst()
	// The library's own Write takes the default level, which is several times slower.
	compressor, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
	if err != nil {
		return err
	}
	return cmp.Or(b.out.WriteUncompressed(compressor), compressor.Close())
}

type pprofBuilder struct {
	p     *model.Profile
	names []string
	twins []bool
	out   *profile.Profile

	locations []*profile.Location
	cutRoot   *profile.Location
	mappings  map[mappingKey]*profile.Mapping
	functions map[functionKey]*profile.Function
	labelled  map[[2]uint32]*profile.Sample // by thread and label set, so that samples share their maps
}

type mappingKey struct {
	mapping model.MappingID
	module  model.ModuleID
}

// pprof keeps the file with the function and not with the line.
type functionKey struct {
	function model.FunctionID
	file     string
}

const maxPprofValues = 1 << 27

// addSamples merges the samples that differ only in time, processor and event.
func (b *pprofBuilder) addSamples(ctx context.Context) error {
	p := b.p
	names := view.EventNames(p)
	for i, event := range p.Events {
		b.out.SampleType = append(b.out.SampleType, &profile.ValueType{Type: names[i], Unit: event.Unit})
	}
	b.out.DefaultSampleType = names[p.DefaultEvent]

	merged := map[[3]uint32]*profile.Sample{}
	for first, chunk := range p.Samples.Chunks() {
		if err := task.Report(ctx, task.Step{Action: finding.Exporting}, int64(first), int64(p.Samples.Len())); err != nil {
			return err
		}
		for i, s := range chunk {
			if len(p.LabelSets[s.Labels]) == 0 { // it is only an annotation
				s.Labels = 0
			}
			key := [3]uint32{uint32(s.Stack), s.Thread, s.Labels}
			sample := merged[key]
			if sample == nil {
				if len(merged) >= maxPprofValues/len(p.Events) {
					return fmt.Errorf("pprof gives every stack a value for each of the %d events, which would take more than 1 GiB: choose one event", len(p.Events))
				}
				sample = b.addSample(s)
				merged[key] = sample
			}
			if p.Samples.Values == nil {
				sample.Value[s.Event] += s.Weight
			}
			for event, values := range p.Samples.Values {
				sample.Value[event] += values[first+i]
			}
		}
	}
	return nil
}

func (b *pprofBuilder) addSample(s model.Sample) *profile.Sample {
	places := b.p.Stacks.Locations(s.Stack)
	sample := &profile.Sample{Value: make([]int64, len(b.p.Events)), Location: make([]*profile.Location, len(places))}
	for i, id := range places {
		if b.locations[id] == nil {
			b.locations[id] = b.addLocation(&b.p.Places[id])
		}
		sample.Location[i] = b.locations[id]
	}
	if b.p.Stacks.End(s.Stack).Cut() {
		if b.cutRoot == nil {
			b.cutRoot = b.newLocation()
			b.cutRoot.Line = []profile.Line{{Function: b.newFunction(view.CutName, view.CutName, "")}}
		}
		sample.Location = append(sample.Location, b.cutRoot)
	}
	if like := b.labelled[[2]uint32{s.Thread, s.Labels}]; like != nil {
		sample.Label, sample.NumLabel, sample.NumUnit = like.Label, like.NumLabel, like.NumUnit
	} else {
		setLabels(sample, b.p.LabelSets[s.Labels], &b.p.Threads[s.Thread])
		b.labelled[[2]uint32{s.Thread, s.Labels}] = sample
	}
	b.out.Sample = append(b.out.Sample, sample)
	return sample
}

func setLabels(sample *profile.Sample, own []model.Label, t *model.Thread) {
	labels := slices.Clone(own)
	for _, label := range []model.Label{
		{Key: "comm", Text: t.Comm}, {Key: "container", Text: t.Container}, {Key: "cgroup", Text: t.Cgroup},
		{Key: "pid", Numeric: true, Number: int64(t.PID)}, {Key: "tid", Numeric: true, Number: int64(t.TID)},
	} {
		known := label.Text != "" || label.Number > 0
		if known && !slices.ContainsFunc(own, func(l model.Label) bool { return l.Key == label.Key }) {
			labels = append(labels, label)
		}
	}
	for _, label := range labels {
		if label.Numeric {
			appendAt(&sample.NumLabel, label.Key, label.Number)
			appendAt(&sample.NumUnit, label.Key, label.Unit)
		} else {
			appendAt(&sample.Label, label.Key, label.Text)
		}
	}
}

func appendAt[T any](lists *map[string][]T, key string, value T) {
	if *lists == nil {
		*lists = map[string][]T{}
	}
	(*lists)[key] = append((*lists)[key], value)
}

func (b *pprofBuilder) newLocation() *profile.Location {
	location := &profile.Location{ID: uint64(len(b.out.Location) + 1)}
	b.out.Location = append(b.out.Location, location)
	return location
}

func (b *pprofBuilder) newFunction(name, symbol, file string) *profile.Function {
	function := &profile.Function{ID: uint64(len(b.out.Function) + 1), Name: name, SystemName: symbol, Filename: file}
	b.out.Function = append(b.out.Function, function)
	return function
}

// addLocation leaves a place that has no name without lines, so that it can still be symbolized later.
// A foreign one must not be, so it has a line and no address.
func (b *pprofBuilder) addLocation(place *model.Place) *profile.Location {
	location := b.newLocation()
	if place.Flags&(model.NoAddress|model.Foreign) == 0 {
		// pprof looks every address up as it is, so a caller's must lie within its call.
		location.Address = model.Location{Address: place.Address, Flags: place.Flags}.Lookup()
	}
	if place.Reason == model.Named || place.Flags&model.Foreign != 0 {
		for _, frame := range place.Frames {
			key := functionKey{frame.Function, frame.File}
			if b.functions[key] == nil {
				b.functions[key] = b.newFunction(b.names[frame.Function], b.p.Functions[frame.Function].Symbol, frame.File)
			}
			location.Line = append(location.Line, profile.Line{Function: b.functions[key], Line: int64(frame.Line)})
		}
	}
	if place.Module != 0 {
		m := b.mapping(place)
		m.Limit = max(m.Limit, location.Address+1)
		if len(location.Line) > 0 {
			m.HasFunctions = true
		}
		if place.Frames[0].Line != 0 {
			m.HasFilenames, m.HasLineNumbers, m.HasInlineFrames = true, true, true
		}
		location.Mapping = m
	}
	return location
}

func (b *pprofBuilder) mapping(place *model.Place) *profile.Mapping {
	key := mappingKey{place.Mapping, place.Module}
	if b.mappings[key] == nil {
		module := &b.p.Modules[place.Module]
		m := &profile.Mapping{ID: uint64(len(b.out.Mapping) + 1), File: module.Path, BuildID: module.BuildID}
		if b.twins[place.Module] && module.BuildID == "" {
			m.File = twinPath(module)
		}
		if recorded := b.p.Mappings[place.Mapping]; recorded.Module == place.Module {
			m.Start, m.Limit, m.Offset = recorded.Start, recorded.End, recorded.Offset
		}
		b.mappings[key] = m
		b.out.Mapping = append(b.out.Mapping, m)
	}
	return b.mappings[key]
}

// putProgramFirst is for pprof, which takes the first mapping for the main program.
func (b *pprofBuilder) putProgramFirst() {
	mappings := b.out.Mapping
	at := slices.IndexFunc(mappings, func(m *profile.Mapping) bool {
		return match.UserKind(m.File) == model.UserFile && !strings.Contains(m.File, ".so") && !strings.Contains(m.File, ".ko")
	})
	if at > 0 {
		mappings[0], mappings[at] = mappings[at], mappings[0]
		mappings[0].ID, mappings[at].ID = mappings[at].ID, mappings[0].ID
	}
}

func comments(p *model.Profile) []string {
	if len(p.Saved.Filters) == 0 {
		return p.Warnings.Strings()
	}
	return append(p.Warnings.Strings(), filterSentence(p.Saved.Filters))
}
