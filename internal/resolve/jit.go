package resolve

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/input/catalog"
	"github.com/symdrop/symdrop/internal/input/identify"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/resolve/match"
	"github.com/symdrop/symdrop/internal/symbols/jit"
)

// A jitTable is a perf map or a jitdump.
type jitTable struct {
	*jit.Table
	file   *catalog.File
	serial uint64
	pid    int32 // that it was written under, which in a container is not the recorded one
	timed  bool
}

func (t *jitTable) find(address, time uint64) (int, bool) {
	if t.timed {
		return t.At(address, time)
	}
	return t.Only(address)
}

// nameJITCode names what no ELF symbol does from the JIT tables of each sample's process, as they were at its time.
// One address may then be several places, so the profile gets stacks of its own.
func (r *resolver) nameJITCode(ctx context.Context) error {
	tables := r.readJITTables(ctx)
	if len(tables) == 0 {
		return nil
	}
	owned, err := r.assignJITTables(ctx, tables)
	if len(owned) == 0 {
		return err
	}
	p, recorded := r.profile, r.recording
	p.Samples, p.Stacks = model.Samples{Values: recorded.Samples.Values}, model.Stacks{}
	for id := range model.StackID(recorded.Stacks.Len()) { // so that other processes' samples keep their ids
		p.Stacks.Intern(recorded.Stacks.Locations(id), recorded.Stacks.End(id))
	}
	var places intern.Pairs
	var stack []model.LocationID
	for _, chunk := range recorded.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return err
		}
		for _, sample := range chunk {
			if thread := p.Threads[sample.Thread]; owned[thread.PID] != nil {
				stack = append(stack[:0], recorded.Stacks.Locations(sample.Stack)...)
				for i, id := range stack {
					stack[i] = r.jitPlace(&places, id, owned[thread.PID], thread, sample.Time)
				}
				sample.Stack = p.Stacks.Intern(stack, recorded.Stacks.End(sample.Stack))
			}
			p.Samples.Append(sample)
		}
	}
	return nil
}

// mayBeJIT reports whether a place is an unnamed address in a process.
func mayBeJIT(place *model.Place) bool {
	return place.Reason != model.Named && place.Flags&(model.InKernel|model.Foreign|model.NoAddress) == 0
}

// recordedAddress returns the address to look up for a location in one process.
func (r *resolver) recordedAddress(pid int32, id model.LocationID) uint64 {
	place := &r.profile.Places[id]
	return model.Location{Address: r.profile.Shifts.Address(pid, place), Flags: place.Flags}.Lookup()
}

func (r *resolver) jitPlace(places *intern.Pairs, id model.LocationID, tables []*jitTable, thread model.Thread, time uint64) model.LocationID {
	place := r.profile.Places[id]
	if !mayBeJIT(&place) {
		return id
	}
	address := r.recordedAddress(thread.PID, id)
	for _, table := range tables {
		code, ok := table.find(address, time)
		if !ok {
			continue
		}
		named, isNew := places.Intern(table.serial<<32|uint64(id), uint64(code), uint32(len(r.profile.Places)))
		if isNew {
			m := r.modules.list[place.Module]
			if m.id == 0 || m.Kind == model.Anonymous {
				m = r.modules.add(model.Module{Path: cmp.Or(m.Path, "//anon"), Kind: model.Anonymous}, table.serial)
				m.Label = fmt.Sprintf("JIT of %s %d", cmp.Or(thread.Process, thread.Comm), thread.PID)
				if table.pid != thread.PID {
					m.notef("%s does not carry this process's id, as happens in a container. It was matched by its addresses.", table.file.Name)
				}
			}
			m.list, place.Module = table.file, m.id
			r.setFrames(&place, []model.Call{table.Call(code, address)})
			r.profile.Places = append(r.profile.Places, place)
		}
		return model.LocationID(named)
	}
	return id
}

var perfMapName = regexp.MustCompile(`perf-(\d+)\.map`)

// readJITTables returns the jitdumps first, since they know more than a perf map of the same process.
func (r *resolver) readJITTables(ctx context.Context) (tables []*jitTable) {
	for _, f := range slices.Concat(r.library.OfKind(identify.JITDump), r.library.OfKind(identify.PerfMap)) {
		read := jit.ReadMap
		if f.Format.Kind == identify.JITDump {
			read = jit.ReadDump
		}
		table, err := match.Parse(ctx, r.library.Cache, f, read)
		if err != nil {
			r.setUse(f, Use{Failed: true, Note: err.Error()})
			continue
		}
		t := &jitTable{Table: table, file: f, serial: uint64(len(tables) + 1), pid: table.PID, timed: table.Timed && r.recording.Monotonic}
		if named := perfMapName.FindStringSubmatch(f.Base); named != nil {
			pid, _ := strconv.ParseInt(named[1], 10, 32)
			t.pid = int32(pid)
		}
		tables = append(tables, t)
	}
	return tables
}

// A claim is a table's case for belonging to a process.
type claim struct {
	table *jitTable
	rank  []int // greater is better
}

