package symbolize_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/symdrop/symdrop/symbolize"
)

const files = "../testdata/example/files/"

func open(t *testing.T, paths ...string) *symbolize.Session {
	t.Helper()
	session := symbolize.NewSession(symbolize.Options{TempDir: t.TempDir()})
	t.Cleanup(func() { _ = session.Close() })
	for _, path := range paths {
		if err := session.AddPath(t.Context(), path); err != nil {
			t.Fatal(err)
		}
	}
	return session
}

func profileOf(t *testing.T, session *symbolize.Session) *symbolize.Profile {
	t.Helper()
	profile, err := session.Profile(t.Context(), symbolize.ProfileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return profile
}

func export(t *testing.T, profile *symbolize.Profile, format string) string {
	t.Helper()
	var out bytes.Buffer
	if err := profile.Export(t.Context(), &out, format, symbolize.ExportOptions{}); err != nil {
		t.Error(err)
	}
	return out.String()
}

func TestSamplesSayWhatJSONLSays(t *testing.T) {
	profile := profileOf(t, open(t, files))
	paths := map[string]string{}
	for module := range profile.Modules() {
		paths[module.Key] = module.Path
	}
	lines := json.NewDecoder(strings.NewReader(export(t, profile, "jsonl")))
	for sample := range profile.Samples() {
		var line struct {
			symbolize.Sample
			Frames []struct {
				symbolize.Frame
				Address string
			}
		}
		line.CPU = -1
		if err := lines.Decode(&line); err != nil {
			t.Fatal(err)
		}
		for i, frame := range line.Frames {
			if _, err := fmt.Sscan(frame.Address, &frame.Frame.Address); err != nil {
				t.Fatal(err)
			}
			if frame.ModuleKey = sample.Frames[i].ModuleKey; paths[frame.ModuleKey] != frame.Module {
				t.Fatalf("%+v has the key of another module", frame)
			}
			line.Sample.Frames = append(line.Sample.Frames, frame.Frame)
		}
		if fmt.Sprint(sample) != fmt.Sprint(line.Sample) {
			t.Fatalf("got %+v, want %+v", sample, line.Sample)
		}
	}
	if lines.More() {
		t.Error("jsonl has more samples")
	}
	if got := profile.Events(); !slices.Equal(got, []symbolize.Event{{Name: "cpu-clock", Unit: "nanoseconds"}}) {
		t.Errorf("events %v", got)
	}
}

func TestAProfileOutlivesLaterFilesAndItsSession(t *testing.T) {
	session := open(t, files+"perf.data")
	bare := profileOf(t, session)
	want := export(t, bare, "folded")
	if err := session.AddPath(t.Context(), files+"logmill.debug"); err != nil {
		t.Fatal(err)
	}
	named := profileOf(t, session)
	if err := session.Close(); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(want, "Segment") || export(t, bare, "folded") != want || !strings.Contains(export(t, named, "folded"), "Segment") {
		t.Error("only the later profile should have names")
	}
	_, err := session.Profile(t.Context(), symbolize.ProfileOptions{})
	if added := session.AddPath(t.Context(), files); !errors.Is(err, fs.ErrClosed) || !errors.Is(added, fs.ErrClosed) {
		t.Errorf("after Close: %v and %v", err, added)
	}
}

func TestErrors(t *testing.T) {
	session := open(t)
	if err := session.Add(t.Context(), "cut.data", strings.NewReader("PERFILE2"), 8); err != nil {
		t.Fatal(err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, noRecording := session.Profile(t.Context(), symbolize.ProfileOptions{})
	_, interrupted := session.Profile(cancelled, symbolize.ProfileOptions{})
	for want, err := range map[error]error{
		symbolize.ErrNoRecording: noRecording,
		context.Canceled:         interrupted,
		fs.ErrNotExist:           session.AddPath(t.Context(), "nowhere"),
		fs.ErrInvalid:            session.Add(t.Context(), "a", strings.NewReader(""), -1),
	} {
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if got := slices.Collect(session.Files()); len(got) != 1 || !got[0].Failed || !strings.Contains(got[0].Note, "cut short") {
		t.Errorf("files %+v", got)
	}
}

func TestConcurrentUse(t *testing.T) {
	session := open(t, files+"perf.data")
	var group sync.WaitGroup
	for _, name := range []string{"logmill", "logmill.debug"} {
		group.Go(func() {
			added := session.AddPath(t.Context(), files+name)
			profile, err := session.Profile(t.Context(), symbolize.ProfileOptions{})
			if added != nil || err != nil || export(t, profile, "top") == "" || len(slices.Collect(session.Files())) < 2 {
				t.Errorf("%s: %v, %v", name, added, err)
			}
		})
	}
	group.Wait()
	want := export(t, profileOf(t, open(t, files+"perf.data", files+"logmill", files+"logmill.debug")), "jsonl")
	profile := profileOf(t, session)
	for range 2 {
		group.Go(func() {
			if export(t, profile, "jsonl") != want {
				t.Error("the export differs from that of files added in turn")
			}
		})
	}
	group.Wait()
}
