package catalog

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/archive/archivetest"
)

func until(name string) Wishes {
	return Wishes{Keep: func(*File) bool { return false }, Checklist: func() Checklist { return func(f *File) bool { return f.Base == name } }}
}

func TestAPackageIsDecodedOnlyWhereItIsRead(t *testing.T) {
	huge := library(99, 3*mib)
	src := count(archivetest.Deb(archivetest.XZ(makeTar(append([]entry{{"huge", huge}}, modules()...)...), 64*kib)))
	files := newBench(t, tight())
	large, err := files.Scan(t.Context(), []Input{{Name: "x", Data: src}}, until("huge"))
	must(err)
	must(files.Unpack(t.Context(), large[0], until("huge")))
	files.expect("x, Debian package", "x/huge, packaged, huge is 63")

	middle, err := source.Read(files.open("x/huge"), mib, 100)
	if !bytes.Equal(middle, huge[mib:][:100]) || files.scratch.peak > 400*kib {
		t.Errorf("%v, with %d bytes of scratch", err, files.scratch.peak)
	}

	id := files.file("x/huge").ID()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := files.Resume(cancelled, until("7")); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	for _, want := range []bool{true, false} {
		if resumed, err := files.Resume(t.Context(), until("7")); resumed != want || err != nil || len(files.Files()) != 10 {
			t.Errorf("resumed %v, %v: %q", resumed, err, files.describe())
		}
	}
	if files.expectContent("x/7", modules()[7].data); files.file("x/huge").ID() != id || !files.file("x").Unfinished {
		t.Errorf("got %+v", files.file("x"))
	}
}

func TestAPackageReadsTheSameInAnyBlocks(t *testing.T) {
	members := []entry{{"a", library(1, 50*kib)}, {"b", library(2, 300)}, {"c", library(3, 9*kib)}}
	rapid.Check(t, func(r *rapid.T) {
		limits := tight()
		limits.Chunk, limits.Reserve = rapid.SampledFrom([]int64{512, 1000, 4 * kib}).Draw(r, "chunk"), 256*kib
		files := newBench(t, limits, entry{"x", archivetest.Deb(archivetest.XZ(makeTar(members...), rapid.IntRange(700, 20*kib).Draw(r, "block")))})
		for _, m := range members {
			src, offset := files.open("x/"+m.name), rapid.Int64Range(0, int64(len(m.data))).Draw(r, "offset")
			source.Prefetch(t.Context(), src, source.Range{Offset: offset, Size: 3000}, source.Range{Offset: offset / 2, Size: 10})
			files.expectContent("x/"+m.name, m.data)
		}
	})
}

func TestADamagedBlockOfAPackageIsNeverRead(t *testing.T) {
	members := modules()[:3]
	deb := archivetest.Deb(archivetest.XZ(makeTar(members...), 16*kib))
	deb[len(deb)/2] ^= 1
	files := newBench(t, tight(), entry{"x", deb})
	files.expectContent("x/0", members[0].data)
	if src, err := files.file("x/1").Open(t.Context()); err == nil {
		if _, err = readAll(src); err == nil {
			t.Error("the damaged member was read")
		}
	}
}
