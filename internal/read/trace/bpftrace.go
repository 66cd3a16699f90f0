package trace

import (
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// bpftraceFrame reads a frame in any of bpftrace's modes. Offsets from a name are decimal.
//
//	NAME+OFF                      default
//	ADDRESS NAME+OFF (MODULE)     perf
//	BUILDID 0xFILEOFFSET          build_id
//	ADDRESS                       raw
func bpftraceFrame(message string) (f frame, ok bool) {
	first, rest := textfile.Field(message)
	if len(first) == 40 && isBuildID(first) {
		f.moduleOffset, ok = textfile.Hex(rest)
		f.buildID, f.offsetKind, f.flags = first, fromFileStart, model.NoAddress
		return f, ok
	}
	address, hasAddress := textfile.Hex(first)
	switch {
	case !hasAddress:
		rest, f.flags = message, model.NoAddress
	case rest == "":
		return frame{address: address}, isCodeAddress(address)
	default:
		f.address = address
		if rest, f.module, _ = printed.CutGroup(rest, "()"); f.module == printed.Unknown {
			f.module = ""
		}
		if echo, ok := textfile.Hex(rest); ok {
			return f, echo == address
		}
	}
	// With debug information, later versions add "@FILE:LINE".
	if at := strings.LastIndexByte(rest, '@'); at > 0 {
		if file, line, ok := printed.CutPosition(rest[at+1:]); ok {
			rest, f.file, f.fileLine = rest[:at], file, line
		}
	}
	plus := strings.LastIndexByte(rest, '+')
	if plus <= 0 {
		return f, false
	}
	f.name = rest[:plus]
	f.offset, f.hasOffset = textfile.Decimal(rest[plus+1:])
	// Only C++ names have spaces. Without this test a sentence that ends with "GMT+1" would be a frame.
	return f, f.hasOffset && !isDigit(f.name[0]) && f.name[0] != '-' && (!strings.Contains(f.name, " ") || strings.Contains(f.name, "::") || strings.HasSuffix(f.name, ")"))
}

// bpftraceEntry reads an entry of a map whose key has stacks in it. Each starts on a new line, amid the key's other parts:
//
//	@NAME[KEY,
//	    FRAME
//	,
//	    FRAME
//	, KEY]: COUNT
func (p *parser) bpftraceEntry(i int) int {
	name, keyText, ok := strings.Cut(p.lines[i].message, "[")
	if !ok || !strings.HasPrefix(name, "@") || !printed.IsSymbol("_"+name[1:]) {
		return 0
	}
	var keys []string
	var parts [][]frame
	var value string
	closed, emptyKey := false, false
	for i++; ; i++ {
		keyText, value, closed = strings.Cut(keyText, "]:")
		for key := range strings.SplitSeq(keyText, ",") {
			if key = strings.TrimSpace(key); key != "" {
				keys = append(keys, key)
			}
			emptyKey = emptyKey || key == ""
		}
		if closed {
			break
		}
		if keyText != "" && !strings.HasSuffix(keyText, ",") {
			break
		}
		var part []frame
		if part, i = p.run(i, bpftraceKeyFrame); len(part) > 0 {
			parts = append(parts, markCallers(markKernel(part)))
		}
		if keyText = p.message(i); !strings.HasPrefix(keyText, ",") && !strings.HasPrefix(keyText, "]:") {
			break // the text is cut
		}
	}
	// A stack that could not be taken is an empty part of the key, and its count still belongs in the total.
	if len(parts) == 0 && (!closed || !emptyKey) {
		return 0
	}
	if len(parts) == 2 && parts[1][0].inKernel() && !parts[0][0].inKernel() {
		slices.Reverse(parts)
	}
	s := newStack(name)
	s.frames, s.event, s.shape = slices.Concat(parts...), name, headed
	if len(keys) > 0 {
		s.thread.Title = shorten(name + "[" + strings.Join(keys, ", ") + "]")
	}
	if words := slices.DeleteFunc(keys, isCount); len(words) == 1 {
		s.thread.Comm = words[0]
	}
	if weight, ok := textfile.Decimal(strings.TrimSpace(value)); ok {
		s.weight = int64(weight)
	}
	p.add(s)
	return i
}

// bpftraceKeyFrame reads a line within a map's key, where any number is an address and any other text a name.
func bpftraceKeyFrame(message string) (frame, bool) {
	if address, ok := textfile.Hex(message); ok {
		return frame{address: address}, true
	}
	if message == "" || strings.IndexByte(",]@", message[0]) >= 0 {
		return frame{}, false
	}
	if f, ok := bpftraceFrame(message); ok {
		return f, true
	}
	f := frame{name: message, flags: model.NoAddress}
	first, rest := textfile.Field(message)
	if address, ok := textfile.Hex(first); ok && len(first) > 4 {
		f.address, f.flags = address, 0
		f.name, f.module, _ = printed.CutGroup(rest, "()")
	}
	if f.name == printed.Unknown {
		f.name = ""
	}
	return f, true
}
