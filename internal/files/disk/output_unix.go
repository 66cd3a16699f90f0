//go:build linux || darwin

package disk

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Several exports can be read back, and their content does not tell them from a customer's recording.
// So an output carries an extended attribute, which holds for as long as nothing else changes the file.
const markAttribute = "user.symdrop.output"

func markOf(info fs.FileInfo) string { return fmt.Sprint(info.Size(), info.ModTime().UnixNano()) }

func mark(path string) {
	if info, err := os.Stat(path); err == nil {
		_ = unix.Setxattr(path, markAttribute, []byte(markOf(info)), 0) // without it, the file only counts as the user's
	}
}

func isMarked(path string, info fs.FileInfo) bool {
	value := make([]byte, 64)
	size, err := unix.Getxattr(path, markAttribute, value)
	return err == nil && string(value[:size]) == markOf(info)
}

func copyOwner(to *os.File, from fs.FileInfo) error {
	owner := from.Sys().(*syscall.Stat_t)
	return to.Chown(int(owner.Uid), int(owner.Gid))
}
