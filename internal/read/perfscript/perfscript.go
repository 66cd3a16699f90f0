// Package perfscript reads the text that `perf script` prints.
package perfscript

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// Explains returns how many lines at the start of a file are the output of `perf script`, or 0 if it has no samples with frames.
func Explains(head []byte) int {
	if !textfile.IsText(head) {
		return 0
	}
	var explained, other, whole int
	inSample, timed, margin := false, false, printed.LearnMargin(head)
	for line := range textfile.NewReader(context.Background(), bytes.NewReader(head), task.Step{}).Lines {
		text := margin.Cut(line.Body)
		if len(text) == 0 || text[0] == '#' {
			continue
		}
		h, isHeader := parseHeader(text)
		if isHeader {
			inSample, timed, text = true, h.timed, h.rest
		}
		f, isFrame := parseFrame(string(text))
		switch {
		case isFrame && inSample && (isModule(f.module) || timed && f.address > math.MaxUint16 && f.call.Symbol != ""):
			explained, whole = explained+1, whole+1
		case isHeader || inSample && isFrame && f.address > math.MaxUint16:
			explained++
		default:
			other++
		}
	}
	if whole == 0 || other > 4*whole {
		return 0
	}
	return explained
}

// isModule tells what perf puts in a frame's parentheses from a remark in a log.
func isModule(text string) bool { return strings.HasPrefix(text, "/") || strings.HasPrefix(text, "[") }

type reader struct {
	*model.Builder
	events      map[string]uint32
	names       []string // of the events
	hasPeriods  bool
	relative    bool // user addresses in call chains are offsets in their files
	lowAbsolute bool // but some real addresses are as low as those

	// Most lines repeat, so each distinct one is parsed once, and so is each run of them that makes one location.
	lineIDs   map[string]uint32
	frames    []frame
	groups    intern.Lists[uint32]
	groupIDs  []model.LocationID
	group     []uint32
	key       []byte
	locations []model.LocationID

	intake     printed.Intake
	hasModules bool // frames end with their modules, so one without has lost its end
	blanks     int  // since the last line that was not blank
	line       int
	open       bool
	sample     model.Sample
	stack      []uint32 // indexes in frames
	ownFrame   []byte   // the header's, for a sample without a call chain
	positioned bool     // the last frame has had its position
}

