package export

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/report"
	"github.com/symdrop/symdrop/internal/view"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

const testPage = `<!doctype html><p>viewer</p><script type="application/x-symdrop-report" id="symdrop-report"></script><p>end</p>`

// A failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func exported(t failer, format string, job Job) string {
	t.Helper()
	job.Page = []byte(testPage)
	var out bytes.Buffer
	if err := Write(context.Background(), &out, format, job); err != nil {
		t.Fatalf("%s: %v", format, err)
	}
	return out.String()
}

func loadReport(t failer, page string) *model.Profile {
	t.Helper()
	p, err := report.LoadPage(context.Background(), strings.NewReader(page))
	if err != nil {
		t.Fatalf("reading the report back: %v", err)
	}
	return p
}

// readable is an export with the compressed formats spelled out.
func readable(t failer, format string, job Job) string {
	t.Helper()
	text := exported(t, format, job)
	switch format {
	case "pprof":
		return parsePprof(t, text).String()
	case "html":
		return exporttest.Dump(loadReport(t, text))
	}
	return text
}

// profileFormats are all that depend on one profile, and on no file.
func profileFormats() (names []string) {
	for _, format := range formats {
		if format.write != nil && !format.IsSpecial() {
			names = append(names, format.Name)
		}
	}
	return names
}

func TestSnapshots(t *testing.T) {
	check := func(name, got string) {
		path := filepath.Join("testdata", name)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); err != nil || string(want) != got {
			t.Errorf("%s differs (%v); got:\n%s", path, err, got)
		}
	}
	for _, format := range profileFormats() {
		if format != "html" {
			check("shop."+format, readable(t, format, Job{Profile: exporttest.Shop()}))
		}
	}
	check("crash.text", exported(t, "text", Job{Profile: exporttest.Crash()}))
	check("crash.jsonl", exported(t, "jsonl", Job{Profile: exporttest.Crash()}))
}

func TestTraceKeepsItsOwnText(t *testing.T) {
	p := exporttest.Crash()
	p.Kind = model.Trace
	got := exported(t, Default(p), Job{Profile: p})
	for _, line := range p.Text {
		_, rest, ok := strings.Cut(got, line)
		if !ok {
			t.Fatalf("%q is not in its place in:\n%s", line, got)
		}
		got = rest
	}
	if got != "\n" {
		t.Errorf("%q follows the text", got)
	}
}

func TestQueries(t *testing.T) {
	const (
		cart  = "checkout;main;cart::total(int);add 6000000\n"
		write = "payroll;[cut stacks];libc.so.6+0x1a2b;vfs_write 3000000\n"
		idle  = "swapper;do_idle 1000000\n"
	)
	for name, test := range map[string]struct {
		query view.Query
		want  string
	}{
		"event":   {view.Query{Event: "page-faults"}, "checkout;main 5\n"},
		"thread":  {view.Query{TIDs: []int32{41}}, write},
		"label":   {view.Query{Label: "tenant=globex"}, cart},
		"time":    {view.Query{From: 0.25, To: 0.75}, "checkout;main;cart::total(int);add 4000000\n"},
		"kernel":  {view.Query{Space: view.KernelSpace}, write + idle},
		"idle":    {view.Query{HideIdle: true}, write + cart},
		"focus":   {view.Query{Rewrite: view.Rewrite{Focus: "vfs_write"}}, "payroll;vfs_write 3000000\n"},
		"inlined": {view.Query{Rewrite: view.Rewrite{FoldInlined: true}}, write + "checkout;main;cart::total(int) 6000000\n" + idle},
		"hide":    {view.Query{Rewrite: view.Rewrite{Hide: []string{"cart::total(int)"}}}, write + "checkout;main;add 6000000\n" + idle},
		"nothing": {view.Query{TIDs: []int32{99}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			job := Job{Profile: exporttest.Shop(), Query: test.query}
			if got := exported(t, "folded", job); got != test.want {
				t.Errorf("got:\n%swant:\n%s", got, test.want)
			}
			saved := loadReport(t, exported(t, "html", job))
			if got := exported(t, "folded", Job{Profile: saved}); got != test.want {
				t.Errorf("the report holds:\n%swant:\n%s", got, test.want)
			}
			if !strings.Contains(saved.Warnings.String(), "This report") {
				t.Errorf("the report does not say that it was filtered: %q", saved.Warnings)
			}
			for _, format := range profileFormats() {
				if got := readable(t, format, job); strings.Contains(got, "do_idle") && !strings.Contains(test.want, "do_idle") {
					t.Errorf("%s holds what was filtered out:\n%s", format, got)
				}
			}
		})
	}
}

