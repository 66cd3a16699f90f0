package trace

import (
	"context"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
)

// A stack is frames, leaf first, and what the text says about them.
type stack struct {
	frames []frame
	thread model.Thread
	cpu    int16
	event  string // the name of a bpftrace map
	weight int64
	end    model.End
	role   role
	headed bool // a tool's heading or footer marks it as a stack
}

// role is what becomes of some frames. All but the first are samples only in a text that has nothing better.
type role uint8

const (
	sample   role = iota
	doubtful      // a row of addresses that may as well be pointers
	listed        // separate addresses, each a sample
	lone          // a frame by itself, which is otherwise only named in the text
	mention       // likewise, but inside a sentence
)

func newStack(title string) *stack {
	return &stack{thread: model.Thread{PID: model.Unknown, TID: model.Unknown, Title: title}, cpu: model.Unknown, weight: 1}
}

func newMention(f frame) *stack {
	s := newStack("")
	s.frames, s.role = []frame{f}, mention
	return s
}

// A parser holds a text and what its earlier lines said.
type parser struct {
	lines []line
	found []*stack

	grammar grammar.Parser
	recent  [8]parsed // by the line's index, since most lines are looked at more than once
	barren  int       // no run of doubtful frames that starts before this line is a stack

	log      kernelLog
	notes    notes
	bpftrace bool // its banner was seen
	damage   damage
	telling  []bool // for each line of the text, whether it says how or where a crash came; nil unless that is asked
}

// damage counts the lines of stacks that could not be read whole.
type damage struct {
	lines, first int64
	joined       int64 // the first that was wrapped, if any
	cutEnd       bool
}

func (p *parser) noteDamage(i int) {
	if i >= len(p.lines)-1 {
		p.damage.cutEnd = true
	} else if p.damage.lines++; p.damage.lines == 1 {
		p.damage.first = int64(p.lines[i].number)
	}
}

func (d damage) warnings(file string) (warnings finding.List) {
	if d.lines > 0 {
		warnings.Add(finding.Finding{Kind: finding.BrokenStackLines, File: file, Count: d.lines, At: d.first})
	} else if d.joined > 0 {
		warnings.Add(finding.Finding{Kind: finding.JoinedLines, File: file, At: d.joined})
	}
	if d.cutEnd {
		warnings.Add(finding.Finding{Kind: finding.TextCut, File: file})
	}
	return warnings
}

func newParser(lines []line) *parser {
	return &parser{lines: lines, log: newKernelLog(), notes: notes{pid: model.Unknown}}
}

// parse visits each stack in the order of the text.
func (p *parser) parse(ctx context.Context, visit func(*stack) error) error {
	flush := func() error {
		for _, s := range p.found {
			for i := range s.frames {
				if l := &p.lines[s.frames[i].at]; l.joined && p.damage.joined == 0 {
					p.damage.joined = int64(l.number)
				}
			}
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

// gatherers are in the order of trial: those that have a heading or a footer come before the one that has only frames.
// Each reads what starts at a line and returns the index of the line after that, or 0 if the line is not its own.
var gatherers = []func(p *parser, i int) (next int){
	(*parser).kernelStackLine, (*parser).bpftraceEntry, (*parser).bccEntry, (*parser).row, (*parser).run,
}

func (p *parser) step(i int) (next int) {
	message := p.lines[i].message
	if message == "" {
		return i + 1
	}
	p.log.boots.noteTime(int(p.lines[i].number), p.lines[i].uptime)
	if p.log.lead != "" {
		p.lines[i].cutSimilar(p.log.lead)
		p.recent[i%len(p.recent)] = parsed{}
	}
	for _, gather := range gatherers {
		if next := gather(p, i); next > 0 {
			return next
		}
	}
	if (strings.HasPrefix(message, "Attaching ") || strings.HasPrefix(message, "Attached ")) && strings.Contains(message, " probe") {
		p.bpftrace = true
	}
	p.kernelMessage(i)
	return i + 1
}

// add takes a stack that is not part of a kernel log.
func (p *parser) add(s *stack) {
	if s.role == sample {
		p.closeKernelStack()
	}
	p.found = append(p.found, s)
}

// tell notes that a line says how or where a crash came.
func (p *parser) tell(i int) {
	if p.telling != nil && i >= 0 {
		p.telling[p.lines[i].number-1] = true
	}
}

// message returns a line's message, or "" outside the text.
func (p *parser) message(i int) string {
	if i < 0 || i >= len(p.lines) {
		return ""
	}
	return p.lines[i].message
}

// titleAbove returns the line above a stack, unless it holds another stack's frame.
func (p *parser) titleAbove(i int) string {
	if p.message(i-1) == "" {
		return ""
	}
	if f, ok := p.parseLine(i - 1); ok && f.grade() > weak || strings.HasPrefix(p.message(i-1), "#") || isCount(p.message(i-1)) {
		return ""
	}
	title := strings.TrimSuffix(p.message(i-1), ":")
	if !strings.HasPrefix(title, "==>") {
		title = strings.Trim(title, "=-: ")
	}
	return shorten(title)
}

// headingAbove returns the index of the line that announces a stack at i, or -1.
func (p *parser) headingAbove(i int) int {
	const reach = 3
	for above := i - 1; above >= max(i-reach, 0); above-- {
		if message := p.message(above); isHeading(message) {
			return above
		} else if strings.Trim(message, "=-*[ ") != "" {
			break
		}
	}
	return -1
}

// ownMaps returns the memory maps that stand in the text, where glibc, the JVM, gdb and many crash handlers print them.
func (p *parser) ownMaps() (mappings []procfs.Mapping) {
	for i := range p.lines {
		if message := p.lines[i].message; strings.Contains(message, "p ") || strings.Contains(message, "s ") || strings.HasPrefix(message, "0x") {
			if mapping, ok := procfs.ParseMapping(message); ok {
				mappings = append(mappings, mapping)
			}
		}
	}
	return mappings
}

func shorten(title string) string {
	const maxTitle = 160
	if len(title) > maxTitle {
		return strings.ToValidUTF8(title[:maxTitle], "") + "…"
	}
	return title
}
