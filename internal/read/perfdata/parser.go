package perfdata

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/symbols/jit"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/unwind"
)

// A Parser makes digests of one file's segments, with a reader of its own that it gives only the samples.
// A digest ends before the first record that only the file's own reader can judge.
type Parser struct {
	file    source.Source
	reader  *reader
	files   noFiles
	applied int // how much of a segment's Mappings the reader has had

	digest []uint64
	chunk  chunk
	first  int // of the chunk's samples
	end    int // of those that it takes
}

// NewParser returns a Parser that has read nothing yet.
func NewParser(file source.Source) *Parser { return &Parser{file: file} }

// noFiles notes that unwinding needed a file that did not come with the segment.
type noFiles struct {
	read.Files
	asked bool
}

func (f *noFiles) Object(context.Context, model.Module) *object.Object {
	f.asked = true
	return nil
}

func (f *noFiles) JITDumps(context.Context) []*jit.Table {
	f.asked = true
	return nil
}

// Parse returns a digest, which is valid until the next. Segments must come in the order in which they were handed out.
func (p *Parser) Parse(ctx context.Context, s Segment) ([]byte, error) {
	if err := p.prepare(ctx, s); err != nil {
		return nil, err
	}
	r := p.reader
	stream := source.Stream(p.file, s.From, min(s.Until+maxRecordSize, r.file.parts[0].end)-s.From)
	defer stream.Close()
	records := newScanner(stream, r.file.order, position{offset: s.From}, s.Until, r.file.buffer)
	records.tick = func() error { return task.Check(ctx) }
	records.fill(len(r.file.buffer) / 2)
	records.advance(firstRecord(records.pending, r.file.order))

	p.digest, r.recording.Samples, p.first, p.end = p.digest[:0], model.Samples{}, 0, 0
	if !r.events.useRegisters() { // growing by steps would leave several times as much behind
		p.digest = slices.Grow(p.digest, int(s.Until-s.From)/12)
	}
	p.startChunk(records.at.offset)
	for records.next() && p.take(ctx, &records.record, s) {
		if p.chunk.until = records.reached(); records.record.kind == recordFinishedRound && p.end-p.first >= batchSize {
			p.chunk.rounds--
			p.keepRecord(&records.record)
			p.endChunk()
			p.startChunk(p.chunk.until)
		}
	}
	p.endChunk()
	return bytesOf(p.digest), ctx.Err()
}

func (p *Parser) prepare(ctx context.Context, s Segment) error {
	if p.reader == nil || p.files.asked { // the walker has remembered those modules as missing
		in := read.Input{Data: p.file, Files: &p.files}
		r := newReader(in, false)
		if err := r.file.readHeader(ctx, in, &r.features); err != nil {
			return err
		}
		p.reader, p.files.asked, p.applied = r, false, 0
	}
	r := p.reader
	for p.applied < len(s.Mappings) {
		rec, rest := cutRecord(s.Mappings[p.applied:])
		r.readSideRecord(&rec)
		p.applied = len(s.Mappings) - len(rest)
	}
	r.recording.Warnings, r.samples.stacks.waiting, r.unwinder.walker.AddressBits = nil, nil, s.AddressBits
	modules := r.unwinder.codeSpace(ctx, r.unwinder.space.mappings).modules
	for id, o := range s.Objects {
		if _, known := modules[id]; !known {
			modules[id] = moduleCode{o, unwind.NewTables(o)}
		}
	}
	return nil
}

// firstRecord guesses where the first record starts in a piece of the file: where a row of likely headers does.
func firstRecord(data []byte, order cursor.Order) int {
	const enough = 8
	for start := 0; start < min(len(data), maxRecordSize); start += 8 {
		at, count := start, 0
		for ; count < enough && at+recordHeaderSize <= len(data); count++ {
			kind, size := order.Uint32(data[at:]), int(order.Uint16(data[at+6:]))
			if kind == 0 || kind > recordCompressed2 || size == 0 || size%8 != 0 {
				break
			}
			at += size
		}
		if count == enough || count > 0 && at+recordHeaderSize > len(data) {
			return start
		}
	}
	return 0
}

// take reports whether a record could go into the digest.
func (p *Parser) take(ctx context.Context, rec *record, s Segment) bool {
	r := p.reader
	switch {
	case rec.kind == recordFinishedRound:
		p.chunk.rounds++
	case rec.kind >= recordAttr: // perf's own, which may change how the rest is read
		return false
	case rec.kind != recordSample:
		p.keepRecord(rec)
	case !r.samples.add(ctx, rec), p.files.asked, r.recording.Warnings != nil, r.samples.stacks.waiting != nil, r.unwinder.walker.AddressBits != s.AddressBits:
		return false
	}
	p.end = r.recording.Samples.Len()
	return true
}

func (p *Parser) keepRecord(rec *record) {
	p.chunk.records = appendRecord(append(p.chunk.records, uint64(p.end-p.first)), rec)
}

func (p *Parser) startChunk(offset int64) {
	r, c := p.reader, &p.chunk
	p.first, c.from, c.until, c.rounds = p.end, offset, offset, 0
	for _, list := range c.lists() {
		*list = (*list)[:0]
	}
	r.samples.stacks.Reset()
	r.threads.sampled, r.threads.ids, r.threads.last = r.threads.sampled[:0], intern.Pairs{}, 0
	r.unwinder.walks, r.samples.stacks.depths = r.unwinder.walks[:0], chainDepths{}
}

func (p *Parser) endChunk() {
	r, c := p.reader, &p.chunk
	c.depths = r.samples.stacks.depths
	for _, t := range r.threads.sampled {
		c.threads = append(c.threads, uint64(t.pid)<<32|uint64(uint32(t.tid)), t.cgroup)
	}
	for id := range uint32(r.samples.stacks.Len()) {
		raw := r.samples.stacks.At(id)
		c.stacks = append(append(c.stacks, uint64(len(raw))), raw...)
	}
	for at := p.first; at < p.end; at = p.first + len(c.samples)/sampleWords {
		c.samples = appendRows(c.samples, r.recording.Samples.Run(at, p.end))
	}
	if walks := slices.DeleteFunc(r.unwinder.walks, func(w walk) bool { return w.first >= p.end }); len(walks) > 0 {
		c.walks = append(c.walks, make([]uint64, 2*(p.end-p.first))...)
		for _, w := range walks {
			c.walks[2*(w.first-p.first)], c.walks[2*(w.first-p.first)+1] = uint64(w.record.offset), w.version
		}
	}
	p.digest = appendChunk(p.digest, c)
}
