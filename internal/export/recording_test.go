package export

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/session"
)

func symbolized(t *testing.T, files map[string]string) *model.Profile {
	t.Helper()
	s := session.New(source.Heap{})
	defer s.Close()
	for name, content := range files {
		if err := s.Add(t.Context(), []catalog.Input{{Name: name, Data: strings.NewReader(content)}}); err != nil {
			t.Fatal(err)
		}
	}
	p, err := s.Profile(t.Context(), "", session.Choices{})
	if err != nil {
		t.Fatalf("%v, among %+v", err, s.Files())
	}
	return p
}

func exampleFiles(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../../testdata/example/files/*")
	files := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(path)] = string(content)
	}
	return files
}

func TestSavedReportGivesTheSameExports(t *testing.T) {
	p := symbolized(t, exampleFiles(t))
	saved := *symbolized(t, map[string]string{"meaningless": exported(t, "html", Job{Profile: p})})
	saved.Name = p.Name
	for _, format := range profileFormats() {
		if got, want := readable(t, format, Job{Profile: &saved}), readable(t, format, Job{Profile: p}); got != want {
			t.Errorf("%s differs; got:\n%.2000s\nwant:\n%.2000s", format, got, want)
		}
	}
}

func TestAReapedTaskKeepsItsRecordedIDs(t *testing.T) {
	f := perftest.New()
	f.Sample(-1, 5, 0x1000)
	got := exported(t, "jsonl", Job{Profile: symbolized(t, map[string]string{"perf.data": string(f.Bytes())})})
	if !strings.Contains(got, `"pid":-1,"tid":-1,`) {
		t.Errorf("got %s", got)
	}
}

// This holds only if callers' addresses, the mappings and the kernel's anchor are all right.
func TestBarePprofCanBeSymbolizedLater(t *testing.T) {
	files := exampleFiles(t)
	want := symbolized(t, files)
	bare := symbolized(t, map[string]string{"perf.data": files["perf.data"]})
	files["perf.data"] = exported(t, "pprof", Job{Profile: bare})
	got := symbolized(t, files)
	if got, want := namedWeights(got, true), namedWeights(want, true); len(want) < 100 || !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// namedWeights returns the total weight of each named function, or of each of its lines.
func namedWeights(p *model.Profile, byLine bool) map[string]int64 {
	weights := map[string]int64{}
	for i := range p.Samples.Len() {
		s := p.Samples.At(i)
		for _, id := range p.Stacks.Locations(s.Stack) {
			for _, frame := range p.Places[id].Frames {
				if f := p.Functions[frame.Function]; f.Symbol != "" && byLine {
					weights[f.Name+" "+position(frame.File, frame.Line)] += s.Weight
				} else if f.Symbol != "" {
					weights[f.Name] += s.Weight
				}
			}
		}
	}
	return weights
}

func TestOurOwnReadersReadOurExports(t *testing.T) {
	p := symbolized(t, exampleFiles(t))
	for _, format := range []string{"pprof", "perf-script", "folded"} {
		back := symbolized(t, map[string]string{"meaningless": exported(t, format, Job{Profile: p})})
		got, want := namedWeights(back, format == "pprof"), namedWeights(p, format == "pprof")
		for name, weight := range want {
			if got[name] != weight {
				t.Errorf("in %s, %s weighs %d, want %d", format, name, got[name], weight)
			}
		}
	}
}

func TestRefusedFilesAreScrubbed(t *testing.T) {
	example := exampleFiles(t)
	p := symbolized(t, map[string]string{
		"perf.data":                    example["perf.data"],
		"Acme Corp/old/logmill":        strings.ReplaceAll(example["logmill"], "\xc8\x5e\x36\xc3", "else"), // its build-id
		"Acme Corp/kallsyms of acme-9": regexp.MustCompile(`(?m)^[0-9a-f]{16}`).ReplaceAllString(example["kallsyms"], "0000000000000000"),
	})
	if got := exported(t, "missing", Job{Profile: p}); strings.Count(got, "Acme Corp") != 2 {
		t.Fatalf("the files were not refused:\n%s", got)
	}
	saved := symbolized(t, map[string]string{"report": exported(t, "html", Job{Profile: p})})
	for _, format := range profileFormats() {
		for _, p := range []*model.Profile{p, saved} {
			if got := readable(t, format, Job{Profile: p, Scrub: true}); strings.Contains(strings.ToLower(got), "acme") {
				t.Errorf("%s of %s names a refused file:\n%.2000s", format, p.Name, got)
			}
		}
	}
}

func TestAGuestsAddressIsNotNamedFromTheHostsKernelWhenReadBack(t *testing.T) {
	const kallsyms = "ffffffff81000000 T _text\nffffffff81000000 T _stext\nffffffff81000100 T host_one\nffffffff81000200 T host_two\nffffffff81000300 T _etext\n"
	const script = "vm 7/7 1.000000: 1 cycles:\n\tffffffff81000110 [unknown] ([kernel.kallsyms])\n\n" +
		"vm 7/7 2.000000: 1 cycles:\n\tffffffff81000210 [unknown] ([guest.kernel.kallsyms])\n\n"
	bare := symbolized(t, map[string]string{"script": script})
	inputs := map[string]string{"original": script}
	for _, format := range []string{"pprof", "perf-script", "folded"} {
		inputs[format] = exported(t, format, Job{Profile: bare})
	}
	for name, input := range inputs {
		got := namedWeights(symbolized(t, map[string]string{name: input, "kallsyms": kallsyms}), false)
		if got["host_one"] != 1 || got["host_two"] != 0 {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAListOfAddressesAsksForAnAssignment(t *testing.T) {
	p := symbolized(t, map[string]string{"addresses.txt": "0x1130\n0x1140\n0x1150\n"})
	if got := exported(t, "missing", Job{Profile: p}); !strings.Contains(got, "assign that to [program].") {
		t.Errorf("got:\n%s", got)
	}
}
