package export

import (
	"bytes"
	"debug/elf"
	"io"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/read/perfdata/perftest"
	"github.com/symdrop/symdrop/internal/session"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

const (
	codeBase = 0x7f0000000000
	// endbr64; a loop that calls the next 0x100 bytes; a jump over two bytes of data; ret
	loopCode = "\xf3\x0f\x1e\xfa" + "\xe8\xf7\x00\x00\x00" + "\xff\xcb" + "\x75\xf7" + "\xeb\x02" + "\x06\x48" + "\xc3"
)

var codeID = strings.Repeat("c3", 20)

func jobOf(t *testing.T, files map[string][]byte) Job {
	t.Helper()
	var inputs []catalog.Input
	for name, data := range files {
		inputs = append(inputs, catalog.Input{Name: name, Data: bytes.NewReader(data)})
	}
	s := session.New(source.Heap{})
	if err := s.Add(t.Context(), inputs); err != nil {
		t.Fatal(err)
	}
	result, err := s.Open(t.Context(), "", session.Choices{})
	if err != nil {
		t.Fatal(err)
	}
	return Job{Profile: result.Profile, Code: result}
}

// loopFiles has three samples in a function with loopCode, and one in what it calls.
func loopFiles(change func(*elftest.File)) map[string][]byte {
	library := unwindtest.Library(elf.EM_X86_64, unwindtest.Function{Start: 0x1000, Size: uint64(len(loopCode))}, unwindtest.At(0x1100))
	copy(library.Sections[0].Data, loopCode)
	library.BuildID, library.Symbols = codeID, []elftest.Symbol{elftest.Func("loop", 0x1000, uint64(len(loopCode))), elftest.Func("step", 0x1100, 2)}
	change(&library)
	f := perftest.New()
	f.Library(7, 1, codeBase, "/opt/acme/libloop.so", codeID)
	f.Sample(7, 2, codeBase+9)
	f.Sample(7, 3, codeBase+9)
	f.Sample(7, 4, codeBase+11)
	f.Sample(7, 5, codeBase+0x100, codeBase+9)
	return map[string][]byte{"perf.data": f.Bytes(), "libloop.so": library.Bytes()}
}

func wantParts(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

func TestDisassembly(t *testing.T) {
	job := jobOf(t, loopFiles(func(*elftest.File) {}))
	wantParts(t, exported(t, "disassembly", job), `
loop in libloop.so: 75.0% of the weight is in its own instructions

Samples   Self  Total
                       1000     endbr64
                25.0%  1004  ┌> call 1100 <step>
      2  50.0%  50.0%  1009  │  dec %ebx
      1  25.0%  25.0%  100b  └─ jne 1004 <+0x4>
                       100d  ┌─ jmp 1011 <+0x11>
                       100f  │  .byte 0x06,0x48
                       1011  └> ret
`)
	job.Syntax = "intel"
	wantParts(t, exported(t, "disassembly", job), "dec ebx")
	job.Function = "step"
	wantParts(t, exported(t, "disassembly", job), "step in libloop.so: 25.0%")
}

func TestInstructions(t *testing.T) {
	job := jobOf(t, loopFiles(func(*elftest.File) {}))
	wantParts(t, exported(t, "instructions", job), `"symbol":"step","address":"0x1100"`,
		`{"module":"/opt/acme/libloop.so","symbol":"loop","address":"0x1004","size":5,"text":"call 1100 <step>","weight":0}`)
	job.Scrub = true
	for _, format := range []string{"instructions", "disassembly"} {
		if got := exported(t, format, job); strings.Contains(got, "acme") || !strings.Contains(got, "dec %ebx") {
			t.Errorf("scrubbed, %s is:\n%s", format, got)
		}
	}
}

func TestAListingSaysWhatItLacks(t *testing.T) {
	debugOnly := loopFiles(func(*elftest.File) {})
	debugOnly["libloop.so"] = elftest.File{
		BuildID: codeID, Symbols: []elftest.Symbol{elftest.Func("loop", 0x1000, 0x200)},
		Sections: []elftest.Section{{Name: ".text", Type: elf.SHT_NOBITS, Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Address: 0x1000, Size: 0x1000}},
		Segments: []elftest.Segment{{Flags: elf.PF_R | elf.PF_X, Offset: 0x1000, Address: 0x1000, FileSize: 0, MemorySize: 0x10000, Align: 0x1000}},
	}.Bytes()
	whole := jobOf(t, loopFiles(func(*elftest.File) {}))
	unknown := whole
	unknown.Function = "absent"
	for want, job := range map[string]Job{
		"libloop.so itself is needed":    jobOf(t, debugOnly),
		"in libloop.so, which is needed": jobOf(t, map[string][]byte{"perf.data": debugOnly["perf.data"]}),
		"report holds no machine code":   jobOf(t, map[string][]byte{"report": []byte(exported(t, "html", whole))}),
		`no function is called "absent"`: unknown,
	} {
		if err := Write(t.Context(), io.Discard, "disassembly", job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestJITCodeIsListedFromAJitdump(t *testing.T) {
	f := perftest.New()
	f.Map(perftest.Mapping{PID: 7, Start: codeBase, Size: 0x1000, Path: "//anon"})
	f.Sample(7, 15, codeBase+9)
	dump := f.Encode([6]uint32{0x4a695444, 1, 40, 62, 0, 7}, 0, 0)
	for i, name := range []string{"JS:loop", "JS:step"} {
		start := codeBase + 0x100*i
		dump = append(dump, f.Encode([2]uint32{0, 64 + uint32(len(loopCode))}, 10, [2]uint32{7, 7}, start, start, len(loopCode), i, name)...)
		dump = append(dump, loopCode...)
	}
	wantParts(t, exported(t, "disassembly", jobOf(t, map[string][]byte{"perf.data": f.Bytes(), "jit-7.dump": dump})),
		"call 7f0000000100 <JS:step>", "1 100.0% 100.0%  7f0000000009  │  dec %ebx")
}

func TestStrippedCodeIsGroupedByFunction(t *testing.T) {
	job := jobOf(t, loopFiles(func(f *elftest.File) { f.Symbols = nil }))
	saved := Job{Profile: loadReport(t, exported(t, "html", job))}
	for _, job := range []Job{job, saved} {
		for _, format := range []string{"top", "csv", "svg"} {
			if got := exported(t, format, job); !strings.Contains(got, "libloop.so+0x1000") || strings.Contains(got, "+0x1009") {
				t.Errorf("%s is not grouped:\n%s", format, got)
			}
		}
		wantParts(t, exported(t, "csv", job), "75.000,100.000")
		for _, format := range []string{"folded", "jsonl", "speedscope", "text"} {
			wantParts(t, exported(t, format, job), "libloop.so+0x1009", "libloop.so+0x100b")
		}
	}
	job.Function = "libloop.so+0x100b"
	wantParts(t, exported(t, "disassembly", job), "libloop.so+0x1000 in libloop.so: 75.0%", "endbr64")
}
