package trace

import (
	"strings"

	"github.com/symdrop/symdrop/internal/base/textfile"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/printed"
)

// addressLine reads a line of several addresses. With only spaces between them it is a stack, as SystemTap's backtrace() gives one.
func (p *parser) addressLine(i int) int {
	message := p.lines[i].message
	if !strings.HasPrefix(message, "0x") && !strings.HasPrefix(message, "ffff") {
		return 0
	}
	var frames []frame
	for word := range strings.FieldsFuncSeq(message, func(c rune) bool { return c == ' ' || c == '\t' || c == ',' }) {
		address, ok := textfile.Hex(word)
		if !ok || !strings.HasPrefix(word, "0x") && !isCodeAddress(address) {
			return 0
		}
		frames = append(frames, frame{line: i + 1, address: address})
	}
	switch {
	case strings.Contains(message, ","):
		p.addList(frames)
	case len(frames) > 1 && message[0] == '0' && !isEcho(frames):
		s := newStack(p.titleAbove(i))
		s.frames = markCallers(markKernel(frames))
		p.add(s)
	case len(frames) > 1 && !isEcho(frames):
		p.addList(frames)
	default:
		return 0
	}
	return i + 1
}

// isEcho recognises a tracer's "ADDRESS 0xADDRESS", which is one frame without a name.
func isEcho(frames []frame) bool { return len(frames) == 2 && frames[0].address == frames[1].address }

func (p *parser) addList(frames []frame) {
	s := newStack("")
	s.frames, s.shape = frames, listed
	for i := range frames {
		if printed.InKernel(frames[i].address) {
			frames[i].flags |= model.InKernel
		}
	}
	p.add(s)
}

// isCodeAddress reports whether a number lies where 64-bit Linux puts kernels, libraries or position-independent programs.
// It tells an address that lacks its 0x from a hash or a decimal number.
func isCodeAddress(address uint64) bool {
	switch address >> 40 {
	case 0x7f, 0x7e, 0x55, 0x56, 0xff, 0xaa: // x86-64 and arm64
		return true
	}
	return printed.InKernel(address) && address < 0xffffffff_fff00000
}
