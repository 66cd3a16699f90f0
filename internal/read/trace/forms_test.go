package trace

import (
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/read"
)

func eachLine(change func(number int, line string) string) func(string) string {
	return func(text string) string {
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		for i, line := range lines {
			lines[i] = change(i+1, line)
		}
		return strings.Join(lines, "\n") + "\n"
	}
}

func prefixed(format string) func(string) string {
	return eachLine(func(number int, line string) string { return fmt.Sprintf(format, number) + line })
}

func asJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return `{"level":"error","message":` + string(quoted) + "}\n"
}

// forms are ways in which a text reaches a ticket, none of which may change its stacks.
var forms = map[string]func(string) string{
	"syslog":           prefixed("Mar  3 09:15:%02d db1 shop[77]: "),
	"container":        prefixed("2025-03-03T09:15:01.%09dZ stderr F "),
	"indented":         eachLine(func(_ int, line string) string { return "    " + line }),
	"padded":           eachLine(func(_ int, line string) string { return fmt.Sprintf("%-132s", line) }),
	"no final newline": func(text string) string { return strings.TrimRight(text, "\n") },
	"in a report":      func(text string) string { return "## Problem\n\nSee:\n\n```\n" + text + "```\n\n## Version\n\n6.1\n" },
	"JSON":             asJSON,
	"JSON by the line": eachLine(func(_ int, line string) string { return strings.TrimSpace(asJSON(line + "\n")) }),
	"rsyslog's escapes": func(text string) string {
		return "Mar  3 09:15:01 db1 shop[77]: " + strings.NewReplacer("\n", "#012", "\t", "#011").Replace(text) + "\n"
	},
	"a web page's source": func(text string) string {
		return strings.NewReplacer("&#34;", `"`, "&#39;", "'").Replace(html.EscapeString(text))
	},
	"blank rows": func(text string) string { return strings.ReplaceAll(text, "\n", "\n\n") },
}

// isPacked reports whether a shape is itself a form: JSON, XML or lines joined into one.
func (s shape) isPacked() bool {
	return strings.Count(s.text, "\n") == 1 || strings.Contains(s.text, `{"`) || strings.Contains(s.text, `{ "`) || s.text[0] == '<' || s.text[0] == '"'
}

func tryRead(t testing.TB, text string) (*model.Recording, error) {
	return Read(t.Context(), read.Input{Name: "log", Data: strings.NewReader(text), Files: droppedMaps{}})
}

func allTexts(t testing.TB) []shape {
	all := shapes(t)
	for i, text := range examples {
		r, err := tryRead(t, text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, shape{fmt.Sprint("example ", i), text, modeltest.Stacks(r)})
	}
	return all
}

var lastSize = regexp.MustCompile(`/0x\w+\^$`)

// sameButLastSize allows for the size at the very end of a text, which may have lost digits.
func sameButLastSize(got, want string) bool {
	return got == want || got == lastSize.ReplaceAllString(want, "^")
}

func TestFormsChangeNothing(t *testing.T) {
	for name, change := range forms {
		for _, s := range allTexts(t) {
			if s.isPacked() {
				continue
			}
			if name == "indented" && s.text == systemtapOutput { // its one space is all that tells its bare stacks from lists
				continue
			}
			text := change(s.text)
			r, err := tryRead(t, text)
			if err != nil || !detect([]byte(text)) {
				t.Errorf("%s, %s: not read (%v)", s.name, name, err != nil)
			} else if got := modeltest.Stacks(r); !slices.EqualFunc(got, s.stacks, sameButLastSize) || len(r.Warnings) > 0 {
				t.Errorf("%s, %s: got %q %s", s.name, name, got, r.Warnings)
			}
		}
	}
}

func TestUnknownMarginIsLearnt(t *testing.T) {
	for _, format := range []string{"tracer-%d  | ", "web-%d: ", "%6d\t", "%d:"} {
		for _, text := range []string{bpftraceOutput, bccOutput, sanitizerOutput} {
			expect(t, samples(readText(t, prefixed(format)(text))), samples(readText(t, text))...)
		}
	}
}

func wrapAt(width int) func(string) string {
	return eachLine(func(_ int, line string) string {
		var rows []string
		for row := range slices.Chunk([]byte(line), width) {
			rows = append(rows, string(row))
		}
		return strings.Join(rows, "\n")
	})
}

func wrapWordsAt(width int) func(string) string {
	return eachLine(func(_ int, line string) string {
		var rows []string
		for len(line) > width && strings.LastIndexByte(strings.TrimLeft(line[:width], " \t"), ' ') > 0 {
			space := strings.LastIndexByte(line[:width], ' ')
			rows, line = append(rows, line[:space]), line[space+1:]
		}
		return strings.Join(append(rows, line), "\n")
	})
}

// unmendable shapes can break into rows that each pass for a frame or for prose.
var unmendable = []string{"FRR", "HAProxy", "Intel Fortran", "the Dart VM", "the JVM"}

func TestWrappedLinesAreJoinedOrTold(t *testing.T) {
	for name, change := range map[string]func(string) string{"a terminal": wrapAt(80), "mail": wrapWordsAt(72)} {
		for _, s := range allTexts(t) {
			if s.isPacked() || slices.Contains(unmendable, s.name) {
				continue
			}
			if r, err := tryRead(t, change(s.text)); err == nil && !slices.Equal(modeltest.Stacks(r), s.stacks) && len(r.Warnings) == 0 {
				t.Errorf("%s, wrapped by %s: got %q", s.name, name, modeltest.Stacks(r))
			}
		}
	}
}
