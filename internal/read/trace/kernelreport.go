package trace

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
)

// A report is what a kernel says above a stack: why it is printed, and whose it is.
type report struct {
	heading       string
	comm          string
	pid, tid, cpu int32
	last          int // the index of the last line that added to it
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
		"Unable to handle kernel", "Internal error:", "Oops:", "Oops[#", "Oops -", "divide error:", "invalid opcode:", "double fault:", "BUG: stack guard",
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
	if log.inTrace && !continuesTrace(message) && (!log.inTask || i-log.lastFrame > 16) ||
		i-log.lastFrame > reportReach || strings.HasPrefix(message, "---[ end") {
		p.closeKernelStack()
	}
	if i-log.report.last > reportReach {
		log.report = noReport
	}
	if len(message) > maxMessage {
		return
	}
	if strings.HasPrefix(message, "Code: ") || strings.HasPrefix(message, "Kernel Offset: ") {
		p.tell(i)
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
		log.boots.noteMessage(int(p.lines[i].number), message)
	}
	if own, ok := p.parseLine(i); ok && own.Has(grammar.HasExtent) {
		log.mapping = own.Frame
	} else if ok && own.Size != 0 && isKernels(own) {
		f := *own
		// KASAN and lockdep print where they were called from.
		if f.asKernels(); f.Offset > 0 && (strings.HasPrefix(message, "BUG: KASAN:") || strings.HasSuffix(f.Before, " at:")) {
			f.flags |= model.Return
		}
		p.found = append(p.found, newMention(f))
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
	log.report.last = i
	p.tell(i)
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
	p.noteTask(i, match[4], tid, tid, number(match[1]))
	_, buildID := textfile.LastField(message)
	if len(buildID) != 40 || !grammar.IsBuildID(buildID) {
		buildID = ""
	}
	release := match[5]
	if p.lines[i].cut && strings.HasSuffix(message, release) {
		release = ""
	}
	log.boots.noteBuild(release, strings.ToLower(buildID))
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
	p.noteTask(i, match[1], pid, tid, model.Unknown)
}

func (p *parser) noteTask(i int, comm string, pid, tid, cpu int32) {
	r := &p.log.report
	r.comm, r.pid, r.tid, r.cpu, r.last = comm, pid, tid, cpu, i
	p.tell(i)
}

// number parses the number of a process or a processor.
func number(text string) int32 {
	if n, ok := textfile.Decimal(text); ok && n < 1<<31 {
		return int32(n)
	}
	return model.Unknown
}

// describeKernels gives a kernel stack the owner, the title and the cause that its report says.
func (p *parser) describeKernels(s *stack) {
	r := p.log.report
	if r == noReport {
		return
	}
	s.thread = model.Thread{PID: r.pid, TID: r.tid, Comm: r.comm, Title: r.heading}
	if r.heading != "" && !strings.HasPrefix(r.heading, "NMI backtrace") { // which is about another processor's trouble
		s.thread.Cause.Summary = r.heading
	}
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
