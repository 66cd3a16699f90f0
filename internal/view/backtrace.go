package view

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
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
	lines := make([]BacktraceLine, 0, len(s.Profile.Text)+len(s.Profile.Places))
	for group := range s.BacktraceGroups {
		if lines = append(lines, group...); len(lines)%4096 < len(group) {
			if err := task.Check(ctx); err != nil {
				return nil, err
			}
		}
	}
	return lines, nil
}

// BacktraceGroups yields the lines of Backtrace for one line of the text at a time. Each group is valid until the next.
func (s *Selection) BacktraceGroups(yield func([]BacktraceLine) bool) {
	p := s.Profile
	places := make([]model.LocationID, 0, len(p.Places))
	for id := range p.Places {
		if p.Places[id].InputLine > 0 {
			places = append(places, model.LocationID(id))
		}
	}
	slices.SortStableFunc(places, func(a, b model.LocationID) int { return cmp.Compare(p.Places[a].InputLine, p.Places[b].InputLine) })
	var group []BacktraceLine
	for number, text := range s.TextLines() {
		group = appendOopsCode(append(group[:0], BacktraceLine{Kind: TextLine, Text: text}), p.Text, number)
		for ; len(places) > 0 && p.Places[places[0]].InputLine <= number; places = places[1:] {
			place := &p.Places[places[0]]
			if place.InputLine < number {
				continue
			}
			if !group[0].InStack {
				group[0].InStack, group[0].Frame = true, Frame{Frame: place.Frames[len(place.Frames)-1], Place: places[0]}
			}
			group = s.appendPlace(group, places[0], text)
		}
		if !yield(group) {
			return
		}
	}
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
