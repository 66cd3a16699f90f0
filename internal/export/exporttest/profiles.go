// Package exporttest makes profiles for the tests of exports and reports.
package exporttest

import (
	"fmt"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A Builder makes a profile a frame at a time.
type Builder struct {
	*model.Profile
	functions map[model.Function]model.FunctionID
}

// A Call is one frame of a place. Its Symbol is its Name unless it is given.
type Call struct {
	Name, File string
	Line       int32
	Symbol     string
}

// NewBuilder starts a profile with one event and nothing else.
func NewBuilder(kind model.Kind, event model.Event) *Builder {
	return &Builder{functions: map[model.Function]model.FunctionID{}, Profile: &model.Profile{
		Capture:  model.Capture{Format: "test", Kind: kind, Events: []model.Event{event}, LabelSets: make([][]model.Label, 1)},
		Name:     "perf.data",
		Modules:  []model.ModuleStatus{{Key: "[unknown]", Label: "[unknown]"}},
		Mappings: make([]model.Mapping, 1),
	}}
}

// Module adds a module and a mapping of it, which have the same id.
func (b *Builder) Module(start uint64, m model.ModuleStatus) model.ModuleID {
	if m.Label == "" {
		m.Label = m.Name()
	}
	m.Key = m.Label
	id := model.ModuleID(len(b.Modules))
	b.Modules = append(b.Modules, m)
	b.Mappings = append(b.Mappings, model.Mapping{Start: start, End: start + 0x10000, Module: id})
	return id
}

// Place adds an offset in a module, with its calls innermost first. With none, it has no name.
func (b *Builder) Place(module model.ModuleID, offset uint64, flags model.Flags, calls ...Call) model.LocationID {
	place := model.Place{
		Address: b.Mappings[module].Start + offset, Offset: offset, Module: module, Mapping: model.MappingID(module), Flags: flags,
	}
	for _, call := range calls {
		f := model.Function{Symbol: call.Symbol, Name: call.Name, Module: module}
		if f.Symbol == "" {
			f.Symbol = f.Name
		}
		place.Frames = append(place.Frames, model.Frame{File: call.File, Line: call.Line, Function: intern.Value(b.functions, &b.Functions, f)})
	}
	if len(calls) == 0 {
		f := model.Function{Name: fmt.Sprintf("%s+%#x", b.Modules[module].Name(), offset), Module: module}
		place.Frames, place.Reason = []model.Frame{{Function: intern.Value(b.functions, &b.Functions, f)}}, model.NoFile
	}
	b.Places = append(b.Places, place)
	return model.LocationID(len(b.Places) - 1)
}

// Sample adds a sample with a stack, given leaf first.
func (b *Builder) Sample(s model.Sample, end model.End, places ...model.LocationID) {
	s.Stack = b.Stacks.Intern(places, end)
	b.Samples.Append(s)
}

// Shop is a small recording with one of everything: two events, three threads, inlined calls, the kernel,
// a missing library, a guessed frame, a cut stack, a label, and samples out of order.
// It must not change, because it is what the report package's version 1 file holds.
func Shop() *model.Profile {
	b := NewBuilder(model.Sampled, model.Event{Name: "cpu-clock", Unit: "nanoseconds"})
	b.Name, b.Timed = "acme-ticket/monday.data", true
	b.Events = append(b.Events, model.Event{Name: "page-faults", Unit: "count"})
	b.Facts = model.Facts{
		Host: "till7.acme.example", Arch: "x86_64", KernelRelease: "6.1.0-9-amd64", Processor: "Some CPU", Recorder: "perf 6.1",
		CommandLine: "perf record -g -- /opt/acme/bin/checkout --key=hunter2", StartTime: 1.7e18, Duration: 3e9,
		LostSamples: 2, StackCopySize: 8192,
	}
	b.Warnings = finding.List{finding.Sentence("The recording of checkout on till7 ends early, in /srv/acme/x.")}
	b.Slide = model.Slide{Known: true, Offset: 0x1000000, How: finding.Sentence("_text in the recording, against acme-ticket/vmlinux")}
	b.Mentioned = []string{"acme-ticket/libc.so.6", "acme-ticket/vmlinux"}
	b.Threads = []model.Thread{
		{PID: 40, TID: 40, Comm: "checkout", Process: "checkout", Cgroup: "/acme.slice", Container: "acme-pod"},
		{PID: 40, TID: 41, Comm: "payroll", Process: "checkout"},
		{Comm: "swapper", Idle: true},
	}
	b.LabelSets = append(b.LabelSets, []model.Label{{Key: "tenant", Text: "globex"}, {Key: "size", Numeric: true, Number: 64, Unit: "bytes"}})

	program := b.Module(0x550000, model.ModuleStatus{
		Module: model.Module{Path: "/opt/acme/bin/checkout", BuildID: "aa01"}, PIDs: []int32{40},
		Files: []string{"acme-ticket/checkout.debug"}, Match: model.ByBuildID, Detail: model.Lines,
	})
	libc := b.Module(0x7f0000, model.ModuleStatus{
		Module: model.Module{Path: "/usr/lib/libc.so.6", BuildID: "bb02", Device: 8, Inode: 77}, PIDs: []int32{40}, Detail: model.NoDetail,
		Notes: finding.List{finding.Sentence("acme-ticket/libc.so.6 is of another build.")}, Next: finding.Sentence("Drop libc.so.6."),
	})
	kernel := b.Module(0xffffffff82000000, model.ModuleStatus{
		Module: model.Module{Path: "[kernel.kallsyms]_text", Kind: model.Kernel, BuildID: "cc03"},
		Files:  []string{"acme-ticket/kallsyms"}, Match: model.ByAddress, Detail: model.Names, Next: finding.Sentence("Drop the vmlinux for lines."),
	})
	b.Mappings[kernel].Offset = b.Mappings[kernel].Start

	total := Call{"cart::total(int)", "/home/alice/shop/cart.cpp", 30, "_ZN4cart5totalEi"}
	sum := b.Place(program, 0x110, 0, Call{Name: "add", File: "/usr/include/c++/sum.h", Line: 7}, total)
	main := b.Place(program, 0x205, model.Return, Call{Name: "main", File: "/home/alice/shop/main.cpp", Line: 12})
	write := b.Place(libc, 0x1a2b, model.Return|model.Inexact)
	vfs := b.Place(kernel, 0x300, model.InKernel, Call{Name: "vfs_write"})
	idle := b.Place(kernel, 0x400, model.InKernel, Call{Name: "do_idle"})

	b.Sample(model.Sample{Time: 2e9, Weight: 3e6, Thread: 1, CPU: 1}, model.MissingFile, vfs, write)
	b.Sample(model.Sample{Time: 1e9, Weight: 2e6, Labels: 1}, model.Root, sum, main)
	b.Sample(model.Sample{Time: 1.5e9, Weight: 4e6, Labels: 1}, model.Root, sum, main)
	b.Sample(model.Sample{Time: 3e9, Weight: 5, Event: 1}, model.Root, main)
	b.Sample(model.Sample{Time: 4e9, Weight: 1e6, Thread: 2}, model.AsRecorded, idle)
	return b.Profile
}

// Crash is a kernel dump with one processor's stack and a log.
func Crash() *model.Profile {
	b := NewBuilder(model.Dump, model.Event{Name: "stacks", Unit: "count"})
	b.Name, b.Facts.Crash = "vmcore", "Kernel panic: Fatal exception"
	b.Threads = []model.Thread{{PID: model.Unknown, TID: model.Unknown, Title: "CPU 1"}}
	b.Text = []string{
		"Mar  3 10:00:01 till7 kernel: CPU: 1 PID: 40 Comm: acme backup Not tainted 6.1.0",
		"\txfs_log+0x10/0x80 [xfs]",
		" ? vfs_write+0x4/0x20",
		"0xffffffff82000300 0xffffffff82000900 ",
		"checkout[40]: segfault in /srv/acme/plugins/tax.so",
	}
	kernel := b.Module(0xffffffff82000000, model.ModuleStatus{Module: model.Module{Path: model.KernelPath, Kind: model.Kernel}, Detail: model.Lines})
	calls := []Call{{Name: "spin", File: "include/lock.h", Line: 3}, {Name: "xfs_log", File: "fs/xfs/log.c", Line: 90}}
	b.Sample(model.Sample{Weight: 1, CPU: 1}, model.CopyEnded,
		b.Place(kernel, 0x10, model.InKernel, calls...), b.Place(kernel, 0x304, model.InKernel|model.Inexact, Call{Name: "vfs_write"}))

	onLine := func(line int32, id model.LocationID) { b.Places[id].InputLine = line }
	onLine(2, b.Place(kernel, 0x10, model.InKernel|model.NoAddress, calls...))
	onLine(3, b.Place(kernel, 0x304, model.InKernel|model.NoAddress|model.Inexact, Call{Name: "vfs_write"}))
	onLine(4, b.Place(kernel, 0x300, model.InKernel, Call{Name: "vfs_write"}))
	onLine(4, b.Place(kernel, 0x900, model.InKernel))
	return b.Profile
}

// Everywhere is a profile in which every string that comes from a user's file is the given one.
func Everywhere(kind model.Kind, text string) *model.Profile {
	b := NewBuilder(kind, model.Event{Name: text, Unit: text})
	b.Name, b.Warnings = text, finding.List{finding.Sentence(text)}
	b.Facts = model.Facts{Host: text, Arch: text, KernelRelease: text, Processor: text, Recorder: text, CommandLine: text, Crash: text}
	b.Threads = []model.Thread{{PID: 1, TID: 1, Comm: text, Process: text, Cgroup: text, Container: text, Title: text}}
	b.LabelSets = append(b.LabelSets, []model.Label{{Key: text, Text: text}})
	status := model.ModuleStatus{Module: model.Module{Path: text, BuildID: "aa01"}, Label: text, Notes: finding.List{finding.Sentence(text)}, Next: finding.Sentence(text)}
	named := b.Place(b.Module(0x10000, status), 1, 0, Call{Name: text, File: text, Line: 1})
	status.Path, status.BuildID, status.Label = "/"+text, text, text+" 2"
	b.Sample(model.Sample{Weight: 7, Labels: 1}, model.MissingFile, named, b.Place(b.Module(0x20000, status), 2, 0))
	if kind != model.Sampled {
		b.Text, b.Places[named].InputLine = []string{text}, 1
	}
	return b.Profile
}
