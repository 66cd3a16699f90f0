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
	for {
		index := x.inlineIndexes.at(pc)
		if index < 0 {
			return append(calls, x.call(f.name, pc))
		}
		var record []byte
		if t.funcData != nil && f.inlinedCalls != absent && len(calls) < maxInlining {
			record = t.funcData(uint64(f.inlinedCalls)+uint64(index)*uint64(t.callSize), t.callSize)
		}
		if record == nil { // the line would be that of another function
			return []model.Call{{Symbol: x.text(x.names, t.names, f.name)}}
		}
		calls = append(calls, x.call(t.order.Uint32(record[t.callName:]), pc))
		pc = f.entry + uint64(t.order.Uint32(record[t.callName+4:]))
	}
}

func (x *Finder) call(name uint32, pc uint64) model.Call {
	t := x.table
	call := model.Call{Symbol: x.text(x.names, t.names, name), Line: int(max(x.lines.at(pc), 0))}
	if file := x.files.at(pc); file >= 0 {
		c := cursor.New("pclntab", t.units, t.order)
		c.MoveTo(4 * (uint64(x.function.unit) + uint64(file)))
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
