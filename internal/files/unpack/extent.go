package unpack

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/archive"
)

// An Input is a dropped file, from which streams may be unpacked.
type Input struct {
	name       string
	data       source.Source
	cache      *Cache
	extracting chan struct{}     // a mutex whose wait can be cancelled
	indexed    map[int64]*stream // those that are read on demand, by where they lie
	hasStreams bool
	removed    atomic.Bool
}

// Add returns a dropped file as an extent. The name is for progress and errors.
func (s *Cache) Add(name string, data source.Source) Extent {
	return Extent{input: &Input{name: name, data: data, cache: s, extracting: make(chan struct{}, 1), indexed: map[int64]*stream{}}, Size: data.Size()}
}

// Remove frees all that was unpacked from the dropped files that the extents lie in.
func (s *Cache) Remove(extents ...Extent) {
	hasStreams := false
	for _, e := range extents {
		e.input.removed.Store(true)
		hasStreams = hasStreams || e.input.hasStreams
	}
	if hasStreams {
		s.sweep()
	}
}

// A stream is the content of something compressed. Any part of it can be decoded again from its packed bytes,
// which may themselves lie in a stream.
type stream struct {
	input  *Input
	packed Extent
	codec  *archive.Codec
	blocks []source.Range // of its content, if it is read on demand

	// These change only while the dropped file is first scanned.
	known int64 // how much has been decoded; a whole number of chunks until the end
	end   error // nil if there may be more, io.EOF if it was whole, or else why it stopped
}

// within reports whether st is outer or is unpacked from it.
func (st *stream) within(outer *stream) bool {
	for st != nil && st != outer {
		st = st.packed.stream
	}
	return st != nil
}

// An Extent is a range of a dropped file, or of a stream that is unpacked from it.
type Extent struct {
	input  *Input
	stream *stream // nil for the dropped file itself
	offset int64
	Size   int64
}

// unknownSize stands for the size of a stream that has not been decoded to its end.
const unknownSize = 1 << 61

// Sized reports whether Size is known.
func (e Extent) Sized() bool { return e.end() < unknownSize }

// Packed reports whether the bytes have to be unpacked.
func (e Extent) Packed() bool { return e.stream != nil }

// SameLayer reports whether two extents are ranges of the same stream, or of the dropped file itself.
func (e Extent) SameLayer(other Extent) bool { return e.stream == other.stream }

func (e Extent) end() int64 { return e.offset + e.Size }

// Slice returns a part of the extent, clipped to it.
func (e Extent) Slice(offset, size int64) Extent {
	offset = min(offset, e.Size)
	e.offset, e.Size = e.offset+offset, min(size, e.Size-offset)
	return e
}

// Decoded returns the part of the extent that has been found to exist.
func (e Extent) Decoded() Extent {
	if e.stream == nil {
		return e
	}
	return e.Slice(0, max(0, e.stream.known-e.offset))
}

// Rest returns the part of the extent's stream that has not been decoded yet.
func (e Extent) Rest() Extent {
	e.offset, e.Size = e.stream.known, unknownSize-e.stream.known
	return e
}

// Stop ends the extent's stream where it is, for a reason, unless it has ended.
func (e Extent) Stop(reason error) {
	if e.stream.end == nil {
		e.stream.end = reason
	}
}

// Failure returns why the extent's stream stopped early, or nil.
func (e Extent) Failure() error {
	if e.stream == nil || errors.Is(e.stream.end, io.EOF) {
		return nil
	}
	if packed := e.stream.packed; errors.Is(e.stream.end, source.ErrCut) && packed.Decoded().Size < packed.Size && packed.Failure() != nil {
		return packed.Failure()
	}
	return e.stream.end
}
