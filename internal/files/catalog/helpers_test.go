package catalog

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

// An entry is a member of an archive. A name like "a -> b" makes a symbolic link in a tar.
type entry struct {
	name string
	data []byte
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func makeTar(entries ...entry) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Size: int64(len(e.data))}
		if name, target, ok := strings.Cut(e.name, " -> "); ok {
			header = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
		}
		must(w.WriteHeader(header))
		_, err := w.Write(e.data)
		must(err)
	}
	must(w.Close())
	return out.Bytes()
}

func makeZip(method uint16, entries ...entry) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, e := range entries {
		member, err := w.CreateHeader(&zip.FileHeader{Name: e.name, Method: method})
		must(err)
		_, err = member.Write(e.data)
		must(err)
	}
	must(w.Close())
	return out.Bytes()
}

func makeDeb(entries ...entry) []byte {
	out := []byte("!<arch>\n")
	for _, e := range []entry{{"debian-binary", []byte("2.0\n")}, {"data.tar.zst", zst(makeTar(entries...))}} {
		out = append(fmt.Appendf(out, "%-48s%-10d`\n", e.name, len(e.data)), e.data...)
	}
	return out
}

func gz(data []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, err := w.Write(data)
	must(err)
	must(w.Close())
	return out.Bytes()
}

var encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))

func zst(data []byte) []byte { return encoder.EncodeAll(data, nil) }

func fixture(name string) []byte {
	data, err := os.ReadFile("../archive/testdata/" + name)
	must(err)
	return data
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, err := rand.NewChaCha8([32]byte{seed}).Read(data)
	must(err)
	return data
}

// library returns an ELF file of a little more than size bytes, whose build-id is the seed 20 times.
func library(seed byte, size int) []byte {
	sections := []elftest.Section{{Name: ".debug_info", Data: noise(seed, size)}}
	return elftest.File{BuildID: strings.Repeat(fmt.Sprintf("%02x", seed), 20), Sections: sections}.Bytes()
}

func recording(seed byte, size int) []byte {
	return append([]byte("PERFILE2\x10\x00\x00\x00\x00\x00\x00\x00"), noise(seed, size)...)
}

// A counted source knows how much has been read from it.
type counted struct {
	*bytes.Reader
	reads, bytes atomic.Int64
}

func count(data []byte) *counted { return &counted{Reader: bytes.NewReader(data)} }

func (c *counted) ReadAt(p []byte, offset int64) (int, error) {
	c.reads.Add(1)
	c.bytes.Add(int64(len(p)))
	return c.Reader.ReadAt(p, offset)
}

// A meter is scratch space that knows how much of it is in use, and may have only so much room.
type meter struct {
	mu               sync.Mutex
	used, peak, room int64
}

type meteredFile struct {
	source.ScratchFile
	meter *meter
}

func (m *meter) Create() (source.ScratchFile, error) {
	file, err := source.Heap{}.Create()
	return meteredFile{file, m}, err
}

func (m *meter) add(size int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.room > 0 && m.used+size > m.room {
		return false
	}
	m.used += size
	m.peak = max(m.peak, m.used)
	return true
}

func (f meteredFile) Write(p []byte) (int, error) {
	if !f.meter.add(int64(len(p))) {
		return 0, os.ErrInvalid
	}
	return f.ScratchFile.Write(p)
}

func (f meteredFile) Close() error {
	f.meter.add(-f.Size())
	return f.ScratchFile.Close()
}

const kib = 1 << 10

// tight has room for 1 MiB.
func tight() limits {
	limits := defaultLimits
	limits.Chunk, limits.Budget, limits.Reserve = 16*kib, mib, 128*kib
	return limits
}

// A bench is a catalog under test. It must give back all its scratch space when it is closed.
type bench struct {
	*Catalog
	t       testing.TB
	scratch *meter
}

