package session

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

const base = 0x7f0000000000

var idA, idB = strings.Repeat("a1", 20), strings.Repeat("b2", 20)

// files is what a user drops, by name.
type files map[string][]byte

func (f files) addTo(t testing.TB, s *Session) *Session {
	t.Helper()
	var inputs []catalog.Input
	for _, name := range slices.Sorted(maps.Keys(f)) {
		inputs = append(inputs, catalog.Input{Name: name, Data: bytes.NewReader(f[name])})
	}
	if err := s.Add(t.Context(), inputs); err != nil {
		t.Fatal(err)
	}
	return s
}

func (f files) session(t testing.TB) *Session { return f.addTo(t, New(source.Heap{})) }

func (f files) profile(t testing.TB) *model.Profile { return profileOf(t, f.session(t), Choices{}) }

func profileOf(t testing.TB, s *Session, choices Choices) *model.Profile {
	t.Helper()
	p, err := s.Profile(t.Context(), "", choices)
	if err != nil {
		t.Fatalf("%v: %+v", err, s.Files())
	}
	if err := p.Validate(); err != nil {
		t.Fatal(err)
	}
	return p
}

// library returns a file whose first function has the given name.
func library(buildID, function string) []byte {
	return elftest.Library(buildID, elftest.Func(function, 0x1000, 0x100)).Bytes()
}

// sampleIn returns a recording of one sample in a library's first function.
func sampleIn(path, buildID string) *perftest.File {
	f := perftest.New()
	f.Library(7, 1, base, path, buildID)
	f.Sample(7, 2, base+0x10)
	return f
}

// stacks returns a line for each sample: its symbols, leaf first, with the reason in brackets where there is none.
func stacks(p *model.Profile) (lines []string) {
	for i := range p.Samples.Len() {
		var words []string
		for _, id := range p.Stacks.Locations(p.Samples.At(i).Stack) {
			for _, frame := range p.Places[id].Frames {
				words = append(words, cmp.Or(p.Functions[frame.Function].Symbol, "["+p.Places[id].Reason.String()+"]"))
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func wantStacks(t *testing.T, p *model.Profile, want ...string) {
	t.Helper()
	if got := stacks(p); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q\nmodules: %+v", got, want, p.Modules)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

func moduleOf(t *testing.T, p *model.Profile, label string) model.ModuleStatus {
	t.Helper()
	at := slices.IndexFunc(p.Modules, func(m model.ModuleStatus) bool { return m.Label == label })
	if at < 0 {
		t.Fatalf("no module %s in %+v", label, p.Modules)
	}
	return p.Modules[at]
}

func statusOf(t *testing.T, s *Session, name string) FileStatus {
	t.Helper()
	all := s.Files()
	at := slices.IndexFunc(all, func(f FileStatus) bool { return f.Name == name })
	if at < 0 {
		t.Fatalf("no file %s in %+v", name, all)
	}
	return all[at]
}
