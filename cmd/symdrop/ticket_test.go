package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
)

func wantMatches(t *testing.T, got outcome, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if got.status != 0 || !regexp.MustCompile(pattern).MatchString(got.stdout) {
			t.Errorf("no match for %s in %+v", pattern, got)
		}
	}
}

func TestAWholeTicket(t *testing.T) {
	oops := func(time, function string) string {
		var text string
		for _, line := range []string{"BUG: kernel NULL pointer dereference, address: 0000000000000008", "RIP: 0010:" + function + "+0x10/0x80", "Call Trace:", " vfs_read+0x20/0x90", "---[ end trace 0000000000000000 ]---"} {
			text += "Mar  3 " + time + " db1 kernel: " + line + "\n"
		}
		return text
	}
	log := write(t, "kern.log", oops("09:15:01", "pipe_read")+oops("10:00:00", "tty_read")+oops("11:30:07", "pipe_read"))
	args := []string{log, example + "/files", example + "/crash"}
	wantMatches(t, symdrop(t.Context(), "", append(args, "--list-recordings")...),
		`CAUSE\n2 .*09:15:01 +kern.log:2 +pipe_read +.*NULL pointer.*\n .*11:30:07 +kern.log:12`, `\n1 .*tty_read`,
		`\n1 +core dump .*shop::discount +Near-null pointer`, `\n1 +perf.data .*crc_byte +2177 samples of cpu-clock`)
	wantMatches(t, symdrop(t.Context(), "", append(args, "--all")...), `==> crash/core <==\nNear-null`, `==> files/perf.data <==`, `==> kern.log <==`)
}

// perftest.Stalls has the times.
func TestWaits(t *testing.T) {
	folder := t.TempDir()
	for name, data := range perftest.Stalls() {
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const lock, flush, preempted = "shop;main;take_lock;schedule ", "writer;main;flush;schedule ", "shop;main;compute;schedule 50000000\n"
	for args, want := range map[string]string{
		"--event=off-cpu":                    lock + "310000000\n" + flush + "200000000\n" + preempted,
		"--wait=sleep":                       lock + "300000000\n",
		"--wait=io":                          flush + "190000000\n",
		"--wait=cpu":                         lock + "10000000\n" + flush + "10000000\n" + preempted,
		"--event=off-cpu --from=.1 --to=.35": lock + "210000000\n" + flush + "40000000\n",
		"--event=wall-time --tid=8":          "writer;main;compute 300000000\n" + flush + "200000000\n",
		"--where=next_pid=9":                 "shop;main;compute;schedule 1\n",
	} {
		if got := symdrop(t.Context(), "", append(strings.Fields(args), "--format=folded", folder)...); got.stdout != want {
			t.Errorf("%s: got %+v, want %q", args, got, want)
		}
	}
	wantMatches(t, symdrop(t.Context(), "", "--format=wakers", folder), `writer 8 ended 1 wait, of 310 ms\n.*\n.*try_to_wake_up.*\n.*release_lock`, `interrupts ended 1 wait`)
	wantMatches(t, symdrop(t.Context(), "", "--format=jsonl", "--event=sched_switch", folder), `"fields":\{[^}]*"next_pid":8`)
}

func TestBundle(t *testing.T) {
	bundle := filepath.Join(t.TempDir(), "logmill.symbols.zip")
	if got := symdrop(t.Context(), "", "--format=symbols", "-o", bundle, example+"/files/libcodec.so", example+"/files/libcodec.so.debug", example+"/files/logmill"); got.status != 0 ||
		!strings.Contains(got.stderr, "logmill has no debug information") {
		t.Fatalf("got %+v", got)
	}
	wantMatches(t, symdrop(t.Context(), "", example+"/files/perf.data", bundle), `codec.cpp:12 .*crc_byte`)
	wantMatches(t, symdrop(t.Context(), "", example+"/files/perf.data", "--no-index", "--symbols", bundle), `codec.cpp:12 .*crc_byte`)
}
