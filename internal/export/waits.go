package export

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// writeWaitRemarks says how the time of a derived event divides, and who ended its waits.
func writeWaitRemarks(ctx context.Context, out *output, s *view.Selection) error {
	const maxWakers = 4
	if !s.MeasuresWaits() {
		return nil
	}
	times, err := s.TimeByKind(ctx)
	if err != nil {
		return err
	}
	var parts []string
	for kind, time := range times {
		phrase := "running"
		if kind != int(model.NotWaiting) {
			phrase = view.WaitPhrase(model.WaitKind(kind))
		}
		if time > 0 {
			parts = append(parts, percent(s.Share(time))+" "+phrase)
		}
	}
	out.printf("The threads' time: %s.\n", strings.Join(parts, ", "))
	wakers, _, err := s.Wakers(ctx, nil)
	if parts = nil; len(wakers) > 0 {
		for _, w := range wakers[:min(len(wakers), maxWakers)] {
			parts = append(parts, fmt.Sprintf("%s (%s)", w.Name, percent(s.Share(w.Weight))))
		}
		out.printf("Woken by %s. The wakers format lists all, with their stacks.\n", escape.Terminal(strings.Join(parts, ", ")))
	}
	return err
}

// writeWakers lists who ended the waits, or those under the job's function, and from which stacks.
func writeWakers(ctx context.Context, out *output, r request) error {
	const maxWakers, maxStacks = 20, 3
	switch {
	case !r.MeasuresWaits():
		return fmt.Errorf("only the waits of %s and %s have wakers", view.OffCPU, view.WallTime)
	case !r.HasWakers():
		return errors.New("the recording does not say who ended its waits: record sched:sched_waking too, with -a")
	case r.job.Function != "" && r.subject == nil:
		return fmt.Errorf("no function is called %q; the top and csv formats list them", r.job.Function)
	}
	wakers, rest, err := r.Wakers(ctx, r.subject)
	if err != nil || !writeHeading(out, r.Selection) {
		return err
	}
	if r.subject != nil {
		out.printf("These are the waits under %s.\n", escape.Terminal(tableName(r.Selection, r.subject[0], 0)))
	}
	if rest > 0 {
		out.printf("%s has no waker: the thread was preempted, or its waking was not recorded.\n", percent(r.Share(rest)))
	}
	for _, w := range wakers[:min(len(wakers), maxWakers)] {
		out.printf("\n%s  %s ended %s, of %s\n", percent(r.Share(w.Weight)), escape.Terminal(w.Name), plural(w.Waits, "wait"), quantity(w.Weight, "nanoseconds"))
		for _, stack := range w.Stacks[:min(len(w.Stacks), maxStacks)] {
			out.printf("  %s from\n", percent(r.Share(stack.Weight)))
			for _, f := range stack.Frames {
				line := tableName(r.Selection, f.Function, f.Traits) + "  " + moduleLabel(r.Selection, f.Function)
				if f.File != "" {
					line += "  " + position(path.Base(f.File), f.Line)
				}
				out.printf("      %s\n", escape.Terminal(line))
			}
		}
		if left := len(w.Stacks) - maxStacks; left > 0 {
			out.printf("  and from %s\n", plural(left, "lighter stack"))
		}
	}
	if left := len(wakers) - maxWakers; left > 0 {
		out.printf("\nThe jsonl format also has %s.\n", plural(left, "lighter waker"))
	}
	return nil
}

// appendAnnotation writes a sample's fields and, for a derived event, its wait.
func (e *jsonlEncoder) appendAnnotation(out []byte, s *model.Sample) []byte {
	a := e.p.Annotation(s)
	if a.Tracepoint != nil {
		out = append(appendFields(append(out, `"fields":{`...), a.Payload), "},"...)
	}
	wait := a.OffCPU
	if wait == nil || !view.IsWaitEvent(e.p.Events[s.Event].Name) {
		return out
	}
	if out = appendText(out, `"wait":`, wait.Kind.String()); wait.Woken < wait.End {
		out = appendNumber(out, `"woken_after":`, int64(wait.Woken-wait.Start))
	}
	if !wait.Waker.Known {
		return out
	}
	if out = append(out, `"waker":{`...); wait.Waker.Interrupt {
		out = append(out, `"interrupt":true,`...)
	}
	out = append(e.threads.appendTo(out, wait.Waker.Thread), `"frames":[`...)
	for _, id := range e.p.Stacks.Locations(wait.Waker.Stack) {
		out = append(e.places.appendTo(out, id, e.p.Threads[wait.Waker.Thread].PID), ',')
	}
	return append(trimComma(out), "]},"...)
}

func appendFields(out []byte, p model.Payload) []byte {
	for i := range p.Tracepoint.Fields {
		f := &p.Tracepoint.Fields[i]
		value, ok := p.Value(f)
		if !ok {
			continue
		}
		switch out = append(escape.AppendJSON(out, f.Name), ':'); f.Type {
		case model.TextField:
			out = escape.AppendJSON(out, value)
		case model.ListField:
			out = append(p.AppendNumbers(append(out, '['), f, value), ']')
		default:
			out = p.AppendNumbers(out, f, value)
		}
		out = append(out, ',')
	}
	return trimComma(out)
}

// labelSet carries a set of labels over, with its annotation.
func (n *narrower) labelSet(s *model.Sample) uint32 {
	a := n.from.Annotation(s)
	if a == (model.Annotation{}) && len(n.from.LabelSets[s.Labels]) == 0 {
		return 0
	}
	id, added := carry(n.labels, n.from.LabelSets, &n.to.LabelSets, s.Labels)
	if added != nil && a != (model.Annotation{}) {
		a = a.WithWaker(func(waker *model.Waker, _ uint64) {
			waker.Thread, _ = carry(n.threads, n.from.Threads, &n.to.Threads, waker.Thread)
			waker.Stack = n.wholeStack(waker.Stack)
		})
		n.to.Annotations = append(append(n.to.Annotations, make([]model.Annotation, int(id)-len(n.to.Annotations))...), a)
	}
	return id
}

// wholeStack carries a stack over as it was recorded.
func (n *narrower) wholeStack(id model.StackID) model.StackID {
	n.places = n.places[:0]
	for _, place := range n.from.Stacks.Locations(id) {
		n.places = append(n.places, n.wholePlace(place))
	}
	return n.to.Stacks.Intern(n.places, n.from.Stacks.End(id))
}
