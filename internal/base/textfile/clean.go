package textfile

import (
	"bytes"
	"encoding/binary"
	"unicode"
	"unicode/utf8"
)

const escape = 0x1b

func (r *Reader) clean(raw []byte) Line {
	for len(raw) > 0 && raw[len(raw)-1] == '\r' {
		raw = raw[:len(raw)-1]
	}
	if isPlain(raw) {
		return Line{Text: raw, Body: unquote(raw)}
	}
	// A pager erases its prompt, and prints the line in its place.
	if erased := bytes.LastIndex(raw, []byte("\r\x1b[K")); erased >= 0 && erased+len("\r\x1b[K") < len(raw) {
		raw = raw[erased:]
	}
	r.text, r.body = r.text[:0], r.body[:0]
	for len(raw) > 0 {
		c, size := utf8.DecodeRune(raw)
		if c == escape {
			size = escapeLength(raw)
		} else {
			r.add(c)
		}
		raw = raw[size:]
	}
	return Line{Text: r.text, Body: unquote(r.body)}
}

func (r *Reader) add(c rune) {
	if c != '\t' && unicode.IsControl(c) || c == '\ufeff' {
		return
	}
	r.text = utf8.AppendRune(r.text, c)
	switch {
	case c < utf8.RuneSelf:
		r.body = append(r.body, byte(c))
	case unicode.Is(unicode.Zs, c):
		r.body = append(r.body, ' ')
	case !unicode.Is(unicode.Cf, c): // zero-width spaces and the like come from web pages
		r.body = utf8.AppendRune(r.body, c)
	}
}

// isPlain reports whether a line is all printable ASCII and tabs. It looks at eight bytes at a time.
func isPlain(line []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; len(line) >= 8; line = line[8:] {
		word := binary.LittleEndian.Uint64(line)
		if (word|(word-' '*ones)|(word+ones))&highs != 0 && !isPlainBytes(line[:8]) {
			return false
		}
	}
	return isPlainBytes(line)
}

func isPlainBytes(line []byte) bool {
	for _, c := range line {
		if (c < ' ' || c > '~') && c != '\t' {
			return false
		}
	}
	return true
}

// escapeLength returns the length of the terminal escape sequence that starts the text.
func escapeLength(text []byte) int {
	n, last := 1, byte('/')
	switch {
	case bytes.HasPrefix(text[1:], []byte("]")): // a window's title or a link, up to BEL or the next escape
		if end := bytes.IndexAny(text[1:], "\a\x1b"); end >= 0 {
			return end + 1
		}
		return len(text)
	case bytes.HasPrefix(text[1:], []byte("[")):
		n, last = 2, '?'
	}
	for n < len(text) && text[n] >= ' ' && text[n] <= last {
		n++
	}
	if n < len(text) && text[n] > last && text[n] <= '~' {
		n++
	}
	return n
}

// Body returns the Body of a Line that had this Text.
func Body(text string) string {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return string(new(Reader).clean([]byte(text)).Body)
		}
	}
	return unquote(text)
}

func unquote[T Chars](line T) T {
	for len(line) > 0 && (isBlank(line[0]) || line[0] == '>') {
		line = line[1:]
	}
	for len(line) > 0 && isBlank(line[len(line)-1]) {
		line = line[:len(line)-1]
	}
	return line
}
