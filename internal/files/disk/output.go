package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// An Output is where an export is to be written.
type Output struct {
	name       string // as the user gave it
	target     string // where its links lead
	descriptor int    // of a name like /dev/stdout, or else -1
}

var descriptorPath = regexp.MustCompile(`^/(?:dev|proc/` + strconv.Itoa(os.Getpid()) + `(?:/task/\d+)?)/fd/(\d+)$`)

// NewOutput finds the usual slips in an output's name, so that they are told before the work and not after it.
func NewOutput(name string) (*Output, error) {
	o := &Output{name: name, target: name, descriptor: -1}
	if err := o.followLinks(); err != nil {
		return nil, o.failure(err)
	}
	info, err := os.Stat(o.target)
	switch {
	case errors.Is(err, fs.ErrNotExist) && o.descriptor < 0:
		return o, nil
	case err != nil:
		return nil, o.failure(err)
	case info.IsDir():
		return nil, o.failure(errors.New("it is a folder"))
	case o.descriptor >= 0 || !info.Mode().IsRegular():
		return o, nil
	case info.Mode()&0o222 == 0: // which the system would not hold against root
		return nil, o.failure(errors.New("it is read-only"))
	}
	// Renaming needs only the right to change the folder, so ask for the right to change the file.
	return o, o.writeInPlace(0, func(io.Writer) error { return nil })
}

// followLinks goes a link at a time, to stop at a descriptor and to get past a link whose file is not there yet.
func (o *Output) followLinks() error {
	const maxLinks = 40
	for range maxLinks {
		folder, base := filepath.Split(o.target)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return err
		}
		o.target = filepath.Join(folder, base)
		if found := descriptorPath.FindStringSubmatch(o.target); found != nil {
			o.descriptor, err = strconv.Atoi(found[1])
			return err
		}
		next, err := os.Readlink(o.target)
		if err != nil {
			return nil // it is no link
		}
		if o.target = next; !filepath.IsAbs(next) {
			o.target = folder + string(filepath.Separator) + next // Join would take a ".." that follows a link by its spelling
		}
	}
	return errors.New("its links go round in a circle")
}

// Write writes a file whole or not at all: if write fails, an earlier file of that name stays as it was.
// A device, a pipe or an open descriptor cannot be replaced, and is simply written to.
func (o *Output) Write(ctx context.Context, write func(io.Writer) error) error {
	if o.descriptor >= 0 { // opening it anew would lose its position
		file := os.NewFile(uintptr(o.descriptor), o.name)
		return cmp.Or(write(file), file.Close())
	}
	earlier, _ := os.Stat(o.target)
	mode := fs.FileMode(0o666) // less the umask
	if earlier != nil {
		if mode = 0o600; !earlier.Mode().IsRegular() {
			return o.writeInPlace(0, write)
		}
	}
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(o.target), fmt.Sprintf(".symdrop-%x", rand.Uint64())), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return o.failure(err)
	}
	remove := func() { _ = os.Remove(draft.Name()) }
	defer remove()
	defer draft.Close()
	defer context.AfterFunc(ctx, remove)() // at once, because a second signal ends the process
	if err = write(draft); err == nil {
		err = o.publish(draft, earlier)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == draft.Name() {
		return o.failure(err)
	}
	if err == nil {
		mark(o.target)
	}
	return err
}

// publish puts a finished draft in the target's place, with the owner and mode of the earlier file, if there is one.
func (o *Output) publish(draft *os.File, earlier fs.FileInfo) error {
	if earlier != nil {
		if copyOwner(draft, earlier) != nil { // only root may give a file away
			return o.writeInPlace(os.O_TRUNC, func(w io.Writer) error {
				_, err := io.Copy(w, io.NewSectionReader(draft, 0, 1<<62))
				return err
			})
		}
		_ = draft.Chmod(earlier.Mode()) // some file systems have no modes
	}
	if err := draft.Close(); err != nil {
		return err
	}
	return os.Rename(draft.Name(), o.target)
}

func (o *Output) writeInPlace(flags int, write func(io.Writer) error) error {
	file, err := os.OpenFile(o.target, os.O_WRONLY|flags, 0)
	if err != nil {
		return o.failure(err)
	}
	return cmp.Or(write(file), file.Close())
}

// failure names the file that the user asked for, whichever one the system complained of.
func (o *Output) failure(err error) error {
	return &fs.PathError{Op: "write", Path: o.name, Err: cause(err)}
}

func cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
