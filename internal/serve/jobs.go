package serve

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/archive"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// A Job is work for another worker, which shares no memory with this one.
type Job struct {
	Order string   // what to do, for Worker.Do alone to read
	Files []uint32 // the dropped files that it needs
	Input []byte
}

// An order has one of its fields set.
type order struct {
	Decode *decodeOrder
	LookUp *droppedFile // the input is sorted addresses
	Parse  *parseOrder
}

type droppedFile struct {
	ID   uint32
	Size int64
}

// A decodeOrder's input is an xz block.
type decodeOrder struct {
	ContentSize int
	// Room for any of a file's blocks. WebAssembly never gives back what a growing buffer leaves behind.
	InputRoom, ContentRoom int
}

// A parseOrder is a perfdata.Segment, whose Mappings are the input.
type parseOrder struct {
	Reading     uint64 // the same for all segments of one pass over a file
	File        droppedFile
	From, Until int64
	Objects     map[model.ModuleID][]droppedFile
	AddressBits uint8
}

// A Pool is the other workers. They start only when they get a job.
type Pool interface {
	// Cores is how many the machine has.
	Cores() int
	// SharesFiles reports whether they can read dropped files.
	SharesFiles() bool
	// Run returns what Worker.Do gave. It fails if that did, or the worker died.
	Run(ctx context.Context, job Job) (source.ScratchFile, error)
}

// A worker must first start, and holds 20 to 70 MiB. So few are used, and only for much work.
const (
	maxWorkers     = 3 // as in web/src/worker/pool.ts
	maxSharers     = 2
	maxParsers     = 2
	minSharedDWARF = 24 << 20
	segmentSize    = 16 << 20
)

// WithPool returns a context whose work has other workers decode xz blocks, parse and unwind large recordings, and name parts of large modules.
func WithPool(ctx context.Context, pool Pool) context.Context {
	return delegator{pool, minSharedDWARF, segmentSize}.join(ctx)
}

type delegator struct {
	Pool
	minDWARF    uint64
	segmentSize int64
}

func (d delegator) join(ctx context.Context) context.Context {
	others := d.Cores() - 1
	if others < 1 {
		return ctx
	}
	ctx = archive.WithBlockDecoder(ctx, archive.BlockDecoder{Workers: min(d.Cores(), maxWorkers), Decode: d.decode})
	// The browser needs a core of its own to read a recording and to compile, so with two, parsers gain nothing.
	ctx = perfdata.WithParsers(ctx, perfdata.Parsers{
		Count: min(others-1, maxParsers), SegmentSize: d.segmentSize, CopiesSegmentSize: 4 * d.segmentSize, For: d.parserOf,
	})
	return object.WithSharers(ctx, object.Sharers{Count: min(others, maxSharers), MinBytes: d.minDWARF, CanRead: d.canRead, Lookup: d.lookUp})
}

func (d delegator) run(ctx context.Context, o order, files []uint32, input []byte) (source.ScratchFile, error) {
	text, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	return d.Run(ctx, Job{string(text), files, input})
}

func (d delegator) decode(ctx context.Context, block, content []byte) error {
	decoded, err := d.run(ctx, order{Decode: &decodeOrder{len(content), cap(block), cap(content)}}, nil, block)
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	} else if err != nil { // the block is damaged, or the worker died; decoding it here tells which
		return archive.DecodeBlock(ctx, block, content)
	}
	defer decoded.Close()
	return source.Fill(decoded, content, 0)
}

func (d delegator) canRead(file source.Source) bool {
	_, dropped := file.(File)
	return dropped && d.SharesFiles()
}

// dropped is for a file that other workers can read.
func dropped(file source.Source) droppedFile { return droppedFile{file.(File).ID(), file.Size()} }

func (d delegator) lookUp(ctx context.Context, file source.Source, sorted []uint64) (object.Part, error) {
	answer, err := d.run(ctx, order{LookUp: new(dropped(file))}, []uint32{dropped(file).ID}, appendNumbers(nil, sorted))
	if err != nil {
		return object.Part{}, err
	}
	defer answer.Close()
	data, err := source.Read(answer, 0, uint64(answer.Size()))
	if err != nil {
		return object.Part{}, err
	}
	return decodePart(data)
}

var readings atomic.Uint64

func (d delegator) parserOf(file source.Source) perfdata.ParseFunc {
	if !d.canRead(file) {
		return nil
	}
	reading := readings.Add(1)
	return func(ctx context.Context, s perfdata.Segment) (source.ScratchFile, error) {
		o := parseOrder{reading, dropped(file), s.From, s.Until, map[model.ModuleID][]droppedFile{}, s.AddressBits}
		ids := []uint32{o.File.ID}
		for module, files := range s.Objects {
			if shared, ok := d.filesOf(files); ok { // otherwise the digest ends at the first stack in this module
				o.Objects[module] = shared
				for _, f := range shared {
					ids = append(ids, f.ID)
				}
			}
		}
		return d.run(ctx, order{Parse: &o}, ids, appendNumbers(nil, s.Mappings))
	}
}

func (d delegator) filesOf(o *object.Object) (files []droppedFile, ok bool) {
	if o == nil {
		return nil, true
	}
	for _, f := range o.Files() {
		if !d.canRead(f.Source()) {
			return nil, false
		}
		files = append(files, dropped(f.Source()))
	}
	return files, true
}
