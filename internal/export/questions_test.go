package export

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/view"
	"github.com/symdrop/symdrop/internal/view/viewtest"
)

// fasterShop spends half of Shop's time in add.
func fasterShop() Job {
	p := exporttest.Shop()
	for i := range p.Samples.Len() {
		if s := p.Samples.At(i); s.Thread == 0 {
			s.Weight /= 6
		}
	}
	return Job{Profile: p, Baseline: exporttest.Shop()}
}

func TestQuestions(t *testing.T) {
	for _, tc := range []struct {
		format  string
		options Options
		want    string
	}{
		{"top", Options{By: view.ByProcess}, `80.0% +4 ms +40 +checkout`},
		{"top", Options{By: view.ByLine}, `20.0% +20.0% +1 ms +sum.h:7 +checkout +add\n`},
		{"csv", Options{By: view.ByThread}, `tid,thread,pid,process,container,self,.*\r\n"41","payroll","40","checkout","",3000000,3000000,60.000,60.000,1\r\n`},
		{"calls", Options{Function: "cart::total"}, `(?s)20.0% in all, 0.0% of its own.*Callers\n +20.0% +100.0% +checkout +main\n.*Callees\n.*add \(inlined\)`},
		{"tree", Options{Inverted: true}, `60.0% +60.0% +\[kernel.kallsyms\]  vfs_write\n60.0% +libc.so.6 +libc.so.6\+0x1a2b \(guessed\)\n`},
		{"compare", Options{}, `(?s)changed by -50.0%.*-40.0 +60.0% +20.0% +-40.0 +checkout +add`},
		{"compare", Options{Swapped: true}, `(?s)changed by \+100.0%.*\+40.0 +20.0% +60.0% +\+40.0 +checkout +add`},
	} {
		job := fasterShop()
		job.Options = tc.options
		if got := exported(t, tc.format, job); !regexp.MustCompile(tc.want).MatchString(got) {
			t.Errorf("%s %+v: got\n%s", tc.format, tc.options, got)
		}
	}
}

func TestScrubbingCoversTheQuestions(t *testing.T) {
	job := fasterShop()
	job.Scrub = true
	texts := []string{exported(t, "compare", job), exported(t, "svg", job)}
	for _, job.By = range view.Dimensions {
		texts = append(texts, exported(t, "top", job), exported(t, "csv", job))
	}
	for _, text := range texts {
		if found := regexp.MustCompile(`acme|alice|payroll|monday`).FindString(text); found != "" {
			t.Errorf("%s is in\n%s", found, text)
		}
	}
}

func TestAQuestionWithoutAnAnswerIsAnError(t *testing.T) {
	for format, options := range map[string]Options{"calls": {Function: "nowhere"}, "folded": {By: view.ByLine}, "compare": {}} {
		if err := Write(t.Context(), io.Discard, format, Job{Profile: exporttest.Shop(), Options: options}); err == nil {
			t.Errorf("%s %+v was written", format, options)
		}
	}
}

func TestTheTreeGathersLightCallsAndStopsIndenting(t *testing.T) {
	samples := []viewtest.Sample{{Stack: strings.Repeat("deep ", 60), Weight: 900}}
	for i := range 100 {
		samples = append(samples, viewtest.Sample{Stack: fmt.Sprint("deep light", i)})
	}
	got := exported(t, "tree", Job{Profile: viewtest.Profile(samples...)})
	if !regexp.MustCompile(`(?s)  \[59\] deep\n 10.0% +\[lighter calls\]\n$`).MatchString(got) || strings.Contains(got, "light1") {
		t.Errorf("got\n%s", got)
	}
}
