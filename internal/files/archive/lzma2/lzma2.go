// Package lzma2 decodes LZMA2, the compression inside xz files.
//
// Kernel debug packages hold gigabytes of it, and a browser spends nearly all its time on them here. The Go libraries
// make a call for each bit and each byte, which is costly in WebAssembly. This decoder takes a chunk at a time, in one
// function, into a flat window that can be the caller's own buffer.
package lzma2

import (
	"encoding/binary"
	"errors"
	"io"
)

// ErrData is returned for bytes that are not valid LZMA2.
var ErrData = errors.New("invalid LZMA2 data")

// MaxChunk is the most that one chunk unpacks to.
const MaxChunk = 1 << 21

const maxPacked = 1 << 16 // of one chunk

// A Decoder decodes one LZMA2 stream after each Reset.
type Decoder struct {
	window     []byte // what has been decoded, as far back as is kept
	fixed      bool   // window is the caller's, and its capacity is all there is
	dictionary int
	origin     int // where in window the dictionary was last reset; negative once that has slid out

	needReset, needProperties bool
	hasStored                 bool
	lc, lp, pb                uint
	state                     uint64
	distances                 [4]uint64 // of the last matches, less one

	model  model
	packed [maxPacked]byte
}

// Reset prepares for a stream with the given dictionary size. The window grows with the output, so a large
// dictionary costs nothing until it is used.
func (d *Decoder) Reset(dictionary int) {
	if d.fixed {
		d.window = nil
	}
	d.window, d.fixed, d.dictionary = d.window[:0], false, dictionary
	d.needReset, d.needProperties, d.hasStored = true, true, false
}

// HasStored reports whether a chunk so far was stored as it is. Damage to such a one goes unnoticed here.
func (d *Decoder) HasStored() bool { return d.hasStored }

// ResetInto prepares for a stream that is decoded straight into content. More output than that is an error.
func (d *Decoder) ResetInto(content []byte) {
	d.Reset(len(content))
	d.window, d.fixed = content[:0:len(content)], true
}

// Next decodes a chunk, and returns at most 2 MiB that are valid until the next call. It returns io.EOF at the
// stream's end mark. If the input ends before that, it returns what could be decoded, with io.ErrUnexpectedEOF.
func (d *Decoder) Next(in io.Reader) ([]byte, error) {
	header := d.packed[:6]
	if _, err := read(in, header[:1]); err != nil {
		return nil, err
	}
	control := header[0]
	switch {
	case control == 0:
		return nil, io.EOF
	case control == 1 || control >= 0xe0:
		d.origin, d.needReset, d.needProperties = len(d.window), false, true
	case d.needReset || control > 2 && control < 0x80:
		return nil, ErrData
	}
	switch {
	case control < 0x80:
		header = header[:3]
	case control < 0xc0:
		header = header[:5]
	}
	if _, err := read(in, header[1:]); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint16(header[1:])) + 1
	if control < 0x80 {
		d.hasStored = true
		return d.stored(in, size)
	}

	if control >= 0xc0 {
		properties := uint(header[5])
		d.lc, d.lp, d.pb = properties%9, properties/9%5, properties/45
		d.needProperties = d.lc+d.lp > 4 || d.pb > 4
	}
	if d.needProperties {
		return nil, ErrData
	}
	if control >= 0xa0 {
		d.model, d.state, d.distances = initialModel, 0, [4]uint64{}
	}
	return d.compressed(in, int(binary.BigEndian.Uint16(header[3:]))+1, size+int(control&0x1f)<<16)
}

func (d *Decoder) stored(in io.Reader, size int) ([]byte, error) {
	if !d.makeRoom(size) {
		return nil, ErrData
	}
	start := len(d.window)
	n, err := read(in, d.window[start:start+size])
	d.window = d.window[:start+n]
	return d.window[start:], err
}

func (d *Decoder) compressed(in io.Reader, packed, size int) ([]byte, error) {
	if !d.makeRoom(size) {
		return nil, ErrData
	}
	start := len(d.window)
	n, err := read(in, d.packed[:packed])
	end, whole := d.decode(n, start+size)
	if err == nil && !whole {
		return nil, ErrData
	}
	d.window = d.window[:end]
	return d.window[start:], err
}

// makeRoom grows the window until it holds the dictionary and a little more, and from then on slides it.
func (d *Decoder) makeRoom(size int) bool {
	if len(d.window)+size <= cap(d.window) {
		return true
	}
	if d.fixed {
		return false
	}
	kept := d.window[max(0, len(d.window)-d.dictionary):]
	d.origin -= len(d.window) - len(kept)
	d.window = d.window[:0]
	if full := d.dictionary + d.dictionary/4 + MaxChunk; cap(d.window) < full {
		d.window = make([]byte, 0, min(full, max(4*cap(d.window), len(kept)+size)))
	}
	d.window = append(d.window, kept...)
	return true
}

func read(in io.Reader, p []byte) (int, error) {
	n, err := io.ReadFull(in, p)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
