package kdump_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/read/kdump"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

var arm64 = build{machine: elf.EM_AARCH64, version: 604, levels: 4, noORC: true}

// task adds a task of the process whose id is its own, rounded down to ten.
func (m *machine) task(tid uint32, members map[string]any) uint64 {
	all := map[string]any{"pid": tid, "tgid": tid / 10 * 10, "comm": fmt.Appendf(nil, "task-%d", tid)}
	maps.Copy(all, members)
	m.tasks[tid] = m.structure("task_struct", all)
	return m.tasks[tid]
}

// sleep adds a task that left processor 0 a minute ago, with 0x1234 in its first callee-saved register.
// Unless it is at another address, it is in vfs_write below a system call.
func (m *machine) sleep(tid, state uint32, pc uint64) {
	members := map[string]any{"__state": state, "stack": uint64(stacks), "se.exec_start": uint64(29e9), "sched_info.last_arrival": uint64(20e9)}
	if m.machine == elf.EM_AARCH64 {
		record := m.words(m.next+16, text+0x1010, 0, 0, 0)
		members["thread.cpu_context"] = []uint64{0x1234, record, record, pc}
	} else {
		members["thread.sp"] = m.words(slices.Concat([]uint64{0x1234, 0, pc, text + 0x1110, text + 0x1010}, make([]uint64, 16), []uint64{0x401000, 0x33, 0x246, 0x7ffc0000, 0x2b})...)
	}
	m.task(tid, members)
}

func (m *machine) link(nodes []uint64) {
	for i, node := range nodes {
		m.write(node, unwindtest.Words(nodes[(i+1)%len(nodes)], nodes[(i+len(nodes)-1)%len(nodes)]))
	}
}

// member returns the address of a task's member.
func (m *machine) member(tid uint32, name string) uint64 {
	offsets, _ := m.layout("task_struct")
	return m.tasks[tid] + offsets[name]
}

// linkTasks makes the lists of processes and of their threads.
func (m *machine) linkTasks() {
	m.define("init_task", m.task(0, map[string]any{"comm": []byte("swapper/0"), "group_leader": m.next}))
	var processes []uint64
	threads := map[uint32][]uint64{}
	for _, tid := range slices.Sorted(maps.Keys(m.tasks)) {
		if tid%10 == 0 {
			signal := m.structure("signal_struct", nil)
			m.write(m.member(tid, "signal"), unwindtest.Words(signal))
			processes, threads[tid] = append(processes, m.member(tid, "tasks")), []uint64{signal + 8}
		}
		threads[tid/10*10] = append(threads[tid/10*10], m.member(tid, "thread_node"))
	}
	m.link(processes)
	for _, nodes := range threads {
		m.link(nodes)
	}
}

// busy returns a machine whose processor 3 panicked in task 32 while processor 0 was idle.
func busy(t testing.TB, b build) *machine {
	m := newMachine(t, b)
	m.loadModules()
	m.run(0, text+0x1104, text+0x1010)
	m.run(32, text+0x1104, text+0x1010)
	m.schedule(3, 0, 3)
	m.sleep(10, 1, text+0x1210)
	m.sleep(11, 0x402, text+0x1210)
	m.sleep(20, 0x102, moduleText+0x210)
	m.sleep(30, 0x104, text+0x1210)
	m.task(40, map[string]any{"__state": uint32(0x80), "exit_state": uint32(0x20)})
	m.linkTasks()
	m.log("INFO: task task-20:20 blocked for more than 120 seconds.", "Kernel panic - not syncing: test",
		"CPU: 3 UID: 0 PID: 32 Comm: task 32 Kdump: loaded Tainted: G        W  OE      6.1.0-test #1")
	return m
}

func (m *machine) finish() *machine {
	m.addKallsyms()
	return m
}

func tasksOf(r *model.Recording) (tasks []string) {
	for i := range r.Samples.Len() {
		t := r.Threads[r.Samples.At(i).Thread]
		tasks = append(tasks, fmt.Sprintf("%s: %d/%d %s %s %d", t.Title, t.PID, t.TID, t.Comm, t.Task.State, t.Task.OffCPU/1e9))
	}
	return tasks
}

