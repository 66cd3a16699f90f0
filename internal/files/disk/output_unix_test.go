//go:build unix

package disk

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestANewOutputObeysTheUmaskAndAnOldOneKeepsItsMode(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	path := filepath.Join(t.TempDir(), "out")
	for _, want := range []fs.FileMode{0o600, 0o664} {
		must(t, Replace(path, func(io.Writer) error { return nil }))
		info, err := os.Stat(path)
		if must(t, err, os.Chmod(path, 0o664)); info.Mode() != want {
			t.Errorf("got %v, want %v", info.Mode(), want)
		}
	}
}
