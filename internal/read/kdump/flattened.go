package kdump

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
)

// makedumpfile -F, which is used to send a dump over ssh, writes a log of the writes that would make the ordinary file:
// after a header, each record is a big-endian offset and size, and then that much data.
const (
	flattenedMagic  = "makedumpfile\x00"
	flattenedHeader = 4096
	recordHeader    = 16

	maxRun  = 1 << 20
	maxRuns = 1 << 19
)

// A run is a series of records of which each continues the one before. Indexing runs rather than records
// keeps the index at 24 bytes for each MiB.
type run struct {
	start, end int64 // in the ordinary file
	position   int64 // of the first record
}

// A flattened file, seen as the ordinary one. What was never written reads as zeros.
type flattened struct {
	records source.Source
	runs    []run
	size    int64
	cut     bool
}

func openFlattened(ctx context.Context, src source.Source) (*flattened, error) {
	f := &flattened{records: source.Cached(src, 256<<10, 16), cut: true}
	stream := source.Stream(src, flattenedHeader, -1)
	defer stream.Close()
	in := bufio.NewReaderSize(stream, 1<<20)
	// Only a cut file has large gaps: the room left for the index of the pages that it never got.
	largest := 64*src.Size() + 1<<20
	for position, reported := int64(flattenedHeader), int64(0); ; {
		header, err := in.Peek(recordHeader)
		if err != nil {
			return f, ignoreEOF(err)
		}
		offset, size := readRecordHeader(header)
		if offset < 0 || size < 0 || offset > largest || size > largest {
			f.cut = offset != -1
			return f, nil
		}
		read, err := in.Discard(recordHeader + int(size))
		f.add(offset, int64(read)-recordHeader, position)
		if err != nil {
			return f, ignoreEOF(err)
		}
		if len(f.runs) > maxRuns {
			return nil, fmt.Errorf("it is flattened into more than %d pieces; rearrange it with makedumpfile -R", maxRuns)
		}
		if position += int64(read); position-reported >= 1<<20 {
			reported = position
			if err := task.Report(ctx, task.Step{Action: finding.IndexingFlattened}, position, src.Size()); err != nil {
				return nil, err
			}
		}
	}
}

func readRecordHeader(header []byte) (offset, size int64) {
	return int64(cursor.Big.Uint64(header)), int64(cursor.Big.Uint64(header[8:]))
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (f *flattened) add(offset, size, position int64) {
	f.size = max(f.size, offset+size)
	if last := len(f.runs) - 1; last >= 0 && f.runs[last].end == offset && position-f.runs[last].position < maxRun {
		f.runs[last].end += size
		return
	}
	f.runs = append(f.runs, run{offset, offset + size, position})
}

func (f *flattened) Size() int64 { return f.size }

func (f *flattened) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset >= f.size {
		return 0, io.EOF
	}
	wanted := len(p)
	p = p[:min(int64(wanted), f.size-offset)]
	clear(p)
	for _, r := range f.runs { // in order, because headers and bitmaps are written twice
		if r.start < offset+int64(len(p)) && offset < r.end {
			if err := f.replay(r, p, offset); err != nil {
				return 0, err
			}
		}
	}
	if len(p) < wanted {
		return len(p), io.EOF
	}
	return wanted, nil
}

// replay copies what a run wrote to the part of the file that p stands for.
func (f *flattened) replay(r run, p []byte, offset int64) error {
	end := min(r.end, offset+int64(len(p)))
	var header [recordHeader]byte
	for r.start < end {
		if err := source.Fill(f.records, header[:], r.position); err != nil {
			return err
		}
		_, size := readRecordHeader(header[:])
		if from, to := max(r.start, offset), min(r.start+size, end); from < to {
			if err := source.Fill(f.records, p[from-offset:to-offset], r.position+recordHeader+from-r.start); err != nil {
				return err
			}
		}
		r.start, r.position = r.start+size, r.position+recordHeader+size
	}
	return nil
}
