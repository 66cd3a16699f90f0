package session

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/view"
)

// twoInits has two static functions of one name.
var twoInits = elftest.Library(idA, elftest.Func("init", 0x1000, 0x40), elftest.Func("init", 0x1040, 0x40), elftest.Func("run", 0x1080, 0x40)).Bytes()

// samplesAt returns a recording of a process that has twoInits at an address, with a sample at each offset.
func samplesAt(pid int32, address uint64, offsets ...uint64) *perftest.File {
	f := perftest.New()
	f.Library(pid, 1, address, "/lib/libapp.so", idA)
	for i, offset := range offsets {
		f.Sample(pid, uint64(pid)*100+uint64(i), address+offset)
	}
	return f
}

// table returns each function's name and number of samples.
func table(t *testing.T, p *model.Profile) (rows []string) {
	t.Helper()
	s, err := view.Select(t.Context(), p, view.Query{})
	if err != nil {
		t.Fatal(err)
	}
	functions, err := view.Functions(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range functions {
		rows = append(rows, fmt.Sprint(f.Name, " ", f.Total*s.Samples/s.Total))
	}
	return rows
}

func TestTwoFunctionsOfOneNameAreTwoRows(t *testing.T) {
	p := files{"perf.data": samplesAt(7, base, 0x3f, 0x40, 0x50, 0x7f, 0x10).Bytes(), "libapp.so": twoInits}.profile(t)
	if got := table(t, p); !slices.Equal(got, []string{"init #2 3", "init #1 2"}) {
		t.Errorf("got %q", got)
	}
}

func TestUnmappedAddressesAreOneFrame(t *testing.T) {
	f := samplesAt(7, base)
	f.Sample(7, 2, base+0x80, 0x111, 0x222, 0x333)
	f.Sample(7, 3, base+0x80, 0x444)
	p := files{"perf.data": f.Bytes(), "libapp.so": twoInits}.profile(t)
	if got := table(t, p); !slices.Equal(got, []string{"run 2", "[unmapped] 2"}) {
		t.Errorf("got %q", got)
	}
	s, _ := view.Select(t.Context(), p, view.Query{})
	tree, _ := s.Tree(t.Context(), view.TopDown)
	if below := tree.Children(tree.Children(tree.Root)[0]); len(below) != 1 || tree.Name(below[0]) != "run" {
		t.Errorf("a run of unmapped frames is not one box")
	}
	if frames := s.Frames(nil, p.Samples.At(0).Stack); len(frames) != 4 || s.Name(frames[1].Function) != "0x111" {
		t.Errorf("the exports of stacks lose the addresses: %+v", frames)
	}
}

func TestSeveralRecordingsAsOne(t *testing.T) {
	const elsewhere = base + 0x100000
	s := files{
		"run/perf.data.1": samplesAt(7, base, 0x10, 0x80).Bytes(), "run/perf.data.2": samplesAt(8, elsewhere, 0x50, 0x50, 0x80, 0x80).Bytes(),
		"run/libapp.so": twoInits, "run/log": []byte("Call Trace:\n vfs_read+0x10/0x80\n ksys_read+0x20/0x90\n"),
	}.session(t)
	series := s.Series(nil)
	if len(series) != 1 || series[0].Name != "run/* (perf.data)" || len(series[0].Recordings) != 2 {
		t.Fatalf("got %+v", series)
	}
	merged, err := s.Merge(t.Context(), "", nil, Choices{})
	if err != nil {
		t.Fatal(err)
	}
	p := merged.Profile
	// Each recording has only one of the namesakes.
	if got := table(t, p); !slices.Equal(got, []string{"run 3", "init #2 2", "init #1 1"}) || len(p.Modules) != 2 || !p.Timed {
		t.Errorf("got %q in %d modules", got, len(p.Modules))
	}
	last := p.Samples.At(p.Samples.Len() - 1)
	place := p.Stacks.Locations(last.Stack)[0]
	if _, linked := merged.Code(place); p.Shifts.Address(p.Threads[last.Thread].PID, &p.Places[place]) != elsewhere+0x80 || linked != 0x1080 {
		t.Errorf("got %+v, linked at %#x", p.Places[place], linked)
	}
	if again, _ := s.Merge(t.Context(), "", nil, Choices{}); again != merged {
		t.Error("it was merged again")
	}
	withLog, err := s.Merge(t.Context(), "", s.recordingNames(), Choices{})
	if err != nil || !withLog.Profile.Warnings.Has(finding.UnsampledPart) || withLog.Profile.Samples.Len() != 6 {
		t.Errorf("with a trace: got %v", err)
	}
}

func (s *Session) recordingNames() (names []string) {
	for _, r := range s.Recordings() {
		names = append(names, r.Name)
	}
	return names
}

func TestRecordingsOfOtherMachinesLoseTheirTimes(t *testing.T) {
	const hostname = 3
	one, other := samplesAt(7, base, 0x80), samplesAt(7, base, 0x80)
	one.SetText(hostname, "one")
	other.SetText(hostname, "other")
	merged, err := files{"a": one.Bytes(), "b": other.Bytes()}.session(t).Merge(t.Context(), "", nil, Choices{})
	if err != nil {
		t.Fatal(err)
	}
	if p := merged.Profile; p.Timed || p.Facts.Host != "" || !p.Warnings.Has(finding.MergedMachines) || p.Stacks.Len() != 1 {
		t.Errorf("got %+v", p)
	}
}

func TestRecordingsOfOtherEventsAreNotMerged(t *testing.T) {
	for event, want := range map[string]string{"cycles/freq=99/": "<nil>", "page-faults": "a has cycles, but b has page-faults"} {
		one, other := samplesAt(7, base, 0x80), samplesAt(8, base, 0x80)
		one.Name(0, "cycles")
		other.Name(0, event)
		_, err := files{"a": one.Bytes(), "b": other.Bytes()}.session(t).Merge(t.Context(), "", nil, Choices{})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", event, err)
		}
	}
}
