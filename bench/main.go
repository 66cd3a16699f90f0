//go:build linux

// Bench times the command and the page beside whichever peers are installed, on inputs that it makes itself.
// Run it from the repository's root, after make. docs/performance.md has the method.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"
)

const workFolder = "build/bench"

// A job is a folder of files, the export to make of it, and the peers' commands for the same work.
type job struct {
	name, format string
	switches     []string // such as "tasks", which is a flag of the command and an option of the page
	prepare      func(folder string) error
	peers        func(folder string) []contender
}

type contender struct {
	name    string
	command []string
	stdin   string
}

type measurement struct {
	seconds float64
	memory  string
}

var jobs = []job{
	{name: "stacks", format: "folded", prepare: recordWorkload("20s", "-F", "20000", "-g"), peers: profilePeers},
	{name: "unwind", format: "folded", prepare: recordWorkload("8s", "-F", "4000", "--call-graph", "dwarf"), peers: profilePeers},
	{name: "lines", format: "jsonl", prepare: makeAddresses, peers: addressPeers},
	{name: "package", format: "jsonl", prepare: linkKernelFiles("panic.txt", "kernel-dbg.deb"), peers: packagePeers},
	{name: "tasks", format: "jsonl", switches: []string{"tasks"}, prepare: linkKernelFiles("vmcore", "vmlinux"), peers: taskPeers},
}

func main() {
	log.SetFlags(0)
	runs := flag.Int("runs", 3, "how often to run each; the median counts")
	own := flag.String("folder", "", "time this folder, with its perf.data and symbol files, in place of the jobs")
	format := flag.String("format", "folded", "the export for -folder")
	repeat := flag.Int("repeat", 1, "make each perf.data this many times as long, and leave the peers out")
	flag.Parse()
	if *own != "" {
		jobs = []job{{name: filepath.Base(*own), format: *format, prepare: linkFolder(*own), peers: func(string) []contender { return nil }}}
	}
	for _, j := range jobs {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), j.name) {
			continue
		}
		if err := j.run(*runs, *repeat); errors.Is(err, errNeedsTool) {
			log.Printf("%s is left out: %v", j.name, err)
		} else if err != nil {
			log.Fatalf("%s: %v", j.name, err)
		}
	}
}

func (j job) run(runs, repeat int) error {
	folder := filepath.Join(workFolder, j.name)
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := j.prepare(folder); err != nil {
		return err
	}
	peers := slices.DeleteFunc(j.peers(folder), func(c contender) bool {
		_, err := exec.LookPath(c.command[0])
		return err != nil || repeat > 1
	})
	if repeat > 1 && fileExists(filepath.Join(folder, "perf.data")) {
		if err := lengthen(filepath.Join(folder, "perf.data"), repeat); err != nil {
			return err
		}
	}
	if err := forgetPeakMemory(); err != nil {
		return err
	}
	fmt.Printf("%s: %d MB of files\n", j.name, sizeOf(folder)/1e6)
	command := []string{"dist/symdrop", "-q", "--format=" + j.format, folder}
	for _, name := range j.switches {
		command = append(command, "--"+name)
	}
	fastest := 0.0
	for i, c := range append(peers,
		contender{name: "symdrop command", command: command},
		contender{name: pageName, command: append([]string{"node", "web/bench/export.mjs", j.format, folder}, j.switches...)},
	) {
		m, err := c.median(runs)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		ratio := ""
		if i < len(peers) && (fastest == 0 || m.seconds < fastest) {
			fastest = m.seconds
		} else if i >= len(peers) && fastest > 0 {
			ratio = fmt.Sprintf("ratio %.2f  ", fastest/m.seconds)
		}
		fmt.Printf("  %-16s %7.2f s  %s%s\n", c.name, m.seconds, ratio, m.memory)
	}
	return nil
}

// forgetPeakMemory is needed because Linux counts a parent's peak as its children's.
func forgetPeakMemory() error {
	debug.FreeOSMemory()
	return os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

const pageName = "symdrop page"

func (c contender) median(runs int) (measurement, error) {
	all := make([]measurement, max(runs, 1))
	for i := range all {
		var err error
		if all[i], err = c.measure(); err != nil {
			return measurement{}, err
		}
	}
	slices.SortFunc(all, func(a, b measurement) int { return int(1e6 * (a.seconds - b.seconds)) })
	return all[len(all)/2], nil
}

func (c contender) measure() (measurement, error) {
	var report strings.Builder
	command := exec.Command(c.command[0], c.command[1:]...)
	command.Stdin, command.Stderr, command.Env = strings.NewReader(c.stdin), &report, append(os.Environ(), "DEBUGINFOD_URLS=")
	started := time.Now()
	if err := command.Run(); err != nil {
		return measurement{}, fmt.Errorf("%w: %.300s", err, report.String())
	}
	if c.name != pageName {
		usage, _ := command.ProcessState.SysUsage().(*syscall.Rusage)
		return measurement{time.Since(started).Seconds(), fmt.Sprintf("%d MiB", usage.Maxrss>>10)}, nil
	}
	var page struct {
		Ready, Work   float64
		Wasm, Scratch int64
	}
	err := json.Unmarshal([]byte(report.String()), &page)
	return measurement{page.Work, fmt.Sprintf("%d MiB of wasm, %d MiB of scratch, ready in %.2f s", page.Wasm>>20, page.Scratch>>20, page.Ready)}, err
}

func fileExists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func sizeOf(folder string) (size int64) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(folder, entry.Name())); err == nil {
			size += info.Size()
		}
	}
	return size
}