var busyTasks = []string{
	"CPU 3 (crashed): 30/32 task-32 R 0", "CPU 0: 0/0 task-0 R 0",
	"Task 10: 10/10 task-10 S 60", "Task 11: 10/11 task-11 I 60", "Task 20: 20/20 task-20 D 60", "Task 30: 30/30 task-30 T 60", "Task 40: 40/40 task-40 Z 0",
}

func TestEveryTask(t *testing.T) {
	for _, b := range []build{usual, arm64} {
		m := busy(t, b).finish()
		dump, err := kdump.Open(t.Context(), read.Input{Data: bytes.NewReader(m.elf()), Files: given(t)})
		if err != nil {
			t.Fatal(err)
		}
		r := dump.Recording
		checkWarnings(t, r)
		if got := tasksOf(r); !slices.Equal(got, busyTasks) || !r.HasTasks() {
			t.Errorf("%v: got %q", b.machine, got)
		}
		const asleep = "vfs_write+0x10^ entry+0x10^"
		if got, want := stacksOf(r)[2:], []string{asleep, asleep, "xfs_write+0x10^ entry+0x10^", asleep, ""}; !slices.Equal(got, want) {
			t.Errorf("%v: got %q", b.machine, got)
		}
		calleeSaved := map[elf.Machine]uint64{elf.EM_X86_64: 3, elf.EM_AARCH64: 19}[b.machine]
		if value, _ := dump.Frames(2, 0, 1)[0].Registers.Get(calleeSaved); value != 0x1234 {
			t.Errorf("%v: got the register %#x", b.machine, value)
		}
		if address, ok := dump.ModuleSymbol(3, "xfs_write"); !ok || address != moduleText+0x200 {
			t.Errorf("%v: got xfs_write at %#x", b.machine, address)
		}
		if name, start, size := dump.Function(text + 0x1104); name != "panic" || start != text+0x1100 || size != 0x100 {
			t.Errorf("%v: got %s at %#x, of %#x bytes", b.machine, name, start, size)
		}
		if got := tasksOf(mustRead(t, bytes.NewReader(m.elf()), m.vmlinux())); !slices.Equal(got, busyTasks) {
			t.Errorf("%v, with its vmlinux: got %q", b.machine, got)
		}
	}
}

func TestTaskThatHasNeverRun(t *testing.T) {
	m := busy(t, usual)
	m.symbols = append(m.symbols, elftest.Func("ret_from_fork", text+0x1300, 0x100))
	m.sleep(50, 0, text+0x1300)
	m.symbols = slices.DeleteFunc(m.symbols, func(s elftest.Symbol) bool { return s.Name == "init_task" })
	m.linkTasks()
	if got := stacksOf(mustRead(t, bytes.NewReader(m.finish().elf())))[7]; !strings.HasPrefix(got, "ret_from_fork+0x0 ") {
		t.Errorf("got %q", got)
	}
}

func TestStackGoesOnInFreedBootCode(t *testing.T) {
	m := newMachine(t, usual)
	m.symbols = append(m.symbols, elftest.Symbol{Name: "_sinittext", Value: text + 0x7000}, elftest.Func("start_kernel", text+0x7000, 0x100), elftest.Symbol{Name: "_einittext", Value: text + 0x7100})
	m.run(0, text+0x1104, text+0x7010, 0, text+0x1010)
	checkStacks(t, mustRead(t, bytes.NewReader(m.finish().elf())), "panic+0x4 start_kernel+0x10^ entry+0x10^")
}

func TestTaskWhoseProcessorDidNotStopHasNoStack(t *testing.T) {
	m := busy(t, usual).finish()
	m.write(m.member(32, "stack"), unwindtest.Words(stacks))
	m.write(m.member(32, "thread.sp"), unwindtest.Words(m.words(0, 0, text+0x1210)))
	m.processors = m.processors[:1]
	r := mustRead(t, bytes.NewReader(m.elf()))
	if task, stack := tasksOf(r)[5], stacksOf(r)[5]; task != "Task 32: 30/32 task-32 R 0" || stack != "(recorder-gave-up)" {
		t.Errorf("got %q with the stack %q", task, stack)
	}
}

