package trace

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/textfile"
)

// headSize is how much of a file decides whether it is text, and whether it is a program or a manual.
const headSize = 32 << 10

// Detect reports whether the start of a file holds a trace.
func Detect(head []byte) bool {
	e := examineHead(head)
	if e.isDocument() {
		return false
	}
	// What is little more than frames needs no other evidence, such as one pasted address.
	return e.convincing || e.plausible > 0 && 2*e.plausible >= e.lines || e.framed > 0 && 4*e.framed >= 3*e.lines
}

// Scan reports whether there is a trace anywhere in a file whose start shows none.
func Scan(ctx context.Context, src source.Source) (bool, error) {
	if src.Size() <= headSize {
		return false, nil
	}
	head, err := source.Read(src, 0, headSize)
	if err != nil || !textfile.IsText(head) || examineHead(head).isDocument() {
		return false, err
	}
	// Only lines near those that could be frames are parsed, a window at a time.
	const window, reach = 4096, 3
	var kept []line
	var recent [reach][]byte
	distance := reach + 1
	lines := textfile.NewReader(ctx, src, "")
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

// evidence counts what speaks for and against some lines being a trace.
type evidence struct {
	lines      int  // that are not empty
	framed     int  // lines with frames
	plausible  int  // lines with frames that are unlikely to be anything else
	convincing bool // a stack is unmistakable
	logged     int  // lines with a kernel's time stamp
	code       int  // lines of a program
	markup     int  // lines that give a manual its structure
}

// isDocument reports whether the text is source code or a manual, either of which may quote a trace as an example.
func (e evidence) isDocument() bool {
	return (e.code >= 3 && 12*e.code >= e.lines-e.framed || e.markup >= 4) && 2*max(e.framed, e.logged) < e.lines
}

func examineHead(head []byte) evidence {
	if !textfile.IsText(head) {
		return evidence{}
	}
	var lines []line
	code, markup := 0, 0
	for l := range textfile.NewReader(context.Background(), bytes.NewReader(head), "").Lines {
		parsed := newLine(string(l.Text), l.Body)
		lines = append(lines, parsed)
		switch body := parsed.message; {
		case len(body) != len(l.Body) || body == "": // it was logged, whatever it says
		case hasAnyPrefix(body, codeStarts) || strings.IndexByte(";{", body[len(body)-1]) >= 0 || body == "}":
			code++
		case hasAnyPrefix(body, markupStarts):
			markup++
		}
	}
	e := examine(lines)
	e.code, e.markup = code, markup
	return e
}

var (
	codeStarts   = []string{"#include", "#define", "#!/", "//", "/*", "package ", "import ", "def ", "class ", "return ", `"""`}
	markupStarts = []string{"## ", "### ", "```", ".. ", "|---", "| ---"}
)

func examine(lines []line) (e evidence) {
	for _, l := range lines {
		if l.message != "" {
			e.lines++
		}
		if l.uptime >= 0 {
			e.logged++
		}
	}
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
		case isAddress || f.hasOffset && len(f.name) > 3:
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
