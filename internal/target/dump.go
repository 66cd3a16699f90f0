// Package target is a dumped process or machine, kept open after its stacks were read:
// its memory, its threads, and the registers in each of their frames.
package target

import (
	"context"
	"sync"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/unwind"
)

// A Dump is an open core dump or kernel dump. Once it is read, it is safe for concurrent use.
type Dump struct {
	Recording *model.Recording
	Arch      *unwind.Arch
	Kernel    bool
	Memory    *Memory
	Notes     []elffile.Note
	Segments  []elffile.Segment // of a process, in order of address
	Signal    Signal            // that ended a process
	Threads   []Thread          // one for each sample of the recording, in the same order
	// ModuleSymbol returns where the one symbol of a name lies in a loaded kernel module. It is nil for a process.
	ModuleSymbol func(module model.ModuleID, name string) (address uint64, ok bool)
	// Function returns the function at an address by a kernel's own symbols, or no name. It is nil for a process.
	Function func(address uint64) (name string, start, size uint64)

	mu     sync.Mutex
	walker unwind.Walker
	space  Space
}

// A Thread is a thread of a process, or a processor or task of a kernel.
type Thread struct {
	model.Thread
	CPU       int16
	Exited    bool // it has no stack left
	Registers unwind.Registers
	Notes     []elffile.Note // its NT_PRSTATUS and those that follow it, such as its vector registers
}

// A Space is the code in a dump.
type Space interface {
	unwind.Space
	// Location adds a frame to the recording.
	Location(unwind.Frame) model.LocationID
}

// maxFrames is the longest stack of a process: 64 MiB of the smallest frames. An overflow must be followed to where it began.
const maxFrames = 4 << 20

// AddSamples walks the stack of each thread, and adds it to the recording as a sample.
func (d *Dump) AddSamples(ctx context.Context, b *model.Builder, space Space, threads []Thread, fileSize int64) error {
	d.space, d.walker.Kernel = space, d.Kernel
	if !d.Kernel {
		d.walker.Limit = maxFrames
	}
	// Real stacks do not overlap, so that even compressed they take more than a byte a frame.
	room := budget.Budget(fileSize + unwind.MaxFrames)
	var frames []unwind.Frame
	var locations []model.LocationID
	for i := range threads {
		if err := task.Report(ctx, task.Step{Action: finding.WalkingStacks}, int64(i), int64(len(threads))); err != nil {
			return err
		}
		if !room.Spend(int64(len(frames))) {
			b.Warnings.Add(finding.Finding{Kind: finding.TooManyFrames, Count: int64(len(threads) - i)})
			break
		}
		thread := &threads[i]
		var end model.End
		frames, end = d.walker.Walk(frames[:0], &thread.Registers, d.Memory, space)
		if thread.Exited {
			end = model.Root
		}
		locations = locations[:0]
		for _, frame := range frames {
			locations = append(locations, space.Location(frame))
		}
		b.Samples.Append(model.Sample{Weight: 1, Stack: b.Stacks.Intern(locations, end), Thread: b.AddThread(thread.Thread), CPU: thread.CPU})
	}
	d.Threads = threads[:b.Samples.Len()]
	return ctx.Err()
}

// A Frame is one location of a thread's stack, with what is known of the processor there.
type Frame struct {
	Location model.LocationID
	unwind.State
}

// Frames walks the stack of a sample again, and returns up to limit frames, from the first on. The leaf is 0.
func (d *Dump) Frames(sample, first, limit int) []Frame {
	locations := d.Recording.Stacks.Locations(d.Recording.Samples.At(sample).Stack)
	d.mu.Lock()
	defer d.mu.Unlock()
	states := d.walker.States(&d.Threads[sample].Registers, d.Memory, d.space, first, min(limit, len(locations)-first))
	frames := make([]Frame, len(states))
	for i, state := range states {
		frames[i] = Frame{locations[first+i], state}
	}
	return frames
}
