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
		"log":      chatter,
		"notes":    "The customer saw it crash in vfs_write+0x10/0x20.\nThe address was\n0xffffffff81001000\nCall them on Monday.\nCall Trace:\n",
		"kallsyms": strings.Repeat("ffffffff81001000 T vfs_write\nffffffffc0001000 t a [xfs]\n", 20),
		"maps":     shopMaps,
		"perf map": strings.Repeat("7f0000001000 40 JS:~add app.js:1\n", 20),
		"relocations": "Relocation section '.rela.dyn':\n" +
			strings.Repeat("0000000000023f88  0000006c00000006 R_X86_64_GLOB_DAT      0000000000000000 free@GLIBC_2.2.5 + 0\n", 9),
		"numbers":   strings.Repeat("1700000000123\n", 20),
		"hashes":    strings.Repeat("0123456789abcdef0123456789abcdef01234567\n", 20),
		"C table":   "static int table[] = {\n" + strings.Repeat("0x04c11db7, 0x09823b6e,\n", 50) + "};\n",
		"C source":  "#include <a.h>\n/*\n" + quoted + "*/\n" + strings.Repeat("x = table[0x10];\n", 20),
		"Go source": "package a\nconst oops = `\n" + quoted + "`\n" + strings.Repeat("func f() {\n\treturn\n}\n", 10),
		"README":    "# Tool\n" + prose + "## Use\n```\n" + quoted + "```\n## Licence\n",
		"sums":      "a+1\nb+2\nc+3\nd+4\n",
		"registers": "rax 0x00007f0000001010\nrbx 0x0000550000001137\nrip 0x0000550000001200 <main+4>\n" +
			"RAX=0x00007f0000001010, RBX=0x0000550000001137\nRCX=0x00007f0000001018, RDX=0x0000550000001147\n",
		"memory":    "0x7ffe00000010:\t0x00007f000002724a\t0x0000550000001137\n0x7ffe00000020:\t0x00007f0000027305\t0x000055000000117b\n",
		"hex dump":  strings.Repeat("00000000: 7f45 4c46 0201 0100 0000 0000 0000 0000  .ELF............\n", 9),
		"threads":   "Threads class SMR info:\n_java_thread_list=0x00007f0000101000, length=4, elements={\n0x00007f0000017f90, 0x00007f00000a1230,\n0x00007f00000a2610, 0x00007f00000a7ab0\n}\n" + prose,
		"pointers":  "Free blocks:\n0: 0x550000010010\n1: 0x550000010030\n2: 0x550000010050\n3: 0x550000010070\n4: 0x550000010090\n",
		"malloc":    strings.Repeat("allocated 32 bytes at 0x550000010010\nfreed 0x550000010010\n", 9),
		"ldd":       "\tlibm.so.6 => /lib/libm.so.6 (0x00007f0000100000)\n\tlibc.so.6 => /lib/libc.so.6 (0x00007f0000200000)\n\t/lib64/ld-linux-x86-64.so.2 (0x00007f0000300000)\n",
		"functions": "Non-debugging symbols:\n0x0000550000001000  _init\n0x0000550000001030  puts@plt\n0x0000550000001040  _start\n0x0000550000001139  main\n0x0000550000001150  _fini\n",
		"listing": "   0x0000550000001139 <+0>:\tpush   %rbp\n   0x000055000000113d <+4>:\tjne    0x550000001150 <main+23>\n" +
			"   0x000055000000113f <+6>:\tjmp    0x550000001161 <main+40>\n   0x0000550000001141 <+8>:\tcall   0x550000001030 <puts@plt>\n",
		"objdump":   "  401136:\t75 05\tjne    40113d <main+0x7>\n  401138:\teb 09\tjmp    401143 <main+0xd>\n  40113a:\teb 09\tjmp    401145 <main+0xf>\n",
		"strace":    strings.Repeat("mmap(NULL, 8192, PROT_READ, MAP_PRIVATE, 3, 0) = 0x7f0000100000\nbrk(0x550000021000) = 0x550000021000\n", 9),
		"addresses": "Tel: +45 - 31226543\nFax: +45 - 33256543\n",
		"Java":      "java.lang.NullPointerException\n\tat shop.Cart.add(Cart.java:12)\n\tat shop.Main.main(Main.java:3)\n",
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
