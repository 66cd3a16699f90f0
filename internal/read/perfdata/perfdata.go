// Package perfdata reads the files of Linux's perf record.
//
// The file is streamed once. Samples keep their raw addresses while the records on processes go into timelines.
// Once no earlier record can come, each distinct stack is placed in the mappings of its own time. So the order of records never matters.
// Other workers may parse and unwind segments of a large file ahead of the stream.
package perfdata

import (
	"context"
	"errors"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
)

// A reader passes each record to the table that it belongs in, and decides when the samples are placed.
type reader struct {
	recording *model.Recording
	file      *file

	events   eventTable
	features features
	mappings *mappingTable
	threads  threadTable
	samples  sampleTable
	unwinder unwinder
	batches  batches
	gaps     gaps
	segments segmentQueue
	chunk    []uint64 // room for a part of a digest

	kept budget.Budget // bytes; records other than samples are charged as they come, since their names and ids may be kept
}

func newReader(in read.Input, trustRounds bool) *reader {
	b := model.NewBuilder("perf.data", model.Sampled)
	r := &reader{recording: b.Recording, file: newFile(in.Name, &b.Warnings), mappings: newMappingTable(b)}
	r.features = features{recording: b.Recording, events: &r.events, modules: &r.mappings.modules, lbrDepth: maxLBRDepth}
	r.threads = threadTable{recording: b, spaces: r.mappings.spaces}
	r.unwinder = unwinder{mappings: r.mappings, space: codeSpace{recording: b.Recording, files: in.Files}}
	r.samples = sampleTable{recording: b.Recording, events: &r.events, threads: &r.threads, features: &r.features, unwinder: &r.unwinder}
	r.samples.switches.events = &r.events
	r.batches = newBatches(&r.samples, newPlacer(r.mappings, &r.unwinder), trustRounds)
	r.unwinder.placing = &r.batches.placing
	return r
}

// Read reads a perf.data file, or the folder of perf record --threads through its file "data".
func Read(ctx context.Context, in read.Input) (*model.Recording, error) {
	r := newReader(in, true)
	err := r.stream(ctx, in)
	if err == nil && r.batches.placedTooSoon() {
		r = newReader(in, false)
		err = r.stream(ctx, in)
	}
	if err != nil {
		return nil, err
	}
	placer := r.batches.placer
	if r.events.useRegisters() { // unwinding needs to know each module's file first
		r.mappings.modules.identify(placer.findSampledModules(&r.samples))
		if err := r.samples.unwindAgain(ctx, r.file); err != nil {
			return nil, err
		}
	}
	if err := r.batches.placeRest(ctx); err != nil {
		return nil, err
	}
	r.mappings.modules.identify(placer.standIns.sampled)
	r.gaps.report(r.recording)
	return r.recording, r.samples.finish(ctx)
}

func (r *reader) stream(ctx context.Context, in read.Input) error {
	if err := r.file.readHeader(ctx, in, &r.features); err != nil {
		return err
	}
	r.kept = r.file.budget()
	r.batches.placer.kept = r.kept
	r.file.checkKept = r.checkKept
	r.startSegments(ctx)
	err := r.file.readRecords(ctx, r.handle, r.batches.placedTooSoon, r.skipParsed)
	r.segments.close()
	if r.batches.placing.Close(); err != nil {
		return err
	}
	if len(r.events.list) == 0 {
		return errors.New("it ends before it describes any event")
	}
	r.mappings.mapKernel()
	r.mappings.spaces.Settle()
	return r.samples.stacks.joinDeferred(&r.recording.Samples, r.file.budget())
}

// Record types.
const (
	recordMmap              = 1
	recordLost              = 2
	recordComm              = 3
	recordExit              = 4
	recordFork              = 7
	recordSample            = 9
	recordMmap2             = 10
	recordLostSamples       = 13
	recordSwitch            = 14
	recordSwitchCPUWide     = 15
	recordNamespaces        = 16
	recordKsymbol           = 17
	recordCgroup            = 19
	recordCallchainDeferred = 22
	recordAttr              = 64
	recordEventType         = 65
	recordTracingData       = 66
	recordBuildID           = 67
	recordFinishedRound     = 68
	recordAuxtrace          = 71
	recordEventUpdate       = 78
	recordFeature           = 80
	recordCompressed        = 81
	recordCompressed2       = 83
)

