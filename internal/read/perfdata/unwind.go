package perfdata

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/addrspace"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/unwind"
)

// An unwinder walks each stack copy as it streams by, in the mappings known so far, and never keeps it.
// It notes what each walk rested on, so that the few which a later record disproves can be read and walked again.
type unwinder struct {
	mappings *mappingTable
	placing  *task.Background // uses the mappings too

	walker unwind.Walker
	space  codeSpace
	stack  unwind.StackCopy
	frames []unwind.Frame
	walks  []walk
}

// A walk is a record that was unwound, and the run of samples that it became.
type walk struct {
	record     position
	first, end int
	version    uint64 // of its process's mappings
}

func (u *unwinder) note(record position, first, end int) {
	if first < end {
		u.walks = append(u.walks, walk{record, first, end, u.space.mappings.Version})
	}
}

// objects returns the files of the modules that walks have passed through.
func (u *unwinder) objects() map[model.ModuleID]*object.Object {
	objects := map[model.ModuleID]*object.Object{}
	for id, code := range u.space.modules {
		objects[id] = code.object
	}
	return objects
}

// A codeSpace shows one process at one time to the walker.
type codeSpace struct {
	ctx         context.Context
	recording   *model.Recording
	files       read.Files
	mappings    addrspace.Space
	interrupted uint64 // where the process entered the kernel, if it did
	modules     map[model.ModuleID]moduleCode
	jit         jitCode
}

type moduleCode struct {
	object *object.Object
	tables *unwind.Tables
}

func (s *codeSpace) MappingAt(address uint64) model.MappingID {
	var id model.MappingID
	if address == s.interrupted {
		id = s.mappings.FindInterrupted(address)
	} else {
		id = s.mappings.Find(address)
	}
	if s.jit.dumps != nil && s.mayBeGenerated(id) {
		return cmp.Or(s.jit.pieceAt(address), id)
	}
	return id
}

func (s *codeSpace) mayBeGenerated(id model.MappingID) bool {
	module := &s.recording.Modules[s.recording.Mappings[id].Module]
	return id == 0 || module.Kind == model.Anonymous || strings.HasPrefix(module.Path, "/memfd:")
}

func (s *codeSpace) Code(id model.MappingID) unwind.Code {
	if id >= firstPiece {
		return s.jit.code(id)
	}
	mapping := s.recording.Mappings[id]
	module := s.recording.Modules[mapping.Module]
	code, known := s.modules[mapping.Module]
	if !known && mapping.Module != 0 {
		code.object = s.files.Object(s.ctx, module)
		code.tables = unwind.NewTables(code.object)
		s.modules[mapping.Module] = code
	}
	return unwind.Code{Mapping: mapping, Kind: module.Kind, Tables: code.tables}
}

func (u *unwinder) codeSpace(ctx context.Context, mappings addrspace.Space) *codeSpace {
	s := &u.space
	if s.modules == nil {
		s.ctx, s.modules = ctx, map[model.ModuleID]moduleCode{}
	}
	s.mappings, s.interrupted, s.jit.dumps = mappings, 0, nil
	return s
}

func (s *sample) unwindable() bool {
	return s.event.fields&fieldUserStack != 0 && s.abi != 0 && s.mode <= modeUser && s.event.branchFields&branchCallStack == 0
}

// archOf returns the architecture of a sample's registers, or nil if it cannot be unwound.
// A file that was cut has no word on its machine, but perf always asks for the same registers on each.
func (u *unwinder) archOf(s *sample) *unwind.Arch {
	const amd64Registers, arm64Registers, linkRegister = 0xff0fff, 1<<33 - 1, 1 << 30
	name, mask := u.space.recording.Facts.Arch, s.event.userRegs
	switch {
	case s.registers == nil:
	case name == "x86_64", len(name) == 4 && strings.HasSuffix(name, "86"), name == "" && mask == amd64Registers:
		if s.abi == abi32 {
			return unwind.I386
		}
		return unwind.AMD64
	case name == "aarch64", name == "arm64", name == "" && (mask&^(1<<46) == arm64Registers || mask == linkRegister):
		if s.abi == abi64 {
			return unwind.ARM64
		}
	}
	return nil
}

