package gsym

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// A position is a file's number and a line.
type position struct{ file, line uint32 }

// A frame is a function or an inlined call that holds some of the addresses.
type frame struct {
	name   uint32
	parent int // -1 for the function
	call   position
}

// A lookup answers for the addresses of one function at a time.
type lookup struct {
	*Table
	unreadable error // the first fault in a string
	names      map[uint32]model.Call
	paths      map[uint32]string

	addresses []uint64
	rows      []position // by address
	innermost []int      // by address
	frames    []frame
	room      budget.Budget
}

// Lookup returns the calls at each of some sorted addresses, innermost first, or nil where there are none.
// A damaged record gives none, and the first such damage is returned beside the rest. It is also so after a Cancel.
func (t *Table) Lookup(ctx context.Context, sorted []uint64) (calls [][]model.Call, damage error) {
	l := lookup{Table: t, names: map[uint32]model.Call{}, paths: map[uint32]string{}}
	calls = make([][]model.Call, len(sorted))
	for first, last := 0, 0; first < len(sorted) && task.Check(ctx) == nil; first = last {
		f, err := t.function(sorted[first])
		ok := f.holds(sorted[first])
		last = first + 1
		for ok && last < len(sorted) && f.holds(sorted[last]) {
			last++
		}
		if ok {
			err = l.read(f, sorted[first:last])
		}
		for i := 0; ok && err == nil && i < last-first; i++ {
			calls[first+i] = l.calls(i)
		}
		if l.unreadable != nil { // what is remembered of names may now be wrong
			return make([][]model.Call, len(sorted)), l.unreadable
		}
		damage = cmp.Or(damage, err)
	}
	return calls, damage
}

func (l *lookup) read(f function, addresses []uint64) error {
	l.addresses, l.frames = addresses, append(l.frames[:0], frame{name: f.name, parent: -1})
	l.rows, l.innermost = append(l.rows[:0], make([]position, len(addresses))...), append(l.innermost[:0], make([]int, len(addresses))...)
	l.room = budget.Budget(2 * maxInlining * len(addresses))
	for c := part(l.data, uint64(f.parts.Offset), uint64(f.parts.Size)); ; {
		kind := c.U32()
		content := c.Sub(uint64(c.U32()))
		switch kind {
		case endOfRecord:
			return c.Err()
		case linePart:
			l.readLines(&content, f.start)
		case inlinePart:
			l.readInlined(&content, f.start, -1, 0)
		}
		if content.Err() != nil {
			return content.Err()
		}
	}
}

// readLines gives each address the last row that starts at or before it.
func (l *lookup) readLines(c *cursor.Cursor, address uint64) {
	least := c.SLEB()
	spread := c.SLEB() - least + 1
	if spread <= 0 {
		c.Failf("a line table's header is damaged")
	}
	var last position
	next, row := 0, position{1, uint32(c.ULEB())}
	for op := c.U8(); op != opEnd && next < len(l.addresses); op = c.U8() {
		switch op {
		case opSetFile:
			row.file = uint32(c.ULEB())
			continue
		case opAdvanceLine:
			row.line += uint32(c.SLEB())
			continue
		case opAdvancePC:
			address += c.ULEB()
		default:
			row.line += uint32(least + int64(op-opSpecial)%spread)
			address += uint64(int64(op-opSpecial) / spread)
		}
		for ; next < len(l.addresses) && l.addresses[next] < address; next++ {
			l.rows[next] = last
		}
		last = row
	}
	for ; next < len(l.addresses); next++ {
		l.rows[next] = last
	}
}

// noFrame is the parent of calls that hold none of the addresses.
const noFrame = -2

// readInlined reads a call with those inside it, and reports whether there was one. The outermost is the function itself.
func (l *lookup) readInlined(c *cursor.Cursor, base uint64, parent, depth int) bool {
	ranges := c.Count(c.ULEB(), 2)
	if ranges == 0 {
		return false
	}
	self, first := noFrame, uint64(0)
	for r := range ranges {
		start := base + c.ULEB()
		if r == 0 {
			first = start
		}
		size := c.ULEB()
		i, _ := slices.BinarySearch(l.addresses, start)
		for ; parent >= 0 && i < len(l.addresses) && l.addresses[i]-start < size && l.room.Spend(1); i++ {
			if l.innermost[i] == parent {
				self, l.innermost[i] = len(l.frames), len(l.frames)
			}
		}
	}
	if depth > maxInlining || l.room.Overdrawn() {
		c.Failf("its inlined calls overlap or nest too deeply")
	}
	hasChildren := c.U8() != 0
	if read := (frame{c.U32(), parent, position{uint32(c.ULEB()), uint32(c.ULEB())}}); depth == 0 {
		self = 0
	} else if self != noFrame {
		l.frames = append(l.frames, read)
	}
	for hasChildren {
		hasChildren = l.readInlined(c, first, self, depth+1)
	}
	return true
}

func (l *lookup) calls(i int) (calls []model.Call) {
	at := l.rows[i]
	for f := l.innermost[i]; f >= 0; f, at = l.frames[f].parent, l.frames[f].call {
		call, known := l.names[l.frames[f].name]
		if name := l.frames[f].name; !known {
			d, stored := l.details[name]
			if !stored {
				d = usual
			}
			call = model.Call{Symbol: l.text(name), Name: d.name, Declared: d.declared}
			l.names[name] = call
		}
		if call.File, known = l.paths[at.file]; !known {
			call.File = l.path(at.file)
			l.paths[at.file] = call.File
		}
		call.Line = int(max(int32(at.line), 0))
		calls = append(calls, call)
	}
	return calls
}

func (l *lookup) text(offset uint32) string {
	text, err := l.stringAt(offset)
	l.unreadable = cmp.Or(l.unreadable, err)
	return text
}

func (l *lookup) path(file uint32) string {
	if uint64(file) >= uint64(len(l.files)/8) {
		return ""
	}
	folder, base := l.text(cursor.Little.Uint32(l.files[8*file:])), l.text(cursor.Little.Uint32(l.files[8*file+4:]))
	if folder == "" {
		return base
	}
	return strings.TrimSuffix(folder, "/") + "/" + base
}
