package cfi

import (
	"sort"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

const (
	sframeMagic = 0xdee2

	sframeSorted        = 1
	sframeFieldRelative = 4 // a function's address counts from its own field, not from the section

	sframeARM64 = 2
	sframeAMD64 = 3

	sframeRepeats = 1 << 4 // the rows describe one of many like blocks, as in a PLT
	sframeSignal  = 1 << 7
)

// An SFrame is an .sframe section of version 1, 2 or 3. Its rows restore only the stack pointer, the frame pointer and the return address.
// It is safe for concurrent use.
type SFrame struct {
	functions, rows []byte
	address         uint64 // of the section
	functionsAt     uint64 // in the section
	entrySize       int

	version, flags        byte
	fixedFP, fixedReturn  int8 // offsets from the CFA that rows leave out, or 0
	sp, fp, returnAddress uint8
}

// NewSFrame returns nil unless the section is for x86-64 or little-endian arm64, and of a version that is known.
func NewSFrame(section Section) *SFrame {
	c := cursor.New(".sframe", section.Data, cursor.Little)
	magic := c.U16()
	s := &SFrame{address: section.Address, version: c.U8(), flags: c.U8()}
	switch c.U8() {
	case sframeAMD64:
		s.sp, s.fp, s.returnAddress = 7, 6, 16
	case sframeARM64:
		s.sp, s.fp, s.returnAddress = 31, 29, 30
	default:
		return nil
	}
	if magic != sframeMagic || s.version < 1 || s.version > 3 || s.flags&sframeSorted == 0 {
		return nil
	}
	s.entrySize, s.fixedFP, s.fixedReturn = [...]int{1: 17, 20, 16}[s.version], int8(c.U8()), int8(c.U8())
	extra, count := uint64(c.U8()), uint64(c.U32())
	c.Skip(4) // the number of rows
	rowsSize, functionsAt, rowsAt := uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
	body := uint64(c.Pos()) + extra
	s.functionsAt = body + functionsAt
	c.MoveTo(s.functionsAt)
	s.functions = c.Bytes(count * uint64(s.entrySize))
	c.MoveTo(body + rowsAt)
	if s.rows = c.Bytes(rowsSize); c.Err() != nil {
		return nil
	}
	return s
}

// function returns a function's address, and a cursor at the rest of its entry.
func (s *SFrame) function(i int) (start uint64, rest cursor.Cursor) {
	rest = cursor.New(".sframe", s.functions[i*s.entrySize:], cursor.Little)
	if start = s.address; s.flags&sframeFieldRelative != 0 {
		start += s.functionsAt + uint64(i*s.entrySize)
	}
	if s.version == 3 {
		start += rest.U64()
	} else {
		start += uint64(int32(rest.U32()))
	}
	return start, rest
}

// Find returns the row for a virtual address, and the start of the function that holds it. The table may be nil.
func (s *SFrame) Find(address uint64) (row Row, function uint64, err error) {
	if s == nil {
		return Row{}, 0, ErrNotCovered
	}
	next := sort.Search(len(s.functions)/s.entrySize, func(i int) bool {
		start, _ := s.function(i)
		return start > address
	})
	if next == 0 {
		return Row{}, 0, ErrNotCovered
	}
	function, entry := s.function(next - 1)
	offset, size := address-function, uint64(entry.U32())
	rows := cursor.New(".sframe", s.rows, cursor.Little)
	rows.MoveTo(uint64(entry.U32()))
	var count uint32
	var info, kind, blockSize byte
	switch s.version {
	case 1:
		count, info, blockSize = entry.U32(), entry.U8(), 16
	case 2:
		count, info, blockSize = entry.U32(), entry.U8(), entry.U8()
	default:
		count, info, kind, blockSize = uint32(rows.U16()), rows.U8(), rows.U8()&0x1f, rows.U8()
	}
	// The other kind of function, which realigns its stack or is a signal trampoline, has rows of another form.
	if offset >= size || kind != 0 || s.version == 3 && info&sframeSignal != 0 {
		return Row{}, 0, ErrNotCovered
	}
	if info&sframeRepeats != 0 {
		offset %= uint64(max(blockSize, 1))
	}
	row, err = s.rowAt(rows, min(count, maxFDE), 1<<(info&0xf), offset)
	return row, function, err
}

func (s *SFrame) rowAt(c cursor.Cursor, count uint32, startSize int, offset uint64) (Row, error) {
	var info byte
	var words cursor.Cursor
	found := false
	for ; count > 0 && c.Err() == nil && c.Uint(startSize) <= offset; count-- {
		info, found = c.U8(), true
		words = c.Sub(uint64(info>>1&0xf) << (info >> 5 & 3))
	}
	switch {
	case c.Err() != nil:
		return Row{}, c.Err()
	case !found:
		return Row{}, ErrNotCovered
	case words.Len() == 0: // the outermost frame
		return Row{ReturnAddress: Rule{Kind: Undefined}}, nil
	}
	size := 1 << (info >> 5 & 3)
	next := func() int32 { return int32(int64(words.Uint(size)) << (64 - 8*size) >> (64 - 8*size)) }
	saved := func(register uint8, fixed int8) Rule {
		switch {
		case fixed != 0:
			return Rule{Kind: AtCFA, Register: register, Offset: int32(fixed)}
		case words.Len() > 0:
			return Rule{Kind: AtCFA, Register: register, Offset: next()}
		}
		return Rule{Register: register}
	}
	row := Row{CFA: Rule{Kind: FromRegister, Base: s.fp, Offset: next()}}
	if info&1 != 0 {
		row.CFA.Base = s.sp
	}
	row.ReturnAddress = saved(s.returnAddress, s.fixedReturn)
	if fp := saved(s.fp, s.fixedFP); fp.Kind == AtCFA {
		row.Saved = []Rule{fp}
	}
	return row, words.Err()
}
