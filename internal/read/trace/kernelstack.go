package trace

import (
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
)

// maxMessage is the kernel's own limit on a line of its log.
const maxMessage = 1024

// kernelLog is the state of reading a kernel's messages. Its stacks are gathered apart from others,
// because they start in the registers and go on across whatever else the kernel prints.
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
	mapping   grammar.Frame // the one in which a process faulted, which arm64 prints above that process's registers
}

func newKernelLog() kernelLog {
	return kernelLog{boots: boots{all: []boot{{firstLine: 1}}}, report: noReport}
}

// isKernels reports whether a frame is spelled as only a kernel does. SystemTap prints sizes too, but behind an address with 0x.
func isKernels(f *frame) bool {
	return f.Has(grammar.Angled) || f.Size != 0 && (!f.hasAddress() || f.Has(grammar.BareHex))
}

// kernelStackLine reads a line that is part of a kernel stack.
func (p *parser) kernelStackLine(i int) int {
	log, message := &p.log, p.lines[i].message
	if len(message) > maxMessage {
		return 0
	}
	if lead, ok := p.cutTraceHeading(i); ok {
		if log.inTrace {
			p.closeKernelStack()
		}
		p.openKernelStack(i)
		log.open.headed, log.inTrace, log.lead, log.lastFrame = true, true, lead, i
		p.tell(i)
		return i + 1
	}
	if grammar.IsStackName(message) {
		log.lastFrame, log.inTask = i, log.inTask || message == "<TASK>" && log.open != nil
		if message == "</TASK>" {
			p.closeKernelStack()
		}
		p.tell(i)
		return i + 1
	}
	own, ok := p.parseLine(i)
	if !ok && !own.cut || own.Has(grammar.Noisy) || !log.inTrace && !own.Located() && !own.cut && !own.Has(grammar.Inlined) {
		return 0
	}
	register := registerNamed(own.Lead)
	switch inReport := log.open != nil || log.report != noReport; {
	case register != noRegister && (isKernels(own) || own.Has(grammar.UserMode) || own.Has(grammar.Inlined) ||
		own.OnlyAddress() && (inReport || isKernelAddress(own) && !own.Has(grammar.BareHex))):
	case isKernels(own) && !own.Has(grammar.HashIndex) && (own.Lead == "" || own.Has(grammar.WordFrom) || p.sharesLead(own)):
	case log.inTrace && p.continuesWith(own):
	default:
		return 0
	}
	f, next, _ := p.frameAt(i)
	if f.cut {
		p.noteDamage(i)
	}
	if m := &log.mapping; f.OnlyAddress() && f.Address-m.Base < m.End-m.Base {
		f.Module, f.Base, f.End, f.Shape = m.Module, m.Base, m.End, f.Shape|grammar.HasExtent
	}
	if f.asKernels(); register != noRegister {
		p.addRegister(f, register)
	} else {
		p.addCaller(f)
	}
	log.lastFrame, log.boots.lastStackLine = next-1, int(f.line)
	return next
}

// sharesLead reports whether what stands before a kernel's frame is a log's prefix, since it stands before its neighbour too.
func (p *parser) sharesLead(f *frame) bool {
	if strings.Contains(f.Before, " at") { // lockdep's lists of where things happened
		return false
	}
	lead := f.Lead
	return slices.ContainsFunc([]int{f.at - 1, f.at + 1}, func(i int) bool {
		if !strings.Contains(p.message(i), "/0x") {
			return false
		}
		other, ok := p.parseLine(i)
		return ok && isKernels(other) && !other.Has(grammar.Noisy) && similar(other.Lead, lead)
	})
}

// continuesWith reports whether a frame that has no size belongs to the call trace above it:
// an address that the kernel could not name, a frame that a script has decoded, or the start of one that was chopped.
func (p *parser) continuesWith(f *frame) bool {
	switch {
	case f.Lead != "" || f.Has(grammar.HasIndex) || p.message(f.at-1) == "":
		return false
	case f.cut:
		return p.lines[f.at].indent > 0 && !strings.Contains(p.message(f.at), ":")
	case f.hasAddress():
		return !f.Has(grammar.BareHex) && f.Name == "" && f.Module == ""
	}
	return f.Name != "" && f.Line != 0
}

