package jit

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"io"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
)

const (
	headerSize       = 40
	recordHeaderSize = 16
	flagOwnClock     = 1 // times are a processor's counter

	recordLoad   = 0
	recordMove   = 1
	recordLines  = 2
	recordUnwind = 4

	// maxLoad and maxLines bound how much of a record is looked at. A load's machine code is read only for a listing.
	maxLoad  = 64 << 10
	maxLines = 64 << 20

	// V8 and LLVM add the size of an ELF header to the addresses in their line tables, because that is where
	// `perf inject` puts the code. V8 signs the header's padding.
	v8Padding     = 0xdeadbeef
	elfHeaderSize = 0x40
)

// IsDump reports whether a file starts like a jitdump of either byte order.
func IsDump(head []byte) bool {
	return bytes.HasPrefix(head, []byte("DTiJ")) || bytes.HasPrefix(head, []byte("JiTD"))
}

type dumpReader struct {
	table   *Table
	order   cursor.Order
	frames  string                // the .eh_frame of the next load
	pending map[uint64][]position // line tables, by the address of code that is yet to be loaded
	byIndex map[uint64]int        // the load that each piece of code has now
	files   map[string]string
}

// ReadDump reads a jit-PID.dump. One that is cut or damaged gives its records up to that point, and a Warning.
func ReadDump(ctx context.Context, src source.Source) (*Table, error) {
	header, err := source.Read(src, 0, headerSize)
	if err != nil {
		return nil, err
	}
	if !IsDump(header) {
		return nil, errors.New("it is not a jitdump")
	}
	r := dumpReader{
		table: &Table{}, order: header[0] == 'J',
		pending: map[uint64][]position{}, byIndex: map[uint64]int{}, files: map[string]string{},
	}
	c := cursor.New("jitdump header", header, r.order)
	c.Skip(8) // magic, version
	first := max(c.U32(), headerSize)
	r.table.file, r.table.machine = src, elf.Machine(c.U32())
	isV8 := c.U32() == v8Padding
	r.table.PID = int32(c.U32())
	c.Skip(8) // time
	r.table.Timed = c.U64()&flagOwnClock == 0

	if err := r.readRecords(ctx, src, int64(first)); err != nil {
		return nil, err
	}
	if len(r.table.loads) == 0 {
		return nil, errors.New("it ends before its first piece of code")
	}
	if isV8 || linesLookShifted(r.table.loads) {
		r.table.lineShift = elfHeaderSize
	}
	slices.SortStableFunc(r.table.loads, func(a, b load) int { return cmp.Compare(a.time, b.time) })
	r.table.index()
	return r.table, nil
}

func (r *dumpReader) readRecords(ctx context.Context, src source.Source, offset int64) error {
	stream := source.Stream(src, offset, src.Size())
	defer stream.Close()
	in := bufio.NewReaderSize(stream, int(min(src.Size(), 1<<20)))
	var header [recordHeaderSize]byte
	var body []byte
	for count := 0; src.Size()-offset >= recordHeaderSize; count++ {
		if count%1024 == 0 {
			if err := task.Report(ctx, task.Step{Action: finding.ReadingJITDump}, offset, src.Size()); err != nil {
				return err
			}
		}
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return err
		}
		kind, size, time := r.order.Uint32(header[:]), int64(r.order.Uint32(header[4:])), r.order.Uint64(header[8:])
		if size < recordHeaderSize || size > src.Size()-offset {
			break
		}
		wanted := int(min(size-recordHeaderSize, maxLoad))
		if kind == recordLines {
			wanted = int(min(size-recordHeaderSize, maxLines))
		}
		body = slices.Grow(body[:0], wanted)[:wanted]
		if _, err := io.ReadFull(in, body); err != nil {
			return err
		}
		if _, err := in.Discard(int(size-recordHeaderSize) - wanted); err != nil {
			return err
		}
		c := cursor.New("jitdump record", body, r.order)
		switch kind {
		case recordLoad:
			r.load(&c, time, uint64(offset+recordHeaderSize), uint64(offset+size))
		case recordMove:
			r.move(&c, time)
		case recordLines:
			r.lines(&c)
		case recordUnwind:
			size, indexSize := c.U64(), c.U64()
			c.Skip(8)                                    // how much of it was mapped
			r.frames = string(c.Bytes(size - indexSize)) // the index follows the frames, whatever perf's documentation says
		}
		offset += size
	}
	if offset < src.Size() {
		r.table.Warning = finding.Finding{Kind: finding.JITDumpCut, At: offset}
	}
	return nil
}

// load reads the body of a record, which lies in the file from at to end.
func (r *dumpReader) load(c *cursor.Cursor, time, at, end uint64) {
	c.Skip(16) // pid, tid, vma
	start, size, index := c.U64(), c.U64(), c.U64()
	at += uint64(c.Pos())
	name, _, _ := bytes.Cut(c.Rest(), []byte{0})
	if at += uint64(len(name)) + 1; at > end || size > end-at { // it has no code
		at = 0
	}
	positions, frames := r.pending[start], r.frames
	r.frames = ""
	delete(r.pending, start)
	if c.Err() == nil && size > 0 && size <= ^start {
		r.byIndex[index] = len(r.table.loads)
		r.table.loads = append(r.table.loads, load{start: start, end: start + size, time: time, name: string(name), positions: positions, frames: frames, stored: at})
	}
}

func (r *dumpReader) move(c *cursor.Cursor, time uint64) {
	c.Skip(16) // pid, tid, vma
	from, to, size, index := c.U64(), c.U64(), c.U64(), c.U64()
	if c.Err() != nil || size > ^from || size > ^to {
		return
	}
	moved := load{start: to, end: to + size, time: time, moved: true}
	if i, ok := r.byIndex[index]; ok && r.table.loads[i].start == from {
		moved.name, moved.positions = r.table.loads[i].name, r.table.loads[i].positions
		if r.table.loads[i].end == from+size {
			moved.stored, moved.frames = r.table.loads[i].stored, r.table.loads[i].frames
		}
	}
	r.table.loads = append(r.table.loads, load{start: from, end: from + size, time: time}, moved)
	r.byIndex[index] = len(r.table.loads) - 1
}

func (r *dumpReader) lines(c *cursor.Cursor) {
	const smallestEntry = 17
	start := c.U64()
	positions := make([]position, c.Count(c.U64(), smallestEntry))
	file := ""
	for i := range positions {
		address, line := c.U64(), c.U32()
		c.Skip(4) // discriminator
		// The name "\xff" stands for that of the entry before.
		if name := c.CBytes(); string(name) != "\xff" && string(name) != file {
			if file = r.files[string(name)]; file == "" {
				file = string(name)
				r.files[file] = file
			}
		}
		positions[i] = position{address - start, file, int(int32(line))}
	}
	if c.Err() == nil {
		slices.SortStableFunc(positions, func(a, b position) int { return cmp.Compare(a.offset, b.offset) })
		r.pending[start] = positions
	}
}

// linesLookShifted reports whether no line table starts within an ELF header's size of its code,
// and one starts exactly there or runs beyond the code.
func linesLookShifted(loads []load) (shifted bool) {
	for _, l := range loads {
		if len(l.positions) == 0 {
			continue
		}
		first, last := l.positions[0].offset, l.positions[len(l.positions)-1].offset
		if first < elfHeaderSize {
			return false
		}
		shifted = shifted || first == elfHeaderSize || last > l.end-l.start
	}
	return shifted
}