// Read reads the output of `perf script`.
func Read(ctx context.Context, in read.Input) (*model.Recording, error) {
	r := &reader{Builder: model.NewBuilder("perf script", model.Sampled), events: map[string]uint32{}, lineIDs: map[string]uint32{}}
	r.Timed = true
	margin, err := printed.ReadMargin(in.Data)
	if err != nil {
		return nil, err
	}
	lines := textfile.NewReader(ctx, in.Data, task.Step{Action: finding.Reading, File: in.Name})
	for line := range lines.Lines {
		r.line = line.Number
		if r.readLine(margin.Cut(line.Body)); len(r.names) > math.MaxUint16 {
			return nil, fmt.Errorf("it has more than %d events", math.MaxUint16)
		}
		if err := r.intake.Err(r.Samples.Len()); err != nil {
			return nil, err
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	endsEarly := lines.Unterminated() && r.lacksCallers()
	if r.endSample(); endsEarly || r.intake.Last == r.line {
		r.Warnings.Add(finding.Finding{Kind: finding.TextCut, File: in.Name})
	}
	if r.intake.First < r.line {
		r.intake.Warn(&r.Warnings, finding.BrokenStackLines, in.Name)
	}
	if r.Samples.Len() == 0 {
		return nil, errors.New("it holds no samples")
	}
	for _, name := range r.names {
		event := model.Event{Name: name, Unit: "count"}
		if r.hasPeriods && (strings.HasPrefix(name, "cpu-clock") || strings.HasPrefix(name, "task-clock")) {
			event.Unit = "nanoseconds"
		}
		r.Events = append(r.Events, event)
	}
	r.DefaultEvent = int(r.Samples.At(0).Event)
	r.placeUserFrames()
	return r.Recording, nil
}

// readLine lets only a sample's first line end the sample before, since blank rows get added and lost.
func (r *reader) readLine(line []byte) {
	if len(line) == 0 {
		r.blanks++
		return
	}
	if id, known := r.lineIDs[string(line)]; known && r.open {
		r.push(id)
	} else if line[0] == '#' && (!r.open || r.blanks > 0) {
		r.readFact(string(line))
	} else if h, ok := parseHeader(line); ok && (h.timed || !r.open || len(r.stack) == 0 || r.blanks > 0) {
		r.startSample(h)
	} else if r.open && !r.addFrame(line) && !r.addPosition(line) {
		r.intake.Skip(r.line)
	}
	r.blanks = 0
}

func (r *reader) push(id uint32) {
	if r.stack, r.positioned = append(r.stack, id), false; len(r.stack) > maxDepth {
		r.intake.Keep(printed.FrameSize)
	}
}

// maxDepth is far above what perf records. Frames beyond it count against the memory at once, before their sample ends.
const maxDepth = 1 << 12

// lacksCallers reports whether the open call chain stops at a frame that has always had a caller before.
func (r *reader) lacksCallers() bool {
	if !r.open || r.blanks > 1 {
		return false
	}
	if len(r.stack) == 0 {
		return len(r.ownFrame) == 0 && r.Samples.Len() > 0 && len(r.locations) > 1
	}
	last := &r.frames[r.stack[len(r.stack)-1]]
	return !last.wasRoot && last.wasCalled
}

// readFact reads a line of `perf script --header`.
func (r *reader) readFact(line string) {
	key, value, _ := strings.Cut(line, " : ")
	switch key {
	case "# hostname":
		r.Facts.Host = value
	case "# os release":
		r.Facts.KernelRelease = value
	case "# perf version":
		r.Facts.Recorder = "perf " + value
	case "# arch":
		r.Facts.Arch = value
	case "# cpudesc":
		r.Facts.Processor = value
	case "# cmdline":
		r.Facts.CommandLine = value
	}
}

func (r *reader) startSample(h header) {
	r.endSample()
	if bytes.HasPrefix(h.event, []byte("PERF_RECORD_")) || bytes.HasPrefix(h.rest, []byte("PERF_RECORD_")) {
		return // from --show-mmap-events and the like
	}
	if h.event == nil {
		h.event = []byte("samples")
	}
	event, known := r.events[string(h.event)]
	if !known {
		event = intern.Value(r.events, &r.names, string(h.event))
	}
	r.open, r.Timed, r.hasPeriods = true, r.Timed && h.timed, r.hasPeriods || h.period != 1
	r.ownFrame = append(r.ownFrame[:0], h.rest...)
	threads := len(r.Threads)
	thread := r.AddThread(model.Thread{PID: h.pid, TID: h.tid, Comm: string(h.comm), Idle: h.tid == 0})
	r.intake.Keep((len(r.Threads) - threads) * 2 * printed.NameSize)
	r.sample = model.Sample{Time: h.time, Weight: h.period, Thread: thread, Event: uint16(event), CPU: h.cpu}
}

func (r *reader) addFrame(line []byte) bool {
	id, known := r.lineIDs[string(line)]
	if !known {
		text := string(line)
		f, ok := parseFrame(text)
		if !ok {
			return false
		}
		if hasModule := strings.HasSuffix(text, ")") && f.hasGroup; r.hasModules && !hasModule {
			// The line was wrapped or cut, perhaps within the name. Without one it is the rest of another line.
			if r.intake.Skip(r.line); f.call.Symbol == "" || f.address <= math.MaxUint8 {
				return true
			}
			f = f.withoutEnd()
		} else {
			r.hasModules, r.lineIDs[text] = r.hasModules || isModule(f.module), uint32(len(r.frames))
		}
		id, r.frames = uint32(len(r.frames)), append(r.frames, f)
		r.intake.Keep(len(text) + printed.NameSize)
	}
	r.push(id)
	return true
}

// addOwnFrame adds the frame on a sample's first line, unless that has a tracepoint's fields. Its address is never an offset.
func (r *reader) addOwnFrame() bool {
	if first, _ := textfile.Field(r.ownFrame); len(first) < 4 || !r.addFrame(r.ownFrame) {
		return false
	}
	r.lowAbsolute = r.lowAbsolute || r.frames[r.stack[0]].address < 1<<32
	return true
}

// addPosition replaces the last frame with one that has the position on this line, and reports whether the line is one.
// Where perf has no position, it prints "??:0" or the module and an offset.
func (r *reader) addPosition(line []byte) bool {
	if len(r.stack) == 0 && !r.addOwnFrame() {
		return len(r.ownFrame) > 0 && !r.hasModules // a tracepoint's fields may run over lines
	}
	isPosition := bytes.IndexByte(line, ':') > 0 && line[0] != '(' || bytes.HasSuffix(line, []byte("]")) || bytes.HasSuffix(line, []byte("(inlined)"))
	if r.positioned || !isPosition {
		return false
	}
	last := &r.stack[len(r.stack)-1]
	r.key = append(binary.LittleEndian.AppendUint32(append(r.key[:0], '\n'), *last), line...) // no line starts like that
	id, known := r.lineIDs[string(r.key)]
	if !known {
		f := r.frames[*last]
		f.addPosition(string(line))
		id, r.frames = uint32(len(r.frames)), append(r.frames, f)
		r.lineIDs[string(r.key)] = id
		r.intake.Keep(len(r.key) + printed.NameSize)
	}
	*last, r.positioned = id, true
	return true
}

func (r *reader) endSample() {
	if !r.open {
		return
	}
	if len(r.stack) == 0 {
		r.addOwnFrame()
	}
	r.locations = r.locations[:0]
	wasKernel := false
	for first, i := 0, 0; i < len(r.stack); i++ {
		f := &r.frames[r.stack[i]]
		f.wasRoot, f.wasCalled = f.wasRoot || i+1 == len(r.stack), f.wasCalled || i+1 < len(r.stack)
		if f.inlined && i+1 < len(r.stack) && r.frames[r.stack[i+1]].address == f.address {
			continue
		}
		var flags model.Flags
		if f.kernel {
			flags = model.InKernel
		}
		if first > 0 && f.kernel == wasKernel && !r.frames[r.stack[first-1]].interrupts {
			flags |= model.Return
		}
		r.locations = append(r.locations, r.locate(r.stack[first:i+1], flags))
		first, wasKernel = i+1, f.kernel
	}
	r.sample.Stack = r.intake.Intern(&r.Stacks, r.locations)
	r.Samples.Append(r.sample)
	r.open, r.stack = false, r.stack[:0]
}

func (r *reader) locate(ids []uint32, flags model.Flags) model.LocationID {
	r.group = append(append(r.group[:0], uint32(flags)), ids...)
	group := r.groups.Intern(r.group)
	if int(group) == len(r.groupIDs) {
		frames := make([]frame, len(ids))
		for i, id := range ids {
			frames[i] = r.frames[id]
		}
		r.groupIDs = append(r.groupIDs, r.addLocation(frames, flags))
	}
	return r.groupIDs[group]
}