func TestShortNamesAreOnlyForDisplay(t *testing.T) {
	job := Job{Profile: exporttest.Shop(), Query: view.Query{ShortNames: true}}
	for format, full := range map[string]bool{
		"top": false, "text": false, "folded": false, "csv": false, "svg": false, "speedscope": false,
		"jsonl": true, "pprof": true, "perf-script": true, "html": true,
	} {
		if got := readable(t, format, job); !strings.Contains(got, "cart::total") || strings.Contains(got, "total(int)") != full {
			t.Errorf("%s, where full names are %v:\n%s", format, full, got)
		}
	}
}

func TestTopKeepsLongNamesToOneLine(t *testing.T) {
	b := exporttest.NewBuilder(model.Sampled, model.Event{Name: "cycles"})
	b.Threads = []model.Thread{{}}
	for _, name := range []string{"box::List<" + strings.Repeat("int, ", 200) + "int>::add(int)", strings.Repeat("deep.", 200) + "last", "f(int)"} {
		b.Sample(model.Sample{Weight: 1}, model.Root, b.Place(0, 8, 0, exporttest.Call{Name: name}))
	}
	got := exported(t, "top", Job{Profile: b.Profile})
	for _, want := range []string{" box::List::add\n", "…", "deep.last\n", " f(int)\n", "shortened"} {
		if !strings.Contains(got, want) || len(got) > 600 {
			t.Errorf("want %q in a short text, got:\n%s", want, got)
		}
	}
}

func TestTwinModulesStayApart(t *testing.T) {
	for _, twins := range [][2]model.Module{
		{{Path: "/app/server", BuildID: "aa01"}, {Path: "/app/server", BuildID: "bb02"}},
		{{Path: "/app/server", Inode: 5}, {Path: "/app/server", Inode: 6}},
	} {
		b := exporttest.NewBuilder(model.Sampled, model.Event{Name: "cycles"})
		b.Threads = []model.Thread{{Comm: "server"}}
		for i, label := range []string{"server (one)", "server (two)"} {
			module := b.Module(0x1000, model.ModuleStatus{Module: twins[i], Label: label, Next: finding.Sentence("Drop it.")})
			b.Sample(model.Sample{Weight: 1}, model.Root, b.Place(module, 8, 0, exporttest.Call{Name: "work"}))
		}
		for _, format := range profileFormats() {
			got := readable(t, format, Job{Profile: b.Profile, Options: Options{Function: "work"}})
			if !strings.Contains(got, "server (one)") || !strings.Contains(got, "server (two)") {
				t.Errorf("%s merges the twins:\n%s", format, got)
			}
		}
		if got := parsePprof(t, exported(t, "pprof", Job{Profile: b.Profile})).Compact(); len(got.Mapping) != 2 {
			t.Errorf("pprof merges the twins' mappings:\n%s", got)
		}
		if got := exported(t, "folded", Job{Profile: b.Profile, Scrub: true}); strings.Count(got, "\n") != 2 {
			t.Errorf("scrubbing merges the twins:\n%s", got)
		}
	}
}

func TestEachProcessKeepsItsOwnAddresses(t *testing.T) {
	b := exporttest.NewBuilder(model.Sampled, model.Event{Name: "cycles"})
	b.Threads = []model.Thread{{PID: 1, TID: 1}, {PID: 2, TID: 2}}
	b.Module(0x10000, model.ModuleStatus{Module: model.Module{Path: "/unsampled"}})
	library := b.Module(0x50000, model.ModuleStatus{Module: model.Module{Path: "/libz.so"}})
	b.Shifts = model.Shifts{{PID: 2, Mapping: model.MappingID(library)}: 0x20000}
	place := b.Place(library, 8, 0, exporttest.Call{Name: "inner"}, exporttest.Call{Name: "outer"})
	for _, thread := range []uint32{0, 1, 0, 1} {
		b.Sample(model.Sample{Weight: 1, Thread: thread}, model.Root, place)
	}
	const twoSamples = "50008 50008 70008 70008"
	for _, p := range []*model.Profile{b.Profile, loadReport(t, exported(t, "html", Job{Profile: b.Profile, Scrub: true}))} {
		for _, format := range []string{"jsonl", "perf-script"} {
			got := regexp.MustCompile(`\d0008`).FindAllString(exported(t, format, Job{Profile: p}), -1)
			if strings.Join(got, " ") != twoSamples+" "+twoSamples {
				t.Errorf("%s has the addresses %s", format, got)
			}
		}
	}
}

func TestScrubbingReachesEveryFormat(t *testing.T) {
	for _, p := range []*model.Profile{exporttest.Shop(), exporttest.Crash()} {
		for _, format := range profileFormats() {
			got := readable(t, format, Job{Profile: p, Scrub: true})
			for _, detail := range []string{"acme", "till7", "hunter2", "alice", "checkout", "payroll", "globex", "tenant", "monday"} {
				if strings.Contains(got, detail) {
					t.Errorf("%s of %s holds %q:\n%s", format, p.Name, detail, got)
				}
			}
		}
	}
	job := Job{Profile: exporttest.Shop(), Scrub: true, Query: view.Query{Label: "tenant=globex", Container: "acme-pod"}}
	if got, want := exported(t, "folded", job), "process-1;main;cart::total(int);add 6000000\n"; got != want {
		t.Errorf("filtered by scrubbed names: got %q, want %q", got, want)
	}
}

