package cfi

// Bounds returns the range of the function that holds a virtual address. Stripping leaves these in .eh_frame.
func (t *Table) Bounds(address uint64) (start, size uint64, ok bool) {
	f, err := t.covering(address)
	return f.start, f.size, err == nil
}
