package session

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

func TestBuildIDsMatchWhateverAFileIsCalled(t *testing.T) {
	p := files{"perf.data": sampleIn("/bin/app", idA).Bytes(), "x": library(idA, "_Z5rightv"), "app": library(idB, "wrong")}.profile(t)
	wantStacks(t, p, "_Z5rightv")
	if m := moduleOf(t, p, "app"); m.Match != model.ByBuildID || m.Detail != model.Names || m.PIDs[0] != 7 || p.Functions[0].Name != "right()" {
		t.Errorf("got %+v and %+v", m, p.Functions)
	}
}

func TestAnotherBuildIsRefusedWithBothIDs(t *testing.T) {
	s := files{"perf.data": sampleIn("/bin/app", idA).Bytes(), "app": library(idB, "wrong")}.session(t)
	for _, choices := range []Choices{{}, {Assign: map[string]string{"/bin/app": "app"}}} {
		p := profileOf(t, s, choices)
		wantStacks(t, p, "[build-id-mismatch]")
		wantText(t, moduleOf(t, p, "app").Notes[0].String(), idA, idB)
		wantText(t, statusOf(t, s, "app").Note, idA, idB)
	}
}

func TestShortBuildIDsArePaddedWithZeros(t *testing.T) {
	f := sampleIn("/bin/app", "")
	f.ListBuildID("/bin/app", idA[:16], false)
	wantStacks(t, files{"perf.data": f.Bytes(), "x": library(idA[:16], "right")}.profile(t), "right")
	wantStacks(t, files{"perf.data": f.Bytes(), "app": library(idA, "wrong")}.profile(t), "[build-id-mismatch]")
}

func TestNamesMatchOnlyWithoutAnID(t *testing.T) {
	for _, path := range []string{"/bin/app", "/bin/app (deleted)", "/memfd:app (deleted)"} {
		p := files{"perf.data": sampleIn(path, "").Bytes(), "app": library(idA, "right"), "other": library(idB, "wrong")}.profile(t)
		wantStacks(t, p, "right")
		if m := moduleOf(t, p, "app"); m.Match != model.ByName {
			t.Errorf("got %+v", m)
		}
	}
}

func TestAFileForAnotherProcessorIsRefused(t *testing.T) {
	f := sampleIn("/bin/app", "")
	f.SetText(perftest.Arch, "aarch64")
	p := files{"perf.data": f.Bytes(), "app": library(idA, "wrong")}.profile(t)
	wantStacks(t, p, "[build-id-mismatch]")
	wantText(t, moduleOf(t, p, "app").Notes[0].String(), "X86_64", "aarch64")
}

func TestNamesakesAreNeverChosenByLuck(t *testing.T) {
	recording := sampleIn("/opt/bin/app", "").Bytes()
	wantStacks(t, files{"perf.data": recording, "a/app": library(idA, "one"), "b/app": library(idB, "two")}.profile(t), "[ambiguous]")
	wantStacks(t, files{"perf.data": recording, "a/app": library("", "one"), "b/app": library("", "two")}.profile(t), "[ambiguous]")
	wantStacks(t, files{"perf.data": recording, "a/app": library("", "one"), "b/app": library("", "one")}.profile(t), "one")
	wantStacks(t, files{"perf.data": recording, "root/usr/bin/app": library(idA, "one"), "root/opt/bin/app": library(idB, "two")}.profile(t), "two")

	twoFolders := sampleIn("/a/app", "")
	twoFolders.Library(8, 1, base, "/b/app", "")
	twoFolders.Sample(8, 2, base+0x10)
	wantStacks(t, files{"perf.data": twoFolders.Bytes(), "app": library(idA, "one")}.profile(t), "[ambiguous]", "[ambiguous]")
}

func TestARelativePathIsNoRivalOfItsWholePath(t *testing.T) {
	for path, want := range map[string]string{"./app": "main", "app": "main", "../bin/app": "main", "lib/app": "[ambiguous]"} {
		f := sampleIn("/opt/bin/app", "")
		f.Library(8, 1, base, path, "")
		f.Sample(8, 2, base+0x10)
		wantStacks(t, files{"perf.data": f.Bytes(), "app": library(idA, "main")}.profile(t), want, want)
	}
}

