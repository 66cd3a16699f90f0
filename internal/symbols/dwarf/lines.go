package dwarf

import (
	"math"
	"path"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// The opcodes of a line program that move the address, the line or the file.
const (
	opExtended       = 0
	opCopy           = 1
	opAdvancePC      = 2
	opAdvanceLine    = 3
	opSetFile        = 4
	opSetColumn      = 5
	opNegateStmt     = 6
	opConstAddPC     = 8
	opFixedAdvancePC = 9

	opEndSequence = 1
	opSetAddress  = 2
)

// What the columns of a DWARF 5 table of files hold.
const (
	columnPath      = 1
	columnDirectory = 2
)

const (
	noFile   = math.MaxUint32
	maxPath  = 4096
	maxFiles = 1 << 20 // or directories, in one table: each takes up to 40 times its stored size
)

// A row is the position of one address in the source.
type row struct {
	file, line uint32
	firstLine  uint32 // of its sequence
	found      bool
}

// A fileEntry is a file or a directory as the header has it.
type fileEntry struct {
	name      value
	directory uint64
	path      string // once it has been asked for
}

// A lineTable runs one unit's line program for some addresses. It never stores the program's rows.
type lineTable struct {
	unit  *unit
	data  []byte // the header and the program
	rows  []row  // by address
	files []fileEntry
	dirs  []fileEntry

	version       int
	opcodeBase    uint8
	operandCounts []byte
	step          uint64 // the size of the smallest instruction
	advances      [256]advance
	advancesFor   [3]uint8

	paths  map[string]string // shared by all units, so that each header's name is in memory once
	joined []byte
}

// An advance is what a special opcode does.
type advance struct {
	steps uint8
	lines int16
}

// find sets rows. Where identical functions were folded, their sequences overlap, and the one that starts nearest
// to the line of the function at an address wins.
func (t *lineTable) find(u *unit, addresses []uint64, functions *functionFinder) {
	t.rows = slices.Grow(t.rows[:0], len(addresses))[:len(addresses)]
	clear(t.rows)
	c := t.open(u)
	for c.Len() > 0 && u.err == nil {
		t.runSequence(&c, addresses, functions)
	}
	u.fail(located(c.Err(), u.root.get(attrStmtList).n))
}

// open reads the header of a unit's table. It returns a cursor over the program, which is empty if there is none.
func (t *lineTable) open(u *unit) cursor.Cursor {
	t.unit, t.files, t.dirs = u, t.files[:0], t.dirs[:0]
	if !u.root.has(attrStmtList) {
		return cursor.Cursor{}
	}
	offset := u.root.get(attrStmtList).n
	c, offsetSize, size, err := u.file.line.table(offset, u.extent.start)
	if err == nil {
		err = u.worker.spend(int(size))
	}
	if u.fail(err); u.err != nil {
		return cursor.Cursor{}
	}
	start := uint64(c.Pos())
	c.MoveTo(0)
	t.data = c.Rest()
	c.MoveTo(start)
	t.readHeader(&c, offsetSize)
	return c
}

func (t *lineTable) readHeader(c *cursor.Cursor, offsetSize int) {
	if t.version = int(c.U16()); t.version < 2 || t.version > 5 {
		c.Failf("a line table of version %d is not known", t.version)
	}
	if t.version >= 5 {
		c.Skip(2)
	}
	length := c.Uint(offsetSize)
	program := uint64(c.Pos()) + length
	t.step = uint64(c.U8())
	if t.version >= 4 {
		c.Skip(1)
	}
	c.Skip(1)
	lineBase, lineRange := c.U8(), c.U8()
	if t.opcodeBase = c.U8(); lineRange == 0 || t.opcodeBase == 0 {
		c.Failf("a line table's header is damaged")
		return
	}
	if key := [...]uint8{lineBase, lineRange, t.opcodeBase}; key != t.advancesFor {
		t.advancesFor = key
		for op := int(t.opcodeBase); op < len(t.advances); op++ {
			n := uint8(op) - t.opcodeBase
			t.advances[op] = advance{n / lineRange, int16(int8(lineBase)) + int16(n%lineRange)}
		}
	}
	t.operandCounts = c.Bytes(uint64(t.opcodeBase) - 1)
	if t.version >= 5 {
		e := encoding{t.version, t.unit.addressSize, offsetSize}
		t.dirs = readEntries(c, e, t.dirs)
		t.files = readEntries(c, e, t.files)
	} else {
		t.readOldEntries(c)
	}
	c.MoveTo(program)
}

func readEntries(c *cursor.Cursor, e encoding, entries []fileEntry) []fileEntry {
	type column struct {
		content uint64
		form    form
	}
	columns, least := make([]column, 0, 4), 0
	for range c.U8() {
		next := column{c.ULEB(), form(min(c.ULEB(), 0xffff))}
		if _, size := e.describe(next.form); size == 0 {
			c.Failf("a table of files has a column without contents")
		}
		columns, least = append(columns, next), least+1
	}
	for range c.Count(c.ULEB(), least) {
		var entry fileEntry
		for _, column := range columns {
			switch v := e.read(c, column.form); column.content {
			case columnPath:
				entry.name = v
			case columnDirectory:
				entry.directory = v.n
			}
		}
		if entries = addEntry(c, entries, entry); c.Err() != nil {
			break
		}
	}
	return entries
}

func addEntry(c *cursor.Cursor, entries []fileEntry, entry fileEntry) []fileEntry {
	if len(entries) == maxFiles {
		c.Failf("a line table lists more than %d files", maxFiles)
	}
	return append(entries, entry)
}

// readOldEntries fills in the entries numbered 0, which before DWARF 5 are left out.
func (t *lineTable) readOldEntries(c *cursor.Cursor) {
	t.dirs, t.files = append(t.dirs, fileEntry{}), append(t.files, fileEntry{})
	for at := c.Pos(); len(c.CBytes()) > 0; at = c.Pos() {
		t.dirs = addEntry(c, t.dirs, fileEntry{name: value{uint64(at), stringAt}})
	}
	for at := c.Pos(); len(c.CBytes()) > 0; at = c.Pos() {
		t.files = addEntry(c, t.files, fileEntry{name: value{uint64(at), stringAt}, directory: c.ULEB()})
		c.ULEB()
		c.ULEB()
	}
}

// runSequence runs the program to the end of one sequence. Each row holds from its address up to the next row's.
func (t *lineTable) runSequence(c *cursor.Cursor, addresses []uint64, functions *functionFinder) {
	var (
		address    uint64
		file, line uint32 = 1, 1
		last       row                     // the row before this one
		next       int                     // the first address that is not below last's
		wanted     uint64 = math.MaxUint64 // addresses[next], while there is one and the sequence is real code
		ended      bool
	)
	data, pos, listing := t.data, c.Pos(), t.unit.worker.listing
	for !ended && pos < len(data) {
		op := data[pos]
		pos++
		short := pos < len(data) && data[pos] < 0x80 // an operand of one byte, as nearly all are
		switch {
		case op >= t.opcodeBase:
			address += uint64(t.advances[op].steps) * t.step
			line += uint32(t.advances[op].lines)
		case op == opCopy:
		case op == opSetColumn && short:
			pos++
			continue
		case op == opNegateStmt:
			continue
		case op == opSetFile && short:
			file, pos = uint32(data[pos]), pos+1
			continue
		case op == opConstAddPC:
			address += uint64(t.advances[255].steps) * t.step
			continue
		default:
			c.MoveTo(uint64(pos))
			address, file, line, ended = t.runOpcode(c, op, address, file, line)
			if c.Err() != nil {
				return
			}
			if pos = c.Pos(); !ended {
				continue
			}
		}
		if listing {
			t.unit.worker.list(t.unit, address)
		}
		if !last.found {
			last.found, last.firstLine = true, line
			if next, _ = slices.BinarySearch(addresses, address); next < len(addresses) && t.unit.worker.data.program.InCode(address) {
				wanted = addresses[next]
			}
		}
		if wanted < address {
			next, wanted = t.assign(last, addresses, next, address, functions)
		}
		last.file, last.line = file, line
	}
	c.MoveTo(uint64(pos))
}

func (t *lineTable) runOpcode(c *cursor.Cursor, op uint8, address uint64, file, line uint32) (_ uint64, _, _ uint32, ended bool) {
	switch op {
	case opAdvancePC:
		address += c.ULEB() * t.step
	case opFixedAdvancePC:
		address += uint64(c.U16())
	case opAdvanceLine:
		line += uint32(c.SLEB())
	case opSetFile:
		file = uint32(c.ULEB())
	case opExtended:
		switch body := c.Bytes(c.ULEB()); {
		case len(body) > 0 && body[0] == opEndSequence:
			ended = true
		case len(body) == 1+8 && body[0] == opSetAddress:
			address = c.Order().Uint64(body[1:])
		case len(body) == 1+4 && body[0] == opSetAddress:
			address = uint64(c.Order().Uint32(body[1:]))
		}
	default:
		for range t.operandCounts[op-1] {
			c.ULEB()
		}
	}
	return address, file, line, ended
}

// assign gives a row to the addresses from next up to end, and returns the index and value of the one after them.
func (t *lineTable) assign(r row, addresses []uint64, next int, end uint64, functions *functionFinder) (int, uint64) {
	for ; next < len(addresses) && addresses[next] < end; next++ {
		if old := t.rows[next]; old.found {
			t.unit.fail(t.unit.worker.spend(1))
			if declared := functions.declarationLine(next); declared == 0 || old.firstLine-declared <= r.firstLine-declared {
				continue
			}
		}
		t.rows[next] = r
	}
	if next == len(addresses) {
		return next, math.MaxUint64
	}
	return next, addresses[next]
}

// path returns the name of a file, joined with its directory and the unit's.
func (t *lineTable) path(index uint32) string {
	if uint64(index) >= uint64(len(t.files)) {
		return ""
	}
	f := &t.files[index]
	if f.path != "" {
		return f.path
	}
	u := t.unit
	name := u.text(f.name, t.data)
	if len(name) == 0 {
		return ""
	}
	t.joined = t.joined[:0]
	if t.version >= 5 && len(t.dirs) > 0 {
		t.join(u.text(t.dirs[0].name, t.data))
	} else {
		t.join(u.text(u.root.get(attrCompDir), u.data))
	}
	if f.directory != 0 && f.directory < uint64(len(t.dirs)) {
		t.join(u.text(t.dirs[f.directory].name, t.data))
	}
	t.join(name)
	if f.path = t.paths[string(t.joined)]; f.path == "" {
		if t.paths == nil {
			t.paths = map[string]string{}
		}
		joined := string(t.joined)
		f.path = path.Clean(joined)
		t.paths[joined] = f.path
	}
	return f.path
}

func (t *lineTable) join(part []byte) {
	switch {
	case len(part) == 0:
		return
	case part[0] == '/' || len(part) > 2 && part[1] == ':': // absolute, perhaps from a cross-compiler on Windows
		t.joined = t.joined[:0]
	case len(t.joined) > 0:
		t.joined = append(t.joined, '/')
	}
	t.joined = append(t.joined, part[:min(len(part), maxPath)]...)
}
