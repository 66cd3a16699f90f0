package kallsyms

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"iter"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
)

// The parts lie together, each aligned, in one of two orders:
//
//	before Linux 6.4: addresses or offsets, base, count, names, markers, (name order), token table, token index
//	since:            count, names, markers, token table, token index, offsets, (base), name order
//
// A marker is the position among the names of every 256th.
const (
	maxPadding     = 256 // older arm64 kernels align each part to this
	namesPerMarker = 256
	minBlock       = 2 * namesPerMarker
	maxBlock       = (MaxName + 2) * namesPerMarker
)

// Find searches part of a little-endian 64-bit kernel for its table, and decodes it. The data lies at address.
// The symbols are in order of address, and have _stext and _etext below the table itself.
func Find(ctx context.Context, data []byte, address uint64) ([]Symbol, error) {
	s := search{data: data, address: address, steps: budget.Budget(4*len(data) + 1<<20)}
	for table := range s.tokenTables() {
		for markers := range s.markers(table.start) {
			names, ok := s.names(markers)
			if !ok {
				continue
			}
			symbols, err := readNames(ctx, bytes.NewReader(data[names.start:]), names.count, &table.tokens)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return nil, err
			}
			s.steps.Spend(int64(names.count) * 64)
			for _, address := range s.encodings(names, table.end) {
				if err == nil && s.fits(symbols, address, names.start) {
					return place(symbols, address), nil
				}
			}
		}
	}
	return nil, ErrNotFound
}

type search struct {
	data    []byte
	address uint64
	steps   budget.Budget // keeps data that is full of near misses from taking quadratic time
}

// number returns the number of 2, 4 or 8 bytes at a position, or 0 outside the data.
func (s *search) number(at, size int) uint64 {
	var word [8]byte
	if at >= 0 && at+size <= len(s.data) {
		copy(word[:], s.data[at:at+size])
	}
	return binary.LittleEndian.Uint64(word[:])
}

// lastBefore returns the position of the last aligned number before end that is not padding.
func (s *search) lastBefore(end, size int) int {
	at := end&^(size-1) - size
	for at > end-maxPadding && s.number(at, size) == 0 {
		at -= size
	}
	return at
}

type tokenTable struct {
	tokens     [256]string
	start, end int // of the table and its index together
}

// tokenTables finds the table by its digits: a character that any name has is the token of its own code.
func (s *search) tokenTables() iter.Seq[*tokenTable] {
	digits := []byte("0\x001\x002\x003\x004\x005\x006\x007\x008\x009\x00")
	return func(yield func(*tokenTable) bool) {
		for zero := 0; s.steps.Spend(256 * 16); zero += len(digits) {
			next := bytes.Index(s.data[zero:], digits)
			if next < 0 {
				return
			}
			zero += next
			if table := s.tokenTableAround(zero); table != nil && !yield(table) {
				return
			}
		}
	}
}

func (s *search) tokenTableAround(zero int) *tokenTable {
	end := zero
	for range 256 - '0' {
		length := bytes.IndexByte(s.data[end:min(end+MaxName, len(s.data))], 0)
		if length < 0 {
			return nil
		}
		end += length + 1
	}
	// The index starts with its only zero.
	index := end + end%2
	for index < end+maxPadding && s.number(index+2, 2) == 0 {
		index += 2
	}
	t := &tokenTable{start: zero - int(s.number(index+2*'0', 2)), end: index + 2*256}
	at := t.start
	for i := range t.tokens {
		if at < 0 || at >= end || int(s.number(index+2*i, 2)) != at-t.start {
			return nil
		}
		t.tokens[i] = cursor.StringAt(s.data[:end], uint64(at))
		at += len(t.tokens[i]) + 1
	}
	return t
}

type markers struct {
	start, size int // the size of each is 8 before Linux 4.20
	count       int
}

// markers yields what could be the markers, nearest to the token table first: a zero, and then numbers that rise in plausible steps.
func (s *search) markers(end int) iter.Seq[markers] {
	const minCount = 3
	return func(yield func(markers) bool) {
		for at := end&^3 - 4; at >= 0 && s.steps.Spend(1); at -= 4 {
			if s.number(at, 4) != 0 {
				continue
			}
			for _, size := range [...]int{4, 8} {
				m := markers{at, size, 1}
				for at+(m.count+1)*size <= end {
					if step := s.marker(m, m.count) - s.marker(m, m.count-1); step < minBlock || step > maxBlock {
						break
					}
					m.count++
				}
				if m.count >= minCount && s.marker(m, 0) == 0 && !yield(m) {
					return
				}
			}
		}
	}
}

func (s *search) marker(m markers, i int) int { return int(s.number(m.start+i*m.size, m.size)) }

type names struct {
	start, countAt int
	count          uint32
}

// names finds the names that markers describe. They end where the markers start, and their count comes before them.
func (s *search) names(m markers) (names, bool) {
	// What follows the markers can pass for one more.
	earliest, latest := m.start-s.marker(m, m.count-1)-maxBlock-maxPadding, m.start-s.marker(m, m.count-2)
	for at := latest &^ 3; at >= max(earliest, 4) && s.steps.Spend(1); at -= 4 {
		if s.data[at] == 0 {
			continue
		}
		n := names{start: at, countAt: s.lastBefore(at, 4)}
		n.count = uint32(s.number(n.countAt, 4))
		if blocks := (int(n.count) + namesPerMarker - 1) / namesPerMarker; (blocks == m.count || blocks == m.count-1) && s.agree(n, m) {
			return n, true
		}
	}
	return names{}, false
}

func (s *search) agree(n names, m markers) bool {
	at := n.start
	for i := range int(n.count) {
		length, size := binary.Uvarint(s.data[at:m.start])
		if size <= 0 || length == 0 || length > MaxName || i%namesPerMarker == 0 && s.marker(m, i/namesPerMarker) != at-n.start || !s.steps.Spend(1) {
			return false
		}
		if at += size + int(length); at > m.start {
			return false
		}
	}
	return m.start-at < maxPadding
}

// encodings returns each way in which the addresses may lie around the other parts.
func (s *search) encodings(n names, indexEnd int) (all []encoding) {
	size := 4 * int(n.count)
	if indexEnd+size <= len(s.data) {
		offsets := s.data[indexEnd:]
		all = append(baseRelative(offsets, s.number((indexEnd+size+7)&^7, 8)), placeRelative(offsets, s.address+uint64(indexEnd)))
	}
	last := s.lastBefore(n.countAt, 8)
	if start := s.lastBefore(last, 4) + 4 - size; start >= 0 {
		all = append(all, baseRelative(s.data[start:], s.number(last, 8))...)
	}
	if start := last + 8 - 2*size; start >= 0 {
		all = append(all, absolute(s.data[start:]))
	}
	return all
}

// fits reports whether an encoding gives what every kernel has: rising addresses, and its code below its table.
func (s *search) fits(symbols []Symbol, address encoding, names int) bool {
	const maxDistance = 1 << 30
	first, last, table := indexOf(symbols, "_stext"), indexOf(symbols, "_etext"), s.address+uint64(names)
	if first < 0 || last < 0 || address(first) >= address(last) || address(last) > table || table-address(first) > maxDistance {
		return false
	}
	for i := 1; i < len(symbols); i++ {
		if address(i) < address(i-1) {
			return false
		}
	}
	return true
}
