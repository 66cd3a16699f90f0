package view

import (
	"cmp"
	"context"

	"github.com/symdrop/symdrop/internal/model"
)

// A PlaceWeight is the samples whose leaf is at an address, and those that have it anywhere in their stack.
type PlaceWeight struct {
	Self, Total           int64
	Samples, TotalSamples int64
}

// Add adds another's samples.
func (w *PlaceWeight) Add(other PlaceWeight) {
	*w = PlaceWeight{w.Self + other.Self, w.Total + other.Total, w.Samples + other.Samples, w.TotalSamples + other.TotalSamples}
}

// PlaceWeights sums the selection by place. Hiding frames does not move a sample to another instruction.
func (s *Selection) PlaceWeights(ctx context.Context) ([]PlaceWeight, error) {
	weights, lastStack := make([]PlaceWeight, len(s.Profile.Places)), make([]model.StackID, len(s.Profile.Places))
	return weights, s.eachStack(ctx, func(stack model.StackID, sum tally) {
		for depth, id := range s.Profile.Stacks.Locations(stack) {
			if depth == 0 {
				weights[id].Add(PlaceWeight{Self: sum.weight, Samples: sum.samples})
			}
			if lastStack[id] != stack+1 {
				lastStack[id] = stack + 1
				weights[id].Add(PlaceWeight{Total: sum.weight, TotalSamples: sum.samples})
			}
		}
	})
}

// Shown returns the function that tables and graphs show for a frame's.
func (x *Index) Shown(id model.FunctionID) model.FunctionID {
	return cmp.Or(x.Profile.Functions[id].Group, id)
}