func newBench(t testing.TB, limits limits, dropped ...entry) bench {
	b := bench{t: t, scratch: &meter{}}
	b.Catalog = newCatalog(testFormats{}, b.scratch, limits)
	t.Cleanup(func() {
		if err := b.Close(); err != nil || b.scratch.used != 0 {
			t.Errorf("after Close: %v, %d bytes of scratch", err, b.scratch.used)
		}
	})
	b.drop(dropped...)
	return b
}

func inputs(entries []entry) (inputs []Input) {
	for _, e := range entries {
		inputs = append(inputs, Input{Name: e.name, Data: bytes.NewReader(e.data)})
	}
	return inputs
}

func (b bench) drop(entries ...entry) { must(b.Add(b.t.Context(), inputs(entries), nil)) }

func (b bench) file(name string) *File {
	b.t.Helper()
	files := b.Files()
	i := slices.IndexFunc(files, func(f *File) bool { return f.Name == name })
	if i < 0 {
		b.t.Fatalf("no %s among\n%s", name, strings.Join(b.describe(), "\n"))
	}
	return files[i]
}

func (b bench) describe() (lines []string) {
	for _, f := range b.Files() {
		line := f.Name
		for _, fact := range []struct {
			is   bool
			text any
		}{
			{f.Archive != "", f.Archive},
			{f.Is(Recording), "recording"},
			{f.Packaged, "packaged"},
			{f.Replaced, "replaced"},
			{len(f.Links) > 0, f.Links},
			{f.Problem != nil, f.Problem},
		} {
			if fact.is {
				line += fmt.Sprint(", ", fact.text)
			}
		}
		if f.ELF != nil {
			line += fmt.Sprintf(", %s is %.2s", f.Base, f.ELF.BuildID)
		}
		lines = append(lines, line)
	}
	return lines
}

func (b bench) expect(want ...string) {
	b.t.Helper()
	if got := b.describe(); !slices.Equal(got, want) {
		b.t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func (b bench) expectProblem(name, want string) {
	b.t.Helper()
	if problem := b.file(name).Problem; problem == nil || !strings.Contains(problem.Error(), want) {
		b.t.Errorf("%s has the problem %v, want %q", name, problem, want)
	}
}

func (b bench) open(name string) source.Source {
	b.t.Helper()
	src, err := b.file(name).Open(b.t.Context())
	if err != nil {
		b.t.Fatalf("opening %s: %v", name, err)
	}
	return src
}

func (b bench) expectContent(name string, want []byte) {
	b.t.Helper()
	if got, err := readAll(b.open(name)); err != nil || !bytes.Equal(got, want) || b.file(name).Size != int64(len(want)) {
		b.t.Errorf("%s has other content: %d bytes, want %d; %v", name, len(got), len(want), err)
	}
}

func readAll(src source.Source) ([]byte, error) { return source.Read(src, 0, uint64(src.Size())) }

// Add does all the phases of adding files.
func (c *Catalog) Add(ctx context.Context, inputs []Input, wanted func(*File) bool) error {
	if wanted == nil {
		wanted = func(*File) bool { return false }
	}
	large, err := c.Scan(ctx, inputs, Wishes{Keep: wanted})
	for i := 0; i < len(large) && err == nil; i++ {
		err = c.Unpack(ctx, large[i], Wishes{Keep: wanted})
	}
	return err
}

// testFormats knows a file of each kind that the catalog treats in its own way.
type testFormats struct{}

func (testFormats) Head(head []byte) *Format {
	switch {
	case bytes.HasPrefix(head, []byte("\x7fELF")):
		return &Format{Name: "ELF file", Kind: ELF}
	case bytes.HasPrefix(head, []byte("PERFILE2")):
		return &Format{Name: "perf.data", Kind: Recording}
	}
	return nil
}

func (testFormats) Search(_ context.Context, src source.Source) (*Format, error) {
	text, err := source.Read(src, 0, uint64(src.Size()))
	if bytes.Contains(text, []byte("Call Trace:")) {
		return &Format{Name: "text trace", Kind: Recording}, err
	}
	return nil, err
}
