package perfdata

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/model"
)

// An event is the part of a perf_event_attr that says how to read its records.
type event struct {
	index   uint16
	name    string
	sampled bool

	kind         uint32
	config       uint64
	period       uint64
	fields       uint64 // sample_type
	readFormat   uint64
	flags        uint64
	branchFields uint64
	userRegs     uint64
	stackSize    uint32
	clock        uint32
	intrRegs     uint64
	maxStack     int

	layout     layout
	tracepoint *tracepoint // nil for other events, and if the file lacks its format
}

// Bits of perf_event_attr's flags.
const (
	flagInherit     = 1 << 1
	flagFrequency   = 1 << 10
	flagPrecise     = 3 << 15
	flagSampleIDAll = 1 << 18
	flagUseClock    = 1 << 25
)

const (
	minAttrSize     = 64
	knownAttrSize   = 112
	clockMonotonic  = 1
	defaultMaxStack = 127
)

// An eventTable holds the events, which say how to decode each record.
type eventTable struct {
	order       cursor.Order
	list        []*event
	byID        intern.Pairs
	configNames map[uint64]string
	tracepoints map[uint64]*tracepoint // by id, which is an event's config
	latest      uint64                 // the time of the last sample, from which a record without a time counts
}

func (t *eventTable) add(attr []byte, ids cursor.Cursor) {
	if len(t.list) == math.MaxUint16 {
		return
	}
	var padded [knownAttrSize]byte
	copy(padded[:], attr)
	c := cursor.New("attr", padded[:], ids.Order())
	e := &event{index: uint16(len(t.list)), kind: c.U32()}
	c.Skip(4)
	e.config, e.period, e.fields, e.readFormat, e.flags = c.U64(), c.U64(), c.U64(), c.U64(), c.U64()
	if c.Order() == cursor.Big { // there, C fills a bit-field from the top
		e.flags = bits.Reverse64(e.flags)
	}
	c.MoveTo(72)
	e.branchFields, e.userRegs, e.stackSize, e.clock, e.intrRegs = c.U64(), c.U64(), c.U32(), c.U32(), c.U64()
	c.Skip(4)
	if e.maxStack = int(c.U16()); e.maxStack == 0 {
		e.maxStack = defaultMaxStack
	}
	e.layout = layoutOf(e.fields)
	t.findTracepoint(e)
	t.list = append(t.list, e)
	for ids.Len() >= 8 {
		t.byID.Intern(ids.U64(), 0, uint32(e.index))
	}
}

func (t *eventTable) readTable(file source.Source, table section, entrySize uint64) error {
	if entrySize < minAttrSize+16 || entrySize > table.size {
		return errors.New("the header is damaged")
	}
	data, err := source.Read(file, table.offset, min(table.size, maxFeatureSize))
	if err != nil {
		return err
	}
	idBytes := budget.Budget(file.Size()) // the lists of ids do not overlap
	for c := cursor.New("attrs", data, t.order); uint64(c.Len()) >= entrySize; {
		attr, where := c.Bytes(entrySize-16), readSection(&c)
		if where.size > maxFeatureSize || !idBytes.Spend(int64(where.size)) {
			return errors.New("an event has more ids than the file can hold")
		}
		ids, err := source.Read(file, where.offset, where.size)
		if err != nil {
			return err
		}
		t.add(attr, cursor.New("ids", ids, t.order))
	}
	return nil
}

// readPiped reads an event from a pipe, where its ids follow however many bytes it says it has.
func (t *eventTable) readPiped(c *cursor.Cursor) {
	peek := *c
	peek.Skip(4)
	if attr := c.Bytes(max(uint64(peek.U32()), minAttrSize)); attr != nil {
		t.add(attr, *c)
	}
}

