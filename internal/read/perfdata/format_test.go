package perfdata

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/read/readtest"
)

const (
	base       = 0x7f0000000000
	kernelText = 0xffffffff9d400000
)

func readBytes(t testing.TB, data []byte) *model.Recording {
	t.Helper()
	return readtest.Files{}.Read(t, Read, data)
}

func wantStacks(t *testing.T, r *model.Recording, want ...string) {
	t.Helper()
	if got := modeltest.Stacks(r); !slices.Equal(got, want) {
		t.Errorf("got stacks\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantWarning(t *testing.T, r *model.Recording, part string) {
	t.Helper()
	if all := r.Warnings.String(); !strings.Contains(all, part) || part == "" && all != "" {
		t.Errorf("got warnings %q, want %q", all, part)
	}
}

func twoSamples(f *perftest.File) *perftest.File {
	f.SetText(perftest.Hostname, "box")
	f.Exec(7, 1, "app")
	f.Library(7, 2, base, "/bin/app", "")
	f.Sample(7, 10, base+0x10, base+0x20)
	f.Record(200, 0, "a record of the future", uint8(1))
	f.Sample(7, 20, base+0x30)
	return f
}

var theTwoStacks = []string{"app+0x1010 app+0x1020^", "app+0x1030"}

func TestEveryLayoutReadsTheSame(t *testing.T) {
	for _, big := range []bool{false, true} {
		for _, attrSize := range []int{64, 72, 112, 136, 176} {
			f := perftest.New()
			f.BigEndian, f.AttrSize = big, attrSize
			f.Features[197] = []byte("unknown")
			twoSamples(f)
			for _, data := range [][]byte{f.Bytes(), f.Piped(), append(f.Piped(), "[ perf record: Woken up 1 times ]\n"...)} {
				r := readBytes(t, data)
				wantStacks(t, r, theTwoStacks...)
				wantWarning(t, r, "")
				if r.Facts.Host != "box" || r.Threads[0].Comm != "app" || r.Events[0].Name != "cpu-clock" || r.Samples.At(1).Time != 20 {
					t.Errorf("big-endian %t, size %d: got %+v, %+v, %+v", big, attrSize, r.Facts, r.Threads, r.Events)
				}
			}
		}
	}
}

// compressed returns a recording whose records lie in one zstd stream that never ends, cut into small records.
func compressed(t testing.TB, kind uint32) *perftest.File {
	f := twoSamples(perftest.New())
	var stream bytes.Buffer
	w, _ := zstd.NewWriter(&stream)
	if _, err := w.Write(f.Records); err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	f.Records = nil
	for piece := range slices.Chunk(stream.Bytes(), 21) {
		if kind == recordCompressed2 {
			f.Record(kind, 0, len(piece), piece, [3]byte{})
		} else {
			f.Record(kind, 0, piece)
		}
		f.Record(68, 0)
	}
	return f
}

func TestCompressedRecords(t *testing.T) {
	for _, kind := range []uint32{recordCompressed, recordCompressed2} {
		r := readBytes(t, compressed(t, kind).Bytes())
		wantStacks(t, r, theTwoStacks...)
		wantWarning(t, r, "")
	}
}

func TestDamagedCompressionKeepsWhatCameBefore(t *testing.T) {
	f := compressed(t, recordCompressed)
	f.Record(recordCompressed, 0, []byte{0xff, 0xff, 0xff, 0xff, 0xff})
	r := readBytes(t, f.Bytes())
	wantStacks(t, r, theTwoStacks...)
	wantWarning(t, r, "compressed data is damaged")
}

func TestKilledRecorder(t *testing.T) {
	f := twoSamples(perftest.New())
	clear(f.Features)
	data := f.Bytes()
	clear(data[48:56]) // the size of the data
	r := readBytes(t, data[:len(data)-5])
	wantStacks(t, r, theTwoStacks[0])
	wantWarning(t, r, "stopped before it finished")
}

func TestEveryCutGivesItsWholeSamplesAndAWarning(t *testing.T) {
	f := twoSamples(perftest.New())
	data := f.Bytes()
	end := bytes.Index(data, f.Records) + len(f.Records)
	for size := range len(data) {
		r, err := readtest.Files{}.Try(t, Read, data[:size])
		switch {
		case size < end-len(f.Records):
			if err == nil {
				t.Errorf("%d bytes: no error", size)
			}
		case err != nil || len(r.Warnings) == 0:
			t.Errorf("%d bytes: got %v, and no warning", size, err)
		case size >= end:
			wantStacks(t, r, theTwoStacks...)
		default:
			wantStacks(t, r, theTwoStacks[:min(r.Samples.Len(), 1)]...)
		}
	}
}

func TestThreadsFolder(t *testing.T) {
	f, first, second := perftest.New(), perftest.New(), perftest.New()
	f.Features[perftest.Directory] = f.Encode(1)
	f.Comm(7, 0, "app")
	first.Sample(7, 10, base+0x10)
	second.Library(7, 2, base, "/bin/app", "")
	files := readtest.Files{Folder: map[string][]byte{"data.0": first.Records, "data.1": second.Records}}
	wantStacks(t, files.Read(t, Read, f.Bytes()), "app+0x1010")
	wantWarning(t, readBytes(t, f.Bytes()), "data.0 is missing")
}

func TestPayloadsOutsideARecordAreSkipped(t *testing.T) {
	f := perftest.New()
	f.Record(recordTracingData, 0, uint32(13), uint32(0))
	f.Records = append(f.Records, bytes.Repeat([]byte{0xff}, 16)...)
	f.Record(recordAuxtrace, 0, 3*bufferSize, [32]byte{})
	f.Records = append(f.Records, make([]byte, 3*bufferSize)...)
	r := readBytes(t, twoSamples(f).Piped())
	wantStacks(t, r, theTwoStacks...)
	wantWarning(t, r, "hardware trace")
}

func TestEachFieldIsSizedByItsOwnEvent(t *testing.T) {
	f := perftest.New()
	f.Events = append(f.Events, perftest.Event{
		Config: 2, ReadFormat: readTimeEnabled | readID | readLost, BranchFields: branchIndex | branchCounters, UserRegs: 0b11, IntrRegs: 0b101,
		Fields: perftest.Read | perftest.Callchain | perftest.Raw | perftest.Branches | perftest.UserRegs | perftest.Weight | perftest.IntrRegs | perftest.Cgroup,
	})
	f.Stamped(recordCgroup, 0, 0, 0, 42, "/system.slice/docker-"+strings.Repeat("ab", 32)+".scope")
	f.SampleOf(1, 7, 10, 0x10, [4]uint64{5, 0, 2, 0}, 3, perftest.User, 0x10, 0x20, uint32(4), uint32(0),
		1, 0, [3]uint64{}, 0, abi64, [2]uint64{}, 99, abi64, [2]uint64{}, 42)
	f.Sample(7, 20, 0x30)
	r := readBytes(t, f.Bytes())
	wantStacks(t, r, "0x10 0x20^", "0x30")
	first := r.Samples.At(0)
	if r.Events[first.Event].Name != "page-faults" || r.Threads[first.Thread].Container != "abababababab" {
		t.Errorf("got %+v in %+v", r.Events[first.Event], r.Threads[first.Thread])
	}
}

func TestGroupCountersBecomeSamples(t *testing.T) {
	f := perftest.New()
	event := perftest.Event{Fields: perftest.Read, ReadFormat: readGroup | readID | readLost | readTimeRunning}
	f.Events = []perftest.Event{event, event}
	f.SampleOf(0, 7, 10, 0x10, 2, 0, 100, 1, 0, 5, 2, 0)
	f.SampleOf(0, 7, 20, 0x20, 2, 0, 250, 1, 0, 5, 2, 0)
	r := readBytes(t, f.Bytes())
	wantStacks(t, r, "0x10", "0x10", "0x20")
	if a, b := r.Samples.At(1), r.Samples.At(2); a.Weight != 5 || r.Events[a.Event].Name != "cpu-clock #2" || b.Weight != 150 {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func weights(r *model.Recording) (list []int64) {
	for i := range r.Samples.Len() {
		list = append(list, r.Samples.At(i).Weight)
	}
	return list
}

func TestInheritedCountersCountForEachThread(t *testing.T) {
	f := perftest.New()
	f.Events[0] = perftest.Event{Fields: perftest.Read, ReadFormat: readGroup | readID, Flags: perftest.Inherit}
	f.SampleOf(0, 7, 10, 0x10, 1, 100, 1)
	f.SampleOf(0, 8, 20, 0x10, 1, 30, 1)
	f.SampleOf(0, 7, 30, 0x10, 1, 110, 1)
	if got := weights(readBytes(t, f.Bytes())); !slices.Equal(got, []int64{100, 30, 10}) {
		t.Errorf("got %v", got)
	}
}

func TestALoneCounterWeighsByItsRise(t *testing.T) {
	f := perftest.New()
	f.Events[0] = perftest.Event{Fields: perftest.Read | perftest.Callchain, ReadFormat: readID | readLost | readTimeEnabled}
	f.SampleOf(0, 7, 10, 0x10, 100, 999, 1, 0, 2, perftest.User, 0x10)
	f.SampleOf(0, 7, 20, 0x20, 130, 999, 1, 0, 2, perftest.User, 0x20)
	r := readBytes(t, f.Bytes())
	wantStacks(t, r, "0x10", "0x20")
	if got := weights(r); !slices.Equal(got, []int64{100, 30}) {
		t.Errorf("got %v", got)
	}
}

func TestOffCPUSamples(t *testing.T) {
	f := perftest.New()
	f.Events = append(f.Events, perftest.Event{Config: bpfOutput, Fields: perftest.Raw})
	f.Name(1, "offcpu-time")
	f.Sample(7, 1000, 0x10)
	for _, time := range []uint64{1500, noTime} {
		f.SampleOf(1, 0, time, kernelText, uint32(60), int32(7), int32(8), 400, 3, perftest.User, 0x20, 0x30, 0, uint32(0))
	}
	r := readBytes(t, f.Bytes())
	wantStacks(t, r, "0x10", "0x20 0x30^", "0x20 0x30^")
	last := r.Samples.At(2)
	if r.Threads[last.Thread].TID != 8 || last.Weight != 400 || last.Time != 0 || r.Facts.Duration != 500 || r.Events[1].Unit != "nanoseconds" {
		t.Errorf("got %+v in %+v, %+v", last, r.Facts, r.Events)
	}
}

func TestLostSamplesAreCountedOnce(t *testing.T) {
	f := twoSamples(perftest.New())
	f.Stamped(recordLost, 0, 7, 30, 1, 12)
	f.Stamped(recordLostSamples, 0, 7, 0, 12)
	wantWarning(t, readBytes(t, f.Bytes()), "12 samples were lost")
}

func TestLostRecordsMayBeMappings(t *testing.T) {
	for kind, want := range map[uint32]bool{recordLost: true, recordLostSamples: false} {
		f := twoSamples(perftest.New())
		f.Stamped(kind, 0, 7, 30, 12, 12)
		if got := readBytes(t, f.Bytes()).Warnings; len(got) != 1 || strings.Contains(got.String(), "Mappings") != want {
			t.Errorf("got %q", got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(perftest.Stalls()["perf.data"])
	f.Add(twoSamples(perftest.New()).Bytes())
	f.Add(compressed(f, recordCompressed2).Piped())
	f.Add(stackCopies(0x20).Bytes())
	example, err := os.ReadFile("../../../testdata/example/files/perf.data")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(example[:6000])
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = readtest.Files{}.Try(t, Read, data) // Try checks what it returns
	})
}