// cutTraceHeading recognises the kernel's "Call Trace:", and returns what stands before it.
func (p *parser) cutTraceHeading(i int) (lead string, ok bool) {
	message := p.message(i)
	if !strings.HasSuffix(message, "race:") {
		return "", false
	}
	if lead, ok = strings.CutSuffix(message, "Call Trace:"); !ok {
		lead, ok = strings.CutSuffix(message, "Call trace:")
	}
	if ok && p.log.open == nil && p.log.report == noReport && i+1 < len(p.lines) { // programs use these words too
		f, isFrame := p.parseLine(i + 1)
		ok = !isFrame || isKernels(f) || !f.Located() || isKernelAddress(f)
	}
	return strings.TrimSpace(lead), ok
}

// asKernels settles the parts of a frame that a kernel printed.
func (f *frame) asKernels() {
	if f.Has(grammar.Doubtful) {
		f.flags |= model.Inexact
	}
	if f.Name != "" && !isKernelAddress(f) { // kernels from 4.15 print zero or a hash there
		f.Address, f.Shape = 0, f.Shape&^grammar.HasAddress
	}
	if !f.hasAddress() || isKernelAddress(f) && !f.Has(grammar.UserMode) {
		f.flags |= model.InKernel
	}
	if f.Module == "" && isBPFCode(f.Name) {
		f.Module = "bpf"
	}
}

// isKernelAddress is for addresses in a kernel's own messages, which may come from a 32-bit machine.
func isKernelAddress(f *frame) bool {
	return f.Address>>63 != 0 && (f.Name == "" || f.Address>>48 == 0xffff || f.Address>>56 == 0xc0) || f.Address>>31 == 1 && !f.Has(grammar.Padded)
}

// isBPFCode recognises programs and trampolines, which the kernel prints without a module although no vmlinux has them.
func isBPFCode(name string) bool {
	const tagLength = 16
	if tag, ok := strings.CutPrefix(name, "bpf_prog_"); ok {
		tag, _, _ = strings.Cut(tag, "_")
		return len(tag) == tagLength && grammar.IsBuildID(tag)
	}
	key, ok := strings.CutPrefix(name, "bpf_trampoline_")
	return ok && key != "" && isCount(key[:1]) || name == "bpf_dispatcher_xdp"
}

// A register is the role of a frame that is printed apart from its stack.
type register uint8

const (
	noRegister register = iota
	programCounter
	linkRegister
)

// registerNamed tells which register the text before a frame names.
func registerNamed(lead string) register {
	name, rest := textfile.Field(lead)
	if name == "Krnl" && strings.HasPrefix(rest, "PSW") || name == "[exception" && rest == "RIP:" {
		return programCounter
	}
	if rest != "" && rest != "is" && rest != ":" {
		return noRegister
	}
	switch strings.TrimSuffix(name, ":") {
	case "RIP", "EIP", "IP", "NIP", "PC", "pc", "epc", "ERA":
		return programCounter
	case "LR", "lr", "ra":
		return linkRegister
	}
	return noRegister
}

func (p *parser) addRegister(f frame, r register) {
	log := &p.log
	switch {
	case r == linkRegister:
		f.flags |= model.Return
	case log.inTrace && (log.inTask || log.lastFrame == f.at-1):
		// x86 prints the registers of interrupted code in the middle of a trace.
	case log.open != nil && len(log.open.frames) > 0 && log.open.frames[len(log.open.frames)-1].Has(grammar.Inlined):
		log.lastPC = f
	case log.open != nil && !log.inTrace && log.report != noReport && samePlace(&f, &log.lastPC):
		p.splitRegisters() // old kernels print it once before they say who was running, and once after
	default:
		p.closeKernelStack()
		p.openKernelStack(f.at)
		if samePlace(&f, &log.lastPC) && log.report == noReport {
			log.open.weight, log.open.thread.Title = 0, "Registers, repeated"
		}
		log.lastPC = f
	}
	p.openKernelStack(f.at)
	log.open.headed = true
	log.open.frames = append(log.open.frames, f)
}

