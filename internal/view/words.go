package view

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// words are in lower case, and every name that a pattern matches has one of them. Nil says nothing.
// They spare most names the regular expression and being shortened, which leaves a name's words whole.
type words []string

func wordsOf(pattern string) words {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return longestWord(pattern)
	}
	return requiredWords(re)
}

func requiredWords(re *syntax.Regexp) (required words) {
	switch re.Op {
	case syntax.OpLiteral:
		return longestWord(string(re.Rune))
	case syntax.OpCapture, syntax.OpPlus:
		return requiredWords(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if w := requiredWords(part); w != nil && (required == nil || len(w[0]) > len(required[0])) {
				required = w
			}
		}
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			w := requiredWords(choice)
			if w == nil {
				return nil
			}
			required = append(required, w...)
		}
	default:
	}
	return required
}

func longestWord(text string) words {
	all := strings.FieldsFunc(text, func(c rune) bool {
		return c != '_' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z')
	})
	if len(all) == 0 {
		return nil
	}
	return words{strings.ToLower(slices.MaxFunc(all, func(a, b string) int { return len(a) - len(b) }))}
}

func (w words) mayMatch(name string) bool {
	if w == nil {
		return true
	}
	lower := strings.ToLower(name)
	// Some letters beyond ASCII fold to ones within it.
	return slices.ContainsFunc(w, func(word string) bool { return strings.Contains(lower, word) }) ||
		utf8.RuneCountInString(name) < len(name)
}
