// Package perfdata reads the files of Linux's perf record.
//
// The file is streamed once. Samples keep their raw addresses while the records on processes go into timelines.
// Once no earlier record can come, each distinct stack is placed in the mappings of its own time. So the order of records never matters.
package perfdata

import (
	"context"
	"errors"
	"sync"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/addrspace"
)

type reader struct {
	*model.Builder
	in    read.Input
	order cursor.Order
	parts []part

	events   eventTable
	modules  moduleTable
	spaces   *addrspace.Timeline
	threads  threadTable
	stacks   rawStacks
	batches  batches
	placer   *placer
	unwinder unwinder

	tables sync.Mutex // guards spaces and the recording's mappings and modules, which the placer uses too

	allowance int64 // how many bytes may be kept
	sideBytes int64 // of records other than samples, whose names and ids may be kept

	latest        uint64 // the time given to a record that has none
	lbrDepth      int
	lostRecords   uint64
	lostSamples   uint64
	unreadable    int
	hardwareTrace bool
}

// Read reads a perf.data file, or the folder of perf record --threads through its file "data".
func Read(ctx context.Context, in read.Input) (*model.Recording, error) {
	r, err := stream(ctx, in, true)
	if err == nil && r.placedTooSoon() {
		r, err = stream(ctx, in, false)
	}
	if err != nil {
		return nil, err
	}
	if r.usesRegisters() { // unwinding needs to know each module's file first
		r.identifyModules(r.findSampledModules())
		if err := r.unwindAgain(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.placeRest(ctx); err != nil {
		return nil, err
	}
	r.identifyModules(r.placer.sampled)
	r.warnOfGaps()
	return r.Recording, r.finishSamples(ctx)
}

func stream(ctx context.Context, in read.Input, trustRounds bool) (*reader, error) {
	r := &reader{Builder: model.NewBuilder("perf.data", model.Sampled), in: in, lbrDepth: maxLBR, batches: newBatches(trustRounds)}
	r.spaces = addrspace.NewTimeline(r.Builder)
	r.placer = newPlacer(r)
	if err := r.readHeader(ctx); err != nil {
		return nil, err
	}
	r.allowance = allowanceFor(r.parts)
	r.placer.allowance = r.allowance
	err := r.readRecords(ctx, r.handle, r.placedTooSoon)
	if r.batches.placing.Close(); err != nil {
		return nil, err
	}
	if len(r.events.list) == 0 {
		return nil, errors.New("it ends before it describes any event")
	}
	r.mapKernel()
	r.spaces.Settle()
	return r, r.stacks.joinDeferred(&r.Samples, r.allowance)
}

// placedTooSoon reports whether the file must be read again: a record came later than its round allows,
// or a pipe brought an event with registers, for which all samples must still be raw at the end.
func (r *reader) placedTooSoon() bool {
	r.tables.Lock()
	defer r.tables.Unlock()
	return r.batches.placed > 0 && r.spaces.Revised() || r.batches.closed > 0 && r.usesRegisters()
}

// Record types.
const (
	recordMmap              = 1
	recordLost              = 2
	recordComm              = 3
	recordFork              = 7
	recordSample            = 9
	recordMmap2             = 10
	recordLostSamples       = 13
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
		r.addSample(ctx, rec)
	case recordFinishedRound:
		r.finishRound(ctx)
	default:
		r.readSideRecord(rec)
	}
}

func (r *reader) readSideRecord(rec *record) {
	r.tables.Lock()
	defer r.tables.Unlock()
	if rec.kind != recordCallchainDeferred { // it counts as a stack, and only if it is new
		r.sideBytes += int64(len(rec.body))
	}
	c := cursor.New("record", rec.body, r.order)
	switch rec.kind {
	case recordMmap, recordMmap2:
		r.readMapping(rec, &c)
	case recordComm:
		r.readComm(rec, &c)
	case recordFork:
		r.readFork(rec, &c)
	case recordNamespaces:
		r.readNamespaces(rec, &c)
	case recordCgroup:
		r.threads.nameCgroup(c.U64(), c.CString())
	case recordKsymbol:
		r.readKernelSymbol(rec, &c)
	case recordCallchainDeferred:
		r.readDeferredChain(rec, &c)
	case recordLost:
		c.Skip(8)
		r.lostRecords += c.U64()
	case recordLostSamples:
		if droppedByFilter := rec.misc&(1<<15) != 0; !droppedByFilter {
			r.lostSamples += c.U64()
		}
	case recordAttr:
		r.events.readPiped(&c)
	case recordEventType:
		r.events.nameConfig(c.U64(), c.Padded(uint64(c.Len())))
	case recordEventUpdate:
		r.events.readUpdate(&c)
	case recordBuildID:
		r.modules.readBuildID(rec.misc, &c)
	case recordFeature:
		r.readFeature(c.U64(), c.Rest())
	case recordAuxtrace:
		r.hardwareTrace = true
	}
	if c.Err() != nil {
		r.unreadable++
	}
}

func (r *reader) warnOfGaps() {
	// Since 6.1 perf sums up, in LOST_SAMPLES, the very losses that the kernel has reported in LOST.
	if r.Facts.LostSamples = max(r.lostRecords, r.lostSamples); r.Facts.LostSamples > 0 {
		kind := finding.LostSamples
		if r.lostRecords > 0 { // a full buffer drops records of every kind
			kind = finding.LostRecords
		}
		r.Warnings.Add(finding.Finding{Kind: kind, Count: int64(r.Facts.LostSamples), Total: int64(r.Samples.Len())})
	}
	if r.unreadable > 0 {
		r.Warnings.Add(finding.Finding{Kind: finding.DamagedRecords, Count: int64(r.unreadable)})
	}
	if r.hardwareTrace {
		r.Warnings.Add(finding.Finding{Kind: finding.HardwareTrace})
	}
	if r.Samples.Len() == 0 {
		r.Warnings.Add(finding.Finding{Kind: finding.NoSamples})
	}
}
