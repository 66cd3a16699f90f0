// Package read says what a reader of recordings is given. The readers are the packages below it, one for each format.
package read

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/jit"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/target"
)

// A Func reads one recording. Where part of it is damaged, it returns the rest with a warning.
// Its errors give the cause; the caller adds the file's name.
type Func func(ctx context.Context, in Input) (*model.Recording, error)

// An OpenFunc reads a dump as a Func would, and keeps it open.
type OpenFunc func(ctx context.Context, in Input) (*target.Dump, error)

// Input is a recording's main file.
type Input struct {
	Name  string
	Data  source.Source
	Files Files
}

// Files is a reader's access to everything else that was dropped.
// The session notes each answer, and calls the reader again when a later drop would change one.
type Files interface {
	// Object returns the files that match a module, or nil. The same files give the same pointer.
	Object(ctx context.Context, module model.Module) *object.Object
	// Beside lists the files in and below the recording's folder by their relative names, in order.
	Beside() []string
	// Open opens one of the files that Beside lists, and marks it as part of the recording.
	Open(ctx context.Context, beside string) (source.Source, error)
	// ProcessMaps returns the copies of /proc/PID/maps.
	ProcessMaps(ctx context.Context) []ProcessMap
	// JITDumps returns the jitdumps that can be read.
	JITDumps(ctx context.Context) []*jit.Table
}

// A ProcessMap is a copy of /proc/PID/maps.
type ProcessMap struct {
	Name string
	Data source.Source
}
