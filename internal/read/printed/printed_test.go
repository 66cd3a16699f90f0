package printed

import (
	"testing"
)

func TestCutGroup(t *testing.T) {
	for text, want := range map[string][2]string{
		"f(int) (/opt/a (deleted))": {"f(int)", "/opt/a (deleted)"},
		"(libc.so.6+0x10)":          {"", "libc.so.6+0x10"},
		"f(int, long)":              {"f(int, long)", ""},
		"unbalanced)":               {"unbalanced)", ""},
	} {
		if before, group, _ := CutGroup(text, "()"); [2]string{before, group} != want {
			t.Errorf("%q gives %q and %q", text, before, group)
		}
	}
}
