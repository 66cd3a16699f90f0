package model

import (
	"github.com/symdrop/symdrop/internal/finding"
)

// A Profile is a recording with names.
type Profile struct {
	Capture
	Name      string // of the recording's file
	Places    []Place
	Functions []Function
	Modules   []ModuleStatus // the first gathers addresses that no mapping holds
	Mappings  []Mapping
	Slide     Slide

	// Mentioned is the files that notes, warnings and advice name beside the modules' own, so that they can be scrubbed.
	Mentioned []string

	// Sources is the source text that a saved report carries, by path.
	Sources map[string][]string
	Saved   Saved
}

// A Place is what is known about one location. A Profile may have places that no sample uses.
type Place struct {
	Address uint64
	Offset  uint64 // in the module's file; in a kernel or anonymous memory, from the mapping's start
	// Frames has the inlined calls, innermost first, and then the function that holds them. It is never empty.
	Frames    []Frame
	Module    ModuleID
	Mapping   MappingID
	InputLine int32
	Flags     Flags
	Reason    Reason
}

// A FunctionID indexes Functions.
type FunctionID uint32

// A Frame is a position in a function. File and Line may be empty.
type Frame struct {
	File     string
	Line     int32
	Function FunctionID
}

// A Function is a name within one module. Code without a name has no Symbol, and a Name such as "libfoo.so+0x1a2b".
type Function struct {
	Symbol string // as the file spells it
	Name   string // demangled in full
	Module ModuleID
	// Group, unless it is 0, is what tables and graphs show in its stead: for an address in stripped code, its function.
	Group FunctionID
}

// Reason is why a place has no name.
type Reason uint8

// The reasons for having no name.
const (
	Named           Reason = iota
	NoMapping              // nothing was mapped at the address
	NoFile                 // no file was given for the module
	BuildIDMismatch        // the only file of that name is of another build
	Ambiguous              // several files or modules fit, and nothing says which
	NoSymbol               // the file has no name for the address
	NoKernelBase           // nothing says where the kernel or its module was loaded
	numberOfReasons = iota
)

// String returns the name that exports use.
func (r Reason) String() string {
	return [numberOfReasons]string{
		"", "no-mapping", "no-file", "build-id-mismatch", "ambiguous", "no-symbol", "no-kernel-base",
	}[r]
}

// Match is how a file was tied to a module.
type Match string

// The ways to match.
const (
	Unmatched   Match = ""
	ByBuildID   Match = "build-id"  // verified
	ByName      Match = "name"      // unverified
	ByAddress   Match = "address"   // a symbol list or JIT map whose addresses fit the recording; unverified
	ByUser      Match = "user"      // assigned
	ByRecording Match = "recording" // the recording has the names itself
)

// Detail is how much a module's files say.
type Detail string

// The levels of detail, least first.
const (
	NoDetail      Detail = "none"
	ExportedNames Detail = "exported"
	Names         Detail = "names"
	Lines         Detail = "lines"
)

// A ModuleStatus says what was found for a module and what is missing.
type ModuleStatus struct {
	Module
	// Key names the module in an assignment. Label is its short name in tables.
	// Both are unique in the profile: modules of one name are told apart by build-id, inode or folder.
	Key, Label string
	PIDs       []int32 // the processes that were sampled in it, in order; none for the kernel

	Files    []string // the dropped files in use
	Match    Match
	Evidence Evidence // of a match that no build-id vouches for
	Detail   Detail
	Notes    finding.List    // such as which file was refused and both build-ids
	Next     finding.Finding // what to drop next; zero if nothing would add to it

	Companions []string // the build-ids of dwz files that its debug information lacks
}

// Slide is how far the kernel ran from its linked addresses.
type Slide struct {
	Known  bool
	Offset uint64
	How    finding.Finding // a phrase, also when only the kernel's base is known: "_text in the recording, against vmlinux"
}
