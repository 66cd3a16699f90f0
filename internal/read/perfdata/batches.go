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
	samples *sampleTable
	placer  *placer

	trustRounds bool
	rounds      int

	placed       int // the samples before this one have gone to the placer
	closed       int // those from there to this one are the batch that waits
	closedRound  int
	closedNewest uint64

	closedRaw intern.Lists[uint64]
	spareRaw  chan intern.Lists[uint64]
	placing   task.Background
}

func newBatches(samples *sampleTable, placer *placer, trustRounds bool) batches {
	return batches{samples: samples, placer: placer, trustRounds: trustRounds, spareRaw: make(chan intern.Lists[uint64], task.Backlog)}
}

// finishRound starts placing the waiting batch if its time has come, and closes the current one.
func (b *batches) finishRound(ctx context.Context, files int) {
	stacks, count := &b.samples.stacks, b.samples.recording.Samples.Len()
	if b.rounds++; count-b.closed < batchSize || b.closed > 0 && b.rounds < b.closedRound+2 || !b.trustRounds {
		return
	}
	if b.trustRounds = files == 1 && !b.samples.events.useRegisters() && stacks.waiting == nil && stacks.deferred == nil; !b.trustRounds {
		return
	}
	runs, raw, newest, p := b.takeRuns(b.closed), b.closedRaw, b.closedNewest, b.placer
	threads := b.samples.threads.sampled
	b.closedRaw, stacks.Lists = stacks.Lists, intern.Lists[uint64]{}
	stacks.measured, stacks.bytes = 0, 0
	select {
	case stacks.Lists = <-b.spareRaw:
	default:
	}
	p.mappings.Lock()
	p.mappings.mapKernel()
	p.mappings.Unlock()
	b.placing.Go(func() {
		p.mappings.Lock()
		p.mappings.spaces.Advance(newest)
		p.mappings.Unlock()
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
	b.closed, b.closedRound, b.closedNewest, b.samples.newest = count, b.rounds, b.samples.newest, 0
}

func (b *batches) placeRest(ctx context.Context) error {
	p, recording, stacks := b.placer, b.samples.recording, &b.samples.stacks
	p.prepare(&b.closedRaw, b.samples.threads.sampled)
	for _, run := range b.takeRuns(b.closed) {
		p.placeRun(ctx, run, &b.closedRaw)
	}
	p.prepare(&stacks.Lists, b.samples.threads.sampled)
	runs := b.takeRuns(recording.Samples.Len())
	for i, run := range runs {
		if err := task.Report(ctx, task.Step{Action: finding.PlacingSamples}, int64(i), int64(len(runs))); err != nil {
			return err
		}
		p.placeRun(ctx, run, &stacks.Lists)
	}
	if p.kept.Overdrawn() {
		return errBomb
	}
	recording.Stacks, recording.Locations = p.made.Stacks, p.made.Locations
	return nil
}

// takeRuns returns the samples before end that have not gone to the placer.
func (b *batches) takeRuns(end int) (runs [][]model.Sample) {
	for ; b.placed < end; b.placed += len(runs[len(runs)-1]) {
		runs = append(runs, b.samples.recording.Samples.Run(b.placed, end))
	}
	return runs
}

// placedTooSoon reports whether the file must be read again: a record came later than its round allows,
// or a pipe brought an event with registers, for which all samples must still be raw at the end.
func (b *batches) placedTooSoon() bool {
	mappings := b.placer.mappings
	mappings.Lock()
	defer mappings.Unlock()
	return b.placed > 0 && mappings.spaces.Revised() || b.closed > 0 && b.samples.events.useRegisters()
}
