package kdump

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/target"
	"github.com/symdrop/symdrop/internal/unwind"
)

const (
	maxTaskID = 4 << 20 // the kernel's PID_MAX_LIMIT
	// linkCost is about how many bytes a task takes here, so that the allowance bounds their number.
	linkCost = 512
)

// A taskReader reads the kernel's struct task_struct, by its address.
type taskReader struct {
	*kernel
	task   layout
	all    []uint64 // but for the idle tasks; nil if their list was not found
	areas  []uint64
	queues []runQueue // by processor
	now    uint64     // the latest of their clocks
}

// A runQueue is the scheduler's state on one processor.
type runQueue struct {
	current uint64
	// Both stop while the processor is idle. taskClock also leaves out interrupts and the time that a hypervisor took.
	clock, taskClock uint64
}

func newTaskReader(k *kernel) *taskReader {
	r := &taskReader{kernel: k, task: k.layout("task_struct"), areas: k.perCPUAreas()}
	if queues := k.symbol("runqueues"); queues != 0 && len(r.areas) > 0 {
		queue := k.layout("rq")
		for _, area := range r.areas {
			at := area + queues
			q := runQueue{queue.read(at, 8, "curr"), queue.read(at, 8, "clock"), queue.read(at, 8, "clock_task")}
			r.queues, r.now = append(r.queues, q), max(r.now, q.clock)
		}
	}
	r.list()
	return r
}

// list follows the list of processes, and each one's list of threads.
func (r *taskReader) list() {
	if !r.task.has("tasks", "signal", "thread_node", "pid") {
		return
	}
	first := r.symbol("init_task")
	if first == 0 {
		first = r.findInitTask(r.task)
	}
	threads, ok := r.layout("signal_struct").offsets["thread_head"]
	if first == 0 || !ok {
		return
	}
	r.all = []uint64{}
	seen, complete := map[int32]bool{}, true
	add := func(address uint64) bool {
		id := r.id(address)
		if id <= 0 || id > maxTaskID {
			return false
		}
		if !seen[id] {
			r.all, seen[id] = append(r.all, address), true
		}
		return true
	}
	addProcess := func(leader uint64) bool {
		if !add(leader) {
			return false
		}
		complete = r.eachInList(r.task.read(leader, 8, "signal")+threads, r.task.offsets["thread_node"], add) && complete
		return true
	}
	if link := r.task.offsets["tasks"]; !r.eachInList(first+link, link, addProcess) || !complete {
		r.warnings.Add(finding.Finding{Kind: finding.DamagedTaskList})
	}
}

// running returns the task on each processor, as far as that is known.
func (r *taskReader) running() map[int]uint64 {
	tasks := map[int]uint64{}
	for cpu, q := range r.queues {
		tasks[cpu] = q.current
	}
	for i := 0; r.queues == nil && i < len(r.all); i++ {
		if address := r.all[i]; r.task.read(address, 4, "on_cpu")&0xff != 0 {
			tasks[r.processorOf(address)] = address
		}
	}
	return tasks
}

func (r *taskReader) processorOf(address uint64) int {
	return int(r.task.read(address, 4, "thread_info.cpu", "cpu", "wake_cpu"))
}

func (r *taskReader) id(address uint64) int32 { return int32(r.task.read(address, 4, "pid")) }

func (r *taskReader) describe(address uint64) model.Thread {
	thread := model.Thread{PID: int32(r.task.read(address, 4, "tgid")), TID: r.id(address), Comm: r.task.text(address, "comm", 16)}
	if r.task.has("exit_state") {
		thread.Task.State = stateLetter(r.task.read(address, 4, "__state", "state"), r.task.read(address, 4, "exit_state"))
	}
	return thread
}

// stateLetter returns a task's state as ps shows it.
func stateLetter(state, exitState uint64) string {
	const uninterruptible, noLoad, realTimeLockWait, frozen = 0x2, 0x400, 0x1000, 0x8000
	const letters = "RSDTtXZP" // by the highest of the low seven bits
	switch {
	case exitState != 0:
		state = exitState
	case state&(realTimeLockWait|frozen) != 0:
		return model.Blocked
	case state&(uninterruptible|noLoad) == uninterruptible|noLoad:
		return "I"
	}
	return letters[bits.Len64(state&0x7f):][:1]
}

