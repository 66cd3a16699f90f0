package perfdata

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/read/readtest"
)

// repeated compresses what add records in each of so many turns.
func repeated(t *testing.T, f *perftest.File, turns int, add func(turn int)) []byte {
	t.Helper()
	var stream bytes.Buffer
	w, _ := zstd.NewWriter(&stream, zstd.WithEncoderLevel(zstd.SpeedFastest))
	for turn := range turns {
		add(turn)
		_, _ = w.Write(f.Records) // Close returns its error
		f.Records = f.Records[:0]
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	for piece := range slices.Chunk(stream.Bytes(), 60000) {
		f.Record(recordCompressed, 0, piece)
	}
	return f.Bytes()
}

func TestWhatIsKeptIsInProportionToTheFile(t *testing.T) {
	const depth = 8000
	var deep, rising, fallen []byte
	encode := perftest.New().Encode
	for i := range depth {
		deep = append(deep, encode(base+i%2048)...)
	}
	rising, fallen = bytes.Repeat(encode(2, 1, 1, 1), depth/4), bytes.Repeat(encode(base), depth)
	for name, tc := range map[string]struct {
		event perftest.Event
		turns int
		add   func(f *perftest.File, turn int)
	}{
		"counter groups": {perftest.Event{Fields: perftest.Read, ReadFormat: readGroup | readID}, 2000, func(f *perftest.File, _ int) {
			f.SampleOf(0, 7, 10, base, depth/2, rising)
		}},
		"distinct chains": {perftest.Event{Fields: perftest.Callchain}, 4000, func(f *perftest.File, turn int) {
			f.SampleOf(0, 7, 10, base, depth+2, perftest.User, turn, fallen)
		}},
		"one chain in many files": {perftest.Event{Fields: perftest.Callchain}, 3000, func(f *perftest.File, turn int) {
			f.Map(perftest.Mapping{PID: 7, Time: uint64(2*turn + 1), Start: base, Size: 0x1000, Path: "/lib/a", Inode: uint64(turn + 1)})
			f.SampleOf(0, 7, uint64(2*turn+2), base, depth+1, perftest.User, deep)
		}},
		"one deferred chain for many samples": {perftest.Event{Fields: perftest.Callchain}, 4000, func(f *perftest.File, turn int) {
			if f.Sample(7, 10, perftest.Kernel, kernelText+uint64(turn), perftest.Deferred, 1); turn == 0 {
				f.Stamped(recordCallchainDeferred, 0, 7, 10, 1, depth, fallen)
			}
		}},
		"long names": {perftest.Event{}, 4000, func(f *perftest.File, _ int) { f.Comm(7, 1, strings.Repeat("a", 8*depth)) }},
	} {
		f := perftest.New()
		f.Events = []perftest.Event{tc.event}
		data := repeated(t, f, tc.turns, func(turn int) { tc.add(f, turn) })
		if _, err := (readtest.Files{}).Try(t, Read, data); err == nil || err.Error() != errBomb.Error() {
			t.Errorf("%s, %d bytes: got %v", name, len(data), err)
		}
	}
}

func TestStackCopiesMayCompressWithoutLimit(t *testing.T) {
	const samples, size = 4000, 65000
	f, stack := perftest.New(), make([]byte, size)
	f.Events = []perftest.Event{{Fields: perftest.UserRegs | perftest.UserStack, UserRegs: 0xff0fff, StackSize: size}}
	data := repeated(t, f, samples, func(turn int) {
		f.SampleOf(0, 7, uint64(turn), base, abi64, [20]uint64{}, size, stack, size)
	})
	if r := readBytes(t, data); r.Samples.Len() != samples || len(data) > samples*size/1000 {
		t.Errorf("got %d samples from %d bytes", r.Samples.Len(), len(data))
	}
}
