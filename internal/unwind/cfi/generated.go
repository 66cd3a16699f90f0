package cfi

// Generated returns the table of the .eh_frame that a jitdump gives for one piece of code.
func Generated(frames []byte, start, size uint64, layout Layout) *Table {
	// Its addresses are written for where perf inject puts it, which is right after the code.
	return EHFrame(Section{Data: frames, Address: start + (size+7)&^7}, Section{}, layout)
}
