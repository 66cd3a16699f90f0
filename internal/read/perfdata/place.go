package perfdata

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// batchSize is how many samples are placed together. Their raw stacks then stay in the processor's cache.
const batchSize = 1 << 14

// A placer turns raw stacks into the recording's, a batch at a time.
//
// perf empties every processor's buffer in each round, so when the round after next has finished, nothing older than a batch is still to come.
// A file without rounds is one batch, and so is one whose stacks are completed or unwound again at the end.
type placer struct {
	trustRounds bool
	rounds      int
	newest      uint64 // of the times in the current batch

	placed       int // the samples before this one are done
	closed       int // those from there to this one are the batch that waits
	closedRound  int
	closedNewest uint64
	closedRaw    intern.Lists[uint64]

	// A batch is placed beside the reading of the next. What follows is the placing's own, as are the recording's stacks and locations.
	beside   task.Beside
	dueRaw   intern.Lists[uint64]
	placings []placing // by raw stack
	stacks   []uint32
	batch    model.StackBatch
	recent   *[recentFrames]recentFrame
	unseen   []model.Location // what was not among the recent frames
	scenes   sceneTable
	standIns standIns
	sampled  map[model.ModuleID]bool

	frames    []frame
	locations []model.LocationID
}

// A placing is what a raw stack became in the last scene that had it.
type placing struct {
	scene uint32
	stack uint32 // index in the placer's stacks
}

// A recentFrame saves the search through mappings and locations for an address that comes again.
type recentFrame struct {
	address, context uint64
	location         model.LocationID
}

const (
	recentFrames = 1 << 13

	// provisional plus an index in unseen stands for a location until a run's are all added together.
	provisional model.LocationID = 1 << 31
)

func newPlacer(trustRounds bool) *placer {
	return &placer{trustRounds: trustRounds, closedRound: -2, recent: new([recentFrames]recentFrame), sampled: map[model.ModuleID]bool{}}
}

// placeEarlier starts placing the waiting batch if its time has come, and closes the current one.
func (r *reader) placeEarlier(ctx context.Context) {
	p := r.placer
	if r.Samples.Len()-p.closed < batchSize || p.rounds < p.closedRound+2 || !p.trustRounds {
		return
	}
	p.beside.Wait()
	if p.trustRounds = len(r.parts) == 1 && !r.usesRegisters() && r.stacks.waiting == nil && r.stacks.deferred == nil; !p.trustRounds {
		return
	}
	r.stacks.internQueued(&r.Samples)
	r.mapKernel()
	r.spaces.Advance(p.closedNewest)
	p.dueRaw.Reset()
	p.dueRaw, p.closedRaw, r.stacks.Lists = p.closedRaw, r.stacks.Lists, p.dueRaw
	runs := r.takeRuns(p.closed, &p.dueRaw)
	p.beside.Go(func() {
		for _, run := range runs {
			r.placeRun(ctx, run, &p.dueRaw)
		}
	})
	p.closed, p.closedRound, p.closedNewest, p.newest = r.Samples.Len(), p.rounds, p.newest, 0
}

func (r *reader) placeRest(ctx context.Context) error {
	p := r.placer
	for _, run := range r.takeRuns(p.closed, &p.closedRaw) {
		r.placeRun(ctx, run, &p.closedRaw)
	}
	runs := r.takeRuns(r.Samples.Len(), &r.stacks.Lists)
	for i, run := range runs {
		if err := task.Report(ctx, "Placing samples", int64(i), int64(len(runs))); err != nil {
			return err
		}
		r.placeRun(ctx, run, &r.stacks.Lists)
	}
	return nil
}

// takeRuns returns the samples before end that are not placed yet, and prepares for the table of their raw stacks.
func (r *reader) takeRuns(end int, raw *intern.Lists[uint64]) (runs [][]model.Sample) {
	p := r.placer
	p.placings, p.stacks = append(p.placings[:0], make([]placing, raw.Len())...), p.stacks[:0]
	r.prepareScenes()
	for ; p.placed < end; p.placed += len(runs[len(runs)-1]) {
		runs = append(runs, r.Samples.Run(p.placed, end))
	}
	return runs
}

func (r *reader) placeRun(ctx context.Context, samples []model.Sample, raw *intern.Lists[uint64]) {
	p := r.placer
	for rest := samples; len(rest) > 0; {
		at, count := p.scenes.common(rest)
		for i := range rest[:count] {
			last := &p.placings[rest[i].Stack]
			if last.scene != at.number {
				*last = placing{at.number, uint32(len(p.stacks) + p.batch.Len())}
				r.locate(ctx, raw.At(uint32(rest[i].Stack)), &at)
			}
			rest[i].Stack = model.StackID(last.stack)
		}
		rest = rest[count:]
	}
	r.addUnseen()
	p.stacks = r.Stacks.InternAll(p.stacks, &p.batch)
	for i := range samples {
		samples[i].Stack = model.StackID(p.stacks[samples[i].Stack])
	}
}

// locate adds a raw stack, as a scene shows it, to the batch.
func (r *reader) locate(ctx context.Context, raw []uint64, at *scene) {
	p := r.placer
	frames, linkRegister := unpack(p.frames[:0], raw)
	if linkRegister != 0 {
		frames = r.insertLeafCaller(ctx, frames, linkRegister, at.user)
	}
	locations := p.locations[:0]
	for _, f := range frames {
		owner := at.number
		if f.flags&model.InKernel != 0 {
			owner = at.kernelNumber
		}
		context := uint64(owner)<<8 | uint64(f.flags)
		recent := &p.recent[intern.Mix(context<<24, f.address)%recentFrames]
		if recent.address != f.address || recent.context != context {
			*recent = recentFrame{f.address, context, provisional + model.LocationID(len(p.unseen))}
			p.unseen = append(p.unseen, r.locationOf(f, at))
		}
		locations = append(locations, recent.location)
	}
	p.batch.Add(locations, model.End(raw[0]))
	p.frames, p.locations = frames, locations
}

func (r *reader) locationOf(f frame, at *scene) model.Location {
	stand := standIn{mapping: at.mappingOf(f)}
	if stand.mapping != 0 && f.flags&model.InKernel == 0 {
		stand = r.standInFor(at.pid, stand.mapping)
	}
	return model.Location{Address: f.address - stand.shift, Mapping: stand.mapping, Flags: f.flags &^ interrupted}
}

// addUnseen adds the locations that have only provisional ids, and replaces those.
func (r *reader) addUnseen() {
	p := r.placer
	ids := r.AddLocations(p.locations[:0], p.unseen)
	p.batch.Replace(provisional, ids)
	for i := range p.recent {
		if recent := &p.recent[i]; recent.location >= provisional {
			recent.location = ids[recent.location-provisional]
		}
	}
	p.locations, p.unseen = ids, p.unseen[:0]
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
