package model

import "slices"

// An Annotation is what a sample says beyond its stack and weight. Either part may be absent.
type Annotation struct {
	Payload
	OffCPU *OffCPU // the wait that the sample stands at the start of
}

// Annotation returns a sample's annotation, which may be empty.
func (c *Capture) Annotation(s *Sample) Annotation {
	if int(s.Labels) < len(c.Annotations) {
		return c.Annotations[s.Labels]
	}
	return Annotation{}
}

// Annotate adds a set of labels that has only an annotation, and returns it for Sample.Labels.
func (c *Capture) Annotate(a Annotation) uint32 {
	if count := len(c.LabelSets); count == cap(c.LabelSets) { // append alone grows large slices by a quarter at a time
		c.LabelSets, c.Annotations = slices.Grow(c.LabelSets, count), slices.Grow(c.Annotations, count)
	}
	c.Annotations = append(append(c.Annotations, make([]Annotation, len(c.LabelSets)-len(c.Annotations))...), a)
	c.LabelSets = append(c.LabelSets, nil)
	return uint32(len(c.LabelSets) - 1)
}

// A WaitKind is why a thread was off the processor.
type WaitKind uint8

// The kinds of wait.
const (
	NotWaiting        WaitKind = iota
	Sleeping                   // until a timer, a lock or input wakes it: the states S and I
	WaitingForIO               // uninterruptibly, as for a disk: the state D
	WaitingForCPU              // it could run, and had no processor
	Suspended                  // sleeping or waiting for I/O; the recording does not say which
	NumberOfWaitKinds = iota
)

// String returns the name that filters and exports use.
func (k WaitKind) String() string {
	return [NumberOfWaitKinds]string{"", "sleep", "io", "cpu", "blocked"}[k]
}

// An OffCPU is one wait. It is of its Kind until Woken, and from then on the thread waits for a processor.
type OffCPU struct {
	Start, Woken, End uint64 // Woken is End if it is not known, and Start is 0 if only the length is
	Kind              WaitKind
	Waker             Waker
}

// A Waker is who ended a wait, and from where.
type Waker struct {
	Known     bool
	Interrupt bool // an interrupt did it, and the thread only happened to be running
	Thread    uint32
	Stack     StackID
}

// Length returns a wait's nanoseconds.
func (w *OffCPU) Length() int64 { return int64(w.End - w.Start) }

// WithWaker returns the annotation with its waker changed, if it has one. The wait that it had stays as it is.
func (a Annotation) WithWaker(change func(waker *Waker, time uint64)) Annotation {
	if a.OffCPU != nil && a.OffCPU.Waker.Known {
		a.OffCPU = new(*a.OffCPU)
		change(&a.OffCPU.Waker, a.OffCPU.Woken)
	}
	return a
}

// ChangeWakers changes each waker, in a copy of the annotations.
func (c *Capture) ChangeWakers(change func(waker *Waker, time uint64)) {
	c.Annotations = slices.Clone(c.Annotations)
	for i, a := range c.Annotations {
		c.Annotations[i] = a.WithWaker(change)
	}
}

func (c *Capture) annotationsAreValid() bool {
	return len(c.Annotations) <= len(c.LabelSets) && !slices.ContainsFunc(c.Annotations, func(a Annotation) bool {
		w := a.OffCPU
		return w != nil && (w.Kind == NotWaiting || w.Kind >= NumberOfWaitKinds || w.Start > w.Woken || w.Woken > w.End || w.Length() < 0 ||
			w.Waker.Known && (int(w.Waker.Thread) >= len(c.Threads) || int(w.Waker.Stack) >= c.Stacks.Len()))
	})
}
