package unwind

import (
	"bytes"
	"slices"
)

// isNewThread reports whether a thread has just come out of clone on a stack of its own, where it has no callers yet.
// The tables there are those of the thread that called clone, if there are any.
func isNewThread(registers *Registers, space Space) bool {
	const result = 0 // rax or x0, which is 0 only in the new thread
	const before, after = 48, 8
	pc := registers.PC()
	if !registers.has(result) || registers.values[result] != 0 || space.MappingAt(pc) == 0 {
		return false
	}
	code := space.Code(space.MappingAt(pc))
	virtual, ok := code.virtual(pc)
	if !ok || code.Tables.object == nil {
		return false
	}
	around := code.Tables.object.ReadAt(virtual-before, before+after)
	call := cloneCalls[registers.arch]
	return len(around) == before+after && slices.ContainsFunc(call.tests, func(test string) bool {
		// The thread is at the test of the result, or at one of the jumps after it.
		at := bytes.LastIndex(around, []byte(call.trap+test))
		return at >= 0 && before-(at+len(call.trap)) >= 0 && before-(at+len(call.trap)) <= call.lastJump &&
			slices.ContainsFunc(call.numbers, func(number string) bool { return bytes.Contains(around[:at], []byte(number)) })
	})
}

// cloneCalls are the instructions with which glibc and musl start a thread. Their fork tests the result in another way.
var cloneCalls = map[*Arch]struct {
	numbers  []string // load the number of clone or clone3
	trap     string
	tests    []string
	lastJump int // bytes after the trap
}{
	AMD64: {
		numbers: []string{"\xb8\x38\x00\x00\x00", "\xb8\xb3\x01\x00\x00", "\xb0\x38"},
		trap:    "\x0f\x05", tests: []string{"\x48\x85\xc0", "\x85\xc0"}, lastJump: 5, // syscall; test %rax, %rax
	},
	ARM64: {
		numbers: []string{"\x88\x1b\x80\xd2", "\x68\x36\x80\xd2"},
		trap:    "\x01\x00\x00\xd4", tests: []string{"\x1f\x00\x00\xf1", "\x40\x00\x00\xb4"}, lastJump: 4, // svc #0; cmp x0, #0 or cbz x0
	},
}
