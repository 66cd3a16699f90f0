// Package jemalloc reads the heap profiles that jemalloc dumps:
//
//	heap_v2/SAMPLING-INTERVAL
//	  t*: OBJECTS: BYTES [OBJECTS-EVER: BYTES-EVER]
//	@ ADDRESS ADDRESS …
//	  t*: the same for this stack, and then a line for each thread
//	MAPPED_LIBRARIES:
//	a copy of /proc/PID/maps
package jemalloc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/printed"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// Detect reports whether a file starts like a heap profile, perhaps below a title.
func Detect(head []byte) bool {
	const maxTitleLines = 8
	if !textfile.IsText(head) {
		return false
	}
	for line := range textfile.NewReader(context.Background(), bytes.NewReader(head), task.Step{}).Lines {
		if _, ok := parseHeading(line.Body); ok || line.Number > maxTitleLines {
			return ok
		}
	}
	return false
}

func parseHeading(line []byte) (interval uint64, ok bool) {
	digits, ok := bytes.CutPrefix(line, []byte("heap_v2/"))
	interval, isNumber := textfile.Decimal(digits)
	return interval, ok && isNumber
}

// events are named as in Go's heap profiles. jemalloc counts the last two only with opt.prof_accum.
var events = []model.Event{
	{Name: "inuse_objects", Unit: "count"}, {Name: "inuse_space", Unit: "bytes"},
	{Name: "alloc_objects", Unit: "count"}, {Name: "alloc_space", Unit: "bytes"},
}

const inUseSpace = 1

type reader struct {
	*model.Builder
	intake   printed.Intake
	code     []procfs.Mapping // in order of address
	mappings []model.MappingID
	interval uint64
	stack    []model.LocationID
	waiting  bool // the stack has not had its counts
}

// Read reads a heap profile.
func Read(ctx context.Context, in read.Input) (*model.Recording, error) {
	r := &reader{Builder: model.NewBuilder("jemalloc heap profile", model.Sampled)}
	r.Events, r.DefaultEvent, r.Samples.Values = slices.Clone(events), inUseSpace, make([][]int64, len(events))
	r.AddThread(model.Thread{PID: model.Unknown, TID: model.Unknown})
	r.readMaps(ctx, in)

	ended := false
	lines := textfile.NewReader(ctx, in.Data, task.Step{Action: finding.Reading, File: in.Name})
	for line := range lines.Lines {
		if ended = string(line.Body) == "MAPPED_LIBRARIES:"; ended {
			break
		}
		if len(line.Body) > 0 && !r.readLine(line.Body) && r.interval > 0 {
			r.intake.Skip(line.Number)
		}
		if err := r.intake.Err(r.Samples.Len()); err != nil {
			return nil, err
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if r.Samples.Len() == 0 {
		return nil, errors.New("it holds no stacks: nothing that jemalloc sampled was in use")
	}
	if !slices.ContainsFunc(r.Samples.Values[len(events)-1], func(size int64) bool { return size != 0 }) {
		r.Events, r.Samples.Values = r.Events[:2], r.Samples.Values[:2]
	}
	if r.intake.Warn(&r.Warnings, finding.BrokenStackLines, in.Name); !ended {
		r.Warnings.Add(finding.Finding{Kind: finding.HeapProfileCut, File: in.Name})
	}
	return r.Recording, nil
}

// readMaps reads the map at the profile's end or, failing that, the only one beside it.
func (r *reader) readMaps(ctx context.Context, in read.Input) {
	maps, err := procfs.ReadMaps(ctx, in.Data)
	if err != nil && in.Files != nil {
		if beside := in.Files.ProcessMaps(ctx); len(beside) == 1 {
			maps, _ = procfs.ReadMaps(ctx, beside[0].Data) // without a map the addresses stay unnamed, and a warning says why
		}
	}
	if maps.Broken > 0 {
		r.Warnings.Add(finding.Finding{Kind: finding.BrokenMaps, File: in.Name, Count: int64(maps.Broken), At: int64(maps.FirstBroken)})
	}
	r.code = slices.DeleteFunc(maps.Mappings, func(m procfs.Mapping) bool { return !m.Executable || m.TextOnly })
	slices.SortFunc(r.code, func(a, b procfs.Mapping) int { return cmp.Compare(a.Start, b.Start) })
	r.mappings = make([]model.MappingID, len(r.code))
}

// readLine reports whether it knows a line.
func (r *reader) readLine(line []byte) bool {
	if interval, ok := parseHeading(line); ok {
		r.interval = max(interval, 1)
		return true
	}
	label, rest := textfile.Field(line)
	switch {
	case string(label) == "@":
		r.stack, r.waiting = r.stack[:0], true
		return r.addAddresses(rest)
	case r.waiting && bytes.HasPrefix(label, []byte("0x")): // the line was wrapped
		return r.addAddresses(line)
	case string(label) == "t*:" && r.waiting:
		r.waiting = false
		return r.addSample(rest)
	}
	return label[len(label)-1] == ':' && (label[0] == 't' || string(label) == "f:") // a total, a thread's share, or one allocation
}

func (r *reader) addAddresses(text []byte) bool {
	for word := range bytes.FieldsSeq(text) {
		address, ok := textfile.Hex(word)
		if !ok {
			return false
		}
		count := len(r.Locations)
		r.stack = append(r.stack, r.AddLocation(address, r.mappingOf(address-1), model.Return))
		r.intake.Keep((len(r.Locations)-count)*printed.NameSize + len(r.stack)>>12*printed.FrameSize)
	}
	return true
}

func (r *reader) mappingOf(address uint64) model.MappingID {
	i := sort.Search(len(r.code), func(i int) bool { return r.code[i].End > address })
	if i == len(r.code) || r.code[i].Start > address {
		return 0
	}
	if m := r.code[i]; r.mappings[i] == 0 {
		module := match.UserModule(m.Path)
		module.Device, module.Inode = m.Device, m.Inode
		r.mappings[i] = r.AddMapping(model.Mapping{Start: m.Start, End: m.End, Offset: m.Offset, Module: r.AddModule(module)})
	}
	return r.mappings[i]
}

func (r *reader) addSample(counts []byte) bool {
	var values []int64
	for word := range bytes.FieldsFuncSeq(counts, func(c rune) bool { return c == ':' || c == '[' || c == ']' || c == ' ' }) {
		value, ok := textfile.Decimal(word)
		if !ok {
			return false
		}
		values = append(values, int64(value))
	}
	if len(values) != len(events) || !bytes.HasSuffix(counts, []byte("]")) {
		return false
	}
	values[0], values[1] = unsample(values[0], values[1], r.interval)
	values[2], values[3] = unsample(values[2], values[3], r.interval)
	for event, value := range values {
		r.Samples.Values[event] = append(r.Samples.Values[event], value)
	}
	r.Samples.Append(model.Sample{Weight: values[inUseSpace], Stack: r.intake.Intern(&r.Stacks, r.stack), Event: inUseSpace, CPU: model.Unknown})
	return true
}

// unsample estimates the true counts as jeprof does. An object of the mean size is sampled with the probability 1-exp(-size/interval).
func unsample(objects, size int64, interval uint64) (int64, int64) {
	if objects == 0 || size == 0 || interval == 0 {
		return objects, size
	}
	scale := -1 / math.Expm1(-float64(size)/float64(objects)/float64(interval))
	scaled := func(n int64) int64 { return int64(min(math.Round(float64(n)*scale), 1<<62)) }
	return scaled(objects), scaled(size)
}
