// Package inspect reads what a dump says beyond its stacks: why it crashed, who waits for whom, and every frame's variables.
//
// Nothing is guessed. A value that cannot be read carries its reason, and costs nothing else.
package inspect

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/target"
)

// Files lead from a profile back to the files that named it.
type Files interface {
	// Find returns a function that opens the files of a module without frames, or nil if none was given.
	Find(context.Context, model.Module) (open func(context.Context) *object.Object)
	// Locate returns the files that hold a place, and the link-time address that was looked up in them.
	Locate(model.LocationID) (files *object.Object, address uint64, ok bool)
}

// An Inspector reads an open dump. It is safe for concurrent use, and serves one call at a time.
type Inspector struct {
	mu      sync.Mutex
	program *program
	calls   *callGraph
	profile *model.Profile // with the frames of tail calls
	stack   *stack         // the one that was read last
	handles map[int]value
}

// New inspects a dump. It returns a copy of its profile with the cause, the waits, the frames that tail calls
// removed, and the way to each thread's values. It fails only if it is cancelled.
func New(ctx context.Context, dump *target.Dump, named *model.Profile, files Files) (*Inspector, *model.Profile, error) {
	p := newProgram(ctx, dump, named, files)
	p.begin(ctx)
	in := &Inspector{program: p, calls: newCallGraph(p), handles: map[int]value{}}
	var err error
	if in.profile, err = in.calls.addTailCalls(ctx); err != nil {
		return nil, nil, err
	}
	in.profile.Threads = slices.Clone(named.Threads)
	for sample := range dump.Threads {
		if err := task.Check(ctx); err != nil {
			return nil, nil, err
		}
		thread := &in.profile.Threads[named.Samples.At(sample).Thread]
		if thread.Values = (stackValues{in, sample}); !dump.Kernel {
			thread.Wait = p.mutexWait(sample)
		}
		if sample == 0 && !dump.Kernel {
			thread.Cause = p.cause()
		}
	}
	return in, in.profile, ctx.Err()
}

// stackValues are one thread's values as exports have them.
type stackValues struct {
	inspector *Inspector
	sample    int
}

func (s stackValues) At(ctx context.Context, depth int) (model.FrameValues, error) {
	return s.inspector.values(ctx, s.sample, depth, describer{})
}

// Values returns the values at a place of a sample's stack, counted from the leaf, with handles that open them.
func (in *Inspector) Values(ctx context.Context, sample, depth int) (model.FrameValues, error) {
	return in.values(ctx, sample, depth, in.browser())
}

func (in *Inspector) values(ctx context.Context, sample, depth int, d describer) (model.FrameValues, error) {
	defer in.begin(ctx)()
	if sample < 0 || sample >= len(in.program.dump.Threads) {
		return model.FrameValues{}, errors.New("the dump has no such thread")
	}
	if in.stack == nil || in.stack.sample != sample {
		in.stack = newStack(in.calls, in.profile, sample)
	}
	if depth < 0 || depth >= len(in.stack.shown) {
		return model.FrameValues{}, errors.New("the stack has no such frame")
	}
	return in.stack.shownFrame(depth).values(d), task.Check(ctx)
}

// begin starts a call, and returns the function that ends it.
func (in *Inspector) begin(ctx context.Context) func() {
	in.mu.Lock()
	in.program.begin(ctx)
	return in.mu.Unlock
}

// Members returns a page of the parts of a variable, or of what it points to, and whether more follow.
func (in *Inspector) Members(ctx context.Context, handle int, first uint64) (members []model.Variable, more bool, err error) {
	const page = 100
	defer in.begin(ctx)()
	v, ok := in.handles[handle]
	if !ok {
		return nil, false, errors.New("this variable is no longer open: choose its frame again")
	}
	d := in.browser()
	d.thorough = true
	parts, more, err := v.parts(first, page, d.thorough)
	if err != nil {
		return []model.Variable{{Name: "…", Reason: reason(err)}}, false, ctx.Err()
	}
	return d.describeParts(parts), more, ctx.Err()
}

// maxHandles bounds the values that can be opened. Past it, the earlier ones must be asked for again.
const maxHandles = 1 << 18

// lastHandle is shared, so that a handle from before the dump was named again never opens another variable.
var lastHandle atomic.Int64

func (in *Inspector) browser() describer {
	return describer{keep: func(v value) int {
		if len(in.handles) == maxHandles {
			in.handles = map[int]value{}
		}
		handle := int(lastHandle.Add(1))
		in.handles[handle] = v
		return handle
	}}
}

// Hole stands for a byte of memory that neither the dump nor a file holds.
const Hole = -1

// Memory returns some bytes from an address on, with Hole for those that are missing.
func (in *Inspector) Memory(address uint64, length int) []int {
	in.mu.Lock()
	defer in.mu.Unlock()
	bytes, buffer := make([]int, 0, length), make([]byte, length)
	for len(bytes) < length {
		n := in.program.readSome(buffer[len(bytes):], address+uint64(len(bytes)))
		for _, b := range buffer[len(bytes):][:n] {
			bytes = append(bytes, int(b))
		}
		if n == 0 {
			bytes = append(bytes, Hole)
		}
	}
	return bytes
}

// reason returns the absence that an error stands for.
func reason(err error) model.Absence {
	if absence, ok := errors.AsType[model.Absence](err); ok {
		return absence
	}
	return model.BadDebugInfo
}
