package grammar

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/read/printed"
)

type kind uint8

const (
	word        kind = iota // anything else
	filler                  // a word or sign that joins parts: "in", "at", "@"
	index                   // or any small number
	address                 //
	offset                  // +0x1c or +0x1c/0x90, from the token before it
	module                  //
	owner                   // whatever stands before "(+0x1c)" or "[0x401136]": a module, or the end of a title
	position                // file.c:12
	buildID                 //
	placeholder             //
	aside                   // brackets with none of the above in them
	field                   // label=value
	extent                  // the kernel's [START+SIZE] or [OFFSET,START+SIZE]
)

// A token is text[start:end] of its line.
type token struct {
	kind        kind
	in          byte // the bracket around it, or 0
	colon       bool // one follows it
	start, end  int
	shape       Shape
	value, size uint64
}

const (
	maxLine  = 64 << 10 // a C++ frame can have thousands of bytes
	maxDepth = 6        // of brackets that are looked into
)

// A Parser reads lines. Its zero value is ready, and it keeps its buffers from one line to the next.
type Parser struct {
	text     string
	tokens   []token
	partners []int32 // for a bracket, one more than the index of its partner
	open     []int32
}

func (p *Parser) textOf(t token) string { return p.text[t.start:t.end] }

func (p *Parser) tokenize(line string) {
	p.text, p.tokens = line, p.tokens[:0]
	if len(line) <= maxLine {
		p.matchBrackets()
		p.scan(0, len(line), 0, 0)
	}
}

// matchBrackets pairs brackets in one pass. A "<" that nothing closes is an operator, and so is any other lone bracket.
func (p *Parser) matchBrackets() {
	text := p.text
	p.partners, p.open = append(p.partners[:0], make([]int32, len(text))...), p.open[:0]
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '<':
			if i+1 < len(text) && text[i+1] != ' ' && !strings.HasSuffix(strings.TrimSuffix(text[:i], "<"), "operator") {
				p.open = append(p.open, int32(i))
			}
		case '(', '[', '{':
			p.open = append(p.open, int32(i))
		case '>':
			if i > 0 && text[i-1] != '-' {
				p.closeBracket('<', i)
			}
		case ')', ']', '}':
			for len(p.open) > 0 && text[p.open[len(p.open)-1]] == '<' {
				p.open = p.open[:len(p.open)-1]
			}
			p.closeBracket("([{"[strings.IndexByte(")]}", c)], i)
		case '"':
			if len(p.open) > 0 { // a string among a debugger's arguments may hold any bracket
				i = max(i, endOfString(text, i, 1<<10))
			}
		}
	}
}

func (p *Parser) closeBracket(opener byte, at int) {
	if last := len(p.open) - 1; last >= 0 && p.text[p.open[last]] == opener {
		p.partners[p.open[last]], p.partners[at] = int32(at)+1, p.open[last]+1
		p.open = p.open[:last]
	}
}

func (p *Parser) partner(i int) int { return int(p.partners[i]) - 1 }

// endOfString returns the index of the quote that closes the one at start, or -1 if none does within some bytes.
func endOfString(text string, start, within int) int {
	for i := start + 1; i < len(text) && i-start <= within; i++ {
		switch text[i] {
		case '"':
			return i
		case '\\':
			i++
		}
	}
	return -1
}

func isSeparator(c byte) bool { return c == ' ' || c == '\t' || c == ',' || c == '"' || c == '\'' }

// nextWord returns the bounds of the first word from an index on. Brackets keep their spaces.
func (p *Parser) nextWord(from, to int) (start, end int) {
	for start = from; start < to && isSeparator(p.text[start]); {
		start++
	}
	for end = start; end < to && !isSeparator(p.text[end]); {
		end = max(end, p.partner(end)) + 1
	}
	return start, min(end, to)
}

func (p *Parser) scan(from, to int, in byte, depth int) {
	for start, end := p.nextWord(from, to); start < to; start, end = p.nextWord(end, to) {
		if p.text[start] == '(' && p.partner(start) < 0 && strings.Contains(p.text[start:end], "=") { // a debugger wraps long arguments
			p.tokens = append(p.tokens, token{kind: aside, start: start, end: to, shape: Arguments})
			return
		}
		if last, ok := p.phrase(start, end, to, in); ok {
			end = last
			continue
		}
		colon := end-start > 1 && p.text[end-1] == ':' && p.text[end-2] != ':'
		count := len(p.tokens)
		if colon {
			p.word(start, end-1, in, depth)
		} else {
			p.word(start, end, in, depth)
		}
		if last := len(p.tokens) - 1; colon && last >= count {
			if p.tokens[last].colon = true; p.tokens[last].kind == index && !p.tokens[last].shape.Any(HashIndex) {
				p.tokens[last].shape |= ColonIndex
			}
		}
	}
}

