package unpack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/archive"
)

// A Pass reads through one dropped file, decoding whatever the cache lacks. It is for one goroutine.
type Pass struct {
	ctx     context.Context
	cache   *Cache
	input   *Input
	dropped source.Source
	readers map[*stream]*archive.Reader
	plans   map[*stream][]archive.Range

	allowed  budget.Budget // how much more may be decoded for the first time
	tooLarge error
	gauge    gauge

	lastBlock int  // that browse has decoded
	ahead     bool // its reader decodes the following ones

	// Decoders and walkers may garble the errors of their input, so a failure of the pass itself is kept here.
	err error
}

const (
	// HeadBlock is how much is read at a time to identify a dropped file: its head, or an ELF file's section headers.
	HeadBlock = 64 << 10
	// archiveBlock is how much is read at a time from a dropped archive: enough for many small members.
	archiveBlock = 512 << 10
)

// NewPass starts on the dropped file that the extent lies in. Past allowed new bytes, streams end with tooLarge.
func (e Extent) NewPass(ctx context.Context, allowed int64, tooLarge error) *Pass {
	return &Pass{
		ctx: ctx, cache: e.input.cache, input: e.input, dropped: source.Cached(e.input.data, HeadBlock, 8),
		readers: map[*stream]*archive.Reader{}, allowed: budget.Budget(allowed), tooLarge: tooLarge,
	}
}

// ExpectMembers makes the pass read the dropped file in larger pieces.
func (p *Pass) ExpectMembers() { p.dropped = source.Cached(p.input.data, archiveBlock, 8) }

// Err returns a failure of the pass and not of the data: it was cancelled, or there is no scratch space.
func (p *Pass) Err() error { return p.err }

// Stream returns the content of a compressed extent. Nothing is decoded yet.
func (p *Pass) Stream(packed Extent, codec *archive.Codec) Extent {
	st := &stream{input: p.input, packed: packed, codec: codec}
	p.input.hasStreams = true
	if codec.Size > int64(p.allowed) {
		st.end = p.tooLarge
	}
	return Extent{input: p.input, stream: st, Size: min(cmp.Or(codec.Size, unknownSize), unknownSize)}
}

// Admit ends the stream of a packed extent at once if the pass may not decode that far.
func (p *Pass) Admit(e Extent) {
	if e.Sized() && e.end()-e.stream.known > int64(p.allowed) {
		e.Stop(p.tooLarge)
	}
}

// Held is the pinned content of a file, from when it is looked at until its worth is known.
type Held []*chunk

// Hold pins the chunks of an extent, and returns how much of it exists.
func (p *Pass) Hold(e Extent) (held Held, size int64) {
	size = p.each(e, func(c *chunk) { held = append(held, c) })
	return held, size
}

// Release unpins the content of a file of a size, to be kept at a rank.
func (p *Pass) Release(held Held, size int64, worth Rank) {
	if worth > Idle {
		p.cache.fit(size)
	}
	p.cache.unpin(worth, held...)
}

// Measure returns how much of an extent exists, decoding as far as its end if that has not been done.
func (p *Pass) Measure(e Extent) int64 {
	if e.stream != nil {
		p.each(e.Rest().Slice(0, max(0, e.end()-e.stream.known)), func(c *chunk) { p.cache.unpin(Idle, c) })
	}
	return e.Decoded().Size
}

func (p *Pass) each(e Extent, take func(pinned *chunk)) (size int64) {
	if e.stream == nil || e.Size == 0 {
		return e.Size
	}
	unit := p.cache.limits.Chunk
	for index := e.offset / unit; index*unit < e.end(); index++ {
		c := p.chunk(chunkKey{e.stream, index})
		if c == nil {
			break
		}
		size = max(0, min(e.end(), index*unit+c.data.Size())-e.offset)
		take(c)
	}
	return size
}

// chunk returns a pinned chunk, or nil if the stream ends before it or the pass has failed.
func (p *Pass) chunk(key chunkKey) *chunk {
	if c := p.cache.pin(key); c != nil {
		return c
	}
	st, start := key.stream, key.index*p.cache.limits.Chunk
	for p.err == nil && (st.end == nil || start < st.known) {
		r := p.readers[st]
		if r == nil || r.Position() > start {
			p.closeReader(st)
			r = st.codec.Open(p.ctx, p.View(st.packed), p.plans[st])
			p.readers[st] = r
		}
		// The first time, nothing is skipped, so that every checksum is verified.
		r.SkipTo(min(start, st.known))
		c := p.decode(st, r)
		if c != nil && c.key == key {
			return c
		} else if c != nil {
			p.cache.unpin(Idle, c)
		}
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new([MaxChunk]byte) }}

