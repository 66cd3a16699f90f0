package perfdata

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
)

// A part is a run of records in one file.
type part struct {
	name       string
	data       source.Source
	start, end int64
}

// A position identifies a record: by its offset in its part's file, or in that part's decompressed stream.
type position struct {
	offset     int64
	part       int32
	compressed bool
}

// A record's body is valid only until the next record is read.
type record struct {
	kind uint32
	misc uint16
	body []byte // for tracing data, what follows the record
	at   position

	// following is what has been read beyond the record. A handler may take whole records from its start, and counts them.
	following []byte
	taken     int64
}

const (
	recordHeaderSize = 8
	maxRecordSize    = 64 << 10
	bufferSize       = 512 << 10 // holds the largest record, and stays in the processor's cache
	maxWindowSize    = 128 << 20 // that of zstd's highest level
)

var (
	errBadRecord = errors.New("a record has an impossible size")
	errCutRecord = errors.New("the last record is incomplete")
	errEnough    = errors.New("no more records are needed")
)

type handler func(context.Context, *record)

// A skipFunc accounts for any records from an offset on, and returns the range in which those start that must be read next.
type skipFunc func(ctx context.Context, at, end int64) (from, until int64, err error)

// readRecords passes the records of every part to handle, until it has had enough. Damage ends a part with a warning.
func (f *file) readRecords(ctx context.Context, handle handler, enough func() bool, skip skipFunc) error {
	f.enough, f.passed, f.total = enough, 0, 0
	for _, p := range f.parts {
		f.total += p.end - p.start
	}
	for i, p := range f.parts {
		f.passed -= p.start
		at, err := f.readPart(ctx, i, handle, skip)
		f.passed += p.end
		var failed readError
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errEnough):
			return nil
		case errors.As(err, &failed), errors.Is(err, errBomb):
			return err
		case errors.Is(err, errCutRecord) && len(*f.warnings) > 0: // the header has told why
		case err != nil:
			f.warnings.Add(finding.Finding{Kind: finding.PerfRecordsBreakOff, Got: p.name, At: at, Total: p.end, Text: err.Error()})
		}
	}
	return nil
}

// tick reports that reading has reached an offset, and fails if it should end.
func (f *file) tick(ctx context.Context, offset int64) error {
	if f.enough() {
		return errEnough
	}
	return task.Report(ctx, task.Step{Action: finding.Reading, File: f.name}, f.passed+offset, f.total)
}

// readPart returns the offset at which it stopped.
func (f *file) readPart(ctx context.Context, index int, handle handler, skip skipFunc) (at int64, err error) {
	p := f.parts[index]
	for at = p.start; at < p.end; {
		until := p.end
		if skip != nil {
			if at, until, err = skip(ctx, at, p.end); err != nil || at >= p.end {
				break
			}
		}
		// Only a record with a trailer, or a compressed one that the header did not announce, needs more than the stream.
		streamed := min(until+maxRecordSize, p.end)
		stream := source.Stream(p.data, at, streamed-at)
		outer := newScanner(io.MultiReader(stream, io.NewSectionReader(p.data, streamed, p.end-streamed)), f.order, position{offset: at, part: int32(index)}, until, f.buffer)
		outer.tick = func() error { return f.tick(ctx, outer.at.offset) }
		err = f.readRange(ctx, outer, handle)
		stream.Close()
		if at = outer.at.offset; err != nil || at < outer.until {
			break
		}
	}
	return at, err
}

func (f *file) readRange(ctx context.Context, outer *scanner, handle handler) error {
	for outer.next() {
		if kind := outer.record.kind; kind == recordCompressed || kind == recordCompressed2 {
			outer.until = math.MaxInt64
			return f.readCompressed(ctx, outer, handle)
		}
		handle(ctx, &outer.record)
	}
	return outer.err
}

// readCompressed reads the rest of a part from its first compressed record on.
// Their payloads form one zstd stream that perf never ends, and the records inside cross their borders.
func (f *file) readCompressed(ctx context.Context, outer *scanner, handle handler) error {
	payloads := &payloadReader{outer: outer, rest: payload(outer), other: func(rec *record) { handle(ctx, rec) }}
	decoder, err := zstd.NewReader(payloads, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowSize))
	if err != nil {
		return err
	}
	defer decoder.Close()
	inner := newScanner(decoder, outer.order, position{part: outer.at.part, compressed: true}, math.MaxInt64, make([]byte, bufferSize))
	inner.tick = func() error { return cmp.Or(f.checkKept(), task.Check(ctx)) }
	for count := int64(0); inner.next(); count++ {
		if count > 4*outer.at.offset+1<<20 {
			return errBomb
		}
		handle(ctx, &inner.record)
		count += inner.record.taken
	}
	var failed readError
	if errors.Is(inner.err, errBomb) {
		return errBomb
	} else if errors.As(inner.err, &failed) {
		inner.err = fmt.Errorf("the compressed data is damaged (%w)", failed.error)
	}
	if outer.err != nil {
		return outer.err
	}
	return inner.err
}

// readRecordsAt passes the sample records of some walks to handle.
func (f *file) readRecordsAt(ctx context.Context, walks []walk, handle handler) error {
	var src source.Source
	for i, w := range walks {
		if i == 0 || w.record.part != walks[i-1].record.part {
			src = source.Cached(f.parts[w.record.part].data, bufferSize, 2)
		}
		header, err := source.Read(src, uint64(w.record.offset), recordHeaderSize)
		if err != nil {
			return err
		}
		body, err := source.Read(src, uint64(w.record.offset)+recordHeaderSize, uint64(f.order.Uint16(header[6:]))-recordHeaderSize)
		if err != nil {
			return err
		}
		handle(ctx, &record{kind: recordSample, misc: f.order.Uint16(header[4:]), body: body, at: w.record})
		if err := task.Check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// A payloadReader joins the payloads of compressed records, and passes the records between them to other.
type payloadReader struct {
	outer *scanner
	rest  []byte
	other func(*record)
}

func (p *payloadReader) Read(buffer []byte) (int, error) {
	for len(p.rest) == 0 {
		if !p.outer.next() {
			return 0, io.EOF
		}
		if p.rest = payload(p.outer); p.rest == nil {
			p.other(&p.outer.record)
		}
	}
	n := copy(buffer, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

func payload(s *scanner) []byte {
	switch s.record.kind {
	case recordCompressed:
		return s.record.body
	case recordCompressed2:
		c := cursor.New("record", s.record.body, s.order)
		return c.Bytes(c.U64())
	}
	return nil
}
