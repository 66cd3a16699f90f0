package gsym

import (
	"encoding/binary"
	"errors"
	"math"
	"path"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

var little = binary.LittleEndian

// A Writer makes a table of runs of addresses that come in order.
type Writer struct {
	strings []byte
	texts   map[string]uint32 // the offsets of folders and base names
	files   []byte
	fileIDs map[string]uint32
	names   []name
	nameIDs map[model.Call]uint32 // offsets, by calls without their position
	spelled map[string]int        // how many names have each symbol

	starts  []uint64
	offsets []int // in records
	records []byte

	// The function that is being written.
	end     uint64
	rows    []row
	calls   []inlined // the function itself first
	callIDs map[frame]int
}

type name struct {
	offset uint32
	model.Call
}

type row struct {
	address uint64
	position
}

type inlined struct {
	frame
	ranges   [][2]uint64
	children []int
}

// NewWriter returns a writer without functions.
func NewWriter() *Writer {
	return &Writer{
		strings: []byte{0}, texts: map[string]uint32{"": 0}, files: make([]byte, 8), fileIDs: map[string]uint32{"": 0},
		nameIDs: map[model.Call]uint32{}, spelled: map[string]int{}, callIDs: map[frame]int{},
	}
}

// Add says which calls, innermost first, are at the addresses from start up to end.
func (w *Writer) Add(start, end uint64, calls []model.Call) {
	if len(calls) == 0 {
		return
	}
	outer := w.nameOf(calls[len(calls)-1])
	if len(w.calls) > 0 && (start != w.end || outer != w.calls[0].name || end-w.rows[0].address > math.MaxUint32) {
		w.endFunction()
	}
	if w.end = end; len(w.calls) == 0 {
		w.calls = append(w.calls, inlined{frame: frame{name: outer, parent: -1}})
	}
	if at := w.positionOf(calls[0]); len(w.rows) == 0 || w.rows[len(w.rows)-1].position != at {
		w.rows = append(w.rows, row{start, at})
	}
	for id, i := 0, len(calls)-1; ; i-- {
		if ranges := w.calls[id].ranges; len(ranges) > 0 && ranges[len(ranges)-1][1] == start {
			ranges[len(ranges)-1][1] = end
		} else {
			w.calls[id].ranges = append(w.calls[id].ranges, [2]uint64{start, end})
		}
		if i == 0 {
			return
		}
		inner := frame{w.nameOf(calls[i-1]), id, w.positionOf(calls[i])}
		if w.callIDs[inner] == 0 {
			w.callIDs[inner], w.calls[id].children = len(w.calls), append(w.calls[id].children, len(w.calls))
			w.calls = append(w.calls, inlined{frame: inner})
		}
		id = w.callIDs[inner]
	}
}

func (w *Writer) addString(text string) uint32 {
	w.strings = append(append(w.strings, text...), 0)
	return uint32(len(w.strings) - len(text) - 1)
}

// nameOf gives namesakes a string each, so that its offset can lead to their details.
func (w *Writer) nameOf(call model.Call) uint32 {
	call.File, call.Line = "", 0
	offset, known := w.nameIDs[call]
	if !known {
		offset = w.addString(call.Symbol)
		w.nameIDs[call], w.names = offset, append(w.names, name{offset, call})
		w.spelled[call.Symbol]++
	}
	return offset
}

func (w *Writer) positionOf(call model.Call) position {
	id, known := w.fileIDs[call.File]
	if !known {
		folder, base := path.Split(call.File)
		if len(folder) > 1 && !strings.HasSuffix(folder, "//") {
			folder = folder[:len(folder)-1]
		}
		id = uint32(len(w.files) / 8)
		w.fileIDs[call.File] = id
		for _, text := range []string{folder, base} {
			if _, known := w.texts[text]; !known {
				w.texts[text] = w.addString(text)
			}
			w.files = little.AppendUint32(w.files, w.texts[text])
		}
	}
	return position{id, uint32(call.Line)}
}

func (w *Writer) endFunction() {
	start := w.rows[0].address
	w.records = aligned(w.records)
	w.starts, w.offsets = append(w.starts, start), append(w.offsets, len(w.records))
	w.records = little.AppendUint32(little.AppendUint32(w.records, uint32(w.end-start)), w.calls[0].name)
	addPart := func(kind uint32, data []byte) {
		w.records = append(little.AppendUint32(little.AppendUint32(w.records, kind), uint32(len(data))), data...)
	}
	if len(w.rows) > 1 || w.rows[0].position != (position{}) {
		addPart(linePart, encodeLines(w.rows))
	}
	if len(w.calls) > 1 {
		addPart(inlinePart, w.appendInlined(nil, 0, start))
	}
	addPart(endOfRecord, nil)
	w.rows, w.calls = w.rows[:0], w.calls[:0]
	if len(w.callIDs) > 0 {
		w.callIDs = map[frame]int{}
	}
}

func encodeLines(rows []row) []byte {
	const least, most = -2, 5 // most steps are in this range, and it leaves a special opcode 31 bytes of code
	last := row{rows[0].address, position{1, rows[0].line}}
	out := binary.AppendUvarint(appendSigned(appendSigned(nil, least), most), uint64(last.line))
	for _, r := range rows {
		if r.file != last.file {
			out = binary.AppendUvarint(append(out, opSetFile), uint64(r.file))
		}
		lines, bytes := int64(r.line)-int64(last.line), r.address-last.address
		if op := opSpecial + uint64(lines-least) + (most-least+1)*bytes; lines >= least && lines <= most && op <= math.MaxUint8 {
			out = append(out, byte(op))
		} else {
			if lines != 0 {
				out = appendSigned(append(out, opAdvanceLine), lines)
			}
			out = binary.AppendUvarint(append(out, opAdvancePC), bytes)
		}
		last = r
	}
	return append(out, opEnd)
}

func (w *Writer) appendInlined(out []byte, id int, base uint64) []byte {
	call := &w.calls[id]
	out = binary.AppendUvarint(out, uint64(len(call.ranges)))
	for _, r := range call.ranges {
		out = binary.AppendUvarint(binary.AppendUvarint(out, r[0]-base), r[1]-r[0])
	}
	out = little.AppendUint32(append(out, byte(min(len(call.children), 1))), call.name)
	out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(call.call.file)), uint64(call.call.line))
	for _, child := range call.children {
		out = w.appendInlined(out, child, call.ranges[0][0])
	}
	if len(call.children) > 0 {
		out = append(out, 0)
	}
	return out
}

