package model

import "slices"

// A Task is what a kernel dump says of a thread beyond its ids and name.
type Task struct {
	State  string // the letter that ps shows; empty if it is not known
	OffCPU int64  // nanoseconds since it last ran; 0 if it was running or that is not known
}

// Blocked is the State of a task in uninterruptible sleep.
const Blocked = "D"

// A KernelState is the condition of a dumped kernel. What could not be read is zero.
type KernelState struct {
	Uptime   int64 // nanoseconds
	Taint    uint64
	HasTaint bool // Taint was read, so that 0 means untainted

	// In bytes. MemoryCached is the page cache, which is part of what is not free.
	MemoryTotal, MemoryFree, MemoryCached uint64

	// HasTasks says that the samples of the processors are followed by one, with an Unknown CPU, for every other task.
	HasTasks bool
	Reports  []LogReport // in the order of the log
}

// TaintLetters has the kernel's letter for each bit of Taint. Distributions give higher bits meanings of their own.
const TaintLetters = "PFSRMBUDAWCIOELKXTNJ"

// A LogReport is a line of the kernel's log that tells of trouble.
type LogReport struct {
	Kind ReportKind
	Line int32 // in Text, from 1
}

// A ReportKind is a kind of trouble, as a noun.
type ReportKind string

// The kinds of trouble.
const (
	Panic       ReportKind = "panic"
	Oops        ReportKind = "oops"
	HungTask    ReportKind = "hung task"
	Lockup      ReportKind = "lockup"
	OutOfMemory ReportKind = "out of memory"
)

// The names of a kernel dump's one event.
const (
	ProcessorsEvent = "processors"
	TasksEvent      = "tasks"
)

// HasTasks reports whether the capture is a kernel dump whose sleeping tasks were read.
func (c *Capture) HasTasks() bool { return c.KernelState != nil && c.KernelState.HasTasks }

// TasksOrProcessors returns a kernel dump without its idle processors, or else without the tasks that were on none.
// Only Samples has new indexes.
func (p *Profile) TasksOrProcessors(tasks bool) *Profile {
	if !p.HasTasks() {
		return p
	}
	part := *p
	part.Samples, part.Events = Samples{}, slices.Clone(p.Events)
	for i := range p.Samples.Len() {
		if sample := p.Samples.At(i); tasks && p.Threads[sample.Thread].TID > 0 || !tasks && sample.CPU != Unknown {
			part.Samples.Append(*sample)
		}
	}
	for i := 0; !tasks && i < len(part.Events); i++ {
		part.Events[i].Name = ProcessorsEvent
	}
	return &part
}
