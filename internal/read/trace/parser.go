package trace

import (
	"context"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A frame is what one line says about one address. Any part may be missing.
type frame struct {
	line    int // from 1
	address uint64
	flags   model.Flags

	name         string
	offset, size uint64
	hasOffset    bool
	file         string
	fileLine     int

	module, buildID string
	moduleOffset    uint64
	offsetKind      offsetKind
}

// offsetKind is what a frame's moduleOffset counts from.
type offsetKind uint8

const (
	noOffset      offsetKind = iota
	fromLoadBias             // so it is a virtual address of the module's own
	fromFileStart            // so it is an offset in the module's file
)

func (f frame) inKernel() bool   { return f.flags&model.InKernel != 0 }
func (f frame) hasAddress() bool { return f.flags&model.NoAddress == 0 }

// A stack is frames, leaf first, and what the text says about them.
type stack struct {
	frames []frame
	thread model.Thread
	cpu    int16
	event  string // the name of a bpftrace map
	weight int64
	end    model.End
	shape  shape
}

// shape is how much the text around some frames vouches for them.
type shape uint8

const (
	bare    shape = iota // only the frames themselves
	headed               // a tool's heading or footer marks them as a stack
	listed               // separate addresses, not a stack
	mention              // one frame inside a sentence
)

func newStack(title string) *stack {
	return &stack{thread: model.Thread{PID: model.Unknown, TID: model.Unknown, Title: title}, cpu: model.Unknown, weight: 1}
}

// A parser holds a text and what its earlier lines said.
type parser struct {
	lines []line
	found []*stack
	log   kernelLog

	crash    string // a sanitizer's verdict
	pid      int32  // of the process that a sanitizer reports on
	bpftrace bool   // its banner was seen
}

func newParser() *parser {
	return &parser{pid: model.Unknown, log: newKernelLog()}
}

// A family reads what starts at a line, and returns the index of the line after that. It returns 0 if the line is not its own.
type family func(p *parser, i int) (next int)

// families is in the order of trial: those that have a heading or a footer come before those that have only frames.
var families = []family{
	(*parser).bpftraceEntry, (*parser).bccEntry, (*parser).sanitizerStack, (*parser).glibcStack, (*parser).tracerStack,
}

// parse visits each stack in the order of the text.
func (p *parser) parse(ctx context.Context, visit func(*stack) error) error {
	flush := func() error {
		for _, s := range p.found {
			if err := visit(s); err != nil {
				return err
			}
		}
		p.found = p.found[:0]
		return nil
	}
	for i, checked := 0, 0; i < len(p.lines); {
		i = p.step(i)
		if err := flush(); err != nil {
			return err
		}
		if i-checked >= 4096 {
			if err := task.Report(ctx, task.Step{Action: finding.FindingStacks}, int64(i), int64(len(p.lines))); err != nil {
				return err
			}
			checked = i
		}
	}
	p.closeKernelStack()
	return flush()
}

func (p *parser) step(i int) (next int) {
	if p.lines[i].message == "" {
		return i + 1
	}
	p.log.boots.noteTime(i+1, p.lines[i].uptime)
	if p.kernelStackLine(i) {
		return i + 1
	}
	for _, read := range families {
		if next := read(p, i); next > 0 {
			return next
		}
	}
	p.noteTool(p.lines[i].message)
	p.kernelMessage(i)
	return i + 1
}

// add takes a stack that is not part of a kernel log.
func (p *parser) add(s *stack) {
	p.closeKernelStack()
	p.found = append(p.found, s)
}

// message returns a line's message, or "" outside the text.
func (p *parser) message(i int) string {
	if i < 0 || i >= len(p.lines) {
		return ""
	}
	return p.lines[i].message
}

// run reads frames for as long as each line is one, and returns the index of the first line that is not.
func (p *parser) run(i int, parse func(string) (frame, bool)) (frames []frame, next int) {
	for ; i < len(p.lines); i++ {
		f, ok := parse(p.lines[i].message)
		if !ok {
			break
		}
		f.line = i + 1
		frames = append(frames, f)
	}
	return frames, i
}

// titleAbove returns the line above a stack, unless it holds another stack's frame.
func (p *parser) titleAbove(i int) string {
	above := p.message(i - 1)
	if _, isFrame := tracerFrame(above); isFrame || strings.Contains(above, "+0x") || strings.HasPrefix(above, "#") {
		return ""
	}
	return shorten(strings.TrimSuffix(above, ":"))
}

func shorten(title string) string {
	const longest = 160
	if len(title) > longest {
		return strings.ToValidUTF8(title[:longest], "") + "…"
	}
	return title
}
