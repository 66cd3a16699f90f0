package trace

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// systemtapFrame reads the lines of print_backtrace() and its relatives, any of which may end with "(inexact)":
//
//	0xADDRESS : NAME+0xOFF/0xSIZE at FILE:LINE [MODULE]
//	0xADDRESS [MODULE+0xOFF/0xSIZE] at FILE:LINE
//	0xADDRESS
func systemtapFrame(message string) (f frame, ok bool) {
	if label, rest, _ := strings.Cut(message, ":"); strings.HasPrefix(label, "Returning ") {
		if message = strings.TrimLeft(rest, " "); label != "Returning from" {
			f.flags |= model.Return
		}
	}
	if message = f.cutAddress(message); !f.hasAddress() {
		return f, false
	}
	if rest, inexact := strings.CutSuffix(message, "(inexact)"); inexact {
		message, f.flags = strings.TrimRight(rest, " "), f.flags|model.Inexact
	}
	if rest, named := strings.CutPrefix(message, ": "); named {
		rest, f.module, _ = printed.CutGroup(rest, "[]")
		f.name, f.offset, f.size, f.hasOffset = cutOffsetAndSize(f.cutPosition(rest))
		return f, f.hasOffset && f.name != ""
	}
	rest, group, inModule := printed.CutGroup(f.cutPosition(message), "[]")
	if inModule {
		if f.module, f.moduleOffset, _, ok = cutOffsetAndSize(group); !ok {
			return f, false
		}
		f.offsetKind = fromLoadBias
		if f.address < 1<<32 && f.module != "kernel" {
			f.moduleOffset = f.address // SystemTap counts from the first mapping, but a program that low has no bias
		}
	}
	return f, rest == ""
}

// cutPosition takes "at FILE:LINE" from the end of the text.
func (f *frame) cutPosition(text string) string {
	if at := strings.LastIndex(" "+text, " at "); at >= 0 {
		if file, line, ok := printed.CutPosition(text[at+len("at "):]); ok {
			f.file, f.fileLine = file, line
			return strings.TrimRight(text[:at], " ")
		}
	}
	return text
}

// cutOffsetAndSize splits "NAME+0xOFF/0xSIZE", in which the size is optional.
func cutOffsetAndSize(text string) (name string, offset, size uint64, ok bool) {
	if slash := strings.LastIndex(text, "/0x"); slash >= 0 {
		if size, ok = textfile.Hex(text[slash+1:]); ok {
			text = text[:slash]
		}
	}
	name, offset, ok = printed.CutOffset(text)
	return name, offset, size, ok
}