func (r *reader) handle(ctx context.Context, rec *record) {
	switch rec.kind {
	case recordSample:
		if !r.samples.add(ctx, rec) {
			r.gaps.unreadable++
		}
	case recordFinishedRound:
		r.batches.finishRound(ctx, len(r.file.parts))
	default:
		r.segments.note(rec)
		r.readSideRecord(rec)
	}
}

func (r *reader) readSideRecord(rec *record) {
	r.mappings.Lock()
	defer r.mappings.Unlock()
	if rec.kind != recordCallchainDeferred { // it counts as a stack, and only if it is new
		r.kept.Spend(int64(len(rec.body)))
	}
	c := cursor.New("record", rec.body, r.file.order)
	at := r.events.stamp(rec)
	time, switches := at.time, &r.samples.switches
	switch rec.kind {
	case recordMmap, recordMmap2:
		r.mappings.readMapping(rec, &c, time)
	case recordComm:
		r.threads.readComm(rec, &c, time)
	case recordFork:
		switches.add(forked, threadOfTask(c), at)
		r.threads.readFork(rec, &c, time)
	case recordExit:
		switches.add(exited, threadOfTask(c), at)
	case recordSwitch, recordSwitchCPUWide:
		switches.addSwitch(rec.misc, at)
	case recordNamespaces:
		r.threads.readNamespaces(&c, time)
	case recordCgroup:
		r.threads.nameCgroup(c.U64(), c.CString())
	case recordKsymbol:
		r.mappings.readKernelSymbol(&c, time)
	case recordCallchainDeferred:
		r.samples.stacks.readDeferred(&c, at.tid)
	case recordLost:
		c.Skip(8)
		r.gaps.lostRecords += c.U64()
		switches.add(lost, model.Unknown, at)
	case recordLostSamples:
		if droppedByFilter := rec.misc&(1<<15) != 0; !droppedByFilter {
			r.gaps.lostSamples += c.U64()
		}
	case recordAttr:
		r.events.readPiped(&c)
	case recordEventType:
		r.events.nameConfig(c.U64(), c.Padded(uint64(c.Len())))
	case recordEventUpdate:
		r.events.readUpdate(&c)
	case recordTracingData:
		r.events.readTracingData(rec.body)
	case recordBuildID:
		r.mappings.modules.readBuildID(rec.misc, &c)
	case recordFeature:
		r.features.read(c.U64(), c.Rest())
	case recordAuxtrace:
		r.gaps.hardwareTrace = true
	}
	if c.Err() != nil {
		r.gaps.unreadable++
	}
}

// gaps counts what the recording lacks.
type gaps struct {
	lostRecords, lostSamples uint64
	unreadable               int
	hardwareTrace            bool
}

func (g *gaps) report(r *model.Recording) {
	// Since 6.1 perf sums up, in LOST_SAMPLES, the very losses that the kernel has reported in LOST.
	if r.Facts.LostSamples = max(g.lostRecords, g.lostSamples); r.Facts.LostSamples > 0 {
		kind := finding.LostSamples
		if g.lostRecords > 0 { // a full buffer drops records of every kind
			kind = finding.LostRecords
		}
		r.Warnings.Add(finding.Finding{Kind: kind, Count: int64(r.Facts.LostSamples), Total: int64(r.Samples.Len())})
	}
	if g.unreadable > 0 {
		r.Warnings.Add(finding.Finding{Kind: finding.DamagedRecords, Count: int64(g.unreadable)})
	}
	if g.hardwareTrace {
		r.Warnings.Add(finding.Finding{Kind: finding.HardwareTrace})
	}
	if r.Samples.Len() == 0 {
		r.Warnings.Add(finding.Finding{Kind: finding.NoSamples})
	}
}