// assignJITTables gives each table to the one process that it fits. Processes that share addresses get none by luck.
func (r *resolver) assignJITTables(ctx context.Context, tables []*jitTable) (map[int32][]*jitTable, error) {
	unnamed := r.unnamedByProcess()
	pids := slices.Sorted(maps.Keys(unnamed))
	claims := map[int32][]claim{}
	for _, t := range tables {
		covered, err := r.processesFor(ctx, t, pids, unnamed)
		if err != nil {
			return nil, err
		}
		if len(covered) == 1 || unnamed[t.pid] != nil {
			r.warnOfJITTable(t)
		}
		switch len(covered) {
		case 0:
			r.setUse(t.file, Use{Note: "It does not name the sampled code of any process."})
		case 1:
			pid := covered[0]
			claims[pid] = append(claims[pid], claim{t, []int{score(pid == t.pid), closeness(r.name, t.file.Name)}})
		default:
			r.setUse(t.file, Use{Note: fmt.Sprintf("Its addresses fit several processes, such as %d and %d. Rename it to perf-PID.map after the right one.", covered[0], covered[1])})
		}
	}
	owned := map[int32][]*jitTable{}
	for _, pid := range slices.Sorted(maps.Keys(claims)) {
		for _, c := range claims[pid] {
			if err := task.Check(ctx); err != nil {
				return nil, err
			}
			beaten := slices.IndexFunc(claims[pid], func(other claim) bool {
				a, b := other.table, c.table
				isCopy := a.serial >= b.serial && r.library.SameContent(ctx, a.file, b.file)
				return a.file.Format == b.file.Format && !isCopy && slices.Compare(other.rank, c.rank) >= 0
			})
			if beaten >= 0 {
				r.setUse(c.table.file, Use{Note: fmt.Sprintf("%s fits process %d at least as well.", claims[pid][beaten].table.file.Name, pid)})
				continue
			}
			owned[pid] = append(owned[pid], c.table)
		}
	}
	return owned, nil
}

// processesFor returns the process whose id a table carries if it names generated code there, and otherwise those
// whose generated code it mostly covers. Addresses in files count last: programs that are not position-independent share them.
func (r *resolver) processesFor(ctx context.Context, t *jitTable, pids []int32, unnamed map[int32][]unnamedAt) (covered []int32, err error) {
	own := r.coverage(t, t.pid, unnamed[t.pid])
	if own.anonymous.hits+own.memfd.hits > 0 {
		return []int32{t.pid}, task.Check(ctx)
	}
	for _, pid := range pids {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		if c := r.coverage(t, pid, unnamed[pid]); c.anonymous.mostly() || c.memfd.mostly() {
			covered = append(covered, pid)
		}
	}
	if covered == nil && own.files.hits > 0 && own.anonymous.all == 0 {
		return []int32{t.pid}, nil
	}
	return covered, nil
}

func (r *resolver) warnOfJITTable(t *jitTable) {
	if t.Warning != "" {
		r.warnf("%s: %s", t.file.Name, t.Warning)
	}
	if t.file.Format.Kind == identify.JITDump && !t.timed {
		r.warnf("The times in %s cannot be compared with the recording's, so addresses that were reused have no name. Record with perf record -k mono.", t.file.Name)
	}
}

// An unnamedAt is an unnamed place, and when it was first sampled.
type unnamedAt struct {
	id   model.LocationID
	time uint64
}

func (r *resolver) unnamedByProcess() map[int32][]unnamedAt {
	unnamed := map[int32][]unnamedAt{}
	var seen intern.Pairs
	r.eachProcessStack(func(sample *model.Sample, pid int32, stack []model.LocationID) {
		for _, id := range stack {
			if mayBeJIT(&r.profile.Places[id]) {
				if _, isNew := seen.Intern(uint64(pid), uint64(id), 0); isNew {
					unnamed[pid] = append(unnamed[pid], unnamedAt{id, sample.Time})
				}
			}
		}
	})
	return unnamed
}

// A coverage is how many of a process's unnamed places a table names, by where they lie.
// A memfd counts apart, since it may hold JIT code, as in .NET, or a library whose file is missing.
type coverage struct{ anonymous, memfd, files share }

type share struct{ hits, all int }

func (s share) mostly() bool { return 2*s.hits > s.all }

func (r *resolver) coverage(t *jitTable, pid int32, places []unnamedAt) (c coverage) {
	for _, at := range places {
		_, hit := t.find(r.recordedAddress(pid, at.id), at.time)
		m := r.modules.list[r.profile.Places[at.id].Module]
		in := &c.files
		if m.Kind == model.Anonymous || m.id == 0 && hit {
			in = &c.anonymous
		} else if strings.HasPrefix(m.Path, "/memfd:") && m.BuildID == "" && m.object == nil {
			in = &c.memfd
		}
		in.hits, in.all = in.hits+score(hit), in.all+1
	}
	return c
}

// eachProcessStack visits every pair of a process and a stack, at least once.
func (r *resolver) eachProcessStack(visit func(sample *model.Sample, pid int32, stack []model.LocationID)) {
	p := r.profile
	lastThread := make([]uint32, p.Stacks.Len()) // plus one
	for _, chunk := range p.Samples.Chunks() {
		for i := range chunk {
			if sample := &chunk[i]; lastThread[sample.Stack] != sample.Thread+1 {
				lastThread[sample.Stack] = sample.Thread + 1
				visit(sample, p.Threads[sample.Thread].PID, p.Stacks.Locations(sample.Stack))
			}
		}
	}
}
