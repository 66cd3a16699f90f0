//go:build linux

package main

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const someStacks = "main;parse 3\nmain;render 5\nmain;exit 1\n"

func TestTheOutputIsNeverAnInput(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(example+"/files")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(folder+"/stacks", []byte(someStacks), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"perf.data", "logmill", "stacks"} {
		path := filepath.Join(folder, name)
		before, _ := os.ReadFile(path)
		for _, input := range []string{path, folder} {
			got := symdrop(t.Context(), "", "--format=folded", input, "-o", path)
			if after, _ := os.ReadFile(path); got.status != exitUsage || !strings.Contains(got.stderr, "would overwrite") || string(after) != string(before) {
				t.Errorf("%s in %s: got %+v", name, input, got)
			}
		}
	}
	stdin, err := os.Open(folder + "/stacks")
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	if status := run(t.Context(), []string{"-o", stdin.Name()}, stdin, new(strings.Builder), new(strings.Builder)); status != exitUsage {
		t.Errorf("overwriting standard input: got status %d", status)
	}
}

func TestAnEarlierOutputInTheFolderIsReplacedAndNotRead(t *testing.T) {
	input := write(t, "stacks", someStacks)
	if err := syscall.Setxattr(input, "user.test", []byte("x"), 0); err != nil {
		t.Skip(err)
	}
	folder := filepath.Dir(input)
	output := filepath.Join(folder, "earlier")
	if err := os.WriteFile(output, []byte("A note.\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"--hide=parse"}, nil} {
		if got := symdrop(t.Context(), "", append(args, folder, "--format=folded", "-o", output)...); got != (outcome{}) {
			t.Errorf("got %+v", got)
		}
	}
	if text, _ := os.ReadFile(output); string(text) != someStacks {
		t.Errorf("got %q", text)
	}
	if err := os.WriteFile(output, []byte(someStacks+"main;edited 1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := symdrop(t.Context(), "", folder, "-o", output); got.status != exitUsage {
		t.Errorf("after an edit: got %+v", got)
	}
}

func TestALogBehindStandardOutputIsAppendedTo(t *testing.T) {
	log, err := os.OpenFile(write(t, "log", "kept\n"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	run(t.Context(), []string{"--format=folded", "-o", log.Name()}, strings.NewReader(someStacks), log, os.Stderr)
	if text, _ := os.ReadFile(log.Name()); string(text) != "kept\n"+someStacks {
		t.Errorf("got %q", text)
	}
}

func TestAHangUpEndsTheWorkAndNotTheProcess(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("the tests run under nohup")
	}
	ctx := untilSignal()
	for range 2 {
		if err := syscall.Kill(os.Getpid(), syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
		<-ctx.Done()
	}
}
