package pcln

import (
	"math"
	"sort"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
)

// A Finder looks up addresses. It keeps the last function's tables decoded, so it is fastest if they come in order.
type Finder struct {
	table                       *Table
	function                    function
	lines, files, inlineIndexes decoded
	names, paths                map[uint32]string // by offset
}

// decoded is one of a function's tables, as far as it has been needed.
type decoded struct {
	reader runReader
	runs   []run
}

func (d *decoded) start(reader runReader) { d.reader, d.runs = reader, append(d.runs[:0], reader.run) }

func (d *decoded) at(pc uint64) int32 {
	for d.reader.end <= pc && d.reader.end != math.MaxUint64 {
		d.reader.next()
		d.runs = append(d.runs, d.reader.run)
	}
	return d.runs[sort.Search(len(d.runs)-1, func(i int) bool { return d.runs[i].end > pc })].value
}

// NewFinder returns a finder for one goroutine.
func (t *Table) NewFinder() *Finder {
	return &Finder{table: t, names: map[uint32]string{}, paths: map[uint32]string{}}
}

// Lookup returns the calls at pc, innermost first, or nil if that is not Go code.
func (x *Finder) Lookup(pc uint64) []model.Call {
	t, f := x.table, &x.function
	if pc < f.entry || pc >= f.end {
		found, ok := t.function(pc)
		if !ok {
			return nil
		}
		*f = found
		x.lines.start(t.runs(found, f.lines))
		x.files.start(t.runs(found, f.files))
		x.inlineIndexes.start(t.runs(found, f.inlineIndexes))
	}
	if x.lines.at(pc) < 0 { // padding, or C code
		return nil
	}
	var calls []model.Call
	at := x.position(pc)
	for at.index >= 0 {
		var record []byte
		if t.funcData != nil && f.inlinedCalls != absent && len(calls) < maxInlining {
			record = t.funcData(f.inlinedCalls+uint64(at.index)*uint64(t.callSize), t.callSize)
		}
		if record == nil { // the line would be that of another function
			return []model.Call{{Symbol: x.text(x.names, t.names, f.name)}}
		}
		field := func(offset int) uint32 { return t.order.Uint32(record[offset:]) }
		calls = append(calls, x.call(field(t.callName), at))
		if t.wideCount {
			at = position{int32(field(0)), int32(field(4)), int32(field(8))}
		} else {
			at = x.position(f.entry + uint64(field(t.callName+4)))
		}
	}
	return append(calls, x.call(f.name, at))
}

// A position is a source line, and the index of the inlined call that it is in, or -1.
type position struct{ index, file, line int32 }

func (x *Finder) position(pc uint64) position {
	return position{x.inlineIndexes.at(pc), x.files.at(pc), x.lines.at(pc)}
}

func (x *Finder) call(name uint32, at position) model.Call {
	t := x.table
	call := model.Call{Symbol: x.text(x.names, t.names, name), Line: int(max(at.line, 0))}
	if at.file > 0 || at.file == 0 && t.hasUnits { // without units, the table starts with its length
		c := cursor.New("pclntab", t.units, t.order)
		c.MoveTo(4 * (uint64(x.function.unit) + uint64(at.file)))
		if offset := c.U32(); c.Err() == nil {
			call.File = x.text(x.paths, t.files, offset)
		}
	}
	return call
}

func (x *Finder) text(known map[uint32]string, table []byte, offset uint32) string {
	text, ok := known[offset]
	if !ok {
		text = x.table.stringAt(table, offset)
		known[offset] = text
	}
	return text
}
