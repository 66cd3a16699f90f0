package trace

import (
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// tracerFrame reads a frame as SystemTap, bcc or bpftrace prints it.
func tracerFrame(message string) (frame, bool) {
	if f, ok := systemtapFrame(message); ok {
		return f, true
	}
	if f, ok := bccFrame(message); ok && (f.hasOffset && (f.hasAddress() || f.module != "") || f.hasAddress() && f.name == "") {
		return f, true
	}
	return bpftraceFrame(message)
}

// tracerStack reads frames that have no heading or footer of their own.
func (p *parser) tracerStack(i int) int {
	if inReport := p.log.open != nil || p.log.report != noReport; inReport && p.message(i-1) != "" && span(p.message(i), "abcdef ") == len(p.message(i)) {
		return 0 // old kernels print the words on the stack
	}
	if next := p.addressLine(i); next > 0 {
		return next
	}
	frames, next := p.run(i, tracerFrame)
	if len(frames) == 0 {
		return 0
	}
	// SystemTap indents a stack by one space. Addresses that nothing marks as a stack may be any, such as functions' first bytes.
	if !p.bpftrace && p.lines[i].indent != 1 && !slices.ContainsFunc(frames, frame.isMoreThanAddress) {
		p.addList(frames)
		return next
	}
	for first := 0; first < len(frames); {
		// Only the function that is probed appears at its first byte, so that is where a script's next stack starts.
		end := first + 1
		for end < len(frames) && (frames[end].size == 0 || frames[end].offset > 0 || frames[end].flags&(model.Inexact|model.Return) != 0) {
			end++
		}
		s := newStack(p.titleAbove(i + first))
		s.frames = markCallers(markKernel(frames[first:end]))
		p.add(s)
		first = end
	}
	return next
}

func (f frame) isMoreThanAddress() bool {
	return f.name != "" || f.module != "" || f.buildID != "" || f.flags&model.Inexact != 0
}

// noteTool learns from a line that is not a frame which tool is writing.
func (p *parser) noteTool(message string) {
	if (strings.HasPrefix(message, "Attaching ") || strings.HasPrefix(message, "Attached ")) && strings.Contains(message, " probe") {
		p.bpftrace = true
	}
	p.noteSanitizer(message)
}

// kernelRoots start the names of the functions in which a kernel's stack ends. They mark one that is printed without addresses.
var kernelRoots = []string{
	"entry_SYS", "do_syscall_64", "system_call", "ret_from_", "kthread", "secondary_startup_64", "common_startup_64", "start_secondary",
	"x86_64_start_kernel", "start_kernel", "cpu_startup_entry", "start_cpu", "asm_exc_", "asm_sysvec_", "asm_common_interrupt",
	"apic_timer_interrupt", "el0t_64_", "el0_svc", "el0_sync", "el1h_64_", "__primary_switched", "__secondary_switched",
}

// markKernel flags the kernel's frames in a stack. Those without an address are the kernel's if one of its own calls them.
func markKernel(frames []frame) []frame {
	calledByKernel := false
	for i := range slices.Backward(frames) {
		f := &frames[i]
		switch {
		case f.module == "kernel":
			calledByKernel = true
		case f.hasAddress():
			calledByKernel = printed.InKernel(f.address)
		case strings.Contains(f.module, "/") || strings.Contains(f.module, ".so") || f.buildID != "":
			calledByKernel = false
		case f.module == "" && hasAnyPrefix(f.name, kernelRoots):
			calledByKernel = true
		}
		if calledByKernel {
			f.flags |= model.InKernel
		}
	}
	return frames
}

// markCallers flags as return addresses all frames but the first in the kernel, the first in the process, and interrupted ones.
func markCallers(frames []frame) []frame {
	for i := 1; i < len(frames); i++ {
		f, callee := &frames[i], frames[i-1]
		if f.inKernel() == callee.inKernel() && !printed.Interrupts(callee.name) && (!f.hasOffset || f.offset > 0) {
			f.flags |= model.Return
		}
	}
	return frames
}

// cutAddress takes "0xADDRESS" from the start of a message.
func (f *frame) cutAddress(message string) (rest string) {
	word, rest := textfile.Field(message)
	if address, ok := textfile.Hex(word); ok && strings.HasPrefix(word, "0x") {
		f.address = address
		return rest
	}
	f.flags |= model.NoAddress
	return message
}
