package report

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

type encoder struct {
	ctx     context.Context
	out     []byte
	strings map[string]uint64
	budget  *model.TextBudget // so that no report is written that would not open
	err     error
}

func newEncoder(ctx context.Context, budget *model.TextBudget) *encoder {
	return &encoder{ctx: ctx, strings: map[string]uint64{"": 1}, budget: budget}
}

func encodeBody(ctx context.Context, p *model.Profile) ([]byte, error) {
	e := newEncoder(ctx, &model.TextBudget{})
	e.profile(p)
	return e.out, e.err
}

func (e *encoder) profile(p *model.Profile) {
	for _, part := range []func(*model.Profile){e.header, e.threads, e.modules, e.places, e.stacks, e.samples, e.sources, e.sections} {
		if e.fail(task.Check(e.ctx)); e.ctx.Err() != nil {
			return
		}
		part(p)
	}
}

// fail keeps the first error.
func (e *encoder) fail(err error) { e.err = cmp.Or(e.err, err) }

func (e *encoder) bytes(content []byte) {
	e.count(len(content))
	e.out = append(e.out, content...)
}

func (e *encoder) unsigned(values ...uint64) {
	for _, v := range values {
		e.out = binary.AppendUvarint(e.out, v)
	}
}

func (e *encoder) signed(values ...int64) {
	for _, v := range values {
		e.out = binary.AppendVarint(e.out, v)
	}
}

func (e *encoder) count(n int) { e.unsigned(uint64(n)) }

func (e *encoder) flag(set bool) {
	if set {
		e.count(1)
	} else {
		e.count(0)
	}
}

// text spells a string out the first time, and gives its number after that.
func (e *encoder) text(values ...string) {
	for _, s := range values {
		e.budget.Use(s)
		e.fail(e.budget.Err())
		number := e.strings[s]
		if e.unsigned(number); number == 0 {
			e.strings[s] = uint64(len(e.strings) + 1)
			e.count(len(s))
			e.out = append(e.out, s...)
		}
	}
}

func (e *encoder) texts(list []string) {
	e.count(len(list))
	e.text(list...)
}

func (e *encoder) header(p *model.Profile) {
	f := &p.Facts
	e.text(p.Name, p.Format, kinds[p.Kind])
	e.text(f.Host, f.Arch, f.KernelRelease, f.Processor, f.Recorder, f.CommandLine, f.Crash)
	e.signed(f.StartTime, f.Duration)
	e.unsigned(f.LostSamples, uint64(f.StackCopySize))
	e.flag(p.Timed)
	e.flag(p.Slide.Known)
	e.unsigned(p.Slide.Offset)
	e.text(p.Slide.How.String())
	e.texts(p.Warnings.Strings())
	e.texts(p.Mentioned)
	e.texts(p.Text)
	e.count(len(p.Events))
	for _, event := range p.Events {
		e.text(event.Name, event.Unit)
	}
	e.count(p.DefaultEvent)
}

func (e *encoder) threads(p *model.Profile) {
	e.count(len(p.Threads))
	for _, t := range p.Threads {
		e.signed(int64(t.PID), int64(t.TID))
		e.text(t.Comm, t.Process, t.Cgroup, t.Container, t.Title)
		e.flag(t.Idle)
	}
	e.count(len(p.LabelSets))
	for _, labels := range p.LabelSets {
		e.count(len(labels))
		for _, label := range labels {
			e.text(label.Key, label.Text, label.Unit)
			e.flag(label.Numeric)
			e.signed(label.Number)
		}
	}
}

func (e *encoder) modules(p *model.Profile) {
	e.count(len(p.Modules))
	for _, m := range p.Modules {
		e.text(m.Path, moduleKinds[m.Kind], m.BuildID)
		e.unsigned(m.Device, m.Inode)
		e.flag(m.Ambiguous)
		e.text(m.Key, m.Label, matches[m.Match], details[m.Detail], m.Next.String())
		e.texts(m.Files)
		e.texts(m.Notes.Strings())
		e.texts(m.Companions)
		e.count(len(m.PIDs))
		for _, pid := range m.PIDs {
			e.signed(int64(pid))
		}
	}
	e.count(len(p.Mappings))
	for _, m := range p.Mappings {
		e.unsigned(m.Start, m.End, m.Offset, uint64(m.Module))
		e.flag(m.Virtual)
	}
	e.count(len(p.Shifts))
	for _, key := range slices.SortedFunc(maps.Keys(p.Shifts), func(a, b model.Shifted) int {
		return cmp.Or(cmp.Compare(a.PID, b.PID), cmp.Compare(a.Mapping, b.Mapping))
	}) {
		e.signed(int64(key.PID))
		e.unsigned(uint64(key.Mapping))
		e.signed(int64(p.Shifts[key]))
	}
}

func (e *encoder) places(p *model.Profile) {
	e.count(len(p.Functions))
	for _, f := range p.Functions {
		e.text(f.Symbol, f.Name)
		e.unsigned(uint64(f.Module))
	}
	e.count(len(p.Places))
	for _, place := range p.Places {
		var flags uint64
		for bit, flag := range flagBits {
			if place.Flags&flag != 0 {
				flags |= 1 << bit
			}
		}
		// The difference is the same throughout a mapping, so it compresses to nothing.
		e.unsigned(place.Offset, place.Address-place.Offset)
		e.unsigned(uint64(place.Module), uint64(place.Mapping), uint64(place.InputLine), flags)
		e.text(reasons[place.Reason])
		e.count(len(place.Frames))
		for _, frame := range place.Frames {
			useName(e.budget, p, frame.Function)
			e.unsigned(uint64(frame.Function))
			e.text(frame.File)
			e.signed(int64(frame.Line))
		}
	}
}

func (e *encoder) stacks(p *model.Profile) {
	e.count(p.Stacks.Len())
	for id := range model.StackID(p.Stacks.Len()) {
		e.text(ends[p.Stacks.End(id)])
		e.count(len(p.Stacks.Locations(id)))
		for _, place := range p.Stacks.Locations(id) {
			e.unsigned(uint64(place))
		}
	}
}

// samples writes column by column, because like values compress best side by side.
func (e *encoder) samples(p *model.Profile) {
	samples := &p.Samples
	e.count(samples.Len())
	var time uint64
	var weight int64
	columns := []func(*model.Sample){
		func(s *model.Sample) { e.signed(int64(s.Time - time)); time = s.Time },
		func(s *model.Sample) { e.signed(s.Weight - weight); weight = s.Weight },
		func(s *model.Sample) { e.unsigned(uint64(s.Stack)) },
		func(s *model.Sample) { e.unsigned(uint64(s.Thread)) },
		func(s *model.Sample) { e.unsigned(uint64(s.Labels)) },
		func(s *model.Sample) { e.unsigned(uint64(s.Event)) },
		func(s *model.Sample) { e.signed(int64(s.CPU)) },
	}
	for _, column := range columns {
		for _, chunk := range samples.Chunks() {
			if err := task.Check(e.ctx); err != nil {
				e.fail(err)
				return
			}
			for i := range chunk {
				column(&chunk[i])
			}
		}
	}
	e.count(len(samples.Values))
	for _, values := range samples.Values {
		e.count(len(values))
		e.signed(values...)
	}
}

func (e *encoder) sources(p *model.Profile) {
	e.count(len(p.Sources))
	for _, path := range slices.Sorted(maps.Keys(p.Sources)) {
		e.text(path)
		e.texts(p.Sources[path])
	}
}
