package trace

import (
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model/modeltest"
)

const (
	shopMaps = `550000001000-550000002000 r-xp 00001000 08:01 10 /opt/shop
550000002000-550000003000 rw-p 00002000 08:01 10 /opt/shop
7f0000001000-7f0000002000 r-xp 00001000 08:01 11 /lib/libc.so.6
`
	// Two programs that are not position-independent.
	redMaps  = "00401000-00402000 r-xp 00001000 08:01 20 /bin/red\n7f1000001000-7f1000002000 r-xp 00001000 08:01 11 /lib/libc.so.6\n"
	blueMaps = "00401000-00409000 r-xp 00001000 08:01 21 /bin/blue\n7f2000001000-7f2000002000 r-xp 00001000 08:01 11 /lib/libc.so.6\n"
)

func TestPlacing(t *testing.T) {
	both := []string{"maps.1", redMaps, "proc/2/maps", blueMaps}
	for _, c := range []struct {
		name, text string
		maps       []string
		want       string
		warning    string
	}{
		{"data is not code", "0x550000001010 0x550000002010", []string{"maps", shopMaps}, "shop+0x1010 0x550000002010^", ""},
		{"no map", "0x550000001010 0x7f0000001010", nil, "0x550000001010 0x7f0000001010^", ""},
		{"a map in the text", "./shop(f+0x1)[0x550000001011]\n[0x7f0000001010]\n[0x7f0000001020]\n" + shopMaps, nil, "f+0x1^ libc.so.6+0x1010^ libc.so.6+0x1020^", ""},
		{"a library shows whose stack it is", "0x401010 0x7f2000001010", both, "blue+0x1010 libc.so.6+0x1010^", ""},
		{"two maps in one file", "0x401010 0x7f1000001010", []string{"maps", redMaps + blueMaps}, "red+0x1010 libc.so.6+0x1010^", ""},
		{"nothing shows it", "0x401010 0x401020", both, "0x401010 0x401020^", "disagree"},
		{"a copy agrees", "0x401010 0x401020", []string{"a", redMaps, "b", redMaps}, "red+0x1010 red+0x1020^", ""},
		{"the map of another process", "0x401010 0x7f3000001010", both[:2], "0x401010 0x7f3000001010^", ""},
		{"the process id chooses", "  0x401010 [unknown]\n  - worker (2)\n    1", both, "blue+0x1010", ""},
		{"the process's name chooses", "  0x401010 [unknown]\n  - red (9)\n    1", both, "red+0x1010", ""},
		{"a task in a kernel log", "task:sh state:S stack:0 pid:9\nCall Trace:\n f+0x1/0x2\nRIP: 0033:0x401010", both[:2], "f+0x1/0x2^ 0x401010", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := readText(t, c.text, c.maps...)
			expect(t, modeltest.Stacks(r), c.want)
			if warnings := r.Warnings.String(); !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("got the warnings %q", warnings)
			}
		})
	}
}
