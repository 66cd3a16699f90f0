package catalog

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/unpack"
	"github.com/symdrop/symdrop/internal/finding"
)

func TestTicket(t *testing.T) {
	perf, a, b, c := recording(1, 50*kib), library(0xaa, 40*kib), library(0xbb, 100), library(0xcc, 100)
	ticket := makeZip(zip.Deflate,
		entry{"perf.data.zst", zst(perf)},
		entry{"bin.tgz", gz(makeTar(entry{"./liba.so.1.0", a}, entry{"liba.so -> liba.so.1", nil}, entry{"liba.so.1 -> /liba.so.1.0", nil}))},
		entry{"dbg.deb.gz", gz(makeDeb(entry{"b.ko.gz", gz(b)}, entry{"test/perf.data", perf}, entry{"marker", nil}))},
		entry{"twice.gz.zst", zst(gz(c))},
		entry{"src/main.c", []byte("int main;\n")},
		entry{"kallsyms", nil},
		entry{"more.7z", []byte("7z\xbc\xaf\x27\x1c")},
	)
	files := newBench(t, tight(), entry{"t.bin", ticket})
	files.expect(
		"t.bin, zip",
		"t.bin/bin.tgz, tar",
		"t.bin/bin.tgz/liba.so.1.0, [t.bin/bin.tgz/liba.so t.bin/bin.tgz/liba.so.1], liba.so.1.0 is aa",
		"t.bin/dbg.deb.gz, Debian package",
		"t.bin/dbg.deb.gz/b.ko.gz, packaged, b.ko is bb",
		"t.bin/dbg.deb.gz/marker, packaged",
		"t.bin/dbg.deb.gz/test/perf.data, packaged",
		"t.bin/kallsyms, the file is empty",
		"t.bin/more.7z, 7z files are not read: unpack it with `7z x` and add what it holds",
		"t.bin/perf.data.zst, recording",
		"t.bin/src/main.c",
		"t.bin/twice.gz.zst, twice is cc",
	)
	files.expectContent("t.bin", ticket)
	files.expectContent("t.bin/perf.data.zst", perf)
	files.expectContent("t.bin/bin.tgz/liba.so.1.0", a)
	files.expectContent("t.bin/dbg.deb.gz/b.ko.gz", b)
	files.expectContent("t.bin/twice.gz.zst", c)
	files.expectContent("t.bin/src/main.c", []byte("int main;\n"))
	if got := files.file("t.bin/bin.tgz/liba.so.1.0").Parent; got != files.file("t.bin/bin.tgz") {
		t.Errorf("the parent is %v", got)
	}
}

func TestRPM(t *testing.T) {
	files := newBench(t, defaultLimits, entry{"x", fixture("tree.rpm")})
	files.expect("x, RPM package", "x/opt/bin/twin, packaged, [x/opt/bin/tool x/opt/link]", "x/opt/notes, packaged")
	files.expectContent("x/opt/bin/twin", fixture("sample"))
}

func TestSparseMembersTakeNoScratch(t *testing.T) {
	files := newBench(t, tight(), entry{"x", fixture("sparse-pax.tar.gz")})
	files.expectContent("x/first", append(make([]byte, mib), "first"...))
	files.expectContent("x/second", append(make([]byte, mib), "second"...))
	if files.scratch.peak > 16*kib {
		t.Errorf("%d bytes went to scratch", files.scratch.peak)
	}
}

func TestPerfArchive(t *testing.T) {
	const id = "aaaaaaaaaaaaaaaaaaaa"
	newBench(t, defaultLimits, entry{"p", makeTar(
		entry{".build-id/aa/" + id[2:] + " -> ../../bin/app/" + id, nil},
		entry{"bin/app/" + id + "/probes", nil},
		entry{"bin/app/" + id + "/elf", library(0xaa, 1)},
		entry{".build-id/bb/" + id[2:] + "/elf", library(0xbb, 1)},
	)}).expect(
		"p, tar",
		"p/.build-id/bb/"+id[2:]+"/elf, elf is bb",
		"p/bin/app/"+id+"/elf, [p/.build-id/aa/"+id[2:]+"/elf], app is aa",
	)
}

func TestLinksThroughFoldersAndInLoops(t *testing.T) {
	newBench(t, defaultLimits, entry{"x", makeTar(
		entry{"usr/lib/real", []byte("x")},
		entry{"lib -> usr/lib", nil},
		entry{"far -> lib/real", nil},
		entry{"a -> b", nil}, entry{"b -> a", nil}, entry{"grow -> grow/grow", nil}, entry{"dangling -> none", nil},
	)}).expect("x, tar", "x/usr/lib/real, [x/far x/lib/real]")
}

