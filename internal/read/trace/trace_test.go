package trace

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/read"
)

// droppedMaps is a file name and its text, and so on.
type droppedMaps struct {
	read.Files
	pairs []string
}

func (d droppedMaps) ProcessMaps(context.Context) (maps []read.ProcessMap) {
	for pair := range slices.Chunk(d.pairs, 2) {
		maps = append(maps, read.ProcessMap{Name: pair[0], Data: strings.NewReader(pair[1])})
	}
	return maps
}

func readText(t *testing.T, text string, maps ...string) *model.Recording {
	t.Helper()
	if !detect([]byte(text)) {
		t.Errorf("not recognised:\n%s", text)
	}
	r, err := Read(t.Context(), read.Input{Data: strings.NewReader(text), Files: droppedMaps{pairs: maps}})
	if err != nil {
		t.Fatal(err)
	}
	if err := r.Validate(); err != nil {
		t.Fatal(err)
	}
	return r
}

// samples writes each sample as "TITLE | WEIGHT | FRAMES".
func samples(r *model.Recording) []string {
	lines := modeltest.Stacks(r)
	for i := range lines {
		s := r.Samples.At(i)
		lines[i] = fmt.Sprintf("%s | %d | %s", r.Threads[s.Thread].Title, s.Weight, lines[i])
	}
	return lines
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// onLine returns the first frame of a line of the text, and its module.
func onLine(t *testing.T, r *model.Recording, number int) (model.Location, model.Given, model.Module) {
	t.Helper()
	for _, location := range r.Locations {
		if int(location.InputLine) == number {
			return location, r.Givens[location.Given], r.Modules[r.Mappings[location.Mapping].Module]
		}
	}
	t.Fatalf("line %d has no frame", number)
	return model.Location{}, model.Given{}, model.Module{}
}

// kernelSide writes K for each of a sample's kernel frames and u for the others.
func kernelSide(r *model.Recording, sample int) (sides string) {
	for _, id := range r.Stacks.Locations(r.Samples.At(sample).Stack) {
		sides += map[bool]string{true: "K", false: "u"}[r.Locations[id].Flags&model.InKernel != 0]
	}
	return sides
}

var examples = []string{
	x86Oops, oldX86Oops, arm64Oops, taskDump, systemtapOutput, bccOutput, bpftraceOutput, glibcOutput, sanitizerOutput,
}

func TestTextAsPeopleSendIt(t *testing.T) {
	each := func(before, after string) func(string) string {
		return func(text string) string { return before + strings.ReplaceAll(text, "\n", after+"\n"+before) }
	}
	for name, change := range map[string]func(string) string{
		"CRLF":            each("", "\r"),
		"mail":            each("> ", ""),
		"colours":         each("\x1b[32m", "\x1b[0m"),
		"trailing spaces": each("", "  "),
		"no-break spaces": func(text string) string { return strings.ReplaceAll(text, " ", "\u00a0") },
		"UTF-16":          func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" },
		"title":           func(text string) string { return "Case 4711\nPlease see below.\n\n" + text },
		"journal":         each("Mar 03 09:15:01 db1 kernel: ", ""),
	} {
		for _, text := range examples {
			t.Run(name, func(t *testing.T) { expect(t, samples(readText(t, change(text))), samples(readText(t, text))...) })
		}
	}
}

func TestTextIsKept(t *testing.T) {
	r := readText(t, "> \x1b[1mHello\x1b[0m \r\n> 0xffffffff81000010\r\n")
	expect(t, r.Text, "> Hello ", "> 0xffffffff81000010")
	if location, _, _ := onLine(t, r, 2); location.Address != 0xffffffff81000010 {
		t.Errorf("got %#x", location.Address)
	}
}

func TestRefusals(t *testing.T) {
	for want, text := range map[string]string{
		"A stack is":      "hello",
		"10000 processes": "0x401010\n" + strings.Repeat(redMaps, maxProcesses+1),
	} {
		_, err := Read(t.Context(), read.Input{Data: strings.NewReader(text), Files: droppedMaps{}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHugeTextIsRefusedUnread(t *testing.T) {
	_, err := Read(t.Context(), read.Input{Data: io.NewSectionReader(nil, 0, maxBytes+1)})
	if err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range examples {
		f.Add(text + shopMaps)
	}
	f.Add(twoBoots)
	for _, s := range shapes(f) {
		f.Add(s.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		detect([]byte(text))
		r, err := Read(t.Context(), read.Input{Data: strings.NewReader(text), Files: droppedMaps{}})
		if err != nil {
			return
		}
		if err := r.Validate(); err != nil {
			t.Fatal(err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	text := strings.Repeat(x86Oops+bpftraceOutput, 2000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := Read(b.Context(), read.Input{Data: strings.NewReader(text), Files: droppedMaps{}}); err != nil {
			b.Fatal(err)
		}
	}
}
