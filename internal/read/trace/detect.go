package trace

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/read/printed"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
)

// headSize is how much of a file decides whether it is text, and whether it is a program or a manual.
const headSize = 32 << 10

// Explains returns how many lines at the start of a file are frames, or 0 if it holds no trace.
func Explains(head []byte) int {
	s := surveyHead(head)
	if s.candidates == 0 || s.isDocument() {
		return 0
	}
	var text []string
	for l := range headLines(head).Lines {
		text = append(text, string(l.Text))
	}
	// What is little more than frames needs no other evidence, such as one pasted address.
	if e := examine(text); e.convincing || e.plausible > 0 && 2*e.plausible >= s.lines || e.framed > 0 && 4*e.framed >= 3*s.lines {
		return min(max(e.framed, 1), s.lines)
	}
	return 0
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
	const maxWindow, maxWindowBytes, reach = 4096, 8 << 20, 3
	var kept []string
	var recent [reach][]byte
	distance, size := reach+1, 0
	lines := textfile.NewReader(ctx, src, task.Step{})
	for l := range lines.Lines {
		if distance++; mayBeFrame(l.Body) {
			if distance > 2*reach {
				kept = append(kept, "", "…", "")
			}
			for back := min(distance-reach-1, reach, l.Number-1); back > 0; back-- {
				kept = append(kept, string(recent[(l.Number-back)%reach]))
			}
			distance = 0
		}
		if distance <= reach {
			kept, size = append(kept, string(l.Text)), size+len(l.Text)
		}
		recent[l.Number%reach] = append(recent[l.Number%reach][:0], l.Text[:min(len(l.Text), maxMessage)]...)
		if len(kept) >= maxWindow || size >= maxWindowBytes {
			if examine(kept).convincing {
				return true, nil
			}
			if kept = slices.Delete(kept, 0, max(len(kept)-2*reach, 0)); size >= maxWindowBytes {
				kept = kept[:0]
			}
			size = 0
		}
	}
	return lines.Err() == nil && examine(kept).convincing, lines.Err()
}

// frameSigns are in the lines of stacks whose numbers have no 0x, or in their headings.
var frameSigns = [][]byte{
	[]byte(" pc "), []byte("segfault at "), []byte(" ip:"), []byte(">]"), []byte(" at ffff"), []byte("acktrace"), []byte(`"frame`),
	[]byte(".so!"), []byte("@ "), []byte("#0 "), []byte("0# "), []byte("forrtl: "),
}

// mayBeFrame is a quick test that nearly every stack passes in some line.
func mayBeFrame(body []byte) bool {
	if len(body) == 0 {
		return false
	}
	_, last := textfile.LastField(body)
	if address, ok := textfile.Hex(last); ok && grammar.IsCodeAddress(address) {
		return true
	}
	if plus := bytes.LastIndexByte(last, '+'); plus > 0 {
		if _, ok := textfile.Decimal(last[plus+1:]); ok {
			return true
		}
	}
	return bytes.Contains(body, []byte("0x")) || bytes.HasPrefix(body, []byte("- ")) && body[len(body)-1] == ')' && len(last) > 2 && last[0] == '(' ||
		slices.ContainsFunc(frameSigns, func(sign []byte) bool { return bytes.Contains(body, sign) })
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
	for l := range headLines(head).Lines {
		body := l.Body
		if len(body) == 0 {
			continue
		}
		s.lines++
		startsWith := func(start string) bool { return body[0] == start[0] && bytes.HasPrefix(body, []byte(start)) }
		// JSON and a debugger's variables have braces too.
		opensBlock := bytes.HasSuffix(body, []byte(" {")) && body[0] != '"' && !bytes.HasSuffix(body, []byte("= {"))
		switch {
		case isLogged(body):
			if s.logged++; mayBeFrame(body) {
				s.candidates++
			}
		case body[len(body)-1] == ';' && (body[0] < '0' || body[0] > '9') && !bytes.HasSuffix(body, []byte("&gt;")) || opensBlock || slices.ContainsFunc(codeStarts, startsWith):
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
	rest, _ := printed.CutPrefix(string(body))
	return len(rest) < len(body)
}

// isDocument reports whether the text is source code or a manual, either of which may quote a trace as an example.
// A bug report has a manual's markup, but far less besides its stack.
func (s survey) isDocument() bool {
	const maxReport = 30 // lines
	traced := max(s.candidates, s.logged)
	return s.code >= 3 && 10*s.code >= s.lines-s.candidates && 2*traced < s.lines || s.markup >= 4 && 10*traced < s.lines && s.lines > maxReport
}

func headLines(head []byte) *textfile.Reader {
	return textfile.NewReader(context.Background(), bytes.NewReader(head), task.Step{})
}

// evidence counts what speaks for some lines being a trace.
type evidence struct {
	framed     int  // lines with frames
	plausible  int  // lines with frames that are unlikely to be anything else
	convincing bool // a stack is unmistakable
}

func examine(text []string) (e evidence) {
	lines, err := linesOf(context.Background(), text)
	if err == nil {
		p := newParser(lines)
		_ = p.parse(context.Background(), func(s *stack) error { // nothing can fail
			e.add(s, p)
			return nil
		})
	}
	return e
}

func (e *evidence) add(s *stack, p *parser) {
	score, last := 0, -1
	for i := range s.frames {
		f := &s.frames[i]
		isSure := f.grade() == sure || f.inKernel() && f.Name != "" || f.Has(grammar.HasModuleOffset) && f.grade() == likely
		isAddress := f.hasAddress() && grammar.IsCodeAddress(f.Address)
		switch {
		case isSure, isAddress && !f.OnlyAddress(), f.Has(grammar.HasIndex|grammar.HasAddress) && f.Any(grammar.HashIndex|grammar.Bracketed):
			score += 3
		case isAddress || f.grade() == likely && !f.OnlyAddress():
			score += 2
		}
		if f.at != last && (isSure || isAddress) {
			e.plausible += 1 + f.below
		}
		// A table of constants has commas, and neither a bare name nor "x+1" says anything.
		if f.at != last && (isSure || isAddress || f.grade() == likely && !strings.Contains(p.message(f.at), ",")) {
			e.framed += 1 + f.below
		}
		last = f.at
	}
	if s.role == sample {
		crashed := s.thread.Cause.Summary != "" && score > 0
		e.convincing = e.convincing || score >= 6 || crashed || s.headed && (len(s.frames) > 1 || score > 0 || len(s.frames) == 1 && s.thread.Comm != "")
	}
}
