package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// CheckOutput finds the usual slips in an output's name, so that they are told before the work and not after it.
func CheckOutput(name string) error {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return writeError(name, errors.New("it is a folder"))
	}
	if _, err := os.Stat(filepath.Dir(name)); err != nil {
		return writeError(name, err)
	}
	return nil
}

// Replace writes a file whole or not at all: if write fails, an earlier file of that name stays as it was.
func Replace(name string, write func(io.Writer) error) error {
	mode := fs.FileMode(0o666) // less the umask
	earlier, err := os.Stat(name)
	if err == nil {
		if !earlier.Mode().IsRegular() { // a device or a pipe cannot be replaced
			return writeAndClose(name, write)
		}
		mode = earlier.Mode().Perm()
		if name, err = filepath.EvalSymlinks(name); err != nil {
			return err
		}
	}
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(name), fmt.Sprintf(".symdrop-%x", rand.Uint64())), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return writeError(name, err)
	}
	defer os.Remove(draft.Name())
	if earlier != nil {
		_ = draft.Chmod(mode) // undoes the umask; some file systems have no modes
	}
	err = cmp.Or(write(draft), draft.Close())
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == draft.Name() {
		return writeError(name, err)
	} else if err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}

func writeAndClose(name string, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Close())
}

// writeError names the file that the user asked for, whichever one the system complained of.
func writeError(name string, err error) error {
	return &fs.PathError{Op: "write", Path: name, Err: cause(err)}
}

func cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
