package lzma2

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"testing"
)

// sample returns the LZMA2 stream in an xz file of one block, with whatever follows it, and its content.
func sample(t testing.TB, name string) (stream, content []byte) {
	file, err1 := os.ReadFile("../testdata/" + name)
	content, err2 := os.ReadFile("../testdata/sample")
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	const streamHeader = 12
	return file[streamHeader+4*(int(file[streamHeader])+1):], content
}

func decodeAll(d *Decoder, stream []byte, most int) (content []byte, err error) {
	in := bytes.NewReader(stream)
	for err == nil && len(content) <= most {
		var chunk []byte
		chunk, err = d.Next(in)
		content = append(content, chunk...)
	}
	return content, err
}

func stored(control byte, data []byte) []byte {
	return append([]byte{control, byte((len(data) - 1) >> 8), byte(len(data) - 1)}, data...)
}

func TestWindowSlidesUnderAReset(t *testing.T) {
	// The stored chunks are of odd length, so the reset falls on an odd place in the window, which the position bits
	// must not see. After some of these counts, the sample's chunk is the one that slides the window.
	stream, content := sample(t, "sample.xz")
	filler := bytes.Repeat([]byte{'x'}, 65001)
	var d Decoder
	for count := range 40 {
		d.Reset(8 << 10)
		got, err := decodeAll(&d, slices.Concat(bytes.Repeat(stored(1, filler), count), stream), 1<<30)
		if !errors.Is(err, io.EOF) || !bytes.Equal(got, slices.Concat(bytes.Repeat(filler, count), content)) {
			t.Fatalf("after %d stored chunks: %d bytes, %v", count, len(got), err)
		}
	}
	if most := 3 << 20; cap(d.window) > most {
		t.Errorf("the window grew to %d bytes", cap(d.window))
	}
}

func TestLargeDictionaryCostsNothingUnused(t *testing.T) {
	stream, content := sample(t, "sample.xz")
	var d Decoder
	d.Reset(1 << 30)
	if got, _ := decodeAll(&d, stream, 1<<30); !bytes.Equal(got, content) || cap(d.window) > 2*len(content) {
		t.Errorf("%d bytes in a window of %d", len(got), cap(d.window))
	}
}

func TestInvalidStreams(t *testing.T) {
	stream, _ := sample(t, "sample.xz")
	with := func(at int, b byte) []byte { return slices.Replace(slices.Clone(stream), at, at+1, b) }
	for name, test := range map[string]struct {
		stream     []byte
		dictionary int
	}{
		"no first reset":              {stored(2, []byte("x")), 1 << 20},
		"unknown control":             {append(stored(1, []byte("x")), 3), 1 << 20},
		"no properties":               {append(stored(1, []byte("x")), with(0, 0xa0)...), 1 << 20},
		"too many literal bits":       {with(5, 8), 1 << 20},
		"too many position bits":      {with(5, 225), 1 << 20},
		"size too small":              {with(2, stream[2]-1), 1 << 20},
		"match beyond the dictionary": {stream, 1000},
	} {
		var d Decoder
		d.Reset(test.dictionary)
		if _, err := decodeAll(&d, test.stream, 1<<30); !errors.Is(err, ErrData) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// FuzzDecoder has no checksum in its way. A window of the decoder's own and the caller's buffer must agree.
func FuzzDecoder(f *testing.F) {
	for _, name := range []string{"sample.xz", "sample.unchecked.xz", "sample.sha256.xz"} {
		stream, _ := sample(f, name)
		f.Add(stream)
	}
	var d Decoder
	f.Fuzz(func(t *testing.T, stream []byte) {
		d.Reset(4096)
		want, err := decodeAll(&d, stream, 5<<20)
		if !errors.Is(err, io.EOF) {
			return
		}
		got := make([]byte, len(want))
		d.ResetInto(got)
		if _, err := decodeAll(&d, stream, len(want)); !errors.Is(err, io.EOF) || !bytes.Equal(got, want) {
			t.Errorf("in place: other bytes, %v", err)
		}
	})
}
