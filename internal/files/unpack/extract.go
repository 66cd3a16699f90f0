package unpack

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/archive"
	"github.com/symdrop/symdrop/internal/finding"
)

// Open returns the extent's bytes, extracting again those that are not at hand.
// The source stays readable until the dropped file is removed.
func (e Extent) Open(ctx context.Context) (source.Source, error) {
	data, cache := e.input.data, e.input.cache
	switch {
	case e.stream != nil:
	case e.Size == data.Size():
		return data, nil
	default:
		return source.Slice(data, e.offset, e.Size), nil
	}
	if err := cache.Prepare(ctx, []Extent{e}, Needed); err != nil {
		return nil, err
	}
	later := context.WithoutCancel(ctx)
	return streamView{e, cache, func(key chunkKey) (*chunk, error) {
		for {
			if c := cache.pin(key); c != nil {
				return c, nil
			}
			missing, worth := e, stuck
			if e.OnDemand() {
				missing, worth = e.stream.blockAround(key.index), Needed
			}
			if err := cache.extract(later, []Extent{missing}, worth); err != nil {
				return nil, err
			}
		}
	}}, nil
}

// Prepare extracts what is not at hand of the extents, and raises them to a rank. Those of one dropped file must come
// together and in the order of their bytes, and then take one pass. If one fails, the others are still extracted.
// A large extent that can be read on demand is left to that.
func (s *Cache) Prepare(ctx context.Context, extents []Extent, to Rank) error {
	return s.extract(ctx, slices.DeleteFunc(slices.Clone(extents), Extent.isReadInParts), to)
}

func (s *Cache) extract(ctx context.Context, extents []Extent, to Rank) error {
	// What is at hand is pinned first, so that extracting the rest cannot evict it.
	held := map[chunkKey]*chunk{}
	defer func() {
		var cost int64
		for _, c := range held {
			cost += c.cost
		}
		s.fit(cost)
		for _, c := range held {
			s.unpin(to, c)
		}
	}()
	var jobs []extraction
	planned := map[chunkKey]bool{}
	for _, e := range extents {
		for index := e.offset / s.limits.Chunk; e.stream != nil && e.Size > 0 && index*s.limits.Chunk < e.end(); index++ {
			key := chunkKey{e.stream, index}
			if held[key] != nil || planned[key] {
				continue
			}
			if c := s.pin(key); c != nil {
				held[key] = c
				continue
			}
			if len(jobs) == 0 || jobs[len(jobs)-1].input != e.input {
				jobs = append(jobs, extraction{input: e.input})
			}
			job := &jobs[len(jobs)-1]
			job.chunks, planned[key] = append(job.chunks, key), true
		}
	}

	var first error
	for _, job := range jobs {
		if err := job.run(ctx, held); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil && first == nil {
			first = fmt.Errorf("extracting from %s: %w", job.input.name, err)
		}
	}
	return first
}

// An extraction is the chunks that are missing from one dropped file, in the order in which they come.
type extraction struct {
	input  *Input
	chunks []chunkKey
}

func (x extraction) run(ctx context.Context, held map[chunkKey]*chunk) error {
	in := x.input
	select {
	case in.extracting <- struct{}{}:
		defer func() { <-in.extracting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if in.removed.Load() {
		return ErrRemoved
	}
	p := Extent{input: in}.NewPass(ctx, 0, nil)
	defer p.Close()
	p.ExpectMembers()
	p.plans = map[*stream][]archive.Range{}
	unit := in.cache.limits.Chunk
	for _, key := range x.chunks {
		p.plans[key.stream] = append(p.plans[key.stream], archive.Range{Offset: key.index * unit, Size: unit})
	}
	step := task.Step{Action: finding.Extracting, File: in.name}
	for i, key := range x.chunks {
		if err := task.Report(ctx, step, int64(i), int64(len(x.chunks))); err != nil {
			return err
		}
		c := p.chunk(key)
		if c == nil {
			return cmp.Or(p.err, source.ErrCut)
		}
		held[key] = c
		if i+1 < len(x.chunks) {
			// Close the decoders of the streams that the pass has left behind.
			for st := key.stream; st != nil && !x.chunks[i+1].stream.within(st); st = st.packed.stream {
				p.closeReader(st)
			}
		}
	}
	return nil
}
