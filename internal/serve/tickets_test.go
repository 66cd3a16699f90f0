package serve

import (
	"archive/tar"
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/session"
	"github.com/symdrop/symdrop/internal/view/page"
)

func (p *fakePage) matchOf(recording, module string) string {
	p.t.Helper()
	for _, m := range ask[page.Rows[page.Module]](p, "modules", args{"recording": recording, "count": 100}).Rows {
		if m.Label == module {
			return string(m.Match)
		}
	}
	p.t.Fatalf("%s has no module %s", recording, module)
	return ""
}

func (p *fakePage) file(name string) session.FileStatus {
	p.t.Helper()
	files := ask[status](p, "status", nil).Files
	at := slices.IndexFunc(files, func(f session.FileStatus) bool { return f.Name == name })
	if at < 0 {
		p.t.Fatalf("%s is not listed", name)
	}
	return files[at]
}

func readExample(t *testing.T, name string) []byte {
	content, err := os.ReadFile(example + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestOnlyBuildIDsCrossTickets(t *testing.T) {
	p := newPage(t)
	p.dropInto(1, p.shareExample("files/*")...)
	trace := "/opt/logmill/lib/libcodec.so(+0x11e4)[0x7f00000011e4]\n/lib/libc.so.6(+0x27305)[0x7f1000027305]\n"
	p.dropInto(2, p.share("crash.txt", []byte(trace)), p.shareExample("slow/perf.data")[0])
	if got := p.matchOf("perf.data (2)", "libcodec.so"); got != "build-id" {
		t.Errorf("with a build-id, libcodec.so is matched by %q", got)
	}
	for recording, module := range map[string]string{"crash.txt": "libcodec.so", "perf.data (2)": "[kernel.kallsyms]"} {
		if got := p.matchOf(recording, module); got != "" {
			t.Errorf("%s of %s is matched by %q to another ticket's file", module, recording, got)
		}
	}
	ask[nothing](p, "join", args{"from": 2, "to": 1})
	ask[bool](p, "resolve", args{"ticket": 1})
	if got := p.matchOf("perf.data (2)", "[kernel.kallsyms]"); got == "" || p.file("crash.txt").Ticket != 1 {
		t.Errorf("after the join, the kernel is matched by %q, and the trace is in ticket %d", got, p.file("crash.txt").Ticket)
	}
}

func TestARecordingUnderAnotherNameIsACopy(t *testing.T) {
	p := newPage(t)
	content := readExample(t, "files/perf.data")
	changed := slices.Clone(content)
	changed[len(changed)-1]++
	p.dropInto(1, p.share("z.data", content))
	p.dropInto(1, p.share("a.data", content), p.share("b.data", changed))
	p.dropInto(2, p.share("c.data", content))
	var got []string
	for _, r := range ask[status](p, "status", nil).Recordings {
		got = append(got, r.Name+"="+r.Original+map[bool]string{true: " copy"}[r.Copy]+strings.Join(r.Parts, "+"))
	}
	if want := []string{"a.data=z.data copy", "b.data=", "c.data=z.data", "z.data=", "* (perf.data)=b.data+z.data"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARecordingIsShownBeforeItsPackageIsUnpacked(t *testing.T) {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for name, content := range map[string][]byte{"libcodec.so.debug": readExample(t, "files/libcodec.so.debug"), "padding": make([]byte, 5<<20)} {
		if err := w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write(content); err != nil {
			t.Fatal(err)
		}
	}
	w.Close()
	p := newPage(t)
	left := ask[int](p, "add", args{"files": append(p.shareExample("files/perf.data"), p.share("debug.tar", packed.Bytes()))})
	if ready := ask[bool](p, "resolve", args{"early": true}); left != 1 || !ready || p.matchOf("perf.data", "libcodec.so") != "" {
		t.Fatalf("%d archives are left, and ready is %v", left, ready)
	}
	left = ask[int](p, "unpack", nil)
	if ask[bool](p, "resolve", nil); left != 0 || p.matchOf("perf.data", "libcodec.so") != "build-id" {
		t.Errorf("%d archives are left, or the library has no match", left)
	}
}

func TestSourceFilesAreToldFromStrayFiles(t *testing.T) {
	p := newPage(t)
	p.dropInto(1, p.shareExample("files/*")...)
	p.dropInto(1, append(p.shareExample("src/codec.cpp"), p.share("other.c", []byte("int x;")), p.share("notes", []byte("Hello.")))...)
	p.dropInto(2, p.shareExample("src/index.h")...)
	for name, want := range map[string]string{
		"codec.cpp": "Source code in which", "other.c": "Source code. No frame", "index.h": "Source code. No frame", "notes": "It is not a recording",
	} {
		if f := p.file(name); !strings.HasPrefix(f.Note, want) || f.Used != (name == "codec.cpp") || f.Unknown != (name == "notes") {
			t.Errorf("got %+v, want %q", f, want)
		}
	}
}
