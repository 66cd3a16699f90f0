package export

import (
	"context"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view/viewtest"
)

func dumpProfile(samples ...viewtest.Sample) *model.Profile {
	p := viewtest.Profile(samples...)
	p.Kind = model.Dump
	for i := range p.Samples.Len() {
		p.Samples.At(i).CPU = model.Unknown
	}
	return p
}

func crashedShop() Job {
	values := &model.SavedValues{Encoded: map[int]string{
		1: `{"calls":[[{"name":"order","value":"0x10","members":[{"name":"id","reason":"not-in-dump"}]},{"name":"who","text":"ann"}]]}`,
	}}
	cause := model.Cause{Summary: "Null pointer: SIGSEGV at 0x10", Instruction: "mov (%rsi),%eax"}
	p := dumpProfile(
		viewtest.Sample{Stack: "main@/src/shop.c:9 pay@/src/shop.c:2 /lib/libc.so.6`memcpy", Thread: model.Thread{TID: 7, Comm: "shop", Cause: cause, Values: values}},
		viewtest.Sample{Stack: "/lib/libz.so`0x1", Thread: model.Thread{TID: 8}, End: model.MissingFile},
		viewtest.Sample{Stack: "/lib/libz.so`0x1", Thread: model.Thread{TID: 9}, End: model.MissingFile},
	)
	libz := &p.Modules[len(p.Modules)-1]
	libz.BuildID, libz.Next = "ab12", finding.Sentence("Drop libz.so.")
	return Job{Profile: p, Quote: func(context.Context, string) []string { return []string{"", "\tmemcpy(to,  from, 4);"} }}
}

func TestADumpsTextStartsWithItsCause(t *testing.T) {
	job := crashedShop()
	wantParts(t, "^"+exported(t, "text", job), `^Null pointer: SIGSEGV at 0x10
  In            memcpy
  Instruction   mov (%rsi),%eax
  Called from   pay at shop.c:2
  Source        memcpy(to, from, 4);

Thread 7 · shop:
  #0   0x0000000000001000   memcpy in libc.so.6
  #1   0x0000000000001001   pay at shop.c:2 in app
  #2   0x0000000000001002   main at shop.c:9 in app

2 threads:
  Threads 8, 9
`, "Drop libz.so with build-id ab12.")
	job.Variables = true
	wantParts(t, exported(t, "text", job), "order = 0x10\n", "  id = <not-in-dump>\n", `who = "ann"`)
	job.Scrub = true
	if got := exported(t, "text", job); strings.Contains(got, "from, 4") || strings.Contains(got, "ann") {
		t.Errorf("scrubbed:\n%s", got)
	}
}

func TestTheSummaryAndOneStack(t *testing.T) {
	job := crashedShop()
	var stack strings.Builder
	if err := WriteStack(t.Context(), &stack, job, 2); err != nil || !strings.HasPrefix(stack.String(), "2 threads:\n") {
		t.Errorf("%v: %s", err, &stack)
	}
	wantParts(t, exported(t, "text", job), stack.String())
	job.Summary = true
	got := exported(t, "text", job)
	if wantParts(t, got, "Null pointer", "Thread 7", "leaves out 1 group", "build-id  ab12"); strings.Contains(got, "2 threads:") {
		t.Errorf("the summary has every thread:\n%s", got)
	}
}

func TestTextListsSleepingTasksOnlyOnRequest(t *testing.T) {
	p := dumpProfile(
		viewtest.Sample{Stack: "panic", Thread: model.Thread{TID: 1, Title: "CPU 0", Cause: model.Cause{Summary: "Panic"}}},
		viewtest.Sample{Stack: "nap", Thread: model.Thread{TID: 2, Task: model.Task{State: "S"}}},
		viewtest.Sample{Stack: "io_schedule", Thread: model.Thread{TID: 3, Task: model.Task{State: model.Blocked}}},
	)
	p.KernelState, p.Samples.At(0).CPU = &model.KernelState{HasTasks: true}, 0
	job := Job{Profile: p}
	got := exported(t, "text", job)
	if wantParts(t, got, "1 blocked (D), 1 sleeping (S)", "io_schedule", "--tasks"); strings.Contains(got, "nap") {
		t.Errorf("a sleeping task is listed:\n%s", got)
	}
	job.Tasks = true
	wantParts(t, exported(t, "text", job), "nap")
}