func twoContainers(ids ...string) []byte {
	f := perftest.New()
	for i, id := range ids {
		f.Map(perftest.Mapping{PID: int32(i + 1), Start: base, Size: 0x1000, Offset: 0x1000, Path: "/app/server", BuildID: id, Inode: uint64(i + 10)})
		f.Sample(int32(i+1), 1, base)
	}
	return f.Bytes()
}

func TestContainersStayApartByBuildID(t *testing.T) {
	p := files{"perf.data": twoContainers(idA, idB), "a": library(idA, "main"), "b": library(idB, "main")}.profile(t)
	wantStacks(t, p, "main", "main")
	if len(p.Functions) != 2 || moduleOf(t, p, "server (a1a1a1a1)").PIDs[0] != 1 || moduleOf(t, p, "server (b2b2b2b2)").PIDs[0] != 2 {
		t.Errorf("got %+v in %+v", p.Functions, p.Modules)
	}
}

func TestContainersWithoutBuildIDsWaitForTheUser(t *testing.T) {
	s := files{"perf.data": twoContainers("", ""), "server": library(idA, "billing")}.session(t)
	p := profileOf(t, s, Choices{})
	wantStacks(t, p, "[ambiguous]", "[ambiguous]")
	p = profileOf(t, s, Choices{Assign: map[string]string{moduleOf(t, p, "server (inode 11)").Key: "server", "typo": "server"}})
	wantStacks(t, p, "[ambiguous]", "billing")
	wantText(t, p.Warnings.String(), "cannot be assigned to typo")
	if m := moduleOf(t, p, "server (inode 11)"); m.Match != model.ByUser {
		t.Errorf("got %+v", m)
	}
}

func TestDebugLinkIsFollowedByItsChecksum(t *testing.T) {
	debugFile := func(function string) []byte {
		f := elftest.Library("", elftest.Func(function, 0x1000, 0x100))
		f.Sections[0].Type = elf.SHT_NOBITS
		return f.Bytes()
	}
	program := elftest.Library("")
	link := binary.LittleEndian.AppendUint32([]byte("app.dbg\x00"), crc32.ChecksumIEEE(debugFile("right")))
	program.Sections = append(program.Sections, elftest.Section{Name: ".gnu_debuglink", Data: link})
	dropped := files{"perf.data": sampleIn("/bin/app", "").Bytes(), "app": program.Bytes(), "app.dbg": debugFile("wrong")}
	p := dropped.profile(t)
	wantStacks(t, p, "[no-symbol]")
	wantText(t, moduleOf(t, p, "app").Notes[0].String(), "app.dbg", "another build")
	dropped["renamed"] = debugFile("right")
	wantStacks(t, dropped.profile(t), "right")
}

// storedZip returns a zip of two libraries, and a mapping of the second one, whose function has the given name.
func storedZip(t *testing.T, function string) ([]byte, perftest.Mapping) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for i, name := range []string{"first", "second"} {
		member, _ := w.CreateHeader(&zip.FileHeader{Name: "lib/" + name + ".so"})
		if _, err := member.Write(library("", []string{"first", function}[i])); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	offset := uint64(bytes.LastIndex(archive.Bytes(), []byte(elf.ELFMAG))) + 0x1000
	return archive.Bytes(), perftest.Mapping{PID: 7, Start: base, Size: 0x1000, Offset: offset, Path: "/data/base.apk", Inode: 10}
}

func TestALibraryMappedFromAZip(t *testing.T) {
	archive, mapping := storedZip(t, "second")
	f := perftest.New()
	f.Map(mapping)
	f.Sample(7, 1, base)
	wantStacks(t, files{"perf.data": f.Bytes(), "base.apk": archive}.profile(t), "second")
}

