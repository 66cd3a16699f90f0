// Package pprof reads pprof profiles, in their protocol buffer form and the legacy ones.
package pprof

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// Read reads a profile that is not compressed.
func Read(ctx context.Context, in read.Input) (*model.Recording, error) {
	if in.Data.Size() > maxProfile {
		return nil, fmt.Errorf("it unpacks to %d MiB, and a pprof profile may have at most %d MiB", in.Data.Size()>>20, maxProfile>>20)
	}
	data, err := source.Read(in.Data, 0, uint64(in.Data.Size()))
	if err != nil {
		return nil, err
	}
	if err := task.Report(ctx, task.Step{Action: finding.Reading, File: in.Name}, 0, 0); err != nil {
		return nil, err
	}
	data, loss := wholePart(data)
	p, err := parse(data)
	if err != nil {
		return nil, err
	}
	if types := len(p.SampleType); types == 0 || types > math.MaxUint16 {
		return nil, fmt.Errorf("it has %d sample types, and a profile must have from 1 to %d", types, math.MaxUint16)
	}
	if labelText(p) > maxLabelText {
		return nil, fmt.Errorf("its samples' labels come to more than %d MiB of text, which is the limit", maxLabelText>>20)
	}
	if err := checkNames(p); err != nil {
		return nil, err
	}
	c := converter{Builder: model.NewBuilder("pprof", model.Sampled), labelSets: map[string]uint32{}}
	if loss != "" {
		c.Warnings.Add(finding.Finding{Kind: loss, File: in.Name, Count: in.Data.Size() - int64(len(data))})
	}
	c.describe(p)
	c.addLocations(p)
	return c.Recording, c.addSamples(ctx, p)
}

func parse(data []byte) (p *profile.Profile, err error) {
	defer func() { // the legacy parsers index their input without checking it
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is damaged: %v", cause)
		}
	}()
	if !Detect(data) {
		return nil, errors.New("it is not a pprof profile")
	}
	if !fitsInMemory(data) {
		return nil, errTooMuch
	}
	if isProtobuf(data) {
		if p, err = profile.ParseUncompressed(data); err == nil {
			err = p.CheckValid()
		}
	} else {
		if p, err = profile.ParseData(data); err == nil {
			nameFromComments(p, data)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("it is cut short or damaged: %w", err)
	}
	return p, nil
}

type converter struct {
	*model.Builder
	labelSets map[string]uint32
	kernel    model.MappingID // the one that has the anchor
}

func (c *converter) describe(p *profile.Profile) {
	c.Facts.StartTime, c.Facts.Duration = p.TimeNanos, p.DurationNanos
	c.DefaultEvent = len(p.SampleType) - 1
	c.Samples.Values = make([][]int64, len(p.SampleType))
	for i, t := range p.SampleType {
		c.Events = append(c.Events, model.Event{Name: t.Type, Unit: t.Unit})
		c.Samples.Values[i] = make([]int64, len(p.Sample))
		if t.Type == p.DefaultSampleType && t.Type != "" {
			c.DefaultEvent = i
		}
	}
}

// A placement is what becomes of the addresses in one of the profile's mappings.
type placement struct {
	mapping model.MappingID
	flags   model.Flags
	shift   uint64
}

func (c *converter) addMapping(m *profile.Mapping) placement {
	module := model.Module{Path: m.File, Kind: match.UserKind(m.File), BuildID: m.BuildID}
	if strings.Trim(m.BuildID, "0123456789abcdefABCDEF") == "" { // Go's own ids are not hex, and keep their case
		module.BuildID = strings.ToLower(m.BuildID)
	}
	mapping := model.Mapping{Start: m.Start, End: m.Limit, Offset: m.Offset}
	switch name := module.Name(); {
	case name == model.KernelPath, m.Start>>63 != 0 && strings.HasPrefix(name, "vmlinux"):
		module.Kind = model.Kernel
		// perf's converter puts the anchor's address in the offset, and older kernels' mappings start at 0.
		if address := max(m.Start, m.Offset); address != 0 && m.KernelRelocationSymbol != "" {
			if c.Kernel.Anchor != "" {
				return c.placeLaterKernel(module.BuildID, m.KernelRelocationSymbol, address)
			}
			mapping.Start, mapping.Module = address, c.AddModule(module)
			c.Kernel, c.kernel = model.KernelBase{Anchor: m.KernelRelocationSymbol, AnchorAddress: address}, c.AddMapping(mapping)
		}
	case strings.Contains(name+".", ".ko."), m.Start>>63 != 0 && module.Kind == model.Anonymous && name != "[vsyscall]":
		module.Kind = model.KernelModule
	}
	mapping.Module = c.AddModule(module)
	placed := placement{mapping: c.AddMapping(mapping)}
	if module.Kind.InKernel() {
		placed.flags = model.InKernel
	}
	return placed
}