func TestStoredMembersAreNotCopied(t *testing.T) {
	lib := library(1, 300*kib)
	apk := makeZip(zip.Store, entry{"lib.so.gz", gz(library(2, 1))}, entry{"lib/arm64/lib.so", lib})
	files := newBench(t, defaultLimits, entry{"x.tar", makeTar(entry{"app.apk", apk})})
	files.expectContent("x.tar/app.apk/lib/arm64/lib.so", lib)
	if files.scratch.peak != 0 {
		t.Errorf("%d bytes went to scratch", files.scratch.peak)
	}
	if f := files.file("x.tar/app.apk/lib/arm64/lib.so"); !f.Stored || f.Offset != int64(bytes.Index(apk, lib)) {
		t.Errorf("stored %v at %d, want it at %d", f.Stored, f.Offset, bytes.Index(apk, lib))
	}
	if files.file("x.tar/app.apk").Stored || files.file("x.tar/app.apk/lib.so.gz").Stored {
		t.Error("a tar's member or a compressed file counts as stored in a zip")
	}
}

func TestCutArchivesKeepWholeMembersAndPartOfARecording(t *testing.T) {
	lib := library(0xaa, 200*kib)
	for last, data := range map[string][]byte{"x/b, recording": recording(2, 600*kib), "x/b": library(0xbb, 600*kib)} {
		members := []entry{{"a", lib}, {"b", data}}
		for _, test := range []struct {
			kind string
			data []byte
		}{
			{"tar", makeTar(members...)},
			{"tar", gz(makeTar(members...))},
			{"tar", zst(makeTar(members...))},
			{"zip", makeZip(zip.Store, members...)},
			{"zip", makeZip(zip.Deflate, members...)},
			{"zip", gz(makeZip(zip.Deflate, members...))},
		} {
			files := newBench(t, tight(), entry{"x", test.data[:600*kib]})
			files.expect("x, "+test.kind+", the file is cut short", "x/a, a is aa", last+", the file is cut short")
			files.expectContent("x/a", lib)
			size := files.file("x/b").Size
			if files.expectContent("x/b", data[:size]); size < 250*kib {
				t.Errorf("only %d bytes of the cut member are kept", size)
			}
		}
	}
}

func TestCutCompressedRecording(t *testing.T) {
	perf := recording(1, 100*kib)
	files := newBench(t, tight(), entry{"perf.data.gz", gz(perf)[:80*kib]})
	files.expect("perf.data.gz, recording, the file is cut short")
	size := files.file("perf.data.gz").Size
	if files.expectContent("perf.data.gz", perf[:size]); size < 60*kib {
		t.Errorf("only %d bytes are kept", size)
	}
}

func TestNothingIsUsedThatMayBeDamaged(t *testing.T) {
	flip := func(data []byte, at int) []byte { data[at]++; return data }
	members := []entry{{"a", library(0xaa, 40*kib)}, {"b", library(0xbb, 40*kib)}}
	const damaged = ", the file is damaged: its gzip data does not decode (gzip: invalid checksum)"
	files := newBench(t, tight(),
		entry{"perf.gz", flip(gz(recording(1, 40*kib)), 20*kib)},
		entry{"tgz", flip(gz(makeTar(members...)), 20*kib)},
		entry{"zip", flip(makeZip(zip.Deflate, members...), 20*kib)},
	)
	files.expect("perf.gz"+damaged, "tgz, tar"+damaged, "zip, zip",
		"zip/a, the file is damaged: its deflate data does not decode (the checksum does not match)", "zip/b, b is bb")

	// Each block of an xz file has its own checksum, so those before the damage are good.
	xz := fixture("tree.tar.xz")
	files = newBench(t, tight(), entry{"x", flip(xz, len(xz)-200)})
	files.expectProblem("x", "xz block 8 of 10")
	files.expectContent("x/opt/bin/tool", fixture("sample"))
}

