package elfread_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/symdrop/symdrop/elfread"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

const fixtures = "../internal/symbols/dwarf/testdata/"

func fixture(t *testing.T, name string) elfread.Source {
	t.Helper()
	data, err := os.ReadFile(fixtures + name)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.NewReader(data)
}

func TestStrippedFileWithItsDebugFile(t *testing.T) {
	stripped := bytes.NewReader(elftest.Library("aabb").Bytes())
	symbols := []elftest.Symbol{elftest.Func("_Z4lastv", 0x1020, 16), elftest.Func("first", 0x1000, 16)}
	file, err := elfread.Open(stripped, bytes.NewReader(elftest.Library("aabb", symbols...).Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Collect(file.Segments()); file.BuildID() != "aabb" || len(got) != 1 || !got[0].Executable || got[0].Offset != 0x1000 {
		t.Errorf("build-id %q, segments %+v", file.BuildID(), got)
	}
	if got := slices.Collect(file.Symbols()); !slices.Equal(got, []elfread.Symbol{{"first", 0x1000, 16}, {"_Z4lastv", 0x1020, 16}}) {
		t.Errorf("symbols %+v", got)
	}
	if address, ok := file.Address(0x1024); !ok || address != 0x1024 {
		t.Errorf("address %#x, %v", address, ok)
	}
	frames, err := file.Lookup(t.Context(), 0x1024, 0x1018, 0x1000, 0x1024)
	last := []elfread.Frame{{Symbol: "_Z4lastv", Function: "last()"}}
	if err != nil || !slices.EqualFunc(frames, [][]elfread.Frame{last, nil, {{Symbol: "first", Function: "first"}}, last}, slices.Equal) {
		t.Errorf("frames %+v, %v", frames, err)
	}
	_, err = elfread.Open(stripped, bytes.NewReader(elftest.Library("ccdd", symbols...).Bytes()))
	if err == nil || !strings.Contains(err.Error(), "aabb") || !strings.Contains(err.Error(), "ccdd") {
		t.Errorf("another build: %v", err)
	}
}

func TestWithoutBuildIDsTheDebugLinkDecides(t *testing.T) {
	debug, other := elftest.Library("", elftest.Func("right", 0x1000, 16)).Bytes(), elftest.Library("", elftest.Func("wrong", 0x1000, 16)).Bytes()
	program := elftest.Library("")
	if _, err := elfread.Open(bytes.NewReader(program.Bytes()), bytes.NewReader(other)); err == nil {
		t.Error("a file that nothing ties to the program was accepted")
	}
	link := binary.LittleEndian.AppendUint32([]byte("dbg\x00"), crc32.ChecksumIEEE(debug))
	program.Sections = append(program.Sections, elftest.Section{Name: ".gnu_debuglink", Data: link})
	if _, err := elfread.Open(bytes.NewReader(program.Bytes()), bytes.NewReader(other)); err == nil {
		t.Error("a file with another checksum was accepted")
	}
	if _, err := elfread.Open(bytes.NewReader(program.Bytes()), bytes.NewReader(debug)); err != nil {
		t.Error(err)
	}
}

func TestAKernelModulesOffsetsAreNoAddresses(t *testing.T) {
	module := elftest.File{Type: elf.ET_REL, Sections: []elftest.Section{elftest.Text(0, 0x1000), {Name: ".modinfo"}}}
	file, err := elfread.Open(bytes.NewReader(module.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	if address, ok := file.Address(0x800); ok {
		t.Errorf("got %#x, though the code does not start the file", address)
	}
}

func TestCompanionsAreUsedOrAskedFor(t *testing.T) {
	for program, companion := range map[string]string{"dwz.elf": "dwz.common", "clang-dwp.elf": "clang-dwp.dwp"} {
		for _, companions := range [][]elfread.Source{nil, {fixture(t, companion)}} {
			file, err := elfread.Open(fixture(t, program), companions...)
			if err != nil {
				t.Fatal(err)
			}
			var addresses []uint64
			for s := range file.Symbols() {
				for offset := range s.Size {
					addresses = append(addresses, s.Address+offset)
				}
			}
			frames, _ := file.Lookup(t.Context(), addresses...)
			named := slices.ContainsFunc(slices.Concat(frames...), func(f elfread.Frame) bool { return f.Inlined && f.Function == "shop::mix(int)" })
			if given := companions != nil; named != given || (len(file.Warnings()) == 0) != given {
				t.Errorf("%s, companion given: %v; inlined call named: %v; warnings %q", program, given, named, file.Warnings())
			}
		}
	}
}

func TestBadFilesAreErrors(t *testing.T) {
	whole := elftest.Library("aabb").Bytes()
	for _, data := range [][]byte{nil, []byte("#!/bin/sh\n"), whole[:20]} {
		if _, err := elfread.Open(bytes.NewReader(data)); err == nil {
			t.Errorf("%q was opened", data)
		}
		if _, err := elfread.Open(bytes.NewReader(whole), bytes.NewReader(data)); err == nil || !strings.Contains(err.Error(), "companion 1") {
			t.Errorf("%q as a companion: %v", data, err)
		}
	}
}

func TestACutFileWarns(t *testing.T) {
	whole := elftest.Library("aabb", elftest.Func("first", 0x1000, 16)).Bytes()
	file, err := elfread.Open(bytes.NewReader(whole[:len(whole)-8]))
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(file.Warnings(), " "); !strings.Contains(got, "cut short") {
		t.Errorf("warnings %q", got)
	}
}

func TestConcurrentLookupsAgree(t *testing.T) {
	file, err := elfread.Open(fixture(t, "gcc5.elf"))
	if err != nil {
		t.Fatal(err)
	}
	var results [4][]elfread.Frame
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() {
			for s := range file.Symbols() {
				frames, _ := file.Lookup(t.Context(), s.Address)
				results[i] = append(results[i], frames[0]...)
			}
		})
	}
	group.Wait()
	for _, got := range results {
		if len(got) == 0 || !slices.Equal(got, results[0]) {
			t.Errorf("got %v and %v", got, results[0])
		}
	}
}