// phrase reads a token that spans several words, and returns where it ends.
func (p *Parser) phrase(start, end, to int, in byte) (last int, ok bool) {
	text := p.text[start:end]
	if len(text) > len("line") && !strings.Contains(text, "=") {
		return 0, false
	}
	next, last := p.nextWord(end, to)
	following := strings.TrimSuffix(p.text[next:last], ":")
	var previous *token
	if len(p.tokens) > 0 {
		previous = &p.tokens[len(p.tokens)-1]
	}
	switch label, _, hasValue := strings.Cut(text, "="); {
	case text == "+":
		if t, ok := offsetToken(following); ok {
			t.start, t.end, t.in, t.shape = start, last, in, t.shape|Spaced
			p.tokens = append(p.tokens, t)
			return last, true
		}
	case text == "line" && previous != nil && (previous.kind == word || previous.kind == module || previous.kind == position):
		if line, ok := textfile.Decimal(following); ok && line < 1<<31 {
			previous.kind, previous.value = position, line
			return last, true
		}
	case text == "=" && previous != nil && next < last:
		previous.kind, previous.value, previous.size, previous.end = field, uint64(previous.end), uint64(next), last
		return last, true
	case text == "ip" || text == "ip:" || text == "nip":
		if _, ok := textfile.Hex(following); ok && len(following) >= 6 {
			p.addField(start, start+len(strings.TrimSuffix(text, ":")), next, last, in)
			return last, true
		}
	case hasValue && isLabel(label):
		value := start + len(label) + 1
		if value == end && end < to && p.text[end] == '"' {
			if quote := endOfString(p.text[:to], end, maxLine); quote > 0 {
				p.addField(start, value-1, value+1, quote, in)
				return quote, true
			}
		}
		p.addField(start, value-1, value, end, in)
		return end, true
	}
	return 0, false
}

// addField adds a token whose value and size are where its label ends and its value starts.
func (p *Parser) addField(start, labelEnd, valueStart, end int, in byte) {
	p.tokens = append(p.tokens, token{kind: field, in: in, start: start, end: end, value: uint64(labelEnd), size: uint64(valueStart)})
}

func isLabel(text string) bool {
	return text != "operator" && printed.IsSymbol(strings.TrimSuffix(text, "+"))
}

// word adds the tokens of a word, which it takes apart from its end.
func (p *Parser) word(start, end int, in byte, depth int) {
	text := p.text[start:end]
	if text == "" {
		return
	}
	t := token{start: start, end: end, in: in}
	switch opener := p.partner(end - 1); {
	case isPlaceholder(text):
		if t.kind = placeholder; text == "?" {
			t.shape = Doubtful
		}
	case depth > maxDepth:
	case strings.HasSuffix(text, "!<unknown>") && p.cutQualifier(start, end, in, depth):
		return
	case opener >= start && opener < end-1:
		p.group(start, opener, end, in, depth)
		return
	case p.cutOffset(start, end, in, depth) || p.cutQualifier(start, end, in, depth):
		return
	default:
		classify(&t, text)
	}
	if last := len(p.tokens) - 1; t.kind == word && last >= 0 && p.tokens[last].kind == module && p.tokens[last].end+1 == start &&
		strings.Contains(text, "/") {
		p.tokens[last].end = end // a path with a space in it
		return
	}
	p.tokens = append(p.tokens, t)
}

// cutOffset reads "THING+OFFSET", and bpftrace's "NAME+OFFSET@FILE:LINE".
func (p *Parser) cutOffset(start, end int, in byte, depth int) bool {
	text := p.text[start:end]
	sign := strings.LastIndexByte(text, '+')
	if sign < 0 {
		if sign = strings.LastIndex(text, "-0x"); sign <= 0 || !printed.IsSymbol(text[:sign]) {
			return false
		}
	}
	number, place, hasPlace := strings.Cut(text[sign+1:], "@")
	t, ok := offsetToken(number)
	if !ok {
		return false
	}
	if t.start, t.end, t.in = start+sign, start+sign+1+len(number), in; text[sign] == '-' {
		t.value = -t.value
	}
	p.word(start, start+sign, in, depth+1)
	if p.tokens = append(p.tokens, t); hasPlace {
		p.word(end-len(place), end, in, depth+1)
	}
	return true
}

func offsetToken(text string) (t token, ok bool) {
	t.kind = offset
	number, size, sized := strings.Cut(text, "/")
	if !hasHexPrefix(number) {
		t.value, ok = textfile.Decimal(number)
		t.shape = Decimal
		return t, ok && !sized
	}
	if t.value, ok = textfile.Hex(number); ok && sized {
		t.size, ok = textfile.Hex(size)
	}
	return t, ok
}

