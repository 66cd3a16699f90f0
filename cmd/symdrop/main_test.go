package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const example = "../../testdata/example"

type outcome struct {
	status         int
	stdout, stderr string
}

func symdrop(ctx context.Context, stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	status := run(ctx, args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func write(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCommand(t *testing.T) {
	files := example + "/files"
	for name, tc := range map[string]struct {
		args           []string
		stdin          string
		status         int
		stdout, stderr string
		without        string
	}{
		"top by default":         {args: []string{files}, stdout: "codec::checksum"},
		"what is missing":        {args: []string{files}, stdout: "Drop libc.so.6 with build-id"},
		"options after paths":    {args: []string{files, "--format=folded"}, stdout: "archiver;"},
		"no names is no failure": {args: []string{files + "/perf.data", "--format=jsonl"}, stdout: `"reason":"no-file"`, without: `"symbol"`},
		"a filter":               {args: []string{"--format=folded", "--focus=codec::checksum", files}, stdout: "checksum", without: "ingest;"},
		"scrubbed":               {args: []string{"--format=jsonl", "--scrub", files}, stdout: "checksum", without: "archiver"},
		"several recordings":     {args: []string{files, example + "/slow"}, stderr: "one of 2 recordings"},
		"a chosen recording":     {args: []string{files, example + "/slow", "--recording=slow", "--list-files"}, stdout: "has not been opened"},
		"a trace on stdin":       {stdin: "Call Trace:\n vfs_read+0x10/0x80\n ksys_read+0x20/0x90\n", stdout: "ksys_read+0x20/0x90"},
		"the collector":          {args: []string{"--format=collector"}, stdout: "#!/bin/sh"},
		"help":                   {args: []string{"--help"}, stdout: "speedscope"},
		"version":                {args: []string{"--version"}, stdout: "symdrop devel"},
		"a bad file beside":      {args: []string{files, write(t, "empty.so", "")}, stdout: "checksum", stderr: "empty.so: The file is empty"},
		"escapes stay text":      {args: []string{write(t, "a\x1b[2J", "")}, status: exitFailure, stderr: `a\x1b[2J`},
		"no recording":           {args: []string{"-q", write(t, "notes.txt", "Hello\n")}, status: exitFailure, stderr: "notes.txt: not a recording"},
		"no such file":           {args: []string{"nowhere"}, status: exitFailure, stderr: "nowhere"},
		"no such event":          {args: []string{files, "--event=cycles"}, status: exitFailure, stderr: "cpu-clock"},
		"no such format":         {args: []string{files, "--format=gif"}, status: exitUsage, stderr: `no format "gif"`},
		"a bad assignment":       {args: []string{files, "--assign=logmill=nowhere"}, status: exitFailure, stderr: "nowhere is not among"},
		"html without a page":    {args: []string{files, "--format=html"}, status: exitFailure, stderr: "make"},
	} {
		got := symdrop(t.Context(), tc.stdin, tc.args...)
		if got.status != tc.status || !strings.Contains(got.stdout, tc.stdout) || !strings.Contains(got.stderr, tc.stderr) ||
			tc.without != "" && strings.Contains(got.stdout, tc.without) {
			t.Errorf("%s: got status %d, %.300q and %q", name, got.status, got.stdout, got.stderr)
		}
	}
}

func TestAFailedOutputLeavesTheEarlierFileWhole(t *testing.T) {
	path := write(t, "out", "earlier")
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for ctx, want := range map[context.Context]int{t.Context(): exitFailure, interrupted: exitInterrupted} {
		got := symdrop(ctx, "", example+"/files", "--event=cycles", "-o", path)
		text, _ := os.ReadFile(path)
		if left, _ := os.ReadDir(filepath.Dir(path)); got.status != want || string(text) != "earlier" || len(left) != 1 {
			t.Errorf("got %+v, %q and %v", got, text, left)
		}
	}
	symdrop(t.Context(), "", example+"/files", "-o", path)
	if text, _ := os.ReadFile(path); string(text) != symdrop(t.Context(), "", example+"/files").stdout {
		t.Errorf("got %q", text)
	}
}
