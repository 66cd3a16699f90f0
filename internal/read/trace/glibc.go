package trace

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// glibcStack reads the output of backtrace_symbols().
func (p *parser) glibcStack(i int) int {
	frames, next := p.run(i, glibcFrame)
	if len(frames) == 0 {
		return 0
	}
	// A frame with a name does not say where its file was loaded, but one without, in the same file, does.
	biases := map[string]uint64{}
	for _, f := range frames {
		if f.offsetKind == fromLoadBias {
			biases[f.module] = f.address - f.moduleOffset
		}
	}
	for i := range frames {
		f := &frames[i]
		if bias, ok := biases[f.module]; ok && f.offsetKind == noOffset && bias <= f.address {
			f.moduleOffset, f.offsetKind = f.address-bias, fromLoadBias
		}
	}
	s := newStack(strings.Trim(p.titleAbove(i), "=: "))
	s.frames = frames
	p.add(s)
	return next
}

// glibcFrame reads "PATH(NAME+0xOFF) [0xADDRESS]". Programs often put a number or a tag of their own before it.
func glibcFrame(message string) (f frame, ok bool) {
	open := -1
	if strings.HasSuffix(message, "]") {
		open = strings.LastIndex(message, "[0x")
	}
	if open < 0 {
		return f, false
	}
	f.flags = model.Return
	if f.address, ok = textfile.Hex(message[open+1 : len(message)-1]); !ok || open == 0 {
		return f, ok
	}
	place, inside := strings.TrimSuffix(message[:open], " "), ""
	if rest, ok := strings.CutSuffix(place, ")"); ok {
		place, inside, _ = strings.Cut(rest, "(")
	} else if !strings.Contains(place, "/") {
		return f, false
	}
	if _, f.module = textfile.LastField(place); f.module == "" {
		return f, false
	}
	name, offset, hasOffset := printed.CutOffset(inside)
	switch {
	case inside == "":
		// glibc leaves the offset out when the file has no bias. Before 2.13 it did so for every file.
		if f.address < 1<<40 {
			f.moduleOffset, f.offsetKind = f.address, fromLoadBias
		}
	case !hasOffset:
		return f, strings.Contains(inside, "-0x")
	case name == "":
		f.moduleOffset, f.offsetKind = offset, fromLoadBias
	default:
		f.name, f.offset, f.hasOffset = name, offset, true
	}
	if f.hasOffset && offset == 0 {
		f.flags = 0 // nothing returns to a first byte; a signal arrived there
	}
	return f, true
}
