package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/archive"
)

// A stream is the content of something compressed. Any part of it can be decoded again from its packed bytes,
// which may themselves lie in a stream.
type stream struct {
	drop   *drop
	packed extent
	codec  *archive.Codec

	// These change only while the dropped file is first scanned.
	known int64 // how much has been decoded; a whole number of chunks until the end
	end   error // nil if there may be more, io.EOF if it was whole, or else why it stopped
}

// A pass reads through one dropped file, decoding whatever the store lacks. It is for one goroutine.
type pass struct {
	ctx     context.Context
	store   *store
	dropped source.Source
	readers map[*stream]*archive.Reader
	plans   map[*stream][]archive.Range

	allowed  int64 // how much more may be decoded for the first time
	tooLarge error
	gauge    gauge

	// err is a failure of the pass and not of the data: it was cancelled, or there is no scratch space.
	// Decoders and walkers may garble the errors of their input, so it is kept here.
	err error
}

// archiveBlock is how much is read at a time from a dropped archive: enough for many small members.
const archiveBlock = 512 << 10

func newPass(ctx context.Context, d *drop, dropped source.Source) *pass {
	return &pass{ctx: ctx, store: d.store, dropped: dropped, readers: map[*stream]*archive.Reader{}}
}

// hold pins the chunks of an extent, and returns how much of it exists.
func (p *pass) hold(e extent) (held []*chunk, size int64) {
	size = p.each(e, func(c *chunk) { held = append(held, c) })
	return held, size
}

// measure returns how much of an extent exists, decoding as far as its end if that has not been done.
func (p *pass) measure(e extent) int64 {
	if e.stream == nil {
		return e.size
	}
	if decoded := e.stream.known - e.offset; decoded < e.size {
		p.each(extent{e.stream, e.stream.known, e.size - decoded}, func(c *chunk) { p.store.unpin(idle, c) })
	}
	return max(0, min(e.size, e.stream.known-e.offset))
}

func (p *pass) each(e extent, take func(pinned *chunk)) (size int64) {
	if e.stream == nil || e.size == 0 {
		return e.size
	}
	unit := p.store.limits.chunk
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
func (p *pass) chunk(key chunkKey) *chunk {
	if c := p.store.pin(key); c != nil {
		return c
	}
	st, start := key.stream, key.index*p.store.limits.chunk
	for p.err == nil && (st.end == nil || start < st.known) {
		r := p.readers[st]
		if r == nil || r.Position() > start {
			p.closeReader(st)
			r = st.codec.Open(p.ctx, p.view(st.packed), p.plans[st])
			p.readers[st] = r
		}
		// The first time, nothing is skipped, so that every checksum is verified.
		r.SkipTo(min(start, st.known))
		c := p.decode(st, r)
		if c != nil && c.key == key {
			return c
		} else if c != nil {
			p.store.unpin(idle, c)
		}
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new([2 * mib]byte) }}

// decode returns the reader's next chunk, pinned.
func (p *pass) decode(st *stream, r *archive.Reader) *chunk {
	if p.err = task.Check(p.ctx); p.err != nil {
		return nil
	}
	buffer := buffers.Get().(*[2 * mib]byte)
	defer buffers.Put(buffer)
	at, unit := r.Position(), p.store.limits.chunk
	first := at >= st.known
	data := buffer[:unit]
	if !first {
		data = data[:min(unit, st.known-at)]
	}
	n, err := fill(r, data)
	if p.err = cmp.Or(p.ctx.Err(), p.err); p.err != nil {
		return nil
	}
	if first {
		st.known, st.end = at+int64(n), err
		if p.allowed -= int64(n); p.allowed < 0 && err == nil {
			st.end = p.tooLarge
		}
	} else if n < len(data) {
		p.err = fmt.Errorf("it no longer unpacks as it did, so it may have changed since it was added: %w", err)
		return nil
	}
	if n == 0 {
		return nil
	}
	key := chunkKey{st, at / unit}
	c := p.store.pin(key)
	if c == nil {
		c, p.err = p.store.put(key, data[:n])
	}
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

func (p *pass) closeReader(st *stream) {
	if r := p.readers[st]; r != nil {
		r.Close()
		delete(p.readers, st)
	}
}

func (p *pass) close() {
	for st := range p.readers {
		p.closeReader(st)
	}
}

// view returns an extent as a source for the length of the pass.
func (p *pass) view(e extent) source.Source {
	if e.stream == nil {
		return watchedView{source.Slice(p.dropped, e.offset, e.size), p, e}
	}
	return watchedView{streamView{e, p.store, p.pin}, p, e}
}

func (p *pass) pin(key chunkKey) (*chunk, error) {
	if c := p.chunk(key); c != nil {
		return c, nil
	}
	return nil, cmp.Or(p.err, io.EOF)
}

// A streamView reads an extent from the chunks that pin supplies.
type streamView struct {
	extent extent
	store  *store
	pin    func(chunkKey) (*chunk, error)
}

func (v streamView) Size() int64 { return v.extent.size }

func (v streamView) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("read at a negative offset")
	}
	rest, unit := v.extent.slice(offset, int64(len(p))), v.store.limits.chunk
	for rest.size > 0 {
		c, err := v.pin(chunkKey{rest.stream, rest.offset / unit})
		if err != nil {
			return n, err
		}
		size := min(rest.size, unit-rest.offset%unit)
		got, err := c.data.ReadAt(p[n:][:size], rest.offset%unit)
		v.store.unpin(idle, c)
		if n += got; int64(got) < size {
			return n, err
		}
		rest = rest.slice(size, rest.size)
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// A gauge measures progress by how far an archive has been read: its size is all that is known ahead.
type gauge struct {
	step    task.Step
	archive extent
	done    int64
}

func (p *pass) reached(st *stream, offset int64) {
	if g := &p.gauge; g.step.Action != "" && g.archive.stream == st {
		g.done = max(g.done, min(offset-g.archive.offset, g.archive.size))
		_ = task.Report(p.ctx, g.step, g.done, g.archive.size) // decoders and walkers notice a cancellation
	}
}

// A watchedView moves the gauge as decoders stream through it.
type watchedView struct {
	source.Source
	pass   *pass
	extent extent
}

func (v watchedView) Stream(offset, length int64) io.ReadCloser {
	// Opening a stream costs more than a read, and a short range is likely to be in the cache.
	if length < archiveBlock {
		return io.NopCloser(io.NewSectionReader(v.Source, offset, length))
	}
	return &watchedReader{source.Stream(v.Source, offset, length), v.pass, v.extent.stream, v.extent.offset + offset}
}

type watchedReader struct {
	io.ReadCloser
	pass   *pass
	stream *stream
	offset int64
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.offset += int64(n)
	r.pass.reached(r.stream, r.offset)
	return n, err
}
