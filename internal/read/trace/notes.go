package trace

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
)

// notes is what the lines above a process's stacks say: why it crashed, who it is, and which builds it ran.
type notes struct {
	read int // the index of the first line that has not been read for them

	cause         model.Cause // that no stack has taken yet
	crashedThread string      // a debugger's number for the thread that it belongs to
	crash         string      // the text's first cause
	counter       uint64      // the address at which the signal arrived
	pid           int32
	comm          string
	buildIDs      map[string]string // by a module's name; the program's may be under ""
	counted       bool              // the text has bcc's entries
}

// maxNoteReach is how many lines above a stack can be about it.
const maxNoteReach = 60

var (
	signalName   = regexp.MustCompile(`\bSIG(?:SEGV|ABRT|BUS|ILL|FPE|TRAP|SYS|QUIT)\b`)
	signalNumber = regexp.MustCompile(`(?i)\bsignal:? \(?(\d+)\b`)
	faultAddress = regexp.MustCompile(`(?:(?:[Ff]ault|unknown|Crash|Accessing) addr(?:ess)?:? |\(@|\baddr=|segfault at )(?:0x)?([0-9a-f]{1,16})\b`)
	counterValue = regexp.MustCompile(`(?:\b(?:pc|PC)[= ]|instruction at: )(0x[0-9a-f]+)`)
	sanitizer    = regexp.MustCompile(`\w+Sanitizer: [\w-]+(?: leaks?| memory leaks| race)?`)
	ownMessage   = regexp.MustCompile(`^(?:panic|fatal error|FATAL ERROR|Abort message): .*|thread \S+ (?:\(\d+\) )?panic.*|` +
		`(?:Assertion|Check failed:|terminate called|FAILED (?:ceph_)?assert|what\(\):).*`)
	processID     = regexp.MustCompile(`^==(\d+)==|\b(?:PID:?|pid[:=]) ?(\d+)|Process (\d+) \(`)
	processName   = regexp.MustCompile(`(?:Process|PID:) \d+ \(([^ )]+)\)|COMMAND: "(.*)"|name: (\S+) +>>>`)
	threadID      = regexp.MustCompile(`(?:of thread|LWP|\bTID|\btid[:=]) *(\d+)\b`)
	faultingTask  = regexp.MustCompile(`^(?:traps: )?(.+?)\[(\d+)\]`)
	threadHeading = regexp.MustCompile(`^Thread (\d+) `)
	currentThread = regexp.MustCompile(`^Thread (\d+) .*received signal|Current thread is (\d+)`)
	moduleBuild   = regexp.MustCompile(`(?:[Mm]odule (\S+) with build-id|(?i:build[ -]id):?) ([0-9a-fA-F]{16,40})\b`)
)

var signalsByNumber = map[string]string{"4": "SIGILL", "5": "SIGTRAP", "6": "SIGABRT", "7": "SIGBUS", "8": "SIGFPE", "11": "SIGSEGV", "31": "SIGSYS"}

var signalsByWords = [][2]string{
	{"Segmentation fault", "SIGSEGV"}, {"segfault at", "SIGSEGV"}, {"general protection", "SIGSEGV"}, {"(Aborted)", "SIGABRT"},
	{"Bus error", "SIGBUS"}, {"Illegal instruction", "SIGILL"}, {"trap invalid opcode", "SIGILL"}, {"trap divide error", "SIGFPE"},
	{"Floating point exception", "SIGFPE"}, {"trap int3", "SIGTRAP"},
}

// captured returns the group of a pattern that matched. The hints spare most lines the pattern.
func captured(pattern *regexp.Regexp, text string, hints ...string) string {
	for _, hint := range hints {
		if strings.Contains(text, hint) {
			match := pattern.FindStringSubmatch(text)
			if len(match) > 1 {
				match = match[1:]
			}
			return cmp.Or(match...)
		}
	}
	return ""
}

// describe gives a process's stack what the lines above it say. The stack ends before the line next.
func (p *parser) describe(s *stack, next int) {
	n, first := &p.notes, min(s.frames[0].at, s.frames[len(s.frames)-1].at)
	if s.role != sample {
		if title := s.thread.Title; title == "EIP" || registerNamed(s.frames[0].Lead) == programCounter {
			n.counter = s.frames[0].Address
		}
		return
	}
	if n.counted && next >= len(p.lines)-1 { // bcc's last entry has lost its count
		p.noteDamage(next)
	}
	start := first
	isFault := s.frames[0].Has(grammar.Fault)
	for reach := maxNoteReach; start > n.read && reach > 0 && !s.frames[0].Has(grammar.HasExtent); start-- {
		if !strings.HasPrefix(p.message(start-1), "Module ") { // systemd lists hundreds
			reach--
		}
	}
	for i := start; i <= first; i++ {
		message := p.message(i)
		if i == first && !isFault {
			message = s.frames[0].Lead
		}
		message = message[:min(len(message), maxMessage)]
		if n.readCause(message, p.message(i+1)) {
			p.tell(i)
		}
		n.readProcess(message)
		if tid := captured(threadID, message, "of thread", "LWP", "TID", "tid"); tid != "" {
			s.thread.TID = number(tid)
		}
	}
	n.read = next
	s.thread.PID, s.thread.Comm = n.pid, n.comm
	if task := faultingTask.FindStringSubmatch(s.frames[0].Lead); isFault && task != nil {
		s.thread.Comm, s.thread.PID, s.thread.TID = task[1], number(task[2]), number(task[2])
		s.thread.Title = fmt.Sprintf("%s (PID %s)", task[1], task[2])
	}
	if n.cause != (model.Cause{}) && n.hasCrashed(s.thread.Title) {
		n.cause.Summary = cmp.Or(n.cause.Summary, "Aborted")
		s.thread.Cause = n.cause
		n.crash, n.cause, n.crashedThread = cmp.Or(n.crash, n.cause.Summary), model.Cause{}, ""
	}
}

