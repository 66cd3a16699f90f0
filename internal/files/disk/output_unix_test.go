//go:build linux || darwin

package disk

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func writeText(t *testing.T, path, text string) {
	t.Helper()
	must(t, replace(t.Context(), path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}))
}

func TestANewOutputObeysTheUmaskAndAnOldOneKeepsItsMode(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	path := filepath.Join(t.TempDir(), "out")
	for _, want := range []fs.FileMode{0o600, 0o664} {
		writeText(t, path, "")
		info, err := os.Stat(path)
		if must(t, err, os.Chmod(path, 0o664)); info.Mode() != want {
			t.Errorf("got %v, want %v", info.Mode(), want)
		}
	}
}

func TestAnOutputKeepsItsOwner(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	if must(t, os.WriteFile(path, nil, 0o640)); os.Chown(path, 4711, 4712) != nil {
		t.Skip("only root may give a file away")
	}
	writeText(t, path, "new")
	info, err := os.Stat(path)
	must(t, err)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 4711 || owner.Gid != 4712 || info.Size() != 3 {
		t.Errorf("got %+v", owner)
	}
}

func TestAReadOnlyOutputIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(path, nil, 0o444))
	if _, err := NewOutput(path); err == nil || !strings.HasSuffix(err.Error(), "out: it is read-only") {
		t.Errorf("got %v", err)
	}
}

func TestADescriptorIsWrittenAtItsPosition(t *testing.T) {
	folder := t.TempDir()
	log, err := os.Create(folder + "/log")
	must(t, err)
	defer log.Close()
	descriptor, err := syscall.Dup(int(log.Fd()))
	must(t, err, os.Symlink(fmt.Sprint("/dev/fd/", descriptor), folder+"/link"))
	fmt.Fprint(log, "before ")
	writeText(t, folder+"/link", "export")
	fmt.Fprint(log, " after")
	if text, _ := os.ReadFile(log.Name()); string(text) != "before export after" {
		t.Errorf("got %q", text)
	}
}

func TestALinkStaysALink(t *testing.T) {
	folder := t.TempDir()
	must(t, os.Symlink("new", folder+"/link"), os.Symlink("circle", folder+"/circle"))
	writeText(t, folder+"/link", "export")
	if text, _ := os.ReadFile(folder + "/new"); string(text) != "export" {
		t.Errorf("got %q", text)
	}
	if _, err := NewOutput(folder + "/circle"); err == nil {
		t.Error("a circle of links was accepted")
	}
}

func TestTheDraftGoesAsSoonAsTheWorkIsCancelled(t *testing.T) {
	folder := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	err := replace(ctx, folder+"/out", func(io.Writer) error {
		cancel()
		for left, _ := os.ReadDir(folder); len(left) > 0; left, _ = os.ReadDir(folder) {
			time.Sleep(time.Millisecond)
		}
		return nil
	})
	if left, _ := os.ReadDir(folder); err == nil || len(left) > 0 {
		t.Errorf("got %v and %v", err, left)
	}
}