func TestLimits(t *testing.T) {
	lib := entry{"lib", library(0xaa, 1)}
	ones := bytes.Repeat([]byte{1}, 8*mib)
	limits := tight()
	limits.maxDepth, limits.maxMembers, limits.maxNameBytes = 3, 4, 300
	limits.maxUnpacked, limits.maxUnrecognised = growing(4*mib, 2), growing(mib, 2)
	for _, test := range []struct {
		data          []byte
		name, problem string
		decoded       int64 // at most
	}{
		{gz(gz(gz(gz(lib.data)))), "x", "more than 3 layers deep", mib},
		{makeTar(lib, lib, lib, lib, lib), "x", "more than 4 members", 0},
		{makeTar(lib, entry{strings.Repeat("n", 300), nil}), "x", "names come to more than", 0},
		{gz(append(recording(1, 0), ones...)), "x", "unpacks to more than 4 MiB,", 5 * mib},
		{gz(ones), "x", "1 MiB of data of no known kind", 2 * mib},
		// A declared size is refused without decoding.
		{gz(makeTar(lib, entry{"big", append(recording(1, 0), ones...)})), "x/big", "unpacks to more than 4 MiB,", 64 * kib},
		{gz(makeTar(lib, entry{"big", ones[:2*mib]})), "x", "no known kind", 64 * kib},
		{makeZip(zip.Deflate, entry{"big", ones}, lib), "x/big", "unpacks to more than 4 MiB,", 64 * kib},
	} {
		limits.Budget = gib
		files := newBench(t, limits, entry{"x", test.data})
		files.expectProblem(test.name, test.problem)
		if files.file(test.name).Format != nil || files.scratch.peak > test.decoded {
			t.Errorf("%s: format %v after decoding %d bytes", test.problem, files.file(test.name).Format, files.scratch.peak)
		}
		if files.file("x").Archive != "" {
			files.expectContent("x/lib", lib.data)
		}
	}
	newBench(t, limits, entry{"x", gz(gz(gz(lib.data)))}).expect("x, x is aa")
}

func TestBombOfNestedZipsIsGivenUp(t *testing.T) {
	bomb := make([]byte, mib)
	for range 4 {
		bomb = makeZip(zip.Deflate, slices.Repeat([]entry{{"z", bomb}}, 16)...)
	}
	limits := tight()
	limits.maxUnrecognised = growing(4*mib, 0)
	files := newBench(t, limits, entry{"x", bomb})
	if files.expectProblem("x", "no known kind"); len(files.Files()) > 30 {
		t.Errorf("%d files are listed", len(files.Files()))
	}
}

func TestNamesakes(t *testing.T) {
	a, b := library(0xaa, 100*kib), library(0xbb, 1)
	late := slices.Clone(a)
	late[90*kib]++
	files := newBench(t, defaultLimits, entry{"lib", a}, entry{"lib", slices.Clone(a)})
	first := files.file("lib")
	files.drop(entry{"lib", b}, entry{"lib", a})
	files.drop(entry{"lib", late}, entry{"lib (2)", a})
	files.expect("lib, lib is aa", "lib (2), lib is bb", "lib (2) (2), lib (2) is aa", "lib (3), lib is aa")
	files.expectContent("lib (3)", late)
	if files.file("lib") != first {
		t.Error("the first file was replaced")
	}
	if files.file("lib (2)").Input().Size() != int64(len(b)) {
		t.Error("a numbered file leads to another's input")
	}
	files.Remove("lib")
	files.Remove("lib (2) (2)")
	files.drop(entry{"lib", b})
	files.expect("lib (2), lib is bb", "lib (3), lib is aa")
}

func TestNamesakesInOneDropAreNumberedByContent(t *testing.T) {
	a, b := entry{"lib", library(0xaa, 1)}, entry{"lib", library(0xbb, 1)}
	newBench(t, defaultLimits, a, b).expect(newBench(t, defaultLimits, b, a).describe()...)
}

func TestTwoFoldersOfOneNameDoNotMix(t *testing.T) {
	files := newBench(t, defaultLimits, entry{"run/data", recording(1, 9)}, entry{"run/data.0", []byte("same")})
	second := []entry{{"run/data", recording(2, 9)}, {"run/data.0", []byte("same")}, {"run/data.1", []byte("more")}}
	for range 2 {
		files.drop(second...)
		files.expect("run (2)/data, recording", "run (2)/data.0", "run (2)/data.1", "run/data, recording", "run/data.0")
	}
}

func TestOnePathTwiceInAnArchive(t *testing.T) {
	newBench(t, defaultLimits, entry{"x", makeTar(entry{"a", library(0xaa, 1)}, entry{"./a", library(0xbb, 1)})}).
		expect("x, tar", "x/a, a is aa", "x/a (2), a is bb")
}

func TestRemove(t *testing.T) {
	files := newBench(t, tight(), entry{"x", gz(makeTar(entry{"a", library(0xaa, 99*kib)}))}, entry{"y", nil})
	src := files.open("x/a")
	files.Remove("x/a")
	files.expect("x, tar", "x/a, a is aa", "y, the file is empty")
	files.Remove("x")
	files.expect("y, the file is empty")
	if _, err := readAll(src); !errors.Is(err, unpack.ErrRemoved) || files.scratch.used != 0 {
		t.Errorf("reading gives %v, with %d bytes of scratch", err, files.scratch.used)
	}
}

