package archive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/symdrop/symdrop/internal/base/source"
)

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func written(_ int, err error) { must(err) }

// compressed returns the sample in every form.
func compressed(t testing.TB) map[string][]byte {
	sample := fixture(t, "sample")
	var gz bytes.Buffer
	w := gzip.NewWriter(&gz)
	written(w.Write(sample))
	must(w.Close())
	encoder, _ := zstd.NewWriter(nil)
	forms := map[string][]byte{"gz": gz.Bytes(), "zst": encoder.EncodeAll(sample, nil)}
	for _, suffix := range []string{"xz", "blocks.xz", "sha256.xz", "unchecked.xz", "x86.xz", "arm64.xz", "bz2", "lz4"} {
		forms[suffix] = fixture(t, "sample."+suffix)
	}
	return forms
}

func open(ctx context.Context, packed []byte, plan ...Range) *Reader {
	return Detect(packed).Codec.Open(ctx, bytes.NewReader(packed), plan)
}

func unpack(ctx context.Context, packed []byte) ([]byte, error) {
	r := open(ctx, packed)
	defer r.Close()
	return io.ReadAll(r)
}

func TestCodecs(t *testing.T) {
	sample := fixture(t, "sample")
	for name, packed := range compressed(t) {
		check := func(what string, packed, want []byte) {
			if got, err := unpack(t.Context(), packed); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s %s: %d bytes, %v; want %d", name, what, len(got), err, len(want))
			}
		}
		check("alone", packed, sample)
		check("twice", slices.Concat(packed, packed), slices.Concat(sample, sample))
		check("padded", slices.Concat(packed, make([]byte, 512)), sample)
		if name != "x86.xz" {
			check("signed", slices.Concat(packed, []byte("~Module signature appended~\n")), sample)
		}
	}
}

func TestCutStreamGivesOnlyTrueBytes(t *testing.T) {
	sample := fixture(t, "sample")
	for name, packed := range compressed(t) {
		for size := 10; size < len(packed); size++ {
			if size > 40 && size < len(packed)-60 && size%23 != 0 {
				continue
			}
			got, err := unpack(t.Context(), packed[:size])
			if !errors.Is(err, source.ErrCut) || !bytes.HasPrefix(sample, got) {
				t.Fatalf("%s cut to %d: %d bytes, %v", name, size, len(got), err)
			}
			// zstd and bzip2 decode only whole blocks, and the sample is one.
			if size >= len(packed)/2 && (name == "gz" || name == "xz") && len(got) < 1000 {
				t.Errorf("%s cut in half gives only %d bytes", name, len(got))
			}
		}
	}
}

func TestDamageNeverPassesForContent(t *testing.T) {
	sample := fixture(t, "sample")
	for name, packed := range compressed(t) {
		for at := 10; at < len(packed); at += 13 {
			damaged := slices.Clone(packed)
			damaged[at] ^= 0x10
			got, err := unpack(t.Context(), damaged)
			switch {
			case name == "unchecked.xz": // it need only not panic
			case err == nil && !bytes.Equal(got, sample):
				t.Fatalf("%s damaged at %d unpacks to other bytes", name, at)
			case err != nil && strings.HasPrefix(err.Error(), "xz block") && !bytes.HasPrefix(sample, got):
				t.Fatalf("%s damaged at %d gave bytes of the bad block", name, at)
			}
		}
	}
}

