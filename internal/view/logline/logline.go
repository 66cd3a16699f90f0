// Package logline knows the lines of a log that belong with a stack or a crash, although they hold no frame.
package logline

import (
	"regexp"
	"strings"
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

const register = `\b(?:[RE][A-Z]{2}|R\d\d|ORIG_[RE]AX|EFLAGS|[C-GS]S|knlGS|[CD]R\d|[xr]\d\d?|sp|fp|ip|pc|lr|pstate|PKRU) ?: *` +
	`(?:[0-9a-f]{4}:)?(?:0x)?[0-9a-f]{4,16}(?:\([0-9a-f]{4}\))?`

var (
	stackPart = anyOf(
		`(?:Call [Tt]race|[Bb]acktrace|Stack):\s*$`, `</?(?:TASK|IRQ|NMI|EOI|SOFTIRQ|#[A-Z]{2})>\s*$`,
		`-+\[ (?:cut here|end trace [0-9a-f]+) \]-+\s*$`, `(?:`+register+`\s*)+$`, `Code: [0-9a-f <>()]+$`,
		`^@\w*\[\s*$`, `\]: \d+\s*$`, `^\s+\d+\s*$`, // the keys and counts of bpftrace and bcc
	)
	// A pattern ends in .* if the rest of its line is the message of the crash.
	crashPart = anyOf(
		`Kernel panic - .*`, `kernel BUG at .*`, `\bOops\b.*\[#\d+\].*`, `general protection fault[,:] .*`, `Unable to handle kernel .*`,
		`\bBUG: (?:kernel NULL|unable to handle|soft lockup|KASAN|KFENCE|scheduling while|sleeping function|Bad page|spinlock).*`,
		`Internal error: .*\[#\d+\].*`, `(?:divide error|invalid opcode|double fault): \d{4}.*`, `#PF: .*`, `WARNING: CPU: \d+ .*`, `UBSAN: .*`,
		`INFO: task .*:\d+ blocked for .*`, `INFO: rcu\w* .*stall.*`, `NMI backtrace for cpu \d+`, `invoked oom-killer: .*`,
		`CPU: \d+ (?:UID: \d+ )?PID: \d+ Comm: .*`, `\btask:\S.* state:.*`, `Kernel Offset: .*`,
		`\b\w+Sanitizer: .*`, `^(?:READ|WRITE) of size \d+.*`, `Program (?:terminated with|received) signal .*`, `\bsignal \d+ \(SIG[A-Z]+\).*`,
		`^Thread \d+`, `Stack trace of thread \d+:`, `^goroutine \d+ \[[\w ,]+\]:`, `panicked at .*`, `terminate called .*`, `Assertion .* failed\.`,
	)
)

// maxLength keeps the patterns off a line that is a whole document.
const maxLength = 2048

func find(pattern *regexp.Regexp, line string) string {
	if len(line) > maxLength {
		return ""
	}
	return pattern.FindString(line)
}

// Stack returns the part of a line that is a stack's marker, registers or count. It is empty if there is none.
func Stack(line string) string { return find(stackPart, line) }

// Crash returns the part of a line that says what went wrong, or in which task. It is empty if there is none.
func Crash(line string) string { return find(crashPart, line) }
