package source

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestReadChecksBeforeAllocating(t *testing.T) {
	if _, err := Read(strings.NewReader("abc"), 1, 1<<60); !errors.Is(err, ErrCut) {
		t.Errorf("got %v", err)
	}
}

func TestSliceIsClipped(t *testing.T) {
	got, _ := io.ReadAll(Stream(Slice(strings.NewReader("abcdef"), 2, 100), 1, 2))
	if string(got) != "de" {
		t.Errorf("got %q", got)
	}
}

func TestCachedReadsWhatTheSourceHolds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOfN(rapid.Byte(), 1, 100).Draw(t, "data")
		view := Cached(bytes.NewReader(data), 8, 3)
		for range 20 {
			offset := rapid.IntRange(0, len(data)).Draw(t, "offset")
			p := make([]byte, rapid.IntRange(0, 12).Draw(t, "length"))
			n, _ := view.ReadAt(p, int64(offset))
			if want := data[offset:min(offset+len(p), len(data))]; !bytes.Equal(p[:n], want) {
				t.Fatalf("got %v, want %v", p[:n], want)
			}
		}
	})
}

func TestSpoolKeepsWhatCameBeforeAFailure(t *testing.T) {
	broken := io.MultiReader(strings.NewReader("abc"), iotest.ErrReader(io.ErrUnexpectedEOF))
	file, err := Spool(t.Context(), Heap{}, broken)
	if !errors.Is(err, io.ErrUnexpectedEOF) || file.Size() != 3 {
		t.Errorf("got %v", err)
	}
}
