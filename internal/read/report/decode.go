package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A decoder fills structs in the order of the format: Go evaluates a literal's calls from left to right.
type decoder struct {
	cursor.Cursor
	ctx     context.Context
	strings []string
	items   int
	budget  *model.TextBudget
	memory  *budget.Budget // in bytes

	inBaseline bool
	invalid    error
}

func decodeBody(ctx context.Context, body []byte, version byte) (*model.Profile, error) {
	limit := memoryLimit(len(body))
	d := (&decoder{ctx: ctx, budget: &model.TextBudget{}, memory: new(budget.Budget(limit))}).part("data", body)
	p := d.profile(version)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if d.memory.Overdrawn() {
		return nil, fmt.Errorf("the report would take more than %d MiB of memory, which is the limit for its size", limit>>20)
	}
	if err := d.Err(); err != nil {
		return nil, fmt.Errorf("the report is damaged: %w", err)
	}
	return p, nil
}

func (d *decoder) profile(version byte) *model.Profile {
	p := &model.Profile{}
	for _, part := range []func(*model.Profile){d.header, d.threads, d.modules, d.places, d.stacks, d.samples, d.sources} {
		part(p)
	}
	if len(p.Modules) == 0 || len(p.Mappings) == 0 || len(p.LabelSets) == 0 || len(p.LabelSets[0]) > 0 {
		d.Failf("a table lacks its empty first entry")
	}
	if version >= 2 {
		d.sections(p)
	}
	if d.Err() == nil {
		d.invalid = p.Validate()
	}
	return p
}

// Err returns the first failure to decode, or else what is wrong with the profile that was decoded.
func (d *decoder) Err() error { return cmp.Or(d.Cursor.Err(), d.invalid) }

// more counts an item, and reports whether decoding should go on.
func (d *decoder) more() bool {
	if d.items++; d.items%(1<<16) == 0 && task.Check(d.ctx) != nil {
		d.Failf("cancelled")
	}
	return d.Err() == nil
}

// count reads the number of some items, each of which takes at least size bytes here, and charges the memory that they will take.
func (d *decoder) count(size int, memory uintptr) int {
	count := d.Count(d.ULEB(), size)
	if !d.spend(int64(count) * int64(memory)) {
		return 0
	}
	return count
}

func (d *decoder) spend(memory int64) bool {
	if !d.memory.Spend(memory) {
		d.Failf("it is too large")
	}
	return !d.memory.Overdrawn()
}

// entrySize is roughly what a hash table takes for a small entry, with its room to grow.
const entrySize = 64

// list reads a count and then the items, each of which takes at least size bytes.
func list[T any](d *decoder, size int, item func() T) []T {
	count := d.count(size, reflect.TypeFor[T]().Size())
	if count == 0 {
		return nil
	}
	items := make([]T, 0, count)
	for len(items) < count && d.more() {
		items = append(items, item())
	}
	return items
}

// word reads one of a set of constants.
func word[T comparable](d *decoder, words map[T]string) (value T) {
	text := d.text()
	for value, word := range words {
		if word == text {
			return value
		}
	}
	d.Failf("%.40q has no meaning here", text)
	return value
}

func (d *decoder) signed() int64 {
	v := d.ULEB()
	return int64(v>>1) ^ -int64(v&1)
}

func (d *decoder) within(low, high, v int64) int64 {
	if v < low || v > high {
		d.Failf("%d is out of range", v)
		return 0
	}
	return v
}

func (d *decoder) index() uint32 { return uint32(d.within(0, math.MaxInt32, int64(d.ULEB()))) }
func (d *decoder) int32() int32  { return int32(d.within(math.MinInt32, math.MaxInt32, d.signed())) }
func (d *decoder) flag() bool    { return d.ULEB() != 0 }
func (d *decoder) bytes() []byte { return d.Bytes(d.ULEB()) }

func (d *decoder) text() string {
	number := d.within(0, int64(len(d.strings)), int64(d.ULEB()))
	if number == 0 {
		d.strings = append(d.strings, string(d.bytes()))
		number = int64(len(d.strings))
		d.spend(int64(len(d.strings[number-1])) + 32) // its header, in a list that grows
	}
	text := d.strings[number-1]
	if d.budget.Use(text); d.budget.Err() != nil {
		d.Failf("%v", d.budget.Err())
	}
	return text
}

func (d *decoder) texts() []string { return list(d, 1, d.text) }

func (d *decoder) finding() finding.Finding { return finding.Sentence(d.text()) }

func (d *decoder) header(p *model.Profile) {
	p.Name, p.Format, p.Kind = d.text(), d.text(), word(d, kinds)
	p.Facts = model.Facts{
		Host: d.text(), Arch: d.text(), KernelRelease: d.text(), Processor: d.text(), Recorder: d.text(),
		CommandLine: d.text(), Crash: d.text(), StartTime: d.signed(), Duration: d.signed(),
		LostSamples: d.ULEB(), StackCopySize: int(d.index()),
	}
	p.Timed = d.flag()
	p.Slide = model.Slide{Known: d.flag(), Offset: d.ULEB(), How: d.finding()}
	p.Warnings, p.Mentioned, p.Text = list(d, 1, d.finding), d.texts(), d.texts()
	p.Events = list(d, 2, func() model.Event { return model.Event{Name: d.text(), Unit: d.text()} })
	p.DefaultEvent = int(d.index())
}