func TestCancelAndRetry(t *testing.T) {
	dropped := []entry{{"big.tgz", gz(makeTar(entry{"a", library(0xaa, 3*mib)}, entry{"b", library(0xbb, 3*mib)}))}, {"perf.data", recording(1, 9)}}
	files := newBench(t, defaultLimits)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last int64
	ctx = task.WithHooks(ctx, task.Hooks{Progress: func(step task.Step, done, total int64) {
		if finding.Progress(step) != "Unpacking big.tgz" {
			return
		}
		if done < last || total != int64(len(dropped[0].data)) {
			t.Errorf("progress went from %d to %d of %d", last, done, total)
		}
		if last = done; done > total*3/4 {
			cancel()
		}
	}})
	if err := files.Add(ctx, inputs(dropped), nil); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	files.expect("perf.data, recording")
	if files.scratch.peak == 0 || files.scratch.used != 0 {
		t.Errorf("scratch went from %d bytes to %d", files.scratch.peak, files.scratch.used)
	}
	files.drop(dropped...)
	files.expect("big.tgz, tar", "big.tgz/a, a is aa", "big.tgz/b, b is bb", "perf.data, recording")
}

type unreadable struct{ source.Source }

func (unreadable) ReadAt([]byte, int64) (int, error) { return 0, errors.New("it changed on disk") }

func TestFailuresStayWithTheirFile(t *testing.T) {
	files := newBench(t, tight())
	files.scratch.room = 64 * kib
	must(files.Add(t.Context(), []Input{{Name: "gone", Data: unreadable{bytes.NewReader([]byte("x"))}}}, nil))
	files.drop(entry{"big", gz(library(1, 99*kib))})
	if files.scratch.used != 0 {
		t.Errorf("the failed file holds %d bytes of scratch", files.scratch.used)
	}
	files.drop(entry{"small", gz(library(0xaa, 9*kib))})
	files.expect("big, there is no scratch space to unpack it: invalid argument", "gone, it changed on disk", "small, small is aa")
}

func TestFewReads(t *testing.T) {
	var members []entry
	for i := range 2000 {
		members = append(members, entry{fmt.Sprint("member", i), library(byte(i), 100)})
	}
	for name, test := range map[string]struct {
		data []byte
		most int64
	}{
		"recording": {recording(1, mib), 1},
		"small ELF": {library(1, 100), 1},
		"large ELF": {library(1, 5*mib), 4},
		"tar":       {makeTar(members...), 12},
		"zip":       {makeZip(zip.Deflate, members...), 6},
	} {
		src := count(test.data)
		must(newBench(t, defaultLimits).Add(t.Context(), []Input{{Name: name, Data: src}}, nil))
		if src.reads.Load() > test.most {
			t.Errorf("%s: %d reads, want at most %d", name, src.reads.Load(), test.most)
		}
	}
}

// FuzzAdd checks that whatever is listed can be read, at the size that it is listed with.
func FuzzAdd(f *testing.F) {
	for _, name := range []string{"tree.tar.xz", "tree.deb", "tree.rpm", "zip64.zip", "sparse-gnu.tar.gz"} {
		f.Add(fixture(name))
	}
	f.Add(makeZip(zip.Store, entry{"a.tar", makeTar(entry{"a", library(1, 1)}, entry{"b -> a", nil})}, entry{"c.gz", gz(recording(1, 99))}))
	f.Add(makeTar(savedImage()...))
	f.Add(makeZip(zip.Store, ociImage()...))
	limits := limits{unpack.Limits{Chunk: kib, Budget: 8 * kib, Reserve: 4 * kib}, 6, 100, mib, growing(256*kib, 0), growing(64*kib, 0)}
	f.Fuzz(func(t *testing.T, data []byte) {
		files := newBench(t, limits, entry{"x", data})
		for _, file := range files.Files() {
			if got, err := readAll(files.open(file.Name)); err != nil || int64(len(got)) != file.Size {
				t.Errorf("%s: %d of %d bytes, %v", file.Name, len(got), file.Size, err)
			}
		}
	})
}

func BenchmarkManyFiles(b *testing.B) {
	many := func(n int, name func(int) string) (entries []entry) {
		for i := range n {
			entries = append(entries, entry{name(i), fmt.Appendf(library(1, 100), "%08d", i)})
		}
		return entries
	}
	distinct := func(i int) string { return fmt.Sprint("dir/lib", i) }
	for name, dropped := range map[string][]entry{
		"5000 files":        many(5000, distinct),
		"5000 namesakes":    many(5000, func(int) string { return "debuginfo" }),
		"tar.gz of 100,000": {{"x", gz(makeTar(many(100_000, distinct)...))}},
		"zip of 100,000":    {{"x", makeZip(zip.Deflate, many(100_000, distinct)...)}},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(New(testFormats{}, source.Heap{}).Add(b.Context(), inputs(dropped), nil))
			}
		})
	}
}
