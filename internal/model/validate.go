package model

import (
	"errors"
	"fmt"

	"github.com/symdrop/symdrop/internal/base/budget"
)

// Validate checks that every index points at something. Each reader's output passes through it.
func (r *Recording) Validate() error {
	if len(r.Modules) == 0 || len(r.Mappings) == 0 || len(r.Givens) == 0 {
		return errors.New("a table lacks its empty first entry")
	}
	for i, m := range r.Mappings {
		if int(m.Module) >= len(r.Modules) {
			return fmt.Errorf("mapping %d has no module", i)
		}
	}
	for i, l := range r.Locations {
		if int(l.Mapping) >= len(r.Mappings) || int(l.Given) >= len(r.Givens) || int(l.InputLine) > len(r.Text) {
			return fmt.Errorf("location %d refers to something that is not there", i)
		}
	}
	return r.validate(len(r.Locations), func(id LocationID) int { return len(r.Givens[r.Locations[id].Given].Calls) })
}

// Validate checks that every index points at something.
func (p *Profile) Validate() error {
	for i, f := range p.Functions {
		if int(f.Module) >= len(p.Modules) {
			return fmt.Errorf("function %d has no module", i)
		}
		if f.Group != 0 && (int(f.Group) >= len(p.Functions) || p.Functions[f.Group].Group != 0) {
			return fmt.Errorf("function %d is in a group that is not there", i)
		}
	}
	for i, m := range p.Mappings {
		if int(m.Module) >= len(p.Modules) {
			return fmt.Errorf("mapping %d has no module", i)
		}
	}
	for i, place := range p.Places {
		valid := len(place.Frames) > 0 && int(place.Module) < len(p.Modules) && int(place.Mapping) < len(p.Mappings) &&
			place.Reason < numberOfReasons && place.InputLine >= 0 && int(place.InputLine) <= len(p.Text)
		for _, frame := range place.Frames {
			valid = valid && int(frame.Function) < len(p.Functions)
		}
		if !valid {
			return fmt.Errorf("place %d refers to something that is not there", i)
		}
	}
	return p.validate(len(p.Places), func(id LocationID) int { return len(p.Places[id].Frames) })
}

func (c *Capture) validate(locations int, calls func(LocationID) int) error {
	if c.DefaultEvent < 0 || c.DefaultEvent >= len(c.Events) {
		return errors.New("it has no events")
	}
	if c.Samples.Values != nil && len(c.Samples.Values) != len(c.Events) {
		return errors.New("its samples lack values for some events")
	}
	for _, values := range c.Samples.Values {
		if len(values) != c.Samples.Len() {
			return errors.New("an event lacks values for some samples")
		}
	}
	for id := range StackID(c.Stacks.Len()) {
		if !c.Stacks.isValid(id, locations) {
			return fmt.Errorf("stack %d refers to something that is not there", id)
		}
	}
	if !c.annotationsAreValid() {
		return errors.New("a wait is impossible, or refers to something that is not there")
	}
	if c.inlinesWithoutEnd(locations, calls) {
		return fmt.Errorf("its stacks average more than %d inlined calls at each address, which is the limit", maxInlined)
	}
	for first, chunk := range c.Samples.Chunks() {
		if i := c.firstInvalid(chunk); i >= 0 {
			return fmt.Errorf("sample %d refers to something that is not there", first+i)
		}
	}
	return nil
}

func (s *Stacks) isValid(id StackID, locations int) bool {
	list := s.lists.At(uint32(id))
	for _, location := range list[1:] {
		if int(location) >= locations {
			return false
		}
	}
	return End(list[0]) < numberOfEnds
}

func (c *Capture) firstInvalid(samples []Sample) int {
	stacks, threads, labels, events := c.Stacks.Len(), len(c.Threads), len(c.LabelSets), len(c.Events)
	for i := range samples {
		if s := &samples[i]; int(s.Stack) >= stacks || int(s.Thread) >= threads || int(s.Labels) >= labels || int(s.Event) >= events {
			return i
		}
	}
	return -1
}

const maxInlined = 64

// inlinesWithoutEnd finds a small file that stands for billions of frames, by repeating an address with a long list of calls.
func (c *Capture) inlinesWithoutEnd(locations int, calls func(LocationID) int) bool {
	deepest := 0
	for id := range LocationID(locations) {
		deepest = max(deepest, calls(id))
	}
	if deepest <= maxInlined {
		return false
	}
	spare := budget.Budget(1 << 22)
	for id := range StackID(c.Stacks.Len()) {
		for _, location := range c.Stacks.Locations(id) {
			spare.Grant(int64(maxInlined - calls(location)))
		}
	}
	return spare.Overdrawn()
}
