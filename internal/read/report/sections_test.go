package report

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// withSections decodes the body of a profile that has no sections, followed by those that more writes.
func withSections(t *testing.T, more func(*encoder)) (*model.Profile, error) {
	t.Helper()
	e := newEncoder(t.Context(), &model.TextBudget{})
	e.profile(shop())
	more(e)
	return decodeBody(t.Context(), e.out, version)
}

const savedFrame = `{"calls":[[{"name":"units","type":"int","kind":"argument","value":"7"}]]}`

// dumpWithValues is exporttest.Dump with the saved variables in place of their address.
func dumpWithValues(p *model.Profile) string {
	saved := p.Threads[0].Values.(*model.SavedValues)
	p.Threads[0].Values = nil
	return fmt.Sprint(exporttest.Dump(p), saved.Encoded)
}

// Never remake version2.report: users keep their reports.
func TestVersion2OpensForEver(t *testing.T) {
	data, err := os.ReadFile("testdata/version2.report")
	if err != nil {
		t.Fatal(err)
	}
	p, err := Load(t.Context(), bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := dumpWithValues(p), dumpWithValues(everySection()); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

// everySection returns a profile that has something for each section.
func everySection() *model.Profile {
	p := shop()
	p.Modules[1].Evidence = model.Evidence{Fits: 13, Checked: 14}
	p.Saved = model.Saved{Filters: []string{"thread 41", "idle left out"}, Start: 5, End: 9e9, Baseline: exporttest.Crash()}
	p.Functions[3].Group = 2
	p.Events[0].CPUTime = 0.25
	p.Samples.At(0).Labels = p.Annotate(model.Annotation{
		Payload: model.Payload{Tracepoint: &model.Tracepoint{Fields: []model.Field{{Name: "prev_prio", Size: 2, Width: 2, Signed: true}}}, Data: "\xff\x00"},
		OffCPU:  &model.OffCPU{Start: 5, Woken: 8, End: 9, Kind: model.Sleeping, Waker: model.Waker{Known: true, Interrupt: true, Stack: 1}},
	})
	p.Threads[0].Cause = model.Cause{Summary: "Null pointer: SIGSEGV at 0x0", Instruction: "mov (%rax),%eax", Message: "no order"}
	p.Threads[0].Wait = model.Wait{Mutex: 0x7f00, Owner: 42}
	p.Places[0].Flags |= model.TailCall
	p.Kind, p.Threads[0].Values = model.Dump, &model.SavedValues{Encoded: map[int]string{1: savedFrame}}
	p.Text = []string{"[    1.000000] Out of memory: Killed process 41"}
	p.Threads[0].Task = model.Task{State: model.Blocked, OffCPU: 3e9}
	p.KernelState = &model.KernelState{
		Uptime: 9e9, Taint: 1 << 9, HasTaint: true, MemoryTotal: 4 << 30, MemoryFree: 1 << 30, MemoryCached: 2 << 30, HasTasks: true,
		Reports: []model.LogReport{{Kind: model.OutOfMemory, Line: 1}},
	}
	return p
}

func TestEverySectionIsSaved(t *testing.T) {
	p := everySection()
	back, err := Load(t.Context(), bytes.NewReader(encoded(t, p)))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := dumpWithValues(back), dumpWithValues(p); got != want || !back.Saved.Reopened {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestUnknownSectionIsPassedOverWithAWarning(t *testing.T) {
	p, err := withSections(t, func(e *encoder) {
		e.text("aura")
		e.bytes([]byte{0, 3, 'n', 'e', 'w'})
		e.text("filters")
		e.bytes([]byte{1, 0, 1, 'x', 0, 0})
	})
	if err != nil {
		t.Fatal(err)
	}
	if last := p.Warnings[len(p.Warnings)-1]; last.Kind != finding.ReportUnknownSection || last.Text != "aura" || p.Saved.Filters[0] != "x" {
		t.Errorf("got %q and the filters %q", p.Warnings, p.Saved.Filters)
	}
}

func TestDamagedSections(t *testing.T) {
	baseline := func(p *model.Profile) func(*encoder) {
		return func(e *encoder) {
			body, _ := encodeBody(t.Context(), p)
			e.text("baseline")
			e.bytes(body)
		}
	}
	filters := func(contents ...[]byte) func(*encoder) {
		return func(e *encoder) {
			for _, content := range contents {
				e.text("filters")
				e.bytes(content)
			}
		}
	}
	nested, dangling := shop(), shop()
	nested.Saved.Baseline, dangling.Samples.At(0).Thread = shop(), 9
	for want, more := range map[string]func(*encoder){
		"out of order":              filters([]byte{0, 0, 0}, []byte{0, 0, 0}),
		"1 bytes are left over":     filters([]byte{0, 0, 0, 0}),
		"ends before it starts":     filters([]byte{0, 2, 1}),
		"a baseline has a baseline": baseline(nested),
		"sample 0 refers":           baseline(dangling),
	} {
		if _, err := withSections(t, more); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestPageGivesItsView(t *testing.T) {
	var page bytes.Buffer
	viewer := `<html><div id="symdrop-root" data-view="view=tree&amp;zoom=1.2">` + openTag + closeTag
	if err := WritePage(&page, []byte(viewer), encoded(t, shop())); err != nil {
		t.Fatal(err)
	}
	p, err := LoadPage(t.Context(), bytes.NewReader(page.Bytes()))
	if err != nil || p.Saved.View != "view=tree&zoom=1.2" {
		t.Errorf("got %+v, %v", p.Saved, err)
	}
}
