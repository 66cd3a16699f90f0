package perfdata

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/read/readtest"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

// A watchedFile counts the bytes of the records that are asked for.
type watchedFile struct {
	*bytes.Reader
	streamed atomic.Int64
}

func (f *watchedFile) Stream(offset, length int64) io.ReadCloser {
	f.streamed.Add(max(length-maxRecordSize, 0))
	return io.NopCloser(io.NewSectionReader(f, offset, length))
}

// readInSegments also returns how much of the file the reader took upon itself, but for its last 64 KiB.
func readInSegments(t testing.TB, files readtest.Files, data []byte, parsers Parsers) (*model.Recording, int64, error) {
	parsers.CopiesSegmentSize = parsers.SegmentSize
	if parsers.For == nil {
		parsers.For = func(source.Source) ParseFunc { return parseInGoroutines(bytes.NewReader(data), parsers.Count) }
	}
	file := &watchedFile{Reader: bytes.NewReader(data)}
	r, err := Read(WithParsers(t.Context(), parsers), read.Input{Name: "input", Data: file, Files: files})
	return r, file.streamed.Load(), err
}

// difference compares all that exports show, and the ids that decide their order.
func difference(got, want *model.Recording) string {
	for what, pair := range map[string][2]any{
		"stacks": {modeltest.Stacks(got), modeltest.Stacks(want)}, "samples": {got.Samples, want.Samples},
		"threads": {got.Threads, want.Threads}, "events": {got.Events, want.Events}, "modules": {got.Modules, want.Modules},
		"facts": {got.Facts, want.Facts}, "warnings": {got.Warnings, want.Warnings}, "timing": {got.Timed, want.Timed},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			return fmt.Sprintf("the %s differ:\n%.900s\n%.900s", what, fmt.Sprint(pair[0]), fmt.Sprint(pair[1]))
		}
	}
	return ""
}

func compareWithOneReader(t testing.TB, files readtest.Files, data []byte, parsers Parsers) (own int64, problem string) {
	want, _, wantErr := readInSegments(t, files, data, Parsers{})
	got, own, err := readInSegments(t, files, data, parsers)
	if err != nil || wantErr != nil {
		if fmt.Sprint(err) != fmt.Sprint(wantErr) {
			return own, fmt.Sprintf("got the error %v, want %v", err, wantErr)
		}
		return own, ""
	}
	return own, difference(got, want)
}

const stackTop = 0x7ffd00000000

// twoLibraries differ in how large a frame the code at 0x1000 has.
func twoLibraries(t testing.TB) readtest.Files {
	library := func(frame uint64) *object.Object {
		return unwindtest.Object(t, unwindtest.Library(elf.EM_X86_64, unwindtest.At(0x1000, unwindtest.Frame(frame)), unwindtest.At(0x1100), unwindtest.At(0x1200)))
	}
	return readtest.Files{Objects: map[string]*object.Object{"small": library(8), "large": library(16)}}
}

func withStackCopies() *perftest.File {
	f := stackCopies(1)
	f.Records = nil
	return f
}

func addStackCopy(f *perftest.File, pid int32, time, pc uint64, rest [6]uint64) {
	f.SampleOf(0, pid, time, pc, 0, abi64, 0, stackTop, pc, 64, base+0x110, base+0x210, rest, 64)
}

// likeRecords is stack contents that a parser takes for the start of its segment.
var likeRecords = [6]uint64{8<<48 | recordFinishedRound, 8<<48 | recordFinishedRound, 8<<48 | recordFinishedRound, 8<<48 | 3, 8<<48 | 3, 16<<48 | 3}

