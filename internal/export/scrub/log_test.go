package scrub

import (
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/model"
)

func TestALogKeepsOnlyItsStackAndCrashLines(t *testing.T) {
	b := exporttest.NewBuilder(model.Trace, model.Event{})
	b.Threads = []model.Thread{{PID: 2, TID: 2, Comm: "kthreadd", Title: "mounted //files/payroll"}}
	kernel := b.Module(0xffffffff81000000, model.ModuleStatus{Module: model.Module{Path: model.KernelPath, Kind: model.Kernel}})
	var want []string
	for i, c := range []struct{ line, function, want string }{
		{"[ 1.0] systemd[1]: Hostname set to <vault>.", "", model.LeftOutLine},
		{"[ 1.1] app: BUG: no account for alice", "", model.LeftOutLine},
		{"", "", ""},
		{"[ 2.0] watchdog: BUG: soft lockup - CPU#0 stuck for 22s! [billing:77]", "", "[ 2.0] BUG: soft lockup - CPU#0 stuck for 22s! [process-3:77]"},
		{"[ 2.1] RAX: 0000000000000001 RBX: 0000000000000002", "", "[ 2.1] RAX: 0000000000000001 RBX: 0000000000000002"},
		{"[ 2.2] Call Trace:", "", "[ 2.2] Call Trace:"},
		{"[ 2.3]  kthreadd+0x2bc/0x2d0", "kthreadd", "[ 2.3]  kthreadd+0x2bc/0x2d0"},
		{"acme-prod 10.1.2.3  schedule+0x5a/0xd0", "schedule", "…  schedule+0x5a/0xd0"},
		{`#1  0x0000000000401137 in login (user=0x4020 "alice")`, "login", "#1  0x0000000000401137 in login (…)"},
	} {
		b.Text, want = append(b.Text, c.line), append(want, c.want)
		if c.function != "" {
			id := b.Place(kernel, uint64(i), model.InKernel, exporttest.Call{Name: c.function})
			b.Places[id].InputLine = int32(i + 1)
		}
	}
	clean := Profile(b.Profile)
	if got, want := strings.Join(clean.Text, "\n"), strings.Join(want, "\n"); got != want || clean.Threads[0].Title != "" {
		t.Errorf("got the title %q and\n%s\nwant\n%s", clean.Threads[0].Title, got, want)
	}
}
