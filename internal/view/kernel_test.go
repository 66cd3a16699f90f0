package view

import (
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
)

func TestKernelFacts(t *testing.T) {
	const panicked = "Kernel panic - not syncing: hung_task: blocked tasks"
	p := &model.Profile{}
	p.Facts.Crash, p.Text = panicked, []string{"[ 1.0] INFO: task a:7 blocked", "[ 2.0] INFO: task b:8 blocked", "[ 3.0] " + panicked}
	p.Threads = []model.Thread{
		{TID: 30, Comm: "khungtaskd", Task: model.Task{State: "R"}, Cause: model.Cause{Summary: panicked}}, {Task: model.Task{State: "R"}},
		{TID: 7, Task: model.Task{State: "D"}}, {TID: 8, Task: model.Task{State: "D"}}, {TID: 9, Task: model.Task{State: "Z"}},
	}
	for i := range p.Threads {
		p.Samples.Append(model.Sample{Thread: uint32(i), CPU: 2})
	}
	p.KernelState = &model.KernelState{
		Uptime: 26 * 3600e9, Taint: 1<<9 | 1<<12 | 1<<31, HasTaint: true, MemoryTotal: 16 << 30, MemoryFree: 512 << 20, MemoryCached: 1 << 30, HasTasks: true,
		Reports: []model.LogReport{{Kind: model.HungTask, Line: 1}, {Kind: model.HungTask, Line: 2}, {Kind: model.Panic, Line: 3}},
	}
	want := []KernelFact{
		{"Task", "khungtaskd (30) on CPU 2", 0},
		{"Uptime", "1 d 2 h", 0},
		{"Taint", "W (warning), O (out-of-tree module), bit 31", 0},
		{"Memory", "15.5 GiB of 16.0 GiB in use (1024 MiB of it page cache), 512 MiB free", 0},
		{"Tasks", "4: 2 blocked (D), 1 runnable (R), 1 zombie (Z)", 0},
		{"Hung task", "[ 2.0] INFO: task b:8 blocked (the last of 2)", 2},
	}
	if got := KernelFacts(p); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	p.KernelState = &model.KernelState{}
	if got := KernelFacts(p); !slices.Equal(got, want[:1]) {
		t.Errorf("with nothing read, got %v", got)
	}
}

func TestTaskState(t *testing.T) {
	for want, task := range map[string]model.Task{
		"": {}, "runnable (R)": {State: "R"}, "blocked (D), off the CPU for 2 min 3 s": {State: "D", OffCPU: 123.4e9},
	} {
		if got := TaskState(task); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
