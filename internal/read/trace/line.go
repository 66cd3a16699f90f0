package trace

import (
	"strings"
	"unicode"

	"github.com/symdrop/symdrop/internal/base/textfile"
)

// A line is a line of text without what a logger put before it.
type line struct {
	message string
	uptime  int32 // in seconds, as the kernel stamped it; -1 if it did not
	indent  int32
}

// maxPrefix bounds how far into a line a logger's prefix is looked for.
const maxPrefix = 200

// newLine takes a line's text, and its body if that may differ by more than spaces at the ends.
func newLine(text string, body []byte) line {
	message := strings.TrimSpace(text)
	if body != nil && message != string(body) {
		message = string(body)
	}
	l := line{message: message, uptime: -1}
	for _, c := range text {
		if c == '>' {
			l.indent = -1 // mail quoting brings one space of its own
		} else if l.indent++; !unicode.IsSpace(c) {
			l.indent = max(l.indent-1, 0)
			break
		}
	}
	l.stripPrefix()
	return l
}

// stripPrefix removes the priority, times, host and tag that dmesg, /dev/kmsg, syslog and the journal add.
func (l *line) stripPrefix() {
	head := l.message[:min(len(l.message), maxPrefix)]
	// These two need no knowledge of what comes before them, so they also serve for collectors not known here.
	if at := strings.Index(head, "kernel:"); at == 0 || at > 0 && head[at-1] == ' ' {
		l.skip(at + len("kernel:"))
	} else if at := strings.IndexByte(head, '['); at > 0 {
		if _, n := uptimeStamp(head[at:]); n > 0 {
			l.skip(at)
		}
	}
	for shortest := max(len(l.message)-maxPrefix, 0); len(l.message) > shortest; {
		n := 0
		switch c := l.message[0]; {
		case c == '[':
			var seconds int32
			if seconds, n = uptimeStamp(l.message); n > 0 {
				l.uptime = seconds
			} else {
				n = bracketedStamp(l.message)
			}
		case c == '<':
			n = priority(l.message)
		case c == 'k':
			n = decodedPriority(l.message)
		case isDigit(c):
			n = max(kmsgHeader(l.message), wallClock(l.message))
		case c >= 'A' && c <= 'W':
			n = wallClock(l.message)
		}
		if n == 0 {
			return
		}
		l.skip(n)
	}
}

func (l *line) skip(n int) {
	rest := l.message[n:]
	l.message = strings.TrimLeft(rest, " \t")
	l.indent = int32(max(len(rest)-len(l.message)-1, 0))
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// span returns how many bytes at the start of text are digits or among others.
func span(text, others string) int {
	n := 0
	for n < len(text) && (isDigit(text[n]) || strings.IndexByte(others, text[n]) >= 0) {
		n++
	}
	return n
}

// uptimeStamp reads "[  504.517915]" and returns its length.
func uptimeStamp(text string) (seconds int32, n int) {
	n = 1 + span(text[1:], " .")
	whole, fraction, _ := strings.Cut(strings.TrimLeft(text[1:n], " "), ".")
	value, ok := textfile.Decimal(whole)
	if !ok || len(fraction) < 3 || !strings.HasPrefix(text[n:], "]") {
		return 0, 0
	}
	return int32(min(value, 1<<31-1)), n + 1
}

// bracketedStamp returns the length of "[Mon Jan  1 12:00:00 2024]", "[  +0.000012]", "[ T123]" or the like.
func bracketedStamp(text string) int {
	end := strings.IndexByte(text[:min(len(text), 48)], ']')
	if end < 0 || strings.HasPrefix(text, "[0x") || !strings.ContainsAny(text[:end], "0123456789") {
		return 0
	}
	if text[1] == '<' && !strings.Contains(text[:end], ".") { // an old kernel's [<address>], not dmesg's [<  0.000012>]
		return 0
	}
	return end + 1
}

// priority returns the length of "<4>".
func priority(text string) int {
	if n := 1 + span(text[1:], ""); n > 1 && strings.HasPrefix(text[n:], ">") {
		return n + 1
	}
	return 0
}

// decodedPriority returns the length of the "kern  :warn  :" of `dmesg -x`.
func decodedPriority(text string) int {
	const example = "kern  :warn  :"
	if len(text) >= len(example) && strings.HasPrefix(text, "kern  :") && text[len(example)-1] == ':' {
		return len(example)
	}
	return 0
}

// kmsgHeader returns the length of the "4,1234,504517915,-;" of /dev/kmsg and netconsole.
func kmsgHeader(text string) int {
	n := span(text, ",")
	if strings.Count(text[:n], ",") != 3 {
		return 0
	}
	return strings.IndexByte(text[:min(len(text), 80)], ';') + 1
}

// wallClock returns the length of a date and time, with the host and the tag if they follow as they do in syslog.
func wallClock(text string) int {
	const names = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun "
	rest, named := text, false
	for range 2 {
		if len(rest) > 4 && rest[3] == ' ' && strings.Contains(names, rest[:4]) {
			rest, named = strings.TrimLeft(rest[4:], " "), true
		}
	}
	field, after := textfile.Field(rest)
	if span(field, "-/") == len(field) && (named || len(field) == len("2024-01-31")) {
		rest = after
		field, _ = textfile.Field(rest)
	}
	if span(field, "-/:.,+TZ") != len(field) || len(field) < len("12:00:00") || strings.Count(field, ":") < 2 {
		return 0
	}
	end := len(text) - len(rest) + len(field)
	_, rest = textfile.Field(rest)
	for words := range 3 {
		field, after = textfile.Field(rest)
		if strings.HasSuffix(field, "]:") && !strings.HasPrefix(field, "]") || named && words == 1 && strings.HasSuffix(field, ":") {
			return len(text) - len(rest) + len(field)
		}
		rest = after
	}
	return end
}
