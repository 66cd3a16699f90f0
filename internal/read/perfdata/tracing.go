package perfdata

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
)

// A tracepoint is what the file's copy of /sys/kernel/tracing/events/…/format says.
type tracepoint struct {
	*model.Tracepoint
	name   string          // "sched:sched_switch"
	flags  *model.Field    // common_flags, which says whether an interrupt was running
	common int             // the size of the fields that all tracepoints start with
	states map[byte]uint64 // for sched_switch: the bit of each letter that it prints for a state
}

const (
	maxTracingData = 64 << 20
	maxFields      = 256
)

// readTracingData reads the formats of the recorded tracepoints. Those beyond any damage stay unknown.
func (t *eventTable) readTracingData(data []byte) {
	c := cursor.New("tracing data", data, t.order)
	if string(c.Bytes(10)) != "\x17\x08\x44tracing" {
		return
	}
	c.CBytes() // the version
	c.Skip(6)  // the byte order, and the sizes of a long and of a page
	for range 2 {
		c.CBytes()
		c.Skip(c.U64()) // the layouts of ftrace's own buffers
	}
	if t.tracepoints == nil {
		t.tracepoints = map[uint64]*tracepoint{}
	}
	readSystem := func(system string) {
		for range c.Count(uint64(c.U32()), 8) {
			if id, format, ok := parseFormat(system, string(c.Bytes(c.U64())), t.order); ok {
				t.tracepoints[id] = format
			}
		}
	}
	readSystem("ftrace")
	for range c.Count(uint64(c.U32()), 5) {
		readSystem(c.CString())
	}
	for _, e := range t.list {
		t.findTracepoint(e)
	}
}

func (t *eventTable) findTracepoint(e *event) {
	if e.kind == tracepointEvent {
		e.tracepoint = t.tracepoints[e.config]
	}
}

var (
	fieldLine = regexp.MustCompile(`^field(?: special)?:\s*(.*?)(\w+)(\[.*\])?;\s*offset:(\d{1,5});\s*size:(\d{1,5});(?:\s*signed:(\d))?`)
	stateFlag = regexp.MustCompile(`\{ *(0x[0-9a-fA-F]+|\d+) *, *"(\w)" *\}`)
)

func parseFormat(system, text string, order cursor.Order) (id uint64, t *tracepoint, ok bool) {
	t = &tracepoint{Tracepoint: &model.Tracepoint{BigEndian: order == cursor.Big}}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch key, value, _ := strings.Cut(line, ": "); key {
		case "name":
			t.name = system + ":" + value
		case "ID":
			number, err := strconv.ParseUint(value, 10, 64)
			id, ok = number, err == nil
		case "print fmt":
			if t.name == "sched:sched_switch" {
				t.states = parseStates(value)
			}
		default:
			if parts := fieldLine.FindStringSubmatch(line); parts != nil && len(t.Fields) < maxFields {
				t.addField(parseField(parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]))
			}
		}
	}
	return id, t, ok
}

func (t *tracepoint) addField(f model.Field) {
	switch {
	case len(t.Fields) == 0 && strings.HasPrefix(f.Name, "common_"):
		if t.common = max(t.common, f.Offset+f.Size); f.Name == "common_flags" {
			t.flags = &f
		}
	case t.Field(f.Name) == nil:
		t.Fields, t.common = append(t.Fields, f), min(t.common, f.Offset)
	}
}

func parseField(typeName, name, dimension, offset, size, signed string) model.Field {
	f := model.Field{Name: name, Signed: signed == "1"}
	f.Offset, _ = strconv.Atoi(offset) // the pattern lets only short numbers through
	f.Size, _ = strconv.Atoi(size)
	switch {
	case strings.HasPrefix(typeName, "__data_loc"):
		f.Place = model.Dynamic
	case strings.HasPrefix(typeName, "__rel_loc"):
		f.Place = model.Relative
	case f.Size == 0:
		f.Place = model.ToTheEnd
	case dimension == "" && isWidth(f.Size):
		if f.Width = f.Size; strings.Contains(typeName, "*") {
			f.Type = model.PointerField
		}
		return f
	}
	words := strings.FieldsFunc(typeName, func(c rune) bool { return c == ' ' || c == '[' || c == ']' })
	element := ""
	if len(words) > 0 {
		element = words[len(words)-1]
	}
	f.Type, f.Width = model.ListField, max(elementWidths[strings.TrimPrefix(element, "__")], 1)
	if count, _ := strconv.Atoi(strings.Trim(dimension, "[]")); count > 0 && f.Size%count == 0 && isWidth(f.Size/count) {
		f.Width = f.Size / count
	}
	if element == "char" && !strings.Contains(typeName, "unsigned") {
		f.Type = model.TextField
	}
	return f
}

func isWidth(size int) bool { return size == 1 || size == 2 || size == 4 || size == 8 }

// elementWidths serves where an array's length is not a plain number. Elements of other types are given as bytes.
var elementWidths = map[string]int{"u16": 2, "s16": 2, "short": 2, "u32": 4, "s32": 4, "int": 4, "u64": 8, "s64": 8}

// parseStates finds the bits of a task's state in the table by which the kernel prints it. They changed in Linux 4.14.
func parseStates(printFormat string) map[byte]uint64 {
	states := map[byte]uint64{}
	for _, flag := range stateFlag.FindAllStringSubmatch(printFormat, 64) {
		states[flag[2][0]], _ = strconv.ParseUint(flag[1], 0, 64)
	}
	if len(states) == 0 {
		return map[byte]uint64{'S': 1, 'D': 2, 'T': 4, 't': 8, 'X': 0x10, 'Z': 0x20, 'P': 0x40, 'I': 0x80}
	}
	return states
}

// waitKind returns why a task left its processor, or NotWaiting if it has ended.
func (t *tracepoint) waitKind(state uint64) model.WaitKind {
	has := func(letters string) bool {
		return strings.ContainsFunc(letters, func(letter rune) bool { return state&t.states[byte(letter)] != 0 })
	}
	switch {
	case has("XZx"):
		return model.NotWaiting
	case has("D") && !has("N"): // with N, it is a kernel thread that has nothing to do
		return model.WaitingForIO
	case has("SDTtPI"):
		return model.Sleeping
	}
	return model.WaitingForCPU
}
