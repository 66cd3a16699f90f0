package elfcore

import (
	"cmp"
	"io"
	"math"
	"slices"
	"sort"

	"github.com/symdrop/symdrop/internal/base/source"
)

// Cache returns a view of a dump for small scattered reads. It holds 4 MiB, however large the dump is.
func Cache(src source.Source) source.Source { return source.Cached(src, 64<<10, 64) }

// An Extent says that Size bytes from Start on are stored at Offset.
type Extent struct{ Start, Size, Offset uint64 }

// Pieces is a range of addresses of which some are stored in another source. It is itself a source.
type Pieces struct {
	stored  io.ReaderAt
	extents []Extent // in order, and none inside another
}

// NewPieces makes a source of extents. Where they overlap they must hold the same bytes.
func NewPieces(stored io.ReaderAt, extents []Extent) *Pieces {
	slices.SortFunc(extents, func(a, b Extent) int { return cmp.Compare(a.Start, b.Start) })
	p := &Pieces{stored: stored}
	for _, e := range extents {
		if e.Size > 0 && max(e.Start, e.Size, e.Offset) < math.MaxInt64/2 && int64(e.Start+e.Size) > p.Size() {
			p.extents = append(p.extents, e)
		}
	}
	return p
}

// Size returns where the last extent ends.
func (p *Pieces) Size() int64 {
	if len(p.extents) == 0 {
		return 0
	}
	last := p.extents[len(p.extents)-1]
	return int64(last.Start + last.Size)
}

// ReadAt implements io.ReaderAt. It fails with ErrAbsent at a gap.
func (p *Pieces) ReadAt(buffer []byte, offset int64) (int, error) {
	for n := 0; n < len(buffer); {
		at := uint64(offset) + uint64(n)
		i := sort.Search(len(p.extents), func(i int) bool { return p.extents[i].Start > at }) - 1
		if i < 0 || at-p.extents[i].Start >= p.extents[i].Size {
			return n, ErrAbsent
		}
		e := p.extents[i]
		part := buffer[n:][:min(uint64(len(buffer)-n), e.Start+e.Size-at)]
		read, err := p.stored.ReadAt(part, int64(e.Offset+at-e.Start))
		if n += read; read < len(part) {
			return n, err
		}
	}
	return len(buffer), nil
}
