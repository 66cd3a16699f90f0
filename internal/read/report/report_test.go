package report

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

func shop() *model.Profile {
	p := exporttest.Shop()
	p.Shifts = model.Shifts{{PID: 40, Mapping: 1}: 0x7000, {PID: 40, Mapping: 2}: ^uint64(0xfff)}
	p.Sources = map[string][]string{"/home/alice/shop/main.cpp": {"int main() {", "", "}"}}
	return p
}

func encoded(t testing.TB, p *model.Profile) []byte {
	t.Helper()
	data, err := Encode(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRoundTrip(t *testing.T) {
	check := func(p *model.Profile) string {
		back, err := Load(t.Context(), bytes.NewReader(encoded(t, p)))
		if err != nil {
			return err.Error()
		}
		if got, want := exporttest.Dump(back), exporttest.Dump(p); got != want {
			return "got:\n" + got + "want:\n" + want
		}
		return ""
	}
	for _, p := range []*model.Profile{shop(), exporttest.Crash()} {
		if problem := check(p); problem != "" {
			t.Error(problem)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		anyBytes := rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })
		if problem := check(exporttest.Random(t, anyBytes)); problem != "" {
			t.Fatal(problem)
		}
	})
}

// fill sets every field of a plain type, however deep, and leaves constants and ids alone.
func fill(v reflect.Value, next *int) {
	*next++
	switch {
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, next)
		}
	case v.Type().PkgPath() != "":
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), next)
	case v.Kind() == reflect.String:
		v.SetString(strconv.Itoa(*next))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(*next).Convert(v.Type()))
	}
}

