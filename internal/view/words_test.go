package view

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWordsNeverRuleOutAMatch(t *testing.T) {
	text := func(parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 6), func(s []string) string { return strings.Join(s, "") })
	}
	patterns := text("a", "b", "k", "A", "ab", "::", "|", "(", ")", "*", "+", "?", ".", "^", "$", "[ab]", "{0}", "é")
	names := text("a", "b", "A", "B", "::", "(", "é", "\u212a")
	rapid.Check(t, func(r *rapid.T) {
		pattern := patterns.Draw(r, "pattern")
		match, _ := compileSearch(pattern, false)
		for _, name := range rapid.SliceOfN(names, 20, 20).Draw(r, "names") {
			if match(name) && !wordsOf(pattern).mayMatch(name) && !longestWord(pattern).mayMatch(name) {
				r.Fatalf("%q matches %q, which lacks %q", pattern, name, wordsOf(pattern))
			}
		}
	})
	if w := wordsOf("^(read|Write)_page"); w.mayMatch("read_file") || !w.mayMatch("Write_page") {
		t.Errorf("got the words %q", w)
	}
}
