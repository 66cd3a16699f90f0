package grammar

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// Parse finds the frame at the end of a line. It may be as little as a name or a position: the lines around it decide what that is worth.
func (p *Parser) Parse(line string) (Frame, bool) {
	if strings.HasSuffix(line, "`") && strings.Count(line, "`") == 2 { // Markdown
		line = strings.ReplaceAll(line, "`", "")
	}
	p.tokenize(line)
	f, ok := p.read(p.tokens)
	if !ok || !f.Located() && !f.Has(HasIndex) {
		// What only kernels write is a frame even within a sentence.
		for i, t := range p.tokens {
			if t.kind == offset && t.size != 0 {
				f, ok = p.read(p.tokens[:p.endOfMention(i)])
				f.Shape |= Noisy
				break
			}
		}
	}
	if !ok {
		f = Frame{Before: line, Lead: line}
	}
	ok = p.applyFields(&f, ok)
	if f.Size == 0 && !f.Any(Angled|Labelled) && f.Lead != "" && p.hasAddressBefore(len(f.Lead)) {
		if other, found := p.scattered(); found && (!f.Sure() || other.Address != f.Address && (other.Sure() || isStackPointer(f.Address))) {
			return other, true
		}
	}
	return f, ok
}

// endOfMention returns the index of the first token after a kernel frame's offset and module.
func (p *Parser) endOfMention(offsetAt int) int {
	end := offsetAt + 1
	if end < len(p.tokens) && p.tokens[end].kind == aside {
		return end + 1
	}
	for end < len(p.tokens) && p.tokens[end].in == '[' {
		end++
	}
	return end
}

// A reading gives tokens their roles, from right to left.
type reading struct {
	*Parser
	Frame
	tokens []token
	next   int // tokens from here on have been taken
	first  int // the first of them that is more than a filler

	// Left of an address or an offset, a word may as well end a log's prefix. It is a part only if an index or an address precedes it.
	unsure bool

	pair       string // the X of "(X+0x1c)", which may be a function or a module
	pairOffset uint64
	remark     string // the text of the last aside
	leading    bool   // the address stands before the name
}

func (p *Parser) read(tokens []token) (Frame, bool) {
	r := reading{Parser: p, tokens: tokens, next: len(tokens), first: len(tokens)}
	if f, ok := r.javaFrame(); ok {
		return f, true
	}
	kept := r
	for r.next > 0 && !r.Has(HasIndex) && r.take() {
		if !r.unsure {
			kept = r
		}
	}
	if r.next == 0 && r.unsure && r.Module != "" && r.Name == kept.Name && !tokens[0].colon && tokens[0].kind == module {
		kept = r
	}
	return kept.finish()
}

func (r *reading) anchored() bool { return r.Located() || r.pair != "" }

func (r *reading) named() bool { return r.Name != "" || r.Has(Placeholder) }

// peek returns the token that is n from being taken, from 0.
func (r *reading) peek(n int) token {
	if r.next-1-n < 0 {
		return token{kind: field}
	}
	return r.tokens[r.next-1-n]
}

// advance takes n tokens that are a part of the frame.
func (r *reading) advance(n int) bool {
	r.next -= n
	r.first = r.next
	return true
}

// take gives the next token its role, and reports whether it has one.
func (r *reading) take() bool {
	t := r.peek(0)
	switch t.kind {
	case filler:
		if t.shape != AfterAt || r.next < len(r.tokens) && r.tokens[r.next].kind == address {
			r.Shape |= t.shape
		}
		r.next--
		return true
	case field:
		if r.anchored() && t.in == 0 && !r.Has(HasOffset|Labelled) {
			return false
		}
		r.next--
		return true
	case index:
		return r.takeIndex(t)
	case address:
		return r.takeAddress(t)
	case offset:
		return r.takeOffset(t)
	case module, owner:
		return r.takeModule(t)
	case position:
		opensLine := r.next == 1 && t.colon && r.Has(WordIn)
		if r.File != "" || r.leading && !opensLine {
			return false
		}
		r.File, r.Line = r.textOf(t), int(t.value)
		r.unsure = r.anchored() && !opensLine && (r.next == len(r.tokens) || r.tokens[r.next].in != '(')
	case buildID:
		return r.takeBuildID(t)
	case placeholder:
		if t.shape == Doubtful && (r.Name != "" || r.Has(HasAddress) && !r.Has(AtSign)) {
			r.Shape |= Doubtful
		} else if r.Name == "" {
			r.Shape |= Placeholder
		}
	case aside:
		return r.takeAside(t)
	case word:
		return r.takeWord(t)
	case extent:
		return false
	}
	return r.advance(1)
}

