package export

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// inspected returns a job's profile with only as much of a dump as it asks for. Values are secrets,
// and the frames of tail calls are for people to read.
func inspected(format string, job Job) (*model.Profile, error) {
	p, forPeople := job.Profile, format == "text" || format == "html"
	wanted := job.Variables && (forPeople || format == "jsonl")
	if !wanted && !forPeople {
		p = p.WithoutTailCalls()
	}
	if !wanted || job.Scrub {
		return p.WithoutValues(), nil
	}
	if p.HasValues() && !reflect.ValueOf(job.Query.Rewrite).IsZero() {
		return nil, errors.New("variables belong to whole stacks, so they cannot be exported while frames are focused on, hidden or folded")
	}
	return p, nil
}

// writeJSONLWithValues is writeJSONL for a dump whose values are wanted.
func writeJSONLWithValues(ctx context.Context, out *output, p *model.Profile) error {
	e := newJSONLEncoder(p)
	for i := range p.Samples.Len() {
		if err := task.Report(ctx, task.Step{Action: finding.Exporting}, int64(i), int64(p.Samples.Len())); err != nil {
			return err
		}
		sample := p.Samples.At(i)
		source, stack := p.Threads[sample.Thread].Values, p.Stacks.Locations(sample.Stack)
		var registers []model.Register
		out.buf = append(e.appendHead(out.buf, sample), `"frames":[`...)
		for depth, id := range stack {
			var values model.FrameValues
			if source != nil && model.ExportsValues(depth, len(stack)) {
				var err error
				if values, err = source.At(ctx, depth); err != nil {
					return err
				}
			}
			if depth == 0 {
				registers = values.Registers
			} else {
				out.buf = append(out.buf, ',')
			}
			address := strconv.AppendUint(nil, p.Places[id].Address, 16)
			out.buf = append(out.buf, bytes.ReplaceAll(e.appendFrames(nil, id, values), []byte{addressMark}, address)...)
			if err := out.spill(); err != nil {
				return err
			}
		}
		out.buf = append(trimComma(appendRegisters(append(out.buf, "],"...), registers)), "}\n"...)
	}
	return nil
}

func appendRegisters(out []byte, registers []model.Register) []byte {
	if len(registers) == 0 {
		return out
	}
	out = append(out, `"registers":{`...)
	for _, r := range registers {
		out = appendText(escape.AppendJSON(out, r.Name), ":", r.Value)
	}
	return append(trimComma(out), "},"...)
}

// appendValues appends the members of a frame's object that tell of its variables.
func appendValues(out []byte, values model.FrameValues, call int) []byte {
	if call < len(values.Calls) {
		return appendVariables(out, `"variables":[`, values.Calls[call])
	}
	return appendText(out, `"variables_reason":`, string(values.Reason))
}

func appendVariables(out []byte, key string, variables []model.Variable) []byte {
	out = append(out, key...)
	for i := range variables {
		v := &variables[i]
		out = appendText(appendText(append(out, '{'), `"name":`, v.Name), `"type":`, v.Type)
		out = appendText(appendText(out, `"kind":`, v.Kind), `"value":`, v.Value)
		if v.Text != nil {
			out = append(escape.AppendJSON(append(out, `"text":`...), *v.Text), ',')
		}
		if v.Length != nil {
			out = appendNumber(out, `"length":`, int64(*v.Length))
		}
		if len(v.Members) > 0 {
			out = appendVariables(out, `"members":[`, v.Members)
		}
		if v.Truncated {
			out = append(out, `"truncated":true,`...)
		}
		out = append(trimComma(appendText(appendText(out, `"reason":`, string(v.Reason)), `"note":`, v.Note)), "},"...)
	}
	return append(trimComma(out), "],"...)
}

// maxSavedValues bounds the values in a report, as JSON.
const maxSavedValues = 64 << 20

// saveValues reads the values of a narrowed profile's threads, and leaves them in the form that a report holds.
func saveValues(ctx context.Context, p *model.Profile) error {
	room := budget.Budget(maxSavedValues)
	p.Threads = slices.Clone(p.Threads)
	for i := 0; p.Kind == model.Dump && i < p.Samples.Len(); i++ {
		sample := p.Samples.At(i)
		thread, size := &p.Threads[sample.Thread], len(p.Stacks.Locations(sample.Stack))
		if thread.Values == nil {
			continue
		}
		saved := &model.SavedValues{Encoded: map[int]string{}}
		for depth := range size {
			if !model.ExportsValues(depth, size) {
				continue
			}
			values, err := thread.Values.At(ctx, depth)
			if err != nil {
				return err
			}
			encoded, _ := json.Marshal(values) // strings and integers always can be
			if len(encoded) > model.MaxSavedFrame {
				continue
			}
			if saved.Encoded[depth] = string(encoded); !room.Spend(int64(len(encoded))) {
				return fmt.Errorf("the variables take more than %d MiB, which is the limit for a report: choose some threads, or use jsonl", maxSavedValues>>20)
			}
		}
		thread.Values = saved
	}
	return nil
}
