package perfdata

import (
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/addrspace"
)

// The processor's mode, in a record's misc field.
const (
	modeMask        = 7
	modeKernel      = 1
	modeUser        = 2
	modeHypervisor  = 3
	modeGuestKernel = 4
	modeGuestUser   = 5
)

// Other bits of an MMAP record's misc field.
const (
	miscData    = 1 << 13
	miscBuildID = 1 << 14
)

// The kernel's two layers have timelines of their own, under ids that no process has.
const (
	kernelImages = math.MinInt32 + iota // the kernel and its modules
	kernelCode                          // BPF programs and trampolines, which lie on top
)

// A mappingTable follows what each process and the kernel had mapped.
type mappingTable struct {
	sync.Mutex // guards all of it and the recording's mappings and modules, which the placer uses too
	recording  *model.Builder
	modules    moduleTable
	spaces     *addrspace.Timeline
	kernel     []model.MappingID // read, and not yet in spaces
	jitWriters map[int32]int32   // by process: the id in the name of its jitdump
}

func newMappingTable(recording *model.Builder) *mappingTable {
	return &mappingTable{recording: recording, modules: newModuleTable(recording.Recording), spaces: addrspace.NewTimeline(recording), jitWriters: map[int32]int32{}}
}

func (t *mappingTable) readMapping(rec *record, c *cursor.Cursor, time uint64) {
	pid := int32(c.U32())
	c.Skip(4)
	start, length, offset := c.U64(), c.U64(), c.U64()
	var file fileIdentity
	if rec.kind == recordMmap2 {
		if rec.misc&miscBuildID != 0 {
			size := min(c.U8(), buildIDSize)
			c.Skip(3)
			if id := c.Bytes(buildIDSize); id != nil {
				file.buildID = hex.EncodeToString(id[:size])
			}
		} else {
			file.device, file.inode, file.generation = uint64(c.U32())<<32|uint64(c.U32()), c.U64(), c.U64()
		}
		c.Skip(8)
	}
	path := c.CString()
	mapping := model.Mapping{Start: start, End: start + min(length, math.MaxUint64-start), Offset: offset}
	switch mode := rec.misc & modeMask; {
	case c.Err() != nil, mode == modeGuestKernel, mode == modeGuestUser:
	case mode == modeKernel, mode != modeUser && pid == -1:
		t.addKernelMapping(mapping, path, file.buildID)
	case rec.misc&miscData != 0:
		t.spaces.Process(pid).Unmap(time, mapping.Start, mapping.End)
	default:
		if time == 0 { // /proc/PID/maps, from which perf made the record, has no generation
			file.generation = 0
		}
		if writer, ok := jitWriter(path); ok {
			t.jitWriters[pid] = writer
		}
		kind := match.UserKind(path)
		if kind != model.UserFile {
			mapping.Offset, file = 0, fileIdentity{buildID: file.buildID}
		}
		if kind == model.VDSO && start>>32 == 0 && t.kernelIs64Bit() {
			path = "[vdso32]" // another file than the 64-bit processes have
		}
		mapping.Module = t.modules.add(path, kind, file)
		t.spaces.Process(pid).Map(time, t.recording.AddMapping(mapping))
	}
}

func (t *mappingTable) kernelIs64Bit() bool {
	return t.recording.Kernel.AnchorAddress>>32 != 0 || strings.Contains(t.recording.Facts.Arch, "64")
}

func (t *mappingTable) addKernelMapping(mapping model.Mapping, path, buildID string) {
	kind := model.KernelModule
	if !isModulePath(path) {
		if !strings.HasPrefix(path, model.KernelPath) && !strings.HasSuffix(path, "text") {
			return // an entry trampoline of Linux 4.15 to 4.19
		}
		kind = model.Kernel
		// The offset is the anchor's address. It is 0 if kptr_restrict hid that from perf; old versions start the mapping at 0.
		if anchor := path[max(strings.LastIndexByte(path, '_'), 0):]; mapping.Offset != 0 && strings.HasPrefix(anchor, "_") {
			t.recording.Kernel = model.KernelBase{Anchor: anchor, AnchorAddress: mapping.Offset}
			mapping.Start = max(mapping.Start, min(mapping.Offset, mapping.End))
		}
	} else {
		mapping.Offset = 0
	}
	mapping.Module = t.modules.add(path, kind, fileIdentity{buildID: buildID})
	if kind == model.Kernel || mapping.Start != 0 {
		t.kernel = append(t.kernel, t.recording.AddMapping(mapping))
	}
}

func isModulePath(path string) bool {
	base := path[strings.LastIndexByte(path, '/')+1:]
	return strings.Contains(base, ".ko") || strings.HasPrefix(path, "[") && !strings.HasPrefix(path, "[kernel.")
}

// mapKernel lays the modules that have been read over the kernel in order of address. Since Linux 6.4 a module's size
// includes data that lies elsewhere, so each is clipped by the next.
func (t *mappingTable) mapKernel() {
	if len(t.kernel) == 0 {
		return
	}
	rank := func(id model.MappingID) model.ModuleKind {
		return t.recording.Modules[t.recording.Mappings[id].Module].Kind
	}
	slices.SortStableFunc(t.kernel, func(a, b model.MappingID) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(t.recording.Mappings[a].Start, t.recording.Mappings[b].Start))
	})
	starts := map[uint64]bool{}
	for _, m := range t.recording.Mappings {
		starts[m.Start] = true
	}
	for _, id := range t.kernel {
		t.spaces.Process(kernelImages).Map(0, id)
		// Where perf found no symbol for the kernel's end, it ends it at the next mapping or at the end of memory.
		const maxKernelSize = 256 << 20
		if m := t.recording.Mappings[id]; rank(id) == model.Kernel && m.End-m.Start < maxKernelSize && !starts[m.End] {
			t.recording.Kernel.End = m.End
		}
	}
	t.kernel = nil
}

func (t *mappingTable) readKernelSymbol(c *cursor.Cursor, time uint64) {
	start, length := c.U64(), uint64(c.U32())
	c.Skip(2)
	unregistered, name := c.U16()&1 != 0, c.CString()
	if layer := t.spaces.Process(kernelCode); unregistered {
		layer.Unmap(time, start, start+length)
	} else if name != "" {
		module := t.modules.add(name, model.KernelCode, fileIdentity{})
		layer.Map(time, t.recording.AddMapping(model.Mapping{Start: start, End: start + length, Module: module}))
	}
}