func (r *reading) takeIndex(t token) bool {
	if r.first == len(r.tokens) {
		if t.shape != SharpIndex {
			return false
		}
		r.Shape |= Placeholder
	}
	if t.shape == 0 && r.File != "" && r.Line == 0 && r.peek(2).kind == address { // columns of ADDRESS NAME LINE FILE
		r.Line = int(t.value)
		return r.advance(1)
	}
	// abseil puts a frame's size behind its address, and eu-stack the 1 that it subtracts.
	if t.shape == 0 && !r.Has(HasAddress) && (r.peek(1).kind == address && !r.peek(1).shape.Has(BareHex) || r.textOf(r.peek(1)) == "-" && r.peek(2).kind == address) {
		r.next--
		return true
	}
	r.Index, r.Shape, r.unsure = int(t.value), r.Shape|t.shape|HasIndex, false
	return r.advance(1)
}

func (r *reading) takeAddress(t token) bool {
	if r.peek(1).kind == filler && r.textOf(r.peek(1)) == "BuildId" {
		return r.takeBuildID(t)
	}
	switch {
	case !r.Has(HasAddress):
		if t.shape.Has(BareHex) && !r.acceptsBare(t) {
			return false
		}
		r.leading = r.named() || r.pair != "" || r.Module != "" && !r.peek(1).shape.Any(AtSign|AfterAt)
		r.Address, r.Shape = t.value, r.Shape|t.shape|HasAddress
		if t.in == '[' {
			r.Shape |= Bracketed
		}
		if t.in == '(' && t.shape.Has(Angled) {
			r.Shape |= Doubtful // s390
		}
	case t.value == r.Address:
		r.Shape, r.leading = r.Shape|t.shape&Angled, true
	case t.in == '[' && !t.shape.Has(Angled): // ppc64 and crash(8) print the stack pointer too
	default:
		return false
	}
	r.unsure = false
	return r.advance(1)
}

// acceptsBare reports whether digits without 0x are an address, and not a time or a process's id.
func (r *reading) acceptsBare(t token) bool {
	before := r.peek(1)
	return t.size == 8 || t.size == 16 || IsCodeAddress(t.value) || before.shape.Any(AtSign|HashIndex) ||
		r.next == 1 && r.Has(Decimal) || t.in == '[' && r.first == len(r.tokens) && before.in == '('
}

func (r *reading) takeBuildID(t token) bool {
	switch {
	case r.BuildID != "" || r.named():
		return false
	case r.Has(HasAddress) && !r.Has(HasBase): // bpftrace's BUILDID OFFSET
		if r.Module != "" || t.end-t.start != 40 || r.Has(BareHex) {
			return false
		}
		r.ModuleOffset, r.Address, r.Shape = r.Address, 0, HasModuleOffset|FileOffset
	case t.in == '[' && r.peek(1).in == '[' && r.peek(1).kind == word: // the kernel's [MODULE BUILDID]
		r.Module, r.BuildID = r.textOf(r.peek(1)), strings.ToLower(r.textOf(t))
		return r.advance(2)
	}
	r.BuildID = strings.ToLower(r.textOf(t))
	return r.advance(1)
}

// takeOffset takes an offset, and what it counts from.
func (r *reading) takeOffset(t token) bool {
	if from := r.peek(1); from.kind == filler && from.end < t.start && r.peek(2).kind == module {
		r.next-- // Python's "FILE", at +0x1c
	}
	from := r.peek(1)
	switch {
	case r.next == 1 || from.in != t.in || from.kind == owner || from.kind == aside && r.textOf(from) == "()":
		if r.Has(HasModuleOffset) || t.in == 0 || t.in == '<' {
			return false
		}
		r.ModuleOffset, r.Shape, r.unsure = t.value, r.Shape|HasModuleOffset, false
		if from.kind == aside && from.in == t.in {
			r.next--
		}
		r.advance(1)
		return r.takeDetachedOwner(t)
	case from.kind == address:
		if r.Has(HasModuleOffset) || t.shape.Has(Decimal) && r.peek(2).value != from.value+t.value {
			return false
		}
		if !r.Has(HasAddress) {
			r.Address = from.value + t.value
		}
		r.Base, r.ModuleOffset, r.Shape = from.value, t.value, r.Shape|HasBase|HasModuleOffset|HasAddress
	case from.kind == position:
		r.File, r.Line = r.textOf(from), int(from.value)
		r.Offset, r.Shape = t.value, r.Shape|HasOffset|t.shape
	case from.kind == placeholder:
		r.Shape |= Placeholder
		if r.Has(HasAddress) && !r.Has(HasModuleOffset) && !t.shape.Has(Decimal) && t.value > 0 && (r.Address-t.value)&minAddress == 0 {
			r.ModuleOffset, r.Shape = t.value, r.Shape|HasModuleOffset // only a module starts at a page
		}
	case from.kind == module || t.in == '[' && from.kind == word && !t.shape.Has(Decimal):
		if r.Has(HasModuleOffset) || t.shape.Has(Decimal) {
			return false
		}
		r.Module, r.ModuleOffset, r.Shape = r.textOf(from), t.value, r.Shape|HasModuleOffset|t.shape|from.shape
	case from.kind == word && t.size == 0 && !t.shape.Has(Decimal) && (t.shape.Has(Spaced) || t.in == '(' && r.peek(2).in != '(' && r.peek(2).kind != owner) &&
		!isCall(r.textOf(from)) && !r.peek(2).shape.Has(Qualified) && !r.named() && r.pair == "":
		r.pair, r.pairOffset, r.Shape = r.textOf(from), t.value, r.Shape|t.shape
	default:
		return r.takeNameAndOffset(t)
	}
	r.unsure = false
	r.advance(2)
	return r.takeDetachedOwner(t)
}

