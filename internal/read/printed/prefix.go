package printed

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
)

// maxPrefix bounds how far into a line a logger's prefix is looked for.
const maxPrefix = 200

// NoUptime is the uptime of a line that the kernel did not stamp.
const NoUptime = -1

// CutPrefix removes the priority, times, host and tag that dmesg, /dev/kmsg, syslog and the journal put before a line.
// The rest keeps the spaces that follow them. The uptime is in seconds.
func CutPrefix(line string) (rest string, uptime int32) {
	rest, uptime = line, NoUptime
	head := line[:min(len(line), maxPrefix)]
	// These two need no knowledge of what comes before them, so they also serve for collectors not known here.
	if at := strings.Index(head, "kernel:"); at == 0 || at > 0 && head[at-1] == ' ' {
		rest = line[at+len("kernel:"):]
	} else if at := strings.IndexByte(head, '['); at > 0 {
		if _, n := uptimeStamp(head[at:]); n > 0 {
			rest = line[at:]
		}
	}
	for shortest := max(len(rest)-maxPrefix, 0); len(rest) > shortest; {
		text, n := strings.TrimLeft(rest, " \t"), 0
		if text == "" {
			break
		}
		switch c := text[0]; {
		case c == '[':
			var seconds int32
			if seconds, n = uptimeStamp(text); n > 0 {
				uptime = seconds
			} else {
				n = bracketedStamp(text)
			}
		case c == '<':
			n = priority(text)
		case c == 'k':
			n = decodedPriority(text)
		case isDigit(c):
			n = max(kmsgHeader(text), wallClock(text))
		case c >= 'A' && c <= 'W':
			n = wallClock(text)
		}
		if n == 0 {
			break
		}
		rest = text[n:]
	}
	return rest, uptime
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
	if end < 0 || strings.Contains(text[:end], "0x") {
		return 0
	}
	if caller := strings.TrimLeft(text[1:end], " "); len(caller) > 1 && (caller[0] == 'T' || caller[0] == 'C') && span(caller[1:], "") == len(caller)-1 {
		return end + 1
	}
	for i := 2; i < end-1; i++ {
		if (text[i] == ':' || text[i] == '.') && isDigit(text[i-1]) && isDigit(text[i+1]) {
			return end + 1
		}
	}
	return 0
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
	if strings.HasPrefix(rest, "stdout F") || strings.HasPrefix(rest, "stderr F") { // a container runtime's log
		return len(text) - len(rest) + len("stdout F")
	}
	for words := range 3 {
		field, after = textfile.Field(rest)
		if strings.HasSuffix(field, "]:") && !strings.HasPrefix(field, "]") || named && words == 1 && strings.HasSuffix(field, ":") {
			return len(text) - len(rest) + len(field)
		}
		rest = after
	}
	return end
}
