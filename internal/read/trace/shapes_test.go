package trace

import (
	"os"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model/modeltest"
)

// A shape is one tool's text, and the stacks that it holds.
type shape struct {
	name, text string
	stacks     []string
}

func shapes(t testing.TB) (all []shape) {
	data, err := os.ReadFile("testdata/shapes.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range strings.Split(string(data), "\n=== ")[1:] {
		var s shape
		s.name, section, _ = strings.Cut(section, "\n")
		for line := range strings.SplitSeq(strings.TrimSuffix(section, "\n"), "\n") {
			if stack, ok := strings.CutPrefix(line, "-> "); ok {
				s.stacks = append(s.stacks, stack)
			} else {
				s.text += line + "\n"
			}
		}
		all = append(all, s)
	}
	return all
}

func TestShapes(t *testing.T) {
	for _, s := range shapes(t) {
		t.Run(s.name, func(t *testing.T) {
			r := readText(t, s.text)
			expect(t, modeltest.Stacks(r), s.stacks...)
			if len(r.Warnings) > 0 {
				t.Errorf("got the warnings %q", r.Warnings)
			}
		})
	}
}