// appendSigned writes LEB128, which is not the zigzag form of encoding/binary.
func appendSigned(out []byte, n int64) []byte {
	for ; n < -64 || n > 63; n >>= 7 {
		out = append(out, byte(n)|0x80)
	}
	return append(out, byte(n)&0x7f)
}

func aligned(data []byte) []byte { return append(data, make([]byte, -len(data)&3)...) }

// Finish returns the table and its details. The table carries the first 20 bytes of a build-id.
func (w *Writer) Finish(buildID []byte) (table, details []byte, err error) {
	if len(w.calls) > 0 {
		w.endFunction()
	}
	var base uint64
	offsetSize := 4
	if n := len(w.starts); n > 0 {
		if base = w.starts[0]; w.starts[n-1]-base > math.MaxUint32 {
			offsetSize = 8
		}
	}
	const headerSize = 28 + maxUUID
	w.strings = aligned(w.strings)
	stringsAt := headerSize + (offsetSize+4)*len(w.starts) + 4 + len(w.files)
	recordsAt := stringsAt + len(w.strings)
	if recordsAt+len(w.records) > math.MaxUint32 {
		return nil, nil, errors.New("its names and lines are over GSYM's limit of 4 GiB")
	}
	table = little.AppendUint16(little.AppendUint32(make([]byte, 0, recordsAt+len(w.records)), magic), version)
	table = little.AppendUint64(append(table, byte(offsetSize), byte(min(len(buildID), maxUUID))), base)
	for _, n := range []int{len(w.starts), stringsAt, len(w.strings)} {
		table = little.AppendUint32(table, uint32(n))
	}
	table = append(table, make([]byte, maxUUID)...)
	copy(table[headerSize-maxUUID:], buildID)
	for _, start := range w.starts {
		table = little.AppendUint64(table, start-base)[:len(table)+offsetSize]
	}
	for _, offset := range w.offsets {
		table = little.AppendUint32(table, uint32(recordsAt+offset))
	}
	table = append(little.AppendUint32(table, uint32(len(w.files)/8)), w.files...)
	return append(append(table, w.strings...), w.records...), w.encodeDetails(), nil
}

func (w *Writer) encodeDetails() (out []byte) {
	var last uint32
	for _, n := range w.names {
		d := detail{n.Name, n.Declared}
		if w.spelled[n.Symbol] == 1 && d.declared.Line != 0 { // declarations only tell namesakes apart
			d.declared = usual.declared
		}
		if d != usual {
			out = append(append(binary.AppendUvarint(out, uint64(n.offset-last)), d.name...), 0)
			out, last = binary.AppendUvarint(binary.AppendUvarint(out, uint64(d.declared.Line)), uint64(d.declared.File)), n.offset
		}
	}
	return out
}