// others returns, in order of id, every task that none of the processors' threads stands for.
func (r *taskReader) others(processors []target.Thread) []target.Thread {
	if len(r.all) == 0 {
		return nil
	}
	shown, running := map[int32]bool{}, map[uint64]bool{}
	for _, thread := range processors {
		shown[thread.TID] = true
	}
	for _, address := range r.running() {
		running[address] = true
	}
	saved, threads := r.switchLayout(), make([]target.Thread, 0, len(r.all))
	for _, address := range r.all {
		thread := r.describe(address)
		if shown[thread.TID] || task.Check(r.ctx) != nil {
			continue
		}
		// A task whose processor saved no registers has only the stale ones of its last sleep.
		registers := r.arch.FromSwitch(nil, false)
		exited := r.task.read(address, 4, "exit_state") != 0 && r.task.read(address, 8, "stack") == 0
		if !running[address] && !exited {
			registers, thread.Task.OffCPU = saved.registers(address), r.timeOffCPU(address)
		}
		thread.Title = fmt.Sprintf("Task %d", thread.TID)
		threads = append(threads, target.Thread{Thread: thread, CPU: model.Unknown, Exited: exited, Registers: registers})
	}
	slices.SortFunc(threads, func(a, b target.Thread) int { return cmp.Compare(a.TID, b.TID) })
	return threads
}

// eachInList visits the structures of a doubly linked list, whose links lie at an offset in them, and reports whether it is whole.
// Each must link back to the one before, which rules out cycles and stray pointers. If one does not, or visit refuses it,
// the rest is read from the other end.
func (k *kernel) eachInList(head, offset uint64, visit func(address uint64) bool) bool {
	const next, previous = 0, 8
	follow := func(onward, back uint64) bool {
		for from, at := head, k.number(head+onward, 8); at != head; from, at = at, k.number(at+onward, 8) {
			if at == 0 || k.number(at+back, 8) != from || !k.allowance.Spend(linkCost) || task.Check(k.ctx) != nil || !visit(at-offset) {
				return false
			}
		}
		return head != 0
	}
	if follow(next, previous) {
		return true
	}
	follow(previous, next)
	return false
}

// timeOffCPU returns how many nanoseconds ago a task last ran, or 0 if that is not known.
func (r *taskReader) timeOffCPU(address uint64) int64 {
	cpu := r.processorOf(address)
	if cpu >= len(r.queues) {
		return 0
	}
	// The scheduler notes when it last charged the task, and forgets that when it moves the task to another processor.
	q, charged, arrived := r.queues[cpu], r.task.read(address, 8, "se.exec_start"), r.task.read(address, 8, "sched_info.last_arrival")
	left := arrived
	if charged != 0 && charged <= q.taskClock {
		left = max(left, q.clock-min(q.taskClock-charged, q.clock))
	}
	if left == 0 || left > r.now {
		return 0
	}
	return max(int64(r.now-left), 0)
}

// A switchLayout says where the kernel leaves a task's registers when it switches to another.
type switchLayout struct {
	*taskReader
	frame   layout            // on x86-64 they are on the task's stack, and on arm64 in the task
	members map[string]string // by the register's name
	firstPC []uint64          // where a task starts
}

func (r *taskReader) switchLayout() switchLayout {
	l := switchLayout{taskReader: r, firstPC: []uint64{r.symbol("ret_from_fork"), r.symbol("ret_from_fork_asm")}}
	if r.arch == unwind.AMD64 {
		l.frame = r.layout("inactive_task_frame")
		l.members = map[string]string{"rip": "ret_addr", "rbp": "bp", "rbx": "bx", "r12": "r12", "r13": "r13", "r14": "r14", "r15": "r15"}
		return l
	}
	const context = "thread.cpu_context."
	l.frame, l.members = r.task, map[string]string{"pc": context + "pc", "sp": context + "sp", "x29": context + "fp"}
	for number := 19; number <= 28; number++ {
		name := fmt.Sprintf("x%d", number)
		l.members[name] = context + name
	}
	return l
}

// registers returns those that the dump holds of a task that is on no processor.
func (l switchLayout) registers(address uint64) unwind.Registers {
	values, frame := map[string]uint64{}, address
	if l.arch == unwind.AMD64 {
		frame = l.task.read(address, 8, "thread.sp")
		values["rsp"] = frame + l.frame.size
	}
	for register, member := range l.members {
		if offset, ok := l.frame.offsets[member]; ok {
			if value, ok := l.memory.Load(frame+offset, 8); ok {
				values[register] = value
			}
		}
	}
	return l.arch.FromSwitch(values, !slices.Contains(l.firstPC, values["rip"]|values["pc"]))
}
