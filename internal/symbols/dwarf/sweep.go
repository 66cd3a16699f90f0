package dwarf

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync/atomic"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
)

// readSize is how much of .debug_info is read at once, and maxGap is the most that is read to avoid a seek.
// A browser charges about 2 ms for each read. Natively, small pieces stay in the processor's cache.
var readSize, maxGap = func() (uint64, uint64) {
	if runtime.GOOS == "js" {
		return 4 << 20, 1 << 20
	}
	return 256 << 10, 16 << 10
}()

// A span is a range of addresses or offsets.
type span struct{ start, end uint64 }

// A scanner reads forward through .debug_info with one buffer.
type scanner struct {
	section *section
	until   uint64 // how far reading ahead is of use

	buffer []byte
	start  uint64 // of the buffer, in the section

	stream    io.ReadCloser // it has reached the buffer's end
	streamEnd uint64
}

func (s *scanner) reset(to *section) {
	s.closeStream()
	s.section, s.start, s.buffer = to, 0, s.buffer[:0]
}

func (s *scanner) closeStream() {
	if s.stream != nil {
		s.stream.Close()
		s.stream = nil
	}
}

// read returns n bytes, or those up to the section's end. They are valid until the next read.
func (s *scanner) read(offset, n uint64) ([]byte, error) {
	size := s.section.size
	if offset >= size {
		return nil, s.section.errorAt(offset, "that is past the end of the section")
	}
	if n = min(n, size-offset); n > maxPiece {
		return nil, s.section.errorAt(offset, "a unit is over the limit of 1 GiB")
	}
	if offset < s.start || offset+n > s.start+uint64(len(s.buffer)) {
		if err := s.fill(offset, max(offset+n, min(s.until, offset+readSize, size))); err != nil {
			s.reset(s.section)
			return nil, err
		}
	}
	return s.buffer[offset-s.start:][:n], nil
}

func (s *scanner) fill(offset, end uint64) error {
	var kept []byte
	switch reached := s.start + uint64(len(s.buffer)); {
	case offset >= s.start && offset <= reached:
		kept = s.buffer[offset-s.start:]
	case offset > reached && offset-reached <= maxGap && s.stream != nil:
		offset = reached
	default:
		s.closeStream()
	}
	if need := end - offset; uint64(cap(s.buffer)) < need {
		s.buffer = make([]byte, need+min(need/4, maxSharedPiece))
	}
	s.start, s.buffer = offset, s.buffer[:end-offset]
	from := offset + uint64(copy(s.buffer, kept))
	if end > s.streamEnd {
		s.closeStream()
	}
	if s.stream == nil && s.until > end {
		s.stream, s.streamEnd = source.Stream(s.section.src, int64(from), int64(s.until-from)), s.until
	}
	if s.stream == nil {
		return source.Fill(s.section.src, s.buffer[len(kept):], int64(from))
	}
	_, err := io.ReadFull(s.stream, s.buffer[len(kept):])
	return err
}

// A worker holds what one goroutine reuses from unit to unit, and what it has found.
type worker struct {
	data *Data

	reader, splitReader unitReader
	functions           functionFinder
	lines               lineTable
	names               namer

	seen   []span // units
	claims []claim

	listing bool // the finders only list where rows and frames start and end
	edges   []uint64

	// budget is how many more bytes and entries may be decoded. Honest data needs a small part of it. It stops
	// data in which many units or entries all refer to the same huge tables.
	budget budget.Budget
	funded map[*file]bool // the split files whose sizes have been added to it
}

const budgetPerByte = 64

var errOverBudget = errors.New("its tables are shared in a way that would take too long to read")

func (w *worker) spend(n int) error {
	if !w.budget.Spend(int64(n)) {
		return errOverBudget
	}
	return nil
}

// A pass is the state of one call on Data.
type pass struct {
	*Data
	workers []*worker
}

func (d *Data) newPass(addresses int) *pass {
	p := &pass{Data: d}
	for range task.Workers() {
		w := &worker{data: d}
		w.reader.worker, w.splitReader.worker = w, w
		p.workers = append(p.workers, w)
	}
	p.fund(addresses)
	return p
}

// fund gives each worker a whole budget.
func (p *pass) fund(addresses int) {
	amount := 16<<20 + budgetPerByte*p.main.size() + 4*maxInlining*uint64(addresses)
	if p.supplement != nil {
		amount += budgetPerByte * p.supplement.size()
	}
	for _, w := range p.workers {
		w.budget, w.funded = budget.Budget(amount), map[*file]bool{}
	}
}

// sweep calls visit for each of some sorted extents of a file's .debug_info, with the worker's reader set to read
// ahead through the neighbouring ones. It tolerates visit's errors.
func (p *pass) sweep(ctx context.Context, f *file, extents []span, visit func(w *worker, i int) error) error {
	until := make([]uint64, len(extents))
	var total uint64
	for i := len(extents) - 1; i >= 0; i-- {
		total += extents[i].end - extents[i].start
		if until[i] = extents[i].end; i+1 < len(extents) && extents[i+1].start-extents[i].end <= maxGap {
			until[i] = until[i+1]
		}
	}
	var runs []source.Range
	for i, e := range extents {
		if i == 0 || until[i] != until[i-1] {
			runs = append(runs, source.Range{Offset: int64(e.start), Size: int64(until[i] - e.start)})
		}
	}
	source.Prefetch(ctx, f.info.src, runs...)
	jobSize := total
	if len(p.workers) > 1 {
		jobSize = total / uint64(16*len(p.workers))
	}
	jobs, size := []int{0}, uint64(0)
	for i, e := range extents {
		if size += e.end - e.start; size > jobSize || i == len(extents)-1 {
			jobs, size = append(jobs, i+1), 0
		}
	}
	var done atomic.Int64
	err := task.Parallel(ctx, len(jobs)-1, func(worker, job int) error {
		w, first, last := p.workers[worker], jobs[job], jobs[job+1]-1
		w.reader.reset(f.info)
		defer w.reader.closeStream()
		for i := first; i <= last; i++ {
			w.reader.until = min(until[i], extents[last].end)
			if err := p.tolerate(ctx, visit(w, i)); err != nil {
				return err
			}
			if err := task.Report(ctx, task.Step{Action: finding.ReadingDWARF}, done.Add(int64(extents[i].end-extents[i].start)), int64(total)); err != nil {
				return err
			}
		}
		return nil
	})
	p.learn(f)
	return err
}
