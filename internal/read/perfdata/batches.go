package perfdata

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// batchSize is the fewest samples that are placed together. Their raw stacks then stay in the processor's cache.
const batchSize = 1 << 14

// batches decides when samples can be placed.
//
// perf empties every processor's buffer in each round, so when the round after next has finished, nothing older than a batch is still to come.
// A file without rounds is one batch, and so is one whose stacks are completed or unwound again at the end.
type batches struct {
	trustRounds bool
	rounds      int
	newest      uint64 // of the times in the current batch

	placed       int // the samples before this one have gone to the placer
	closed       int // those from there to this one are the batch that waits
	closedRound  int
	closedNewest uint64

	closedRaw intern.Lists[uint64]
	spareRaw  chan intern.Lists[uint64]
	placing   task.Beside
}

func newBatches(trustRounds bool) batches {
	return batches{trustRounds: trustRounds, spareRaw: make(chan intern.Lists[uint64], task.Backlog)}
}

// finishRound starts placing the waiting batch if its time has come, and closes the current one.
func (r *reader) finishRound(ctx context.Context) {
	b := &r.batches
	if b.rounds++; r.Samples.Len()-b.closed < batchSize || b.closed > 0 && b.rounds < b.closedRound+2 || !b.trustRounds {
		return
	}
	if b.trustRounds = len(r.parts) == 1 && !r.usesRegisters() && r.stacks.waiting == nil && r.stacks.deferred == nil; !b.trustRounds {
		return
	}
	runs, raw, newest, p := r.takeRuns(b.closed), b.closedRaw, b.closedNewest, r.placer
	threads := r.threads.sampled
	b.closedRaw, r.stacks.Lists = r.stacks.Lists, intern.Lists[uint64]{}
	r.stacks.measured, r.stacks.bytes = 0, 0
	select {
	case r.stacks.Lists = <-b.spareRaw:
	default:
	}
	r.tables.Lock()
	r.mapKernel()
	r.tables.Unlock()
	b.placing.Go(func() {
		r.tables.Lock()
		r.spaces.Advance(newest)
		r.tables.Unlock()
		p.prepare(&raw, threads)
		for _, run := range runs {
			p.placeRun(ctx, run, &raw)
		}
		raw.Reset()
		select {
		case b.spareRaw <- raw:
		default:
		}
	})
	b.closed, b.closedRound, b.closedNewest, b.newest = r.Samples.Len(), b.rounds, b.newest, 0
}

func (r *reader) placeRest(ctx context.Context) error {
	b, p := &r.batches, r.placer
	p.prepare(&b.closedRaw, r.threads.sampled)
	for _, run := range r.takeRuns(b.closed) {
		p.placeRun(ctx, run, &b.closedRaw)
	}
	p.prepare(&r.stacks.Lists, r.threads.sampled)
	runs := r.takeRuns(r.Samples.Len())
	for i, run := range runs {
		if err := task.Report(ctx, task.Step{Action: finding.PlacingSamples}, int64(i), int64(len(runs))); err != nil {
			return err
		}
		p.placeRun(ctx, run, &r.stacks.Lists)
	}
	if p.overflowed {
		return errBomb
	}
	r.Stacks, r.Locations = p.made.Stacks, p.made.Locations
	return nil
}

// takeRuns returns the samples before end that have not gone to the placer.
func (r *reader) takeRuns(end int) (runs [][]model.Sample) {
	for b := &r.batches; b.placed < end; b.placed += len(runs[len(runs)-1]) {
		runs = append(runs, r.Samples.Run(b.placed, end))
	}
	return runs
}

// finishSamples turns each sample's thread and event into the recording's.
func (r *reader) finishSamples(ctx context.Context) error {
	r.threads.settle()
	var eventIndexes []uint16
	r.Events, eventIndexes = r.events.sampledEvents()
	r.Monotonic = r.events.list[0].flags&flagUseClock != 0 && r.events.list[0].clock == clockMonotonic
	earliest, latest := ^uint64(0), uint64(0)
	for _, chunk := range r.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return err
		}
		for i := range chunk {
			sample := &chunk[i]
			sample.Thread, sample.Event = r.threadAt(&r.threads.sampled[sample.Thread], sample.Time), eventIndexes[sample.Event]
			if !r.Timed {
				sample.Time = 0
			}
			earliest, latest = min(earliest, sample.Time), max(latest, sample.Time)
		}
	}
	if latest > earliest {
		r.Facts.Duration = int64(latest - earliest)
	}
	return nil
}
