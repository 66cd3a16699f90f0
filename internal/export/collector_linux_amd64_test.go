package export

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"
)

// TestMain lets the test binary play a program with a JIT.
func TestMain(m *testing.M) {
	if os.Getenv("SYMDROP_TEST_JIT") != "" {
		runJIT()
	}
	os.Exit(m.Run())
}

func runJIT() {
	code, err := syscall.Mmap(-1, 0, 4096, syscall.PROT_READ|syscall.PROT_WRITE|syscall.PROT_EXEC, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		panic(err)
	}
	copy(code, "\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc\xc3") // count down from a million, and return
	entry := &code[0]
	if err := os.WriteFile(fmt.Sprintf("/tmp/perf-%d.map", os.Getpid()), fmt.Appendf(nil, "%x 10 jitted_countdown\n", entry), 0o644); err != nil {
		panic(err)
	}
	closure := &entry
	countdown := *(*func())(unsafe.Pointer(&closure))
	for {
		countdown()
		_ = strings.Repeat("some work outside the JIT", 10_000)
	}
}

var namespaces = []string{"--map-root-user", "--mount", "--pid", "--kill-child"}

// startContainer runs a script with a /tmp and process ids of its own, and returns its outer process id.
// The script finds the example's files in its folder, and the test binary on its standard input.
func startContainer(t *testing.T, script string) string {
	t.Helper()
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	defer self.Close()
	const start = `set -e; mount -t tmpfs none /tmp; mkdir '/tmp/my app'; read -r pid _ </proc/self/stat; `
	container := exec.Command("unshare", append(namespaces, "sh", "-c", start+script)...)
	container.Dir, container.Stdin, container.Stderr = "../../testdata/example/files", self, os.Stderr
	output, err := container.StdoutPipe()
	if err == nil {
		err = container.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = container.Process.Kill()
		_ = container.Wait()
	})
	pid, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatalf("the container did not start: %v", err)
	}
	return strings.TrimSpace(pid)
}

func run(t *testing.T, folder string, command ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = folder, append(os.Environ(), "HOME="+folder, "TMPDIR="+folder)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestCollectorReachesIntoContainers(t *testing.T) {
	record := []string{"perf", "record", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock", "-F", "2000", "-o", "perf.data"}
	for _, probe := range [][]string{
		slices.Concat(record, []string{"true"}),
		slices.Concat([]string{"unshare"}, namespaces, []string{"mount", "-t", "tmpfs", "none", "/tmp"}),
	} {
		if out, err := run(t, t.TempDir(), probe...); err != nil {
			t.Skipf("%s does not work here: %v\n%s", probe[0], err, out)
		}
	}
	// Both programs are "/tmp/my app/server". libcodec.so comes without its debug file.
	mill := startContainer(t, `install logmill '/tmp/my app/server'; cp logmill.debug libcodec.so '/tmp/my app'; cd '/tmp/my app'
		ln -s /dev/null segments.lm; echo $pid; LD_LIBRARY_PATH=$PWD exec ./server 100000000`)
	jit := startContainer(t, `cd '/tmp/my app'; cat >server; chmod +x server; echo $pid; SYMDROP_TEST_JIT=1 exec ./server`)

	// Without --buildid-mmap, only the collector can say which server is which.
	folders := map[string]string{}
	for name, options := range map[string][]string{"chains": {"-g", "--buildid-mmap"}, "copies": {"--call-graph", "dwarf,2048"}} {
		folders[name] = t.TempDir()
		if out, err := run(t, folders[name], slices.Concat(record, options, []string{"-p", mill + "," + jit, "sleep", "1"})...); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	// The programs must live on, but would take the processors from the collector.
	if out, err := run(t, t.TempDir(), "sh", "-c", "kill -STOP "+mill+" "+jit); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for name, folder := range folders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			said, err := run(t, folder, "sh", "-c", exported(t, "collector", Job{}))
			if err != nil || !strings.Contains(said, "Not found: the debug file of /tmp/my app/libcodec.so\n") || strings.Contains(said, "server") {
				t.Errorf("it ended with %v, and said:\n%s", err, said)
			}
			if left, _ := os.ReadDir(folder); len(left) != 2 {
				t.Errorf("beside the recording it left %v", left)
			}
			archive, err := os.ReadFile(filepath.Join(folder, "symdrop-collected.tar.gz"))
			if err != nil {
				t.Fatal(err)
			}
			checkMembers(t, archive, jit)
			checkSymbolizes(t, archive)

			if said, err := run(t, folder, "sh", "-c", exported(t, "collector", Job{})); err == nil || !strings.Contains(said, "exists already") {
				t.Errorf("a second run ended with %v, and said:\n%s", err, said)
			}
		})
	}
}

func checkMembers(t *testing.T, archive []byte, jit string) {
	inflated, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		t.Fatal(err)
	}
	var names strings.Builder
	for members := tar.NewReader(inflated); ; {
		member, err := members.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if member.Size > 0 {
			fmt.Fprintln(&names, member.Name)
		}
	}
	want := map[string]int{
		"perf.data": 1, "kallsyms": 1, "vdso.so": 1, "not-found.txt": 1, "processes.txt": 1, "perf-maps/perf-" + jit + ".map": 1,
		"files/.*/tmp/my app/server": 2, "files/.*/logmill.debug": 1, "files/.*/libcodec.so": 1, "files/.*/libc.so.6": 1,
	}
	if modules, _ := os.ReadFile("/proc/modules"); len(modules) > 0 {
		want["modules"] = 1
	}
	for pattern, count := range want {
		if got := regexp.MustCompile("(?m)^collected/"+pattern+"$").FindAllString(names.String(), -1); len(got) != count {
			t.Errorf("%d members are %s, want %d, among:\n%s", len(got), pattern, count, &names)
		}
	}
}

func checkSymbolizes(t *testing.T, archive []byte) {
	folded := exported(t, "folded", Job{Profile: symbolized(t, map[string]string{"collected.tar.gz": string(archive)})})
	for _, want := range []string{"logmill::tokenize<", "::find_slot(", "codec::checksum(", ";runtime.", "jitted_countdown"} {
		if !strings.Contains(folded, want) {
			t.Errorf("%s is not in:\n%.3000s", want, folded)
		}
	}
}