func (r *reading) takeNameAndOffset(t token) bool {
	if r.Name != "" || r.Has(HasOffset) || r.peek(1).colon {
		return false
	}
	r.next--
	if !r.takeName() {
		r.next++
		return false
	}
	r.Offset, r.Size, r.Shape, r.unsure = t.value, t.size, r.Shape|HasOffset|t.shape, false
	if t.in == '<' {
		r.Shape |= Annotation
	}
	return r.takeDetachedOwner(t)
}

// takeDetachedOwner reads what stands before "(NAME+0x1c) [0x401136]" as the module, even with a space between them.
func (r *reading) takeDetachedOwner(t token) bool {
	if before := r.peek(0); t.in == '(' && r.Has(Bracketed) && !r.leading && r.Module == "" && before.kind == word {
		return r.takeTitle()
	}
	return true
}

func (r *reading) takeModule(t token) bool {
	name := r.textOf(t)
	switch {
	case r.Module != "":
		return false
	case t.kind == owner && (!strings.Contains(name, "/") || strings.Contains(name, ":")):
		return r.takeTitle()
	}
	glued := t.kind == owner || t.shape.Has(Qualified) || r.next < len(r.tokens) && r.tokens[r.next].in == '('
	r.unsure = r.unsure || r.anchored() && !glued && (r.leading || !r.Has(Bracketed))
	r.Module, r.Shape = name, r.Shape|t.shape
	return r.advance(1)
}

// takeTitle takes all that stands between the index and the brackets. glibc prints a program as its argv[0], which servers rewrite.
func (r *reading) takeTitle() bool {
	last, count := r.peek(0), 1
	for count < r.next && !r.peek(count).shape.Any(HashIndex|ColonIndex|DotIndex) {
		count++
	}
	r.Module, r.unsure = strings.Trim(r.text[r.peek(count-1).start:last.end], `"`), false
	if r.Module = strings.TrimSuffix(r.Module, "()"); count > 1 {
		r.Shape |= Titled
	}
	return r.advance(count)
}

func (r *reading) takeAside(t token) bool {
	text := r.textOf(t)
	content := strings.Trim(text, "()[]")
	switch {
	case t.shape == Arguments && !r.named():
		r.Shape |= Arguments
	case r.anchored() && IsStackName(text), r.leading && text[0] == '[' && r.peek(1).kind == index && r.peek(1).shape == 0:
		r.next--
		return true
	case r.anchored() && !r.Has(HasAddress) && r.peek(1).kind == address:
		r.Shape |= CodeBytes
	case r.named() || r.anchored() && r.pair == "" && !r.Has(HasModuleOffset):
		return false
	case content == "inexact" || content == "unreliable":
		r.Shape |= Doubtful
	case content == "P" || content == "PK":
		r.Shape |= Interrupted
	case content == "inline" || content == "inlined":
		r.Shape |= Inlined
	case content == "opt" || content == "artificial" || strings.HasPrefix(content, "clone ") || text[0] == '(' && len(content) == 1:
	case text[0] == '[' && r.Module == "" && !strings.Contains(content, " "):
		if r.Module = content; content == "vdso" || content == "heap" || content == "stack" || strings.HasPrefix(content, "anon") {
			r.Module = text
		}
	default:
		r.remark = text
	}
	return r.advance(1)
}

