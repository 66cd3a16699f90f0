// Package gprofng reads the clock profile of a gprofng experiment. The experiment is a folder, and its log.xml stands for it.
package gprofng

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
)

// maxDepth is the most frames that the collector can be told to record.
const maxDepth = 2048

// Stacks share their pieces and are joined anew under each state of the mappings, so few bytes can stand for many frames.
// The deepest that the collector records take under 200 bytes for each of its own.
const (
	maxKeptBase, maxKeptPerByte = 64 << 20, 256
	frameCost, locationCost     = 4, 64
)

// Detect reports whether a file starts like an experiment's log.xml.
func Detect(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff \t\r\n"), []byte(`<experiment version="`)) && bytes.Contains(head, []byte("<collector>"))
}

type reader struct {
	*model.Builder
	log    *log
	maps   *layout
	frames frameInfo

	stacks    map[stackKey]model.StackID
	named     map[model.Location]model.LocationID
	locations []model.LocationID
	stackless int
	kept      budget.Budget // the bytes that stacks and locations may still take
}

// A stackKey is a stack under one state of the mappings.
type stackKey struct{ frameID, live, upcoming uint64 }

// Read reads an experiment, given its log.xml.
func Read(ctx context.Context, in read.Input) (*model.Recording, error) {
	log, err := readLog(ctx, in.Data)
	if err != nil {
		return nil, err
	}
	if log.file == "" || log.fields["FRINFO"].size == 0 {
		return nil, errors.New("the experiment has no clock profile; collect it with `gprofng collect app -p on`")
	}
	r := &reader{
		Builder: model.NewBuilder("gprofng experiment", model.Sampled), log: log,
		frames: frameInfo{log.wordSize, map[uint64]uint64{}, map[uint64]piece{}},
		stacks: map[stackKey]model.StackID{}, named: map[model.Location]model.LocationID{}, kept: maxKeptBase,
	}
	r.Facts, r.Timed, r.Events = log.facts, true, []model.Event{{Name: "cpu-clock", Unit: "nanoseconds"}}

	mapFile, err := open(ctx, in.Files, "map.xml")
	if err != nil {
		return nil, err
	}
	if r.maps, err = readMaps(ctx, mapFile, r.Builder); err != nil {
		return nil, err
	}
	if err := r.readData(ctx, in.Files, "data.frameinfo", r.frames.readPacket); err != nil {
		return nil, err
	}
	if err := r.readData(ctx, in.Files, log.file, r.readSample); err != nil {
		return nil, err
	}
	if r.stackless > 0 {
		r.Warnings.Add(finding.Finding{Kind: finding.ExperimentLacksStacks, Count: int64(r.stackless)})
	}
	if !log.ended {
		r.Warnings.Add(finding.Finding{Kind: finding.ExperimentUnfinished})
	}
	return r.Recording, nil
}

func open(ctx context.Context, files read.Files, name string) (source.Source, error) {
	if !slices.Contains(files.Beside(), name) {
		return nil, fmt.Errorf("the experiment's file %s is missing; give the whole .er folder", name)
	}
	src, err := files.Open(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return src, nil
}

func (r *reader) readData(ctx context.Context, files read.Files, name string, visit func(uint16, []byte)) error {
	src, err := open(ctx, files, name)
	if err != nil {
		return err
	}
	r.kept.Grant(maxKeptPerByte * src.Size())
	damaged, err := eachPacket(ctx, src, task.Step{Action: finding.Reading, File: name}, visit)
	if err == nil && r.kept.Overdrawn() {
		err = errors.New("its stacks expand far beyond what gprofng can write")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if damaged {
		r.Warnings.Add(finding.Finding{Kind: finding.ExperimentFileCut, Text: name})
	}
	return nil
}

func (r *reader) readSample(kind uint16, packet []byte) {
	if uint64(kind) != r.log.packetKind || r.kept.Overdrawn() {
		return
	}
	c := cursor.New("profile", packet, cursor.Little)
	get := func(name string) uint64 {
		f, declared := r.log.fields[name]
		if !declared {
			return 0
		}
		c.MoveTo(f.offset)
		return c.Uint(int(f.size))
	}
	tid, cpu, time, frameID, ticks := get("LWPID"), get("CPUID"), get("TSTAMP"), get("FRINFO"), get("NTICK")
	if c.Err() != nil {
		return
	}
	r.Samples.Append(model.Sample{
		Time:   time,
		Weight: int64(max(ticks, 1) * r.log.period & (1<<63 - 1)),
		Stack:  r.stack(frameID, time-min(time, r.log.origin)),
		Thread: r.AddThread(model.Thread{PID: r.log.pid, TID: int32(tid), Comm: r.log.comm, Process: r.log.comm}),
		CPU:    int16(cpu),
	})
}

func (r *reader) stack(frameID, time uint64) model.StackID {
	stackID, known := r.frames.stackIDs[frameID]
	if !known {
		r.stackless++
	}
	live, upcoming := r.maps.live.At(time), r.maps.upcoming.At(^time)
	key := stackKey{frameID, live.Version, upcoming.Version}
	if id, ok := r.stacks[key]; ok {
		return id
	}
	addresses, end := r.frames.addresses(stackID)
	knownLocations := len(r.Locations)
	r.locations = r.locations[:0]
	for i, address := range addresses {
		location := model.Location{Address: address, Mapping: live.Find(address)}
		if location.Mapping == 0 {
			location.Mapping = upcoming.Find(address)
		}
		// On x86 the collector has stepped each return address back to its call.
		if i > 0 && !strings.Contains(r.Facts.Arch, "86") {
			location.Flags = model.Return
		}
		r.locations = append(r.locations, r.locate(location))
	}
	r.kept.Spend(int64(frameCost*len(addresses) + locationCost*(len(r.Locations)-knownLocations)))
	r.stacks[key] = r.Stacks.Intern(r.locations, end)
	return r.stacks[key]
}

func (r *reader) locate(location model.Location) model.LocationID {
	address := location.Address
	if location.Flags&model.Return != 0 {
		address--
	}
	name := r.maps.functionAt(address)
	if name == "" {
		return r.AddLocation(location.Address, location.Mapping, location.Flags)
	}
	if _, ok := r.named[location]; !ok {
		r.named[location] = r.AddGiven(location, model.Given{Calls: []model.Call{{Symbol: name}}})
	}
	return r.named[location]
}
