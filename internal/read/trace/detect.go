package trace

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
)

// headSize is how much of a file decides whether it is text, and whether it is a program or a manual.
const headSize = 32 << 10

// Detect reports whether the start of a file holds a trace.
func Detect(head []byte) bool {
	s := surveyHead(head)
	if s.candidates == 0 || s.isDocument() {
		return false
	}
	var lines []line
	for l := range linesOf(head) {
		lines = append(lines, newLine(string(l.Text), l.Body))
	}
	e := examine(lines)
	// What is little more than frames needs no other evidence, such as one pasted address.
	return e.convincing || e.plausible > 0 && 2*e.plausible >= s.lines || e.framed > 0 && 4*e.framed >= 3*s.lines
}

// Scan reports whether there is a trace anywhere in a file whose start shows none.
func Scan(ctx context.Context, src source.Source) (bool, error) {
	if src.Size() <= headSize {
		return false, nil
	}
	head, err := source.Read(src, 0, headSize)
	if err != nil || !textfile.IsText(head) || surveyHead(head).isDocument() {
		return false, err
	}
	// Only lines near those that could be frames are parsed, a window at a time.
	const window, reach = 4096, 3
	var kept []line
	var recent [reach][]byte
	distance := reach + 1
	lines := textfile.NewReader(ctx, src, task.Step{})
	for l := range lines.Lines {
		if distance++; mayBeFrame(l.Body) {
			if distance > reach {
				kept = append(kept, line{uptime: -1})
			}
			for back := min(distance-reach-1, reach, l.Number-1); back > 0; back-- {
				kept = append(kept, newLine(string(recent[(l.Number-back)%reach]), nil))
			}
			distance = 0
		}
		if distance <= reach {
			kept = append(kept, newLine(string(l.Text[:min(len(l.Text), 4096)]), l.Body[:min(len(l.Body), 4096)]))
		}
		recent[l.Number%reach] = append(recent[l.Number%reach][:0], l.Body...)
		if len(kept) >= window {
			if examine(kept).convincing {
				return true, nil
			}
			kept = slices.Delete(kept, 0, len(kept)-2*reach)
		}
	}
	return lines.Err() == nil && examine(kept).convincing, lines.Err()
}

func mayBeFrame(body []byte) bool {
	_, last := textfile.LastField(body)
	if address, ok := textfile.Hex(last); ok && isCodeAddress(address) {
		return true
	}
	if plus := bytes.LastIndexByte(last, '+'); plus > 0 {
		if _, ok := textfile.Decimal(last[plus+1:]); ok {
			return true
		}
	}
	return bytes.Contains(body, []byte("0x")) || bytes.HasSuffix(last, []byte(">]")) || bytes.HasPrefix(body, []byte("-   "))
}

// A survey counts the kinds of line at the start of a file. It is much cheaper than finding stacks.
type survey struct {
	lines      int // that are not empty
	candidates int // that may be frames
	logged     int // with a logger's prefix, whatever follows it
	code       int // of a program
	markup     int // that give a manual its structure
}

var (
	codeStarts   = []string{"#include", "#define", "#!/", "//", "/*", "package ", "import ", "def ", "class ", "return ", `"""`}
	markupStarts = []string{"## ", "### ", "```", ".. ", "|---", "| ---"}
)

func surveyHead(head []byte) (s survey) {
	if !textfile.IsText(head) {
		return s
	}
	for l := range linesOf(head) {
		body := l.Body
		if len(body) == 0 {
			continue
		}
		s.lines++
		startsWith := func(start string) bool { return body[0] == start[0] && bytes.HasPrefix(body, []byte(start)) }
		switch last := body[len(body)-1]; {
		case isLogged(body):
			if s.logged++; mayBeFrame(body) {
				s.candidates++
			}
		case last == ';' || last == '{' || last == '}' || last == ',' && body[0] != '@' && body[0] != ',' || slices.ContainsFunc(codeStarts, startsWith):
			s.code++
		case slices.ContainsFunc(markupStarts, startsWith):
			s.markup++
		case mayBeFrame(body):
			s.candidates++
		}
	}
	return s
}

func isLogged(body []byte) bool {
	if body[0] > '[' || !bytes.ContainsAny(body[:min(len(body), 8)], "0123456789") {
		return false
	}
	return len(newLine(string(body), nil).message) < len(body)
}

// isDocument reports whether the text is source code or a manual, either of which may quote a trace as an example.
func (s survey) isDocument() bool {
	return (s.code >= 3 && 10*s.code >= s.lines-s.candidates || s.markup >= 4) && 2*max(s.candidates, s.logged) < s.lines
}

func linesOf(head []byte) iter.Seq[textfile.Line] {
	return textfile.NewReader(context.Background(), bytes.NewReader(head), task.Step{}).Lines
}

// evidence counts what speaks for some lines being a trace.
type evidence struct {
	framed     int  // lines with frames
	plausible  int  // lines with frames that are unlikely to be anything else
	convincing bool // a stack is unmistakable
}

func examine(lines []line) (e evidence) {
	p := newParser()
	p.lines = lines
	_ = p.parse(context.Background(), func(s *stack) error { // nothing can fail
		e.add(s, lines)
		return nil
	})
	return e
}

func (e *evidence) add(s *stack, lines []line) {
	var sure, likely, last int
	for _, f := range s.frames {
		printedByTool := f.size != 0 || f.buildID != "" || f.hasAddress() && (f.module != "" || f.hasOffset || f.fileLine != 0)
		isAddress := f.hasAddress() && isCodeAddress(f.address)
		switch {
		case printedByTool || f.inKernel() && f.name != "" || f.offsetKind != noOffset:
			sure++
		case isAddress && !strings.HasSuffix(lines[f.line-1].message, ",") || f.hasOffset && len(f.name) > 3:
			likely++
		}
		if f.line != last && (printedByTool || isAddress) {
			e.plausible++
		}
		// A table of constants has commas, and neither a bare name nor "x+1" says anything.
		if f.line != last && (printedByTool || isAddress || f.hasOffset && len(f.name) > 3 ||
			f.hasAddress() && f.address > 0xff && !strings.Contains(lines[f.line-1].message, ",")) {
			e.framed++
		}
		last = f.line
	}
	e.convincing = e.convincing || s.shape == headed && (len(s.frames) > 1 || sure+likely > 0 || len(s.frames) == 1 && s.thread.Comm != "") || 3*sure+2*likely >= 6
}
