// Package coredump reads a Linux process's ELF core dump, as the kernel or gdb writes it.
package coredump

import (
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/elfcore"
	"github.com/symdrop/symdrop/internal/target"
)

// The notes of a core dump that debug/elf has no name for.
const (
	noteAuxv    = 6
	noteSiginfo = 0x53494749
	noteFile    = 0x46494c45
)

// Is reports whether a file starts like a process's core dump.
func Is(head []byte) bool { return elfcore.IsCore(head) && !elfcore.IsKernel(head) }

// Open reads a sample for each thread. The kernel and gdb both put the one that took the signal first.
func Open(ctx context.Context, in read.Input) (*target.Dump, error) {
	data := &elfcore.Watched{Source: in.Data}
	file, err := elfcore.Open(data)
	if err != nil {
		return nil, err
	}
	threads, err := elfcore.Statuses(file.Arch, file.Notes, file.Cut)
	if err != nil {
		return nil, err
	}
	b := model.NewBuilder("core dump", model.Dump)
	b.Events = []model.Event{{Name: "threads", Unit: "count"}}
	if file.Cut {
		b.Warnings.Add(finding.Finding{Kind: finding.DumpCut})
	}
	process := readProcess(note(file, uint32(elf.NT_PRPSINFO)))
	signal := target.ReadSignal(note(file, noteSiginfo))
	if signal.Number != threads[0].Signal {
		signal = target.Signal{Number: threads[0].Signal}
	}
	b.Facts = model.Facts{Arch: file.Arch.Name, CommandLine: process.commandLine, Crash: signal.String()}

	code, err := newSpace(ctx, b, file, in.Files)
	if err != nil {
		return nil, err
	}
	stacks := make([]target.Thread, len(threads))
	for i, thread := range threads {
		title := fmt.Sprintf("Thread %d", thread.TID)
		if i == 0 && thread.Signal != 0 {
			title += " (" + signal.Name() + ")"
		}
		stacks[i] = target.Thread{
			// A core dump has no names of threads.
			Thread: model.Thread{PID: process.pid, TID: thread.TID, Comm: process.name, Process: process.name, Title: title},
			CPU:    model.Unknown, Registers: thread.Registers, Notes: thread.Notes,
		}
	}
	dump := &target.Dump{Recording: b.Recording, Arch: file.Arch, Memory: code.memory, Notes: file.Notes, Segments: code.segments, Signal: signal}
	if err := cmp.Or(dump.AddSamples(ctx, b, code, stacks, data.Size()), data.Failure); err != nil {
		return nil, err
	}
	return dump, nil
}

// note returns the contents of the first note of a type, or nil.
func note(file *elfcore.File, kind uint32) []byte {
	for _, n := range file.Notes {
		if n.Name == "CORE" && n.Type == kind {
			return n.Desc
		}
	}
	return nil
}

type process struct {
	pid               int32
	name, commandLine string
}

func readProcess(desc []byte) process {
	c := cursor.New("NT_PRPSINFO", desc, cursor.Little)
	c.Skip(24)
	pid := int32(c.U32())
	c.Skip(12)
	p := process{pid, c.Padded(16), strings.TrimSpace(c.Padded(80))}
	if c.Err() != nil {
		return process{pid: model.Unknown}
	}
	return p
}
