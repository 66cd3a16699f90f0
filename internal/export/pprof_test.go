package export

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

func parsePprof(t failer, data string) *profile.Profile {
	t.Helper()
	p, err := profile.ParseData([]byte(data))
	if err != nil {
		t.Fatalf("parsing pprof: %v", err)
	}
	return p
}

func TestPprofStepsBackIntoTheCall(t *testing.T) {
	sample := parsePprof(t, exported(t, "pprof", Job{Profile: exporttest.Shop()})).Sample[1]
	if leaf, caller := sample.Location[0].Address, sample.Location[1].Address; leaf != 0x550110 || caller != 0x550204 {
		t.Errorf("the leaf is at %#x and its caller at %#x", leaf, caller)
	}
}

func TestPprofKeepsTheKernelAnchor(t *testing.T) {
	for _, anchor := range []string{"_text", "_stext"} {
		p := exporttest.Shop()
		p.Modules[3].Path = model.KernelPath + anchor
		m := parsePprof(t, exported(t, "pprof", Job{Profile: p, Scrub: true})).Sample[0].Location[0].Mapping
		if m.KernelRelocationSymbol != anchor || m.Start != 0xffffffff82000000 || m.BuildID != "cc03" {
			t.Errorf("with %s the mapping is %+v", anchor, m)
		}
	}
}

func TestEverySampleTypeIsKept(t *testing.T) {
	b := exporttest.NewBuilder(model.Sampled, model.Event{Name: "alloc_space", Unit: "bytes"})
	b.Events, b.DefaultEvent = append(b.Events, model.Event{Name: "inuse_space", Unit: "bytes"}), 1
	b.Threads = []model.Thread{{PID: model.Unknown, TID: model.Unknown}}
	for i, name := range []string{"freed", "kept"} {
		place := b.Place(0, 0, model.NoAddress, exporttest.Call{Name: name})
		b.Sample(model.Sample{Weight: int64(i), Event: 1, CPU: model.Unknown}, model.AsRecorded, place)
	}
	b.Samples.Values = [][]int64{{30, 40}, {0, 1}}

	for _, p := range []*model.Profile{b.Profile, loadReport(t, exported(t, "html", Job{Profile: b.Profile}))} {
		got := parsePprof(t, exported(t, "pprof", Job{Profile: p}))
		if got.DefaultSampleType != "inuse_space" || !slices.Equal(got.Sample[0].Value, []int64{30, 0}) || !slices.Equal(got.Sample[1].Value, []int64{40, 1}) {
			t.Errorf("got %s", got)
		}
		const lines = `{"event":"alloc_space","weight":30,"frames":[{"symbol":"freed","function":"freed"}]}
{"event":"alloc_space","weight":40,"frames":[{"symbol":"kept","function":"kept"}]}
`
		if got := exported(t, "jsonl", Job{Profile: p, Query: view.Query{Event: "alloc_space"}}); got != lines {
			t.Errorf("jsonl of the other type is:\n%s", got)
		}
		if got := exported(t, "jsonl", Job{Profile: p}); !strings.HasPrefix(got, `{"event":"inuse_space","weight":0,`) {
			t.Errorf("jsonl of the default type is:\n%s", got)
		}
		if got := exported(t, "folded", Job{Profile: p}); got != "kept 1\n" {
			t.Errorf("folded is %q", got)
		}
	}
}

func TestGoToolPprofReadsLinesAndInlining(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("this needs the go command")
	}
	path := filepath.Join(t.TempDir(), "shop.pb.gz")
	if err := os.WriteFile(path, []byte(exported(t, "pprof", Job{Profile: exporttest.Shop()})), 0o644); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("go", "tool", "pprof", "-symbolize=local", "-top", "-lines", "-tagfocus=comm=checkout|payroll", path).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, want := range []string{
		`File: checkout`, `Type: cpu-clock`, `6ms 60.00% .* add /usr/include/c\+\+/sum.h:7 \(inline\)`,
		`6ms 60.00% +cart::total\(int\) /home/alice/shop/cart.cpp:30`, `3ms 30.00% +\[libc.so.6\]`, `3ms 30.00% +vfs_write`,
	} {
		if !regexp.MustCompile(want).Match(out) {
			t.Errorf("%s is not in:\n%s", want, out)
		}
	}
}

func TestPprofRefusesMoreValuesThanFitInMemory(t *testing.T) {
	b := exporttest.NewBuilder(model.Sampled, model.Event{Name: "cycles"})
	b.Events, b.Threads = slices.Repeat(b.Events, 1<<15), make([]model.Thread, 1<<12+1)
	for i := range b.Threads {
		b.Sample(model.Sample{Weight: 1, Thread: uint32(i)}, model.Root)
	}
	if err := Write(t.Context(), brokenWriter{}, "pprof", Job{Profile: b.Profile}); err == nil || !strings.Contains(err.Error(), "choose one") {
		t.Errorf("got %v", err)
	}
	exported(t, "pprof", Job{Profile: b.Profile, Query: view.Query{Event: "cycles"}})
}
