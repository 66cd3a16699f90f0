package perfdata

import (
	"encoding/hex"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
)

const buildIDSize = 20

// A fileIdentity is what an MMAP2 record says of a file besides its path: its build-id, or where it lay.
type fileIdentity struct {
	buildID                   string
	device, inode, generation uint64
}

type moduleKey struct {
	path string // without " (deleted)", unless nothing else tells a file from its successor
	kind model.ModuleKind
	fileIdentity
}

// moduleTable tells files apart, and gives them the ids from perf's table, which knows them only by path.
type moduleTable struct {
	recording   *model.Recording
	byKey       map[moduleKey]model.ModuleID
	generations map[model.ModuleID]uint64
	ownID       map[model.ModuleID]bool // the id came with the mapping
	listed      map[string]listing      // the table, by tableKey
}

// A listing sums up the table's lines for one path.
type listing struct {
	id    string // empty if they disagree
	lines int
}

func newModuleTable(recording *model.Recording) moduleTable {
	return moduleTable{recording, map[moduleKey]model.ModuleID{}, map[model.ModuleID]uint64{}, map[model.ModuleID]bool{}, map[string]listing{}}
}

func (t *moduleTable) add(path string, kind model.ModuleKind, file fileIdentity) model.ModuleID {
	if strings.Trim(file.buildID, "0") == "" {
		file.buildID = ""
	}
	key := moduleKey{model.Module{Path: path}.FilePath(), kind, file}
	if key.generation = 0; file == (fileIdentity{}) && kind == model.UserFile {
		key.path = path
	}
	id, known := t.byKey[key]
	// A file that replaces another may get its inode, under a new generation.
	if first := t.generations[id]; known && first != 0 && file.generation != 0 && first != file.generation {
		key.generation = file.generation
		id, known = t.byKey[key]
	}
	if !known {
		id = model.ModuleID(len(t.recording.Modules))
		module := model.Module{Path: path, Kind: kind, BuildID: file.buildID, Device: file.device, Inode: file.inode}
		if t.ownID[id] = file.buildID != ""; !t.ownID[id] {
			module.BuildID = t.listedID(module, 1)
		}
		t.recording.Modules = append(t.recording.Modules, module)
		t.byKey[key] = id
	}
	if t.generations[id] == 0 {
		t.generations[id] = file.generation
	}
	return id
}

// tableKey is the same for a module and its line in the table. There, the kernel may be filed under
// a vmlinux's path, and a kernel module by its path though it is mapped by its name.
func tableKey(m model.Module) string {
	switch m.Kind {
	case model.Kernel:
		return model.KernelPath
	case model.KernelModule:
		return "[kernel]" + m.KernelName()
	}
	return m.Path
}

// listedID returns the table's id for a module, one of several files with its path.
// perf lists each file that it told apart, so the id is sure only if it stands there for each of them.
func (t *moduleTable) listedID(m model.Module, files int) string {
	if l := t.listed[tableKey(m)]; l.lines >= files {
		return l.id
	}
	return ""
}

func (t *moduleTable) readBuildIDTable(c *cursor.Cursor) (whole bool) {
	for c.Len() > 0 {
		c.Skip(4)
		misc, size := c.U16(), uint64(c.U16())
		entry := c.Sub(size - recordHeaderSize)
		if t.readBuildID(misc, &entry); entry.Err() != nil {
			return false
		}
	}
	return true
}

func (t *moduleTable) readBuildID(misc uint16, c *cursor.Cursor) {
	const miscHasSize = 1 << 15
	c.Skip(4)
	id, size := c.Bytes(buildIDSize), c.U8()
	c.Skip(3)
	module := model.Module{Path: c.Padded(uint64(c.Len()))}
	mode := misc & modeMask
	if c.Err() != nil || mode == modeGuestKernel || mode == modeGuestUser {
		return
	}
	if misc&miscHasSize != 0 {
		id = id[:min(size, buildIDSize)]
	}
	if mode == modeKernel && isModulePath(module.Path) {
		module.Kind = model.KernelModule
	} else if mode == modeKernel && !strings.HasPrefix(module.Path, "bpf_") {
		module.Kind = model.Kernel
	}
	if text := hex.EncodeToString(id); strings.Trim(text, "0") != "" {
		earlier := t.listed[tableKey(module)]
		if earlier.lines > 0 && earlier.id != text {
			text = ""
		}
		t.listed[tableKey(module)] = listing{text, earlier.lines + 1}
	}
}

// identify settles the modules' build-ids, given which of them were sampled.
func (t *moduleTable) identify(sampled map[model.ModuleID]bool) {
	var census match.Census
	byPath := map[string]int{}
	for i, m := range t.recording.Modules {
		if id := model.ModuleID(i); sampled[id] {
			census.Count(m, t.ownID[id])
			if m.Kind == model.UserFile && !t.ownID[id] && m.Inode != 0 {
				byPath[m.Path]++
			}
		}
	}
	for i := 1; i < len(t.recording.Modules); i++ {
		m := &t.recording.Modules[i]
		if t.ownID[model.ModuleID(i)] {
			continue
		}
		m.BuildID = t.listedID(*m, max(byPath[m.Path], 1))
		m.Ambiguous = census.Ambiguous(*m, t.listed[m.Path].lines)
	}
	t.distrustSharedIDs()
}

// distrustSharedIDs drops an id that several kernel modules have: some versions of perf give them all the same.
func (t *moduleTable) distrustSharedIDs() {
	owners := map[string]int{}
	for _, m := range t.recording.Modules {
		if m.Kind.InKernel() && m.BuildID != "" {
			owners[m.BuildID]++
		}
	}
	for i := range t.recording.Modules {
		if m := &t.recording.Modules[i]; m.Kind == model.KernelModule && owners[m.BuildID] > 1 {
			m.BuildID = ""
			t.recording.Warnings.Add(finding.Finding{Kind: finding.PerfSharedBuildID})
		}
	}
}
