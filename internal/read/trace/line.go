package trace

import (
	"context"
	"hash/crc32"
	"html"
	"regexp"
	"strings"
	"unicode"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/read/printed"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
)

// A line is a line as its program printed it, without what a logger put before it.
// One line of the text may hold several, and one that was wrapped may span several.
type line struct {
	message string
	number  int32 // in the text, from 1
	uptime  int32 // in seconds, as the kernel stamped it, or printed.NoUptime
	indent  int16
	tag     uint16 // a hash of the program's name and id in a system log, or 0
	logged  bool   // it had a logger's prefix
	headed  bool   // JSON has it under a key such as "backtrace"
	joined  bool   // it was wrapped
	cut     bool   // its end is missing
}

var htmlEscape = regexp.MustCompile(`&(lt|gt|amp|quot);`)

// A lineMaker turns a text into lines.
type lineMaker struct {
	lines    []line
	splitter grammar.Splitter
	*unwrapper
}

func linesOf(ctx context.Context, text []string) ([]line, error) {
	m := lineMaker{lines: make([]line, 0, len(text)), unwrapper: newUnwrapper(text)}
	for i, checked := 0, 0; i < len(text); {
		joined, n := m.unwrap(text[i:])
		if m.add(int32(i+1), joined, n > 1); len(m.lines) > maxLines {
			return nil, errTooLong
		}
		if i += n; len(m.lines)-checked >= 4096 {
			if err := task.Check(ctx); err != nil {
				return nil, err
			}
			checked = len(m.lines)
		}
	}
	m.cutMargin()
	return dropBlankRows(m.lines), nil
}

func (m *lineMaker) add(number int32, text string, joined bool) {
	body := textfile.Body(text)
	if strings.Contains(body, "&") && htmlEscape.MatchString(body) && !strings.Contains(body, "<") { // copied from a web page's source
		text = html.UnescapeString(text)
		body = textfile.Body(text)
	}
	pieces, packed := m.splitter.Split(body)
	if !packed {
		l := newLine(text)
		// A pager chops a line at the terminal's edge, and marks that.
		if len(text) == m.terminal && strings.HasSuffix(l.message, ">") && strings.Count(l.message, ">") > strings.Count(l.message, "<") {
			l.message, l.cut = l.message[:len(l.message)-1], true
		}
		l.number, l.joined = number, joined
		m.lines = append(m.lines, l)
	}
	for i, piece := range pieces {
		l := newLine(piece.Text)
		// A logger's prefix alone, before a message that starts with a line break, is no empty line.
		if l.number, l.headed = number, piece.Key == "frame" || isHeading(piece.Key+":"); i > 0 || l.message != "" || !l.logged {
			m.lines = append(m.lines, l)
		}
	}
}

func newLine(text string) line {
	body := textfile.Body(text)
	rest, uptime := printed.CutPrefix(body)
	l := line{message: body, uptime: uptime, logged: len(rest) < len(body)}
	if l.logged {
		l.setRest(rest)
		if _, tag := textfile.LastField(body[:len(body)-len(rest)]); strings.HasSuffix(tag, ":") {
			l.tag = uint16(crc32.ChecksumIEEE([]byte(tag))) | 1
		}
		return l
	}
	for _, c := range text[:min(len(text), maxWidth)] {
		if c == '>' {
			l.indent = -1 // mail quoting brings one space of its own
		} else if l.indent += widthOf(c); !unicode.IsSpace(c) {
			l.indent = max(l.indent-1, 0)
			break
		}
	}
	return l
}

func widthOf(c rune) int16 {
	if c == '\t' {
		return 8
	}
	return 1
}

// setRest makes the message of what follows a prefix and the one space behind that.
func (l *line) setRest(rest string) {
	l.message, l.indent = strings.TrimLeft(rest, " \t"), 0
	for i, c := range rest[:min(len(rest)-len(l.message), maxWidth)] {
		if i > 0 {
			l.indent += widthOf(c)
		}
	}
}

// cutMargin removes a prefix that is not known here but stands before every line.
func (m *lineMaker) cutMargin() {
	sample := make([]string, min(len(m.lines), 1000))
	for i := range sample {
		sample[i] = m.lines[i].message
	}
	margin := printed.CommonMargin(sample)
	for i := 0; margin != "" && i < len(m.lines); i++ {
		m.lines[i].cutSimilar(margin)
	}
}

func (l *line) cutSimilar(prefix string) {
	if rest, ok := printed.CutSimilar(l.message, prefix); ok {
		l.setRest(rest)
	}
}

// headingWords mark a line that announces a stack.
var headingWords = []string{
	"backtrace", "back trace", "stacktrace", "stack trace", "stack_trace", "callstack", "call stack", "call_stack", "call trace", "stack dump",
	"frames:", "stack:", "<stack>", "[bt]",
}

func isHeading(text string) bool {
	if len(text) < len("[bt]") {
		return false
	}
	lower := strings.ToLower(text[max(len(text)-maxWidth, 0):])
	for _, word := range headingWords {
		if strings.Contains(lower, word) {
			return true
		}
	}
	return strings.HasPrefix(text, "goroutine ") && strings.HasSuffix(text, "]:")
}
