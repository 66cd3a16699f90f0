package perfdata

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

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
	bufferSize       = 512 << 10 // holds the largest record, and stays in the processor's cache
	maxWindowSize    = 128 << 20 // that of zstd's highest level
)

var (
	errBadRecord = errors.New("a record has an impossible size")
	errCutRecord = errors.New("the last record is incomplete")
	errEnough    = errors.New("no more records are needed")
)

type handler func(context.Context, *record)

// readRecords passes the records of every part to handle, until it has had enough. Damage ends a part with a warning.
func (f *file) readRecords(ctx context.Context, handle handler, enough func() bool) error {
	var total, done int64
	for _, p := range f.parts {
		total += p.end - p.start
	}
	for i, p := range f.parts {
		stream := source.Stream(p.data, p.start, p.end-p.start)
		outer := newScanner(stream, f.order, position{offset: p.start, part: int32(i)})
		outer.tick = func() error {
			if enough() {
				return errEnough
			}
			return task.Report(ctx, task.Step{Action: finding.Reading, File: f.name}, done+outer.at.offset-p.start, total)
		}
		err := f.readPart(ctx, outer, handle)
		stream.Close()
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
			f.warnings.Add(finding.Finding{Kind: finding.PerfRecordsBreakOff, Got: p.name, At: outer.at.offset, Total: p.end, Text: err.Error()})
		}
		done += p.end - p.start
	}
	return nil
}

func (f *file) readPart(ctx context.Context, outer *scanner, handle handler) error {
	for outer.next() {
		if kind := outer.record.kind; kind == recordCompressed || kind == recordCompressed2 {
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
	inner := newScanner(decoder, outer.order, position{part: outer.at.part, compressed: true})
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

// A readError comes from the stream below the records, not from the records themselves.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

// A scanner cuts a stream into records.
type scanner struct {
	stream  io.Reader
	order   cursor.Order
	tick    func() error // called before each read
	buffer  []byte
	pending []byte
	at      position // of pending
	trailer uint64   // bytes that follow the current record without being counted in its size
	ended   bool

	record record
	err    error
}

func newScanner(stream io.Reader, order cursor.Order, start position) *scanner {
	return &scanner{stream: stream, order: order, at: start, buffer: make([]byte, bufferSize)}
}

func (s *scanner) next() bool {
	if s.record.taken > 0 {
		s.advance(len(s.pending) - len(s.record.following))
		s.record.taken = 0
	}
	if s.trailer > 0 && !s.takeTrailer(func([]byte) {}) {
		return false
	}
	if len(s.pending) < recordHeaderSize && !s.fill(recordHeaderSize) {
		return len(s.pending) > 0 && s.stop(errCutRecord)
	}
	kind, size := s.order.Uint32(s.pending), int(s.order.Uint16(s.pending[6:]))
	if kind > 0xffff && bytes.HasPrefix(s.pending, []byte("[ perf ")) { // perf's own messages, redirected along with the pipe
		return false
	}
	if size < recordHeaderSize || kind > 0xffff {
		return s.stop(errBadRecord)
	}
	if len(s.pending) < size && !s.fill(size) {
		return s.stop(errCutRecord)
	}
	s.record = record{kind, s.order.Uint16(s.pending[4:]), s.pending[recordHeaderSize:size], s.at, s.pending[size:], 0}
	s.advance(size)
	if body := s.record.body; kind == recordTracingData && len(body) >= 4 {
		if s.trailer = (uint64(s.order.Uint32(body)) + 7) &^ 7; s.trailer <= maxTracingData {
			s.record.body, s.record.following = nil, nil
			return s.takeTrailer(func(part []byte) { s.record.body = append(s.record.body, part...) })
		}
	} else if kind == recordAuxtrace && len(body) >= 8 {
		s.trailer = s.order.Uint64(body)
	}
	return true
}

func (s *scanner) takeTrailer(take func(part []byte)) bool {
	for s.trailer > 0 {
		if !s.fill(1) {
			return s.stop(errCutRecord)
		}
		size := min(s.trailer, uint64(len(s.pending)))
		take(s.pending[:size])
		s.advance(int(size))
		s.trailer -= size
	}
	return true
}

func (s *scanner) advance(n int) {
	s.pending = s.pending[n:]
	s.at.offset += int64(n)
}

func (s *scanner) stop(err error) bool {
	if s.err == nil {
		s.err = err
	}
	return false
}

// fill reports whether it could make at least n bytes pending.
func (s *scanner) fill(n int) bool {
	for len(s.pending) < n && !s.ended {
		kept := copy(s.buffer, s.pending)
		count, err := s.stream.Read(s.buffer[kept:])
		s.pending = s.buffer[:kept+count]
		if err == nil {
			err = s.tick()
		}
		if s.ended = err != nil; s.ended && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			s.stop(readError{err})
		}
	}
	return len(s.pending) >= n
}
