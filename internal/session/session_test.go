package session

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/base/task"
)

func TestBadFilesAreExplainedAndTheRestStay(t *testing.T) {
	s := files{
		"a-cut.data": sampleIn("/bin/app", idA).Bytes()[:50], "empty": nil, "notes.txt": []byte("Dear support,\nit is slow.\n"),
		"cut.so": library(idB, "f")[:40], "app.exe": []byte("MZ\x90\x00"), "perf.data": sampleIn("/bin/app", idA).Bytes(), "app": library(idA, "main"),
	}.session(t)
	wantStacks(t, profileOf(t, s, Choices{}), "main")
	for name, cause := range map[string]string{"a-cut.data": "cut short", "empty": "empty", "cut.so": "cut short", "app.exe": "Windows"} {
		status := statusOf(t, s, name)
		if wantText(t, status.Note, cause); !status.Failed || status.Used {
			t.Errorf("got %+v", status)
		}
	}
	wantText(t, statusOf(t, s, "notes.txt").Note, "not a recording")
	if got := s.Recordings(); len(got) != 1 || got[0].Name != "perf.data" {
		t.Errorf("got %+v", got)
	}
}

func TestNamesComeAndGoWithTheirFiles(t *testing.T) {
	s := files{"app": library(idA, "main")}.session(t)
	if _, err := s.Profile(t.Context(), "", Choices{}); !errors.Is(err, ErrNoRecording) {
		t.Errorf("got %v", err)
	}
	files{"perf.data": sampleIn("/bin/app", idA).Bytes()}.addTo(t, s)
	first := profileOf(t, s, Choices{})
	if wantStacks(t, first, "main"); profileOf(t, s, Choices{Assign: map[string]string{}}) != first {
		t.Error("nothing changed, but the profile was made again")
	}
	s.Remove("app")
	wantStacks(t, profileOf(t, s, Choices{}), "[no-file]")
	wantStacks(t, first, "main")
}

func TestEachRecordingHasItsOwnKernel(t *testing.T) {
	recording := kernelRecording("_text", "", xfsBase+0x10).Bytes()
	s := files{"good/perf.data": recording, "good/kallsyms": kallsyms(running, xfsBase), "slow/perf.data": recording, "slow/kallsyms": kallsyms(running, 0)}.session(t)
	for name, want := range map[string]string{"good/perf.data": "xfs_read", "slow/perf.data": "[no-file]"} {
		p, err := s.Profile(t.Context(), name, Choices{})
		if err != nil {
			t.Fatal(err)
		}
		wantStacks(t, p, want)
	}
}

func TestAnExperimentComesBeforeItsChildrenAndOwnsItsFolder(t *testing.T) {
	log := []byte(`<experiment version="12.4"><collector>`)
	s := files{"a.er/log.xml": log, "a.er/overview": {1, 2}, "a.er/_f1.er/log.xml": log, "a.er/_f1.er/dyntext": nil}.session(t)
	if got := s.Recordings(); len(got) != 2 || got[0].Name != "a.er/log.xml" {
		t.Errorf("got %+v", got)
	}
	for _, name := range []string{"a.er/overview", "a.er/_f1.er/dyntext"} {
		if status := statusOf(t, s, name); !status.Used || status.Failed {
			t.Errorf("got %+v", status)
		}
	}
}

func TestCancellingAtAnyPointChangesNothing(t *testing.T) {
	dropped := example(t, "files", "dwarf")
	want := stacks(dropped.profile(t))
	for checks := 1; ; checks += 1 + checks/4 {
		s := dropped.session(t)
		ctx, cancel := context.WithCancel(t.Context())
		left := make(chan struct{}, checks)
		_, err := s.Profile(task.WithHooks(ctx, task.Hooks{Yield: func() {
			select {
			case left <- struct{}{}:
			default:
				cancel()
			}
		}}), "", Choices{})
		cancel()
		if got := stacks(profileOf(t, s, Choices{})); !slices.Equal(got, want) {
			t.Fatalf("after a cancel at check %d the stacks differ", checks)
		}
		if err == nil {
			return
		}
	}
}

func TestSourceIsFoundByItsLongestEnding(t *testing.T) {
	s := files{"src/net/util.c": []byte("int a;\r\nint b;\r\n"), "src/fs/util.c": []byte("int c;\n")}.session(t)
	if name, lines, _ := s.Source(t.Context(), "", "/build/net/util.c"); name != "src/net/util.c" || !slices.Equal(lines, []string{"int a;", "int b;"}) {
		t.Errorf("got %s: %q", name, lines)
	}
	if name, _, _ := s.Source(t.Context(), "", "/build/mm/util.c"); name != "" {
		t.Errorf("%s was chosen by luck", name)
	}
}

func TestARecordingThatLackedAPartIsTriedAgain(t *testing.T) {
	log := `<experiment version="12.4"><collector>
<profile name="profile" ptimer="1000">
<field name="FRINFO" offset="4" type="INT64"/>`
	s := files{"a.er/log.xml": []byte(log)}.session(t)
	if _, err := s.Profile(t.Context(), "", Choices{}); !errors.Is(err, ErrNoRecording) {
		t.Errorf("got %v", err)
	}
	files{"a.er/app": library(idA, "main")}.addTo(t, s)
	wantText(t, statusOf(t, s, "a.er/log.xml").Note, "map.xml is missing")
	files{"a.er/map.xml": []byte("\n"), "a.er/data.frameinfo": {0}, "a.er/profile": {0}}.addTo(t, s)
	profileOf(t, s, Choices{})
}
