package trace

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// kernelFrame finds the first "NAME+0xOFF/0xSIZE [MODULE BUILDID]" in a message, and returns the text around it.
func kernelFrame(message string) (f frame, before, after string, ok bool) {
	slash := strings.Index(message, "/0x")
	if slash < 0 {
		return f, "", "", false
	}
	before, f.offset, f.hasOffset = printed.CutOffset(message[:slash])
	end := slash + len("/0x") + span(message[slash+len("/0x"):], "abcdef")
	f.size, ok = textfile.Hex(message[slash+1 : end])
	start := len(before)
	for start > 0 && printed.IsSymbolByte(before[start-1]) {
		start--
	}
	f.name, f.flags = before[start:], model.InKernel|model.NoAddress
	before, after = before[:start], strings.TrimLeft(message[end:], " ")
	if !ok || !f.hasOffset || !printed.IsSymbol(f.name) || strings.HasSuffix(before, "[") || strings.HasSuffix(before, "/") {
		return f, "", "", false // in brackets it is SystemTap's [MODULE+0xOFF/0xSIZE]
	}
	if inside, rest, closed := strings.Cut(after, "]"); closed && strings.HasPrefix(inside, "[") {
		name, id := textfile.Field(inside[1:])
		if printed.IsSymbol("_"+name) && (id == "" || isBuildID(id)) {
			f.module, f.buildID, after = name, id, strings.TrimLeft(rest, " ")
		}
	}
	if rest, last := textfile.LastField(before); len(last) > 2 && last[0] == ':' && last[len(last)-1] == ':' {
		f.module, before = last[1:len(last)-1], rest // 2.6.18 on x86-64 wrote ":MODULE:NAME"
	}
	if f.module == "" && isBPFCode(f.name) {
		f.module = "bpf"
	}
	return f, f.cutLead(before), after, true
}

// isBPFCode recognises programs and trampolines, which the kernel prints without a module although no vmlinux has them.
func isBPFCode(name string) bool {
	const tagLength = 16
	if tag, ok := strings.CutPrefix(name, "bpf_prog_"); ok {
		return span(tag, "abcdef") == tagLength
	}
	key, ok := strings.CutPrefix(name, "bpf_trampoline_")
	return ok && span(key, "") > 0 || name == "bpf_dispatcher_xdp"
}

// rawKernelFrame reads a frame for which the kernel had no name: "0xADDRESS", "[<ADDRESS>]", or both.
func rawKernelFrame(message string) (f frame, before string, ok bool) {
	f.flags = model.NoAddress
	before = message
	_, last := textfile.LastField(message)
	if at := strings.LastIndex(last, "0x"); at == 0 || at > 0 && last[at-1] == ':' {
		if f.address, ok = textfile.Hex(last[at:]); !ok {
			return f, "", false
		}
		f.flags, before = 0, message[:len(message)-len(last)+at]
	}
	before = f.cutLead(before)
	if isKernelAddress(f.address) {
		f.flags |= model.InKernel
	}
	return f, before, f.hasAddress()
}

// cutLead takes from the end of the text before a frame its "?", its [<ADDRESS>] and the name of its stack.
func (f *frame) cutLead(before string) string {
	for {
		before = strings.TrimRight(before, " \t(")
		open := strings.LastIndexAny(before, "[<")
		switch {
		case strings.HasSuffix(before, "?"):
			f.flags |= model.Inexact
			before = before[:len(before)-1]
		case open > 0 && before[open-1] == '[' && strings.HasSuffix(before, ">]"):
			// Kernels from 4.15 print zero or a hash there. Neither is an address.
			digits := before[open+1 : len(before)-2]
			address, _ := textfile.Hex(digits)
			if !f.hasAddress() && (f.name == "" && address != 0 || printed.InKernel(address) || len(digits) == 8 && isKernelAddress(address)) {
				f.address, f.flags = address, f.flags&^model.NoAddress
			}
			before = before[:open-1]
		case open >= 0 && isStackName(before[open:]):
			before = strings.TrimRight(before[:open], "<")
		default:
			return before
		}
	}
}

// isKernelAddress is for addresses in a kernel's own messages, which may come from a 32-bit machine.
func isKernelAddress(address uint64) bool {
	return printed.InKernel(address) || address >= 0xc0000000 && address < 1<<32
}

// isStackName reports whether text is a mark such as <TASK>, </IRQ>, <#DF> or <<EOE>>.
func isStackName(text string) bool {
	name := strings.TrimRight(strings.TrimLeft(text, "</"), ">")
	return name != "" && text[0] == '<' && text[len(text)-1] == '>' && strings.Trim(name, "#_ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

func isBuildID(text string) bool {
	return len(text) >= 16 && len(text)%2 == 0 && span(text, "abcdef") == len(text)
}

// A register is the role of a frame that an oops prints apart from its call trace.
type register uint8

const (
	noRegister register = iota
	programCounter
	linkRegister
)

// registerNamed tells which register the text before a frame names. It also reports whether it was a process's, not the kernel's.
func registerNamed(before string) (r register, user bool) {
	name, rest := textfile.Field(before)
	switch name {
	case "RIP:", "EIP:":
		if rest == "" || len(rest) == len("0010:") && rest[4] == ':' {
			selector, _ := textfile.Hex(strings.TrimSuffix(rest, ":"))
			return programCounter, selector&3 == 3
		}
	case "RIP", "IP:", "pc", "PC", "EIP":
		if rest == "" && name != "pc" || rest == ":" || rest == "is at" {
			return programCounter, false
		}
	case "lr", "LR":
		if rest == ":" || rest == "is at" {
			return linkRegister, false
		}
	}
	return noRegister, false
}
