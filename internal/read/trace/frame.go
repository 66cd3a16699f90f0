package trace

import (
	"cmp"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
	"github.com/symdrop/symdrop/internal/read/trace/grammar"
)

// A frame is what the grammar found in a line or two, and how that is to be read.
type frame struct {
	grammar.Frame
	at     int   // the index of its first line
	below  int   // how many more lines it has
	line   int32 // that line's number in the text
	flags  model.Flags
	origin origin
	cut    bool // its line was, so parts may be missing
}

// origin is what a frame's ModuleOffset counts from.
type origin uint8

const (
	fromLoadBias   origin = iota // so it is one of the module's own virtual addresses
	fromImageStart               // the first mapping, which is the same unless the program is not position-independent
)

func (f *frame) inKernel() bool   { return f.flags&model.InKernel != 0 }
func (f *frame) hasAddress() bool { return f.Has(grammar.HasAddress) }

// A grade is how much one line looks like a frame.
type grade uint8

const (
	weak   grade = iota // only its neighbours can make it one
	likely              // two such lines may be a stack
	sure
)

// minAddress is the end of the first page, in which no code lies.
const minAddress = 0xfff

func (f *frame) grade() grade {
	switch {
	case f.Sure():
		return sure
	case f.Has(grammar.Noisy) || !f.Located() || f.hasAddress() && f.Address <= minAddress:
		return weak
	case f.Has(grammar.HasIndex), f.Has(grammar.Scattered), f.Has(grammar.Labelled) && (f.Module != "" || f.BuildID != "" || f.Has(grammar.HasBase)):
		return likely
	case f.Lead != "" || f.Has(grammar.Labelled) || f.Has(grammar.BareHex) && !grammar.IsCodeAddress(f.Address) && f.OnlyAddress():
		return weak
	case !f.hasAddress() && f.Has(grammar.Decimal) && (len(f.Name) <= 3 || f.Has(grammar.Spaced)): // a sum
		return weak
	}
	return likely
}

type parsed struct {
	frame
	index int // of its line, plus one
	ok    bool
}

// parseLine returns the frame of one line, which is valid until a few more lines have been parsed.
func (p *parser) parseLine(i int) (*frame, bool) {
	slot := &p.recent[i%len(p.recent)]
	if slot.index == i+1 {
		return &slot.frame, slot.ok
	}
	l := &p.lines[i]
	*slot = parsed{frame{at: i, line: l.number, cut: l.cut}, i + 1, false}
	message := l.message
	if l.cut {
		message = wholePart(message)
	}
	if slot.Frame, slot.ok = p.grammar.Parse(message); !slot.ok || !slot.Located() || strings.Contains(message, `","`) {
		if cell, ok := p.grammar.Cell(message); ok {
			slot.Frame, slot.ok = cell, true
		}
	}
	if l.cut && slot.Size != 0 && slot.Module == "" { // the kernel's frame may have lost its module
		slot.Offset, slot.Size, slot.Shape = 0, 0, slot.Shape&^grammar.HasOffset
	}
	return &slot.frame, slot.ok
}

// wholePart returns a line that was cut without the name or number in which it ends.
func wholePart(message string) string {
	if isBalanced(message) && (strings.HasSuffix(message, "]") || strings.HasSuffix(message, ")")) {
		return message
	}
	for !isBalanced(message) && strings.ContainsAny(message, "([") {
		if message = strings.TrimSpace(message[:strings.LastIndexAny(message, "([")]); isBalanced(message) {
			return message
		} else if len(message) > maxWidth {
			return ""
		}
	}
	rest, last := textfile.LastField(message)
	if plus := strings.IndexByte(last, '+'); plus > 0 {
		return message[:len(message)-len(last)+plus]
	}
	return rest
}

