package perfdata

import "github.com/symdrop/symdrop/internal/model"

// chainDepths tells which call chains the kernel cut.
//
// A file seldom states the limit, which is kernel.perf_event_max_stack, so the default is assumed until a chain exceeds it.
type chainDepths struct {
	disproved int // the lowest limit that a chain has exceeded, or 0
	deepest   int
}

// end returns how a chain of addresses and markers ends under a limit.
func (d *chainDepths) end(chain []uint64, limit int) model.End {
	if len(chain) < limit {
		return model.AsRecorded
	}
	depth := 0
	for _, word := range chain {
		if word < lowestMark {
			depth++
		}
	}
	if depth < limit {
		return model.AsRecorded
	}
	if d.deepest = max(d.deepest, depth); depth > limit {
		d.add(chainDepths{disproved: limit})
	}
	return model.RecorderCut
}

func (d *chainDepths) add(other chainDepths) {
	if d.disproved == 0 || other.disproved != 0 && other.disproved < d.disproved {
		d.disproved = other.disproved
	}
	d.deepest = max(d.deepest, other.deepest)
}

// revise takes back the cuts that rested on a disproved limit. Only the deepest chains can have reached the real one,
// and even those are whole if a shorter chain has the same root.
func (d *chainDepths) revise(r *model.Recording) {
	if d.disproved == 0 {
		return
	}
	old := r.Stacks
	roots := map[model.LocationID]bool{}
	for id := range model.StackID(old.Len()) {
		if stack := old.Locations(id); len(stack) > 1 && len(stack) < d.deepest {
			roots[stack[len(stack)-1]] = true
		}
	}
	r.Restack(func(id model.StackID) ([]model.LocationID, model.End) {
		stack, end := old.Locations(id), old.End(id)
		if end == model.RecorderCut && len(stack) >= d.disproved && (len(stack) < d.deepest || roots[stack[len(stack)-1]]) {
			end = model.AsRecorded
		}
		return stack, end
	})
}
