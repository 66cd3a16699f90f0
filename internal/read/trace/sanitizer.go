package trace

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// sanitizerStack reads a stack of AddressSanitizer or one of its relatives. They step each address back into its call themselves.
func (p *parser) sanitizerStack(i int) int {
	first := true
	frames, next := p.run(i, func(message string) (frame, bool) {
		if !first && strings.HasPrefix(message, "#0 ") {
			return frame{}, false
		}
		first = false
		return sanitizerFrame(message)
	})
	if len(frames) == 0 {
		return 0
	}
	s := newStack(p.titleAbove(i))
	s.frames, s.thread.PID = frames, p.pid
	p.add(s)
	return next
}

// noteSanitizer reads the first line of a report: "==PID==ERROR: AddressSanitizer: WHAT".
func (p *parser) noteSanitizer(message string) {
	if !strings.Contains(message, "Sanitizer: ") || strings.HasPrefix(message, "SUMMARY") {
		return
	}
	if rest, ok := strings.CutPrefix(message, "=="); ok {
		var pid string
		pid, message, _ = strings.Cut(rest, "==")
		p.pid = number(pid)
	}
	if _, verdict, ok := strings.Cut(message, ": "); ok && p.crash == "" && strings.Contains(verdict, "Sanitizer: ") {
		p.crash = shorten(verdict)
	}
}

// sanitizerFrame reads these, where ThreadSanitizer's is the last:
//
//	#N 0xADDRESS in FUNCTION FILE:LINE:COLUMN
//	#N 0xADDRESS in FUNCTION+0xOFF (MODULE+0xOFF) (BuildId: HEX)
//	#N 0xADDRESS  (MODULE+0xOFF) (BuildId: HEX)
//	#N FUNCTION FILE:LINE:COLUMN (MODULE+0xOFF) (BuildId: HEX)
func sanitizerFrame(message string) (f frame, ok bool) {
	index, rest := textfile.Field(message)
	if !strings.HasPrefix(index, "#") || !isCount(index[1:]) {
		return f, false
	}
	// gdb's frames look alike, but their addresses are padded to 16 digits and are not stepped back.
	if word, _ := textfile.Field(rest); len(word) == len("0x")+16 {
		return f, false
	}
	rest = f.cutAddress(rest)
	if before, group, _ := printed.CutGroup(rest, "()"); strings.HasPrefix(group, "BuildId: ") {
		if rest, f.buildID = before, group[len("BuildId: "):]; !isBuildID(f.buildID) {
			f.buildID = ""
		}
	}
	before, group, _ := printed.CutGroup(rest, "()")
	if module, offset, ok := printed.CutOffset(group); ok && module != "" {
		if colon := strings.LastIndexByte(module, ':'); colon > strings.LastIndexByte(module, '/')+1 && module[0] == '/' {
			module = module[:colon] // ":ARCH"
		}
		rest, f.module, f.moduleOffset, f.offsetKind = before, module, offset, fromLoadBias
	} else if group == "<unknown module>" {
		rest = before
	}
	if !f.hasAddress() && f.module == "" {
		return f, false
	}
	if f.hasAddress() && rest != "" {
		if rest, ok = strings.CutPrefix(rest, "in "); !ok {
			return f, false
		}
	}
	function, last := textfile.LastField(rest)
	if file, line, ok := printed.CutPosition(last); ok && function != "" {
		rest, f.file, f.fileLine = function, file, line
	} else if function != "" && (last == "<null>" || strings.ContainsAny(last, "/.") && !strings.ContainsAny(last, "()<>+")) {
		rest, f.file = function, strings.TrimPrefix(last, "<null>")
	}
	if f.name, f.offset, f.hasOffset = printed.CutOffset(rest); f.name == "<null>" {
		f.name = ""
	}
	if f.fileLine != 0 {
		// Each inlined call has a line of its own already, and a lookup would repeat them all on each.
		f.offsetKind = noOffset
	}
	return f, true
}
