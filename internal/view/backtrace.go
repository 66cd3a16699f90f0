package view

import (
	"context"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// LineKind is what a line of a backtrace is.
type LineKind string

// The kinds of line.
const (
	TextLine  LineKind = "text" // from the user's own text
	FrameLine LineKind = "frame"
	CodeLine  LineKind = "code"  // an instruction of an oops
	FaultLine LineKind = "fault" // the one that faulted
)

// A BacktraceLine is one line of the backtrace view. A frame has no Text.
type BacktraceLine struct {
	Kind   LineKind
	Text   string
	Frame  Frame
	Traits Traits
	// InStack says that it is a frame, or text in which one was found. Only then is there a Frame.
	InStack bool
}

// Backtrace returns a trace or a kernel's log, with the frames or instructions of each line below it.
func Backtrace(ctx context.Context, s *Selection) ([]BacktraceLine, error) {
	p := s.Profile
	var lines []BacktraceLine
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
		if err := checkEvery(ctx, int(number)); err != nil {
			return nil, err
		}
		lines = appendOopsCode(append(lines, line), p.Text, number)
		for _, id := range places {
			lines = s.appendPlace(lines, id, text)
		}
	}
	return lines, nil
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
		frame := Frame{frame, id, i < len(frames)-1}
		lines = append(lines, BacktraceLine{Kind: FrameLine, Frame: frame, Traits: s.TraitsOf(frame), InStack: true})
	}
	return lines
}

// TraitsOf says what sort of frame one is.
func (x *Index) TraitsOf(frame Frame) Traits {
	traits := placeTraits(x.Profile, &x.Profile.Places[frame.Place])
	if frame.Inlined {
		traits |= Inlined
	}
	return traits
}

// IsSystem reports whether one of a place's calls is in a system header or library.
func (x *Index) IsSystem(place model.LocationID, call int) bool {
	return x.sitesOf(place)[call].traits&system != 0
}

// ExplainCut says why a stack lacks its callers, and what would help. It asks for a missing file with its build-id.
func (x *Index) ExplainCut(stack model.StackID) string {
	cause := causeOfCut(x.Profile, stack)
	why, cure := cause.explain(x.Profile)
	if id := x.Profile.Modules[cause.module].BuildID; id != "" && cause.end == model.MissingFile {
		cure = strings.TrimSuffix(cure, ".") + " with build-id " + id + "."
	}
	return strings.TrimSpace(why + ". " + cure)
}
