package pprof

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/read/readtest"
)

func protobuf(t testing.TB) []byte {
	app := &profile.Mapping{ID: 1, Start: 0x1000, Limit: 0x2000, Offset: 0x4000, File: "/bin/app", BuildID: "ABCD"}
	kernel := &profile.Mapping{ID: 2, Start: 0xffff800000010000, Limit: 1<<64 - 1, Offset: 0xffff800000010000, File: "[kernel.kallsyms]_stext"}
	inner, outer := &profile.Function{ID: 1, Name: "inner()", SystemName: "_Z5innerv"}, &profile.Function{ID: 2, Name: "main", Filename: "main.c"}
	locations := []*profile.Location{
		{ID: 1, Mapping: kernel, Address: 0xffff800000010040},
		{ID: 2, Mapping: app, Address: 0x1010},
		{ID: 3, Mapping: app, Address: 0x1020, Line: []profile.Line{{Function: inner}, {Function: outer, Line: 9}}},
	}
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "objects", Unit: "count"}, {Type: "space", Unit: "bytes"}}, DefaultSampleType: "objects",
		Mapping: []*profile.Mapping{app, kernel}, Function: []*profile.Function{inner, outer}, Location: locations,
		Sample: []*profile.Sample{
			{Location: locations, Value: []int64{3, 96}, Label: map[string][]string{"route": {"/cart"}}, NumLabel: map[string][]int64{"pid": {7}}},
			{Value: []int64{1, 8}},
		},
	}
	var data bytes.Buffer
	if err := p.WriteUncompressed(&data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func TestProtobufKeepsNamesLabelsAndEverySampleType(t *testing.T) {
	r := readtest.Files{}.Read(t, Read, protobuf(t))
	first := r.Samples.At(0)
	for _, pair := range [][2]any{
		{modeltest.Stacks(r), []string{"[kernel.kallsyms]+0xffff800000010040 app+0x4010 _Z5innerv<main", ""}},
		{r.Kernel, model.KernelBase{Anchor: "_stext", AnchorAddress: 0xffff800000010000}},
		{r.Modules[1:], []model.Module{{Path: "/bin/app", BuildID: "abcd"}, {Path: "[kernel.kallsyms]_stext", Kind: model.Kernel}}},
		{r.Samples.Values, [][]int64{{3, 1}, {96, 8}}},
		{first.Weight, int64(3)},
		{r.Threads[first.Thread].PID, int32(7)},
		{r.LabelSets[first.Labels], []model.Label{{Key: "route", Text: "/cart"}, {Key: "pid", Numeric: true, Number: 7}}},
		{r.Givens[1].Calls, []model.Call{{Symbol: "_Z5innerv", Name: "inner()"}, {Symbol: "main", File: "main.c", Line: 9}}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("got %+v, want %+v", pair[0], pair[1])
		}
	}
}

const memoryMap = "00500000-00600000 r-xp 00001000 08:01 12 /bin/app\n"

func gperftools() []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, []uint64{0, 3, 0, 1000, 0, 5, 2, 0x500010, 0x500021, 1, 1, 0x500030, 0, 1, 0})
	return append(data, memoryMap...)
}

const heapText = "heap profile: 1: 64 [1: 64] @ heapprofile\n1: 64 [1: 64] @ 0x500011\n\nMAPPED_LIBRARIES:\n" + memoryMap

func TestLegacyFormatsAreSteppedBackOnce(t *testing.T) {
	for data, want := range map[string][]string{string(gperftools()): {"app+0x1010 app+0x1020", "app+0x1030"}, heapText: {"app+0x1010"}} {
		if got := modeltest.Stacks(readtest.Files{}.Read(t, Read, []byte(data))); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACutProfileSaysSo(t *testing.T) {
	data := protobuf(t)
	if _, err := (readtest.Files{}).Try(t, Read, data[:len(data)/2]); err == nil || !strings.Contains(err.Error(), "cut short or damaged") {
		t.Errorf("got %v", err)
	}
}

func TestEveryCutOfAGperftoolsProfileSaysSo(t *testing.T) {
	for _, whole := range []string{string(gperftools()), heapText} {
		if r := (readtest.Files{}).Read(t, Read, []byte(whole)); len(r.Warnings) > 0 {
			t.Errorf("the whole file: got %q", r.Warnings)
		}
		for size := 45; size < len(whole); size++ {
			if whole[size:] == memoryMap && whole != heapText { // the map is optional
				continue
			}
			r, err := readtest.Files{}.Try(t, Read, []byte(whole[:size]))
			if err != nil {
				t.Fatalf("%d bytes: %v", size, err)
			}
			if !strings.Contains(r.Warnings.String(), "input is cut short") || len(r.Modules) > 1 {
				t.Errorf("%d bytes: got %q and %v", size, r.Warnings, r.Modules)
			}
		}
	}
}

func TestProfilesThatWouldExpandHugelyAreRefused(t *testing.T) {
	field := func(number byte, content string) string {
		return string(binary.AppendUvarint([]byte{number<<3 | wireBytes}, uint64(len(content)))) + content
	}
	start := field(1, "") + field(6, "") + field(6, strings.Repeat("x", 1<<20))
	legacySample, _ := binary.Append(nil, binary.LittleEndian, []uint32{1, 0})
	legacyStart, _ := binary.Append(nil, binary.LittleEndian, []uint32{0, 3, 0, 1000, 0})
	for name, data := range map[string]string{
		"samples":        start + strings.Repeat(field(2, ""), 9<<20),
		"locations":      start + strings.Repeat(field(4, ""), 9<<20),
		"labels":         start + field(2, strings.Repeat(field(3, ""), 6<<20)),
		"one long label": start + field(2, "\x10\x01"+strings.Repeat(field(3, "\x08\x01\x10\x01"), 300)),
		"one long name":  start + field(5, "\x08\x01\x10\x01") + field(4, "\x08\x01"+strings.Repeat(field(4, "\x08\x01"), 600)),
		"legacy text":    heapText + strings.Repeat("\n", 4<<20),
		"legacy binary":  string(legacyStart) + strings.Repeat(string(legacySample), 9<<20),
	} {
		if _, err := (readtest.Files{}).Try(t, Read, []byte(data)); err == nil || !strings.Contains(err.Error(), "which is the limit") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOtherFilesAreNoProfiles(t *testing.T) {
	for _, text := range []string{"", "\n\n\n\n\n\n\n\n\n\n\n\n\n\n", "2 profiles are attached\n", "Hi Pat, PX `h` H P", "\x00\x00\x00\x00\x00\x00\x00\x00", "--- a/file.c\n"} {
		if Detect([]byte(text)) {
			t.Errorf("%q was taken for a profile", text)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(protobuf(f))
	f.Add(gperftools())
	f.Add([]byte(heapText))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = readtest.Files{}.Try(t, Read, data) // Try checks what it returns
	})
}
