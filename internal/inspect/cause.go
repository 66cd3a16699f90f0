package inspect

import (
	"debug/elf"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/target"
)

// maxCauseDepth is how much of the crashed stack is searched: enough for a crash handler and what it calls.
const maxCauseDepth = 128

// nullPages is how much memory Linux never maps, at each end of the address space.
const nullPages = 64 << 10

// cause says why the first thread of a core dump crashed.
func (p *program) cause() model.Cause {
	signal := p.dump.Signal
	if signal.Number == 0 || signal.Name() == "SIGSTOP" { // a debugger stopped the process to dump it
		return model.Cause{}
	}
	cause := model.Cause{Summary: signal.String()}
	if sender, ok := signal.Sender(); ok && sender == p.dump.Threads[0].PID {
		cause.Summary = signal.Name() + ", raised by the process itself"
	}
	frames := p.dump.Frames(0, 0, maxCauseDepth)
	if signal.IsFault() && len(frames) > 0 {
		return p.fault(signal, frames[0])
	}
	if handled, frame, ok := p.handledFault(frames); ok {
		cause = p.fault(handled, frame)
		cause.Summary += ", whose handler ended in " + signal.Name()
	}
	if repeated, ok := p.repeatedFault(signal, frames); ok {
		cause = p.fault(repeated, frames[0])
		cause.Summary += ", raised again by its handler"
	}
	if signal.Name() == "SIGABRT" {
		cause.Message = p.abortMessage()
	}
	if e, ok := p.uncaughtException(); ok {
		cause.Summary, cause.Message = "Uncaught exception "+e.typeName+" ("+signal.Name()+")", e.what
	}
	return cause
}

// fault describes a signal that the processor raised in a frame.
func (p *program) fault(signal target.Signal, frame target.Frame) model.Cause {
	pc := frame.Registers.PC()
	cause := model.Cause{Summary: signal.String()}
	if signal.Name() != "SIGTRAP" { // after a breakpoint, x86 has moved on
		cause.Instruction = p.instructionAt(pc)
	}
	address, hasAddress := signal.Address()
	if !hasAddress {
		address = frame.Registers.SP() - signalFrameSize // the kernel says no more when a handler's frame does not fit
	}
	switch {
	case signal.Name() != "SIGSEGV":
	case hasAddress && address == 0 && pc == 0:
		cause.Summary = "Call through a null pointer: " + cause.Summary
	case hasAddress && address == 0:
		cause.Summary = "Null pointer: " + cause.Summary
	case hasAddress && address+nullPages < 2*nullPages:
		cause.Summary = "Near-null pointer: " + cause.Summary
	case p.overflows(address, frame):
		cause.Summary = "Stack overflow: " + cause.Summary
	}
	if hasAddress && address == pc && signal.Name() == "SIGSEGV" { // it could not be fetched, so it never ran
		cause.Instruction = ""
	}
	return cause
}

// signalFrameSize is the least that the kernel puts on the stack for a handler.
const signalFrameSize = 1024

// overflows reports whether an address is in the frame that a function was making, and just below the thread's stack.
func (p *program) overflows(address uint64, frame target.Frame) bool {
	const maxProbe, maxUncheckedFrame = 4096, 1 << 20
	sp := frame.Registers.SP()
	for _, s := range p.dump.Segments {
		if s.Flags&elf.PF_W != 0 && s.Address+s.MemorySize > sp {
			reaches := s.Address-address <= maxUncheckedFrame || frame.HasCFA && frame.CFA-s.Address <= s.MemorySize
			return address+maxProbe >= sp && address < s.Address && reaches
		}
	}
	return false
}

func (p *program) instructionAt(pc uint64) string {
	bytes := make([]byte, code.MaxSize)
	bytes = bytes[:p.readSome(bytes, pc)]
	if i := code.ForName(p.dump.Arch.Name).Decode(bytes, pc); i.Kind != code.Invalid && i.Kind != code.Unnamed {
		return i.Text(code.ATT)
	}
	return ""
}

// handledFault finds the fault that a signal handler was running for. Many programs log it and then abort.
func (p *program) handledFault(frames []target.Frame) (target.Signal, target.Frame, bool) {
	for i := len(frames) - 1; i > 0; i-- {
		c, ok := p.signalContext(frames[i-1].Registers.SP(), frames[i].Registers.PC())
		info := make([]byte, target.SignalInfoSize)
		if !ok || p.profile.Places[frames[i].Location].Flags&model.Return != 0 || p.read(info, c.info) != nil {
			continue
		}
		// The kernel fills in the siginfo_t only if the handler takes it, so it must agree with the registers.
		signal := target.ReadSignal(info)
		if address, ok := signal.Address(); ok && (address == c.faultAddress || address == frames[i].Registers.PC()) {
			return signal, frames[i], true
		}
	}
	return target.Signal{}, target.Frame{}, false
}

// repeatedFault finds the fault behind a SIGSEGV that the process raised itself. A handler's own signal is held back
// until it has returned to the faulting instruction, so its frame is gone, but still lies below the stack pointer.
func (p *program) repeatedFault(signal target.Signal, frames []target.Frame) (target.Signal, bool) {
	const maxFrameSize = 16 << 10
	if _, sent := signal.Sender(); !sent || signal.Name() != "SIGSEGV" || len(frames) == 0 {
		return target.Signal{}, false
	}
	sp, pc := frames[0].Registers.SP(), frames[0].Registers.PC()
	for below := uint64(signalFrameSize); below < maxFrameSize; below += 16 {
		if c, ok := p.signalContext(sp&^15-below, pc); ok && c.sp == sp && c.isPageFault {
			return signal.At(c.faultAddress), true
		}
	}
	return target.Signal{}, false
}

// abortMessage returns what glibc printed before it aborted. It keeps a copy for debuggers, after the size of its mapping.
func (p *program) abortMessage() string {
	const pageSize = 4096
	stack := p.stackOf(0)
	for _, id := range stack[:min(len(stack), maxCauseDepth)] {
		m, _ := p.locate(id)
		if m == nil {
			continue
		}
		if pointer, ok := m.symbol("__abort_msg"); ok {
			if saved := p.word(pointer); saved != 0 && p.word(saved)%pageSize == 0 {
				text, _ := p.text(saved + 4)
				return strings.TrimSpace(printable(text))
			}
			break
		}
	}
	return ""
}
