package export

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// stackWeights has the weight of each stack of names, root first and joined by semicolons. A frame without a name is "?".
type stackWeights map[string]int64

var unnamed = regexp.MustCompile(`^\d+\+0x|^\[unknown\]$`)

func (w stackWeights) add(rootFirst []string, weight int64) {
	for i, name := range rootFirst {
		if unnamed.MatchString(name) {
			rootFirst[i] = "?"
		}
	}
	w[strings.Join(rootFirst, ";")] += weight
}

func (w stackWeights) addLeafFirst(names []string, cut bool, weight int64) {
	if cut {
		names = append(names, view.CutName)
	}
	slices.Reverse(names)
	w.add(names, weight)
}

func weightsOf(p *model.Profile) stackWeights {
	w := stackWeights{}
	for i := range p.Samples.Len() {
		s := p.Samples.At(i)
		var names []string
		for _, id := range p.Stacks.Locations(s.Stack) {
			for _, frame := range p.Places[id].Frames {
				names = append(names, p.Functions[frame.Function].Name)
			}
		}
		w.addLeafFirst(names, p.Stacks.End(s.Stack).Cut(), s.Weight)
	}
	return w
}

func number(t failer, text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return n
}

func unmarshal(t failer, text string, value any) {
	if err := json.Unmarshal([]byte(text), value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
}

var (
	perfScriptHeader   = regexp.MustCompile(`^[^\s#].* \d+/\d+ (?:\[\d+\] )?\d+\.\d+: (\d+) \S+:$`)
	perfScriptComments = regexp.MustCompile(`^(?:#.*\n)+`)
	perfScriptFrame    = regexp.MustCompile(`^\t *[0-9a-f]+ (.+) \([^()]*\)$`)
)

// readers decode each format that holds whole stacks, and fail on anything that is not well formed.
var readers = map[string]func(t failer, text string, w stackWeights){
	"folded": func(t failer, text string, w stackWeights) {
		seen := map[string]bool{}
		for line := range strings.Lines(text) {
			space := strings.LastIndexByte(line, ' ')
			if seen[line[:space]] {
				t.Fatalf("%s is listed twice", line[:space])
			}
			seen[line[:space]] = true
			w.add(strings.Split(line[:space], ";")[1:], number(t, strings.TrimSpace(line[space:])))
		}
	},
	"jsonl": func(t failer, text string, w stackWeights) {
		var previous uint64
		for line := range strings.Lines(text) {
			var sample struct {
				Time      uint64
				Weight    int64
				Truncated bool
				Frames    []struct{ Function string }
			}
			if unmarshal(t, line, &sample); sample.Time < previous {
				t.Fatalf("time %d follows %d", sample.Time, previous)
			}
			previous = sample.Time
			var names []string
			for _, frame := range sample.Frames {
				names = append(names, frame.Function)
			}
			w.addLeafFirst(names, sample.Truncated, sample.Weight)
		}
	},
	"pprof": func(t failer, text string, w stackWeights) {
		for _, sample := range parsePprof(t, text).Sample {
			var names []string
			for _, location := range sample.Location {
				for _, line := range location.Line {
					names = append(names, line.Function.Name)
				}
				if len(location.Line) == 0 {
					names = append(names, "?")
				}
			}
			w.addLeafFirst(names, false, sample.Value[0])
		}
	},
	"speedscope": func(t failer, text string, w stackWeights) {
		var file struct {
			Shared   struct{ Frames []struct{ Name string } }
			Profiles []struct {
				Samples [][]int
				Weights []int64
			}
		}
		unmarshal(t, text, &file)
		threads := stackWeights{}
		for n, profile := range file.Profiles {
			for i, stack := range profile.Samples {
				var names []string
				for _, frame := range stack {
					names = append(names, file.Shared.Frames[frame].Name)
				}
				[]stackWeights{w, threads}[min(n, 1)].add(names, profile.Weights[i])
			}
		}
		if len(file.Profiles) > 1 && !maps.Equal(threads, w) {
			t.Fatalf("the threads add up to %v, and not to %v", threads, w)
		}
	},
	"perf-script": func(t failer, text string, w stackWeights) {
		if text = perfScriptComments.ReplaceAllString(text, ""); text == "" {
			return
		}
		for block := range strings.SplitSeq(strings.TrimSuffix(text, "\n\n"), "\n\n") {
			lines := strings.Split(block, "\n")
			header := perfScriptHeader.FindStringSubmatch(lines[0])
			if header == nil {
				t.Fatalf("%q is no header", lines[0])
			}
			var names []string
			for _, line := range lines[1:] {
				frame := perfScriptFrame.FindStringSubmatch(line)
				if frame == nil {
					t.Fatalf("%q is no frame", line)
				}
				names = append(names, frame[1])
			}
			w.addLeafFirst(names, false, number(t, header[1]))
		}
	},
	"html": func(t failer, text string, w stackWeights) { maps.Copy(w, weightsOf(loadReport(t, text))) },
}

var plainNames = rapid.SampledFrom([]string{"a", "b", "main", "ns::f(int, char)", "Vec<T>::push", "größe"})

func TestExportsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := exporttest.Random(t, plainNames)
		for format, read := range readers {
			got := stackWeights{}
			if read(t, exported(t, format, Job{Profile: p}), got); !maps.Equal(got, weightsOf(p)) {
				t.Fatalf("%s holds %v, want %v", format, got, weightsOf(p))
			}
		}
	})
}

