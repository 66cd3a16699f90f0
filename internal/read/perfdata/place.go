package perfdata

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
)

// A placer turns raw stacks into the recording's. It may run beside the reader, so it shares next to nothing with it:
// memory that two cores write is slow, even where they write different words.
type placer struct {
	mappings *mappingTable
	unwinder *unwinder
	made     *model.Builder // holds the stacks and locations until all are placed

	placings []placing // by raw stack
	stacks   []uint32
	batch    model.StackBatch
	recent   [recentFrames]recentFrame
	unseen   []model.Location // what was not among the recent frames, and has a provisional id
	maps     memoryMapTable
	standIns standIns

	// One raw stack becomes a new stack in each memory map that has it. The batch is charged in full, and repaid what was known.
	kept budget.Budget

	frames    []frame
	locations []model.LocationID
}

// A placing is what a raw stack became in the last memory map that had it.
type placing struct {
	memoryMap uint32
	stack     uint32 // index in the placer's stacks
}

// A recentFrame saves the search through mappings and locations for an address that comes again.
type recentFrame struct {
	address, context uint64
	location         model.LocationID
}

const recentFrames = 1 << 13

func newPlacer(mappings *mappingTable, unwinder *unwinder) *placer {
	return &placer{
		mappings: mappings, unwinder: unwinder, made: model.NewBuilder("", model.Sampled),
		maps:     memoryMapTable{kernelImages: mappings.spaces.Process(kernelImages), kernelCode: mappings.spaces.Process(kernelCode)},
		standIns: standIns{mappings: mappings, sampled: map[model.ModuleID]bool{}},
	}
}

// prepare is called before the samples of another table of raw stacks.
func (p *placer) prepare(raw *intern.Lists[uint64], threads []sampledThread) {
	p.maps.threads = threads
	p.placings, p.stacks = append(p.placings[:0], make([]placing, raw.Len())...), p.stacks[:0]
}

func (p *placer) placeRun(ctx context.Context, samples []model.Sample, raw *intern.Lists[uint64]) {
	if p.kept.Overdrawn() {
		return
	}
	kept, stacks, locations := p.kept, p.made.Stacks.Len(), len(p.made.Locations)
	for rest := samples; len(rest) > 0; {
		at, count := p.maps.common(rest)
		for i := range rest[:count] {
			last := &p.placings[rest[i].Stack]
			if last.memoryMap != at.number {
				if p.kept.Overdrawn() {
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
	for ; stacks < p.made.Stacks.Len(); stacks++ {
		kept.Spend(frameCost * int64(len(p.made.Stacks.Locations(model.StackID(stacks)))))
	}
	kept.Spend(locationCost * int64(len(p.made.Locations)-locations))
	p.kept = kept
	for i := range samples {
		samples[i].Stack = model.StackID(p.stacks[samples[i].Stack])
	}
}

// locate adds a raw stack, as a memory map shows it, to the batch.
func (p *placer) locate(ctx context.Context, raw []uint64, at *memoryMap) {
	frames, linkRegister := unpack(p.frames, raw)
	if linkRegister != 0 {
		frames = p.unwinder.insertLeafCaller(ctx, frames, linkRegister, at.user)
	}
	p.frames = frames
	p.kept.Spend(frameCost * int64(len(frames)))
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

func (p *placer) addProvisional(recent *recentFrame, f frame, context uint64, at *memoryMap) {
	*recent = recentFrame{f.address, context, model.Provisional + model.LocationID(len(p.unseen))}
	stand := standIn{mapping: at.mappingOf(f)}
	if stand.mapping != 0 && f.flags&model.InKernel == 0 {
		stand = p.standIns.find(at.pid, stand.mapping)
	}
	p.kept.Spend(locationCost)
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

// findSampledModules looks ahead at what placing will find. It matters only where modules share a path.
func (p *placer) findSampledModules(samples *sampleTable) map[model.ModuleID]bool {
	r := samples.recording
	sampled, paths := map[model.ModuleID]bool{}, map[string]bool{}
	for _, m := range r.Modules {
		paths[m.FilePath()] = true
	}
	var frames []frame
	p.maps.threads = samples.threads.sampled
	for i := 0; i < r.Samples.Len() && len(paths) < len(r.Modules); i++ {
		at, _ := p.maps.common(r.Samples.Run(i, i+1))
		frames, _ = unpack(frames, samples.stacks.At(uint32(r.Samples.At(i).Stack)))
		for _, f := range frames {
			sampled[r.Mappings[at.mappingOf(f)].Module] = true
		}
	}
	return sampled
}
