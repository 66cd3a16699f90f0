package dwarf

import "slices"

// A frame is a function or an inlined call that holds some of the addresses.
type frame struct {
	name               *name
	parent             int32 // noFrame for a function
	depth              int32
	callFile, callLine uint32
}

const (
	noFrame     = -1
	maxInlining = 1024
)

// A functionFinder walks one unit for the frames at some addresses.
type functionFinder struct {
	unit      *unit
	addresses []uint64

	frames    []frame
	innermost []int32 // by address
	left      int     // how many addresses have no function yet

	open  []int32 // for each entry whose children are being walked, the frame around it
	spans []span
	entry entry
}

// find sets frames and innermost.
func (f *functionFinder) find(u *unit, addresses []uint64) {
	f.unit, f.addresses, f.left = u, addresses, len(addresses)
	f.frames, f.open, f.innermost = f.frames[:0], f.open[:0], f.innermost[:0]
	for range addresses {
		f.innermost = append(f.innermost, noFrame)
	}
	if !u.root.children {
		return
	}
	// Most of a unit is types. Outside C, methods of local classes and of Rust's types are defined inside them.
	typesHoldCode := !u.isC()
	around := int32(noFrame)
	for pos := u.first; pos < len(u.data); {
		start := pos
		var a *abbreviation
		switch a, pos = u.next(pos); {
		case a == nil:
			if len(f.open) == 0 {
				return
			}
			around, f.open = f.open[len(f.open)-1], f.open[:len(f.open)-1]
			if f.left == 0 && around == noFrame {
				return
			}
		case a.hasCode && (a.tag == tagSubprogram || a.tag == tagInlinedSubroutine && around != noFrame):
			after := u.decode(a, pos, &f.entry)
			inside := f.claim(start, around)
			switch {
			case u.err != nil:
				return
			case !a.children:
				pos = after
			case inside == noFrame && a.tag == tagInlinedSubroutine:
				pos = u.skipTree(a, pos)
			default: // a function that holds none of the addresses may hold a nested one that does
				f.open, around, pos = append(f.open, around), inside, after
			}
		case !a.children:
			pos = u.skip(a, pos)
		case mayHoldCode(a.tag, typesHoldCode):
			f.open, pos = append(f.open, around), u.skip(a, pos)
		default:
			pos = u.skipTree(a, pos)
		}
	}
}

func mayHoldCode(t tag, typesHoldCode bool) bool {
	switch t {
	case tagStructureType, tagUnionType, tagEnumerationType:
		return typesHoldCode
	case tagArrayType, tagSubroutineType, tagCallSite, tagGNUCallSite, tagInlinedSubroutine:
		return false
	}
	return true
}

// claim makes the current entry a frame if it holds any address, and returns that frame or noFrame.
// An inlined call takes addresses only from the frame around it, and a function only those that no other has.
func (f *functionFinder) claim(pos int, around int32) int32 {
	u, e := f.unit, &f.entry
	if w := u.worker; w.listing {
		f.spans = u.ranges(e, f.spans)
		for _, s := range f.spans {
			w.list(u, s.start)
			w.list(u, s.end)
		}
		return 0 // any frame, so that the walk goes into the entry
	}
	next := frame{parent: noFrame}
	if e.tag == tagInlinedSubroutine {
		next = frame{
			parent: around, depth: f.frames[around].depth + 1,
			callFile: uint32(e.get(attrCallFile).n), callLine: uint32(e.get(attrCallLine).n),
		}
		if !e.has(attrCallFile) {
			next.callFile = noFile
		}
	}
	if next.depth == maxInlining {
		return noFrame
	}
	self, claimed, visited := int32(len(f.frames)), 0, 0
	f.spans = u.ranges(e, f.spans)
	for _, s := range f.spans {
		i, _ := slices.BinarySearch(f.addresses, s.start)
		if i == len(f.addresses) || f.addresses[i] >= s.end || next.parent == noFrame && !u.worker.data.program.InCode(s.start) {
			continue
		}
		for ; i < len(f.addresses) && f.addresses[i] < s.end; i++ {
			if visited++; f.innermost[i] == next.parent {
				f.innermost[i] = self
				claimed++
			}
		}
		if u.fail(u.worker.spend(visited)); u.err != nil {
			break
		}
		visited = 0
	}
	if claimed == 0 {
		return noFrame
	}
	if next.parent == noFrame {
		f.left -= claimed
	}
	next.name = u.worker.names.ofCode(pos, e)
	f.frames = append(f.frames, next)
	return self
}

// declarationLine returns the line at which the function at an address starts, or 0.
func (f *functionFinder) declarationLine(i int) uint32 {
	at := f.innermost[i]
	if at == noFrame {
		return 0
	}
	for f.frames[at].parent != noFrame {
		at = f.frames[at].parent
	}
	return f.frames[at].name.declarationLine()
}