func TestWindowLimit(t *testing.T) {
	for _, name := range []string{"window.xz", "window.zst"} {
		if _, err := unpack(t.Context(), fixture(t, name)); !errors.Is(err, errWindow) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOnlyPlannedBlocksAreDecoded(t *testing.T) {
	sample := fixture(t, "sample")
	var mu sync.Mutex
	var decoded []int
	ctx := WithBlockDecoder(t.Context(), BlockDecoder{4, func(_ context.Context, block, content []byte) error {
		// The block must be a file that any xz decoder takes.
		z, err := xz.NewReader(bytes.NewReader(block), 0)
		if err != nil {
			return err
		}
		data, err := io.ReadAll(z)
		copy(content, data)
		mu.Lock()
		defer mu.Unlock()
		decoded = append(decoded, bytes.Index(sample, data)/1024)
		return err
	}})
	plan := []Range{{Offset: 2000, Size: 100}, {Offset: 3500, Size: 20}, {Offset: 6200, Size: 93}}
	r := open(ctx, fixture(t, "sample.blocks.xz"), plan...)
	for _, part := range plan {
		r.SkipTo(part.Offset)
		got := make([]byte, part.Size)
		if _, err := io.ReadFull(r, got); err != nil || !bytes.Equal(got, sample[part.Offset:part.End()]) {
			t.Errorf("%v: wrong bytes, %v", part, err)
		}
	}
	r.Close()
	if slices.Sort(decoded); len(decoded) != 4 || !slices.Equal(decoded[:3], []int{1, 2, 3}) {
		t.Errorf("decoded blocks %v, want 1, 2, 3 and the last", decoded)
	}
}

func TestBlocksAreDecodedSideBySide(t *testing.T) {
	// No block is decoded until three have been asked for.
	asked, all := make(chan struct{}, 7), make(chan struct{})
	go func() { <-asked; <-asked; <-asked; close(all) }()
	ctx := WithBlockDecoder(t.Context(), BlockDecoder{3, func(ctx context.Context, block, content []byte) error {
		asked <- struct{}{}
		<-all
		return DecodeBlock(ctx, block, content)
	}})
	if got, err := unpack(ctx, fixture(t, "sample.blocks.xz")); err != nil || !bytes.Equal(got, fixture(t, "sample")) {
		t.Errorf("%d bytes, %v", len(got), err)
	}
}

func TestLargeBlock(t *testing.T) {
	const size, line = 50 << 20, "0123456789\n"
	lines := bytes.Repeat([]byte(line), 100_000)
	for _, from := range []int64{0, 40 << 20, size - 100} {
		r := open(t.Context(), fixture(t, "large.xz"))
		r.SkipTo(from)
		buffer := make([]byte, 1<<20)
		for at := from; at < size; {
			n, err := r.Read(buffer)
			if err != nil || !bytes.HasPrefix(lines[at%int64(len(line)):], buffer[:n]) {
				t.Fatalf("from %d: wrong bytes at %d, %v", from, at, err)
			}
			at += int64(n)
		}
		if n, err := r.Read(buffer); n != 0 || !errors.Is(err, io.EOF) {
			t.Errorf("from %d: %d more bytes, %v", from, n, err)
		}
		r.Close()
	}
}

func TestDecodeBlockGivesNoMoreThanTheBlockHas(t *testing.T) {
	size := len(fixture(t, "sample"))
	for _, name := range []string{"sample.xz", "sample.x86.xz"} {
		for _, n := range []int{0, size - 1, size, size + 1} {
			if err := DecodeBlock(t.Context(), fixture(t, name), make([]byte, n)); (err == nil) != (n <= size) {
				t.Errorf("%s into %d bytes: %v", name, n, err)
			}
		}
	}
}

type failing struct{ source.Source }

var errDisk = errors.New("disk error")

func (failing) ReadAt([]byte, int64) (int, error) { return 0, errDisk }

func TestFailuresAreNotTakenForDamage(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, packed := range compressed(t) {
		if _, err := unpack(cancelled, packed); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, cancelled: %v", name, err)
		}
		r := Detect(packed).Codec.Open(t.Context(), failing{bytes.NewReader(packed)}, nil)
		if _, err := io.ReadAll(r); !errors.Is(err, errDisk) {
			t.Errorf("%s, unreadable: %v", name, err)
		}
		r.Close()
	}
}

func TestNoiseIsNoArchive(t *testing.T) {
	noise := make([]byte, 1024)
	written(rand.NewChaCha8([32]byte{}).Read(noise))
	for _, head := range [][]byte{nil, noise, make([]byte, 1024), []byte("BZh9 is a name"), []byte("070701 is a date"), []byte("!<arch>\nfoo.o/")} {
		if format := Detect(head); format != nil {
			t.Errorf("%.20q is taken for %s", head, format.Name)
		}
	}
}

// FuzzCodec also holds our xz decoder to the library's output, wherever both accept a file.
func FuzzCodec(f *testing.F) {
	for _, packed := range compressed(f) {
		f.Add(packed)
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		const most = 4 << 20
		format := Detect(packed)
		if format == nil || format.Codec == nil {
			return
		}
		r := open(t.Context(), packed)
		defer r.Close()
		got, err := io.ReadAll(io.LimitReader(r, most))
		if err != nil || format.Name != "xz" {
			return
		}
		if z, err := xz.NewReader(bytes.NewReader(packed), 1<<20); err == nil {
			if want, err := io.ReadAll(io.LimitReader(z, most)); err == nil && !bytes.Equal(got, want) {
				t.Errorf("%d bytes, which differ from the library's %d", len(got), len(want))
			}
		}
	})
}

func BenchmarkXZ(b *testing.B) {
	packed, content := fixture(b, "sample.xz"), fixture(b, "sample")
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		if err := DecodeBlock(b.Context(), packed, content); err != nil {
			b.Fatal(err)
		}
	}
}
