package trace

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// maxMessage is the kernel's own limit on a line of its log.
const maxMessage = 1024

// kernelLog is the state of reading a kernel's messages.
type kernelLog struct {
	boots  boots
	report report // what was said since the last stack

	open      *stack
	inTrace   bool   // the open stack has reached its call trace; until then it holds registers
	inTask    bool   // and <TASK> promises a </TASK>, so other messages do not end it
	lead      string // what came before the trace's heading: a prefix that is not known here
	lastFrame int    // the index of the last line that held a frame or a stack's name
	callers   int    // how many of the open stack's frames are not registers
	lastPC    frame
}

func newKernelLog() kernelLog {
	return kernelLog{boots: boots{all: []boot{{firstLine: 1}}}, report: noReport}
}

// kernelStackLine reads a line that is part of a kernel stack, and reports whether it was.
func (p *parser) kernelStackLine(i int) bool {
	log, message := &p.log, p.lines[i].message
	if len(message) > maxMessage {
		return false
	}
	if lead, ok := cutTraceHeading(message); ok {
		if log.inTrace {
			p.closeKernelStack()
		}
		p.openKernelStack(i)
		log.open.shape, log.inTrace, log.lead = headed, true, lead
		return true
	}
	if log.lead != "" && log.open != nil {
		message = cutSimilar(message, log.lead)
	}
	if isStackName(message) {
		log.lastFrame, log.inTask = i, log.inTask || message == "<TASK>" && log.open != nil
		if message == "</TASK>" {
			p.closeKernelStack()
		}
		return true
	}

	f, before, after, named := kernelFrame(message)
	if !named {
		var ok bool
		if f, before, ok = rawKernelFrame(message); !ok {
			return false
		}
	}
	f.line = i + 1
	switch r, user := registerNamed(before); {
	case r != noRegister:
		if user {
			f.flags &^= model.InKernel
		}
		p.addRegister(f, r)
	case before == "" && (named || log.inTrace && p.message(i-1) != "" || f.flags&model.Inexact != 0 || strings.HasPrefix(message, "[<")):
		p.addCaller(f, after)
	default:
		return false
	}
	log.lastFrame, log.boots.lastStackLine = i, f.line
	return true
}

func cutTraceHeading(message string) (lead string, ok bool) {
	if !strings.HasSuffix(message, "race:") {
		return "", false
	}
	if lead, ok = strings.CutSuffix(message, "Call Trace:"); !ok {
		lead, ok = strings.CutSuffix(message, "Call trace:")
	}
	return strings.TrimSpace(lead), ok
}

// cutSimilar removes a prefix that differs from lead only in its numbers and spaces.
func cutSimilar(message, lead string) string {
	rest := message
	for lead = lead[span(lead, " "):]; lead != ""; lead = lead[1+span(lead[1:], " "):] {
		if rest = rest[span(rest, " "):]; rest == "" || rest[0] != lead[0] {
			return message
		}
		rest = rest[1:]
	}
	if field, after := textfile.Field(rest); span(field, "") == len(field) {
		return after
	}
	return rest
}

func (p *parser) addRegister(f frame, r register) {
	log := &p.log
	switch {
	case r == linkRegister:
		f.flags |= model.Return
	case log.inTrace && (log.inTask || log.lastFrame == f.line-2):
		// x86 prints the registers of interrupted code in the middle of a trace.
	case log.open != nil && !log.inTrace && log.report != noReport && samePlace(f, log.lastPC):
		p.splitRegisters() // old kernels print it once before they say who was running, and once after
	default:
		p.closeKernelStack()
		p.openKernelStack(f.line - 1)
		if samePlace(f, log.lastPC) && log.report == noReport {
			log.open.weight, log.open.thread.Title = 0, "Registers, repeated"
		}
		log.lastPC = f
	}
	p.openKernelStack(f.line - 1)
	log.open.shape = headed
	log.open.frames = append(log.open.frames, f)
}

func samePlace(a, b frame) bool {
	return a.name == b.name && a.offset == b.offset && (a.name != "" || a.address == b.address)
}

func (p *parser) addCaller(f frame, after string) {
	log := &p.log
	if f.name == "" && f.address == ^uint64(0) {
		return // the end mark in /proc/PID/stack
	}
	p.openKernelStack(f.line - 1)
	s := log.open
	// arm64 prints pc and lr, and then a trace that starts with pc again. x86 has it further down, with a "?".
	repeatsPC := samePlace(f, log.lastPC) && (f.flags&model.Inexact != 0 || log.callers == 0 && len(s.frames) > 0)
	if log.callers == 0 && (repeatsPC && f.flags&model.Inexact == 0 || len(s.frames) > 1) {
		p.splitRegisters()
	}
	log.inTrace = true
	interrupted := after == "(P)" || after == "(PK)"
	if last := len(s.frames) - 1; last >= 0 && strings.HasPrefix(s.frames[last].name, "el1") { // x86 prints such a frame as RIP
		interrupted = interrupted || printed.Interrupts(s.frames[last].name)
	}
	if !repeatsPC && !interrupted && (f.offset > 0 || f.name == "") {
		f.flags |= model.Return
	}
	s.frames = append(s.frames, f)
	log.callers++
}

// splitRegisters makes a weightless stack of the registers so far, since the trace that follows is whole without them.
func (p *parser) splitRegisters() {
	registers := *p.log.open
	p.describe(&registers)
	registers.weight = 0
	registers.thread.Title = strings.TrimSuffix("Registers of "+registers.thread.Title, " of ")
	p.found = append(p.found, &registers)
	p.log.open.frames = nil
}

func (p *parser) openKernelStack(i int) {
	if p.log.open == nil {
		p.log.boots.noteReport()
		p.log.open = newStack("")
		if _, isHeading := cutTraceHeading(p.message(i)); !isHeading && p.log.report == noReport {
			p.log.open.thread.Title = p.titleAbove(i)
		}
	}
}

func (p *parser) closeKernelStack() {
	log := &p.log
	if log.open == nil {
		return
	}
	if len(log.open.frames) > 0 {
		p.describe(log.open)
		p.found = append(p.found, log.open)
	}
	log.open, log.inTrace, log.inTask, log.lead, log.callers, log.report = nil, false, false, "", 0, noReport
}

// continuesTrace reports whether a message is one that the kernel or its scripts put between the frames of a trace.
func continuesTrace(message string) bool {
	name, _, ok := strings.Cut(message, ":")
	isRegister := ok && len(name) <= len("ORIG_RAX") && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_ ") == ""
	return isRegister && name != "CPU" && name != "BUG" && name != "INFO" && name != "WARNING" ||
		name == "Code" || strings.HasSuffix(message, "[inline]")
}
