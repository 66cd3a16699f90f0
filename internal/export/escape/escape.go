// Package escape keeps text from users' files from acting as anything but text where it is written.
package escape

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// active reports whether a terminal or an editor would act on a character instead of showing it:
// the controls, the line separators, those that reorder text, and the two that XML forbids.
func active(r rune) bool {
	return r < 0x20 || r >= 0x7f && r <= 0x9f || r >= 0x2028 && r <= 0x202e || r >= 0x2066 && r <= 0x2069 ||
		r == 0x061c || r == 0x200e || r == 0x200f || r == 0xfffe || r == 0xffff
}

// Terminal returns s as one line that is safe to print. Control characters and invalid UTF-8 are spelled as in Go.
func Terminal(s string) string { return spell(s, false) }

// Line is Terminal for a whole line of the user's text, whose tabs are kept.
func Line(s string) string { return spell(s, true) }

func spell(s string, keepTabs bool) string {
	clean := 0
	for clean < len(s) && s[clean] >= 0x20 && s[clean] < 0x7f {
		clean++
	}
	if clean == len(s) {
		return s
	}
	out := []byte(s[:clean])
	for s = s[clean:]; s != ""; {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case !active(r) && (r != utf8.RuneError || size > 1), r == '\t' && keepTabs:
			out = append(out, s[:size]...)
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\t':
			out = append(out, `\t`...)
		case size == 1:
			out = fmt.Appendf(out, `\x%02x`, s[0])
		default:
			out = fmt.Appendf(out, `\u%04x`, r)
		}
		s = s[size:]
	}
	return string(out)
}

var plainInJSON = func() (plain [256]bool) {
	for c := 0x20; c < 0x7f; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// allPlainInJSON tests eight bytes at once. Each term has a high bit set if some byte is of its kind.
func allPlainInJSON(word uint64) bool {
	const ones = 0x0101010101010101
	control, high, quote, backslash := word-0x20*ones, word|(word+ones), (word^'"'*ones)-ones, (word^'\\'*ones)-ones
	return (control|high|quote|backslash)&(0x80*ones) == 0
}

// AppendJSON appends s as a JSON string that is also safe to print. Invalid UTF-8 becomes U+FFFD.
func AppendJSON(out []byte, s string) []byte {
	out = append(out, '"')
	for {
		clean := 0
		for clean+8 <= len(s) && allPlainInJSON(cursor.Little.Uint64([]byte(s[clean:clean+8]))) {
			clean += 8
		}
		for clean < len(s) && plainInJSON[s[clean]] {
			clean++
		}
		out = append(out, s[:clean]...)
		if clean == len(s) {
			return append(out, '"')
		}
		r, size := utf8.DecodeRuneInString(s[clean:])
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case active(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
		s = s[clean+size:]
	}
}

var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&#39;")

// XML returns s as the text of an element or a quoted attribute.
func XML(s string) string { return markup.Replace(Terminal(s)) }

// Shell returns s as one word, on one line, of a POSIX shell script.
func Shell(s string) string { return "'" + strings.ReplaceAll(Terminal(s), "'", `'\''`) + "'" }

// Cell returns s as a CSV field that no spreadsheet takes for a formula.
// It is always quoted, because in some locales spreadsheets split at semicolons.
func Cell(s string) string {
	s = Terminal(s)
	if strings.IndexAny(strings.TrimSpace(s), "=+-@") == 0 {
		s = "'" + s
	}
	return `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
}
