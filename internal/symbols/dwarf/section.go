package dwarf

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
)

// A section lends out its bytes from a few cached blocks. Blocks never change, so workers share them.
type section struct {
	name  string
	order cursor.Order
	src   source.Source
	size  uint64

	mu        sync.Mutex
	blocks    []block // the most recently used last
	readUntil uint64
	large     []claim // the large pieces that have been read, each with the unit that read it
}

type block struct {
	start uint64
	data  []byte
}

const (
	blockSize    = 512 << 10
	blockOverlap = 32 << 10 // so that little of what starts in a block ends outside it
	keptBlocks   = 16

	maxString = 1 << 20
	maxPiece  = 1 << 30 // a unit, a line program, a table

	// maxSharedPiece bounds a piece that overlaps another, or that several units use. Each worker would load its own copy.
	maxSharedPiece = 16 << 20

	maxAbbreviations = 2 << 20
	maxRangeList     = 8 << 20
)

func newSection(name string, order cursor.Order) *section {
	return &section{name: name, order: order, src: bytes.NewReader(nil)}
}

func (s *section) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blocks = nil
}

// reserve refuses a large piece of which another unit has read a part, so that memory never holds the same bytes twice.
func (s *section) reserve(piece claim) error {
	if piece.end-piece.start <= maxSharedPiece {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch i := slices.IndexFunc(s.large, func(c claim) bool { return c.start < piece.end && piece.start < c.end }); {
	case i < 0:
		s.large = append(s.large, piece)
	case s.large[i] != piece:
		return s.errorAt(max(piece.start, s.large[i].start), "units overlap here, or share a table, above the limit of 16 MiB")
	}
	return nil
}

// fitsCache reports whether reading the section in any order reads each byte only once.
func (s *section) fitsCache() bool { return s.size <= keptBlocks*blockSize }

func (s *section) errorAt(offset uint64, cause string) error {
	return &cursor.Error{Section: s.name, Offset: int(offset), Cause: cause}
}

// located gives an error from a cursor that began at start the section's own offset.
func located(err error, start uint64) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*cursor.Error](err); ok {
		return &cursor.Error{Section: inner.Section, Offset: inner.Offset + int(start), Cause: inner.Cause}
	}
	return err
}

// from returns the bytes from an offset on: at least that many, unless the section ends first.
func (s *section) from(offset, least uint64) ([]byte, error) {
	if offset >= s.size {
		return nil, s.errorAt(offset, "that is past the end of the section")
	}
	least = min(least, s.size-offset)
	if least > maxPiece {
		return nil, s.errorAt(offset, "what starts here is over the limit of 1 GiB")
	}
	start := offset / blockSize * blockSize
	if offset+least > start+blockSize+blockOverlap {
		return source.Read(s.src, offset, least)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, b := range slices.Backward(s.blocks) {
		if b.start == start {
			if i < len(s.blocks)-1 {
				s.blocks = append(slices.Delete(s.blocks, i, i+1), b)
			}
			return b.data[offset-start:], nil
		}
	}
	if err := s.load(start); err != nil {
		return nil, err
	}
	return s.blocks[len(s.blocks)-1].data[offset-start:], nil
}

// load makes a block the most recently used. One that follows the last read brings the next few along, where reads are dear.
func (s *section) load(start uint64) error {
	length := uint64(blockSize)
	if start == s.readUntil && start > 0 {
		length = max(length, readSize)
	}
	data, err := source.Read(s.src, start, min(length+blockOverlap, s.size-start))
	if err != nil {
		return err
	}
	s.readUntil = start + length
	for at := length; at > 0; {
		if at -= blockSize; at < uint64(len(data)) {
			s.blocks = append(s.blocks, block{start + at, data[at:min(at+blockSize+blockOverlap, uint64(len(data)))]})
		}
	}
	s.blocks = slices.Delete(s.blocks, 0, max(0, len(s.blocks)-keptBlocks))
	return nil
}

// decode runs a decoder on something whose length only decoding shows, again with more bytes if it ran out of them.
// The decoder returns its cursor's error. It never gets more than the limit, since what it makes is many times larger.
func (s *section) decode(offset, limit uint64, decoder func(cursor.Cursor) error) error {
	for least := uint64(1); ; {
		data, err := s.from(offset, least)
		if err != nil {
			return err
		}
		data = data[:min(uint64(len(data)), limit)]
		if err = decoder(cursor.New(s.name, data, s.order)); err == nil {
			return nil
		}
		const maxValue = 16
		failure, ok := errors.AsType[*cursor.Error](err)
		if !ok || failure.Offset+maxValue < len(data) || offset+uint64(len(data)) == s.size {
			return located(err, offset)
		}
		if uint64(len(data)) == limit {
			return s.errorAt(offset, fmt.Sprintf("what starts here is over the limit of %d MiB", limit>>20))
		}
		least = min(4*uint64(len(data)), limit)
	}
}

// number reads an entry of a table of addresses or offsets.
func (s *section) number(offset uint64, size int) (uint64, error) {
	data, err := s.from(offset, uint64(size))
	if err != nil {
		return 0, err
	}
	c := cursor.New(s.name, data, s.order)
	return c.Uint(size), located(c.Err(), offset)
}

// text returns the string at an offset, without copying it.
func (s *section) text(offset uint64) ([]byte, error) {
	for _, least := range [...]uint64{1, maxString} {
		data, err := s.from(offset, least)
		if err != nil {
			return nil, err
		}
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return data[:end], nil
		}
	}
	return nil, s.errorAt(offset, "a string has no end")
}

// initialLength reads the length that starts a unit or a table, which also tells DWARF64 from 32-bit DWARF.
func initialLength(c *cursor.Cursor) (length uint64, offsetSize int) {
	if length = uint64(c.U32()); length == 0xffffffff {
		return min(c.U64(), 1<<62), 8
	}
	return length, 4
}

// table returns a cursor over a unit's length-prefixed table, just past the length, and the table's size.
func (s *section) table(offset, unit uint64) (c cursor.Cursor, offsetSize int, size uint64, err error) {
	data, err := s.from(offset, 12)
	if err != nil {
		return c, 0, 0, err
	}
	c = cursor.New(s.name, data, s.order)
	length, offsetSize := initialLength(&c)
	header := uint64(c.Pos())
	if size = header + length; c.Err() != nil || size > s.size-offset {
		return c, 0, 0, s.errorAt(offset, "a table runs past the end of the section")
	}
	if err := s.reserve(claim{span{offset, offset + size}, unit}); err != nil {
		return c, 0, 0, err
	}
	if data, err = s.from(offset, size); err != nil {
		return c, 0, 0, err
	}
	c = cursor.New(s.name, data[:size], s.order)
	c.Skip(header)
	return c, offsetSize, size, nil
}