// IsStackName reports whether text is a kernel's mark such as <TASK>, </IRQ>, <#DF> or <<EOE>>.
func IsStackName(text string) bool {
	return len(text) > 2 && text[0] == '<' && strings.Trim(text, "</>#_ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

func (r *reading) takeWord(t token) bool {
	text := r.textOf(t)
	switch {
	case text == "pc" && r.Has(HasAddress) && r.peek(1).kind == index:
		r.Shape |= AfterPC
		r.next--
		return true
	case r.next == 1 && (text == "C" || text == "V" || text == "A") && r.anchored():
		r.Shape, r.unsure = r.Shape|LetterIndex|HasIndex, false
		return r.advance(1)
	case r.Has(Bracketed) && !r.named() && r.Module == "" && !r.Has(HasModuleOffset) && strings.HasSuffix(text, "()") &&
		!strings.Contains(text, "::") && !r.peek(1).shape.Has(HashIndex):
		return r.takeTitle() // glibc's PROGRAM() [ADDRESS]
	case r.leading && r.Module == "" && !t.colon && r.peek(1).kind == index && r.peek(1).shape == 0:
		r.Module, r.unsure = text, true // INDEX MODULE ADDRESS NAME
		return r.advance(1)
	case r.leading && r.Module == "" && !t.colon && r.next == 1 && r.Size == 0 && r.standsInColumn(t),
		!r.named() && !r.anchored() && r.Module == "" && r.peek(1).shape.Has(WordIn) && r.peek(2).kind == offset:
		r.Module = text // columns of MODULE ADDRESS NAME, or NAME + OFFSET in MODULE
		return r.advance(1)
	case r.Name != "" || r.leading:
		return false
	}
	unsure := r.anchored() && t.in != '(' && (!r.Has(Bracketed) || !isCall(text))
	if !r.takeName() {
		return false
	}
	r.unsure, r.Shape = unsure, r.Shape&^Placeholder
	return true
}

// standsInColumn reports whether the first word of a line is the first of the columns MODULE ADDRESS NAME.
func (r *reading) standsInColumn(t token) bool {
	if r.Has(BareHex) {
		return r.Has(Padded) && (r.Has(Placeholder) || r.Line != 0)
	}
	return r.tokens[1].kind == address && r.tokens[1].start-t.end > 2 && t.end-t.start > 3 && IsCodeAddress(r.Address) && len(r.tokens) == 3
}

// takeName takes a function's name. Only C++ and Rust have names of several words.
func (r *reading) takeName() bool {
	last := r.peek(0)
	if last.colon && !r.anchored() || last.kind != word && last.kind != aside && last.kind != filler && last.kind != position {
		return false
	}
	count, calls := 1, isCall(r.textOf(last))
	for n := 1; n < r.next; n++ {
		t := r.peek(n)
		text := r.textOf(t)
		if t.in != last.in || t.colon || text == "[inlined]" || t.kind != word && t.kind != aside && text != "to" ||
			t.kind == word && (!startsName(text) || r.next-n == 1 && len(text) == 1) {
			break
		}
		if calls = calls || isCall(text); calls && t.kind == word {
			count = n + 1
		}
	}
	name := r.text[r.peek(count-1).start:last.end]
	if !startsName(name) || last.kind == aside && count == 1 {
		return false
	}
	r.Name, r.Shape = name, r.Shape|last.shape&Arguments
	r.advance(count)
	if r.textOf(r.peek(0)) == "[inlined]" && r.peek(1).kind == word { // lldb puts the function that holds it first
		r.advance(2)
	}
	return true
}

func startsName(text string) bool {
	return text != "" && !isDigit(text[0]) && (printed.IsSymbolByte(text[0]) || text[0] >= 0x80 || strings.IndexByte("~<({*&", text[0]) >= 0 && len(text) > 1) &&
		(text[len(text)-1] != ']' || strings.Contains(text, "["))
}

func isCall(text string) bool {
	return strings.Contains(text, "::") || strings.HasSuffix(text, ")") && text[0] != '(' || text == "operator"
}

// javaFrame reads the JVM's lines for Java code and stubs, which have a letter and a name that needs no lookup.
func (r *reading) javaFrame() (Frame, bool) {
	letter, rest := textfile.Field(r.text)
	if letter != "j" && letter != "J" && letter != "v" {
		return Frame{}, false
	}
	for word := range strings.FieldsSeq(rest) {
		if name, _, isMethod := strings.Cut(word, "("); isMethod && strings.Contains(name, ".") || word[0] == '~' {
			return Frame{Shape: HasIndex | LetterIndex, Name: strings.TrimPrefix(name, "~")}, true
		}
	}
	return Frame{}, false
}

// finish settles what could only be told from the whole frame.
func (r *reading) finish() (Frame, bool) {
	if r.first == len(r.tokens) {
		return Frame{}, false
	}
	f := r.Frame
	if r.pair != "" {
		// A module starts at a page, and a function seldom does.
		startsPage := (f.Address-r.pairOffset)&minAddress <= 1 && !f.Has(Bracketed)
		if f.Module == "" && (r.named() || !f.Has(HasAddress) || startsPage) {
			f.Module, f.ModuleOffset, f.Shape = r.pair, r.pairOffset, f.Shape|HasModuleOffset
		} else {
			f.Name, f.Offset, f.Shape = r.pair, r.pairOffset, f.Shape|HasOffset
		}
	}
	if f.Has(HasAddress|HasModuleOffset) && (f.Address-f.ModuleOffset)&minAddress == 1 {
		f.ModuleOffset, f.Shape = f.ModuleOffset+1, f.Shape|OffByOne
	}
	if colon := strings.LastIndexByte(f.Module, ':'); f.Has(HasModuleOffset) && !f.Has(Titled) && colon > strings.LastIndexByte(f.Module, '/')+1 && f.Module[0] == '/' {
		f.Module = f.Module[:colon] // a sanitizer's ":ARCH"
	}
	switch content := strings.Trim(r.remark, "()"); {
	case r.remark == "":
	case !r.named() && (r.remark[0] == '<' && f.Has(HashIndex) && strings.Contains(r.remark, " ") || f.Line != 0):
		f.Name = r.remark // <signal handler called>, (below main)
	case f.Module == "" && r.remark[0] == '(' && r.leading && f.Any(HasIndex|Decimal|WordIn) && !f.Has(Arguments) && printed.IsSymbol(strings.ReplaceAll(content, "-", "_")):
		f.Module = content
	}
	// What a log puts behind glibc's frame is not its name.
	if f.Has(Bracketed) && r.leading && f.Module != "" && !f.Has(HasOffset) && f.Line == 0 && !isCall(f.Name) && !strings.HasPrefix(f.Name, "_Z") {
		f.Name = ""
	}
	if strings.HasPrefix(f.Name, "UnknownFunction") {
		f.Name, f.Shape = "", f.Shape|Placeholder
	}
	// An offset that leads out of the function makes its name only a landmark.
	if int64(f.Offset) < 0 || f.Has(CodeBytes) && f.Size == 0 {
		f.Name, f.Offset, f.Shape = "", 0, f.Shape&^HasOffset|Placeholder
	}
	f.Before, f.Lead = r.textBefore(r.first), r.textBefore(r.next)
	return f, f.Located() || f.Name != "" || f.File != "" || f.Module != "" || f.Has(Placeholder|HasIndex)
}

// textBefore returns the line up to a token, without the brackets and quotes that open there.
func (r *reading) textBefore(i int) string {
	if i == 0 {
		return ""
	}
	return strings.TrimRight(r.text[:r.tokens[i].start], " \t([<\"',")
}

// Row returns the frames of a line that ends with several that are only addresses or modules with offsets.
func (p *Parser) Row(line string) (frames []Frame, commas bool) {
	p.tokenize(line)
	r := reading{Parser: p, tokens: p.tokens, next: len(p.tokens)}
	count := 0
	for ; r.next > 0; count++ {
		if t := r.peek(0); t.kind == offset && r.peek(1).kind == module && t.in == 0 {
			r.next -= 2
		} else if t.kind == address && !t.colon && !t.shape.Has(Angled) && (!t.shape.Has(BareHex) || IsCodeAddress(t.value)) {
			r.next--
		} else {
			break
		}
	}
	if row := p.tokens[r.next:]; count < 2 || len(row) == 2 && row[0].value == row[1].value { // a tracer repeats an address that it cannot name
		return nil, false
	}
	lead := r.textBefore(r.next)
	for i := r.next; i < len(p.tokens); i++ {
		f := Frame{Shape: p.tokens[i].shape | HasAddress, Address: p.tokens[i].value, Before: lead, Lead: lead}
		if p.tokens[i].kind == module {
			f.Shape, f.Module, f.ModuleOffset = HasModuleOffset, p.textOf(p.tokens[i]), p.tokens[i+1].value
			i++
		}
		frames = append(frames, f)
	}
	return frames, strings.Contains(p.text[p.tokens[r.next].start:], ",")
}
