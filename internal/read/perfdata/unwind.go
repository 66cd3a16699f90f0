package perfdata

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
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

// A codeSpace shows one process at one time to the walker.
type codeSpace struct {
	ctx         context.Context
	recording   *model.Recording
	files       read.Files
	mappings    addrspace.Space
	interrupted uint64 // where the process entered the kernel, if it did
	modules     map[model.ModuleID]moduleCode
}

type moduleCode struct {
	object *object.Object
	tables *unwind.Tables
}

func (s *codeSpace) MappingAt(address uint64) model.MappingID {
	if address == s.interrupted {
		return s.mappings.FindInterrupted(address)
	}
	return s.mappings.Find(address)
}

func (s *codeSpace) Code(id model.MappingID) unwind.Code {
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

func (r *reader) codeSpace(ctx context.Context, mappings addrspace.Space, interrupted uint64) *codeSpace {
	s := &r.unwinder.space
	if s.modules == nil {
		*s = codeSpace{ctx: ctx, recording: r.Recording, files: r.in.Files, modules: map[model.ModuleID]moduleCode{}}
	}
	s.mappings, s.interrupted = mappings, interrupted
	return s
}

func (r *reader) usesRegisters() bool {
	return slices.ContainsFunc(r.events.list, func(e *event) bool { return e.fields&fieldUserRegs != 0 })
}

// findSampledModules looks ahead at what placing will find. It matters only where modules share a path.
func (r *reader) findSampledModules() map[model.ModuleID]bool {
	sampled, paths := map[model.ModuleID]bool{}, map[string]bool{}
	for _, m := range r.Modules {
		paths[m.FilePath()] = true
	}
	var frames []frame
	r.placer.scenes.threads = r.threads.sampled
	for i := 0; i < r.Samples.Len() && len(paths) < len(r.Modules); i++ {
		at, _ := r.placer.scenes.common(r.Samples.Run(i, i+1))
		frames, _ = unpack(frames, r.stacks.At(uint32(r.Samples.At(i).Stack)))
		for _, f := range frames {
			sampled[r.Mappings[at.mappingOf(f)].Module] = true
		}
	}
	return sampled
}

func (s *sample) unwindable() bool {
	return s.event.fields&fieldUserStack != 0 && s.abi != 0 && s.mode <= modeUser && s.event.branchFields&branchCallStack == 0
}

// archOf returns the architecture of a sample's registers, or nil if it cannot be unwound.
// A file that was cut has no word on its machine, but perf always asks for the same registers on each.
func (r *reader) archOf(s *sample) *unwind.Arch {
	const amd64Registers, arm64Registers, linkRegister = 0xff0fff, 1<<33 - 1, 1 << 30
	name, mask := r.Facts.Arch, s.event.userRegs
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
func (r *reader) appendUnwound(ctx context.Context, raw []uint64, s *sample, process process) []uint64 {
	u := &r.unwinder
	r.batches.placing.Wait() // a pipe may bring such an event late
	r.spaces.Advance(math.MaxUint64)
	space := r.codeSpace(ctx, process.At(s.time), 0)
	r.Facts.StackCopySize = max(r.Facts.StackCopySize, int(s.event.stackSize))
	arch := r.archOf(s)
	if arch == nil {
		r.Warnings.Add(finding.Finding{Kind: finding.UnknownRegisters})
		raw[0] = uint64(model.NoTables)
		return raw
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
func (r *reader) appendLinkRegister(raw []uint64, s *sample) []uint64 {
	if r.archOf(s) != unwind.ARM64 {
		return raw
	}
	registers := unwind.ARM64.FromPerf(s.event.userRegs, s.registers)
	if value, ok := registers.LinkRegister(); ok {
		return append(raw, markLinkRegister, value)
	}
	return raw
}

func (r *reader) insertLeafCaller(ctx context.Context, frames []frame, linkRegister uint64, mappings addrspace.Space) []frame {
	leaf := slices.IndexFunc(frames, func(f frame) bool { return f.flags&(model.InKernel|model.Foreign) == 0 })
	if leaf < 0 {
		return frames
	}
	space, walker := r.codeSpace(ctx, mappings, 0), &r.unwinder.walker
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
func (r *reader) unwindAgain(ctx context.Context) error {
	u := &r.unwinder
	otherFiles := false
	for id, code := range u.space.modules {
		otherFiles = r.in.Files.Object(ctx, r.Modules[id]) != code.object || otherFiles
	}
	if otherFiles {
		u.walker, u.space = unwind.Walker{}, codeSpace{}
	}
	stale := slices.DeleteFunc(u.walks, func(w walk) bool {
		sample := r.Samples.At(w.first)
		return !otherFiles && r.threads.sampled[sample.Thread].process.At(sample.Time).Version == w.version
	})
	u.walks = nil
	redo := func(ctx context.Context, rec *record) {
		var s sample
		if len(stale) == 0 || stale[0].record != rec.at || !r.parseSample(rec, &s) {
			return
		}
		old := r.Samples.At(stale[0].first)
		s.time = old.Time
		raw, _ := r.rawStack(ctx, &s, r.threads.sampled[old.Thread].process)
		stack := model.StackID(r.stacks.Intern(raw))
		for i := stale[0].first; i < stale[0].end; i++ {
			r.Samples.At(i).Stack = stack
		}
		stale = stale[1:]
	}
	const sparse = 16 // with more than one record in this many to read, streaming them all is faster
	if len(stale) > r.Samples.Len()/sparse || slices.ContainsFunc(stale, func(w walk) bool { return w.record.compressed }) {
		return r.readRecords(ctx, redo, func() bool { return len(stale) == 0 })
	}
	return r.readRecordsAt(ctx, slices.Clone(stale), redo)
}

func (r *reader) readRecordsAt(ctx context.Context, walks []walk, handle handler) error {
	var file source.Source
	for i, w := range walks {
		if i == 0 || w.record.part != walks[i-1].record.part {
			file = source.Cached(r.parts[w.record.part].data, bufferSize, 2)
		}
		header, err := source.Read(file, uint64(w.record.offset), recordHeaderSize)
		if err != nil {
			return err
		}
		body, err := source.Read(file, uint64(w.record.offset)+recordHeaderSize, uint64(r.order.Uint16(header[6:]))-recordHeaderSize)
		if err != nil {
			return err
		}
		handle(ctx, &record{kind: recordSample, misc: r.order.Uint16(header[4:]), body: body, at: w.record})
		if err := task.Check(ctx); err != nil {
			return err
		}
	}
	return nil
}
