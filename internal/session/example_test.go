package session

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
)

const exampleFolder = "../../testdata/example"

// example returns the files of the example's folders. A later folder's perf.data replaces an earlier one's.
func example(t testing.TB, folders ...string) files {
	dropped := files{}
	for _, folder := range folders {
		paths, _ := filepath.Glob(filepath.Join(exampleFolder, folder, "*"))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			dropped[filepath.Base(path)] = data
		}
	}
	return dropped
}

func expectedRows(t *testing.T, name string) (rows [][]string) {
	for line := range strings.Lines(string(example(t, "expected")[name])) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	if len(rows) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return rows
}

func TestSampleCountsAreThoseOfPerf(t *testing.T) {
	for _, folder := range []string{"files", "slow", "dwarf"} {
		p := example(t, "files", folder).profile(t)
		counts := map[string]int{}
		for i := range p.Samples.Len() {
			sample := p.Samples.At(i)
			frames := p.Places[p.Stacks.Locations(sample.Stack)[0]].Frames
			function := p.Functions[frames[len(frames)-1].Function]
			counts[strings.Join([]string{p.Threads[sample.Thread].Comm, p.Modules[function.Module].Name(), function.Symbol}, " ")]++
		}
		for _, row := range expectedRows(t, folder+".self.tsv") {
			hasFile := slices.Contains([]string{"logmill", "libcodec.so", model.KernelPath}, row[2]) && !strings.HasSuffix(row[3], "@plt")
			if key := strings.Join(row[1:], " "); hasFile && fmt.Sprint(counts[key]) != row[0] {
				t.Errorf("%s: %s has %d samples, want %s", folder, key, counts[key], row[0])
			}
		}
	}
}

func TestLinesAndInlinedCallsAreThoseOfLLVM(t *testing.T) {
	p := example(t, "files").profile(t)
	got := map[string]string{}
	for _, place := range p.Places {
		var fields []string
		for _, frame := range place.Frames {
			fields = append(fields, filepath.Base(frame.File), fmt.Sprint(frame.Line))
		}
		got[fmt.Sprintf("%#x", model.Location{Address: place.Address, Flags: place.Flags}.Lookup())] = strings.Join(fields, " ")
	}
	compared := 0
	for _, row := range expectedRows(t, "lines.tsv") {
		var want []string
		for call := range slices.Chunk(row[2:], 3) {
			want = append(want, filepath.Base(call[1]), call[2])
		}
		if frames, sampled := got[row[1]]; sampled && row[4] != "0" {
			if compared++; frames != strings.Join(want, " ") {
				t.Errorf("%s: got %s, want %s", row[1], frames, want)
			}
		}
	}
	if compared < 100 {
		t.Errorf("only %d addresses were compared", compared)
	}
}

func TestALateBinaryLengthensTheStacks(t *testing.T) {
	all := example(t, "files", "dwarf")
	late := files{"libcodec.so": all["libcodec.so"], "libcodec.so.debug": all["libcodec.so.debug"]}
	early := maps.Clone(all)
	maps.DeleteFunc(early, func(name string, _ []byte) bool { return late[name] != nil })

	sureCallers := func(p *model.Profile) (n int) {
		for i := range p.Samples.Len() {
			for _, id := range p.Stacks.Locations(p.Samples.At(i).Stack) {
				if p.Places[id].Flags&model.Inexact == 0 {
					n++
				}
			}
		}
		return n
	}
	s := early.session(t)
	before := profileOf(t, s, Choices{})
	after := profileOf(t, late.addTo(t, s), Choices{})
	if sureCallers(after) <= sureCallers(before) || !slices.Equal(stacks(after), stacks(all.profile(t))) {
		t.Errorf("%d sure frames before, %d after", sureCallers(before), sureCallers(after))
	}
}