// appendUnwound replaces a stack's user part with what its registers and stack copy give.
func (u *unwinder) appendUnwound(ctx context.Context, raw []uint64, s *sample, process *addrspace.Process) []uint64 {
	u.placing.Wait() // a pipe may bring such an event late
	u.mappings.spaces.Advance(math.MaxUint64)
	space, recording := u.codeSpace(ctx, process.At(s.time)), u.space.recording
	recording.Facts.StackCopySize = max(recording.Facts.StackCopySize, int(s.event.stackSize))
	arch := u.archOf(s)
	if arch == nil {
		recording.Warnings.Add(finding.Finding{Kind: finding.UnknownRegisters})
		raw[0] = uint64(model.NoTables)
		return raw
	}
	if writer, ok := u.mappings.jitWriters[s.pid]; ok {
		j := &space.jit
		j.dumps, j.arch, j.time, j.timed = j.dumpsOf(ctx, space.files, writer), arch, s.time, s.event.isMonotonic()
	}
	registers := arch.FromPerf(s.event.userRegs, s.registers)
	if s.mode == modeKernel {
		space.interrupted = registers.PC()
	}
	u.stack = unwind.StackCopy{Start: registers.SP(), Data: s.stack}
	var end model.End
	if u.frames, end = u.walker.Walk(u.frames[:0], &registers, &u.stack, space); len(u.frames) == 0 {
		return raw
	}
	raw, _ = cutAtUser(raw)
	raw[0] = uint64(end)
	raw = append(raw, markUser)
	for _, frame := range u.frames {
		raw = append(raw, markFlagged, frame.Address, uint64(frame.Flags))
	}
	return raw
}

// appendLinkRegister keeps arm64's link register with a frame-pointer chain, which lacks the caller of a leaf without a frame.
func (u *unwinder) appendLinkRegister(raw []uint64, s *sample) []uint64 {
	if u.archOf(s) != unwind.ARM64 {
		return raw
	}
	registers := unwind.ARM64.FromPerf(s.event.userRegs, s.registers)
	if value, ok := registers.LinkRegister(); ok {
		return append(raw, markLinkRegister, value)
	}
	return raw
}

func (u *unwinder) insertLeafCaller(ctx context.Context, frames []frame, linkRegister uint64, mappings addrspace.Space) []frame {
	leaf := slices.IndexFunc(frames, func(f frame) bool { return f.flags&(model.InKernel|model.Foreign) == 0 })
	if leaf < 0 {
		return frames
	}
	space, walker := u.codeSpace(ctx, mappings), &u.walker
	for i := leaf + 1; i < len(frames); i++ {
		if mappings.Find(frames[i].address-1) == 0 { // kernels before 5.0 leave return addresses signed
			if address, mapping := walker.StripSignature(space, frames[i].address); mapping != 0 {
				frames[i].address = address
			}
		}
	}
	caller, ok := walker.LeafCaller(space, frames[leaf].address, linkRegister)
	if !ok {
		return frames
	}
	return slices.Insert(frames, leaf+1, frame{caller.Address, caller.Flags})
}

// unwindAgain repeats the walks whose mappings or files turned out to be others.
func (t *sampleTable) unwindAgain(ctx context.Context, file *file) error {
	u := t.unwinder
	otherFiles := false
	for id, code := range u.space.modules {
		otherFiles = u.space.files.Object(ctx, t.recording.Modules[id]) != code.object || otherFiles
	}
	if otherFiles {
		u.walker, u.space.modules = unwind.Walker{}, nil
	}
	stale := slices.DeleteFunc(u.walks, func(w walk) bool {
		sample := t.recording.Samples.At(w.first)
		return !otherFiles && t.threads.sampled[sample.Thread].process.At(sample.Time).Version == w.version
	})
	u.walks = nil
	redo := func(ctx context.Context, rec *record) {
		var s sample
		if len(stale) == 0 || stale[0].record != rec.at || !t.events.parseSample(rec, &s) {
			return
		}
		old := t.recording.Samples.At(stale[0].first)
		s.time = old.Time
		raw, _ := t.rawStack(ctx, &s, t.threads.sampled[old.Thread].process)
		stack := model.StackID(t.stacks.Intern(raw))
		for i := stale[0].first; i < stale[0].end; i++ {
			t.recording.Samples.At(i).Stack = stack
		}
		stale = stale[1:]
	}
	const sparse = 16 // with more than one record in this many to read, streaming them all is faster
	if len(stale) > t.recording.Samples.Len()/sparse || slices.ContainsFunc(stale, func(w walk) bool { return w.record.compressed }) {
		return file.readRecords(ctx, redo, func() bool { return len(stale) == 0 }, nil)
	}
	return file.readRecordsAt(ctx, slices.Clone(stale), redo)
}