// frameAt returns the frame that starts at a line, with the parts that the lines below add, and the index of the line after those.
func (p *parser) frameAt(i int) (f frame, next int, ok bool) {
	const maxLines = 3
	own, ok := p.parseLine(i)
	if !ok {
		return *own, i + 1, false
	}
	f = *own
	for next = i + 1; next < min(i+maxLines+1, len(p.lines)); next++ {
		part, ok := p.parseLine(next)
		if !ok || !f.absorb(part, !isBalanced(p.message(i))) {
			break
		}
		f.below++
	}
	return f, next, true
}

// absorb adds the parts of the line below a frame, if that only continues it. Debuggers and mail programs wrap lines,
// and Go and Rust put a frame's position below its name.
func (f *frame) absorb(part *frame, inArguments bool) bool {
	if part.Name != "" || part.Has(grammar.HasIndex) || part.cut || !inArguments && part.Lead != "" && !similar(part.Lead, f.Lead) {
		return false
	}
	samePage := (f.Address-part.ModuleOffset)&minAddress <= 1
	switch {
	case part.Line != 0 && f.File == "" && (!part.hasAddress() || !f.Located()):
		if strings.HasSuffix(part.File, ".go") {
			f.asGo(part)
		} else if !f.Located() && !f.Has(grammar.HasIndex) {
			return false
		}
		f.File, f.Line = part.File, part.Line
	case part.Module != "" && f.Module == "" && !part.Located() && f.Located() && !part.Has(grammar.Placeholder):
		f.Module, f.BuildID = part.Module, cmp.Or(part.BuildID, f.BuildID)
	case part.BuildID != "" && f.BuildID == "" && !part.Located() && f.Module != "":
		f.BuildID = part.BuildID
	case part.Has(grammar.HasModuleOffset) && f.Has(grammar.HasIndex|grammar.HasAddress) && !f.Has(grammar.HasModuleOffset) && samePage:
		f.Module, f.BuildID, f.origin = cmp.Or(f.Module, part.Module), cmp.Or(part.BuildID, f.BuildID), fromImageStart
		f.ModuleOffset, f.Shape = part.ModuleOffset+(f.Address-part.ModuleOffset)&minAddress, f.Shape|grammar.HasModuleOffset
	case part.OnlyAddress() && part.Has(grammar.Bracketed) && !f.hasAddress() && f.Located() && f.Module != "" && f.Size == 0:
		f.Address, f.Shape = part.Address, f.Shape|grammar.HasAddress|grammar.Bracketed
	default:
		return false
	}
	return true
}

// asGo makes a frame of Go's two lines: the call with its arguments, and the position with the offset. An inlined call has neither.
func (f *frame) asGo(position *frame) {
	if open := strings.LastIndexByte(f.Name, '('); open > 0 && strings.HasSuffix(f.Name, ")") {
		if f.Name[open:] == "(...)" && !position.Located() {
			f.Shape |= grammar.Inlined
		}
		f.Name, f.Shape = f.Name[:open], f.Shape|grammar.Arguments
	}
	if !f.Located() {
		f.Address, f.Offset, f.Shape = position.Address, position.Offset, f.Shape|position.Shape&(grammar.HasAddress|grammar.HasOffset)
	}
}

// similar reports whether two leads differ only in words that have digits, such as times and ids.
func similar(a, b string) bool {
	for a != b {
		var left, right string
		left, a = textfile.Field(a)
		right, b = textfile.Field(b)
		if left != right && (!strings.ContainsAny(left, "0123456789") || !strings.ContainsAny(right, "0123456789")) {
			return false
		}
	}
	return true
}

// untitle finds the program in a process's title. glibc prints a program as its argv[0], which servers rewrite:
// "postgres: alice shop SELECT". The lead is that of another frame of the stack, since a title has no visible start.
func (f *frame) untitle(lead string) {
	title, _ := printed.CutSimilar(f.Module, lead)
	words := strings.Fields(title)
	for i, word := range words {
		isPrefix := strings.IndexByte("0123456789[(<#*|-", word[0]) >= 0 || strings.HasSuffix(word, "]") || strings.HasSuffix(word, "]:")
		if !isPrefix || i == len(words)-1 {
			f.Module = strings.TrimSuffix(word, ":")
			return
		}
	}
}
