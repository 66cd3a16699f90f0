package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
)

// Tracers count stacks, and put each between marks of their own. Between those, any number is an address and any other text a name.

// countedFrame reads a line that is known to be a frame.
func (p *parser) countedFrame(i int) (f frame, next int) {
	message := p.lines[i].message
	if address, ok := textfile.Hex(message); ok {
		return frame{Frame: grammar.Frame{Shape: grammar.HasAddress, Address: address}, at: i, line: p.lines[i].number}, i + 1
	}
	f, next, ok := p.frameAt(i)
	if first, rest := textfile.Field(message); !f.hasAddress() && rest != "" {
		// bpftrace's perf mode puts an address of any length, without 0x, before each name.
		if address, isHex := textfile.Hex(first); isHex && (f.Lead == first || f.Has(grammar.HasIndex)) {
			f.Address, f.Lead, f.Shape = address, "", f.Shape&^grammar.HasIndex|grammar.HasAddress|grammar.BareHex
		}
	}
	if !f.cut && !f.Has(grammar.Placeholder) && message != printed.Unknown && (!ok || !f.Located() && (f.Lead != "" || f.Name == "")) {
		f.Frame = grammar.Frame{Name: message}
	}
	return f, next
}

// bpftraceEntry reads an entry of a map whose key has stacks in it. Each starts on a new line, amid the key's other parts:
//
//	@NAME[KEY,
//	    FRAME
//	,
//	    FRAME
//	, KEY]: COUNT
func (p *parser) bpftraceEntry(i int) int {
	if !strings.HasPrefix(p.lines[i].message, "@") {
		return 0
	}
	name, keyText, ok := strings.Cut(p.lines[i].message, "[")
	if !ok || !printed.IsSymbol("_"+name[1:]) {
		return 0
	}
	var keys []string
	var parts [][]frame
	var value string
	closed, emptyKey := false, false
	for i++; ; i++ {
		keyText, value, closed = strings.Cut(keyText, "]:")
		for key := range strings.SplitSeq(keyText, ",") {
			if key = strings.TrimSpace(key); key != "" {
				keys = append(keys, key)
			}
			emptyKey = emptyKey || key == ""
		}
		if closed || keyText != "" && !strings.HasSuffix(keyText, ",") {
			break
		}
		var part []frame
		if part, i = p.bpftraceStack(i); len(part) > 0 {
			parts = append(parts, part)
		}
		if keyText = p.message(i); !strings.HasPrefix(keyText, ",") && !strings.HasPrefix(keyText, "]:") {
			break
		}
	}
	// A stack that could not be taken is an empty part of the key, and its count still belongs in the total.
	if len(parts) == 0 && (!closed || !emptyKey) {
		if !closed && emptyKey && p.bpftrace {
			p.noteDamage(i - 1)
		}
		return 0
	}
	if len(parts) == 2 && parts[1][0].inKernel() && !parts[0][0].inKernel() {
		slices.Reverse(parts)
	}
	s := newStack(name)
	s.frames, s.event, s.headed = slices.Concat(parts...), name, closed
	if len(keys) > 0 {
		s.thread.Title = shorten(name + "[" + strings.Join(keys, ", ") + "]")
	}
	if words := slices.DeleteFunc(keys, isCount); len(words) == 1 {
		s.thread.Comm = words[0]
	}
	if weight, ok := textfile.Decimal(strings.TrimSpace(value)); ok {
		s.weight = int64(weight)
	} else if !closed || value == "" && i >= len(p.lines) {
		p.noteDamage(i - 1)
		s.end = model.CopyEnded
	}
	p.tell(i - 1)
	p.add(s)
	return i
}

// bpftraceStack reads the frames of one part of a key, and returns the index of the line that ends it.
func (p *parser) bpftraceStack(i int) (frames []frame, end int) {
	for len(frames) < maxRun {
		message := p.message(i)
		if message == "" || strings.IndexByte(",]@", message[0]) >= 0 {
			break
		}
		f, next := p.countedFrame(i)
		// Where frames start with their addresses, a line without one is the rest of a line that was wrapped.
		isRest := len(frames) > 0 && frames[0].Has(grammar.BareHex) && (!f.hasAddress() || f.Lead != "" || !isBalanced(message) && !f.cut)
		if isRest || f.cut {
			p.noteDamage(i)
		}
		if !isRest && (!f.cut || f.Located()) {
			frames = append(frames, f)
		}
		i = next
	}
	markKernel(frames)
	markCallers(frames, false)
	return frames, i
}

// bccEntry reads one of the entries that profile, offcputime and stackcount print: frames, their process and a count.
// The frames may be bare names, so the entry is known by its end.
func (p *parser) bccEntry(i int) int {
	indent := p.lines[i].indent
	if above := p.message(i - 1); above != "" && !isCount(above) && p.lines[i-1].indent == indent {
		return 0 // it would have been tried from the line above
	}
	count := i
	for p.message(count) != "" && p.lines[count].indent == indent && !isCount(p.message(count)) && count-i < maxRun {
		count++
	}
	weight, ok := textfile.Decimal(p.message(count))
	if !ok || count == i {
		if _, _, hasProcess := bccProcess(p.message(count - 1)); hasProcess && count > i+1 {
			p.noteDamage(count - 1)
		}
		return 0
	}
	s, end := newStack(""), count
	s.weight = int64(weight)
	if comm, pid, ok := bccProcess(p.message(count - 1)); ok {
		s.thread.Comm, s.thread.PID, s.thread.Title = comm, pid, fmt.Sprintf("%s (PID %d)", comm, pid)
		s.headed, end = true, count-1
	}
	if !s.headed && p.lines[count].indent <= indent {
		return 0
	}
	first := 0
	for ; i <= end; i++ {
		switch message := p.message(i); {
		case i == end || message == "--":
			markKernel(s.frames[first:])
			markCallers(s.frames[first:], false)
			first = len(s.frames)
		case strings.HasPrefix(message, "[Missed "):
			s.end = model.RecorderCut
		default:
			if strings.Contains(message, "b'") { // some versions print Python's notation for bytes
				p.lines[i].message = strings.NewReplacer("b'", "", "'", "").Replace(message)
				p.recent[i%len(p.recent)] = parsed{}
			}
			f, _ := p.countedFrame(i)
			s.frames = append(s.frames, f)
		}
	}
	if !s.headed && !slices.ContainsFunc(s.frames, func(f frame) bool { return f.grade() > weak && !isConstant(f) || f.inKernel() }) {
		return 0
	}
	p.notes.counted = true
	p.add(s)
	return count + 1
}

func isCount(message string) bool {
	_, ok := textfile.Decimal(message)
	return ok
}

// bccProcess reads "-   COMM (PID)".
func bccProcess(message string) (comm string, pid int32, ok bool) {
	dash, rest := textfile.Field(message)
	if dash != "-" {
		return "", model.Unknown, false
	}
	comm, group, _ := printed.CutGroup(rest, "()")
	pid = number(group)
	return comm, pid, pid != model.Unknown && len(comm) <= 16
}
