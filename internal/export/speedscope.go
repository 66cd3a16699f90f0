package export

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A strand is one of a speedscope file's profiles.
type strand struct {
	name    string
	stacks  []model.StackID
	weights []int64
	total   int64
}

func (s *strand) add(stack model.StackID, weight int64) {
	s.total += weight
	if last := len(s.stacks) - 1; last >= 0 && s.stacks[last] == stack {
		s.weights[last] += weight
		return
	}
	s.stacks, s.weights = append(s.stacks, stack), append(s.weights, weight)
}

func writeSpeedscope(ctx context.Context, out *output, r request) error {
	s, err := r.narrowed(ctx, false)
	if err != nil {
		return err
	}
	p := s.Profile
	out.printf(`{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"symdrop","name":%s,`,
		escape.AppendJSON(nil, withFilters(p.Name, r.Filters())))
	writeSpeedscopeFrames(out, p, distinctNames(p, s.Name))

	cut := len(p.Functions) // the frame after the functions
	stacks := newTextCache(p.Stacks.Len(), func(out []byte, id model.StackID) []byte {
		out = append(out, '[')
		if p.Stacks.End(id).Cut() {
			out = append(strconv.AppendInt(out, int64(cut), 10), ',')
		}
		for _, place := range slices.Backward(p.Stacks.Locations(id)) {
			for _, frame := range slices.Backward(p.Places[place].Frames) {
				out = append(strconv.AppendInt(out, int64(frame.Function), 10), ',')
			}
		}
		return append(trimComma(out), ']')
	})
	unit := p.Events[0].Unit
	if !slices.Contains([]string{"nanoseconds", "microseconds", "milliseconds", "seconds", "bytes"}, unit) {
		unit = "none"
	}
	out.printf(`"activeProfileIndex":0,"profiles":[`)
	for i, s := range strands(p) {
		out.printf("%s\n"+`{"type":"sampled","name":%s,"unit":"%s","startValue":0,"endValue":%d,"samples":[`,
			comma(i), escape.AppendJSON(nil, s.name), unit, s.total)
		for i, stack := range s.stacks {
			out.buf = stacks.appendTo(append(out.buf, comma(i)...), stack)
			if err := out.spill(); err != nil {
				return err
			}
		}
		out.printf(`],"weights":[`)
		for i, weight := range s.weights {
			out.buf = strconv.AppendInt(append(out.buf, comma(i)...), weight, 10)
			if err := out.spill(); err != nil {
				return err
			}
		}
		out.printf("]}")
	}
	out.printf("]}\n")
	return nil
}

func comma(i int) string { return ","[:min(i, 1)] }

func writeSpeedscopeFrames(out *output, p *model.Profile, names []string) {
	files := make([]string, len(p.Functions))
	for _, place := range p.Places {
		for _, frame := range place.Frames {
			files[frame.Function] = cmp.Or(files[frame.Function], frame.File)
		}
	}
	out.printf(`"shared":{"frames":[`)
	for id, name := range names {
		file := cmp.Or(files[id], p.Modules[p.Functions[id].Module].Path)
		out.printf("\n"+`{%s"name":%s},`, appendText(nil, `"file":`, file), escape.AppendJSON(nil, name))
	}
	out.printf("\n"+`{"name":"%s"}]},`, view.CutName)
}

// strands returns each thread's samples in order of time, heaviest thread first.
// speedscope shows one at a time, so where there are several, their sum comes before them.
func strands(p *model.Profile) []*strand {
	threads := make([]*strand, len(p.Threads))
	for i := range threads {
		threads[i] = &strand{name: cmp.Or(threadName(&p.Threads[i]), p.Events[0].Name)}
	}
	sums := make([]int64, p.Stacks.Len())
	for _, i := range p.Samples.ByTime() {
		// speedscope refuses the negative weights of a difference.
		if s := p.Samples.At(int(i)); s.Weight > 0 {
			threads[s.Thread].add(s.Stack, s.Weight)
			sums[s.Stack] += s.Weight
		}
	}
	if len(p.Annotations) > 0 { // some threads may only have woken others
		threads = slices.DeleteFunc(threads, func(s *strand) bool { return s.total == 0 })
	}
	if len(threads) == 1 {
		return threads
	}
	slices.SortStableFunc(threads, func(a, b *strand) int { return cmp.Compare(b.total, a.total) })
	all := &strand{name: "All threads"}
	for stack, weight := range sums {
		if weight > 0 {
			all.add(model.StackID(stack), weight)
		}
	}
	return append([]*strand{all}, threads...)
}

func threadName(t *model.Thread) string {
	switch {
	case t.Title != "":
		return t.Title
	case t.TID != model.Unknown:
		return fmt.Sprintf("%s (%d)", cmp.Or(t.Comm, "thread"), t.TID)
	case t.PID != model.Unknown:
		return fmt.Sprintf("%s (%d)", cmp.Or(t.Comm, "process"), t.PID)
	}
	return t.Comm
}
