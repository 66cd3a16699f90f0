package gprofng

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/read"
)

// An experiment is files by name.
type experiment struct {
	read.Files
	files map[string][]byte
}

func (e experiment) Beside() []string { return slices.Sorted(maps.Keys(e.files)) }

func (e experiment) Open(_ context.Context, name string) (source.Source, error) {
	return bytes.NewReader(e.files[name]), nil
}

func (e experiment) read(t *testing.T) (*model.Recording, error) {
	t.Helper()
	r, err := Read(t.Context(), read.Input{Data: bytes.NewReader(e.files["log.xml"]), Files: e})
	if err == nil && r.Validate() != nil {
		t.Fatal(r.Validate())
	}
	return r, err
}

func recorded(t testing.TB) experiment {
	t.Helper()
	e := experiment{files: map[string][]byte{}}
	for _, name := range []string{"log.xml", "map.xml", "data.frameinfo", "profile"} {
		data, err := os.ReadFile("testdata/deep.er/" + name + ".gz")
		if err != nil {
			t.Fatal(err)
		}
		in, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		if e.files[name], err = io.ReadAll(in); err != nil {
			t.Fatal(err)
		}
	}
	return e
}

func TestRecordedExperiment(t *testing.T) {
	e := recorded(t)
	r, err := e.read(t)
	if err != nil || !Detect(e.files["log.xml"]) || Detect(e.files["map.xml"]) {
		t.Fatal("not read:", err)
	}
	if r.Facts.Host != "example" || r.Facts.CommandLine != "/opt/deep" || r.Threads[0].Comm != "deep" || len(r.Warnings) > 0 {
		t.Errorf("got %+v, %+v, %q", r.Facts, r.Threads, r.Warnings)
	}
	var total int64
	for i, stack := range modeltest.Stacks(r) {
		total += r.Samples.At(i).Weight
		if strings.Count(stack, "deep+0x117c ") < 250 || !strings.HasSuffix(stack, "deep+0x117c (recorder-gave-up)") {
			t.Errorf("got %s", stack)
		}
	}
	if milliseconds := (total + 5e5) / 1e6; milliseconds != 20 {
		t.Errorf("the samples weigh %d ms", milliseconds)
	}
}

func encode(values ...any) (data []byte) {
	for _, value := range values {
		data, _ = binary.Append(data, binary.LittleEndian, value)
	}
	return data
}

func packet(kind uint16, values ...any) []byte {
	body := encode(values...)
	return encode(uint16(packetHeaderSize+len(body)), kind, body)
}

// frame makes the packet that gives a frame id the stack of the same id.
func frame(id uint64, flags uint32, words ...uint64) []byte {
	return packet(packetFrame, uint32(16), id, uint32(16+8*len(words)), nativeStack|flags, id, words)
}

func sample(seconds, frameID uint64) []byte {
	return packet(8, (100+seconds)*1e9, frameID, uint32(2))
}

// block pads packets as the collector does.
func block(packets ...[]byte) []byte {
	data := slices.Concat(packets...)
	return append(data, make([]byte, blockSize-len(data))...)
}

func segment(seconds int, name string) string {
	return fmt.Sprintf(`<event kind="map" object="segment" tstamp="%d.0" vaddr="0x1000" size="4096" foffset="+0x00002000" modes="0x005" name="%s"/>`, seconds, name)
}

func built(arch string) experiment {
	return experiment{files: map[string][]byte{
		"log.xml": []byte(`<experiment version="12.4">
<system hostname="example" arch="` + arch + `">
<process>app <input &</process>
<event kind="run" tstamp="100.000000000"/>
<profile name="profile" ptimer="1000">
<profpckt kind="8">
<field name="TSTAMP" offset="4" type="INT64"/>
<field name="FRINFO" offset="12" type="INT64"/>
<field name="NTICK" offset="20" type="INT32"/>
<profile name="heaptrace">
<profpckt kind="9">
<field name="FRINFO" offset="4" type="INT64"/>`),
		"map.xml": []byte(strings.Join([]string{
			`<event kind="map" object="dynfunc" name="[vdso]" vaddr="0x9800" size="16" funcname="__vdso_time" />`,
			`<event kind="map" object="function" tstamp="0.0" vaddr="0x9700" size="1024" name="[vdso]" />`,
			segment(2, "/lib/red&green.so"), `<event kind="unmap" tstamp="4.0" vaddr="0x1000"/>`,
			segment(6, "/lib/blue.so"), `<event kind="unmap" tstamp="7.0" vaddr="0x1000"/>`,
		}, "\n")),
		"data.frameinfo": slices.Concat(
			block(frame(1, 0, 0x1010), frame(2, hasRest, 0x9808, 0x9900, 50), frame(3, 0), frame(4, hasRest, 4), frame(5, 0, 0x1010, ^uint64(2))),
			block(packet(packetPiece, uint32(0), uint64(50), uint64(0x1020)), packet(packetPiece, uint32(0), uint64(3), uint64(0x1030)))),
		"profile": block(sample(1, 1), sample(3, 1), sample(5, 1), sample(8, 1), sample(3, 2), sample(3, 3), sample(3, 4), sample(3, 5), sample(3, 6)),
	}}
}