func TestSegmentsReadAsOneStream(t *testing.T) {
	files := twoLibraries(t)
	rapid.Check(t, func(rt *rapid.T) {
		number := func(most int) int { return rapid.IntRange(0, most).Draw(rt, "number") }
		f, unwinds := perftest.New(), number(1) == 0
		if unwinds {
			f = withStackCopies()
		}
		f.Map(perftest.Mapping{PID: 7, Start: base, Size: 0x1000, Offset: 0x1000, Path: "/small"})
		for i := range 40 + number(80) {
			pid, time, pc := int32(7+number(2)/2), uint64(10+i-number(3)), base+uint64(number(3))
			switch kind := number(40); {
			case kind == 40:
				f.Map(perftest.Mapping{PID: pid, Time: time, Start: base, Size: 0x1000, Offset: 0x1000, Path: []string{"/small", "/large", "/missing", "/jit-7.dump"}[number(3)]})
			case kind == 39:
				f.Fork(8, 7, time)
			case kind == 38:
				f.Exec(pid, time, fmt.Sprint("program", i))
			case kind == 37:
				f.Record([]uint32{recordFinishedRound, recordSample, recordLost, recordEventUpdate, 200}[number(4)], 0, uint8(1))
			case kind == 36:
				f.Name(0, "renamed")
			case unwinds && kind == 35:
				f.SampleOf(0, pid, time, pc, 0, abi64|4, [12]uint64{})
			case unwinds && kind > 30:
				addStackCopy(f, pid, time, pc, likeRecords)
			case unwinds:
				addStackCopy(f, pid, time, pc, [6]uint64{})
			case kind == 35:
				f.Sample(pid, time, perftest.Kernel, kernelText, perftest.Deferred, 5)
				f.Stamped(recordCallchainDeferred, 0, pid, time, 5, 1, pc)
			case kind == 34:
				f.Sample(pid, time, chainOf(126+number(3), pc)...)
			default:
				f.Sample(pid, time, pc, base+0x110)
			}
		}
		data := f.Bytes()
		if number(9) == 9 {
			data = data[:len(data)-number(len(f.Records))]
		}
		if _, problem := compareWithOneReader(t, files, data, Parsers{Count: 1 + number(2), SegmentSize: int64(8 * (30 + number(70)))}); problem != "" {
			rt.Error(problem)
		}
	})
}

func TestParsersTakeTheirShare(t *testing.T) {
	plain, copies := perftest.New(), withStackCopies()
	for _, f := range []*perftest.File{plain, copies} {
		f.Library(7, 1, base, "/large", "")
	}
	plain.Fork(8, 7, 2)
	plainStart, copiesStart := len(plain.Records), len(copies.Records)
	for i := range uint64(100) {
		plain.Sample(int32(7+i/60), 3, base+i, base+0x110)
		addStackCopy(copies, 7, 3, base+i, [6]uint64{})
	}
	plain.Record(recordFinishedRound, 0)
	plain.Records = append(plain.Records, bytes.Repeat(plain.Records[plainStart:], 12*batchSize/100)...)
	copies.Records = append(copies.Records, bytes.Repeat(copies.Records[copiesStart:], 500)...)

	for name, c := range map[string]struct {
		file    *perftest.File
		mostOwn float64
	}{"call chains": {plain, 0.25}, "stack copies": {copies, 0.4}} {
		data := c.file.Bytes()
		own, problem := compareWithOneReader(t, twoLibraries(t), data, Parsers{Count: 3, SegmentSize: int64(len(data)) / 40 * 8})
		if problem != "" || float64(own) > c.mostOwn*float64(len(data)) {
			t.Errorf("%s: the reader took %d of %d bytes. %s", name, own, len(data), problem)
		}
	}
}

func TestFailingParsersAreGivenUp(t *testing.T) {
	f := perftest.New()
	for i := range uint64(200) {
		f.Sample(7, i, base+i)
	}
	var asked atomic.Int32
	var fail ParseFunc = func(context.Context, Segment) (source.ScratchFile, error) { //nolint:unparam // it is a ParseFunc
		asked.Add(1)
		return nil, errors.New("the worker died")
	}
	_, problem := compareWithOneReader(t, readtest.Files{}, f.Bytes(), Parsers{Count: 2, SegmentSize: 256, For: func(source.Source) ParseFunc { return fail }})
	if n := asked.Load(); problem != "" || n < maxFailures || n > maxFailures+1 {
		t.Errorf("%d segments were handed out. %s", n, problem)
	}
}

func FuzzSegments(f *testing.F) {
	plain := twoSamples(perftest.New())
	plain.Records = slices.Repeat(plain.Records, 4)
	f.Add(plain.Bytes(), uint8(16))
	f.Add(stackCopies(12).Bytes(), uint8(40))
	files := twoLibraries(f)
	f.Fuzz(func(t *testing.T, data []byte, words uint8) {
		if _, problem := compareWithOneReader(t, files, data, Parsers{Count: 2, SegmentSize: 8 * (int64(words) + 4)}); problem != "" {
			t.Error(problem)
		}
	})
}
