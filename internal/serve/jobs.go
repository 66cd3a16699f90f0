package serve

import (
	"context"
	"encoding/json"
	"runtime"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/archive"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// A Job is work for another worker, which shares no memory with this one.
type Job struct {
	Order string // what to do, for Worker.Do alone to read
	File  uint32 // a dropped file that it needs, or 0
	Input []byte
}

// An order is either to decode the input, an xz block, or to look up its addresses in the job's file.
type order struct {
	ContentSize int
	FileSize    int64
	// Room for any of a file's blocks. WebAssembly never gives back what a growing buffer leaves behind.
	InputRoom, ContentRoom int
}

// A Pool is the other workers. They start only when they get a job.
type Pool interface {
	// Workers is how many jobs can make headway at once.
	Workers() int
	// SharesFiles reports whether they can read dropped files.
	SharesFiles() bool
	// Run returns what Worker.Do gave. It fails if that did, or the worker died.
	Run(ctx context.Context, job Job) (source.ScratchFile, error)
}

// A worker that looks up addresses holds about 70 MiB and must first start, so few are used, and only for much DWARF.
const (
	maxSharers     = 2
	minSharedDWARF = 24 << 20
)

// WithPool returns a context whose work has xz blocks decoded, and parts of large modules named, by other workers.
func WithPool(ctx context.Context, pool Pool) context.Context {
	return delegator{pool, minSharedDWARF}.join(ctx)
}

type delegator struct {
	Pool
	minDWARF uint64
}

func (d delegator) join(ctx context.Context) context.Context {
	if d.Workers() < 2 {
		return ctx
	}
	ctx = archive.WithBlockDecoder(ctx, archive.BlockDecoder{Workers: d.Workers(), Decode: d.decode})
	return object.WithSharers(ctx, object.Sharers{Count: min(d.Workers()-1, maxSharers), MinBytes: d.minDWARF, CanRead: d.canRead, Lookup: d.lookUp})
}

func (d delegator) run(ctx context.Context, o order, file uint32, input []byte) (source.ScratchFile, error) {
	text, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	return d.Run(ctx, Job{string(text), file, input})
}

func (d delegator) decode(ctx context.Context, block, content []byte) error {
	decoded, err := d.run(ctx, order{ContentSize: len(content), InputRoom: cap(block), ContentRoom: cap(content)}, 0, block)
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

func (d delegator) lookUp(ctx context.Context, file source.Source, sorted []uint64) (object.Part, error) {
	answer, err := d.run(ctx, order{FileSize: file.Size()}, file.(File).ID(), appendNumbers(nil, sorted))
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

// A Worker is the other end of a Pool. It gets one job at a time, so it keeps its buffers.
type Worker struct {
	Host           Host
	input, content []byte
}

// Do does a job whose input is elsewhere. The result is valid until the next.
func (w *Worker) Do(ctx context.Context, job Job, input source.Source) ([]byte, error) {
	runtime.GC() // it is quick, since next to nothing is left of the last job
	var o order
	if err := json.Unmarshal([]byte(job.Order), &o); err != nil {
		return nil, err
	}
	w.input = slices.Grow(w.input[:0], max(int(input.Size()), o.InputRoom))[:input.Size()]
	if err := source.Fill(input, w.input, 0); err != nil {
		return nil, err
	}
	if job.File == 0 {
		w.content = slices.Grow(w.content[:0], o.ContentRoom)[:o.ContentSize]
		return w.content, archive.DecodeBlock(ctx, w.input, w.content)
	}
	addresses := cursor.New("job", w.input, cursor.Little)
	part, err := object.LookUpAlone(ctx, w.Host.File(job.File, o.FileSize), w.Host, readNumbers(&addresses))
	return encodePart(part), err
}