// hasCrashed reports whether the stack under a title is the one that the cause is about. A debugger lists that thread last.
func (n *notes) hasCrashed(title string) bool {
	thread := captured(threadHeading, title, "Thread ")
	isDebuggers := strings.Contains(title, "(Thread ") || strings.Contains(title, "(LWP ") || strings.Contains(title, "(process ")
	return thread == "" || strings.Contains(strings.ToLower(title), "crashed") || isDebuggers && thread == cmp.Or(n.crashedThread, "1")
}

// readCause reads a line that may say why a process crashed, and reports whether it does.
func (n *notes) readCause(message, below string) bool {
	before := n.cause
	signal := cmp.Or(captured(signalName, message, "SIG"), signalsByNumber[captured(signalNumber, message, "ignal")])
	for _, words := range signalsByWords {
		if signal == "" && strings.Contains(message, words[0]) {
			signal = words[1]
		}
	}
	if verdict := captured(sanitizer, message, "Sanitizer: "); verdict != "" && !strings.HasPrefix(message, "SUMMARY") {
		n.cause.Summary = verdict
	} else if signal != "" && !strings.HasPrefix(n.cause.Summary, signal) {
		n.cause.Summary = signal
	}
	if digits := captured(faultAddress, message, "addr", "(@", "segfault"); digits != "" && isMemoryFault(n.cause.Summary) {
		address, _ := textfile.Hex(digits)
		n.cause.Summary += fmt.Sprintf(" at %#x", address)
	}
	if text := captured(ownMessage, message, "anic", "rror: ", "ERROR: ", "Abort", "ssert", "Check failed", "terminate", "what()"); text != "" {
		if strings.HasSuffix(text, ":") { // Rust has its message on the next line
			text += " " + below
		}
		if strings.HasPrefix(text, "what()") {
			text = strings.TrimSpace(n.cause.Message + " " + text)
		}
		n.cause.Message = shorten(strings.TrimPrefix(text, "panic: "))
		if n.cause.Summary == "" && strings.Contains(text, "panic") {
			n.cause.Summary = "Panic"
		}
	}
	if counter, ok := textfile.Hex(captured(counterValue, message, "pc", "PC", "instruction at")); ok {
		n.counter = counter
	}
	n.crashedThread = cmp.Or(captured(currentThread, message, "received signal", "Current thread"), n.crashedThread)
	return n.cause != before
}

// isMemoryFault reports whether a cause is one that has an address, and still lacks it.
func isMemoryFault(summary string) bool {
	return strings.HasSuffix(summary, "SEGV") || strings.HasSuffix(summary, "BUS")
}

func (n *notes) readProcess(message string) {
	if pid := number(captured(processID, message, "==", "PID", "pid", "Process ")); pid > 0 && pid != n.pid {
		if n.pid != model.Unknown {
			n.comm, n.buildIDs = "", nil
		}
		n.pid = pid
	}
	n.comm = cmp.Or(captured(processName, message, "Process ", "PID:", ">>>"), n.comm)
	if !strings.Contains(message, "uild") {
		return
	}
	if match := moduleBuild.FindStringSubmatch(message); match != nil && (match[1] != "" || len(match[2]) == 40) {
		if n.buildIDs == nil {
			n.buildIDs = map[string]string{}
		}
		name := match[1]
		if name != "" {
			name = path.Base(name)
		}
		n.buildIDs[name] = strings.ToLower(match[2])
	}
}

// identify gives frames the build-ids that the lines above them list.
func (n *notes) identify(frames []frame) {
	for i := 0; n.buildIDs != nil && i < len(frames); i++ {
		switch f := &frames[i]; {
		case f.BuildID != "" || f.inKernel():
		case f.Module != "":
			f.BuildID = n.buildIDs[path.Base(f.Module)]
		case f.hasAddress() && f.Address > minAddress && model.IsProgramAddress(f.Address):
			f.BuildID = n.buildIDs[""]
		}
	}
}
