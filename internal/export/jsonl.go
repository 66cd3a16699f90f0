package export

import (
	"context"
	"reflect"
	"strconv"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
)

func writeJSONL(ctx context.Context, out *output, r request) error {
	p := r.Profile
	if !reflect.ValueOf(r.Query).IsZero() {
		var err error
		if p, err = narrow(ctx, r.Selection, r.Query.Event == ""); err != nil {
			return err
		}
	}
	if p.HasValues() {
		return writeJSONLWithValues(ctx, out, p)
	}
	return writeSamples(ctx, out, p, func() sampleEncoder { return newJSONLEncoder(p).appendSample })
}

// A jsonlEncoder builds lines from pieces that it encodes once. Each piece but a place's ends with a comma.
type jsonlEncoder struct {
	p               *model.Profile
	events, modules []string
	doubts          []string // by module
	threads, labels *textCache[uint32]
	functions       *textCache[model.FunctionID]
	places          *placeCache
}

func newJSONLEncoder(p *model.Profile) *jsonlEncoder {
	e := &jsonlEncoder{p: p}
	for _, event := range p.Events {
		e.events = append(e.events, string(appendText(nil, `"event":`, event.Name)))
	}
	twins := twinModules(p)
	for id, module := range p.Modules {
		text := appendText(nil, `"module":`, module.Path)
		if twins[id] {
			text = appendText(appendText(text, `"module_label":`, module.Label), `"build_id":`, module.BuildID)
		}
		e.modules, e.doubts = append(e.modules, string(text)), append(e.doubts, "")
		if how := module.Unverified(); !how.IsZero() {
			e.doubts[id] = string(appendText([]byte(`"unverified":true,`), `"evidence":`, how.String()))
		}
	}
	e.threads = newTextCache(len(p.Threads), e.appendThread)
	e.labels = newTextCache(len(p.LabelSets), e.appendLabels)
	e.functions = newTextCache(len(p.Functions), func(out []byte, id model.FunctionID) []byte {
		return appendText(appendText(out, `"symbol":`, p.Functions[id].Symbol), `"function":`, p.Functions[id].Name)
	})
	e.places = newPlaceCache(p, e.appendPlace, func(out []byte, address uint64) []byte { return strconv.AppendUint(out, address, 16) })
	return e
}

// appendHead starts a sample's object, with all but its frames.
func (e *jsonlEncoder) appendHead(out []byte, s *model.Sample) []byte {
	out = append(out, '{')
	if e.p.Timed {
		out = append(strconv.AppendUint(append(out, `"time":`...), s.Time, 10), ',')
	}
	out = e.threads.appendTo(out, s.Thread)
	if s.CPU != model.Unknown {
		out = appendNumber(out, `"cpu":`, int64(s.CPU))
	}
	out = appendNumber(append(out, e.events[s.Event]...), `"weight":`, s.Weight)
	if len(e.p.LabelSets[s.Labels]) > 0 {
		out = e.labels.appendTo(out, s.Labels)
	}
	out = e.appendAnnotation(out, s)
	if end := e.p.Stacks.End(s.Stack); end.Cut() {
		out = appendText(append(out, `"truncated":true,`...), `"truncated_by":`, end.String())
	}
	return out
}

func (e *jsonlEncoder) appendSample(out []byte, s *model.Sample) []byte {
	out = append(e.appendHead(out, s), `"frames":[`...)
	for i, id := range e.p.Stacks.Locations(s.Stack) {
		if i > 0 {
			out = append(out, ',')
		}
		out = e.places.appendTo(out, id, e.p.Threads[s.Thread].PID)
	}
	return append(out, "]}\n"...)
}

func (e *jsonlEncoder) appendThread(out []byte, id uint32) []byte {
	t := &e.p.Threads[id]
	reaped := t.Comm == ":-1" // perf records -1 for a task that is sampled after it has lost its ids
	if t.PID != model.Unknown || reaped {
		out = appendNumber(out, `"pid":`, int64(t.PID))
	}
	if t.TID != model.Unknown || reaped {
		out = appendNumber(out, `"tid":`, int64(t.TID))
	}
	out = appendText(appendText(out, `"comm":`, t.Comm), `"title":`, t.Title)
	out = appendText(appendText(out, `"cause":`, t.Cause.String()), `"instruction":`, t.Cause.Instruction)
	if t.Wait.Owner != 0 {
		out = appendNumber(out, `"waits_for":`, int64(t.Wait.Owner))
	}
	if out = appendText(out, `"state":`, t.Task.State); t.Task.OffCPU > 0 {
		out = appendNumber(out, `"off_cpu":`, t.Task.OffCPU)
	}
	return appendText(appendText(out, `"container":`, t.Container), `"cgroup":`, t.Cgroup)
}

// appendLabels writes a list, because a pprof label's key may repeat.
func (e *jsonlEncoder) appendLabels(out []byte, id uint32) []byte {
	out = append(out, `"labels":[`...)
	for i, label := range e.p.LabelSets[id] {
		if i > 0 {
			out = append(out, ',')
		}
		out = escape.AppendJSON(append(out, `{"key":`...), label.Key)
		out = appendText(append(out, ','), `"unit":`, label.Unit)
		if out = append(out, `"value":`...); label.Numeric {
			out = strconv.AppendInt(out, label.Number, 10)
		} else {
			out = escape.AppendJSON(out, label.Text)
		}
		out = append(out, '}')
	}
	return append(out, "],"...)
}

func (e *jsonlEncoder) appendPlace(out []byte, id model.LocationID) []byte {
	return e.appendFrames(out, id, model.FrameValues{})
}

func (e *jsonlEncoder) appendFrames(out []byte, id model.LocationID, values model.FrameValues) []byte {
	place := &e.p.Places[id]
	for i, frame := range place.Frames {
		out = append(out, '{')
		if place.Flags&model.NoAddress == 0 {
			out = append(append(out, `"address":"0x`...), addressMark, '"', ',')
		}
		out = e.functions.appendTo(append(out, e.modules[place.Module]...), frame.Function)
		out = appendText(out, `"file":`, frame.File)
		if frame.Line != 0 {
			out = appendNumber(out, `"line":`, int64(frame.Line))
		}
		if place.Reason == model.Named {
			out = append(out, e.doubts[place.Module]...)
		}
		if place.Flags&model.Inexact != 0 {
			out = append(out, `"inexact":true,`...)
		}
		if place.InputLine != 0 {
			out = appendNumber(out, `"input_line":`, int64(place.InputLine))
		}
		if place.Flags&model.TailCall != 0 {
			out = append(out, `"tail_call":true,`...)
		}
		if out = appendValues(out, values, i); i < len(place.Frames)-1 {
			out = append(out, `"inlined":true},`...)
			continue
		}
		out = append(trimComma(appendText(out, `"reason":`, place.Reason.String())), '}')
	}
	return out
}

// appendText appends a member of an object, unless its value is empty.
func appendText(out []byte, key, value string) []byte {
	if value == "" {
		return out
	}
	return append(escape.AppendJSON(append(out, key...), value), ',')
}

func appendNumber(out []byte, key string, value int64) []byte {
	return append(strconv.AppendInt(append(out, key...), value, 10), ',')
}

func trimComma(out []byte) []byte {
	if out[len(out)-1] == ',' {
		return out[:len(out)-1]
	}
	return out
}
