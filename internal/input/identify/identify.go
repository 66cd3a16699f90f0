// Package identify tells what a file is from its content. Its name never decides.
package identify

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
)

// Kind is what a file is good for.
type Kind uint8

// The kinds of file.
const (
	Recording     Kind = iota + 1
	ELF                // a program, library, kernel or debug file; a core dump is a Recording
	KernelSymbols      // kallsyms or System.map
	KernelModules      // /proc/modules
	ProcessMaps        // /proc/PID/maps
	PerfMap
	JITDump
	CollectorList // the collector script's list of which process had which file
	Unsupported   // recognised only so that Advice can be given
)

// HeadSize is how much of a file Detect sees.
const HeadSize = 32 << 10

// A Format is one kind of content.
type Format struct {
	Name string // for people: "perf.data", "kernel log"
	Kind Kind

	// Detect judges a file by its first HeadSize bytes, or all of it if it is shorter.
	Detect func(head []byte) bool
	// Scan is for text whose evidence may lie anywhere. It is tried only if no format's Detect accepts the file.
	Scan func(ctx context.Context, src source.Source) (bool, error)

	// A recording has a Capture kind, and Read or, if it holds a finished profile, Load.
	Capture model.Kind
	Read    read.Func
	Load    func(ctx context.Context, src source.Source) (*model.Profile, error)
	Folder  bool // the file stands for the folder that it is in

	Advice string // for an Unsupported file: what to do instead
}

// Head returns the format that a file's first bytes show, or nil.
func Head(head []byte) *Format {
	head = head[:min(len(head), HeadSize)]
	for _, format := range formats {
		if format.Detect != nil && format.Detect(head) {
			return format
		}
	}
	return nil
}

// Identify returns a file's format, or nil if it has none that is known.
func Identify(ctx context.Context, src source.Source) (*Format, error) {
	head, err := source.Read(src, 0, uint64(min(src.Size(), HeadSize)))
	if err != nil {
		return nil, err
	}
	if format := Head(head); format != nil {
		return format, nil
	}
	for _, format := range formats {
		if format.Scan == nil {
			continue
		}
		if found, err := format.Scan(ctx, src); err != nil {
			return nil, err
		} else if found {
			return format, nil
		}
	}
	return nil, nil
}