func TestZipsAreNeverChosenByLuck(t *testing.T) {
	one, mapping := storedZip(t, "one")
	two, _ := storedZip(t, "two")
	f := perftest.New()
	f.Map(mapping)
	f.Sample(7, 1, base)
	wantStacks(t, files{"perf.data": f.Bytes(), "a/base.apk": one, "b/base.apk": one}.profile(t), "one")
	s := files{"perf.data": f.Bytes(), "a/base.apk": one, "b/base.apk": two}.session(t)
	p := profileOf(t, s, Choices{})
	wantStacks(t, p, "[ambiguous]")
	wantStacks(t, profileOf(t, s, Choices{Assign: map[string]string{moduleOf(t, p, "second.so").Key: "a/base.apk/lib/second.so"}}), "one")

	mapping.PID, mapping.Inode = 8, 11 // another container's zip of that path
	f.Map(mapping)
	f.Sample(8, 1, base)
	wantStacks(t, files{"perf.data": f.Bytes(), "base.apk": one}.profile(t), "[ambiguous]", "[ambiguous]")
}

// Before Linux 3.16 a mapping has no inode, so only " (deleted)" tells a library from the one that replaced it.
func TestAReplacedFileWithoutAnInodeIsNotItsSuccessor(t *testing.T) {
	f := perftest.New()
	for pid, path := range []string{"/lib/libc.so", "/lib/libc.so (deleted)"} {
		f.Stamped(1, 2, int32(pid+1), 0, int32(pid+1), int32(pid+1), base, 0x1000, 0x1000, path)
		f.Sample(int32(pid+1), 1, base)
	}
	f.ListBuildID("/lib/libc.so", idA, false)
	wantStacks(t, files{"perf.data": f.Bytes(), "libc.so": library(idA, "new")}.profile(t), "new", "[ambiguous]")
}

func TestReturnAddressesStepBackExceptIntoASignalTrampoline(t *testing.T) {
	app := elftest.Library(idA, elftest.Func("ends_in_a_call", 0x1000, 0x10), elftest.Func("never_ran", 0x1010, 0x10), elftest.Func("__restore_rt", 0x1020, 9))
	f := perftest.New()
	f.Library(7, 1, base, "/bin/app", idA)
	f.Sample(7, 2, base+0x10, base+0x10, base+0x20, base+0x5000, 0x1234)
	wantStacks(t, files{"perf.data": f.Bytes(), "app": app.Bytes()}.profile(t), "never_ran ends_in_a_call __restore_rt [no-symbol] [no-mapping]")
}

func TestTheCollectorsListTellsContainersApart(t *testing.T) {
	list := "# symdrop collector: process, inode, build-id and copy of each file that a living process had mapped\n" +
		"1 10 - files/2049-10/app/server\n2 11 - files/77-11/app/server\n"
	p := files{
		"c/perf.data": twoContainers("", ""), "c/processes.txt": []byte(list),
		"c/files/2049-10/app/server": library(idA, "billing"), "c/files/77-11/app/server": library(idB, "on another device"),
	}.profile(t)
	wantStacks(t, p, "billing", "[ambiguous]")
}

func TestLongNamesAreNotRepeatedWithoutEnd(t *testing.T) {
	path := "/" + strings.Repeat("p", 4000)
	recording := perftest.New()
	recording.Library(7, 1, 0x10000, path, "abcd")
	for i := range uint64(1200) {
		recording.Sample(7, 2, 0x10000+i)
	}
	file := elftest.Library("abcd", elftest.Func(strings.Repeat("f", 1<<19), 0x1000, 0x1000))
	p := files{"perf.data": recording.Bytes(), "app": file.Bytes()}.profile(t)
	wantText(t, p.Warnings.String(), "app could not be read", "at each use")
	if got, want := p.Functions[0].Name, path[1:256]+"+0x1000"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMapsThatShowTwoFilesUnderOnePath(t *testing.T) {
	s := files{
		"trace":  []byte("0x7f0000001010 0x7f0000001020\n0x7f1000001010 0x7f1000001020\n"),
		"maps.1": []byte("7f0000001000-7f0000002000 r-xp 00001000 08:01 10 /app/server (deleted)\n"),
		"maps.2": []byte("7f1000001000-7f1000002000 r-xp 00001000 08:01 11 /app/server\n"),
		"server": library(idA, "serve"),
	}.session(t)
	wantStacks(t, profileOf(t, s, Choices{}), "[ambiguous] [ambiguous]", "[ambiguous] [ambiguous]")
	wantStacks(t, profileOf(t, s, Choices{Assign: map[string]string{"/app/server@8:1:11": "server"}}), "[ambiguous] [ambiguous]", "serve serve")
}
