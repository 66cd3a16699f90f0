package match

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/jit"
)

// A JITTable is a perf map or a jitdump.
type JITTable struct {
	*jit.Table
	File   *catalog.File
	Serial uint64 // from 1
	Writer int32  // the process id that it was written under, which in a container is not the recorded one
	// Evidence is how much of its process's unnamed code it names.
	Evidence model.Evidence
	timed    bool
}

// Find returns the code that held an address at a time.
func (t *JITTable) Find(address, time uint64) (int, bool) {
	if t.timed {
		return t.At(address, time)
	}
	return t.Only(address)
}

// MayBeJIT reports whether a place is an unnamed address in a process.
func MayBeJIT(place *model.Place) bool {
	return place.Reason != model.Named && place.Flags&(model.InKernel|model.Foreign|model.NoAddress) == 0
}

// ProcessAddress returns the address to look up for a location in one process.
func (b *Binding) ProcessAddress(pid int32, id model.LocationID) uint64 {
	place := &b.Profile.Places[id]
	return model.Location{Address: b.Profile.Shifts.Address(pid, place), Flags: place.Flags}.Lookup()
}

var perfMapName = regexp.MustCompile(`perf-(\d+)\.map`)

// readJITTables returns the jitdumps first, since they know more than a perf map of the same process.
func (b *Binding) readJITTables(ctx context.Context) (tables []*JITTable) {
	for _, f := range slices.Concat(b.Library.OfKind(catalog.JITDump), b.Library.OfKind(catalog.PerfMap)) {
		table, err := b.Library.jitTable(ctx, f)
		if err != nil {
			b.Uses.Set(f, Failure(err))
			continue
		}
		t := &JITTable{Table: table, File: f, Serial: uint64(len(tables) + 1), Writer: table.PID, timed: table.Timed && b.Recording.Monotonic}
		if named := perfMapName.FindStringSubmatch(f.Base); named != nil {
			pid, _ := strconv.ParseInt(named[1], 10, 32)
			t.Writer = int32(pid)
		}
		tables = append(tables, t)
	}
	return tables
}

// A claim is a table's case for belonging to a process.
type claim struct {
	table *JITTable
	rank  []int // greater is better
}

// JITTables gives each table to the one process that it fits. Processes that share addresses get none by luck.
// It goes by the places that nothing else has named.
func (b *Binding) JITTables(ctx context.Context) (map[int32][]*JITTable, error) {
	tables := b.readJITTables(ctx)
	if len(tables) == 0 {
		return nil, nil
	}
	unnamed := b.unnamedByProcess()
	byAddress := sync.OnceValue(func() []sighting { return b.sightings(unnamed) })
	claims := map[int32][]claim{}
	for _, t := range tables {
		covered, err := b.processesFor(ctx, t, unnamed, byAddress)
		if err != nil {
			return nil, err
		}
		if len(covered) == 1 || unnamed[t.Writer] != nil {
			b.warnOfJITTable(t)
		}
		switch len(covered) {
		case 0:
			b.Uses.Set(t.File, Use{Note: finding.Finding{Kind: finding.JITFitsNone}})
		case 1:
			pid := covered[0]
			c := b.coverage(t, pid, unnamed[pid])
			hits := c.anonymous.hits + c.memfd.hits + c.files.hits
			t.Evidence = model.Evidence{Fits: int32(hits), Checked: int32(hits + c.anonymous.all - c.anonymous.hits)}
			claims[pid] = append(claims[pid], claim{t, []int{Score(pid == t.Writer), b.Nearness(t.File)}})
		default:
			b.Uses.Set(t.File, Use{Note: finding.Finding{Kind: finding.JITFitsSeveral, Got: fmt.Sprint(covered[0]), Want: fmt.Sprint(covered[1])}})
		}
	}
	owned := map[int32][]*JITTable{}
	for _, pid := range slices.Sorted(maps.Keys(claims)) {
		for _, c := range claims[pid] {
			if err := task.Check(ctx); err != nil {
				return nil, err
			}
			beaten := slices.IndexFunc(claims[pid], func(other claim) bool {
				rival, own := other.table, c.table
				isCopy := rival.Serial >= own.Serial && b.Library.sameContent(ctx, rival.File, own.File)
				return rival.File.Format == own.File.Format && !isCopy && slices.Compare(other.rank, c.rank) >= 0
			})
			if beaten >= 0 {
				b.Uses.Set(c.table.File, Use{Note: finding.Finding{Kind: finding.JITOtherFits, Other: claims[pid][beaten].table.File.Name, Got: fmt.Sprint(pid)}})
				continue
			}
			owned[pid] = append(owned[pid], c.table)
		}
	}
	return owned, nil
}

