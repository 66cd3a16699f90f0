package perfdata

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
)

// A placer turns raw stacks into the recording's. It may run beside the reader, so it shares next to nothing with it:
// memory that two cores write is slow, even where they write different words.
type placer struct {
	reader *reader
	made   *model.Builder // holds the stacks and locations until all are placed

	placings []placing // by raw stack
	stacks   []uint32
	batch    model.StackBatch
	recent   [recentFrames]recentFrame
	unseen   []model.Location // what was not among the recent frames, and has a provisional id
	scenes   sceneTable
	standIns standIns
	sampled  map[model.ModuleID]bool

	allowance  int64
	frameCount int64 // in the stacks that were made, and in the batch
	overflowed bool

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

const recentFrames = 1 << 13

func newPlacer(r *reader) *placer {
	return &placer{
		reader: r, made: model.NewBuilder(r.Format, r.Kind), sampled: map[model.ModuleID]bool{},
		scenes: sceneTable{kernelImages: r.spaces.Process(kernelImages), kernelCode: r.spaces.Process(kernelCode)},
	}
}

// prepare is called before the samples of another table of raw stacks.
func (p *placer) prepare(raw *intern.Lists[uint64], threads []sampledThread) {
	p.scenes.threads = threads
	p.placings, p.stacks = append(p.placings[:0], make([]placing, raw.Len())...), p.stacks[:0]
}

func (p *placer) placeRun(ctx context.Context, samples []model.Sample, raw *intern.Lists[uint64]) {
	if p.overflowed {
		return
	}
	frameCount, known := p.frameCount, p.made.Stacks.Len()
	for rest := samples; len(rest) > 0; {
		at, count := p.scenes.common(rest)
		for i := range rest[:count] {
			last := &p.placings[rest[i].Stack]
			if last.scene != at.number {
				if p.overflows() {
					p.overflowed = true
					return
				}
				*last = placing{at.number, uint32(len(p.stacks) + p.batch.Len())}
				p.locate(ctx, raw.At(uint32(rest[i].Stack)), &at)
			}
			rest[i].Stack = model.StackID(last.stack)
		}
		rest = rest[count:]
	}
	p.addUnseen()
	p.stacks = p.made.Stacks.InternAll(p.stacks, &p.batch)
	for p.frameCount = frameCount; known < p.made.Stacks.Len(); known++ {
		p.frameCount += int64(len(p.made.Stacks.Locations(model.StackID(known))))
	}
	for i := range samples {
		samples[i].Stack = model.StackID(p.stacks[samples[i].Stack])
	}
}

// locate adds a raw stack, as a scene shows it, to the batch.
func (p *placer) locate(ctx context.Context, raw []uint64, at *scene) {
	frames, linkRegister := unpack(p.frames, raw)
	if linkRegister != 0 {
		frames = p.reader.insertLeafCaller(ctx, frames, linkRegister, at.user)
	}
	p.frames, p.frameCount = frames, p.frameCount+int64(len(frames))
	locations := p.batch.Add(len(frames), model.End(raw[0]))
	owners := [2]uint64{uint64(at.number) << 8, uint64(at.kernelNumber) << 8}
	for i, f := range frames {
		context := owners[f.flags&model.InKernel] | uint64(f.flags)
		recent := &p.recent[intern.Mix(context<<24, f.address)%recentFrames]
		if recent.address != f.address || recent.context != context {
			p.addProvisional(recent, f, context, at)
		}
		locations[i] = recent.location
	}
}

func (p *placer) addProvisional(recent *recentFrame, f frame, context uint64, at *scene) {
	*recent = recentFrame{f.address, context, model.Provisional + model.LocationID(len(p.unseen))}
	stand := standIn{mapping: at.mappingOf(f)}
	if stand.mapping != 0 && f.flags&model.InKernel == 0 {
		stand = p.standInFor(at.pid, stand.mapping)
	}
	p.unseen = append(p.unseen, model.Location{Address: f.address - stand.shift, Mapping: stand.mapping, Flags: f.flags &^ interrupted})
}

// addUnseen adds the locations that have only provisional ids, and replaces those.
func (p *placer) addUnseen() {
	ids := p.made.AddLocations(p.locations[:0], p.unseen)
	p.batch.Replace(ids)
	for i := range p.recent {
		if recent := &p.recent[i]; recent.location >= model.Provisional {
			recent.location = ids[recent.location-model.Provisional]
		}
	}
	p.locations, p.unseen = ids, p.unseen[:0]
}