func TestReportCarriesSourceOnlyIfAsked(t *testing.T) {
	job := Job{Profile: exporttest.Shop(), Source: func(_ context.Context, path string) []string {
		if path == "/home/alice/shop/cart.cpp" {
			return []string{"int total(int n) {"}
		}
		return nil
	}}
	saved := loadReport(t, exported(t, "html", job))
	if len(saved.Sources) != 1 || saved.Sources["/home/alice/shop/cart.cpp"][0] != "int total(int n) {" {
		t.Errorf("the report holds %q", saved.Sources)
	}
	if got := loadReport(t, exported(t, "html", Job{Profile: saved})).Sources; got != nil {
		t.Errorf("saved again without source, it holds %q", got)
	}
	again := Job{Profile: saved, Scrub: true, Source: func(context.Context, string) []string { return nil }}
	scrubbed := loadReport(t, exported(t, "html", again))
	if file := scrubbed.Places[2].Frames[1].File; len(scrubbed.Sources[file]) != 1 || strings.Contains(file, "alice") {
		t.Errorf("scrubbed, a frame is in %q and the report holds %q", file, scrubbed.Sources)
	}
	job.Query.TIDs = []int32{41}
	if got := loadReport(t, exported(t, "html", job)).Sources; got != nil {
		t.Errorf("without cart.cpp's samples, it holds %q", got)
	}
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestErrors(t *testing.T) {
	job := Job{Profile: exporttest.Shop(), Page: []byte(testPage)}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, format := range profileFormats() {
		if err := Write(t.Context(), brokenWriter{}, format, job); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s into a broken pipe: %v", format, err)
		}
		if err := Write(cancelled, io.Discard, format, job); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, cancelled: %v", format, err)
		}
	}
	for want, err := range map[string]error{
		"choose one of top, text": Write(t.Context(), io.Discard, "flame", job),
		"no recording":            Write(t.Context(), io.Discard, "top", Job{}),
		"build symdrop with make": Write(t.Context(), io.Discard, "html", Job{Profile: job.Profile}),
		"no event is called":      Write(t.Context(), io.Discard, "top", Job{Profile: job.Profile, Query: view.Query{Event: "x"}}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestTextCacheStartsAfresh(t *testing.T) {
	piece := func(id uint32) []byte { return bytes.Repeat([]byte{byte(id)}, cacheSize/4) }
	cache := newTextCache(8, func(out []byte, id uint32) []byte { return append(out, piece(id)...) })
	for i := range uint32(36) {
		if id := i / 3 % 8; !bytes.Equal(cache.appendTo(nil, id), piece(id)) || len(cache.text) > cacheSize*5/4 {
			t.Fatalf("call %d gave other text, or left %d bytes in the cache", i, len(cache.text))
		}
	}
}

// The page sends empty lists for the filters that are not set.
func TestEmptyListsAreNoFilter(t *testing.T) {
	empty := view.Query{PIDs: []int32{}, TIDs: []int32{}, Rewrite: view.Rewrite{Hide: []string{}, HideModules: []string{}}}
	for _, format := range profileFormats() {
		got, want := readable(t, format, Job{Profile: exporttest.Shop(), Query: empty}), readable(t, format, Job{Profile: exporttest.Shop()})
		if got != want {
			t.Errorf("%s differs; got:\n%s\nwant:\n%s", format, got, want)
		}
	}
}

func TestOneStackCannotStandForGigabytes(t *testing.T) {
	b := exporttest.NewBuilder(model.Sampled, model.Event{Name: "cycles"})
	b.Threads = []model.Thread{{}}
	place := b.Place(0, 8, 0, exporttest.Call{Name: strings.Repeat("x", 1<<20)})
	b.Sample(model.Sample{Weight: 1}, model.Root, place)
	b.Sample(model.Sample{Weight: 1}, model.Root, slices.Repeat([]model.LocationID{b.Place(0, 9, 0)}, 3000)...)
	exported(t, "folded", Job{Profile: b.Profile}) // the long name is not in the deep stack

	b.Sample(model.Sample{Weight: 1}, model.Root, slices.Repeat([]model.LocationID{place}, 300)...)
	for _, format := range []string{"folded", "jsonl", "perf-script", "text"} {
		if err := Write(t.Context(), io.Discard, format, Job{Profile: b.Profile}); err == nil || !strings.Contains(err.Error(), "one stack") {
			t.Errorf("%s: %v", format, err)
		}
	}
	exported(t, "html", Job{Profile: b.Profile})
}
