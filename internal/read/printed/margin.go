package printed

import (
	"bytes"
	"context"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
)

// CutSimilar removes a prefix that differs from an example only in its numbers and spaces.
func CutSimilar(line, example string) (rest string, ok bool) {
	rest = line
	for example = strings.TrimSpace(example); example != ""; example = strings.TrimLeft(example, " \t") {
		rest = strings.TrimLeft(rest, " \t")
		switch digits := span(rest, ""); {
		case isDigit(example[0]) && digits > 0:
			if rest, example = rest[digits:], example[span(example, ""):]; example == "" && rest != "" && rest[0] != ' ' && rest[0] != '\t' {
				return line, false
			}
		case rest != "" && rest[0] == example[0]:
			rest, example = rest[1:], example[1:]
		default:
			return line, false
		}
	}
	return rest, true
}

// CommonMargin finds what stands before nearly all of some lines, such as "web-1 | " or a line number.
// An empty line of the original gives it away, because that holds nothing else. It returns "" if there is none.
func CommonMargin(lines []string) string {
	const minLines = 4
	margin, counted := "", 0
	for _, line := range lines {
		if line == "" {
			continue
		}
		if counted++; margin == "" || len(line) < len(margin) {
			margin = line
		}
	}
	if counted < minLines || len(margin) > maxPrefix {
		return ""
	}
	others, filled := 0, 0
	for _, line := range lines {
		if rest, ok := CutSimilar(line, margin); !ok && line != "" {
			others++
		} else if rest != "" {
			filled++
		}
	}
	if others > counted/10 || 2*filled < counted {
		return ""
	}
	return margin
}

// A Margin is what a logger has put before every line of a tool's output. Its zero value is none.
type Margin struct {
	logged bool   // CutPrefix knows it
	rest   string // an example of what that leaves
}

// LearnMargin finds the margin in the start of a file.
func LearnMargin(head []byte) Margin {
	var lines, messages []string
	logged, filled := 0, 0
	for line := range textfile.NewReader(context.Background(), bytes.NewReader(head), task.Step{}).Lines {
		body := string(line.Body)
		message, _ := CutPrefix(body)
		lines, messages = append(lines, body), append(messages, strings.TrimSpace(message))
		if body != "" {
			filled++
		}
		if len(message) < len(body) {
			logged++
		}
	}
	whole := max(len(lines)-1, 0) // the head may end within a line
	if 10*logged > 9*filled {
		return Margin{true, CommonMargin(messages[:whole])}
	}
	return Margin{false, CommonMargin(lines[:whole])}
}

// ReadMargin finds the margin of a file.
func ReadMargin(src source.Source) (Margin, error) {
	const headSize = 32 << 10
	head, err := source.Read(src, 0, uint64(min(src.Size(), headSize)))
	return LearnMargin(head), err
}

// Cut returns a line without the margin.
func (m Margin) Cut(body []byte) []byte {
	if m == (Margin{}) {
		return body
	}
	line := string(body)
	if m.logged {
		line, _ = CutPrefix(line)
		line = strings.ReplaceAll(line, "#011", "\t") // as rsyslog writes a tab
	}
	line, _ = CutSimilar(line, m.rest)
	return []byte(strings.TrimSpace(line))
}
