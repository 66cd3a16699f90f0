package source

import "context"

// A Range is a run of bytes.
type Range struct{ Offset, Size int64 }

// End returns the offset just past the range.
func (r Range) End() int64 { return r.Offset + r.Size }

// A Prefetcher is a Source that is unpacked as it is read, and faster if it knows what is coming.
type Prefetcher interface {
	Prefetch(ctx context.Context, ranges []Range)
}

// Prefetch announces ranges that are about to be read, in any order. A failure shows when they are.
func Prefetch(ctx context.Context, src Source, ranges ...Range) {
	if p, ok := src.(Prefetcher); ok {
		p.Prefetch(ctx, ranges)
	}
}

func (s slice) Prefetch(ctx context.Context, ranges []Range) {
	moved := make([]Range, len(ranges))
	for i, r := range ranges {
		r.Offset, r.Size = clip(s, r.Offset, r.Size)
		moved[i] = Range{s.start + r.Offset, r.Size}
	}
	Prefetch(ctx, s.whole, moved...)
}
