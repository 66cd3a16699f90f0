package model

// Restack replaces each stack with what change makes of it. The old tables, which another capture may share, stay as they are.
func (c *Capture) Restack(change func(StackID) ([]LocationID, End)) {
	var stacks Stacks
	ids := make([]StackID, c.Stacks.Len())
	for id := range ids {
		ids[id] = stacks.Intern(change(StackID(id)))
	}
	samples := Samples{Values: c.Samples.Values}
	for _, chunk := range c.Samples.Chunks() {
		for _, sample := range chunk {
			sample.Stack = ids[sample.Stack]
			samples.Append(sample)
		}
	}
	c.Stacks, c.Samples = stacks, samples
	c.ChangeWakers(func(waker *Waker, _ uint64) { waker.Stack = ids[waker.Stack] })
}

// Skid marks where a thread was when the interrupt for a precise sample came, a little after the leaf. Naming settles and clears it.
const Skid Flags = 1 << 6
