package model

import (
	"path"
	"strings"

	"github.com/symdrop/symdrop/internal/finding"
)

// A Recording is what a reader found: stacks of addresses, each tied to the mapping that held it at the time.
type Recording struct {
	Capture
	Modules   []Module  // the first stands for no module
	Mappings  []Mapping // the first stands for no mapping
	Locations []Location
	Givens    []Given // the first is empty
	Kernel    KernelBase

	// Monotonic says that sample times are on CLOCK_MONOTONIC, as a jitdump's are.
	Monotonic bool
}

// SampledModules returns the modules that hold a location.
func (r *Recording) SampledModules() (modules []Module) {
	sampled := make([]bool, len(r.Modules))
	for _, location := range r.Locations {
		sampled[r.Mappings[location.Mapping].Module] = true
	}
	for id, module := range r.Modules {
		if sampled[id] {
			modules = append(modules, module)
		}
	}
	return modules
}

// A ModuleID indexes Modules. Zero means none.
type ModuleID uint32

// A MappingID indexes Mappings. Zero means none.
type MappingID uint32

// ModuleKind is what sort of code a module holds.
type ModuleKind uint8

// The kinds of module.
const (
	UserFile ModuleKind = iota
	VDSO
	Anonymous // memory with no file behind it: JIT code, or data that a stray address points into
	Kernel
	KernelModule
	KernelCode // BPF programs and trampolines, which the kernel makes as it runs
)

// InKernel reports whether the code runs in the kernel.
func (k ModuleKind) InKernel() bool { return k >= Kernel }

// KernelPath is the path of a kernel that its recording does not name.
const KernelPath = "[kernel.kallsyms]"

// ProgramPath stands for the file that a plain list's low addresses belong to. The user says which that is.
const ProgramPath = "[program]"

// ForeignPath marks a Foreign address in text, where it would pass for one of the recorded kernel.
const ForeignPath = "[foreign]"

// A Module is one file as the recorded machine had it. Two modules may have the same path.
type Module struct {
	Path    string // as recorded; a kernel module's may be just "[xfs]"
	Kind    ModuleKind
	BuildID string // lower-case hex
	// Device and Inode tell apart files of one path that have no build-id. They never match a dropped file.
	Device, Inode uint64
	// Ambiguous says that another file was sampled under this path, and no build-id says which this is.
	Ambiguous bool
}

// FilePath returns the path without the " (deleted)" that the kernel adds once the file is gone.
func (m Module) FilePath() string { return strings.TrimSuffix(m.Path, " (deleted)") }

// Name returns the file's name without its folder.
func (m Module) Name() string {
	if strings.HasPrefix(m.Path, KernelPath) {
		return KernelPath
	}
	if m.Kind == Anonymous || m.Path == "" {
		return m.Path
	}
	return strings.TrimPrefix(path.Base(m.FilePath()), "memfd:")
}

// KernelName returns a kernel module's name as the kernel spells it: "crc32c_intel" for ".../crc32c-intel.ko.xz".
func (m Module) KernelName() string {
	name, _, _ := strings.Cut(strings.Trim(path.Base(m.Path), "[]"), ".ko")
	return strings.ReplaceAll(name, "-", "_")
}

// A Mapping is a range of addresses that showed part of a module.
type Mapping struct {
	Start, End uint64 // End is 0 if it is not known
	Offset     uint64 // in the file, of Start
	Module     ModuleID
	// Virtual says that Offset is not a file offset but the file's own virtual address of Start,
	// as in the "libc.so.6+0x29d90" of a sanitizer.
	Virtual bool
	// From is for a Virtual mapping whose Offset only the file can tell. match works it out before anything is named.
	From Landmark
}

// A Landmark is the part of a file at which a text says that a mapping starts.
type Landmark uint8

// The landmarks.
const (
	NoLandmark  Landmark = iota
	ImageStart           // the first page that is loaded
	CodeSegment          // the segment of code that is as large as the mapping
	TextSection          // .text
)

// IsProgramAddress reports whether a user address lies where 64-bit Linux puts a program, and not among its libraries.
func IsProgramAddress(address uint64) bool {
	top := address >> 40
	return address < 1<<32 || top >= 0x55 && top <= 0x65 || top == 0xaa // x86-64 and arm64
}

// Placed reports whether the mapping says where its module was loaded, and not only which module it is.
func (m Mapping) Placed() bool { return m.Start != 0 || m.End != 0 || m.Virtual }

// Flags say how to read a location.
type Flags uint8

// The flags of a location.
const (
	InKernel  Flags = 1 << iota // a kernel address, even if no mapping holds it
	Return                      // a return address, to be looked up one byte back
	Inexact                     // guessed, by the recorder or by the unwinder
	NoAddress                   // the recording has only a name, or only an offset
	Foreign                     // in a guest or a hypervisor, where the recording's mappings mean nothing
	TailCall                    // a function that left a dump's stack by jumping to the next; see WithoutTailCalls
)

// A Location is one frame as it was recorded.
type Location struct {
	Address   uint64
	Mapping   MappingID
	Given     uint32 // index in Givens
	InputLine int32  // in Text, from 1
	Flags     Flags
}

// Lookup returns the address that stands for the location: for a return address, one within the call.
func (l Location) Lookup() uint64 {
	if l.Flags&Return != 0 && l.Address != 0 {
		return l.Address - 1
	}
	return l.Address
}

// Given is what the recording itself says about a location.
type Given struct {
	// Symbol and Offset are for a frame printed as "name+0x1c/0x90". Files that have the symbol add lines to it.
	// Size is 0 if it was not printed.
	Symbol       string
	Offset, Size uint64
	HasOffset    bool

	// Calls are for a frame that is named already, innermost first. They are kept unless a file has more to say.
	Calls []Call
}

// A Call is a function and a position in it.
type Call struct {
	Symbol string // as the file spells it
	Name   string // the readable name, if it is not simply Symbol demangled
	File   string
	Line   int

	Declared Declaration // zero without debug information
}

// KernelBase is what a recording says about where the kernel was loaded. It may say nothing.
type KernelBase struct {
	Anchor        string // a symbol, "_text" or "_stext"
	AnchorAddress uint64 // where that symbol was
	End           uint64 // where the kernel's code or data ended, if the recorder took that from its symbols

	Slide     uint64       // the distance from the linked addresses, if SlideFrom is set
	SlideFrom finding.Kind // such as finding.SlideFromLog
}