// decode returns the reader's next chunk, pinned.
func (p *Pass) decode(st *stream, r *archive.Reader) *chunk {
	if p.err = task.Check(p.ctx); p.err != nil {
		return nil
	}
	buffer := buffers.Get().(*[MaxChunk]byte)
	defer buffers.Put(buffer)
	at, unit := r.Position(), p.cache.limits.Chunk
	first := at >= st.known
	data := buffer[:unit]
	if !first {
		data = data[:min(unit, st.known-at)]
	}
	n, err := fill(r, data)
	if p.err = cmp.Or(p.ctx.Err(), p.err); p.err != nil {
		return nil
	}
	switch {
	case first:
		st.known, st.end = at+int64(n), err
		if !p.allowed.Spend(int64(n)) && err == nil {
			st.end = p.tooLarge
		}
	case n < len(data) && st.blocks != nil:
		p.err = err
		return nil
	case n < len(data):
		p.err = fmt.Errorf("it no longer unpacks as it did, so it may have changed since it was added: %w", err)
		return nil
	}
	if n == 0 {
		return nil
	}
	c, err := p.cache.put(chunkKey{st, at / unit}, data[:n])
	p.err = err
	return c
}

// fill is io.ReadFull without its translation of the reader's error.
func fill(r io.Reader, data []byte) (n int, err error) {
	for n < len(data) && err == nil {
		var more int
		more, err = r.Read(data[n:])
		n += more
	}
	return n, err
}

func (p *Pass) closeReader(st *stream) {
	if r := p.readers[st]; r != nil {
		r.Close()
		delete(p.readers, st)
	}
}

// Leave closes the decoder of the extent's stream.
func (p *Pass) Leave(e Extent) { p.closeReader(e.stream) }

// Close closes every decoder.
func (p *Pass) Close() {
	for st := range p.readers {
		p.closeReader(st)
	}
}

// View returns an extent as a source for the length of the pass.
func (p *Pass) View(e Extent) source.Source {
	if e.stream == nil {
		return watchedView{source.Slice(p.dropped, e.offset, e.Size), p, e}
	}
	return watchedView{streamView{e, p.cache, p.pin}, p, e}
}

func (p *Pass) pin(key chunkKey) (*chunk, error) {
	if key.stream.blocks != nil && p.plans[key.stream] == nil && p.err == nil {
		if c := p.cache.pin(key); c != nil {
			return c, nil
		}
		return p.browse(key)
	}
	if c := p.chunk(key); c != nil {
		return c, nil
	}
	return nil, cmp.Or(p.err, io.EOF)
}

// A streamView reads an extent from the chunks that pin supplies.
type streamView struct {
	extent Extent
	cache  *Cache
	pin    func(chunkKey) (*chunk, error)
}

func (v streamView) Size() int64 { return v.extent.Size }

func (v streamView) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("read at a negative offset")
	}
	rest, unit := v.extent.Slice(offset, int64(len(p))), v.cache.limits.Chunk
	for rest.Size > 0 {
		c, err := v.pin(chunkKey{rest.stream, rest.offset / unit})
		if err != nil {
			return n, err
		}
		size := min(rest.Size, unit-rest.offset%unit)
		got, err := c.data.ReadAt(p[n:][:size], rest.offset%unit)
		v.cache.unpin(Idle, c)
		if n += got; int64(got) < size {
			return n, err
		}
		rest = rest.Slice(size, rest.Size)
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// A gauge measures progress by how far an archive has been read: its size is all that is known ahead.
type gauge struct {
	step    task.Step
	archive Extent
	done    int64
}

// Follow reports progress through an archive as a step, until stop is called.
func (p *Pass) Follow(step task.Step, packed Extent) (stop func()) {
	outer := p.gauge
	p.gauge = gauge{step: step, archive: packed}
	p.Reached(packed)
	return func() { p.gauge = outer }
}

// Reached moves the progress to the start of an extent.
func (p *Pass) Reached(e Extent) { p.reached(e.stream, e.offset) }

func (p *Pass) reached(st *stream, offset int64) {
	if g := &p.gauge; g.step.Action != "" && g.archive.stream == st {
		g.done = max(g.done, min(offset-g.archive.offset, g.archive.Size))
		_ = task.Report(p.ctx, g.step, g.done, g.archive.Size) // decoders and walkers notice a cancellation
	}
}

// A watchedView moves the gauge as decoders stream through it.
type watchedView struct {
	source.Source
	pass   *Pass
	extent Extent
}

func (v watchedView) Stream(offset, length int64) io.ReadCloser {
	// Opening a stream costs more than a read, and a short range is likely to be in the cache.
	if length < archiveBlock {
		return io.NopCloser(io.NewSectionReader(v.Source, offset, length))
	}
	return &watchedReader{source.Stream(v.Source, offset, length), v.pass, v.extent.stream, v.extent.offset + offset}
}

func (v watchedView) Prefetch(ctx context.Context, ranges []source.Range) {
	source.Prefetch(ctx, v.Source, ranges...)
}

type watchedReader struct {
	io.ReadCloser
	pass   *Pass
	stream *stream
	offset int64
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.offset += int64(n)
	r.pass.reached(r.stream, r.offset)
	return n, err
}
