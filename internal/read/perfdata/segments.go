package perfdata

import (
	"context"
	"runtime"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// Parsers are other workers that parse and unwind segments of a large file ahead of its reader.
// The reader takes their digests in the file's order, and only as far as they say what it would have found itself.
type Parsers struct {
	Count int
	// SegmentSize is for a file of call chains, whose digests are about half as large. Those of stack copies are tiny.
	SegmentSize, CopiesSegmentSize int64
	// For returns the way to have a file's segments parsed, or nil if they cannot read it.
	For func(file source.Source) ParseFunc
}

// A ParseFunc has some worker's Parser make a digest.
type ParseFunc func(context.Context, Segment) (source.ScratchFile, error)

// A Segment is the records that start in a range of a file.
type Segment struct {
	From, Until int64

	// For unwinding, it comes with what the reader knew when it was handed out.
	Mappings    []uint64                          // the records that changed any, as appendRecord writes them
	Objects     map[model.ModuleID]*object.Object // of the modules that stacks have passed through; nil if one has no file
	AddressBits uint8
}

type parsersKey struct{}

// WithParsers returns a context whose large recordings are parsed by these workers, and not by goroutines.
func WithParsers(ctx context.Context, p Parsers) context.Context {
	return context.WithValue(ctx, parsersKey{}, p)
}

// goroutineParsers use the other cores of this process.
func goroutineParsers() Parsers {
	count := min(task.Workers()-1, 3)
	return Parsers{Count: count, CopiesSegmentSize: 8 << 20, For: func(file source.Source) ParseFunc { return parseInGoroutines(file, count) }}
}

func parseInGoroutines(file source.Source, count int) ParseFunc {
	idle := make(chan *Parser, count)
	for range count {
		idle <- NewParser(file)
	}
	return func(ctx context.Context, s Segment) (source.ScratchFile, error) {
		parser := <-idle
		defer func() { idle <- parser }()
		digest, err := parser.Parse(ctx, s)
		return source.Held(slices.Clone(digest)), err
	}
}

const (
	minSegments = 4
	// maxFailures is how many digests in a row may be of little use, as they are where mappings change all the time.
	maxFailures     = 3
	maxMappingWords = 1 << 19
)

// A segmentQueue hands segments out, and takes their digests back in order. Its zero value hands out nothing.
type segmentQueue struct {
	Parsers
	parse    ParseFunc
	unwinds  bool
	mappings []uint64

	next, end int64 // the range that is neither handed out nor kept for the reader
	handed    int
	pending   []*pendingSegment
	failures  int
}

type pendingSegment struct {
	Segment
	digest source.ScratchFile // nil if it failed
	done   chan struct{}
}

// startSegments decides whether the file is large enough for other workers, and of a kind that they can parse.
func (r *reader) startSegments(ctx context.Context) {
	unwinds := slices.ContainsFunc(r.events.list, func(e *event) bool { return e.fields&fieldUserStack != 0 })
	parsers, given := ctx.Value(parsersKey{}).(Parsers)
	if unwinds {
		if !given { // without stack copies the placer, which has a core of its own, sets the pace
			parsers = goroutineParsers()
		}
		parsers.SegmentSize = parsers.CopiesSegmentSize
	} else {
		parsers.Count = min(parsers.Count, 1) // one parses faster than the reader places
	}
	p := r.file.parts[0]
	if parsers.Count == 0 || !r.file.divisible || p.end-p.start < minSegments*parsers.SegmentSize ||
		slices.ContainsFunc(r.events.list, (*event).dependsOnEarlierSamples) {
		return
	}
	// The reader keeps the start, where most recordings map their files.
	r.segments = segmentQueue{Parsers: parsers, parse: parsers.For(p.data), unwinds: unwinds, next: p.start + parsers.SegmentSize, end: p.end}
}

func (e *event) dependsOnEarlierSamples() bool {
	return e.fields&fieldTime == 0 || e.fields&(fieldRead|fieldRaw) != 0 || e.kind == tracepointEvent || e.countsSwitches()
}

// note is told of every record that is neither a sample nor the end of a round.
func (q *segmentQueue) note(rec *record) {
	if q.parse == nil {
		return
	}
	switch rec.kind {
	case recordAttr, recordFeature: // the workers know only what the header says
		q.parse = nil
	case recordMmap, recordMmap2, recordComm, recordFork, recordKsymbol, recordBuildID:
		if !q.unwinds {
			return
		}
		if q.mappings = appendRecord(q.mappings, rec); len(q.mappings) > maxMappingWords {
			q.parse = nil
		}
	}
}

// skipParsed takes the digests that go on from an offset. It returns the range that the reader must then parse itself.
func (r *reader) skipParsed(ctx context.Context, at, end int64) (from, until int64, _ error) {
	q := &r.segments
	for q.parse != nil && at < end {
		// Unwinding in another worker needs the modules that the reader has met.
		if first := r.file.parts[0].start; q.unwinds && at == first {
			return at, first + q.SegmentSize/4, nil
		}
		q.fill(ctx, &r.unwinder)
		if len(q.pending) == 0 {
			break
		}
		s := q.pending[0]
		if at < s.From {
			return at, s.From, nil
		}
		<-s.done
		q.pending = q.pending[1:]
		q.fill(ctx, &r.unwinder)
		var err error
		if at, err = r.replay(ctx, s, at); err != nil {
			return 0, 0, err
		}
		if q.failures++; at >= (s.From+s.Until)/2 {
			q.failures = 0
		} else if q.failures == maxFailures {
			q.parse = nil
		}
	}
	return at, end, nil
}

// fill gives each worker a segment.
func (q *segmentQueue) fill(ctx context.Context, u *unwinder) {
	for len(q.pending) < q.Count && q.next < q.end {
		s := &pendingSegment{Segment: Segment{From: q.next, Until: min(q.next+q.SegmentSize, q.end)}, done: make(chan struct{})}
		q.next = s.Until
		if q.handed++; q.unwinds {
			s.Mappings, s.Objects, s.AddressBits = slices.Clip(q.mappings), u.objects(), u.walker.AddressBits
			if q.handed%q.Count == 0 { // the reader has nothing to place yet, so it takes its turn
				q.next += q.SegmentSize
			}
		}
		q.pending = append(q.pending, s)
		go func(parse ParseFunc) {
			defer close(s.done)
			if digest, err := parse(ctx, s.Segment); err == nil {
				s.digest = digest
			}
		}(q.parse)
		runtime.Gosched() // in a browser, nothing else would start it
	}
}

// close waits for the segments that are still out.
func (q *segmentQueue) close() {
	for _, s := range q.pending {
		if <-s.done; s.digest != nil {
			s.digest.Close()
		}
	}
	*q = segmentQueue{}
}