// cutQualifier reads a word that starts with what it lies in: a module, a code segment or a build-id.
func (p *Parser) cutQualifier(start, end int, in byte, depth int) bool {
	text := p.text[start:end]
	at := strings.IndexAny(text, "`!:@(<")
	if at == 0 && text[0] == ':' { // Linux 2.6.18 wrote ":MODULE:NAME"
		start, text = start+1, text[1:]
		at = strings.IndexByte(text, ':')
	}
	if at <= 0 {
		return false
	}
	head, rest := text[:at], text[at+1:]
	selector, isHex := textfile.Hex(head)
	switch sign := text[at]; {
	case sign == '!' && IsPath(head) && IsPath(rest): // a library within an APK
		p.tokens = append(p.tokens, token{kind: module, in: in, start: start + at + 1, end: end})
		return true
	case sign == '`', sign == '!' && !strings.HasSuffix(head, "operator") && rest != "":
		p.tokens = append(p.tokens, token{kind: module, in: in, start: start, end: start + at, shape: Qualified})
	case sign == '@' && head[0] == '[' && hasHexPrefix(rest):
		p.word(start, start+at, in, depth+1)
	case sign != ':' || strings.HasPrefix(rest, ":"):
		return false
	case isHex && len(head) == len("0010"):
		t := token{kind: filler, in: in, start: start, end: start + at}
		if selector&3 == 3 {
			t.shape = UserMode
		}
		p.tokens = append(p.tokens, t)
	case head == "ip" || head == "sp":
		p.addField(start, start+at, start+at+1, end, in)
		return true
	case end < len(p.text) && p.text[end] == '+' && head[0] != '/' && (rest == "" || printed.IsSymbol(rest)):
		p.tokens = append(p.tokens, token{kind: module, in: in, start: start, end: start + at, shape: Qualified})
	default:
		return false
	}
	p.word(start+at+1, end, in, depth+1)
	return true
}

func hasHexPrefix(text string) bool { return len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x' }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isPlaceholder(text string) bool {
	switch text {
	case "?", "??", "???", "????", "n/a", "Unknown", "unknown", "<unknown>", "(unknown)", "[unknown]", "([unknown])", "<null>", "<unknown module>",
		"(<unknown module>)", "<unknown function>", "<unavailable>", "<redacted>", "(nil)", "(null)", "(Unknown)":
		return true
	}
	return strings.HasPrefix(text, "___lldb_unnamed_symbol")
}

// fillers has the shape that each filler gives to its frame.
var fillers = map[string]Shape{
	"in": WordIn, "at": AfterAt, "by": AfterAt, "from": WordFrom, "@": AtSign,
	"-": 0, ":": 0, "|": 0, "=>": 0, "->": 0, "#": 0, "??:0": 0, "??:?": 0, "???:?:?": 0, ":0": 0,
	"Returning": 0, "to": 0, "Binary": 0, "file": 0, "Object": 0, "Source": 0, "BuildId": 0, "function": 0,
}

// classify tells the kind of a word that has no parts.
func classify(t *token, text string) {
	if len(text) <= len("Returning") {
		if shape, ok := fillers[text]; ok {
			t.kind, t.shape = filler, shape
			return
		}
	}
	if value, ok := textfile.Hex(text); ok && (hasHexPrefix(text) || len(text) >= 6 && strings.ContainsAny(text, "0123456789") || len(text) >= 12) {
		t.kind, t.value, t.size = address, value, uint64(len(text))
		if hasHexPrefix(text) {
			t.size -= 2
		} else {
			t.shape = BareHex
		}
		if t.size == 16 {
			t.shape |= Padded
		}
		return
	}
	if number, shape, ok := cutIndex(text); ok {
		t.kind, t.value, t.shape = index, number, shape
	} else if IsBuildID(text) {
		t.kind = buildID
	} else if file, line, ok := printed.CutPosition(text); ok && isFileName(file) {
		t.kind, t.end, t.value = position, t.start+len(file), uint64(line)
	} else if isSourceFile(text) {
		t.kind = position
	} else if IsPath(text) {
		t.kind = module
	}
}

func cutIndex(text string) (number uint64, shape Shape, ok bool) {
	switch last := len(text) - 1; {
	case text[0] == '#':
		text, shape = text[1:], HashIndex
	case text[last] == '#':
		text, shape = text[:last], SharpIndex
	case text[last] == '.' || text[last] == ')':
		text, shape = text[:last], DotIndex
	}
	number, ok = textfile.Decimal(text)
	return number, shape, ok && number < 1e7
}

// IsBuildID reports whether text is an even number of hexadecimal digits, and at least 16 of them.
func IsBuildID(text string) bool {
	return len(text) >= 16 && len(text) <= 128 && len(text)%2 == 0 && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}

// isFileName tells the "main.c" of "main.c:12" from a host's number or a time.
func isFileName(text string) bool {
	dot := strings.LastIndexByte(text, '.')
	return strings.Contains(text, "/") && !strings.Contains(text, "://") || dot > 0 && dot+1 < len(text) && !isDigit(text[dot+1]) ||
		text == "<autogenerated>"
}

func isSourceFile(text string) bool {
	dot := strings.LastIndexByte(text, '.')
	switch text[dot+1:] {
	case "c", "cc", "cpp", "cxx", "h", "hpp", "rs", "S", "f90":
		return dot > 0
	}
	return false
}
