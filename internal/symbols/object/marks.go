package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/symdrop/symdrop/internal/symbols/code"
)

// A Mark is something that only the machine code tells of an address. A bundle has no code, and lists each mark's addresses.
type Mark uint8

// The marks.
const (
	AfterCall     Mark = iota // a call may end here
	Sigreturn                 // the trampoline that a signal handler returns to starts here
	AfterClone                // clone has just returned
	StubPushedOne             // a PLT stub has pushed one word
	StubPushedTwo
	Frameless // an arm64 function starts here that neither moves the stack pointer nor calls

	markCount
)

// A site is an address with the code around it, as far as there is any.
type site struct {
	*Object
	arch          code.Arch // AMD64 for i386 too
	address       uint64
	before, after []byte
}

// How much code a test may look at.
const maxBefore, maxAfter = 48, 16

var marks = [markCount]struct {
	section string
	test    func(*site) bool
}{
	AfterCall:     {".calls", func(s *site) bool { return s.arch.EndsWithCall(s.before) }},
	Sigreturn:     {".sigreturn", (*site).startsSigreturn},
	AfterClone:    {".clone", (*site).followsClone},
	StubPushedOne: {".pushed1", func(s *site) bool { return s.InPLT(s.address) && s.stubWords() == 1 }},
	StubPushedTwo: {".pushed2", func(s *site) bool { return s.InPLT(s.address) && s.stubWords() == 2 }},
	Frameless:     {".frameless", (*site).startsFrameless},
}

// Marked says whether an address has a mark. It is unknown without the code, and for other processors than x86 and arm64.
func (o *Object) Marked(mark Mark, virtual uint64) code.Answer {
	s := o.newSite()
	if s.arch == code.Unsupported || !o.runnable {
		return code.Unknown
	}
	if !o.hasCode {
		return o.bundled.marks[mark]().has(virtual)
	}
	s.address = virtual
	if s.before, s.after = o.codeAround(virtual); len(s.before)+len(s.after) == 0 {
		return code.Unknown
	} else if marks[mark].test(&s) {
		return code.Yes
	}
	return code.No
}

func (o *Object) newSite() site {
	if o.Machine() == elf.EM_386 {
		return site{Object: o, arch: code.AMD64}
	}
	return site{Object: o, arch: code.ForMachine(o.Machine())}
}

func (o *Object) codeAround(virtual uint64) (before, after []byte) {
	for size := maxBefore; size > 0 && before == nil; size-- { // a file's first function has nothing before it
		before = o.ReadAt(virtual-uint64(size), size)
	}
	_, stored := o.main.locate(virtual)
	return before, o.ReadAt(virtual, int(min(stored, maxAfter)))
}

func startsWith(data []byte, text string) bool {
	return len(data) >= len(text) && string(data[:len(text)]) == text
}

func (s *site) startsSigreturn() bool {
	if s.arch == code.ARM64 {
		return startsWith(s.after, "\x68\x11\x80\xd2\x01\x00\x00\xd4") // mov x8, #139; svc #0
	}
	return startsWith(s.after, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05") || startsWith(s.after, "\xb8\x0f\x00\x00\x00\x0f\x05") // mov $15 to rax or eax; syscall
}

// cloneCalls are the instructions with which glibc and musl start a thread. Their fork tests the result in another way.
var cloneCalls = [...]struct {
	numbers  []string // load the number of clone or clone3
	trap     string
	tests    []string
	lastJump int // bytes after the trap
}{
	code.AMD64: {
		numbers: []string{"\xb8\x38\x00\x00\x00", "\xb8\xb3\x01\x00\x00", "\xb0\x38"},
		trap:    "\x0f\x05", tests: []string{"\x48\x85\xc0", "\x85\xc0"}, lastJump: 5, // syscall; test %rax, %rax
	},
	code.ARM64: {
		numbers: []string{"\x88\x1b\x80\xd2", "\x68\x36\x80\xd2"},
		trap:    "\x01\x00\x00\xd4", tests: []string{"\x1f\x00\x00\xf1", "\x40\x00\x00\xb4"}, lastJump: 4, // svc #0; cmp x0, #0 or cbz x0
	},
}

// followsClone is true at the test of the system call's result, and at the jumps after it.
func (s *site) followsClone() bool {
	call := &cloneCalls[s.arch]
	for end := len(s.before); end >= max(len(s.before)-call.lastJump, len(call.trap)); end-- {
		if trap := end - len(call.trap); startsWith(s.before[trap:], call.trap) {
			rest := slices.Concat(s.before[end:], s.after)
			return slices.ContainsFunc(call.tests, func(test string) bool { return startsWith(rest, test) }) &&
				slices.ContainsFunc(call.numbers, func(number string) bool { return bytes.Contains(s.before[:trap], []byte(number)) })
		}
	}
	return false
}

// stubWords returns how many words a PLT stub has pushed. GNU ld writes no CFI for arm64's stubs, and lld none at all.
func (s *site) stubWords() int {
	if s.arch == code.ARM64 {
		// Only the first stub pushes, with its first instruction.
		const push, jump = 0xa9bf7bf0, 0xd61f0220 // stp x16, x30, [sp, #-16]!; br x17
		for back := 4; back <= min(20, len(s.before)); back += 4 {
			switch binary.LittleEndian.Uint32(s.before[len(s.before)-back:]) {
			case push:
				return 2
			case jump:
				return 0
			}
		}
		return 0
	}
	// A stub pushes its number and jumps to the first stub, which pushes a word of the GOT and jumps to the dynamic linker.
	pushesGOT := func(code []byte) bool { return startsWith(code, "\xff\x35") || startsWith(code, "\xff\xb3") }
	switch {
	case pushesGOT(s.after), startsWith(s.after, "\xe9"), startsWith(s.after, "\xf2\xe9"):
		return 1
	case s.address%16 == 6 && len(s.before) >= 6 && pushesGOT(s.before[len(s.before)-6:]):
		return 2
	}
	return 0
}

func (s *site) startsFrameless() bool {
	const largest = 16 << 10
	if s.arch != code.ARM64 {
		return false
	}
	function, ok := s.SymbolAt(s.address)
	if !ok || function.Address != s.address || function.Size > largest {
		return false
	}
	body := s.ReadAt(function.Address, int(function.Size))
	for i := 0; i+4 <= len(body); i += 4 {
		op := binary.LittleEndian.Uint32(body[i:])
		subtracts, pushesPair, pushesOne := op&0xff8003ff == 0xd10003ff, op&0x3bc003e0 == 0x298003e0, op&0x3be00fe0 == 0x38000fe0
		if subtracts || pushesPair || pushesOne || s.arch.EndsWithCall(body[:i+4]) {
			return false
		}
	}
	return len(body) > 0
}
