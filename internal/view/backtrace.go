package view

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// LineKind is what a line of a backtrace is.
type LineKind string

// The kinds of line.
const (
	HeadingLine LineKind = "heading"
	TextLine    LineKind = "text" // from the user's own text
	FrameLine   LineKind = "frame"
	NoteLine    LineKind = "note"
)

// A BacktraceLine is one line of the backtrace view. A frame's Text is its number, which only the innermost call at an address has.
type BacktraceLine struct {
	Kind   LineKind
	Text   string
	Frame  Frame
	Traits Traits
	// InStack says that it is a frame, or text in which one was found. Only then is there a Frame.
	InStack bool
}

// Backtrace returns a dump's stacks, and then the profile's text with the frames of each line below it.
func Backtrace(ctx context.Context, s *Selection) ([]BacktraceLine, error) {
	p := s.Profile
	var lines []BacktraceLine
	for i := 0; p.Kind == model.Dump && i < p.Samples.Len(); i++ {
		if err := checkEvery(ctx, i<<6); err != nil {
			return nil, err
		}
		if s.Includes(i) {
			lines = s.appendStack(lines, p.Samples.At(i))
		}
	}
	if p.Kind == model.Dump && len(p.Text) > 0 {
		lines = append(lines, BacktraceLine{Kind: HeadingLine, Text: "Kernel log"})
	}

	placesOn := map[int32][]model.LocationID{}
	for id := range p.Places {
		if line := p.Places[id].InputLine; line > 0 {
			placesOn[line] = append(placesOn[line], model.LocationID(id))
		}
	}
	for number, text := range s.TextLines() {
		line, places := BacktraceLine{Kind: TextLine, Text: text}, placesOn[number]
		if len(places) > 0 {
			frames := p.Places[places[0]].Frames
			line.InStack, line.Frame = true, Frame{Frame: frames[len(frames)-1], Place: places[0]}
		}
		lines = append(lines, line)
		for _, id := range places {
			lines = s.appendPlace(lines, id, text)
		}
	}
	return lines, nil
}

func (s *Selection) appendStack(lines []BacktraceLine, sample *model.Sample) []BacktraceLine {
	p := s.Profile
	thread := p.Threads[sample.Thread]
	title := cmp.Or(thread.Title, fmt.Sprintf("Thread %d", thread.TID))
	if !strings.Contains(title, thread.Comm) {
		title += " · " + thread.Comm
	}
	lines = append(lines, BacktraceLine{Kind: HeadingLine, Text: title})
	number, innermost := 0, true
	for _, frame := range s.Frames(nil, sample.Stack) {
		line := s.frameLine(frame)
		if innermost {
			line.Text = fmt.Sprintf("#%d", number)
			number++
		}
		innermost = !frame.Inlined
		lines = append(lines, line)
	}
	if s.Cut(sample.Stack) {
		why, cure := causeOfCut(p, sample.Stack).explain(p)
		lines = append(lines, BacktraceLine{Kind: NoteLine, Text: strings.TrimSpace("The stack is cut here: " + why + ". " + cure)})
	}
	return append(lines, BacktraceLine{Kind: TextLine})
}

// appendPlace adds a place's frames below its line of text, unless they would only repeat the name that the line has.
func (s *Selection) appendPlace(lines []BacktraceLine, id model.LocationID, text string) []BacktraceLine {
	place := &s.Profile.Places[id]
	frames := place.Frames
	if s.Query.FoldInlined {
		frames = frames[len(frames)-1:]
	}
	if first := frames[0]; len(frames) == 1 && first.File == "" && place.Reason == model.Named &&
		strings.Contains(text, s.Profile.Functions[first.Function].Name) {
		return lines
	}
	for i, frame := range frames {
		lines = append(lines, s.frameLine(Frame{frame, id, i < len(frames)-1}))
	}
	return lines
}

func (s *Selection) frameLine(frame Frame) BacktraceLine {
	traits := placeTraits(s.Profile, &s.Profile.Places[frame.Place])
	if frame.Inlined {
		traits |= Inlined
	}
	return BacktraceLine{Kind: FrameLine, Frame: frame, Traits: traits, InStack: true}
}
