package export_test

import (
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/export"
	"github.com/symdrop/symdrop/internal/export/exporttest"
	"github.com/symdrop/symdrop/internal/model"
)

func TestTasksAreExportedWhenAskedFor(t *testing.T) {
	b := exporttest.NewBuilder(model.Dump, model.Event{Name: model.TasksEvent, Unit: "count"})
	b.KernelState = &model.KernelState{HasTasks: true}
	b.Threads = []model.Thread{
		{PID: 7, TID: 7, Comm: "sh", Task: model.Task{State: "R"}}, {Idle: true},
		{PID: 9, TID: 9, Comm: "db", Task: model.Task{State: "D", OffCPU: 5e9}},
	}
	for i, cpu := range []int16{1, 0, model.Unknown} {
		b.Sample(model.Sample{Thread: uint32(i), CPU: cpu, Weight: 1}, model.Root)
	}
	for tasks, want := range map[bool]string{
		false: `{"pid":7,"tid":7,"comm":"sh","state":"R","cpu":1,"event":"processors","weight":1,"frames":[]}
{"pid":0,"tid":0,"cpu":0,"event":"processors","weight":1,"frames":[]}
`,
		true: `{"pid":7,"tid":7,"comm":"sh","state":"R","cpu":1,"event":"tasks","weight":1,"frames":[]}
{"pid":9,"tid":9,"comm":"db","state":"D","off_cpu":5000000000,"event":"tasks","weight":1,"frames":[]}
`,
	} {
		job := export.Job{Profile: b.Profile}
		job.Tasks = tasks
		var got strings.Builder
		if err := export.Write(t.Context(), &got, "jsonl", job); err != nil || got.String() != want {
			t.Errorf("with tasks %v: got %v:\n%s", tasks, err, &got)
		}
	}
}