// placeLaterKernel is for merged profiles. A recording has one kernel and one slide, so another boot of the first kernel
// is moved onto it, and any other kernel keeps only the names that it came with.
func (c *converter) placeLaterKernel(buildID, anchor string, address uint64) placement {
	shift := c.Kernel.AnchorAddress - address
	if anchor == c.Kernel.Anchor && buildID == c.Modules[c.Mappings[c.kernel].Module].BuildID && (buildID != "" || shift == 0) {
		return placement{c.kernel, model.InKernel, shift}
	}
	if len(c.Warnings) == 0 {
		c.Warnings.Add(finding.Finding{Kind: finding.SeveralKernels})
	}
	return placement{flags: model.InKernel | model.Foreign}
}

// addLocations does not step back into calls: a profile's writer has done so already.
// It gives each of the profile's locations the recording's id for it, in place of its own.
func (c *converter) addLocations(p *profile.Profile) {
	placements := map[*profile.Mapping]placement{}
	for _, m := range p.Mapping {
		if m.File != "" || m.BuildID != "" { // the library makes up a nameless mapping for stray addresses
			placements[m] = c.addMapping(m)
		}
	}
	c.ReserveLocations(len(p.Location))
	for _, l := range p.Location {
		placed := placements[l.Mapping]
		location := model.Location{Address: l.Address + placed.shift, Mapping: placed.mapping, Flags: placed.flags}
		if location.Mapping == 0 && printed.InKernel(l.Address) {
			location.Flags |= model.InKernel
		}
		if l.Address == 0 {
			location.Address, location.Flags = 0, location.Flags|model.NoAddress
		}
		if calls := callsOf(l); calls != nil {
			l.ID = uint64(c.AddGiven(location, model.Given{Calls: calls}))
		} else {
			l.ID = uint64(c.AddLocation(location.Address, location.Mapping, location.Flags))
		}
	}
}

func callsOf(l *profile.Location) (calls []model.Call) {
	for _, line := range l.Line {
		f := line.Function
		if f == nil || f.Name == "" && f.SystemName == "" {
			continue
		}
		call := model.Call{Symbol: cmp.Or(f.SystemName, f.Name), File: f.Filename, Line: int(line.Line)}
		if f.Name != call.Symbol {
			call.Name = f.Name
		}
		calls = append(calls, call)
	}
	return calls
}

func (c *converter) addSamples(ctx context.Context, p *profile.Profile) error {
	var stack []model.LocationID
	unlabelled := model.Sample{Thread: c.AddThread(threadOf(&profile.Sample{}))}
	for i, s := range p.Sample {
		if i%4096 == 0 {
			if err := task.Check(ctx); err != nil {
				return err
			}
		}
		stack = stack[:0]
		for _, l := range s.Location {
			stack = append(stack, model.LocationID(l.ID))
		}
		for event, value := range s.Value {
			c.Samples.Values[event][i] = value
		}
		sample := unlabelled
		if len(s.Label)+len(s.NumLabel) > 0 {
			sample.Thread, sample.Labels = c.AddThread(threadOf(s)), c.addLabels(s)
		}
		sample.Weight, sample.Event, sample.CPU = s.Value[c.DefaultEvent], uint16(c.DefaultEvent), model.Unknown
		sample.Stack = c.Stacks.Intern(stack, model.AsRecorded)
		c.Samples.Append(sample)
	}
	return nil
}

// threadOf reads the labels under which converters from perf keep the thread.
func threadOf(s *profile.Sample) model.Thread {
	number := func(key string) int32 {
		if values := s.NumLabel[key]; len(values) > 0 {
			return int32(values[0])
		}
		return model.Unknown
	}
	text := func(key string) string { return strings.Join(s.Label[key], ",") }
	pid := number("pid")
	return model.Thread{PID: pid, TID: number("tid"), Comm: cmp.Or(text("thread_comm"), text("comm")), Process: text("comm"), Idle: pid == 0}
}

func (c *converter) addLabels(s *profile.Sample) uint32 {
	var labels []model.Label
	for _, key := range slices.Sorted(maps.Keys(s.Label)) {
		for _, text := range s.Label[key] {
			labels = append(labels, model.Label{Key: key, Text: text})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.NumLabel)) {
		for i, number := range s.NumLabel[key] {
			label := model.Label{Key: key, Numeric: true, Number: number}
			if i < len(s.NumUnit[key]) {
				label.Unit = s.NumUnit[key][i]
			}
			labels = append(labels, label)
		}
	}
	var key []byte
	for _, l := range labels {
		key = strconv.AppendBool(binary.AppendVarint(key, l.Number), l.Numeric)
		for _, text := range []string{l.Key, l.Text, l.Unit} {
			key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
		}
	}
	id, known := c.labelSets[string(key)]
	if !known {
		id = uint32(len(c.LabelSets))
		c.labelSets[string(key)] = id
		c.LabelSets = append(c.LabelSets, labels)
	}
	return id
}
