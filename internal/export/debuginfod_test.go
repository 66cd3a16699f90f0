//go:build unix

package export

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/model"
)

// fakeFind stands in for debuginfod-find. It has everything but the kernel.
const fakeFind = `#!/bin/sh
[ "$2" != cc03 ] && echo "$1 $2" >cache && echo "$PWD/cache"
`

// runDebuginfod runs a profile's script, and returns what it said and the files that it left.
func runDebuginfod(t *testing.T, p *model.Profile) (said string, files []string, err error) {
	folder, bin := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "debuginfod-find"), []byte(fakeFind), 0o755); err != nil {
		t.Fatal(err)
	}
	script := exec.Command("sh", "-c", exported(t, "debuginfod", Job{Profile: p}))
	script.Dir, script.Env = folder, []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "DEBUGINFOD_URLS=unused"}
	out, err := script.CombinedOutput()
	for _, pattern := range []string{"ran", "symdrop-symbols/*"} {
		paths, _ := filepath.Glob(filepath.Join(folder, pattern))
		for _, path := range paths {
			files = append(files, filepath.Base(path))
		}
	}
	return string(out), files, err
}

func TestDebuginfodFetchesWhatIsMissing(t *testing.T) {
	p := exporttest.Shop()
	p.Modules[2].Companions = []string{"dd04"}
	said, files, err := runDebuginfod(t, p)
	if !slices.Equal(files, []string{"bb02.debuginfo", "bb02.executable", "dd04.debuginfo"}) {
		t.Errorf("it fetched %q", files)
	}
	if err == nil || !strings.Contains(said, "not found  debuginfo of [kernel.kallsyms] (cc03)") {
		t.Errorf("without the kernel it ended with %v, and said:\n%s", err, said)
	}
}

func TestDebuginfodAsksForUnpaddedIDs(t *testing.T) {
	for _, id := range []string{"0123456789abcdef", "0123456789abcdef0123456789abcd00", "0123456789abcdef0123456789abcdef01234500"} {
		p := exporttest.Shop()
		p.Modules[2].BuildID = id + strings.Repeat("0", 40-len(id))
		if _, files, _ := runDebuginfod(t, p); !slices.Contains(files, id+".debuginfo") {
			t.Errorf("for %s it fetched %q", id, files)
		}
	}
}

func TestDebuginfodRunsNoNames(t *testing.T) {
	for _, name := range append(awkwardNames, "x\ntouch ran") {
		said, files, err := runDebuginfod(t, exporttest.Everywhere(model.Sampled, name))
		if err != nil || !slices.Equal(files, []string{"aa01.debuginfo", "aa01.executable"}) || strings.ContainsFunc(said, isActive) {
			t.Errorf("with %q it ended with %v, left %q and said %q", name, err, files, said)
		}
	}
}

func TestScriptsPassShellCheck(t *testing.T) {
	if _, err := exec.LookPath("shellcheck"); err != nil {
		t.Skip("this needs shellcheck")
	}
	for _, format := range []string{"debuginfod", "collector"} {
		check := exec.Command("shellcheck", "--shell=sh", "-")
		check.Stdin = strings.NewReader(exported(t, format, Job{Profile: exporttest.Shop()}))
		if out, err := check.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", format, err, out)
		}
	}
}
