// Package readtest runs readers in tests.
package readtest

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/symbols/jit"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// Files is a read.Files over bytes. Its zero value has no files.
type Files struct {
	Objects map[string]*object.Object // by module name
	Folder  map[string][]byte
	Maps    []read.ProcessMap
}

// Object implements read.Files.
func (f Files) Object(_ context.Context, module model.Module) *object.Object {
	return f.Objects[module.Name()]
}

// Beside implements read.Files.
func (f Files) Beside() []string { return slices.Sorted(maps.Keys(f.Folder)) }

// Open implements read.Files.
func (f Files) Open(_ context.Context, name string) (source.Source, error) {
	data, ok := f.Folder[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return bytes.NewReader(data), nil
}

// ProcessMaps implements read.Files.
func (f Files) ProcessMaps(context.Context) []read.ProcessMap { return f.Maps }

// JITDumps implements read.Files.
func (f Files) JITDumps(context.Context) []*jit.Table { return nil }

// Try runs a reader, and fails the test if it returns a recording that is not valid.
func (f Files) Try(t testing.TB, reader read.Func, data []byte) (*model.Recording, error) {
	t.Helper()
	return f.try(t, reader, bytes.NewReader(data))
}

func (f Files) try(t testing.TB, reader read.Func, src source.Source) (*model.Recording, error) {
	t.Helper()
	recording, err := reader(t.Context(), read.Input{Name: "input", Data: src, Files: f})
	if err == nil {
		if err := recording.Validate(); err != nil {
			t.Fatalf("the recording is not valid: %v", err)
		}
	}
	return recording, err
}

// Read is Try for input that must be readable.
func (f Files) Read(t testing.TB, reader read.Func, data []byte) *model.Recording {
	t.Helper()
	return f.ReadSource(t, reader, bytes.NewReader(data))
}

// ReadSource is Read for input that is not held as bytes.
func (f Files) ReadSource(t testing.TB, reader read.Func, src source.Source) *model.Recording {
	t.Helper()
	recording, err := f.try(t, reader, src)
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

// Recording makes a reader of dumps return only the recording.
func Recording(open read.OpenFunc) read.Func {
	return func(ctx context.Context, in read.Input) (*model.Recording, error) {
		dump, err := open(ctx, in)
		if err != nil {
			return nil, err
		}
		return dump.Recording, nil
	}
}