func TestDamagedListOfTasksIsReadFromBothEnds(t *testing.T) {
	for name, next := range map[string]func(*machine) uint64{
		"a cycle":         func(m *machine) uint64 { return m.member(10, "tasks") },
		"a missing page":  func(*machine) uint64 { return stacks - page },
		"a stray pointer": func(m *machine) uint64 { return m.member(11, "tasks") },
	} {
		m := busy(t, usual).finish()
		m.write(m.member(20, "tasks"), unwindtest.Words(next(m)))
		r := mustRead(t, bytes.NewReader(m.elf()))
		checkWarnings(t, r, "list of tasks is damaged")
		if got := tasksOf(r); !slices.Equal(got, busyTasks) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestKallsymsWithoutVariables(t *testing.T) {
	m := busy(t, usual)
	m.symbols = slices.DeleteFunc(m.symbols, func(s elftest.Symbol) bool { return s.Type == elf.STT_OBJECT && !strings.Contains(s.Name, "orc") })
	m.note("SYMBOL(init_uts_ns)=%x", m.words(0))                                    // it lies after the constants
	m.processors = slices.Insert(m.processors, 0, m.processors[0], m.processors[0]) // without variables they can only be counted
	r := mustRead(t, bytes.NewReader(m.finish().elf()))
	if tasks, stacks := tasksOf(r), stacksOf(r); len(tasks) != 9 || tasks[0] != busyTasks[0] || stacks[6] != "xfs_write+0x10^ entry+0x10^" {
		t.Errorf("got %q with the stacks %q", tasks, stacks)
	}
	if s := r.KernelState; s.Uptime != 1.5e9 || !s.HasTaint || s.Taint != 1<<9|1<<12|1<<13 || s.MemoryTotal != 0 {
		t.Errorf("got %+v from the log", s)
	}
}

func TestKernelState(t *testing.T) {
	m := busy(t, usual)
	m.define("tainted_mask", m.words(1<<12))
	m.define("_totalram_pages", m.words(1000))
	m.define("vm_zone_stat", m.words(300))
	m.define("vm_node_stat", m.words(7, 200))
	m.define("tk_fast_mono", m.words(0, 8, 5e8<<8, 90e9))
	want := &model.KernelState{
		Uptime: 90.5e9, Taint: 1 << 12, HasTaint: true, MemoryTotal: 1000 * page, MemoryFree: 300 * page, MemoryCached: 200 * page, HasTasks: true,
		Reports: []model.LogReport{{Kind: model.HungTask, Line: 1}, {Kind: model.Panic, Line: 2}},
	}
	if got := mustRead(t, bytes.NewReader(m.finish().elf())).KernelState; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestReports(t *testing.T) {
	for line, want := range map[string]model.ReportKind{
		"watchdog: BUG: soft lockup - CPU#1 stuck for 26s! [spin:7]":   model.Lockup,
		"BUG: soft lockup - CPU#1 stuck for 22s! [spin:7]":             model.Lockup,
		"NMI watchdog: Watchdog detected hard LOCKUP on cpu 2":         model.Lockup,
		"watchdog: CPU2: Watchdog detected hard LOCKUP on cpu 2":       model.Lockup,
		"rcu: INFO: rcu_preempt self-detected stall on CPU":            model.Lockup,
		"Out of memory: Killed process 41 (db) total-vm:8000kB":        model.OutOfMemory,
		"Memory cgroup out of memory: Killed process 41 (db)":          model.OutOfMemory,
		"INFO: task db:41 blocked in I/O wait for more than 9 seconds": model.HungTask,
		"Unable to handle kernel NULL pointer dereference at 0":        model.Oops,
		"traps: db[41] general protection fault ip:401000":             "",
	} {
		m := newMachine(t, usual)
		m.run(7, text+0x1100, text+0x1010)
		m.log(line)
		var got model.ReportKind
		for _, report := range mustRead(t, bytes.NewReader(m.elf())).KernelState.Reports {
			got += report.Kind
		}
		if got != want {
			t.Errorf("%q: got %q", line, got)
		}
	}
}
