package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// bccFrame reads "0xADDRESS NAME+0xOFF [MODULE]", of which only the name is always there. So nearly any text will do.
func bccFrame(message string) (f frame, ok bool) {
	rest := f.cutAddress(message)
	if rest != printed.Unknown {
		rest, f.module, _ = printed.CutGroup(rest, "[]")
	}
	// Some versions print Python's notation for bytes.
	if inner, quoted := strings.CutPrefix(rest, "b'"); quoted && strings.HasSuffix(inner, "'") {
		if rest = inner[:len(inner)-1]; rest != printed.Unknown {
			rest, f.module, _ = printed.CutGroup(rest, "[]")
		}
	}
	if f.module == "unknown" {
		f.module = ""
	}
	if rest == printed.Unknown {
		return f, true
	}
	f.name, f.offset, f.hasOffset = printed.CutOffset(rest)
	return f, f.name != ""
}

// bccEntry reads one of the entries that profile, offcputime and stackcount print: frames, their process and a count.
// The frames may be bare names, so the entry is known by its end.
func (p *parser) bccEntry(i int) int {
	indent := p.lines[i].indent
	if _, afterCount := textfile.Decimal(p.message(i - 1)); !afterCount && p.message(i-1) != "" && p.lines[i-1].indent == indent {
		return 0 // it would have been tried from the line above
	}
	count := i
	for p.message(count) != "" && p.lines[count].indent == indent && !isCount(p.message(count)) {
		count++
	}
	weight, ok := textfile.Decimal(p.message(count))
	if !ok || count == i {
		return 0
	}
	s, end := newStack(""), count
	s.weight = int64(weight)
	if comm, pid, ok := bccProcess(p.message(count - 1)); ok {
		s.thread.Comm, s.thread.PID, s.thread.Title = comm, pid, fmt.Sprintf("%s (PID %d)", comm, pid)
		s.shape, end = headed, count-1
	}
	var part []frame
	for ; i <= end; i++ {
		switch message := p.message(i); {
		case i == end || message == "--":
			s.frames, part = append(s.frames, markCallers(markKernel(part))...), nil
		case strings.HasPrefix(message, "[Missed "):
			s.end = model.RecorderCut
		default:
			f, ok := tracerFrame(message)
			if !ok {
				f, ok = bccFrame(message)
			}
			if !ok {
				return 0
			}
			f.line = i + 1
			part = append(part, f)
		}
	}
	looksLikeFrame := func(f frame) bool { return f.hasAddress() || f.hasOffset || f.inKernel() }
	if s.shape != headed && (p.lines[count].indent <= indent || !slices.ContainsFunc(s.frames, looksLikeFrame)) {
		return 0
	}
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
	comm, group, _ := printed.CutGroup(rest, "()")
	pid = number(group)
	return comm, pid, dash == "-" && pid != model.Unknown
}
