package scrub

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

func TestDetails(t *testing.T) {
	want := []Detail{
		{"Host", []string{"till7.acme.example"}},
		{"Command line", []string{"perf record -g -- /opt/acme/bin/checkout --key=hunter2"}},
		{"Paths", []string{"/home/alice/shop/", "/opt/acme/bin/", "/srv/acme/", "acme-ticket/", "monday.data"}},
		{"Process names", []string{"checkout", "payroll"}},
		{"Containers", []string{"/acme.slice", "acme-pod"}},
		{"Labels", []string{"size=64", "tenant=globex"}},
	}
	if got := Details(exporttest.Shop()); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestStandIns(t *testing.T) {
	p := exporttest.Shop()
	before := exporttest.Dump(p)
	clean := Profile(p)
	got := []string{
		clean.Modules[1].Path, clean.Modules[1].Label, clean.Modules[1].Files[0], clean.Modules[2].Path, clean.Modules[3].Path,
		clean.Places[0].Frames[0].File, clean.Places[0].Frames[1].File,
		clean.Threads[0].Comm, clean.Threads[1].Comm, clean.Threads[2].Comm, clean.Threads[0].Container, clean.Warnings[0].String(),
	}
	want := []string{
		"/folder-2/process-1", "process-1", "folder-3/process-1.debug", "/usr/lib/libc.so.6", "[kernel.kallsyms]_text",
		"/usr/include/c++/sum.h", "/folder-1/cart.cpp",
		"process-1", "thread-1", "swapper", "container-1", "The recording of process-1 on host-1 ends early, in /folder/x.",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if exporttest.Dump(p) != before {
		t.Error("the original changed")
	}
}

func TestText(t *testing.T) {
	for line, want := range map[string]string{
		"2026-03-03T10:00:01+01:00 db9.corp kernel: oops on db9":   "2026-03-03T10:00:01+01:00 host-1 kernel: oops on host-1",
		"Mar  3 10:00:01 db9 billing[77]: ./bin/billing(+0x12)":    "Mar  3 10:00:01 host-1 process-1[77]: ./bin/process-1(+0x12)",
		"[ 0.0] Kernel command line: root=/dev/sda pw=x":           "[ 0.0] Kernel command line: command-1",
		"CPU: 0 PID: 9 Comm: tax run Tainted: G W":                 "CPU: 0 PID: 9 Comm: process-1 Tainted: G W",
		"Linux version 6.1.0 (bob@build7) (gcc 12)":                "Linux version 6.1.0 (host-1) (gcc 12)",
		"task:billing   state:D stack:0":                           "task:process-1   state:D stack:0",
		"INFO: task billing:77 blocked for more than 120 seconds.": "INFO: task process-1:77 blocked for more than 120 seconds.",
		"Killed process 77 (billing) total-vm:1kB":                 "Killed process 77 (process-1) total-vm:1kB",
		"#0 0x55 in f /home/bob/x/y.c:3:1 (~/secret/z+0x1)":        "#0 0x55 in f /folder/y.c:3:1 (folder/z+0x1)",
		"/usr/lib/secret/libz.so(+0x1) ../secret/a.c":              "/usr/lib/folder/libz.so(+0x1) ../folder/a.c",
		" vfs_write+0x4/0x20 1/2 /proc/PID/maps":                   " vfs_write+0x4/0x20 1/2 /proc/PID/maps",
	} {
		b := exporttest.NewBuilder(model.Trace, model.Event{})
		b.Text = []string{line}
		if got := learn(b.Profile).text(line); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestNames(t *testing.T) {
	b := exporttest.NewBuilder(model.Sampled, model.Event{})
	b.Threads = []model.Thread{{PID: 1, TID: 1, Comm: "secretprogramwi"}, {PID: 1, TID: 2, Comm: "ingest"}}
	program := b.Module(0x1000, model.ModuleStatus{Module: model.Module{Path: "/my secret/secretprogramwithalongname (deleted)"}})
	for _, folder := range []string{"secret1", "secret2"} {
		b.Module(0x1000, model.ModuleStatus{
			Module: model.Module{Path: "/" + folder + "/libz.so"}, Label: "libz.so (" + folder + ")",
			Files: []string{"libz_for_" + folder}, Notes: finding.List{finding.Sentence("libz_for_" + folder + " is cut short.")},
			Next: finding.Sentence("Drop libz.so (" + folder + "), from /my secret/also-secret/here."),
		})
	}
	b.Place(program, 1, 0)
	b.Place(program, 2, 0, exporttest.Call{Name: "ingest", File: `C:\Users\secret\a.c`})
	b.Place(program, 3, 0, exporttest.Call{Name: "JS:*run /srv/secret/app.js:3"}, exporttest.Call{Name: "JS:go file:///srv/secret/b.mjs:1"})
	clean := Profile(b.Profile)
	if dump := exporttest.Dump(clean); strings.Contains(dump, "secret") {
		t.Errorf("a secret is left in:\n%s", dump)
	}
	got := []string{clean.Functions[0].Name, clean.Functions[1].Name, clean.Functions[2].Name, clean.Modules[2].Label, clean.Modules[3].Label}
	if want := []string{"process-1+0x1", "ingest", "JS:*run /folder/app.js:3", "libz.so", "libz.so #2"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzProfile(f *testing.F) {
	f.Add("Mar  3 10:00:01 db9 billing[77]: /a/b ../c/d ~/e/")
	f.Fuzz(func(t *testing.T, text string) {
		clean := Profile(exporttest.Everywhere(model.Trace, text))
		if err := clean.Validate(); err != nil || clean.Facts.Host != "" || clean.Modules[1].Label == clean.Modules[2].Label {
			t.Errorf("%v in %s", err, exporttest.Dump(clean))
		}
	})
}

func TestFilesThatOnlyASentenceNames(t *testing.T) {
	for file, want := range map[string]string{
		"my secret/libz.so.1": "folder-1/libz.so.1",
		"libz.so.debug":       "libz.so.debug",
		"secret":              "file-1",
		"secret/a secret":     "folder-1/file-1",
		"obj/secret/a.dwo":    "folder-1/a.dwo",
		"xfs.ko":              "xfs.ko",
		"secret.debug":        "file-1", // a part of the program's name
	} {
		b := exporttest.NewBuilder(model.Sampled, model.Event{})
		b.Mentioned, b.Slide.How = []string{file}, finding.Sentence("against "+file+", taken as it is")
		b.Module(0x1000, model.ModuleStatus{Module: model.Module{Path: "/lib/libz.so.1"}, Notes: finding.List{finding.Sentence(file + " is of another build.")}})
		b.Module(0x2000, model.ModuleStatus{Module: model.Module{Path: "[xfs]", Kind: model.KernelModule}, Next: finding.Sentence("Drop " + file + ".")})
		b.Module(0x3000, model.ModuleStatus{Module: model.Module{Path: "/bin/secretary"}})
		clean := Profile(b.Profile)
		got := []string{clean.Slide.How.String(), clean.Modules[1].Notes[0].String(), clean.Modules[2].Next.String()}
		if !slices.Equal(got, []string{"against " + want + ", taken as it is", want + " is of another build.", "Drop " + want + "."}) || clean.Mentioned != nil {
			t.Errorf("%s became %q and %q", file, got, clean.Mentioned)
		}
	}
}