func TestEveryFieldIsSaved(t *testing.T) {
	p, next := shop(), 0
	for _, part := range []any{&p.Facts, &p.Slide, &p.Events[0], &p.Threads[0], &p.LabelSets[1], &p.Modules[1], &p.Mappings[1], &p.Functions[0]} {
		fill(reflect.ValueOf(part).Elem(), &next)
	}
	p.Samples.At(0).Labels = p.Annotate(model.Annotation{OffCPU: &model.OffCPU{Kind: model.Sleeping}}) // an event's CPUTime is saved with the waits
	back, err := Load(t.Context(), bytes.NewReader(encoded(t, p)))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := exporttest.Dump(back), exporttest.Dump(p); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

// Users keep their reports. Never remake version1.report: a new version gets a new file beside it.
func TestVersion1OpensForEver(t *testing.T) {
	data, err := os.ReadFile("testdata/version1.report")
	if err != nil {
		t.Fatal(err)
	}
	p, err := Load(t.Context(), bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := exporttest.Dump(p), exporttest.Dump(shop()); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

// The model's tables of names fail on a value past their end, so this finds a constant that has no word yet.
func TestEveryConstantHasAWord(t *testing.T) {
	exists := func(name func() string) (ok bool) {
		defer func() { ok = recover() == nil }()
		return name() != ""
	}
	if exists(model.Reason(len(reasons)).String) || exists(model.End(len(ends)).String) {
		t.Error("the model has a Reason or an End that reports cannot hold")
	}
}

func TestPages(t *testing.T) {
	const viewer = "\ufeff<!DOCTYPE html><script>const tag = '" + openTag + "';</script>"
	empty := viewer + strings.Repeat(" ", 4<<20-len(viewer)-len(openTag)-5) + openTag + closeTag + "<p>"
	page := []byte(empty)
	for _, p := range []*model.Profile{exporttest.Crash(), shop()} { // the second replaces the first
		var out bytes.Buffer
		if err := WritePage(&out, page, encoded(t, p)); err != nil {
			t.Fatal(err)
		}
		page = out.Bytes()
		back, err := LoadPage(t.Context(), bytes.NewReader(page))
		if err != nil || exporttest.Dump(back) != exporttest.Dump(p) || !bytes.HasPrefix(page, []byte(viewer)) {
			t.Fatalf("the page with %s: %v", p.Name, err)
		}
	}
	var got []bool
	for _, text := range []string{string(page), empty, "a log that quotes " + string(page), ""} {
		is, err := IsPage(t.Context(), strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, is)
	}
	if !reflect.DeepEqual(got, []bool{true, false, false, false}) {
		t.Errorf("taken for reports: %v", got)
	}
	if _, err := LoadPage(t.Context(), bytes.NewReader(page[:len(page)-200])); !errors.Is(err, source.ErrCut) {
		t.Errorf("a cut page: %v", err)
	}
	if err := WritePage(&bytes.Buffer{}, []byte(viewer), nil); err == nil {
		t.Error("a page without the element was accepted")
	}
}

func TestBadData(t *testing.T) {
	good := encoded(t, shop())
	for size := range good {
		if _, err := Load(t.Context(), bytes.NewReader(good[:size])); !errors.Is(err, source.ErrCut) {
			t.Fatalf("cut at %d of %d: %v", size, len(good), err)
		}
	}
	changed := func(at int) []byte {
		data := bytes.Clone(good)
		data[at] ^= 3
		return data
	}
	dangling := shop()
	dangling.Samples.At(0).Thread = 9
	bomb, err := pack(t.Context(), make([]byte, 5<<20), gzip.BestSpeed)
	if err != nil {
		t.Fatal(err)
	}
	for want, data := range map[string][]byte{
		"of version 3":             slices.Concat([]byte(magic), []byte{3}, good[len(magic)+1:]),
		"damaged: gzip: invalid":   changed(len(good) - 6),
		"damaged: sample 0 refers": encoded(t, dangling),
		"inflates to more than":    bomb,
	} {
		if _, err := Load(t.Context(), bytes.NewReader(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestEndlessInliningIsRefused(t *testing.T) {
	b := exporttest.NewBuilder(model.Sampled, model.Event{Name: "cycles"})
	b.Threads = []model.Thread{{}}
	place := b.Place(0, 8, 0, slices.Repeat([]exporttest.Call{{Name: "f"}}, 3000)...)
	b.Sample(model.Sample{Weight: 1}, model.Root, slices.Repeat([]model.LocationID{place}, 3000)...)
	if _, err := Load(t.Context(), bytes.NewReader(encoded(t, b.Profile))); err == nil || !strings.Contains(err.Error(), "inlined calls") {
		t.Errorf("got %v", err)
	}
}

func TestOneLongNameAtEveryUseIsNeitherWrittenNorRead(t *testing.T) {
	p := shop()
	p.Warnings = slices.Repeat(finding.List{finding.Sentence(strings.Repeat("x", 1<<20))}, 600)
	body, writing := encodeBody(t.Context(), p)
	_, reading := decodeBody(t.Context(), body, version)
	for _, err := range []error{writing, reading} {
		if err == nil || !strings.Contains(err.Error(), "at each use") {
			t.Errorf("got %v", err)
		}
	}
}

func TestRegularProfileIsNoBomb(t *testing.T) {
	p := shop()
	for range 700_000 {
		p.Samples.Append(model.Sample{Weight: 1})
	}
	back, err := Load(t.Context(), bytes.NewReader(encoded(t, p)))
	if err != nil || back.Samples.Len() != p.Samples.Len() {
		t.Errorf("it does not open: %v", err)
	}
}

func FuzzBody(f *testing.F) {
	for _, p := range []*model.Profile{shop(), exporttest.Crash()} {
		body, err := encodeBody(context.Background(), p)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		p, err := decodeBody(t.Context(), body, version)
		if err != nil {
			return
		}
		again, err := encodeBody(t.Context(), p)
		if err != nil {
			t.Fatal(err)
		}
		if back, err := decodeBody(t.Context(), again, version); err != nil || exporttest.Dump(back) != exporttest.Dump(p) {
			t.Errorf("what was read does not survive being saved: %v", err)
		}
	})
}

func FuzzPage(f *testing.F) {
	var page bytes.Buffer
	if err := WritePage(&page, []byte("<html>"+openTag+closeTag), encoded(f, shop())); err != nil {
		f.Fatal(err)
	}
	f.Add(page.Bytes())
	f.Fuzz(func(t *testing.T, page []byte) {
		if p, err := LoadPage(t.Context(), bytes.NewReader(page)); err == nil && p.Validate() != nil {
			t.Error("an invalid profile was accepted")
		}
	})
}

func TestAFunctionsNameCountsAtEachCall(t *testing.T) {
	b := exporttest.NewBuilder(model.Sampled, model.Event{Name: "cycles"})
	b.Place(0, 8, 0, exporttest.Call{Name: strings.Repeat("x", 1<<20)})
	b.Places = slices.Repeat(b.Places, 600)
	body, writing := encodeBody(t.Context(), b.Profile)
	_, reading := decodeBody(t.Context(), body, version)
	for _, err := range []error{writing, reading} {
		if err == nil || !strings.Contains(err.Error(), "at each use") {
			t.Errorf("got %v", err)
		}
	}
}

func TestASmallReportCannotStandForGigabytes(t *testing.T) {
	p := shop()
	p.Warnings = make(finding.List, 1<<20) // each is one byte of the body
	body, err := encodeBody(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := decodeBody(t.Context(), body, version); err == nil || !strings.Contains(err.Error(), "MiB of memory, which is the limit") {
		t.Errorf("got %v", err)
	}
}