func samePlace(a, b *frame) bool {
	return a.Name == b.Name && a.Offset == b.Offset && (a.Name != "" || a.Address == b.Address)
}

func (p *parser) addCaller(f frame) {
	log := &p.log
	if f.Name == "" && (f.Address == ^uint64(0) || f.Address == 1<<32-1) {
		return // the end mark in /proc/PID/stack
	}
	p.openKernelStack(f.at)
	s := log.open
	// arm64 prints pc and lr, and then a trace that starts with pc again. x86 has it further down, with a "?".
	isGuess := f.flags&model.Inexact != 0
	repeatsPC := samePlace(&f, &log.lastPC) && (isGuess || log.callers == 0 && len(s.frames) > 0)
	if log.callers == 0 && repeatsPC && !isGuess {
		p.splitRegisters()
	} else if log.callers == 0 {
		p.weighLinkRegister(&f)
	}
	log.inTrace = true
	interrupted := f.Has(grammar.Interrupted)
	if last := len(s.frames) - 1; last >= 0 && strings.HasPrefix(s.frames[last].Name, "el1") { // x86 prints such a frame as RIP
		interrupted = interrupted || printed.Interrupts(s.frames[last].Name)
	}
	if !repeatsPC && !interrupted && (f.Offset > 0 || f.Name == "") {
		f.flags |= model.Return
	}
	s.frames = append(s.frames, f)
	log.callers++
}

// weighLinkRegister decides whether the link register is a frame between the program counter and a trace that starts below it.
// It holds the caller only until the function has made a call of its own.
func (p *parser) weighLinkRegister(caller *frame) {
	frames := p.log.open.frames
	last := len(frames) - 1
	if last < 1 || frames[last].flags&model.Return == 0 {
		return
	}
	if link := &frames[last]; samePlace(link, caller) {
		caller.flags &^= model.Inexact // ppc64 doubts the first frame of its trace, which the register bears out
	} else if link.Name != "" && link.Name != frames[last-1].Name {
		link.flags |= model.Inexact
		return
	}
	p.found = append(p.found, newMention(frames[last]))
	p.log.open.frames = frames[:last]
}

// splitRegisters makes a weightless stack of the registers so far, since the trace that follows is whole without them.
func (p *parser) splitRegisters() {
	registers := *p.log.open
	p.describeKernels(&registers)
	registers.weight, registers.thread.Cause = 0, model.Cause{}
	registers.thread.Title = strings.TrimSuffix("Registers of "+registers.thread.Title, " of ")
	p.found = append(p.found, &registers)
	p.log.open.frames = nil
}

func (p *parser) openKernelStack(i int) {
	if p.log.open == nil {
		p.log.boots.noteReport()
		p.log.open = newStack("")
		if !strings.HasSuffix(p.message(i), "race:") && p.log.report == noReport {
			p.log.open.thread.Title = p.titleAbove(i)
		}
	}
}

func (p *parser) closeKernelStack() {
	log, s := &p.log, p.log.open
	if s == nil {
		return
	}
	if len(s.frames) > 0 {
		if len(s.frames) == 1 && !s.headed && !strings.Contains(s.thread.Title, "stack") {
			s.role = lone
		}
		p.describeKernels(s)
		p.found, p.notes.read = append(p.found, s), max(p.notes.read, log.lastFrame+1)
	}
	log.open, log.inTrace, log.inTask, log.lead, log.callers, log.report = nil, false, false, "", 0, noReport
}

// continuesTrace reports whether a message is one that the kernel puts between the frames of a trace.
func continuesTrace(message string) bool {
	name, _, ok := strings.Cut(message, ":")
	isRegister := ok && len(name) <= len("ORIG_RAX") && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_ ") == ""
	isStackWords := len(name) <= len("ffe0") && ok && grammar.IsBuildID(strings.Repeat(name, 4)) || strings.HasPrefix(message, "Exception stack(")
	return isRegister && name != "CPU" && name != "BUG" && name != "INFO" && name != "WARNING" || name == "Code" || isStackWords
}