func TestFormatsAgreeOnRewrittenStacks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		job := Job{Profile: exporttest.Random(t, plainNames), Query: view.Query{Rewrite: view.Rewrite{
			Hide: rapid.SliceOfN(plainNames, 0, 2).Draw(t, "hide"), FoldInlined: rapid.Bool().Draw(t, "fold"),
			Focus: rapid.SampledFrom([]string{"", "a"}).Draw(t, "focus"),
		}}}
		want := stackWeights{}
		readers["folded"](t, exported(t, "folded", job), want)
		for format, read := range readers {
			if got, text := (stackWeights{}), exported(t, format, job); text != "" || len(want) > 0 {
				if read(t, text, got); !maps.Equal(got, want) {
					t.Fatalf("%s holds %v, and folded %v", format, got, want)
				}
			}
		}
	})
}

func TestBytesDoNotDependOnIDs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, scrub := exporttest.Random(t, plainNames), rapid.Bool().Draw(t, "scrub")
		for _, format := range profileFormats() {
			job, renumbered := Job{Profile: p, Scrub: scrub}, Job{Profile: exporttest.Renumbered(p), Scrub: scrub}
			if exported(t, format, job) != exported(t, format, renumbered) {
				t.Fatalf("%s gives\n%s\nand\n%s", format, readable(t, format, job), readable(t, format, renumbered))
			}
		}
	})
}

var awkwardNames = []string{
	`<script>alert("x")</script> & </title>]]>`, `it's "quoted" \`, "a;b 5", "two\nlines\r\n\nmore", "=1+1", " @SUM(A1)", "# no comment",
	"\x1b[2J\x1b]0;title\a\u009b", "cut \xe2\x82 \xff\x00", "\u202eturned\u2028\uffff", "$(touch ran) `touch ran`'; touch ran; '", "x) (y", "%s%d",
}

func TestAwkwardNamesStayText(t *testing.T) {
	for _, name := range awkwardNames {
		for _, kind := range []model.Kind{model.Sampled, model.Trace, model.Dump} {
			job, plain := Job{Profile: exporttest.Everywhere(kind, name)}, Job{Profile: exporttest.Everywhere(kind, "x")}
			for _, format := range profileFormats() {
				got := exported(t, format, job)
				if read := readers[format]; read != nil {
					stacks := stackWeights{}
					if read(t, got, stacks); !slices.Equal(slices.Collect(maps.Values(stacks)), []int64{7}) {
						t.Errorf("%s with %q holds %v", format, name, stacks)
					}
				}
				if format == "pprof" {
					continue
				}
				if !utf8.ValidString(got) || strings.ContainsFunc(strings.ReplaceAll(got, "\r\n", "\n"), isActive) {
					t.Errorf("%s with %q is not safe to print: %q", format, name, got)
				}
				// The one line that may be added is a path, for a name with a slash.
				if extra := strings.Count(got, "\n") - strings.Count(exported(t, format, plain), "\n"); extra != 0 && !strings.Contains(name, "/") {
					t.Errorf("%s with %q has %d more lines:\n%s", format, name, extra, got)
				}
				exported(t, format, Job{Profile: job.Profile, Scrub: true})
			}
		}
	}
}

func isActive(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Bidi_Control) && r != '\n' && r != '\t'
}

func TestAwkwardNamesAddNoFoldedFrames(t *testing.T) {
	got := exported(t, "folded", Job{Profile: exporttest.Everywhere(model.Sampled, "a;b\n")})
	if want := `a:b\n;[cut stacks];a:b\n+0x2;a:b\n 7` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAwkwardNamesSurviveJSON(t *testing.T) {
	for _, name := range awkwardNames {
		var sample struct{ Comm string }
		unmarshal(t, exported(t, "jsonl", Job{Profile: exporttest.Everywhere(model.Sampled, name)}), &sample)
		if sample.Comm != string([]rune(name)) {
			t.Errorf("%q came back as %q", name, sample.Comm)
		}
	}
}

func TestAwkwardNamesAddNoMarkup(t *testing.T) {
	elements := func(name string) map[string]int {
		counts := map[string]int{}
		decoder := xml.NewDecoder(strings.NewReader(exported(t, "svg", Job{Profile: exporttest.Everywhere(model.Sampled, name)})))
		for {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				return counts
			} else if err != nil {
				t.Fatalf("with %q: %v", name, err)
			}
			if start, ok := token.(xml.StartElement); ok {
				counts[start.Name.Local] += 1 + len(start.Attr)
			}
		}
	}
	for _, name := range awkwardNames {
		if got, want := elements(name), elements("x"); !reflect.DeepEqual(got, want) {
			t.Errorf("with %q the picture has %v, want %v", name, got, want)
		}
		page := exported(t, "html", Job{Profile: exporttest.Everywhere(model.Sampled, name)})
		if strings.Count(page, "<") != strings.Count(testPage, "<") || loadReport(t, page).Facts.Host != name {
			t.Errorf("with %q the page is %s", name, page)
		}
	}
}

func TestAwkwardNamesAreNoFormulas(t *testing.T) {
	for _, name := range awkwardNames {
		rows, err := csv.NewReader(strings.NewReader(exported(t, "csv", Job{Profile: exporttest.Everywhere(model.Sampled, name)}))).ReadAll()
		if err != nil || len(rows) != 3 {
			t.Fatalf("with %q: %v, %q", name, err, rows)
		}
		for _, cell := range slices.Concat(rows...) {
			if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
				t.Errorf("%q is a formula", cell)
			}
		}
	}
}
