package export

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
)

func TestManySamplesAreWrittenOnceEachAndInOrder(t *testing.T) {
	const count = 5*samplesAtOnce + 3
	line := func(time uint64) string {
		if time%1500 == 0 { // more than may be encoded ahead
			return strings.Repeat("x", maxAheadBytes) + "\n"
		}
		return strconv.FormatUint(time, 10) + "\n"
	}
	var p model.Profile
	var got, want bytes.Buffer
	for i := range uint64(count) {
		p.Samples.Append(model.Sample{Time: count - i})
		want.WriteString(line(i + 1))
	}
	out := newOutput(t.Context(), &got)
	defer out.writing.Close()
	err := writeSamples(t.Context(), out, &p, func() sampleEncoder {
		return func(text []byte, s *model.Sample) []byte { return append(text, line(s.Time)...) }
	})
	if err != nil || out.flush() != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Errorf("got %d bytes and %v, want %d bytes in order of time", got.Len(), err, want.Len())
	}
}
