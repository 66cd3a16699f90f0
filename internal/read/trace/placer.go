package trace

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// maxProcesses bounds the work for a stack whose addresses every process has.
const maxProcesses = 10000

// regionBits is the size of the regions of memory by which processes are indexed.
const regionBits = 24

// A placer ties the raw addresses of a stack to the memory map of the process that it came from.
type placer struct {
	in      read.Input
	ownMaps func() []procfs.Mapping
	loaded  bool

	byCode   map[string]*process // since forked processes have the same
	byRegion map[uint64][]*process
	byPID    map[int32][]*process

	candidates []*process
	places     []*procfs.Mapping
	work       int
	ambiguous  int
	warnings   finding.List
}

// A process is the code in one copy of /proc/PID/maps.
type process struct {
	pids     []int32          // the numbers in its file's name, one of which is likely its id
	own      bool             // the trace itself holds it
	mappings []procfs.Mapping // in order of address
	visited  *stack           // the last for which it was a candidate
}

func (p *process) find(address uint64) *procfs.Mapping {
	i := sort.Search(len(p.mappings), func(i int) bool { return p.mappings[i].End > address })
	if i < len(p.mappings) && p.mappings[i].Start <= address {
		return &p.mappings[i]
	}
	return nil
}

// load reads the dropped maps, and any in the trace itself.
func (p *placer) load(ctx context.Context) error {
	p.loaded, p.byCode, p.byRegion, p.byPID = true, map[string]*process{}, map[uint64][]*process{}, map[int32][]*process{}
	count := p.addProcesses(p.ownMaps(), nil, true)
	for _, file := range p.in.Files.ProcessMaps(ctx) {
		maps, err := procfs.ReadMaps(ctx, file.Data)
		if err != nil {
			p.warnings.Add(finding.Finding{Kind: finding.UnreadableMaps, File: file.Name, Text: err.Error()})
			continue
		}
		if maps.Broken > 0 {
			p.warnings.Add(finding.Finding{Kind: finding.BrokenMaps, File: file.Name, Count: int64(maps.Broken), At: int64(maps.FirstBroken)})
		}
		var pids []int32
		for digits := range strings.FieldsFuncSeq(file.Name, func(c rune) bool { return c < '0' || c > '9' }) {
			pids = append(pids, number(digits))
		}
		count += p.addProcesses(maps.Mappings, pids, false)
	}
	if count > maxProcesses {
		return fmt.Errorf("the memory maps of more than %d processes were given; give only those that were traced", maxProcesses)
	}
	return ctx.Err()
}

// addProcesses divides a file's mappings wherever the addresses fall, and returns how many processes that makes.
func (p *placer) addProcesses(mappings []procfs.Mapping, pids []int32, own bool) (count int) {
	isLibrary := func(m procfs.Mapping) bool { return m.TextOnly }
	// gdb lists libraries in the order of loading, and its other table says more.
	if slices.ContainsFunc(mappings, func(m procfs.Mapping) bool { return !m.TextOnly }) {
		mappings = slices.DeleteFunc(mappings, isLibrary)
	} else {
		slices.SortStableFunc(mappings, func(a, b procfs.Mapping) int { return cmp.Compare(a.Start, b.Start) })
	}
	for first, i := 0, 1; i <= len(mappings) && count <= maxProcesses; i++ {
		if i == len(mappings) || mappings[i].Start < mappings[i-1].End {
			p.addProcess(mappings[first:i], pids, own)
			first, count = i, count+1
		}
	}
	return count
}

func (p *placer) addProcess(mappings []procfs.Mapping, pids []int32, own bool) {
	var key []byte
	for _, m := range mappings {
		if m.Executable {
			key = fmt.Appendln(key, m)
		}
	}
	known := p.byCode[string(key)]
	if known == nil {
		known = &process{mappings: mappings}
		p.byCode[string(key)] = known
		const maxRegions = 256 // 4 GiB of code in one mapping
		for _, m := range mappings {
			for region := m.Start >> regionBits; m.Executable && region <= min((m.End-1)>>regionBits, m.Start>>regionBits+maxRegions); region++ {
				if list := p.byRegion[region]; len(list) == 0 || list[len(list)-1] != known {
					p.byRegion[region] = append(list, known)
				}
			}
		}
	}
	known.pids, known.own = append(known.pids, pids...), known.own || own
	for _, pid := range pids {
		p.byPID[pid] = append(p.byPID[pid], known)
	}
}

// spend notes that some addresses were looked up, and now and then lets the work be cancelled.
func (p *placer) spend(ctx context.Context, lookups int) error {
	if p.work += lookups; p.work < 1<<16 {
		return nil
	}
	p.work = 0
	return task.Check(ctx)
}

func (f *frame) needsPlacing() bool {
	return f.hasAddress() && !f.inKernel() && !f.Any(grammar.HasExtent) && (!f.Has(grammar.HasModuleOffset) || f.Module == "" && f.BuildID == "") &&
		(f.Line == 0 || f.Has(grammar.HasOffset))
}

