package formats

import (
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/files/catalog"
)

func identify(t *testing.T, text string) (*catalog.Format, error) {
	if format := (Table{}).Head([]byte(text[:min(len(text), catalog.HeadSize)])); format != nil {
		return format, nil
	}
	return Table{}.Search(t.Context(), strings.NewReader(text))
}

func TestTextFormats(t *testing.T) {
	const maps = "00401000-00402000 r-xp 00001000 08:01 20 /bin/shop\n"
	for text, want := range map[string]string{
		"ffffffff81000000 T _text\nffffffff81000010 t start\n":     "kernel symbol list",
		"xfs 4096 1 - Live 0xffffffffc0100000\n":                   "kernel module list",
		maps:                                                       "process memory map",
		"7f0000001000 40 JS:~add app.js:1\n":                       "perf map",
		"7f0000001000 40 void App.run(int)\n7f0000002000 40 add\n": "perf map",
		"7f0000001000 a add\n":                                     "perf map",
		strings.Repeat("shop;libc.so.6+0x88915;main;add 3\nlibc.so.6+0x1200 1\n", 999): "folded stacks",
		"shop;main;add 3\n": "folded stacks",
		"shop 7 5.5: 1 cycles:\n\t401136 main+0x6 (/bin/shop)\n":                         "perf script",
		"@[\n" + strings.Repeat("\t401136 0x401136 ([unknown])\n", 30) + "]: 1\n":        "text trace",
		"./shop(f+0x1)[0x401136]\n./shop(g+0x1)[0x401146]\n" + strings.Repeat(maps, 40):  "text trace",
		strings.Repeat("nothing happened\n", 9000) + "Call Trace:\n panic+0x118/0x2f4\n": "text trace",
		"Hello,\nthe server is slow.\n":                                                  "",
	} {
		for _, above := range []string{"", "Case 4711: slow server\nCollected on Monday by the night shift\n\n$ cat file\n"} {
			format, err := identify(t, above+text)
			if err != nil || format == nil && want != "" || format != nil && format.Name != want {
				t.Errorf("%.90q: got %+v, %v; want %q", above+text, format, err, want)
			}
		}
	}
}
