package page

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A BacktraceLine is a row of the backtrace view. Only a frame, or text that holds one, has a name and a position.
type BacktraceLine struct {
	Kind view.LineKind `json:"kind"`
	Text string        `json:"text"`
	Name
	InStack bool        `json:"inStack"`
	Traits  view.Traits `json:"traits"`
	Address string      `json:"address"`
	File    string      `json:"file"`
	Line    int32       `json:"line"`
	Reason  string      `json:"reason"` // why it has no name
}

// Backtrace is some rows of the backtrace view.
type Backtrace struct {
	Rows[BacktraceLine]
	// Stops are the rows to step through: those that match the search, or without one, where each stack starts.
	Stops []int `json:"stops"`
}

var reasons = map[model.Reason]string{
	model.NoMapping:       "nothing is known to be mapped here",
	model.NoFile:          "its file was not dropped",
	model.BuildIDMismatch: "the dropped file is of another build",
	model.Ambiguous:       "several files fit; assign one in Modules",
	model.NoSymbol:        "the file has no name for this address",
	model.NoKernelBase:    "where the kernel was loaded is not known",
}

// GetBacktrace returns some rows of a trace or a kernel's log.
func GetBacktrace(ctx context.Context, s Scene) (Backtrace, error) {
	selection, search, err := s.searched(ctx)
	if err != nil {
		return Backtrace{}, err
	}
	lines, err := s.backtrace.get(func() ([]view.BacktraceLine, error) { return view.Backtrace(ctx, selection) }, selection)
	if err != nil {
		return Backtrace{}, err
	}
	stops, err := s.stops.get(func() ([]int, error) { return findStops(lines, search), nil }, selection, s.Search)
	return Backtrace{window(lines, s.Request, func(line view.BacktraceLine) BacktraceLine {
		row := BacktraceLine{Kind: line.Kind, Text: line.Text, InStack: line.InStack, Traits: line.Traits}
		if lineMatches(line, search) {
			row.Traits |= view.Matched
		}
		if line.InStack {
			row.Name, row.File, row.Line = nameOf(selection, line.Frame.Function), line.Frame.File, line.Frame.Line
		}
		if line.Kind == view.FrameLine {
			place := selection.Profile.Places[line.Frame.Place]
			row.Reason = reasons[place.Reason]
			if !line.Frame.Inlined {
				row.Address = addressOf(&place)
			}
		}
		return row
	}), stops}, err
}

func lineMatches(line view.BacktraceLine, search *view.Search) bool {
	if line.Kind == view.FrameLine {
		return search.MatchesFrame(line.Frame.Frame)
	}
	return search.MatchesText(line.Text)
}

func findStops(lines []view.BacktraceLine, search *view.Search) []int {
	// A kernel's markers, such as <IRQ>, come one at a time.
	const gap = 2
	stops := []int{}
	for i := 0; i < len(lines) && len(stops) < maxChoices; i++ {
		starts := lines[i].InStack && !slices.ContainsFunc(lines[max(i-gap, 0):i], func(l view.BacktraceLine) bool { return l.InStack })
		if lineMatches(lines[i], search) || starts && !search.Active() {
			stops = append(stops, i)
		}
	}
	return stops
}
