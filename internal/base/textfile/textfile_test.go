package textfile

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/symdrop/symdrop/internal/base/task"
)

func bodies(t *testing.T, text string) []string {
	t.Helper()
	var got []string
	r := NewReader(t.Context(), strings.NewReader(text), task.Step{})
	for line := range r.Lines {
		if got = append(got, string(line.Body)); line.Number != len(got) {
			t.Fatalf("line %d has the number %d", len(got), line.Number)
		}
	}
	if r.Err() != nil {
		t.Fatal(r.Err())
	}
	return got
}

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	wide, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return wide
}

func TestTextAsPeopleSendIt(t *testing.T) {
	const clean = "first line\n\nthird é\n"
	for name, text := range map[string]string{
		"clean":               clean,
		"no final newline":    "first line\n\nthird é",
		"CRLF":                "first line\r\n\r\nthird é\r\n",
		"serial console":      "first line\r\r\n\r\r\nthird é\r\r\n",
		"CR alone":            "first line\r\rthird é\r",
		"BOM":                 "\ufeff" + clean,
		"UTF-16LE":            utf16(clean, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":            utf16(clean, unicode.BigEndian, unicode.UseBOM),
		"colours":             "\x1b[1;32mfirst\x1b[0m line\x1b[K\n\x1b(B\x1b[m\n\x1b]0;title\athird é\n",
		"link":                "\x1b]8;;file:///x\x1b\\first\x1b]8;;\x1b\\ line\n\nthird é\n",
		"pager":               "first line\n\n\x1b[7m--More--\x1b[27m\r\x1b[Kthird é\n",
		"mail":                "> > first line\n>>\n>third é\n",
		"trailing spaces":     "first line  \t\n   \nthird é \n",
		"web page":            "\u00a0first\u00a0line\u200b\n\nthird\u202fé\n",
		"zeros after a crash": "first line\n\n\x00\x00\x00\x00third é\n",
	} {
		if got := bodies(t, text); !slices.Equal(got, []string{"first line", "", "third é"}) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestOtherEncodingsAreNotGuessed(t *testing.T) {
	if got := bodies(t, "caf\xe9\nnext\n"); !slices.Equal(got, []string{"caf\ufffd", "next"}) {
		t.Errorf("got %q", got)
	}
	for mark, want := range map[unicode.BOMPolicy]bool{unicode.UseBOM: true, unicode.IgnoreBOM: false} {
		if IsText([]byte(utf16("a line of text\n", unicode.LittleEndian, mark))) != want {
			t.Errorf("UTF-16 with the policy %v: want %v", mark, want)
		}
	}
}

func TestTextKeepsQuotingAndSpaces(t *testing.T) {
	var got []string
	for line := range NewReader(t.Context(), strings.NewReader(">  \x1b[31ma\u00a0b\x1b[0m \r\n"), task.Step{}).Lines {
		got = append(got, string(line.Text))
	}
	if !slices.Equal(got, []string{">  a\u00a0b "}) {
		t.Errorf("got %q", got)
	}
}

func TestLinesAcrossChunks(t *testing.T) {
	want := slices.Repeat([]string{"a line of some length", strings.Repeat("x", 1000)}, 600)
	want[700] = strings.Repeat("y", 3*chunkSize)
	text := strings.Join(want, "\r\n")
	for _, text := range []string{text, utf16(text, unicode.LittleEndian, unicode.UseBOM)} {
		if got := bodies(t, text); !slices.Equal(got, want) {
			t.Errorf("got %d lines that differ from the %d written", len(got), len(want))
		}
	}
}

func TestLongLineIsCutAndCountedOnce(t *testing.T) {
	var got []Line
	for line := range NewReader(t.Context(), strings.NewReader("a\n"+strings.Repeat("x", 2*MaxLine+5)+"\nb"), task.Step{}).Lines {
		got = append(got, line)
	}
	if len(got) != 3 || !got[1].Cut || len(got[1].Text) != MaxLine || got[2].Cut || got[2].Number != 3 || string(got[2].Body) != "b" {
		t.Errorf("got %d lines, or the wrong ones", len(got))
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := NewReader(ctx, strings.NewReader(strings.Repeat("line\n", chunkSize)), task.Step{})
	count := 0
	for range r.Lines {
		count++
		cancel()
	}
	if !errors.Is(r.Err(), context.Canceled) || count > chunkSize/5 {
		t.Errorf("read %d lines, then %v", count, r.Err())
	}
}

func TestNumbers(t *testing.T) {
	for text, want := range map[string]uint64{"0": 0, "0x1F": 31, "FFFFffffFFFFffff": 1<<64 - 1} {
		if got, ok := Hex(text); !ok || got != want {
			t.Errorf("Hex(%q) = %#x, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "0x", "12g", "10000000000000000", "-1"} {
		if _, ok := Hex(text); ok {
			t.Errorf("Hex accepts %q", text)
		}
	}
	for text, want := range map[string]bool{"9223372036854775807": true, "9223372036854775808": false, "1a": false, "": false} {
		if _, ok := Decimal(text); ok != want {
			t.Errorf("Decimal(%q) gives %v", text, ok)
		}
	}
}

func TestMostly(t *testing.T) {
	isItem := func(line []byte) bool { return string(line) == "item" }
	for text, want := range map[string]bool{
		"item":                      true,
		"Title\n\n$ cat list\nitem": true,
		strings.Repeat("chatter\n", 500) + strings.Repeat("item\n", 100): true,
		strings.Repeat("chatter\n", 20) + "item\n":                       false,
		strings.Repeat("item\nother\n", 100):                             false,
		"item\n\x01\x02\x03":                                             false,
		"":                                                               false,
	} {
		if Mostly([]byte(text), isItem) != want {
			t.Errorf("%.40q: want %v", text, want)
		}
	}
}

func FuzzLines(f *testing.F) {
	f.Add([]byte("\ufeff> a\x1b[1m\u00a0b\r\n\x1b]0;t\a\xe9"))
	f.Add([]byte(utf16("a\r\nb", unicode.BigEndian, unicode.UseBOM)))
	f.Fuzz(func(t *testing.T, data []byte) {
		for line := range NewReader(t.Context(), bytes.NewReader(data), task.Step{}).Lines {
			if !utf8.Valid(line.Text) || bytes.ContainsAny(line.Text, "\x00\x1b\r\n\x7f\u009b") {
				t.Errorf("the line %q is not clean", line.Text)
			}
		}
	})
}

func BenchmarkLines(b *testing.B) {
	text := bytes.Repeat([]byte("ffffffff81234560 t some_function_of_the_kernel\n"), 100000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		for line := range NewReader(b.Context(), bytes.NewReader(text), task.Step{}).Lines {
			_ = line
		}
	}
}
