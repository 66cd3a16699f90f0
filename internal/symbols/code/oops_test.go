package code

import (
	"slices"
	"strings"
	"testing"
)

func spellOops(text string) (lines []string) {
	instructions, faulting := DecodeOops(text)
	for n, i := range instructions {
		if lines = append(lines, i.RelativeText(ATT)); n == faulting {
			lines[n] = "=> " + lines[n]
		}
	}
	return lines
}

func TestOopsCode(t *testing.T) {
	for text, want := range map[string][]string{
		// Any of the first 15 bytes could start an instruction, and the end is inside a call.
		"34 12 00 00 " + strings.Repeat("90 ", 10) + "48 85 ff 74 05 <8b> 47 10 eb f6 e8 00": {
			".byte 0x34,0x12,0x00,0x00," + strings.Repeat("0x90,", 9) + "0x90", "test %rdi,%rdi",
			"je .+0x7", "=> mov 0x10(%rdi),%eax", "jmp .-0x8", ".byte 0xe8,0x00",
		},
		"<0f> 0b":                      {"=> ud2"},
		"94000004 d2800000 (b9400001)": {"bl .+0x10", "mov x0, #0x0", "=> ldr w1, [x0]"},
		"Bad RIP value.":               nil,
		"48 85 ff":                     nil,
		"7c0802a6 <0fe00000>":          nil,
	} {
		if got := spellOops(text); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", text, got, want)
		}
	}
}

func FuzzOopsCode(f *testing.F) {
	f.Add("48 85 ff 74 05 <8b> 47 10")
	f.Add("94000004 (b9400001)")
	f.Fuzz(func(t *testing.T, text string) {
		if lines := spellOops(text); lines != nil && !slices.ContainsFunc(lines, func(l string) bool { return strings.HasPrefix(l, "=> ") }) {
			t.Errorf("no instruction is marked in %q", lines)
		}
	})
}
