// Package textfile reads lines of text as people send it: saved on Windows, copied from a terminal or quoted in mail.
package textfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
)

// MaxLine is the length in bytes from which a line is cut.
const MaxLine = 4 << 20

const (
	chunkSize = 256 << 10
	sniffSize = 4 << 10
)

// A Line is one line of a file. Its bytes are valid until the next line is read.
type Line struct {
	Number int    // from 1
	Text   []byte // as it was sent, but in UTF-8 and without control codes or its ending
	Body   []byte // Text without mail quoting or the spaces around it, and with only plain spaces
	Cut    bool   // the rest of the line, from MaxLine on, was dropped
}

// A Reader streams the lines of one file.
type Reader struct {
	ctx  context.Context
	src  source.Source
	step task.Step
	err  error

	in         io.Reader
	consumed   int64
	buffer     []byte
	start, end int // the unread part of buffer
	atEnd      bool
	newline    byte
	text, body []byte // room for a line that needs cleaning

	unterminated bool
}

// NewReader returns a reader of src. It reports its progress as step, unless that is zero.
func NewReader(ctx context.Context, src source.Source, step task.Step) *Reader {
	return &Reader{ctx: ctx, src: src, step: step}
}

// Err returns the error that ended Lines, if any.
func (r *Reader) Err() error { return r.err }

// Unterminated reports whether the last line lacked its ending, once Lines has ended. It may then be cut.
func (r *Reader) Unterminated() bool { return r.unterminated }

// Lines yields every line, empty ones too. It may be ranged over once.
func (r *Reader) Lines(yield func(Line) bool) {
	stream := source.Stream(r.src, 0, r.src.Size())
	defer stream.Close()
	r.open(stream)
	skipping := false
	for number := 1; r.err == nil; {
		raw, whole, ok := r.next()
		if !ok {
			return
		}
		if !skipping {
			line := r.clean(raw)
			line.Number, line.Cut = number, !whole
			if !yield(line) {
				return
			}
			number++
		}
		skipping = !whole
	}
}

// open reads the first bytes, which decide the line ending.
func (r *Reader) open(stream io.Reader) {
	size := int(min(r.src.Size()+1, chunkSize))
	r.in = Decode(bufio.NewReaderSize(&countingReader{stream, &r.consumed}, size)) // the decoder asks for only 4 KiB at a time
	r.buffer = make([]byte, size)
	r.fill()
	r.newline = '\n'
	first := bytes.TrimRight(r.buffer[:r.end], "\r\n")
	if bytes.IndexByte(first, '\n') < 0 && bytes.IndexByte(first, '\r') >= 0 {
		r.newline = '\r'
	}
}

// next returns the bytes up to the next line ending, or MaxLine bytes if there is none among them.
func (r *Reader) next() (raw []byte, whole, ok bool) {
	for r.err == nil {
		unread := r.buffer[r.start:r.end]
		if n := bytes.IndexByte(unread, r.newline); n >= 0 {
			r.start += n + 1
			return unread[:n], true, true
		}
		if r.atEnd || len(unread) == MaxLine {
			r.start, r.unterminated = r.end, r.unterminated || r.atEnd && len(unread) > 0
			return unread, r.atEnd, len(unread) > 0
		}
		if len(unread) == len(r.buffer) {
			r.buffer = make([]byte, min(2*len(unread), MaxLine))
		}
		r.start, r.end = 0, copy(r.buffer, unread)
		r.fill()
	}
	return nil, false, false
}

func (r *Reader) fill() {
	n, err := io.ReadFull(r.in, r.buffer[r.end:])
	r.end += n
	r.atEnd = err != nil
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		r.err = err
	case r.err != nil:
	case r.step.Action == "":
		r.err = task.Check(r.ctx)
	default:
		r.err = task.Report(r.ctx, r.step, r.consumed, r.src.Size())
	}
}

type countingReader struct {
	io.Reader
	count *int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.count += int64(n)
	return n, err
}

// IsText reports whether the first bytes of a file look like text.
func IsText(head []byte) bool {
	text, _ := io.ReadAll(Decode(bytes.NewReader(head[:min(len(head), sniffSize)])))
	odd := 0
	for _, c := range text {
		if c < ' ' && (c < '\a' || c > '\r') && c != escape {
			odd++
		}
	}
	// A serial console's log has a stray byte here and there. In compressed data one byte in eleven is odd.
	return len(text) > 0 && odd <= utf8.RuneCount(text)/32
}

// Mostly reports whether the lines at the start of a file are of one kind, apart from a title or chatter above them.
// From the first line that matches, nine in ten must. A short list must also make up a fifth of the text.
func Mostly(head []byte, matches func(body []byte) bool) bool {
	if !IsText(head) {
		return false
	}
	const enough = 64
	var before, matched, others, trailing int
	for line := range NewReader(context.Background(), bytes.NewReader(head), task.Step{}).Lines {
		switch {
		case len(line.Body) == 0:
		case matches(line.Body):
			matched, others, trailing = matched+1, others+trailing, 0
		case matched == 0:
			before++
		default:
			trailing++
		}
		if matched == enough {
			break
		}
	}
	return matched == enough && others <= enough/9 || matched > 0 && others <= matched/9 && before+trailing <= 4*matched
}
