package addrspace

import (
	"cmp"
	"math"
	"slices"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
)

// A Timeline is every process's mappings through time. Changes may be added in any order, and count from the next Advance.
// Its answers are right unless Revised says that a change came too late; after Settle they always are.
type Timeline struct {
	recording *model.Builder
	processes map[int32]*Process
	log       []change
	applied   int
	hasVDSO   bool
	revised   bool
}

// A Process is everything that ran under one process id.
type Process struct {
	timeline *Timeline
	asked    uint64 // the time before which its mappings have been relied on
	times    []uint64
	moments  []moment
}

type moment struct {
	change int // index in the log
	space  Space
}

type change struct {
	kind       changeKind
	time       uint64
	serial     uint64 // keeps the file's order among equal times
	process    *Process
	parent     *Process
	start, end uint64
	mapping    model.MappingID // 0 unmaps
}

type changeKind uint8

const (
	mapped changeKind = iota
	forked
	executed
)

const (
	// reorderWindow is how many of a process's changes a late one may step back over before Settle.
	reorderWindow = 64
	// execMappings is how many executable mappings an exec makes: the program, its loader and the vDSO.
	execMappings = 3
)

// NewTimeline returns an empty timeline over a recording's mappings, to which it may add.
func NewTimeline(recording *model.Builder) *Timeline {
	return &Timeline{recording: recording, processes: map[int32]*Process{}}
}

// Process returns the history of a process id.
func (t *Timeline) Process(pid int32) *Process {
	p := t.processes[pid]
	if p == nil {
		p = &Process{timeline: t}
		t.processes[pid] = p
	}
	return p
}

// Map records a new mapping.
func (p *Process) Map(time uint64, id model.MappingID) {
	t := p.timeline
	m := t.recording.Mappings[id]
	t.hasVDSO = t.hasVDSO || t.kind(id) == model.VDSO
	p.record(change{time: time, start: m.Start, end: m.End, mapping: id})
}

// Unmap records that a range holds no code any more.
func (p *Process) Unmap(time, start, end uint64) {
	p.record(change{time: time, start: start, end: end})
}

// Fork records that the process began, with a copy of its parent's mappings.
func (p *Process) Fork(time uint64, parent *Process) {
	if parent != p { // a new thread shares them
		p.record(change{kind: forked, time: time, parent: parent})
	}
}

// Exec records that the process lost all its mappings.
func (p *Process) Exec(time uint64) { p.record(change{kind: executed, time: time}) }

func (p *Process) record(c change) {
	c.process, c.serial = p, uint64(len(p.timeline.log))+1
	p.timeline.log = append(p.timeline.log, c)
}

// Advance applies, in order of time, the changes up to a time.
func (t *Timeline) Advance(until uint64) {
	if t.applied == len(t.log) {
		return
	}
	slices.SortFunc(t.log[t.applied:], func(a, b change) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.serial, b.serial)) })
	for ; t.applied < len(t.log) && t.log[t.applied].time <= until; t.applied++ {
		t.log[t.applied].process.insert(t.applied)
	}
}

// Revised reports whether an earlier answer may have been wrong, because a change was applied after a later time was asked about.
func (t *Timeline) Revised() bool { return t.revised }

// Settle applies all changes, from the start again if any came too late.
func (t *Timeline) Settle() {
	if t.Advance(math.MaxUint64); !t.revised {
		return
	}
	for _, p := range t.processes {
		*p = Process{timeline: t}
	}
	t.applied = 0
	t.Advance(math.MaxUint64)
}

// At returns the process's mappings at a time, the changes of that very time included.
func (p *Process) At(time uint64) Space {
	p.asked = max(p.asked, time+1)
	return p.after(p.changesUntil(time))
}

// Steady returns the span of time around a moment in which the mappings, as far as they are known, do not change.
func (p *Process) Steady(time uint64) (from, through uint64) {
	changes := p.changesUntil(time)
	if through = math.MaxUint64; changes < len(p.times) {
		through = p.times[changes] - 1
	}
	if changes > 0 {
		from = p.times[changes-1]
	}
	return from, through
}

func (p *Process) changesUntil(time uint64) int {
	low, high := 0, len(p.times)
	if high == 0 || p.times[high-1] <= time {
		return high
	}
	for low < high {
		if middle := (low + high) / 2; p.times[middle] <= time {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (p *Process) after(changes int) Space {
	if changes == 0 {
		return Space{}
	}
	return p.moments[changes-1].space
}

func (p *Process) insert(index int) {
	t := p.timeline
	at := p.changesUntil(t.log[index].time)
	if t.revised = t.revised || t.log[index].time < p.asked || at < len(p.times); len(p.times)-at > reorderWindow {
		return
	}
	p.times = slices.Insert(p.times, at, t.log[index].time)
	p.moments = slices.Insert(p.moments, at, moment{change: index})
	for i := at; i < len(p.moments); i++ {
		p.moments[i].space = t.apply(p.after(i), t.log[p.moments[i].change])
	}
}

func (t *Timeline) apply(space Space, c change) Space {
	switch {
	case c.kind == forked:
		c.parent.asked = max(c.parent.asked, c.time+1)
		return c.parent.after(c.parent.changesUntil(c.time))
	case c.kind == executed:
		return Space{Version: intern.Mix(space.Version, c.serial), exec: &execState{before: space.root}}
	case c.end <= c.start, c.mapping == 0 && space.root.overlap(c.start, c.end) == nil:
		return space
	}
	next := Space{Version: intern.Mix(space.Version, c.serial), exec: space.exec}
	if c.mapping == 0 {
		next.root = space.root.replace(c.start, c.end, 0)
		return next
	}
	next.root = t.place(space.root, c.mapping)
	if next.exec = nil; space.exec != nil && !space.exec.loaded && space.exec.mapped < execMappings {
		loaded := t.kind(c.mapping) == model.VDSO || !t.hasVDSO
		next.exec = &execState{space.exec.before, space.exec.mapped + 1, loaded}
	}
	return next
}

func (t *Timeline) kind(id model.MappingID) model.ModuleKind {
	return t.recording.Modules[t.recording.Mappings[id].Module].Kind
}
