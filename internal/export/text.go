package export

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

func writeText(ctx context.Context, out *output, r request) error {
	s, err := r.narrowed(ctx, r.Profile.Kind != model.Sampled)
	if err != nil {
		return err
	}
	p := s.Profile
	if p.Kind == model.Trace && len(p.Text) > 0 {
		return writeAnnotated(out, s)
	}
	if p.Kind == model.Sampled {
		writeHeaviestStacks(out, s)
	} else {
		writeThreads(out, s)
	}
	if len(p.Text) > 0 {
		out.printf("Kernel log:\n")
		if err := writeAnnotated(out, s); err != nil {
			return err
		}
		out.printf("\n")
	}
	summary, err := view.Summarize(ctx, s)
	if err != nil {
		return err
	}
	writeGaps(out, s, summary, topModules)
	return nil
}

func writeThreads(out *output, s *view.Selection) {
	p := s.Profile
	if p.Facts.Crash != "" {
		out.printf("%s\n\n", escape.Terminal(p.Facts.Crash))
	}
	for i := 0; i < p.Samples.Len() && out.err == nil; i++ {
		sample := p.Samples.At(i)
		thread := &p.Threads[sample.Thread]
		name := cmp.Or(threadName(thread), fmt.Sprintf("Stack %d", i+1))
		if !strings.Contains(name, thread.Comm) {
			name += ", " + thread.Comm
		}
		out.printf("%s:\n", escape.Terminal(name))
		writeBacktrace(out, s, sample.Stack)
	}
}

func writeHeaviestStacks(out *output, s *view.Selection) {
	type stack struct {
		id     model.StackID
		weight int64
	}
	var stacks []stack
	for id, weight := range s.Stacks() {
		stacks = append(stacks, stack{id, weight})
	}
	slices.SortStableFunc(stacks, func(a, b stack) int { return cmp.Compare(b.weight, a.weight) })
	out.printf("%s\n\n", escape.Terminal(heading(s)))
	for _, stack := range stacks {
		if out.err != nil {
			return
		}
		out.printf("%s (%s):\n", percent(s.Share(stack.weight)), escape.Terminal(quantity(stack.weight, s.Profile.Events[0].Unit)))
		writeBacktrace(out, s, stack.id)
	}
}

func writeBacktrace(out *output, s *view.Selection, stack model.StackID) {
	p := s.Profile
	for depth, id := range p.Stacks.Locations(stack) {
		place := &p.Places[id]
		address, mark := "", " "
		if place.Flags&model.NoAddress == 0 {
			address = fmt.Sprintf("0x%016x", place.Address)
		}
		if place.Flags&model.Inexact != 0 {
			mark = "?"
		}
		calls := describe(s, place)
		if place.Reason == model.Named && place.Module != 0 {
			calls[len(calls)-1] += " in " + escape.Terminal(p.Modules[place.Module].Label)
		}
		writeBeside(out, fmt.Sprintf("  #%-3d %18s %s ", depth, address, mark), calls)
	}
	if end := p.Stacks.End(stack); end.Cut() {
		out.printf("  The stack is cut here (%s).\n", end)
	}
	out.printf("\n")
}

// describe returns a line for each call at a place.
func describe(s *view.Selection, place *model.Place) []string {
	calls := make([]string, len(place.Frames))
	for i, frame := range place.Frames {
		text := s.Name(frame.Function)
		if at := position(frame.File, frame.Line); at != "" {
			text += " at " + at
		}
		if i < len(calls)-1 {
			text += " (inlined)"
		} else if place.Reason != model.Named {
			text += " (" + place.Reason.String() + ")"
		}
		calls[i] = escape.Terminal(text)
	}
	return calls
}

// widestMargin keeps one very long line from indenting its calls out of sight.
const widestMargin = 120

// writeBeside writes lines one below the other, the first of them after a margin.
func writeBeside(out *output, margin string, lines []string) {
	blank := strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, margin)
	for _, line := range lines {
		out.printf("%s%s\n", margin, line)
		margin = blank[:min(len(blank), widestMargin)]
	}
}

// writeAnnotated writes the profile's text. Each line stays as it was, and what is known of its frames follows it.
func writeAnnotated(out *output, s *view.Selection) error {
	p := s.Profile
	byLine := map[int32][]*model.Place{}
	for i := range p.Places {
		byLine[p.Places[i].InputLine] = append(byLine[p.Places[i].InputLine], &p.Places[i])
	}
	for i := 0; i < len(p.Text) && out.err == nil; i++ {
		line, places := escape.Line(p.Text[i]), byLine[int32(i+1)]
		switch {
		case len(places) == 1 && addsTo(s, places[0], p.Text[i]):
			writeBeside(out, strings.TrimRight(line, " \t")+"  ", describe(s, places[0]))
		case len(places) > 1:
			out.printf("%s\n", line)
			for _, place := range places {
				margin := "    "
				if place.Flags&model.NoAddress == 0 {
					margin = fmt.Sprintf("    %#x  ", place.Address)
				}
				writeBeside(out, margin, describe(s, place))
			}
		default:
			out.printf("%s\n", line)
		}
	}
	return out.err
}

// addsTo reports whether more is known of a place than its own line says.
func addsTo(s *view.Selection, place *model.Place, line string) bool {
	frame := place.Frames[0]
	return len(place.Frames) > 1 || place.Reason != model.Named ||
		!strings.Contains(line, s.Name(frame.Function)) || !strings.Contains(line, position(frame.File, frame.Line))
}