// processesFor returns the process whose id a table carries if it names generated code there, and otherwise up to two
// whose generated code it mostly covers. Addresses in files count last: programs that are not position-independent share them.
func (b *Binding) processesFor(ctx context.Context, t *JITTable, unnamed map[int32][]unnamedAt, byAddress func() []sighting) (covered []int32, err error) {
	own := b.coverage(t, t.Writer, unnamed[t.Writer])
	if own.anonymous.hits+own.memfd.hits > 0 {
		return []int32{t.Writer}, task.Check(ctx)
	}
	for pid := range processesNear(t, byAddress()) {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		if c := b.coverage(t, pid, unnamed[pid]); c.anonymous.mostly() || c.memfd.mostly() {
			if covered = append(covered, pid); len(covered) == 2 {
				break
			}
		}
	}
	if covered == nil && own.files.hits > 0 && own.anonymous.all == 0 {
		return []int32{t.Writer}, nil
	}
	return covered, nil
}

// A sighting is an unnamed address in a process.
type sighting struct {
	address uint64
	pid     int32
}

// sightings returns the unnamed addresses outside files, in order.
func (b *Binding) sightings(unnamed map[int32][]unnamedAt) (all []sighting) {
	for pid, places := range unnamed {
		for _, at := range places {
			if m := b.Modules[b.Profile.Places[at.id].Module]; m.ID == 0 || m.Kind == model.Anonymous || isMemfd(m) {
				all = append(all, sighting{b.ProcessAddress(pid, at.id), pid})
			}
		}
	}
	slices.SortFunc(all, func(x, y sighting) int { return cmp.Or(cmp.Compare(x.address, y.address), cmp.Compare(x.pid, y.pid)) })
	return all
}

// processesNear yields, once each, the processes that have an address among a table's code.
func processesNear(t *JITTable, sightings []sighting) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		seen := map[int32]bool{}
		for start, end := range t.Ranges {
			first, _ := slices.BinarySearchFunc(sightings, start, func(s sighting, address uint64) int { return cmp.Compare(s.address, address) })
			for sightings = sightings[first:]; len(sightings) > 0 && sightings[0].address < end; sightings = sightings[1:] {
				if pid := sightings[0].pid; !seen[pid] {
					if seen[pid] = true; !yield(pid) {
						return
					}
				}
			}
		}
	}
}

func isMemfd(m *Module) bool {
	return strings.HasPrefix(m.Path, "/memfd:") && m.BuildID == "" && m.Object == nil
}

func (b *Binding) warnOfJITTable(t *JITTable) {
	if warning := t.Warning; !warning.IsZero() {
		warning.File = t.File.Name
		b.Profile.Warnings.Add(warning)
	}
	if t.File.Is(catalog.JITDump) && !t.timed {
		b.Profile.Warnings.Add(finding.Finding{Kind: finding.JITUntimed, File: t.File.Name})
	}
}

// An unnamedAt is an unnamed place, and when it was first sampled.
type unnamedAt struct {
	id   model.LocationID
	time uint64
}

func (b *Binding) unnamedByProcess() map[int32][]unnamedAt {
	p, unnamed := b.Profile, map[int32][]unnamedAt{}
	var seen intern.Pairs
	lastThread := make([]uint32, p.Stacks.Len()) // plus one
	for _, chunk := range p.Samples.Chunks() {
		for _, sample := range chunk {
			if lastThread[sample.Stack] == sample.Thread+1 {
				continue
			}
			lastThread[sample.Stack] = sample.Thread + 1
			pid := p.Threads[sample.Thread].PID
			for _, id := range p.Stacks.Locations(sample.Stack) {
				if !MayBeJIT(&p.Places[id]) {
					continue
				}
				if _, isNew := seen.Intern(uint64(pid), uint64(id), 0); isNew {
					unnamed[pid] = append(unnamed[pid], unnamedAt{id, sample.Time})
				}
			}
		}
	}
	return unnamed
}

// A coverage is how many of a process's unnamed places a table names, by where they lie.
// A memfd counts apart, since it may hold JIT code, as in .NET, or a library whose file is missing.
type coverage struct{ anonymous, memfd, files share }

type share struct{ hits, all int }

func (s share) mostly() bool { return 2*s.hits > s.all }

func (b *Binding) coverage(t *JITTable, pid int32, places []unnamedAt) (c coverage) {
	for _, at := range places {
		_, hit := t.Find(b.ProcessAddress(pid, at.id), at.time)
		m := b.Modules[b.Profile.Places[at.id].Module]
		in := &c.files
		if m.Kind == model.Anonymous || m.ID == 0 && hit {
			in = &c.anonymous
		} else if isMemfd(m) {
			in = &c.memfd
		}
		in.hits, in.all = in.hits+Score(hit), in.all+1
	}
	return c
}