// findCandidates lists the processes that can fit a stack best. One randomised address outweighs any that all programs share.
func (p *placer) findCandidates(s *stack) {
	p.candidates = p.candidates[:0]
	add := func(list []*process, address uint64) {
		for _, process := range list {
			if process.visited != s && (address == 0 || process.find(address) != nil) {
				process.visited, p.candidates = s, append(p.candidates, process)
			}
		}
	}
	for _, randomised := range []bool{true, false} {
		for i := range s.frames {
			if f := &s.frames[i]; f.needsPlacing() && f.Address != 0 && isRandomised(f.Address) == randomised {
				add(p.byRegion[f.Address>>regionBits], f.Address)
			}
		}
		if len(p.candidates) > 0 {
			break
		}
	}
	add(p.byPID[s.thread.PID], 0)
}

// place returns the mapping of each frame, or nil. Where several maps fit the stack equally, it gives only what they agree on.
func (p *placer) place(ctx context.Context, s *stack) ([]*procfs.Mapping, error) {
	p.places = append(p.places[:0], make([]*procfs.Mapping, len(s.frames))...)
	if !slices.ContainsFunc(s.frames, func(f frame) bool { return f.needsPlacing() }) {
		return p.places, nil
	}
	if !p.loaded {
		if err := p.load(ctx); err != nil {
			return nil, err
		}
	}
	p.findCandidates(s)
	best, bestFit := p.candidates[:0], 1
	for _, process := range p.candidates {
		if err := p.spend(ctx, len(s.frames)); err != nil {
			return nil, err
		}
		switch fit := process.fit(s); {
		case fit > bestFit:
			best, bestFit = append(best[:0], process), fit
		case fit == bestFit:
			best = append(best, process)
		}
	}
	for i := range s.frames {
		if !s.frames[i].needsPlacing() {
			continue
		}
		if err := p.spend(ctx, len(best)); err != nil {
			return nil, err
		}
		place, agreed := agreedPlace(best, &s.frames[i])
		if p.places[i] = place; !agreed {
			p.ambiguous++
		}
	}
	return p.places, nil
}

// fit scores how well a map explains a stack. It is 0 if the map is not that of the stack's process, or if nothing shows that it is.
func (p *process) fit(s *stack) int {
	var random, fixed, missed int
	vouched := s.thread.PID != model.Unknown && slices.Contains(p.pids, s.thread.PID)
	byPID, contradicted := vouched, s.thread.PID != model.Unknown && !p.own
	for i := range s.frames {
		f := &s.frames[i]
		if !f.needsPlacing() {
			continue
		}
		switch m := p.find(f.Address); {
		case m == nil && grammar.IsCodeAddress(f.Address):
			missed++
		case m == nil || !m.Executable || !agrees(m, f):
		case isRandomised(f.Address):
			random++
		default:
			fixed++
			vouched = vouched || f.Module != "" || s.thread.Comm != "" && strings.HasPrefix(path.Base(m.Path), s.thread.Comm)
		}
	}
	// Every program that is not position-independent lies at the same address. So such a hit counts only if the rest of the stack,
	// and the process's name or id where the text gives one, do not point elsewhere.
	if random == 0 && (fixed == 0 || !vouched && (missed > 0 || contradicted)) {
		return 0
	}
	if byPID {
		return len(s.frames) + 2
	}
	return 1 + random
}

// isRandomised reports whether address-space randomisation chose an address, so that no unrelated process is likely to have it.
func isRandomised(address uint64) bool {
	const x86Program, x86Libraries, armProgram, armLibraries = 0x55555, 0x7ffff, 0xaaaaa, 0xfffff // where they lie without it
	top := address >> 28
	return address >= 1<<32 && top != x86Program && top != x86Libraries && top != armProgram && top != armLibraries
}

// agrees reports whether a mapping can be the module that a frame names, which may be a link such as libc.so.6 to libc-2.17.so.
func agrees(m *procfs.Mapping, f *frame) bool {
	stem := func(file string) string {
		name := match.UserModule(file).Name()
		return name[:strings.IndexAny(name+".", ".-")]
	}
	return f.Module == "" || stem(m.Path) == stem(f.Module)
}

func agreedPlace(processes []*process, f *frame) (place *procfs.Mapping, agreed bool) {
	for _, p := range processes {
		m := p.find(f.Address)
		if m == nil || !m.Executable || !agrees(m, f) {
			continue
		}
		if place != nil && (m.Path != place.Path && m.TextOnly == place.TextOnly || m.Inode != place.Inode && m.Inode != 0 && place.Inode != 0 ||
			m.TextOnly == place.TextOnly && m.Start-m.Offset != place.Start-place.Offset) {
			return nil, false
		}
		if place == nil || place.TextOnly {
			place = m
		}
	}
	return place, true
}

func (p *placer) allWarnings() finding.List {
	if p.ambiguous > 0 {
		p.warnings.Add(finding.Finding{Kind: finding.MapsDisagree, Count: int64(p.ambiguous)})
	}
	return p.warnings
}
