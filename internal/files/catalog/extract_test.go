package catalog

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/files/archive"
)

// modules returns 40 libraries that come to four times the tight budget.
func modules() (members []entry) {
	for i := range 40 {
		members = append(members, entry{fmt.Sprint(i), library(byte(i), 100*kib)})
	}
	return members
}

// add drops data as "x", and returns a function that says how many times over it has been read since the last call.
func (b bench) add(data []byte, wanted func(*File) bool) (passes func() float64) {
	src := count(data)
	must(b.Add(b.t.Context(), []Input{{Name: "x", Data: src}}, wanted))
	return func() float64 { return float64(src.bytes.Swap(0)) / float64(len(data)) }
}

func TestWantedMembersAreDecodedOnce(t *testing.T) {
	members := append([]entry{{"perf.data", recording(1, 200*kib)}}, modules()...)
	files := newBench(t, tight())
	passes := files.add(makeDeb(members[1:]...), func(f *File) bool { return f.ELF != nil && strings.HasPrefix(f.ELF.BuildID, "03") })
	if n := passes(); n > 1.3 || files.scratch.peak > mib {
		t.Errorf("scanning took %.1f passes and %d bytes of scratch", n, files.scratch.peak)
	}
	files.expectContent("x/3", members[4].data)
	if n := passes(); n != 0 {
		t.Errorf("opening the wanted member took %.1f passes", n)
	}

	files = newBench(t, tight())
	passes = files.add(zst(makeTar(members...)), nil)
	passes()
	if files.expectContent("x/perf.data", members[0].data); passes() != 0 {
		t.Error("the recording was not kept")
	}
}

