// Package model holds what every reader makes and every view shows.
//
// A reader makes a Recording, whose stacks are addresses. Naming turns it into a Profile, which gives each address a Place.
// Both share one Capture, and neither changes once it is made.
package model

import (
	"github.com/symdrop/symdrop/internal/finding"
)

// Kind is what sort of thing was recorded. It decides which view and export come first.
type Kind uint8

// The kinds of capture.
const (
	Sampled Kind = iota // many weighted samples
	Trace               // text with stacks in it
	Dump                // one stack for each thread or processor
)

// Unknown stands for a process, thread or processor number that was not recorded.
const Unknown = -1

// A Capture is the part of a recording that does not depend on symbol files.
type Capture struct {
	Format string // such as "perf.data" or "kernel log"
	Kind   Kind
	Facts  Facts

	Events       []Event
	DefaultEvent int // the first with samples, or a pprof file's default sample type
	Threads      []Thread
	LabelSets    [][]Label    // the first is empty
	Annotations  []Annotation // by label set, as far as any has one
	Samples      Samples
	Stacks       Stacks
	Timed        bool // the samples have times
	Shifts       Shifts
	KernelState  *KernelState // nil unless it is a kernel dump

	// Text is the text in which frames were found, a line each: a trace as it was sent, or a dump's kernel log.
	Text     []string
	Warnings finding.List
}

// Shifts let processes that loaded one file at different addresses share its locations, and so their stacks.
// A location has the address that it had in the first of them. Add the shift of a sample's process to get the recorded one.
type Shifts map[Shifted]uint64

// Shifted is a mapping as one process had it.
type Shifted struct {
	PID     int32
	Mapping MappingID
}

// Address returns a place's address as it was recorded in a process.
func (s Shifts) Address(pid int32, place *Place) uint64 {
	return place.Address + s[Shifted{pid, place.Mapping}]
}

// Facts describe the recorded machine. Any may be empty.
type Facts struct {
	Host          string
	Arch          string // as uname gives it
	KernelRelease string
	Processor     string
	Recorder      string // such as "perf 6.1"
	CommandLine   string
	StartTime     int64 // nanoseconds since 1970
	Duration      int64 // nanoseconds
	LostSamples   uint64
	StackCopySize int    // bytes of stack that each sample carries for unwinding
	Crash         string // why a dump was made: the signal or the panic
}

// An Event is one thing that samples measure.
type Event struct {
	Name string
	Unit string // "nanoseconds", "bytes", "count", …
	// CPUTime is the nanoseconds on a processor that a weight of 1 stands for. It is set only in a recording with waits.
	CPUTime float64
}

// A Thread is who was running. A thread that changes its name is two Threads.
type Thread struct {
	PID, TID  int32
	Comm      string
	Process   string // the main thread's name, if known
	Cgroup    string
	Container string // a short name for the container, if the process is in one
	Idle      bool   // the kernel's idle task
	Title     string // in a dump or trace, the heading of its stack: "Thread 12 (SIGSEGV)", "CPU 1"

	Cause  Cause // on the thread that crashed
	Wait   Wait
	Task   Task
	Values StackValues // nil unless a dump is open, or its report was saved with them
}

// A Label is a pprof label. It has either Text or a Number.
type Label struct {
	Key     string
	Text    string
	Numeric bool
	Number  int64
	Unit    string
}
