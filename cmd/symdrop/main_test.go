package main

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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
		"no such recording":      {args: []string{files, "--recording=x", "--list-files"}, status: exitFailure, stderr: "no recording is called x"},
		"another build assigned": {args: []string{files, "--assign=libc.so.6=logmill"}, stderr: "files/logmill is not used for libc.so.6"},
		"a path like an option":  {args: []string{"--", "--help"}, status: exitFailure, stderr: "open --help"},
		"a switch turned off":    {args: []string{"--format=jsonl", "--scrub=false", files}, stdout: "archiver"},
		"output into no folder":  {args: []string{"nowhere", "-o", "none/out"}, status: exitFailure, stderr: "write none/out"},
		"a bad assignment":       {args: []string{files, "--assign=logmill=nowhere"}, status: exitFailure, stderr: "no file is called nowhere"},
		"html without a page":    {args: []string{files, "--format=html"}, status: exitFailure, stderr: "make"},
	} {
		got := symdrop(t.Context(), tc.stdin, tc.args...)
		if got.status != tc.status || !strings.Contains(got.stdout, tc.stdout) || !strings.Contains(got.stderr, tc.stderr) ||
			tc.without != "" && strings.Contains(got.stdout, tc.without) {
			t.Errorf("%s: got status %d, %.300q and %q", name, got.status, got.stdout, got.stderr)
		}
	}
}

func TestWrongOptions(t *testing.T) {
	for args, want := range map[string]string{
		"--colour":                    "--colour is not an option",
		"--format":                    "--format needs a value",
		"--format=gif":                "--format must be one of [top text",
		"--focus=":                    "--focus needs a value",
		"--scrub=no":                  "--scrub takes no value",
		"--label a=b --label c=d":     "--label may be given only once",
		"--label a":                   "--label must be KEY=VALUE",
		"--pid 1,x":                   `--pid must be numbers, separated by commas, not "1,x"`,
		"--to NaN":                    "--to must be seconds",
		"--from 3 --to 1":             "--to must be later",
		"--space guest":               "--space must be one of [kernel user]",
		"--kernel-slide g":            "--kernel-slide must be a hexadecimal number",
		"--assign a=":                 "--assign must be MODULE=FILE",
		"--assign a=b --assign a=c":   "--assign must be one file for each module",
		"--by line --format svg":      "--by goes with the format top or csv, not with svg",
		"--by line --baseline a":      "--by goes with the format top or csv, not with compare",
		"--recording a --recording b": "unless with --merge",
		"--with-source":               "needs --format=html",
		"--list-files --scrub":        "neither --scrub",
	} {
		got := symdrop(t.Context(), "", strings.Fields(args)...)
		if got.status != exitUsage || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v", args, got)
		}
	}
	if err := (&options{format: "pprof"}).settle(nil, true); err == nil || !strings.Contains(err.Error(), "-o FILE") {
		t.Errorf("pprof to a terminal: got %v", err)
	}
}

func TestEveryOptionIsInTheHelpAndTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/command.md")
	if err != nil {
		t.Fatal(err)
	}
	var o options
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(o.switches())), maps.Keys(o.setters())) {
		mention := regexp.MustCompile("-" + name + "[ ,`\n]")
		if name != "h" && (!mention.MatchString(usage) || !mention.Match(manual)) {
			t.Errorf("%s is not described", name)
		}
	}
}

func TestFiltersThatNameNothingAreReported(t *testing.T) {
	const stacks = "main;parse 3\nmain;render 5\nmain;exit 1\n"
	got := symdrop(t.Context(), stacks, strings.Fields("--pid 7 --tid 8 --container c --label k=v --to 1 --focus f --hide parse --hide-module m")...)
	const want = `symdrop: no sample is of process 7
symdrop: no sample is of thread 8
symdrop: no container or cgroup is called "c"
symdrop: no sample has the label "k=v"
symdrop: the samples have no times, so the time range leaves none out
symdrop: no function is called "f"
symdrop: no module is called "m"
`
	if got.status != 0 || got.stderr != want {
		t.Errorf("got %+v", got)
	}
}

func TestFindName(t *testing.T) {
	names := []string{"case/a/server", "case/b/server", "case/run.er/log.xml", "perf.data", "case/perf.data"}
	for typed, want := range map[string]string{
		"perf.data": "perf.data", "./a/server": "case/a/server", "/home/pat/case/b/server": "case/b/server", "run.er/": "case/run.er/log.xml",
		"server": "", "erver": "",
	} {
		if got, err := findName(names, typed, "file"); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", typed, got, err)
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

func TestANamedRecordingComesBeforeOneInAFolder(t *testing.T) {
	named := write(t, "z.txt", "Call Trace:\n vfs_read+0x10/0x80\n ksys_read+0x20/0x90\n")
	if got := symdrop(t.Context(), "", example+"/files", named); !strings.Contains(got.stderr, "reading z.txt") {
		t.Errorf("got %+v", got)
	}
}

func TestSeveralRecordings(t *testing.T) {
	before, after := write(t, "stacks", "main;parse 1\nmain;render 3\n"), write(t, "stacks", "main;parse 4\nmain;render 4\n")
	for _, tc := range []struct {
		args []string
		want string
	}{
		{[]string{after, "--baseline", before}, "+25.0   25.0%  50.0%"},
		{[]string{before, "--baseline", after}, "+25.0   50.0%  75.0%"},
		{[]string{filepath.Dir(before), filepath.Dir(after), "--baseline", filepath.Dir(before)}, "+25.0   25.0%  50.0%"},
		{[]string{before, after, "--recording", before, "--format=folded"}, "main;parse 1\n"},
		{[]string{before, after, "--recording", after, "--format=folded"}, "main;parse 4\n"},
		{[]string{before, after, "--merge", "--format=folded"}, "main;parse 5\nmain;render 7\n"},
		{[]string{before, after, example + "/files", "--merge", "--format=folded"}, "main;parse 5\n"},
		{[]string{before, example + "/files/perf.data", "--merge"}, "whose events differ cannot be merged: perf.data has cpu-clock, but stacks has samples"},
		{[]string{before, "--baseline", before}, "no recording beside the baseline"},
		{[]string{before, "--format=compare"}, "name it with --baseline"},
		{[]string{example + "/files", "--by=thread"}, "TID  Thread"},
		{[]string{example + "/files", "--function=codec::checksum"}, "Callers"},
		{[]string{example + "/files", "--inverted"}, "are its callers"},
	} {
		if got := symdrop(t.Context(), "", tc.args...); !strings.Contains(got.stdout+got.stderr, tc.want) {
			t.Errorf("%q: got %+v", tc.args, got)
		}
	}
}
