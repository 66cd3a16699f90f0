package trace

import (
	"strings"
	"testing"
)

var chatter = strings.Repeat("Mar  3 09:15:01 db1 shop[77]: request 0x1f took 12 ms at GMT+1\n", 2000)

func TestTraceDeepInALog(t *testing.T) {
	for _, text := range examples {
		log := chatter + "\n" + text + "\n" + chatter
		if found, err := Scan(t.Context(), strings.NewReader(log)); !found || err != nil || detect([]byte(log[:headSize])) {
			t.Errorf("got %v, %v for\n%s", found, err, text)
		}
	}
}

func TestTraceInALogOfJSON(t *testing.T) {
	log := strings.Repeat("2025-03-03T09:15:01Z db1 shop[77]: {\"took\": 12}\n", 2000) + x86Oops
	if found, err := Scan(t.Context(), strings.NewReader(log)); !found || err != nil {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestShortPastes(t *testing.T) {
	for _, text := range []string{"0xffffffff81001000", "vfs_write+0x10/0x20", "RIP: 0010:vfs_write+0x10/0x20 [xfs]", "0x1139"} {
		if r := readText(t, text); r.Samples.Len() != 1 {
			t.Errorf("%q gives %d samples", text, r.Samples.Len())
		}
	}
}

func TestOtherTextIsNoTrace(t *testing.T) {
	prose := strings.Repeat("This line says something about the program.\n", 30)
	quoted := " one+0x1/0x10\n two+0x2/0x10\n three+0x3/0x10\n"
	for name, text := range map[string]string{
		"log":       chatter,
		"notes":     "The customer saw it crash in vfs_write+0x10/0x20.\nThe address was\n0xffffffff81001000\nCall them on Monday.\nCall Trace:\n",
		"kallsyms":  strings.Repeat("ffffffff81001000 T vfs_write\nffffffffc0001000 t a [xfs]\n", 20),
		"maps":      shopMaps,
		"perf map":  strings.Repeat("7f0000001000 40 JS:~add app.js:1\n", 20),
		"numbers":   strings.Repeat("1700000000123\n", 20),
		"hashes":    strings.Repeat("0123456789abcdef0123456789abcdef01234567\n", 20),
		"C table":   "static int table[] = {\n" + strings.Repeat("0x04c11db7, 0x09823b6e,\n", 50) + "};\n",
		"C source":  "#include <a.h>\n/*\n" + quoted + "*/\n" + strings.Repeat("x = table[0x10];\n", 20),
		"Go source": "package a\nconst oops = `\n" + quoted + "`\n" + strings.Repeat("func f() {\n\treturn\n}\n", 10),
		"README":    "# Tool\n" + prose + "## Use\n```\n" + quoted + "```\n## Licence\n",
		"sums":      "a+1\nb+2\nc+3\nd+4\n",
		"binary":    strings.Repeat("\x00\x01\x02", 100) + "\n" + quoted,
	} {
		found, err := Scan(t.Context(), strings.NewReader(text+strings.Repeat("\n", headSize)))
		if detect([]byte(text)) || found || err != nil {
			t.Errorf("%s is taken for a trace (by its start: %v)", name, detect([]byte(text)))
		}
	}
}

func BenchmarkScan(b *testing.B) {
	log := strings.Repeat("Mar  3 09:15:01 db1 shop[77]: the request for the basket took 12 ms\n", 100000) + chatter
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		if found, err := Scan(b.Context(), strings.NewReader(log)); found || err != nil {
			b.Fatal(found, err)
		}
	}
}

func detect(head []byte) bool { return Explains(head) > 0 }
