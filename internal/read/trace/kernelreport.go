package trace

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
)

// A report is what a kernel says above a stack: why it is printed, and whose it is.
type report struct {
	heading       string
	comm          string
	pid, tid, cpu int32
	line          int // the last that added to it
}

var noReport = report{pid: model.Unknown, tid: model.Unknown, cpu: model.Unknown}

// reportReach is how many lines may lie between two parts of one report. An oops has some forty lines of registers.
const reportReach = 80

var (
	runningTask = regexp.MustCompile(`(?:CPU: (\d+) (?:UID: \d+ )?PID: (\d+) Comm|Pid: (\d+), comm): (.*?) +` +
		`(?:Kdump: loaded +)?(?:Not tainted|Tainted:)(?:.*? (\d+\.\d+\S*)(?: #|$))?`)
	sleepingTask = regexp.MustCompile(`task:(.*?) +state:.* pid: *(\d+)(?: +tgid: *(\d+))?`)
	// Before 5.9 a task's line has no labels: name, state, sometimes an address, free stack, pid, parent and flags.
	oldSleepingTask = regexp.MustCompile(`^(\S.{0,15}?) +[RSDTtXZPI] +(?:running task +|[0-9a-f]{8,16} +)?\d+ +(\d+) +\d+ 0x[0-9a-f]{8}$`)
)

// fatalHeadings start the messages that say why a kernel died, and otherHeadings those that say why else it prints a stack.
var (
	fatalHeadings = []string{
		"Kernel panic", "BUG: unable to handle", "BUG: kernel NULL pointer", "kernel BUG at", "general protection fault",
		"Unable to handle kernel", "Internal error:", "Oops:", "divide error:", "invalid opcode:", "double fault:", "BUG: stack guard",
	}
	otherHeadings = []string{
		"WARNING:", "BUG:", "INFO: task", "INFO: rcu", "rcu: INFO:", "watchdog:", "NMI watchdog:", "NMI backtrace for", "UBSAN:",
	}
)

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// kernelMessage reads a line that is no part of a stack.
func (p *parser) kernelMessage(i int) {
	log, message := &p.log, p.lines[i].message
	if log.inTrace && !continuesTrace(cutSimilar(message, log.lead)) && (!log.inTask || i-log.lastFrame > 16) ||
		i-log.lastFrame > reportReach || strings.HasPrefix(message, "---[ end") {
		p.closeKernelStack()
	}
	if i-log.report.line > reportReach {
		log.report = noReport
	}
	if len(message) > maxMessage {
		return
	}
	fatal := hasAnyPrefix(message, fatalHeadings)
	switch {
	case fatal || hasAnyPrefix(message, otherHeadings) || strings.Contains(message, " invoked oom-killer") ||
		strings.Contains(message, ": page allocation failure"):
		p.noteHeading(i, fatal)
	case strings.Contains(message, "omm: "):
		p.noteRunningTask(i)
	case strings.HasPrefix(message, "Not tainted ") || strings.HasPrefix(message, "Tainted: "):
		// A report on a hung task has the release on a line of its own.
		if before, _, ok := strings.Cut(message, " #"); ok {
			_, release := textfile.LastField(before)
			log.boots.noteBuild(release, "")
		}
	case strings.Contains(message, " state:"):
		p.noteSleepingTask(i, sleepingTask.FindStringSubmatch(message))
	case strings.HasPrefix(message[max(len(message)-len(" 0x00000000"), 0):], " 0x"):
		p.noteSleepingTask(i, oldSleepingTask.FindStringSubmatch(message))
	default:
		log.boots.noteMessage(i+1, message)
	}
	if f, before, _, ok := kernelFrame(message); ok {
		f.line = i + 1
		// KASAN and lockdep print where they were called from.
		if f.offset > 0 && (strings.HasPrefix(before, "BUG: KASAN:") || strings.HasSuffix(before, " at:")) {
			f.flags |= model.Return
		}
		p.found = append(p.found, &stack{frames: []frame{f}, shape: mention})
	}
}

func (p *parser) noteHeading(i int, fatal bool) {
	log := &p.log
	heading := shorten(p.lines[i].message)
	// An old oops has "BUG:", "IP:" and then "Oops:", all of one report.
	if log.inTrace || !strings.HasPrefix(heading, "Oops:") {
		p.closeKernelStack()
	}
	if log.report.heading == "" || log.report.comm != "" {
		log.report = noReport
		log.report.heading = heading
	}
	log.report.line = i + 1
	if fatal {
		log.boots.noteCrash(heading)
	}
}

func (p *parser) noteRunningTask(i int) {
	log, message := &p.log, p.lines[i].message
	match := runningTask.FindStringSubmatch(message)
	if match == nil {
		return
	}
	if log.inTrace || log.report.comm != "" || log.report.heading == "" {
		p.closeKernelStack()
	}
	tid := number(match[2] + match[3])
	log.report = report{log.report.heading, match[4], tid, tid, number(match[1]), i + 1}
	_, buildID := textfile.LastField(message)
	if len(buildID) != 40 || !isBuildID(buildID) {
		buildID = ""
	}
	log.boots.noteBuild(match[5], buildID)
}

func (p *parser) noteSleepingTask(i int, match []string) {
	if match == nil {
		return
	}
	p.closeKernelStack()
	tid := number(match[2])
	pid := tid
	if len(match) > 3 && match[3] != "" {
		pid = number(match[3])
	}
	p.log.report = report{p.log.report.heading, match[1], pid, tid, model.Unknown, i + 1}
}

// number parses the number of a process or a processor.
func number(text string) int32 {
	if n, ok := textfile.Decimal(text); ok && n < 1<<31 {
		return int32(n)
	}
	return model.Unknown
}

// describe gives a kernel stack the owner and the title that its report says.
func (p *parser) describe(s *stack) {
	r := p.log.report
	if r == noReport {
		return
	}
	s.thread = model.Thread{PID: r.pid, TID: r.tid, Comm: r.comm, Title: r.heading}
	if r.cpu < 1<<15 {
		s.cpu = int16(r.cpu)
	}
	if r.comm == "" {
		return
	}
	s.thread.Title = fmt.Sprintf("%s (PID %d)", r.comm, r.tid)
	if r.cpu != model.Unknown {
		s.thread.Title += fmt.Sprintf(" on CPU %d", r.cpu)
	}
	if r.heading != "" {
		s.thread.Title += ": " + r.heading
	}
}