func TestMappingsAndPieces(t *testing.T) {
	r, err := built("x86_64").read(t)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"red&green.so+0x2010", // before the collector noticed it
		"red&green.so+0x2010",
		"blue.so+0x2010", // the next, not the one that was unloaded
		"0x1010",
		"__vdso_time [vdso]+0x900 red&green.so+0x2020",
		"red&green.so+0x2030",
		"(too-deep)",
		"red&green.so+0x2010 (recorder-gave-up)",
		"(bad-tables)",
	}
	if got := modeltest.Stacks(r); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if r.Samples.At(0).Weight != 2e6 || len(r.Warnings) != 2 || r.Facts.CommandLine != "app <input &" {
		t.Errorf("got %+v, %q, %+v", r.Samples.At(0), r.Warnings, r.Facts)
	}
}

func TestJoinedStacksAreInProportionToTheFiles(t *testing.T) {
	// A library that is loaded again and again makes new locations of the same addresses.
	e, addresses := built("x86_64"), make([]uint64, 2000)
	for i := range addresses {
		addresses[i] = 0x1000 + uint64(i)
	}
	e.files["data.frameinfo"], e.files["profile"], e.files["map.xml"] = block(frame(1, 0, addresses...)), nil, nil
	var samples [][]byte
	for i := range 2000 {
		e.files["map.xml"] = fmt.Appendln(e.files["map.xml"], segment(2*i, fmt.Sprint("/lib/", i)))
		samples = append(samples, sample(uint64(2*i+1), 1))
	}
	for some := range slices.Chunk(samples, 500) {
		e.files["profile"] = append(e.files["profile"], block(some...)...)
	}
	if _, err := e.read(t); err == nil || !strings.Contains(err.Error(), "expand far beyond") {
		t.Errorf("got %v", err)
	}
}

func TestFunctionsThatShareAddressesNameNothing(t *testing.T) {
	var text string
	for _, f := range []function{{0x100, 0x100, "old"}, {0x110, 0x10, "a"}, {0x130, 0x10, "b"}, {0x200, 0x10, "alone"}, {0x300, 8, "first"}, {0x300, 8, "second"}} {
		text += fmt.Sprintf(`<event kind="map" object="function" vaddr="%#x" size="%d" name="%s"/>`+"\n", f.start, f.size, f.name)
	}
	for _, alias := range []string{"time", "__vdso_time"} {
		text += `<event kind="map" object="dynfunc" name="[vdso]" vaddr="0x400" size="16" funcname="` + alias + `"/>` + "\n"
	}
	m, err := readMaps(t.Context(), strings.NewReader(text), model.NewBuilder("", model.Sampled))
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[uint64]string{0x110: "", 0x130: "", 0x200: "alone", 0x300: "", 0x400: "time"} {
		if got := m.functionAt(address); got != want {
			t.Errorf("%#x: got %q", address, got)
		}
	}
}

func TestOnlyX86HasSteppedBack(t *testing.T) {
	r, err := built("aarch64").read(t)
	if err != nil || modeltest.Stacks(r)[4] != "__vdso_time [vdso]+0x900^ red&green.so+0x2020^" {
		t.Errorf("got %q, %v", modeltest.Stacks(r), err)
	}
}

func TestCutAndMissingFiles(t *testing.T) {
	e := built("x86_64")
	e.files["profile"] = e.files["profile"][:60]
	if r, err := e.read(t); err != nil || r.Samples.Len() != 2 || !strings.Contains(r.Warnings[0].String(), "profile is cut") {
		t.Errorf("got %+v, %v", r, err)
	}
	delete(e.files, "map.xml")
	if _, err := e.read(t); err == nil || !strings.Contains(err.Error(), "map.xml is missing") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, e := range []experiment{recorded(f), built("x86_64")} {
		short := func(name string) []byte {
			return bytes.TrimRight(e.files[name][:min(len(e.files[name]), 8192)], "\x00\n ")
		}
		f.Add(short("log.xml"), short("map.xml"), short("data.frameinfo"), short("profile"))
	}
	f.Fuzz(func(t *testing.T, log, mapFile, frames, profile []byte) {
		e := experiment{files: map[string][]byte{"log.xml": log, "map.xml": mapFile, "data.frameinfo": frames, "profile": profile}}
		_, _ = e.read(t) // it validates what it reads
	})
}