func (t *eventTable) readNames(c *cursor.Cursor) {
	count, attrSize := c.Count(uint64(c.U32()), 8), uint64(c.U32())
	for i := range count {
		c.Skip(attrSize)
		idCount, name := uint64(c.U32()), readString(c)
		ids := c.Sub(8 * idCount)
		if e := t.find(ids.U64()); e != nil && idCount > 0 {
			e.name = name
		} else if i < len(t.list) {
			t.list[i].name = name
		}
	}
}

func (t *eventTable) readUpdate(c *cursor.Cursor) {
	const updateName = 2
	if kind, e := c.U64(), t.find(c.U64()); kind == updateName && e != nil {
		e.name = c.Padded(uint64(c.Len()))
	}
}

func (t *eventTable) nameConfig(config uint64, name string) {
	if t.configNames == nil {
		t.configNames = map[uint64]string{}
	}
	t.configNames[config] = name
}

// find returns the event that has an id. Records that perf makes up have the id 0.
func (t *eventTable) find(id uint64) *event {
	if index, ok := t.byID.Find(id, 0); ok {
		return t.list[index]
	}
	if len(t.list) == 1 || len(t.list) > 0 && id == 0 {
		return t.list[0]
	}
	return nil
}

func (t *eventTable) useRegisters() bool {
	return slices.ContainsFunc(t.list, func(e *event) bool { return e.fields&fieldUserRegs != 0 })
}

// Kinds of event.
const (
	hardwareEvent   = 0
	softwareEvent   = 1
	tracepointEvent = 2
	firstOwnKind    = 6 // the kernel numbers other units, such as AMD's IBS, from here
)

// Software events.
const (
	taskClock       = 1
	contextSwitches = 3
	bpfOutput       = 10
)

// isPrecise reports whether the processor notes a sample's address itself, some time before the kernel walks the stack.
func (e *event) isPrecise() bool { return e.flags&flagPrecise != 0 || e.kind >= firstOwnKind }

func (e *event) isMonotonic() bool { return e.flags&flagUseClock != 0 && e.clock == clockMonotonic }

// isOffCPU reports whether this is the event of perf record --off-cpu, whose period is the length of a wait.
func (e *event) isOffCPU() bool {
	return e.kind == softwareEvent && e.config == bpfOutput && e.name == "offcpu-time"
}

var genericNames = map[uint32][]string{
	hardwareEvent: {
		"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses", "bus-cycles",
		"stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
	},
	softwareEvent: {
		"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults", "major-faults",
		"alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches",
	},
}

func (t *eventTable) describe(e *event) model.Event {
	described := model.Event{Name: e.name, Unit: "count"}
	if e.kind == softwareEvent && e.config <= taskClock && (e.fields&fieldPeriod != 0 || e.flags&flagFrequency == 0) || e.isOffCPU() {
		described.Unit = "nanoseconds"
	}
	switch names := genericNames[e.kind]; {
	case e.name != "":
	case e.config < uint64(len(names)):
		described.Name = names[e.config]
	case e.kind == tracepointEvent && t.configNames[e.config] != "":
		described.Name = t.configNames[e.config]
	case e.tracepoint != nil && e.tracepoint.name != "":
		described.Name = e.tracepoint.name
	default:
		described.Name = fmt.Sprintf("event-%d-%#x", e.kind, e.config)
	}
	return described
}

// sampledEvents returns the events that have samples, or else the first, each under a name of its own,
// and every event's index among them.
func (t *eventTable) sampledEvents() (events []model.Event, indexes []uint16) {
	indexes = make([]uint16, len(t.list))
	uses := map[string]int{}
	for i, e := range t.list {
		if !e.sampled {
			continue
		}
		described := t.describe(e)
		if uses[described.Name]++; uses[described.Name] > 1 {
			described.Name += fmt.Sprint(" #", uses[described.Name])
		}
		indexes[i] = uint16(len(events))
		events = append(events, described)
	}
	if events == nil {
		events = append(events, t.describe(t.list[0]))
	}
	return events, indexes
}
