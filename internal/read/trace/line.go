package trace

import (
	"context"
	"html"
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
	logged  bool // it had a logger's prefix
	headed  bool // JSON has it under a key such as "backtrace"
	cut     bool // its end is missing
}

// The widths of a terminal at which lines are taken to have been wrapped or chopped.
const minWidth, maxWidth = 60, 320

// A lineMaker turns a text into lines.
type lineMaker struct {
	lines    []line
	width    int // of the text's longest line
	splitter grammar.Splitter
	grammar  grammar.Parser
}

func linesOf(ctx context.Context, text []string) ([]line, error) {
	m := lineMaker{lines: make([]line, 0, len(text))}
	for _, raw := range text {
		m.width = max(m.width, len(raw))
	}
	if m.width < minWidth || m.width > maxWidth {
		m.width = -1
	}
	for i, checked := 0, 0; i < len(text); {
		joined, n := m.unwrap(text[i:])
		if m.add(int32(i+1), joined); len(m.lines) > maxLines {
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
	return m.lines, nil
}

// unwrap joins the rows into which a terminal or a mail program broke the first line, and returns how many they are.
func (m *lineMaker) unwrap(rows []string) (joined string, n int) {
	const maxRows = 64
	first := rows[0]
	if len(rows) == 1 || len(first)+len(rows[1]) < minWidth || strings.TrimSpace(rows[1]) == "" {
		return first, 1
	}
	if len(first) != m.width {
		if strings.Contains(rows[1], "/0x") && strings.HasSuffix(first, " ?") { // a kernel's frame must not lose its mark
			return first + " " + textfile.Body(rows[1]), 2
		}
		return first, 1
	}
	if next := newLine(rows[1]); next.logged || m.startsLine(newLine(first), next) {
		return first, 1
	}
	for n = 2; n < min(len(rows), maxRows) && len(rows[n-1]) == m.width && !newLine(rows[n]).logged; n++ {
		if f, ok := m.grammar.Parse(newLine(rows[n]).message); ok && f.Sure() && f.Lead == "" && isBalanced(rows[n]) {
			break
		}
	}
	if joined = strings.Join(rows[:n], ""); m.mends(newLine(first), newLine(joined), rows[1]) {
		return joined, n
	}
	return first, 1
}

// mends reports whether a full row reads better with the rest behind it. The longest line of any text is full, wrapped or not.
func (m *lineMaker) mends(full, joined line, rest string) bool {
	part, _ := m.grammar.Parse(full.message)
	whole, ok := m.grammar.Parse(joined.message)
	if !ok || !whole.Located() || whole.Has(grammar.Noisy) && !whole.Has(grammar.Fault) {
		return full.uptime != printed.NoUptime && !part.Sure() // a kernel stamps every line
	}
	const parts = grammar.HasAddress | grammar.HasOffset | grammar.HasModuleOffset
	return !isBalanced(full.message) || whole.Shape&parts != part.Shape&parts && whole.Has(part.Shape&parts&^grammar.HasAddress) && whole.Line >= part.Line &&
		whole.Has(grammar.HasAddress) == part.Has(grammar.HasAddress) || !part.Sure() && whole.Sure() ||
		whole.Has(part.Shape&parts) && (whole.Name == part.Name || full.logged) && strings.ContainsAny(rest, "0123456789abcdef])")
}

// startsLine reports whether the row after a full one is a line of its own.
func (m *lineMaker) startsLine(full, next line) bool {
	if !isBalanced(full.message) || next.message == "" {
		return false
	}
	f, ok := m.grammar.Parse(next.message)
	return strings.IndexByte(",]", next.message[0]) >= 0 || ok && (f.Located() || f.Has(grammar.HasIndex)) && isBalanced(next.message) &&
		(f.Has(grammar.HasIndex) || f.Has(grammar.HasAddress) && !f.OnlyAddress() || next.indent == full.indent && !full.logged && f.Address != 0 ||
			next.indent > 0)
}

func isBalanced(text string) bool {
	return strings.Count(text, "(") == strings.Count(text, ")") && strings.Count(text, "[") == strings.Count(text, "]")
}

func (m *lineMaker) add(number int32, text string) {
	body := textfile.Body(text)
	if strings.Contains(body, "&gt;") && !strings.Contains(body, ">") { // copied from a web page's source
		text = html.UnescapeString(text)
		body = textfile.Body(text)
	}
	pieces, packed := m.splitter.Split(body)
	if !packed {
		l := newLine(text)
		// A pager chops a line at the terminal's edge, and marks that.
		if len(text) == m.width && strings.HasSuffix(l.message, ">") && strings.Count(l.message, ">") > strings.Count(l.message, "<") {
			l.message, l.cut = l.message[:len(l.message)-1], true
		}
		l.number = number
		m.lines = append(m.lines, l)
	}
	for i, piece := range pieces {
		l := newLine(piece.Text)
		// A logger's prefix alone, before a message that starts with a line break, is no empty line.
		if l.number, l.headed = number, isHeading(piece.Key+":"); i > 0 || l.message != "" || !l.logged {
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
