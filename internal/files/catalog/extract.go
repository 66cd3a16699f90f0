package catalog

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

// Open returns the file's content, unpacked; for an archive, the archive as it is. A member that is not at hand is
// extracted again. The source stays readable until the dropped file is removed.
func (f *File) Open(ctx context.Context) (source.Source, error) {
	d := f.drop
	switch {
	case f.content.stream != nil:
	case f.content.size == d.data.Size():
		return d.data, nil
	default:
		return source.Slice(d.data, f.content.offset, f.content.size), nil
	}
	if err := d.store.prepare(ctx, []*File{f}, needed); err != nil {
		return nil, err
	}
	later := context.WithoutCancel(ctx)
	return streamView{f.content, d.store, func(key chunkKey) (*chunk, error) {
		for {
			if c := d.store.pin(key); c != nil {
				return c, nil
			}
			if err := d.store.prepare(later, []*File{f}, stuck); err != nil {
				return nil, err
			}
		}
	}}, nil
}

// Prepare extracts those of the files that are not at hand, in one pass for each dropped file.
// Opening them one by one might decode an archive once for each. If one fails, the others are still extracted.
func (c *Catalog) Prepare(ctx context.Context, files []*File) error {
	return c.store.prepare(ctx, files, needed)
}

func (s *store) prepare(ctx context.Context, files []*File, to rank) error {
	files = slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return f.content.stream == nil || f.Size == 0 })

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
	slices.SortFunc(files, func(a, b *File) int {
		return cmp.Or(cmp.Compare(a.drop.name, b.drop.name), cmp.Compare(a.serial, b.serial))
	})
	var jobs []extraction
	planned := map[chunkKey]bool{}
	for _, f := range files {
		for index := f.content.offset / s.limits.chunk; index*s.limits.chunk < f.content.end(); index++ {
			key := chunkKey{f.content.stream, index}
			if held[key] != nil || planned[key] {
				continue
			}
			if c := s.pin(key); c != nil {
				held[key] = c
				continue
			}
			if len(jobs) == 0 || jobs[len(jobs)-1].drop != f.drop {
				jobs = append(jobs, extraction{drop: f.drop})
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
			first = fmt.Errorf("extracting from %s: %w", job.drop.name, err)
		}
	}
	return first
}

// An extraction is the chunks that are missing from one dropped file, in the order in which they come.
type extraction struct {
	drop   *drop
	chunks []chunkKey
}

func (x extraction) run(ctx context.Context, held map[chunkKey]*chunk) error {
	d := x.drop
	if err := d.extracting.lock(ctx); err != nil {
		return err
	}
	defer d.extracting.unlock()
	if d.removed.Load() {
		return errRemoved
	}
	p := newPass(ctx, d, source.Cached(d.data, archiveBlock, 4))
	defer p.close()
	p.plans = map[*stream][]archive.Range{}
	unit := d.store.limits.chunk
	for _, key := range x.chunks {
		p.plans[key.stream] = append(p.plans[key.stream], archive.Range{Offset: key.index * unit, Size: unit})
	}
	step := task.Step{Action: finding.Extracting, File: d.name}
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

// within reports whether st is outer or is unpacked from it.
func (st *stream) within(outer *stream) bool {
	for st != nil && st != outer {
		st = st.packed.stream
	}
	return st != nil
}

// A turn is a mutex whose wait can be cancelled.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) lock(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) unlock() { <-t }
