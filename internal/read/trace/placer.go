package trace

import (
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
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// maxProcesses bounds the work for each stack, which is tried against every map.
const maxProcesses = 10000

// A placer ties the raw addresses of a stack to the memory map of the process that it came from.
type placer struct {
	in        read.Input
	loaded    bool
	processes []process
	work      int

	ambiguous, unplaced int
}

// A process is one copy of /proc/PID/maps.
type process struct {
	pids     []int32          // the numbers in its file's name, one of which is likely its id
	mappings []procfs.Mapping // in order of address
}

func (p *process) find(address uint64) *procfs.Mapping {
	i := sort.Search(len(p.mappings), func(i int) bool { return p.mappings[i].End > address })
	if i < len(p.mappings) && p.mappings[i].Start <= address {
		return &p.mappings[i]
	}
	return nil
}

// load reads the dropped maps, and any in the trace itself, where glibc and many crash handlers print one.
func (p *placer) load(ctx context.Context) error {
	p.loaded = true
	for _, file := range append([]read.ProcessMap{{Data: p.in.Data}}, p.in.Files.ProcessMaps(ctx)...) {
		mappings, _ := procfs.ReadMaps(ctx, file.Data) // one that cannot be read places nothing
		var pids []int32
		for digits := range strings.FieldsFuncSeq(file.Name, func(c rune) bool { return c < '0' || c > '9' }) {
			pids = append(pids, number(digits))
		}
		for first, i := 0, 1; i <= len(mappings); i++ {
			if i == len(mappings) || mappings[i].Start < mappings[i-1].End {
				p.processes, first = append(p.processes, process{pids, mappings[first:i]}), i
			}
		}
	}
	if len(p.processes) > maxProcesses {
		return fmt.Errorf("the memory maps of more than %d processes were given; give only those that were traced", maxProcesses)
	}
	return ctx.Err()
}

// spend notes that some addresses were looked up, and now and then lets the work be cancelled.
func (p *placer) spend(ctx context.Context, lookups int) error {
	if p.work += lookups; p.work < 1<<16 {
		return nil
	}
	p.work = 0
	return task.Check(ctx)
}

func (f frame) needsPlacing() bool {
	return f.hasAddress() && !f.inKernel() && f.offsetKind == noOffset && (f.fileLine == 0 || f.hasOffset)
}

// place returns the mapping of each frame, or nil. Where several maps fit the stack equally, it gives only what they agree on.
func (p *placer) place(ctx context.Context, s *stack) ([]*procfs.Mapping, error) {
	places := make([]*procfs.Mapping, len(s.frames))
	if !slices.ContainsFunc(s.frames, frame.needsPlacing) {
		return places, nil
	}
	if !p.loaded {
		if err := p.load(ctx); err != nil {
			return nil, err
		}
	}
	var best []*process
	bestFit := 1
	for i := range p.processes {
		if err := p.spend(ctx, len(s.frames)); err != nil {
			return nil, err
		}
		switch fit := p.processes[i].fit(s); {
		case fit > bestFit:
			best, bestFit = append(best[:0], &p.processes[i]), fit
		case fit == bestFit:
			best = append(best, &p.processes[i])
		}
	}
	for i, f := range s.frames {
		if !f.needsPlacing() {
			continue
		}
		if err := p.spend(ctx, len(best)); err != nil {
			return nil, err
		}
		place, agreed := agreedPlace(best, f)
		switch places[i] = place; {
		case !agreed:
			p.ambiguous++
		case len(best) == 0 && f.name == "" && s.thread.TID == model.Unknown && isCodeAddress(f.address):
			p.unplaced++
		}
	}
	return places, nil
}

// fit scores how well a map explains a stack. It is 0 if the map is not that of the stack's process, or if nothing shows that it is.
func (p *process) fit(s *stack) int {
	var random, fixed, missed int
	vouched := s.thread.PID != model.Unknown && slices.Contains(p.pids, s.thread.PID)
	byPID, contradicted := vouched, s.thread.PID != model.Unknown
	for _, f := range s.frames {
		if !f.needsPlacing() {
			continue
		}
		switch m := p.find(f.address); {
		case m == nil && isCodeAddress(f.address):
			missed++
		case m == nil || !m.Executable || !agrees(m, f):
		case isRandomised(f.address):
			random++
		default:
			fixed++
			vouched = vouched || f.module != "" || s.thread.Comm != "" && strings.HasPrefix(path.Base(m.Path), s.thread.Comm)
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
func agrees(m *procfs.Mapping, f frame) bool {
	stem := func(file string) string {
		name := match.UserModule(file).Name()
		return name[:strings.IndexAny(name+".", ".-")]
	}
	return f.module == "" || stem(m.Path) == stem(f.module)
}

func agreedPlace(processes []*process, f frame) (place *procfs.Mapping, agreed bool) {
	for _, p := range processes {
		m := p.find(f.address)
		if m == nil || !m.Executable || !agrees(m, f) {
			continue
		}
		if place != nil && (m.Path != place.Path || m.Inode != place.Inode || m.Start-m.Offset != place.Start-place.Offset) {
			return nil, false
		}
		place = m
	}
	return place, true
}

func (p *placer) warnings() (warnings finding.List) {
	if p.ambiguous > 0 {
		warnings.Add(finding.Finding{Kind: finding.MapsDisagree, Count: int64(p.ambiguous)})
	}
	if p.unplaced > 0 {
		warnings.Add(finding.Finding{Kind: finding.UnplacedAddresses, Count: int64(p.unplaced)})
	}
	return warnings
}
