package perfdata

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sort"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/addrspace"
)

// miscExec marks a COMM record that comes from an exec, and a FORK record that perf made up.
const miscExec = 1 << 13

// threadTable follows each thread's name and container through time.
type threadTable struct {
	recording *model.Builder
	spaces    *addrspace.Timeline

	sampled []sampledThread
	ids     intern.Pairs
	last    uint32 // the previous sample's
	log     []threadChange
	history map[int32][]threadChange // by thread id, once settled

	cgroups, containers map[uint64]string // by cgroup id

	hostMounts uint64 // the mount namespace that is no container's
}

// A sampledThread is who a raw sample belongs to.
type sampledThread struct {
	pid, tid int32
	cgroup   uint64
	process  *addrspace.Process

	// The thread in the recording that it was from one time until before another.
	id          uint32
	from, until uint64
}

// A threadChange sets what it has. A fork first copies everything from the parent.
type threadChange struct {
	time        uint64
	tid, parent int32
	fork        bool
	comm        string
	mounts      uint64
}

func (t *threadTable) of(s *sample) uint32 {
	if len(t.sampled) > 0 {
		if last := &t.sampled[t.last]; last.tid == s.tid && last.pid == s.pid && last.cgroup == s.cgroup {
			return t.last
		}
	}
	id, isNew := t.ids.Intern(uint64(uint32(s.pid))<<32|uint64(uint32(s.tid)), s.cgroup, uint32(len(t.sampled)))
	if isNew {
		t.sampled = append(t.sampled, sampledThread{pid: s.pid, tid: s.tid, cgroup: s.cgroup, process: t.spaces.Process(s.pid)})
	}
	t.last = id
	return id
}

func (t *threadTable) readComm(rec *record, c *cursor.Cursor, time uint64) {
	pid, tid, comm := int32(c.U32()), int32(c.U32()), c.CString()
	if rec.misc&miscExec != 0 {
		t.spaces.Process(pid).Exec(time)
	}
	t.log = append(t.log, threadChange{time: time, tid: tid, comm: comm})
}

func (t *threadTable) readFork(rec *record, c *cursor.Cursor, time uint64) {
	pid, parentPID, tid, parentTID, ownTime := int32(c.U32()), int32(c.U32()), int32(c.U32()), int32(c.U32()), c.U64()
	// perf makes up a fork, at time 0, for each thread that ran before the recording. Its parent's mappings are not its own.
	if ownTime == 0 || rec.misc&miscExec != 0 {
		return
	}
	t.spaces.Process(pid).Fork(time, t.spaces.Process(parentPID))
	t.log = append(t.log, threadChange{time: time, tid: tid, parent: parentTID, fork: true})
}

// threadOfTask returns the thread that a FORK or EXIT record is about.
func threadOfTask(c cursor.Cursor) int32 {
	c.Skip(8)
	return int32(c.U32())
}

func (t *threadTable) readNamespaces(c *cursor.Cursor, time uint64) {
	const mountIndex = 5
	pid, tid, count := int32(c.U32()), int32(c.U32()), c.U64()
	if count <= mountIndex {
		return
	}
	c.Skip(16*mountIndex + 8)
	change := threadChange{time: time, tid: tid, mounts: c.U64()}
	if pid == 1 || t.hostMounts == 0 {
		t.hostMounts = change.mounts
	}
	t.log = append(t.log, change)
}

func (t *threadTable) nameCgroup(id uint64, path string) {
	if t.cgroups == nil {
		t.cgroups, t.containers = map[uint64]string{}, map[uint64]string{}
	}
	t.cgroups[id], t.containers[id] = path, ""
	if found := containerID.FindStringSubmatch(path); found != nil {
		t.containers[id] = cmp.Or(found[1:]...)
	}
}

// settle replays the changes in order of time, so that each entry of a history holds a thread's whole state.
func (t *threadTable) settle() {
	slices.SortStableFunc(t.log, func(a, b threadChange) int { return cmp.Compare(a.time, b.time) })
	t.history = map[int32][]threadChange{}
	for _, change := range t.log {
		basis := t.history[change.tid]
		if change.fork {
			basis = t.history[change.parent]
		}
		if len(basis) > 0 {
			last := basis[len(basis)-1]
			change.comm, change.mounts = cmp.Or(change.comm, last.comm), cmp.Or(change.mounts, last.mounts)
		}
		t.history[change.tid] = append(t.history[change.tid], change)
	}
}

// stateAt returns a thread's state at a time, and narrows the sampled thread's span to when that state held.
func (t *threadTable) stateAt(tid int32, time uint64, span *sampledThread) threadChange {
	history := t.history[tid]
	next := sort.Search(len(history), func(i int) bool { return history[i].time > time })
	if next < len(history) {
		span.until = min(span.until, history[next].time)
	}
	if next == 0 {
		return threadChange{}
	}
	span.from = max(span.from, history[next-1].time)
	return history[next-1]
}

// containerID finds the id that Docker, containerd, CRI-O and Podman put in a cgroup's path, or LXC's and nspawn's name.
var containerID = regexp.MustCompile(`[/:-]([0-9a-f]{12})[0-9a-f]{52}\b|/lxc\.payload\.([^/]+)|/machine-([^/]+)\.scope`)

// at returns the recording's thread for a sampled one at a time.
func (t *threadTable) at(sampled *sampledThread, time uint64) uint32 {
	if sampled.from <= time && time < sampled.until {
		return sampled.id
	}
	sampled.from, sampled.until = 0, ^uint64(0)
	own, leader := t.stateAt(sampled.tid, time, sampled), t.stateAt(sampled.pid, time, sampled)
	thread := model.Thread{
		PID: sampled.pid, TID: sampled.tid, Comm: own.comm, Process: leader.comm,
		Cgroup: t.cgroups[sampled.cgroup], Idle: sampled.pid == 0 && sampled.tid == 0,
	}
	if thread.Idle {
		thread.Comm, thread.Process = "swapper", "swapper"
	} else if thread.Comm == "" {
		thread.Comm = fmt.Sprint(":", sampled.tid)
	}
	if container := t.containers[sampled.cgroup]; container != "" {
		thread.Container = container
	} else if mounts := cmp.Or(own.mounts, leader.mounts); mounts != 0 && mounts != t.hostMounts {
		thread.Container = fmt.Sprintf("mnt:%d", mounts)
	}
	sampled.id = t.recording.AddThread(thread)
	return sampled.id
}
