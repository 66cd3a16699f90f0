package report

import (
	"math"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
)

func init() {
	sections["fields"] = section{writeFields, readFields}
	sections["waits"] = section{writeWaits, readWaits}
}

// writeFields writes, for each set of labels, 0 or the number of its tracepoint, whose format follows its first use.
func writeFields(e *encoder, p *model.Profile) {
	if !slices.ContainsFunc(p.Annotations, func(a model.Annotation) bool { return a.Tracepoint != nil }) {
		return
	}
	numbers := map[*model.Tracepoint]int{nil: 0}
	e.count(len(p.Annotations))
	for _, a := range p.Annotations {
		_, known := numbers[a.Tracepoint]
		if !known {
			numbers[a.Tracepoint] = len(numbers)
		}
		if e.count(numbers[a.Tracepoint]); !known {
			writeTracepoint(e, a.Tracepoint)
		}
		if a.Tracepoint != nil {
			e.text(a.Data)
		}
	}
}

func writeTracepoint(e *encoder, t *model.Tracepoint) {
	e.flag(t.BigEndian)
	e.count(len(t.Fields))
	for _, f := range t.Fields {
		e.text(f.Name)
		e.unsigned(uint64(f.Type), uint64(f.Place), uint64(f.Offset), uint64(f.Size), uint64(f.Width))
		e.flag(f.Signed)
	}
}

// annotations reads a count, and returns so many of the profile's annotations.
func (d *decoder) annotations(p *model.Profile) []model.Annotation {
	count := int(d.within(0, int64(len(p.LabelSets)), int64(d.index())))
	p.Annotations = append(p.Annotations, make([]model.Annotation, max(count-len(p.Annotations), 0))...)
	return p.Annotations[:count]
}

func readFields(d *decoder, p *model.Profile) {
	tracepoints, annotations := []*model.Tracepoint{nil}, d.annotations(p)
	for i := 0; i < len(annotations) && d.more(); i++ {
		number := int(d.within(0, int64(len(tracepoints)), int64(d.index())))
		if number == len(tracepoints) {
			tracepoints = append(tracepoints, readTracepoint(d))
		}
		if number != 0 {
			annotations[i].Payload = model.Payload{Tracepoint: tracepoints[number], Data: d.text()}
		}
	}
}

func readTracepoint(d *decoder) *model.Tracepoint {
	const maxFields, maxOffset = 256, 99999
	upTo := func(most int) int { return int(d.within(0, int64(most), int64(d.index()))) }
	t := &model.Tracepoint{BigEndian: d.flag()}
	for range upTo(maxFields) {
		f := model.Field{
			Name: d.text(), Type: model.FieldType(upTo(int(model.ListField))), Place: model.FieldPlace(upTo(int(model.ToTheEnd))),
			Offset: upTo(maxOffset), Size: upTo(maxOffset), Width: upTo(8), Signed: d.flag(),
		}
		if f.Width == 0 || f.IsNumeric() && (f.Size != f.Width || f.Place != model.InField) {
			d.Failf("the field %.40q has an impossible size", f.Name)
		}
		t.Fields = append(t.Fields, f)
	}
	return t
}

func writeWaits(e *encoder, p *model.Profile) {
	if !slices.ContainsFunc(p.Annotations, func(a model.Annotation) bool { return a.OffCPU != nil }) {
		return
	}
	for _, event := range p.Events {
		e.unsigned(math.Float64bits(event.CPUTime))
	}
	e.count(len(p.Annotations))
	var previous uint64
	for _, a := range p.Annotations {
		w := a.OffCPU
		if w == nil {
			e.unsigned(uint64(model.NotWaiting))
			continue
		}
		e.unsigned(uint64(w.Kind))
		e.signed(int64(w.Start - previous))
		e.unsigned(w.Woken-w.Start, w.End-w.Woken)
		if e.flag(w.Waker.Known); w.Waker.Known {
			e.flag(w.Waker.Interrupt)
			e.unsigned(uint64(w.Waker.Thread), uint64(w.Waker.Stack))
		}
		previous = w.Start
	}
}

func readWaits(d *decoder, p *model.Profile) {
	for i := range p.Events {
		p.Events[i].CPUTime = math.Float64frombits(d.ULEB())
		if possible := p.Events[i].CPUTime >= 0 && p.Events[i].CPUTime <= 1e9; !possible {
			d.Failf("an event stands for an impossible time")
		}
	}
	annotations := d.annotations(p)
	var previous uint64
	for i := 0; i < len(annotations) && d.more(); i++ {
		kind := model.WaitKind(d.within(0, model.NumberOfWaitKinds-1, int64(d.index())))
		if kind == model.NotWaiting {
			continue
		}
		w := &model.OffCPU{Kind: kind, Start: previous + uint64(d.signed())}
		w.Woken = w.Start + d.ULEB()
		if w.End = w.Woken + d.ULEB(); d.flag() {
			w.Waker = model.Waker{Known: true, Interrupt: d.flag(), Thread: d.index(), Stack: model.StackID(d.index())}
		}
		annotations[i].OffCPU, previous = w, w.Start
	}
}
