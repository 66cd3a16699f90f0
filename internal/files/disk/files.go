package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
)

var errChanged = errors.New("the file changed on disk while it was being read")

// Inputs returns a file, or every file in and below a folder, named as a browser names what is dropped on it.
// What cannot be read inside a folder goes to skipped, and the walk goes on.
func Inputs(ctx context.Context, name string, scratch source.Scratch, skipped func(error)) ([]catalog.Input, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: cause(err)}
	}
	whole, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	base := filepath.ToSlash(filepath.Base(whole))
	if info.IsDir() {
		w := walker{skipped: skipped}
		w.walk(name, base, []fs.FileInfo{info})
		return w.inputs, nil
	}
	opened, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if info.Mode().IsRegular() && info.Size() > 0 {
		return []catalog.Input{{Name: base, Data: file{name, info}}}, nil
	}
	input, err := spool(ctx, base, opened, scratch) // a pipe, or a file of /proc, which claims to be empty
	return []catalog.Input{input}, err
}

// WithoutEarlierOutput leaves out the named file if it is empty, or if an Output wrote it and nothing has changed it since.
func WithoutEarlierOutput(inputs []catalog.Input, name string) []catalog.Input {
	info, err := os.Stat(name)
	if err != nil || info.IsDir() || info.Size() > 0 && !isMarked(name, info) {
		return inputs
	}
	within := Within(name)
	return slices.DeleteFunc(inputs, func(input catalog.Input) bool { return within(input.Data) })
}

// Within returns a test for the inputs' data that is the named file, or lies in the named folder.
func Within(name string) func(source.Source) bool {
	info, err := os.Stat(name)
	folder, _ := filepath.Abs(name)
	return func(data source.Source) bool {
		f, ok := data.(file)
		if !ok || err != nil || !info.IsDir() {
			return ok && os.SameFile(f.info, info)
		}
		path, _ := filepath.Abs(f.path)
		rest, err := filepath.Rel(folder, path)
		return err == nil && filepath.IsLocal(rest)
	}
}

type walker struct {
	inputs  []catalog.Input
	skipped func(error)
}

// walk follows links to files. It follows a link to a folder only at the top, where a person has put it:
// deeper down it is a part of a copied file system, and may lead anywhere.
func (w *walker) walk(folder, name string, ancestors []fs.FileInfo) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		w.skipped(err)
	}
	for _, entry := range entries {
		child, childName := filepath.Join(folder, entry.Name()), path.Join(name, entry.Name())
		info, err := os.Stat(child)
		switch {
		case errors.Is(err, fs.ErrNotExist): // a link into a file system that did not come along
		case err != nil:
			w.skipped(err)
		case info.Mode().IsRegular():
			w.inputs = append(w.inputs, catalog.Input{Name: childName, Data: file{child, info}})
		case info.IsDir() && entry.Name() != ".git" && (entry.IsDir() || len(ancestors) == 1) &&
			!slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
			w.walk(child, childName, append(slices.Clip(ancestors), info))
		}
	}
}

// File returns a regular file as a source.
func File(path string, info fs.FileInfo) source.Source { return file{path, info} }

// A file is opened for each read, so that thousands of them need no descriptors.
type file struct {
	path string
	info fs.FileInfo
}

func (f file) Size() int64 { return f.info.Size() }

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	opened, err := os.Open(f.path)
	if err != nil {
		return 0, err
	}
	defer opened.Close()
	// A file may grow: perf may still be recording, and a JIT still be writing its map.
	if now, err := opened.Stat(); err != nil || !os.SameFile(now, f.info) || now.Size() < f.info.Size() {
		return 0, errChanged
	}
	return io.NewSectionReader(opened, 0, f.info.Size()).ReadAt(p, offset)
}
