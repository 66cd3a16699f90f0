package export

import (
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/view"
)

func TestExportsNameTheirFilters(t *testing.T) {
	query := view.Query{TIDs: []int32{41}, Rewrite: view.Rewrite{HideModules: []string{"checkout"}}}
	for scrub, want := range map[bool]string{
		false: "thread 41 (payroll), module checkout hidden",
		true:  "thread 41 (thread-1), module process-1 hidden",
	} {
		for _, format := range []string{"top", "text", "csv", "svg", "pprof", "speedscope", "perf-script", "missing", "debuginfod"} {
			if text := readable(t, format, Job{Profile: exporttest.Shop(), Query: query, Scrub: scrub}); !strings.Contains(text, want) {
				t.Errorf("%s does not say %q:\n%s", format, want, text)
			}
		}
	}
}

func TestHiddenWeightIsAccountedFor(t *testing.T) {
	job := Job{Profile: exporttest.Shop(), Query: view.Query{Rewrite: view.Rewrite{HideModules: []string{"checkout"}}}}
	for format, want := range map[string]string{"top": "60.0% is in no row", "csv": "[no frames],,6000000,6000000,60.000,"} {
		if text := exported(t, format, job); !strings.Contains(text, want) {
			t.Errorf("%s does not say %q:\n%s", format, want, text)
		}
	}
}

func TestReportKeepsItsTimeAxisAndBaseline(t *testing.T) {
	job := Job{Profile: exporttest.Shop(), Baseline: exporttest.Shop(), Query: view.Query{From: 0.4, To: 1.1}, Scrub: true}
	p := loadReport(t, exported(t, "html", job))
	if p.Samples.Len() != 2 || p.Saved.Start != 1e9 || p.Saved.End != 4e9 || p.Saved.Baseline.Samples.Len() != 5 {
		t.Errorf("got %s", exporttest.Dump(p))
	}
	if dump := exporttest.Dump(p); strings.Contains(dump, "acme") {
		t.Errorf("a secret is left in:\n%s", dump)
	}
	if top := exported(t, "top", Job{Profile: p}); !strings.Contains(top, "7 ms. Filters: from 0.4 s to 1.1 s.") {
		t.Errorf("the reopened report gives:\n%s", top)
	}
}
