// Package printed turns the names and modules that other tools print into the model's terms.
package printed

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
)

// Unknown is what perf, bcc and bpftrace print in place of a name or a module.
const Unknown = "[unknown]"

// InKernel reports whether an address lies in the half that 64-bit kernels keep for themselves.
func InKernel(address uint64) bool { return address>>48 == 0xffff }

// IsSymbolByte reports whether a byte can be part of a name in a symbol table.
func IsSymbolByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '.' || c == '$'
}

// IsSymbol reports whether a name is spelled as a symbol table would, and so can be looked up. A demangled name cannot.
func IsSymbol(name string) bool {
	for i := range len(name) {
		if !IsSymbolByte(name[i]) {
			return false
		}
	}
	return name != "" && (name[0] < '0' || name[0] > '9')
}

// CutOffset splits "name+0x1c".
func CutOffset(text string) (name string, offset uint64, ok bool) {
	if plus := strings.LastIndex(text, "+0x"); plus >= 0 {
		if offset, ok := textfile.Hex(text[plus+1:]); ok {
			return text[:plus], offset, true
		}
	}
	return text, 0, false
}

// CutGroup splits "text (group)" or "text [group]", as brackets says. The group may hold brackets of its own.
func CutGroup(text, brackets string) (before, group string, ok bool) {
	if !strings.HasSuffix(text, brackets[1:]) {
		return text, "", false
	}
	depth := 0
	for i := len(text) - 1; i >= 0; i-- {
		switch text[i] {
		case brackets[1]:
			depth++
		case brackets[0]:
			if depth--; depth > 0 {
				continue
			}
			if i > 0 && text[i-1] != ' ' && text[i-1] != '\t' {
				return text, "", false
			}
			return strings.TrimRight(text[:i], " \t"), text[i+1 : len(text)-1], true
		}
	}
	return text, "", false
}

// CutPosition splits "file:line" or "file:line:column".
func CutPosition(text string) (file string, line int, ok bool) {
	file = text
	for range 2 {
		colon := strings.LastIndexByte(file, ':')
		number, isNumber := textfile.Decimal(file[colon+1:])
		if colon <= 0 || !isNumber || number >= 1<<31 {
			break
		}
		file, line, ok = file[:colon], int(number), true
	}
	return file, line, ok
}

// Interrupts reports whether a kernel function is an entry for an interrupt or exception.
// In a call chain, the frame after it is the instruction that was interrupted, not a return address.
func Interrupts(name string) bool {
	switch name {
	case "asm_common_interrupt", "asm_spurious_interrupt", "el1_irq", "el1_fiq", "el1_sync",
		"apic_timer_interrupt", "call_function_interrupt", "call_function_single_interrupt", "reschedule_interrupt", "ret_from_intr":
		return true
	}
	return strings.HasPrefix(name, "asm_sysvec_") || strings.HasPrefix(name, "asm_exc_") ||
		strings.HasPrefix(name, "el1h_64_") && !strings.HasSuffix(name, "_handler")
}

// IsTrampoline reports whether a name is that of the code to which a signal handler returns, or a debugger's mark for it.
// Nothing called it, and the frame after it is the instruction that was interrupted.
func IsTrampoline(name string) bool {
	switch name {
	case "__restore_rt", "__restore", "__kernel_rt_sigreturn", "__kernel_sigreturn", "__vdso_rt_sigreturn", "<signal handler called>":
		return true
	}
	return false
}

// WholeFile returns a mapping in which addresses are offsets in a module's file.
func WholeFile(module model.ModuleID) model.Mapping {
	return model.Mapping{End: 1 << 48, Module: module}
}