func TestPrepareExtractsInOnePass(t *testing.T) {
	members := modules()
	files := newBench(t, tight())
	passes := files.add(gz(makeTar(members...)), nil)
	passes()
	chosen := []int{25, 2, 17, 9}
	var prepared []*File
	for _, i := range chosen {
		prepared = append(prepared, files.file(fmt.Sprint("x/", i)))
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := files.Prepare(cancelled, prepared); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	must(files.Prepare(t.Context(), prepared))
	for _, i := range chosen {
		files.expectContent(fmt.Sprint("x/", i), members[i].data)
	}
	if n := passes(); n == 0 || n > 0.8 || files.scratch.peak > mib {
		t.Errorf("%.1f passes and %d bytes of scratch", n, files.scratch.peak)
	}
}

func TestFileLargerThanTheBudget(t *testing.T) {
	huge := library(99, 3*mib)
	limits := tight()
	limits.Reserve = 200 * kib
	for _, wanted := range []bool{false, true} {
		files := newBench(t, limits)
		passes := files.add(zst(makeTar(append([]entry{{"huge", huge}}, modules()...)...)), func(f *File) bool { return wanted && f.Base == "huge" })
		passes()
		files.expectContent("x/huge", huge)
		if n := passes(); wanted != (n == 0) || n > 1 || files.scratch.peak > 3*mib+450*kib {
			t.Errorf("wanted %v: %.1f passes and %d bytes of scratch", wanted, n, files.scratch.peak)
		}
	}
}

func TestLessScratchThanTheBudget(t *testing.T) {
	members := modules()
	files := newBench(t, tight())
	files.scratch.room = 400 * kib
	files.drop(entry{"x", zst(makeTar(members...))})
	files.expectContent("x/7", members[7].data)
}

func TestOpenFilesDoNotEvictEachOtherForEver(t *testing.T) {
	a, b := library(1, 700*kib), library(2, 700*kib)
	files := newBench(t, tight())
	passes := files.add(gz(makeTar(entry{"a", a}, entry{"b", b})), nil)
	first, second := files.open("x/a"), files.open("x/b")
	for round := range 3 {
		passes()
		gotA, errA := readAll(first)
		gotB, errB := readAll(second)
		if !bytes.Equal(gotA, a) || !bytes.Equal(gotB, b) {
			t.Fatalf("other content: %v, %v", errA, errB)
		}
		if n := passes(); (n == 0) != (round > 0) {
			t.Errorf("round %d took %.1f passes", round, n)
		}
	}
}

func TestMemberComesBackFromItsOwnXZBlock(t *testing.T) {
	limits := defaultLimits
	limits.Chunk, limits.Budget, limits.Reserve = 256, 0, 0
	files := newBench(t, limits, entry{"x", fixture("tree.tar.xz")})
	var blocks atomic.Int64
	ctx := archive.WithBlockDecoder(t.Context(), archive.BlockDecoder{Workers: 4, Decode: func(ctx context.Context, block, content []byte) error {
		blocks.Add(1)
		return archive.DecodeBlock(ctx, block, content)
	}})
	must(files.Prepare(ctx, []*File{files.file("x/opt/notes")}))
	if files.expectContent("x/opt/notes", []byte("notes\n")); blocks.Load() != 1 {
		t.Errorf("%d blocks were decoded", blocks.Load())
	}
}

func TestFileThatChangedAfterItWasAdded(t *testing.T) {
	data := gz(makeTar(modules()...))
	files := newBench(t, tight(), entry{"x", data})
	clear(data[20:])
	if _, err := files.file("x/1").Open(t.Context()); err == nil || !strings.Contains(err.Error(), "may have changed") {
		t.Error(err)
	}
}

func TestConcurrentUse(t *testing.T) {
	members := modules()[:16]
	files := newBench(t, tight(), entry{"x", zst(makeTar(members...))})
	var group sync.WaitGroup
	group.Go(func() {
		files.drop(entry{"y", makeZip(zip.Deflate, members...)})
		files.Remove("y")
	})
	for worker := range 4 {
		group.Go(func() {
			for i := worker; i < len(members); i += 3 {
				files.expectContent(fmt.Sprint("x/", i), members[i].data)
			}
		})
	}
	group.Wait()
}

// nest returns a random file, and notes the content of each plain file in it by name.
func nest(t *rapid.T, name string, depth int, contents map[string][]byte) (data []byte) {
	if kind := rapid.IntRange(0, 3).Draw(t, "kind"); kind == 0 || depth == 0 {
		data = library(rapid.Byte().Draw(t, "seed"), rapid.IntRange(1, 9000).Draw(t, "size"))
		contents[name] = data
	} else {
		members := make([]entry, rapid.IntRange(1, 4).Draw(t, "members"))
		for i := range members {
			members[i] = entry{fmt.Sprint(i), nest(t, fmt.Sprint(name, "/", i), depth-1, contents)}
		}
		if data = makeTar(members...); kind > 1 {
			data = makeZip([]uint16{zip.Store, zip.Deflate}[kind-2], members...)
		}
	}
	return rapid.SampledFrom([]func([]byte) []byte{bytes.Clone, gz, zst}).Draw(t, "compression")(data)
}

func TestAnyNestingUnderAnyBudget(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		contents := map[string][]byte{}
		data := nest(r, "x", 3, contents)
		limits := defaultLimits
		limits.Chunk = rapid.SampledFrom([]int64{512, 1000, 8 * kib}).Draw(r, "chunk")
		limits.Budget, limits.Reserve = rapid.Int64Range(0, 64*kib).Draw(r, "budget"), 48*kib
		files := newCatalog(testFormats{}, &meter{}, limits)
		must(files.Add(t.Context(), []Input{{Name: "x", Data: bytes.NewReader(data)}}, nil))
		for _, f := range rapid.Permutation(files.Files()).Draw(r, "order") {
			if f.Problem != nil {
				r.Fatalf("%s: %v", f.Name, f.Problem)
			}
			if f.Archive != "" {
				continue
			}
			src, err := f.Open(t.Context())
			must(err)
			if got, err := readAll(src); f.ELF == nil || !bytes.Equal(got, contents[f.Name]) {
				r.Fatalf("%s is not identified or has other content: %v", f.Name, err)
			}
			delete(contents, f.Name)
		}
		if len(contents) > 0 {
			r.Fatalf("%d files were not found", len(contents))
		}
	})
}
