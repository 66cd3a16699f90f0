package grammar

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// group adds the tokens of a word that ends in brackets. If they hold a part of a frame, they are opened.
// Otherwise they are a function's parameters, or a remark.
func (p *Parser) group(start, opener, end int, in byte, depth int) {
	bracket, content := p.text[opener], p.text[opener+1:end-1]
	if content == "deleted" && start == opener {
		return
	}
	first := len(p.tokens)
	p.word(start, opener, in, depth+1)
	if p.wholeGroup(first, opener, end, in) {
		return
	}
	inner, glued := len(p.tokens), start < opener
	isArguments := bracket == '(' && (content == "" || content == "..." || strings.Contains(content, "=") && !strings.Contains(content, "+0x"))
	if !isArguments && bracket != '{' && (bracket != '<' || !glued) {
		p.scan(opener+1, end-1, bracket, depth+1)
	}
	afterPosition := glued && inner > first && (p.tokens[inner-1].kind == position || p.tokens[inner-1].kind == filler && p.text[start] == '?')
	switch {
	case afterPosition && bracket == '(': // MariaDB's FILE:LINE(NAME)
		p.tokens = append(p.tokens[:inner], token{kind: word, in: '(', start: opener + 1, end: end - 1})
	case holdsPart(p.tokens[inner:], bracket, glued):
		if glued {
			p.markOwner(inner, bracket)
		}
	case !glued:
		t := token{kind: aside, in: in, start: start, end: end}
		if isArguments {
			t.shape = Arguments
		}
		p.tokens = append(p.tokens[:first], t)
	case (content == "" || hasHexPrefix(content)) && inner > first && p.tokens[inner-1].kind == module:
		p.tokens = p.tokens[:inner]
	case inner > first+1 && p.tokens[first].shape.Has(Qualified): // MODULE!NAME(PARAMETERS)
		p.tokens = append(p.tokens[:first+1], p.call(p.tokens[first+1].start, opener, end, in))
	default:
		p.tokens = append(p.tokens[:first], p.call(start, opener, end, in))
	}
}

// call returns the token of a name with parameters. Values in their place are no part of the name.
func (p *Parser) call(start, opener, end int, in byte) token {
	if p.text[opener] == '(' && strings.Contains(p.text[opener:end], "=") {
		return token{kind: word, in: in, start: start, end: opener, shape: Arguments}
	}
	return token{kind: word, in: in, start: start, end: end}
}

// wholeGroup reads the brackets whose content is one token. Those from first on stand directly before them.
func (p *Parser) wholeGroup(first, opener, end int, in byte) bool {
	if p.text[opener] != '[' {
		return false
	}
	content := p.text[opener+1 : end-1]
	t := token{in: in, start: opener, end: end}
	if digits, ok := strings.CutPrefix(content, "<"); ok {
		if t.value, ok = textfile.Hex(strings.TrimSuffix(digits, ">")); ok {
			if t.kind, t.shape, t.size = address, Angled, uint64(len(digits)-1); t.size == 16 {
				t.shape |= Padded
			}
		}
	} else if number, ok := textfile.Decimal(strings.TrimLeft(content, " #")); ok && len(content) < 6 && first == len(p.tokens) {
		t.kind, t.value = index, number
	} else if file, rest, ok := strings.Cut(content, " : "); ok { // Breakpad's [FILE : LINE + OFFSET]
		number, _ := textfile.Field(rest)
		if _, line, ok := printed.CutPosition("_:" + number); ok {
			t.kind, t.start, t.end, t.value = position, opener+1, opener+1+len(file), uint64(line)
		}
	} else if _, _, _, ok := parseExtent(content); ok && first < len(p.tokens) {
		t.kind, t.start, t.end = extent, opener+1, end-1
	}
	if t.kind != word {
		p.tokens = append(p.tokens, t)
	}
	return t.kind != word
}

// parseExtent reads "START+SIZE" or "OFFSET,START+SIZE", in hexadecimal without 0x.
func parseExtent(text string) (offset string, start, size uint64, ok bool) {
	if comma := strings.IndexByte(text, ','); comma >= 0 {
		offset, text = text[:comma], text[comma+1:]
	}
	left, right, _ := strings.Cut(text, "+")
	start, hasStart := textfile.Hex(left)
	size, hasSize := textfile.Hex(right)
	return offset, start, size, hasStart && hasSize && !hasHexPrefix(left) && !hasHexPrefix(right) && (start|size)&minAddress == 0 && size > 0
}

// holdsPart reports whether the tokens in some brackets are a frame's. Those glued to a word may well be its arguments.
func holdsPart(tokens []token, bracket byte, glued bool) bool {
	addresses := 0
	for _, t := range tokens {
		switch {
		case t.kind == offset && (!glued || !t.shape.Any(Decimal|Spaced)):
			return true
		case t.kind == address && (!glued || bracket == '[' && !t.shape.Has(BareHex) && t.value > minAddress):
			addresses++
		case glued && bracket == '(', bracket == '<':
		case t.kind == module || t.kind == position && t.value > 0 || t.kind == buildID || t.kind == field && !glued:
			return true
		case t.kind == filler && len(tokens) == 2 && tokens[1].shape.Has(BareHex|Padded): // a build-id of eight bytes
			return true
		}
	}
	return addresses > 0 && addresses == len(tokens) && (addresses == 1 || bracket == '[')
}

// markOwner marks the word to which the brackets whose tokens start at inner are glued.
func (p *Parser) markOwner(inner int, bracket byte) {
	if inner == 0 {
		return
	}
	head, last := &p.tokens[inner-1], p.tokens[len(p.tokens)-1]
	ownsOffset := bracket == '(' && last.kind == offset
	ownsAddress := bracket == '[' && last.kind == address && head.in == 0 && p.text[head.end-1] != ')'
	if head.kind != module && head.kind != offset && (ownsOffset || ownsAddress) {
		head.kind = owner
	}
}
