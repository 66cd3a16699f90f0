package escape

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestSpellings(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Terminal("größe<T> \ufffd"), "größe<T> \ufffd"},
		{Terminal("a\n\t\x1b[2J\xff\u009b\u202e"), `a\n\t\x1b[2J\xff\u009b\u202e`},
		{Terminal("\u061c\u200e\u200f"), `\u061c\u200e\u200f`},
		{Line("\ta\r"), "\ta\\x0d"},
		{XML(`<a b="c">&'`), "&lt;a b=&quot;c&quot;&gt;&amp;&#39;"},
		{Shell("it's\n$x"), `'it'\''s\n$x'`},
		{Cell(` =A1&"x"`), `"' =A1&""x"""`},
		{Cell("a-b"), `"a-b"`},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}

func TestEveryByteIsSpelledTheSameWhereverItStands(t *testing.T) {
	for c := range 256 {
		letter := string([]byte{byte(c)})
		alone := AppendJSON(nil, letter)
		for before := range 17 {
			head, tail := strings.Repeat("a", before), strings.Repeat("z", 16-before)
			if got, want := AppendJSON(nil, head+letter+tail), `"`+head+string(alone[1:len(alone)-1])+tail+`"`; string(got) != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func FuzzEscapes(f *testing.F) {
	f.Add("a\"\\\n\x7f\xe2\x82\u2028\U0001f600")
	f.Fuzz(func(t *testing.T, s string) {
		quoted := AppendJSON(nil, s)
		var back string
		if err := json.Unmarshal(quoted, &back); err != nil || back != string([]rune(s)) {
			t.Errorf("%q came back from %s as %q (%v)", s, quoted, back, err)
		}
		for _, text := range []string{Terminal(s), string(quoted)} {
			if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
				t.Errorf("%q is not safe to print", text)
			}
		}
	})
}
