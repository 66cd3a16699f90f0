package coredump

import (
	"fmt"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// signalNames are numbered from 1, the same on x86-64 and arm64.
var signalNames = strings.Fields(`HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT
	CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`)

// faultCauses has the meanings of si_code, from 1, for the signals that the processor raises.
var faultCauses = map[string][]string{
	"SIGSEGV": {"address not mapped", "access not permitted"},
	"SIGBUS":  {"misaligned address", "no such physical address, or past the end of a mapped file"},
	"SIGFPE":  {"integer division by zero", "integer overflow"},
	"SIGILL":  {"illegal opcode", "illegal operand"},
}

func signalName(number int) string {
	if number < 1 || number > len(signalNames) {
		return fmt.Sprintf("signal %d", number)
	}
	return "SIG" + signalNames[number-1]
}

// describeSignal says why the process was dumped, with the details in its NT_SIGINFO note.
func describeSignal(number int, siginfo []byte) string {
	if number == 0 {
		return ""
	}
	const byKill, byThreadKill, byKernel = 0, -6, 0x80
	name := signalName(number)
	c := cursor.New("NT_SIGINFO", siginfo, cursor.Little)
	signal, _, code, _, detail := c.U32(), c.U32(), int(int32(c.U32())), c.U32(), c.U64()
	switch causes, isFault := faultCauses[name]; {
	case c.Err() != nil || int(signal) != number:
	case (code == byKill || code == byThreadKill) && int32(detail) != 0:
		return fmt.Sprintf("%s, sent by process %d", name, int32(detail))
	case code > 0 && code <= len(causes):
		return fmt.Sprintf("%s at %#x (%s)", name, detail, causes[code-1])
	case code > 0 && code != byKernel && isFault:
		return fmt.Sprintf("%s at %#x", name, detail)
	}
	return name
}
