package perfdata

import (
	"bytes"
	"errors"
	"io"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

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
	until   int64    // no record is given that starts here or later
	lent    int      // the length of the current record's following
	trailer uint64   // bytes that follow the current record without being counted in its size
	ended   bool

	record record
	err    error
}

func newScanner(stream io.Reader, order cursor.Order, start position, until int64, buffer []byte) *scanner {
	return &scanner{stream: stream, order: order, at: start, until: until, buffer: buffer}
}

// reached returns the offset after the current record and those that its handler took.
func (s *scanner) reached() int64 { return s.at.offset + int64(s.lent-len(s.record.following)) }

func (s *scanner) next() bool {
	if s.record.taken > 0 {
		s.advance(s.lent - len(s.record.following))
		s.record.taken = 0
	}
	if s.trailer > 0 && !s.takeTrailer(func([]byte) {}) {
		return false
	}
	if s.at.offset >= s.until {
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
	s.lent = max(int(min(int64(len(s.pending)), s.until-s.at.offset))-size, 0)
	s.record = record{kind, s.order.Uint16(s.pending[4:]), s.pending[recordHeaderSize:size], s.at, s.pending[size:][:s.lent], 0}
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
