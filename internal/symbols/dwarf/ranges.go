package dwarf

import "github.com/symdrop/symdrop/internal/base/cursor"

// The kinds of entry in a range list of DWARF 5.
const (
	rangeEnd = iota
	rangeBaseIndex
	rangeIndexIndex
	rangeIndexLength
	rangeOffsetPair
	rangeBase
	rangeStartEnd
	rangeStartLength
)

// ranges puts the addresses of an entry's code in buffer. They are in no order, and some may be empty.
func (u *unit) ranges(e *entry, buffer []span) []span {
	buffer = buffer[:0]
	list := e.get(attrRanges)
	if list.class == absent {
		high := e.get(attrHighPC)
		if !e.has(attrLowPC) || high.class == absent {
			return buffer
		}
		low := u.address(e.get(attrLowPC))
		if high.class == constant {
			return append(buffer, span{low, low + high.n})
		}
		return append(buffer, span{low, u.address(high)})
	}
	offset := u.rangesBase + list.n
	if list.class == rangeListIndex {
		offset = u.rnglistsBase + u.number(u.file.rnglists, u.rnglistsBase, list.n, u.offsetSize)
	}
	s := u.linked.ranges
	if u.version >= 5 {
		s = u.file.rnglists
	}
	if u.err != nil {
		return buffer
	}
	u.fail(s.decode(offset, maxRangeList, func(c cursor.Cursor) error {
		if u.version >= 5 {
			buffer = u.readRangeList(&c, buffer[:0])
		} else {
			buffer = u.readRangePairs(&c, buffer[:0])
		}
		u.fail(u.worker.spend(c.Pos()))
		return c.Err()
	}))
	return buffer
}

// discarded reports whether an address is the -1 or -2 that lld gives to code it has dropped.
// Adding offsets to such a base would wrap around into real code.
func (e encoding) discarded(address uint64) bool {
	return address >= ^uint64(0)>>(64-8*e.addressSize)-1
}

func (u *unit) readRangePairs(c *cursor.Cursor, spans []span) []span {
	base, newBase := u.baseAddress, ^uint64(0)>>(64-8*u.addressSize)
	for {
		switch start, end := c.Uint(u.addressSize), c.Uint(u.addressSize); {
		case start == 0 && end == 0 || c.Err() != nil:
			return spans
		case start == newBase:
			base = end
		case !u.discarded(base):
			spans = append(spans, span{base + start, base + end})
		}
	}
}

func (u *unit) readRangeList(c *cursor.Cursor, spans []span) []span {
	indexed := func() uint64 {
		if index := c.ULEB(); c.Err() == nil {
			return u.address(value{index, addressIndex})
		}
		return 0
	}
	for base := u.baseAddress; u.err == nil; {
		switch kind := c.U8(); kind {
		case rangeEnd:
			return spans
		case rangeBaseIndex:
			base = indexed()
		case rangeBase:
			base = c.Uint(u.addressSize)
		case rangeOffsetPair:
			if s := (span{base + c.ULEB(), base + c.ULEB()}); !u.discarded(base) {
				spans = append(spans, s)
			}
		case rangeIndexIndex:
			spans = append(spans, span{indexed(), indexed()})
		case rangeStartEnd:
			spans = append(spans, span{c.Uint(u.addressSize), c.Uint(u.addressSize)})
		case rangeIndexLength:
			start := indexed()
			spans = append(spans, span{start, start + c.ULEB()})
		case rangeStartLength:
			start := c.Uint(u.addressSize)
			spans = append(spans, span{start, start + c.ULEB()})
		default:
			c.Failf("a range of kind %d is not known", kind)
		}
	}
	return spans
}
