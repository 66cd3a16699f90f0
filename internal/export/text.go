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
	p := r.Profile
	if p.Kind != model.Sampled || len(p.Text) > 0 {
		writeFilters(out, "", r.Filters(), "\n")
	}
	if p.Kind == model.Dump {
		if err := writeDump(ctx, out, r); err != nil || len(p.Text) == 0 || r.job.Summary {
			return err
		}
		out.printf("Kernel log:\n")
	}
	s, err := r.narrowed(ctx, p.Kind != model.Sampled)
	if err != nil {
		return err
	}
	if p.Kind == model.Sampled && len(p.Text) == 0 {
		out.printf("%s\n", escape.Terminal(heading(r.Selection)))
		writeHeaviestStacks(out, s)
		return nil
	}
	var frames []view.Frame
	for lines := range s.BacktraceGroups {
		for len(lines) > 0 {
			line := lines[0]
			for frames, lines = frames[:0], lines[1:]; len(lines) > 0 && lines[0].Kind == view.FrameLine; lines = lines[1:] {
				frames = append(frames, lines[0].Frame)
			}
			writeAnnotated(out, s, escape.Line(line.Text), byPlace(frames))
		}
		if out.err != nil {
			break
		}
	}
	return nil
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
	for i := 0; i < len(stacks) && out.err == nil; i++ {
		weight := stacks[i].weight
		out.printf("\n%s (%s):\n", percent(s.Share(weight)), escape.Terminal(quantity(weight, s.Profile.Events[0].Unit)))
		writeStack(out, s, s.Frames(nil, stacks[i].id))
		if s.Cut(stacks[i].id) {
			out.printf("  The stack is cut here.\n")
		}
	}
}

// byPlace splits frames into the runs that share an address.
func byPlace(frames []view.Frame) (runs [][]view.Frame) {
	start := 0
	for i, frame := range frames {
		if !frame.Inlined {
			runs, start = append(runs, frames[start:i+1]), i+1
		}
	}
	return runs
}

func writeStack(out *output, s *view.Selection, frames []view.Frame) {
	p := s.Profile
	for depth, run := range byPlace(frames) {
		place := &p.Places[run[0].Place]
		address, mark := "", " "
		switch {
		case place.Flags&model.NoAddress != 0:
		case p.Kind == model.Sampled && place.Mapping != 0: // the stack may be that of several processes
			address = fmt.Sprintf("+%#x", place.Offset)
		default:
			address = fmt.Sprintf("0x%016x", place.Address)
		}
		if place.Flags&model.Inexact != 0 {
			mark = "?"
		}
		calls := describe(s, run)
		if place.Reason == model.Named && place.Module != 0 {
			calls[len(calls)-1] += " in " + escape.Terminal(p.Modules[place.Module].Label)
		}
		writeBeside(out, fmt.Sprintf("  #%-3d %18s %s ", depth, address, mark), calls)
	}
}

// writeAnnotated writes a line of the user's text as it was, and after it what is known of its frames.
func writeAnnotated(out *output, s *view.Selection, line string, runs [][]view.Frame) {
	if len(runs) == 1 {
		writeBeside(out, strings.TrimRight(line, " \t")+"  ", describe(s, runs[0]))
		return
	}
	out.printf("%s\n", line)
	for _, run := range runs {
		margin := "    "
		if place := &s.Profile.Places[run[0].Place]; place.Flags&model.NoAddress == 0 {
			margin = fmt.Sprintf("    %#x  ", place.Address)
		}
		writeBeside(out, margin, describe(s, run))
	}
}

// describe returns a line for each call at one address.
func describe(s *view.Selection, run []view.Frame) []string {
	calls := make([]string, len(run))
	for i, frame := range run {
		text := s.Name(frame.Function)
		if at := position(frame.File, frame.Line); at != "" {
			text += " at " + at
		}
		if reason := s.Profile.Places[frame.Place].Reason; frame.Inlined {
			text += " (inlined)"
		} else if reason != model.Named {
			text += " (" + reason.String() + ")"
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
