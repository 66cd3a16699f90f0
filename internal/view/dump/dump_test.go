package dump

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
	"github.com/symdrop/symdrop/internal/view/viewtest"
)

type sample = viewtest.Sample

const libc = "/usr/lib/libc.so.6`"

func dumpOf(t *testing.T, q view.Query, samples ...sample) *Dump {
	t.Helper()
	p := viewtest.Profile(samples...)
	p.Kind = model.Dump
	for i := range p.Samples.Len() {
		if p.Samples.At(i).CPU = model.Unknown; strings.HasPrefix(samples[i].Thread.Title, "CPU") {
			p.Samples.At(i).CPU, p.KernelState = int16(i), &model.KernelState{HasTasks: true}
		}
	}
	s, err := view.Select(t.Context(), p, q)
	if err != nil {
		t.Fatal(err)
	}
	d, err := New(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func headings(d *Dump) (lines []string) {
	for _, g := range d.Groups {
		title, doing := d.Heading(g)
		lines = append(lines, fmt.Sprintf("%s [%s] %s", title, d.IDs(g), doing))
	}
	return lines
}

func calls(d *Dump, unfolded int) (lines []string) {
	for _, e := range d.Entries(d.Groups[0].Stack, unfolded) {
		if e.Folded > 0 {
			lines = append(lines, FoldText(e, d.Name))
		} else {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d.%d %s %s", e.Depth, e.Call, d.Name(e.Function), d.ShortPath(e.File))))
		}
	}
	return lines
}

func TestThreadsAreGroupedAndOrdered(t *testing.T) {
	var samples []sample
	for _, tid := range []int32{1, 2, 3, 9} {
		samples = append(samples, sample{Stack: "work " + libc + "___pthread_cond_wait", Thread: model.Thread{TID: tid, Comm: "pool"}})
	}
	lock := "pay " + libc + "pthread_mutex_lock"
	d := dumpOf(t, view.Query{}, append(samples,
		sample{Stack: "poll spin", Thread: model.Thread{TID: 4}},
		sample{Stack: lock, Thread: model.Thread{TID: 5, Wait: model.Wait{Mutex: 0xa0, Owner: 99}}},
		sample{Stack: lock, Thread: model.Thread{TID: 6, Wait: model.Wait{Mutex: 0xb0, Owner: 7}}},
		sample{Stack: lock, Thread: model.Thread{TID: 7, Wait: model.Wait{Mutex: 0xc0, Owner: 6}}},
		sample{Stack: "poll spin", Thread: model.Thread{TID: 8, Cause: model.Cause{Summary: "SIGSEGV"}}},
	)...)
	wantLines(t, headings(d), "Thread 8 [8] ",
		"Thread 6 [6] waits for the mutex at 0xb0, which thread 7 holds",
		"Thread 7 [7] waits for the mutex at 0xc0, which thread 6 holds",
		"Thread 5 [5] waits for the mutex at 0xa0, which thread 99 holds; that thread is not here, and may have exited",
		"Thread 4 [4] ", "4 threads · pool [1–3, 9] idle")
	wantLines(t, []string{d.Count(), d.DeadlockText(d.Deadlocks[0])}, "9 threads in 6 groups", "Deadlock: threads 6 and 7 wait for each other")
}

func TestBlockedTasksComeFirst(t *testing.T) {
	task := func(tid int32, state string, seconds int64, stack string) sample {
		thread := model.Thread{TID: tid, Title: fmt.Sprint("Task ", tid), Comm: "t", Task: model.Task{State: state, OffCPU: seconds * 1e9}}
		return sample{Stack: stack, Thread: thread}
	}
	d := dumpOf(t, view.Query{},
		sample{Stack: "panic", Thread: model.Thread{TID: 40, Title: "CPU 0 (crashed)", Comm: "sh", Cause: model.Cause{Summary: "Panic"}}},
		task(2, "I", 1, "schedule"), task(3, "S", 1, "schedule"), task(4, "D", 2, "io"), task(5, "D", 3, "lock"), task(6, "D", 9, "io"))
	wantLines(t, headings(d), "CPU 0 (crashed) · sh (40) [0] ", "2 tasks · t [4, 6] blocked (D)",
		"Task 5 · t [5] blocked (D), off the CPU for 3.0 s", "Task 3 · t [3] sleeping (S), off the CPU for 1.0 s",
		"Task 2 · t [2] idle (I), off the CPU for 1.0 s")
}

func TestRecursionIsFoldedAndFollowedToItsRoot(t *testing.T) {
	stack := "main start " + strings.Repeat("expr term expr term term ", 1000) + "leaf"
	d := dumpOf(t, view.Query{}, sample{Stack: stack})
	wantLines(t, calls(d, 0), "0.0 leaf", "1.0 term", "2.0 term", "3.0 expr",
		"4996 more frames of recursion in term, expr", "5000.0 expr", "5001.0 start", "5002.0 main")
	if got := calls(d, 100); len(got) != 108 || got[104] != "4896 more frames of recursion in term, expr" {
		t.Errorf("with 100 frames unfolded: %q", got)
	}
	if got := calls(dumpOf(t, view.Query{}, sample{Stack: "main f f f f"}), 0); len(got) != 5 {
		t.Errorf("a short recursion is folded: %q", got)
	}
}

func TestFramesKeepTheirNumbersUnderAFilter(t *testing.T) {
	d := dumpOf(t, view.Query{Rewrite: view.Rewrite{Hide: []string{"b", "inner"}}}, sample{Stack: "a b outer>inner d"})
	wantLines(t, calls(d, 0), "0.0 d", "1.1 outer", "3.0 a")
}

func TestAnAliasIsNotInlinedIntoItself(t *testing.T) {
	d := dumpOf(t, view.Query{}, sample{Stack: "lock@a.c:1>__lock@a.c:2 fib@a.c:3>fib@a.c:4 " + libc + "read@read.c:24>__GI___libc_read@read.c:26"})
	wantLines(t, calls(d, 0), "0.0 read read.c", "1.0 fib a.c", "1.1 fib a.c", "2.0 __lock a.c", "2.1 lock a.c")
	if e, _ := d.EntryAt(d.Groups[0].Stack, 0, 1); e.Line != 26 || e.Inlined {
		t.Errorf("the frame is %+v", e)
	}
}

func TestPathsAreAsShortAsTellsThemApart(t *testing.T) {
	d := dumpOf(t, view.Query{}, sample{Stack: "a@/src/net/util.c:1 b@/src/db/util.c:1 c@/src/main.c:1 d@/src/x/../main.c:2 e@util.c:1"})
	wantLines(t, calls(d, 0), "0.0 e util.c", "1.0 d main.c", "2.0 c main.c", "3.0 b db/util.c", "4.0 a net/util.c")
}

func TestTheSiteOfACrash(t *testing.T) {
	crashed := func(title, instruction string) model.Thread {
		return model.Thread{Title: title, Cause: model.Cause{Summary: "x", Instruction: instruction}}
	}
	for want, s := range map[string]sample{
		"memcpy copy": {Stack: "main copy " + libc + "memcpy", Thread: crashed("", "mov")},
		"kill check":  {Stack: "main check __assert_fail abort raise kill", Thread: crashed("", "")},
		"sysrq sysrq": {Stack: "write sysrq panic __crash_kexec", Thread: crashed("CPU 0", "")},
	} {
		d := dumpOf(t, view.Query{}, s)
		stopped, own, _ := d.Site(0)
		wantLines(t, []string{d.Name(stopped.Function) + " " + d.Name(own.Function)}, want)
	}
	d := dumpOf(t, view.Query{}, sample{Stack: "ioctl faulty asm_exc_page_fault oops_end crash_kexec", Thread: crashed("CPU 0", "")})
	for _, id := range []int{0, 1, 2, 4} {
		d.Profile.Places[id].Flags = model.Return
	}
	if _, own, _ := d.Site(0); d.Name(own.Function) != "faulty" {
		t.Errorf("the oops is in %s", d.Name(own.Function))
	}
}
