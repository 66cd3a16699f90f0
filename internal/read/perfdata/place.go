package perfdata

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/addrspace"
)

type process = *addrspace.Process

// batchSize is how many samples are placed together. Their raw stacks then stay in the processor's cache.
const batchSize = 1 << 14

// A placer turns raw stacks into the recording's, a batch at a time.
//
// perf empties every processor's buffer in each round, so when the round after next has finished, nothing older than a batch is still to come.
// A file without rounds is one batch, and so is one whose stacks are completed or unwound again at the end.
type placer struct {
	trustRounds bool
	rounds      int

	placed      int // the samples before this one are done
	closed      int // those from there to this one are the batch that waits
	closedRound int
	closedRaw   intern.Lists[uint64]

	seen     intern.Pairs // from a raw stack in its scene to the placed stack
	standIns standIns
	sampled  map[model.ModuleID]bool

	kernelImages, kernelCode process
	frames                   []model.Location
	locations                []model.LocationID
}

func newPlacer(trustRounds bool) placer {
	return placer{trustRounds: trustRounds, closedRound: -2, sampled: map[model.ModuleID]bool{}}
}

// placeEarlier places the waiting batch if its time has come, and closes the current one.
func (r *reader) placeEarlier(ctx context.Context) {
	p := &r.placer
	if r.Samples.Len()-p.closed < batchSize || p.rounds < max(p.closedRound+2, 1) || !p.trustRounds {
		return
	}
	if p.trustRounds = len(r.parts) == 1 && !r.usesRegisters() && r.stacks.waiting == nil && r.stacks.deferred == nil; !p.trustRounds {
		return
	}
	var newest uint64
	for i := p.placed; i < p.closed; i++ {
		newest = max(newest, r.Samples.At(i).Time)
	}
	r.mapKernel()
	r.spaces.Advance(newest)
	r.placeBatch(ctx, p.closed, &p.closedRaw)
	p.closedRaw.Reset()
	p.closedRaw, r.stacks.Lists = r.stacks.Lists, p.closedRaw
	p.closed, p.closedRound = r.Samples.Len(), p.rounds
}

func (r *reader) placeRest(ctx context.Context) error {
	r.placeBatch(ctx, r.placer.closed, &r.placer.closedRaw)
	for total := r.Samples.Len(); r.placer.placed < total; {
		if err := task.Report(ctx, "Placing samples", int64(r.placer.placed), int64(total)); err != nil {
			return err
		}
		r.placeBatch(ctx, min(r.placer.placed+batchSize, total), &r.stacks.Lists)
	}
	return nil
}

func (r *reader) placeBatch(ctx context.Context, end int, raw *intern.Lists[uint64]) {
	p := &r.placer
	p.seen.Reset()
	var stacks []model.StackID
	for ; p.placed < end; p.placed++ {
		sample := r.Samples.At(p.placed)
		at, pid := r.sceneOf(sample), r.threads.sampled[sample.Thread].pid
		version := intern.Mix(at.user.Version, 0) + at.kernelCode.Version
		number, isNew := p.seen.Intern(version, uint64(uint32(pid))<<32|uint64(sample.Stack), uint32(len(stacks)))
		if isNew {
			stacks = append(stacks, r.placeStack(ctx, raw.At(uint32(sample.Stack)), at, pid))
		}
		sample.Stack = stacks[number]
	}
}

func (r *reader) placeStack(ctx context.Context, raw []uint64, at scene, pid int32) model.StackID {
	p := &r.placer
	var linkRegister uint64
	if p.frames, linkRegister = at.place(p.frames[:0], raw); linkRegister != 0 {
		p.frames = r.insertLeafCaller(ctx, p.frames, linkRegister, at.user)
	}
	p.locations = p.locations[:0]
	var mapping model.MappingID
	var stand standIn
	for _, frame := range p.frames {
		if frame.Mapping != mapping {
			if mapping, stand = frame.Mapping, (standIn{mapping: frame.Mapping}); mapping != 0 && frame.Flags&model.InKernel == 0 {
				stand = r.standInFor(pid, mapping)
			}
		}
		p.locations = append(p.locations, r.AddLocation(frame.Address-stand.shift, stand.mapping, frame.Flags))
	}
	return r.Stacks.Intern(p.locations, model.End(raw[0]))
}

// A scene is all the mappings that one sample saw.
type scene struct{ user, kernelImages, kernelCode addrspace.Space }

func (r *reader) sceneOf(sample *model.Sample) scene {
	p := &r.placer
	if p.kernelImages == nil {
		p.kernelImages, p.kernelCode = r.spaces.Process(kernelImages), r.spaces.Process(kernelCode)
	}
	return scene{r.threads.sampled[sample.Thread].process.At(sample.Time), p.kernelImages.At(0), p.kernelCode.At(sample.Time)}
}

// place appends a raw stack's frames, each tied to its mapping. If the stack has a link register, it returns that too.
func (at scene) place(frames []model.Location, raw []uint64) (_ []model.Location, linkRegister uint64) {
	var mode uint64
	var returns model.Flags // the first address of each mode is exact, and the rest are return addresses
	for i := 1; i < len(raw); i++ {
		frame := model.Location{Address: raw[i], Flags: returns}
		switch {
		case raw[i] == markFlagged:
			frame = model.Location{Address: raw[i+1], Flags: model.Flags(raw[i+2])}
			i += 2
		case raw[i] == markLinkRegister:
			return frames, raw[i+1]
		case raw[i] >= lowestMark:
			mode, returns = raw[i], 0
			continue
		}
		address := frame.Lookup()
		switch {
		case mode == markKernel:
			frame.Flags |= model.InKernel
			if frame.Mapping = at.kernelCode.Find(address); frame.Mapping == 0 {
				frame.Mapping = at.kernelImages.Find(address)
			}
		case mode != markUser:
			frame.Flags |= model.Foreign
		case returns == 0 && raw[1] == markKernel:
			frame.Mapping = at.user.FindInterrupted(address)
		default:
			frame.Mapping = at.user.Find(address)
		}
		frames, returns = append(frames, frame), model.Return
	}
	return frames, 0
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
