package inspect

import (
	"slices"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
	"github.com/symdrop/symdrop/internal/target"
)

// A stack makes the frames of one thread. It keeps the registers of only a few at a time, since there may be millions.
type stack struct {
	*callGraph
	sample  int
	shown   []model.LocationID // with tail calls
	tails   []int              // the indexes of those in shown
	profile *model.Profile     // that shown refers to
	windows map[int][]target.Frame
}

const (
	windowSize = 256
	maxWindows = 8
)

func newStack(calls *callGraph, profile *model.Profile, sample int) *stack {
	s := &stack{callGraph: calls, sample: sample, profile: profile, windows: map[int][]target.Frame{}}
	s.shown = profile.Stacks.Locations(profile.Samples.At(sample).Stack)
	for i, id := range s.shown {
		if profile.Places[id].Flags&model.TailCall != 0 {
			s.tails = append(s.tails, i)
		}
	}
	return s
}

// shownFrame returns the frame at an index of shown.
func (s *stack) shownFrame(index int) *frame {
	f := &frame{stack: s, index: index, place: &s.profile.Places[s.shown[index]]}
	before, isTail := slices.BinarySearch(s.tails, index)
	f.depth = index - before
	f.env = dwarf.Env{Frame: f, Interrupted: !isTail && f.place.Flags&model.Return == 0}
	if isTail {
		jump := s.jumps[s.shown[index]]
		f.module, f.env.PC = jump.module, jump.linked
	} else {
		f.module, f.env.PC = s.program.locate(s.shown[index])
		f.state = s.stateAt(f.depth)
	}
	if f.module != nil {
		f.env.Function = f.module.functionAt(f.env.PC)
	}
	return f
}

// stateAt returns the processor's state at a depth of the dump's own stack, or nil.
func (s *stack) stateAt(depth int) *target.Frame {
	first := depth - depth%windowSize
	window, known := s.windows[first]
	if !known {
		if len(s.windows) == maxWindows {
			clear(s.windows)
		}
		window = s.program.dump.Frames(s.sample, first, windowSize)
		s.windows[first] = window
	}
	if depth-first >= len(window) {
		return nil
	}
	return new(window[depth-first])
}
