package kdump

import (
	"fmt"
	"math"
	"slices"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/elfcore"
	"github.com/symdrop/symdrop/internal/target"
)

// processors returns a stack to walk for each processor, the one that crashed first.
func (r *taskReader) processors(statuses []elfcore.Status, last crash) []target.Thread {
	numbers, running := r.processorNumbers(statuses, r.areas), r.running()
	// QEMU does not know the guest's tasks. In their place it numbers the processors from 1.
	fromQEMU := true
	for i, status := range statuses {
		fromQEMU = fromQEMU && int(status.TID) == i+1
	}
	crashed, sure := r.memory.Load(r.symbol("panic_cpu"), 4)

	stacks := make([]target.Thread, 0, len(statuses))
	for i, status := range statuses {
		cpu := numbers[i]
		thread := model.Thread{PID: model.Unknown, TID: status.TID}
		if fromQEMU {
			thread.TID = model.Unknown
		}
		if current := running[cpu]; current != 0 && (r.id(current) == status.TID || fromQEMU) {
			thread = r.describe(current)
		}
		inLog := cpu == last.cpu && (thread.TID == last.tid || thread.TID == model.Unknown && last.uptime != 0)
		if inLog && thread.Comm == "" {
			thread.TID, thread.Comm = last.tid, last.comm
		}
		thread.Title, thread.Idle = fmt.Sprintf("CPU %d", cpu), thread.TID == 0
		at := len(stacks)
		switch {
		case sure && cpu == int(int32(crashed)) || !sure && inLog:
			thread.Title, thread.Cause.Summary, at = thread.Title+" (crashed)", last.line, 0
		case int64(status.Registers.PC()) >= 0 && int64(status.Registers.SP()) > 0:
			thread.Title += " (in user space)"
		}
		stacks = slices.Insert(stacks, at, target.Thread{Thread: thread, CPU: int16(min(cpu, math.MaxInt16)), Registers: status.Registers, Notes: status.Notes})
	}
	return stacks
}

// perCPUAreas returns what each processor adds to the address of a per-CPU variable.
func (k *kernel) perCPUAreas() []uint64 {
	const maxProcessors = 8192
	offsets := k.symbol("__per_cpu_offset")
	areas := make([]uint64, min(k.number(k.symbol("nr_cpu_ids"), 4), maxProcessors))
	for cpu := range areas {
		areas[cpu] = k.number(offsets+8*uint64(cpu), 8)
	}
	return areas
}

// processorNumbers says which processor each note is from. The notes are in order but have no numbers, and a processor that
// was offline or did not stop has none. So each is looked for where the kernel first wrote it, and only failing that counted.
func (k *kernel) processorNumbers(statuses []elfcore.Status, areas []uint64) []int {
	const noteHeader = 20
	var found []int
	if notes := k.number(k.symbol("crash_notes"), 8); notes != 0 {
		for cpu, area := range areas {
			saved, ok := elfcore.ParseStatus(k.arch, k.bytes(area+notes+noteHeader, elfcore.StatusSize))
			if ok && len(found) < len(statuses) && saved.TID == statuses[len(found)].TID && saved.Registers == statuses[len(found)].Registers {
				found = append(found, cpu)
			}
		}
	}
	if len(found) == len(statuses) {
		return found
	}
	counted := make([]int, len(statuses))
	for i := range counted {
		counted[i] = i
	}
	return counted
}
