package catalog

import (
	"context"

	"github.com/symdrop/symdrop/internal/base/source"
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

// HeadSize is how much of a file Formats.Head sees.
const HeadSize = 32 << 10

// A Format is one kind of content.
type Format struct {
	Name   string // for people: "perf.data", "kernel log"
	Kind   Kind
	Folder bool   // the file stands for the folder that it is in
	Advice string // for an Unsupported file: what to do instead
}

// Formats tells what a file is from its content. Both methods return nil for content that they do not know.
type Formats interface {
	// Head judges a file by its first HeadSize bytes, or all of it if it is shorter.
	Head(head []byte) *Format
	// Search reads a file that Head does not know, for text whose evidence may lie anywhere.
	Search(ctx context.Context, src source.Source) (*Format, error)
}
