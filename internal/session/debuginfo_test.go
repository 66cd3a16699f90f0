package session

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
)

func fixture(t testing.TB, reader, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(path.Join("../symbols", reader, "testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// wantLines is wantStacks with each frame's file and line.
func wantLines(t *testing.T, p *model.Profile, want ...string) {
	t.Helper()
	var got []string
	for i := range p.Samples.Len() {
		for _, id := range p.Stacks.Locations(p.Samples.At(i).Stack) {
			for _, frame := range p.Places[id].Frames {
				got = append(got, fmt.Sprintf("%s %s:%d", p.Functions[frame.Function].Symbol, path.Base(frame.File), frame.Line))
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q\nmodules: %+v", got, want, p.Modules)
	}
}

// In the DWARF fixtures this address is in note, inlined into checkout.cold.
const shopBase, inNote = 0x400000, 0x400120

func shopRecording() []byte {
	f := perftest.New()
	f.Map(perftest.Mapping{PID: 7, Start: shopBase, Size: 0x1000, Path: "/bin/shop"})
	f.Sample(7, 1, inNote)
	return f.Bytes()
}

func TestCompanionsAreAskedForAndFoundUnderAnyName(t *testing.T) {
	for program, c := range map[string]struct{ companion, askedAs string }{
		"dwz.elf": {"dwz.common", "dwz.common"}, "sup.elf": {"sup.common", "sup.common"},
		"gcc-dwo.elf": {"gcc-dwo-shop.dwo", "gcc-dwo-shop.dwo"}, "gcc-dwp.elf": {"gcc-dwp.dwp", "gcc-dwp-shop.dwo"},
	} {
		s := files{"perf.data": shopRecording(), "shop": fixture(t, "dwarf", program), "decoy": fixture(t, "dwarf", "clang-dwp.dwp")}.session(t)
		p := profileOf(t, s, Choices{})
		if got := stacks(p)[0]; !strings.HasSuffix(got, "checkout.cold") {
			t.Errorf("%s alone gives %q", program, got)
		}
		wantText(t, moduleOf(t, p, "shop").Next.String(), c.askedAs)

		files{"late": fixture(t, "dwarf", c.companion)}.addTo(t, s)
		p = profileOf(t, s, Choices{})
		wantLines(t, p, "note shop.cpp:14", "checkout.cold shop.cpp:25")
		if m := moduleOf(t, p, "shop"); !m.Next.IsZero() || !slices.Equal(m.Files, []string{"shop", "late"}) {
			t.Errorf("%s: got %+v", program, m)
		}
	}
}

func TestAFileAddsLinesOnlyToTheFunctionThatAProfileNames(t *testing.T) {
	for given, want := range map[string][]string{
		"checkout.cold": {"note shop.cpp:14", "checkout.cold shop.cpp:25"}, "refund": {"refund .:0"},
	} {
		mapping := &profile.Mapping{ID: 1, Start: shopBase, Limit: shopBase + 0x1000, File: "/bin/shop"}
		function := &profile.Function{ID: 1, Name: given, SystemName: given}
		location := &profile.Location{ID: 1, Mapping: mapping, Address: inNote, Line: []profile.Line{{Function: function}}}
		var data bytes.Buffer
		if err := (&profile.Profile{
			SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}},
			Sample:     []*profile.Sample{{Location: []*profile.Location{location}, Value: []int64{1}}},
			Mapping:    []*profile.Mapping{mapping}, Function: []*profile.Function{function}, Location: []*profile.Location{location},
		}).Write(&data); err != nil {
			t.Fatal(err)
		}
		wantLines(t, files{"cpu.pb.gz": data.Bytes(), "shop": fixture(t, "dwarf", "gcc5.elf")}.profile(t), want...)
	}
}

// demoModule has demo_read at its start and demo_fail, in a section of its own, at 0x40.
func demoModule(t testing.TB) []byte { return fixture(t, "object", "module-x86_64.elf") }

func TestTheSameBootsListPlacesAModulesOtherSections(t *testing.T) {
	const start = xfsBase + 0x100000
	recording := func(address uint64) []byte {
		f := perftest.New()
		f.MapKernel("_text", running, textSize, "")
		f.Map(perftest.Mapping{PID: -1, Start: start, Size: 0x1000, Path: "/lib/modules/demo.ko"})
		f.Sample(0, 1, perftest.Kernel, address)
		return f.Bytes()
	}
	want := []string{"count module.c:5", "demo_fail module.c:10"}
	wantLines(t, files{"perf.data": recording(start + 0x40), "demo.ko": demoModule(t)}.profile(t), want...)
	list := fmt.Appendf(kallsyms(running, 0), "%x t demo_read\t[demo]\n%x t demo_fail\t[demo]\n", start, start+0x800)
	wantLines(t, files{"perf.data": recording(start + 0x800), "demo.ko": demoModule(t), "kallsyms": list}.profile(t), want...)
	wantStacks(t, files{"perf.data": recording(start + 0x840), "demo.ko": demoModule(t), "kallsyms": list}.profile(t), "[no-symbol]")
}

func TestTheListOfModulesPlacesRawAddresses(t *testing.T) {
	p := files{
		"trace": fmt.Appendf(nil, "%#x\n%#x\n", xfsBase+0x40, xfsBase), "demo.ko": demoModule(t),
		"modules": fmt.Appendf(nil, "demo 16384 0 - Live %#x (OE)\n", xfsBase),
	}.profile(t)
	wantStacks(t, p, "count demo_fail", "count demo_read")
}
