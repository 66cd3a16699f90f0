package target

import (
	"fmt"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// A Signal is what a siginfo_t says. Without one, only its Number is known.
type Signal struct {
	Number int
	code   int
	detail uint64 // the address of a fault, or who sent it
}

// SignalInfoSize is how much of a siginfo_t ReadSignal needs.
const SignalInfoSize = 24

// The values of si_code that any signal may have.
const byKill, byQueue, byThreadKill, byKernel = 0, -1, -6, 0x80

const unknownFault = byKernel - 1

// signalNames are numbered from 1, the same on x86-64 and arm64.
var signalNames = strings.Fields(`HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT
	CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)

// faultCauses has the meanings of si_code, from 1, for the signals that the processor raises.
var faultCauses = map[string][]string{
	"SIGSEGV": {
		"address not mapped", "access not permitted", "out of bounds", "denied by a protection key", "", "", "",
		"memory tag mismatch, reported late", "memory tag mismatch", "control flow protection",
	},
	"SIGBUS": {
		"misaligned address", "no such physical address, or past the end of a mapped file", "hardware error",
		"memory error", "memory error, not yet consumed",
	},
	"SIGFPE": {
		"integer division by zero", "integer overflow", "floating-point division by zero", "floating-point overflow",
		"floating-point underflow", "inexact floating-point result", "invalid floating-point operation",
	},
	"SIGILL":  {"illegal opcode", "illegal operand", "illegal addressing mode", "illegal trap", "privileged opcode"},
	"SIGTRAP": {"breakpoint", "single step"},
}

// ReadSignal reads a siginfo_t. It returns zero if that is too short.
func ReadSignal(info []byte) Signal {
	c := cursor.New("siginfo_t", info, cursor.Little)
	number, _, code, _, detail := c.U32(), c.U32(), c.U32(), c.U32(), c.U64()
	if c.Err() != nil {
		return Signal{}
	}
	return Signal{int(int32(number)), int(int32(code)), detail}
}

// At returns the signal as a fault at an address, of which the code is not known.
func (s Signal) At(address uint64) Signal { return Signal{s.Number, unknownFault, address} }

// Name returns a name such as "SIGSEGV".
func (s Signal) Name() string {
	if s.Number < 1 || s.Number > len(signalNames) {
		return fmt.Sprintf("signal %d", s.Number)
	}
	return "SIG" + signalNames[s.Number-1]
}

// IsFault reports whether the thread's own instruction raised the signal.
func (s Signal) IsFault() bool { return s.code > 0 && faultCauses[s.Name()] != nil }

// Address returns the address of a fault, if the kernel knew it.
func (s Signal) Address() (uint64, bool) { return s.detail, s.IsFault() && s.code < byKernel }

// Sender returns the process that sent the signal, if one did.
func (s Signal) Sender() (pid int32, ok bool) {
	return int32(s.detail), (s.code == byKill || s.code == byQueue || s.code == byThreadKill) && int32(s.detail) != 0
}

// String returns the signal's name, and its address and code or its sender. It is empty if there was no signal.
func (s Signal) String() string {
	name := s.Name()
	sender, sent := s.Sender()
	address, hasAddress := s.Address()
	switch causes := faultCauses[name]; {
	case s.Number == 0:
		return ""
	case sent:
		return fmt.Sprintf("%s, sent by process %d", name, sender)
	case hasAddress && s.code <= len(causes) && causes[s.code-1] != "":
		return fmt.Sprintf("%s at %#x (%s)", name, address, causes[s.code-1])
	case hasAddress && s.code == unknownFault:
		return fmt.Sprintf("%s at %#x", name, address)
	case hasAddress:
		return fmt.Sprintf("%s at %#x (code %d)", name, address, s.code)
	case s.code == byKernel && name == "SIGSEGV":
		return name + " without an address (from the kernel, as for a pointer outside the address space)"
	}
	return name
}
