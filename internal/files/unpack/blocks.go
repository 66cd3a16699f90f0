package unpack

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sort"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/archive"
)

// Blocks is Stream for an xz file of several blocks, each with a check of its own. Those are then decoded only when
// they are read, and not all first. It fails for any other data.
func (p *Pass) Blocks(packed Extent, codec *archive.Codec) (Extent, bool) {
	if packed.Packed() {
		return Extent{}, false
	}
	st := p.input.indexed[packed.offset] // a second scan finds what the first has decoded
	if st == nil {
		blocks := codec.Blocks(p.View(packed))
		if blocks == nil {
			return Extent{}, false
		}
		st = &stream{input: p.input, packed: packed, codec: codec, blocks: blocks, known: blocks[len(blocks)-1].End(), end: io.EOF}
	}
	if st.known > int64(p.allowed) {
		return Extent{}, false
	}
	p.allowed.Spend(st.known)
	p.input.indexed[packed.offset], p.input.hasStreams = st, true
	return Extent{input: p.input, stream: st, Size: st.known}, true
}

// OnDemand reports whether the extent's bytes are decoded only as they are read.
func (e Extent) OnDemand() bool { return e.stream != nil && e.stream.blocks != nil }

// maxWholeChunks is the size of the largest file that is extracted whole although it could be read on demand.
const maxWholeChunks = 32

func (e Extent) isReadInParts() bool {
	return e.OnDemand() && e.Size > maxWholeChunks*e.input.cache.limits.Chunk
}

// Keep raises what is at hand of an extent to a rank.
func (p *Pass) Keep(e Extent, worth Rank) {
	unit := p.cache.limits.Chunk
	for index := e.offset / unit; worth > Idle && index*unit < e.end(); index++ {
		if c := p.cache.pin(chunkKey{e.stream, index}); c != nil {
			p.cache.unpin(worth, c)
		}
	}
}

func (st *stream) blockAt(offset int64) int {
	return sort.Search(len(st.blocks)-1, func(i int) bool { return st.blocks[i].End() > offset })
}

// blockAround returns the block that holds a chunk, without the chunks at its ends that it shares with other blocks.
func (st *stream) blockAround(index int64) Extent {
	unit := st.input.cache.limits.Chunk
	block := st.blocks[st.blockAt(index*unit)]
	start, end := min((block.Offset+unit-1)/unit, index)*unit, max(block.End()/unit, index+1)*unit
	if block.End() == st.known {
		end = st.known
	}
	return Extent{st.input, st, start, min(end, st.known) - start}
}

// withLeads returns the ranges of an extent, each begun at the start of its block: that part is decoded anyway.
func (e Extent) withLeads(ranges []source.Range) (parts []Extent) {
	for _, r := range ranges {
		if part := e.Slice(r.Offset, r.Size); part.Size > 0 {
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, func(a, b Extent) int { return cmp.Compare(a.offset, b.offset) })
	cache, unit, done := e.input.cache, e.input.cache.limits.Chunk, int64(0)
	for i, part := range parts {
		start := max(part.offset, min(done, part.end()))
		if !cache.has(chunkKey{e.stream, start / unit}) {
			start = min(max(e.stream.blockAround(start/unit).offset, done), start)
		}
		parts[i].offset, parts[i].Size, done = start, part.end()-start, max(done, part.end())
	}
	return parts
}

// Prefetch decodes the blocks of the ranges side by side, each only as far as it is needed.
func (v streamView) Prefetch(ctx context.Context, ranges []source.Range) {
	if v.extent.OnDemand() {
		_ = v.cache.extract(ctx, v.extent.withLeads(ranges), Needed) // a failure shows when they are read
	}
}

// browse returns a chunk of a stream that is read on demand, pinned, and keeps the rest of its block at hand.
// Once the reads move on from block to block, the next ones are decoded ahead.
func (p *Pass) browse(key chunkKey) (*chunk, error) {
	const maxStride = 2
	st, unit := key.stream, p.cache.limits.Chunk
	block, number := st.blockAround(key.index), st.blockAt(key.index*unit)
	if key.index == 0 { // it holds the first member's header, which may lead far away
		block.Size = min(block.Size, unit)
	}
	follows := number > p.lastBlock && number <= p.lastBlock+maxStride && p.readers[st] != nil
	if r := p.readers[st]; !follows || !p.ahead || r.Position() > block.offset {
		p.closeReader(st)
		plan := []source.Range{{Offset: block.offset, Size: block.Size}}
		if p.ahead = follows; follows {
			plan = nil
		}
		p.readers[st] = st.codec.Open(p.ctx, p.View(st.packed), plan)
	}
	p.lastBlock = number

	var found *chunk
	r := p.readers[st]
	r.SkipTo(block.offset)
	for r.Position() < block.end() {
		c, err := p.decodeKnown(st, r)
		switch {
		case err != nil && found != nil:
			return found, nil
		case err != nil:
			p.closeReader(st)
			return nil, err
		case c.key == key:
			found = c
		default:
			p.cache.unpin(Idle, c)
		}
	}
	return found, nil
}

func (p *Pass) decodeKnown(st *stream, r *archive.Reader) (*chunk, error) {
	buffer := buffers.Get().(*[MaxChunk]byte)
	defer buffers.Put(buffer)
	at, unit := r.Position(), p.cache.limits.Chunk
	data := buffer[:min(unit, st.known-at)]
	if n, err := fill(r, data); n < len(data) {
		p.err = cmp.Or(p.err, p.ctx.Err())
		return nil, cmp.Or(p.err, err)
	}
	c, err := p.cache.put(chunkKey{st, at / unit}, data)
	p.err = cmp.Or(p.err, err)
	return c, err
}