func (d *decoder) threads(p *model.Profile) {
	p.Threads = list(d, 8, func() model.Thread {
		return model.Thread{
			PID: d.int32(), TID: d.int32(),
			Comm: d.text(), Process: d.text(), Cgroup: d.text(), Container: d.text(), Title: d.text(), Idle: d.flag(),
		}
	})
	p.LabelSets = list(d, 1, func() []model.Label {
		return list(d, 5, func() model.Label {
			return model.Label{Key: d.text(), Text: d.text(), Unit: d.text(), Numeric: d.flag(), Number: d.signed()}
		})
	})
}

func (d *decoder) modules(p *model.Profile) {
	p.Modules = list(d, 15, func() model.ModuleStatus {
		m := model.ModuleStatus{
			Module: model.Module{
				Path: d.text(), Kind: word(d, moduleKinds), BuildID: d.text(), Device: d.ULEB(), Inode: d.ULEB(), Ambiguous: d.flag(),
			},
			Key: d.text(), Label: d.text(), Match: word(d, matches), Detail: word(d, details), Next: d.finding(),
			Files: d.texts(), Notes: list(d, 1, d.finding), Companions: d.texts(), PIDs: list(d, 1, d.int32),
		}
		if strings.Contains(m.Next.Text, m.BuildID) { // the format keeps only the words
			m.Next.BuildID = m.BuildID
		}
		return m
	})
	p.Mappings = list(d, 5, func() model.Mapping {
		return model.Mapping{Start: d.ULEB(), End: d.ULEB(), Offset: d.ULEB(), Module: model.ModuleID(d.index()), Virtual: d.flag()}
	})
	p.Shifts = model.Shifts{}
	for count := d.count(3, entrySize); count > 0 && d.more(); count-- {
		key := model.Shifted{PID: d.int32(), Mapping: model.MappingID(d.within(0, int64(len(p.Mappings)-1), int64(d.ULEB())))}
		p.Shifts[key] = uint64(d.signed())
	}
}

func (d *decoder) places(p *model.Profile) {
	p.Functions = list(d, 3, func() model.Function {
		return model.Function{Symbol: d.text(), Name: d.text(), Module: model.ModuleID(d.index())}
	})
	p.Places = list(d, 11, func() model.Place {
		offset := d.ULEB()
		return model.Place{
			Offset: offset, Address: offset + d.ULEB(), Module: model.ModuleID(d.index()), Mapping: model.MappingID(d.index()),
			InputLine: int32(d.index()), Flags: d.flags(), Reason: word(d, reasons),
			Frames: list(d, 3, func() model.Frame {
				function := model.FunctionID(d.index())
				useName(d.budget, p, function)
				return model.Frame{Function: function, File: d.text(), Line: d.int32()}
			}),
		}
	})
}

func (d *decoder) flags() (flags model.Flags) {
	bits := d.ULEB()
	for bit, flag := range flagBits {
		if bits>>bit&1 != 0 {
			flags |= flag
		}
	}
	return flags
}

func (d *decoder) stacks(p *model.Profile) {
	for id := range model.StackID(d.count(2, 24)) {
		end := word(d, ends)
		places := list(d, 1, func() model.LocationID { return model.LocationID(d.index()) })
		if !d.more() {
			return
		}
		if p.Stacks.Intern(places, end) != id {
			d.Failf("a stack is listed twice")
		}
	}
}

func (d *decoder) samples(p *model.Profile) {
	var time uint64
	var weight int64
	columns := []func(*model.Sample){
		func(s *model.Sample) { time += uint64(d.signed()); s.Time = time },
		func(s *model.Sample) { weight += d.signed(); s.Weight = weight },
		func(s *model.Sample) { s.Stack = model.StackID(d.index()) },
		func(s *model.Sample) { s.Thread = d.index() },
		func(s *model.Sample) { s.Labels = d.index() },
		func(s *model.Sample) { s.Event = uint16(d.within(0, math.MaxUint16, int64(d.ULEB()))) },
		func(s *model.Sample) { s.CPU = int16(d.within(math.MinInt16, math.MaxInt16, d.signed())) },
	}
	count := d.count(len(columns), reflect.TypeFor[model.Sample]().Size())
	for p.Samples.Len() < count && d.more() {
		p.Samples.Append(model.Sample{})
	}
	for _, column := range columns {
		for i := 0; i < count && d.more(); i++ {
			column(p.Samples.At(i))
		}
	}
	p.Samples.Values = list(d, 1, func() []int64 { return list(d, 1, d.signed) })
}

func (d *decoder) sources(p *model.Profile) {
	for count := d.count(2, entrySize); count > 0 && d.more(); count-- {
		if p.Sources == nil {
			p.Sources = map[string][]string{}
		}
		path := d.text()
		p.Sources[path] = d.texts()
	}
}
