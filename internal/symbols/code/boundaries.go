package code

import (
	"encoding/binary"
	"slices"
)

// MaxCallSize is how many bytes before a return address EndsWithCall needs.
const MaxCallSize = 7

// EndsWithCall reports whether the last instruction in code can be a call. x86 code cannot be decoded backwards
// with certainty, so false is certain and true is not. It is false for an unsupported instruction set.
func (a Arch) EndsWithCall(code []byte) bool {
	switch n := len(code); {
	case a == ARM64 && n >= 4:
		op := binary.LittleEndian.Uint32(code[n-4:])
		return op&0xfc000000 == 0x94000000 || op&0xfefff000 == 0xd63f0000 // bl; blr and its authenticating forms
	case a != AMD64:
		return false
	case n >= 5 && code[n-5] == 0xe8:
		return true
	}
	for size := 2; size <= min(len(code), MaxCallSize); size++ {
		if call := code[len(code)-size:]; call[0] == 0xff && call[1]&0x38 == 0x10 && indirectCallSize(call) == size {
			return true
		}
	}
	return false
}

// indirectCallSize sizes an x86 instruction that has one opcode byte and a ModR/M operand.
func indirectCallSize(call []byte) int {
	mode, base, size := call[1]>>6, call[1]&7, 2
	if mode != 3 && base == 4 && len(call) > 2 {
		base, size = call[2]&7, 3
	}
	switch {
	case mode == 1:
		return size + 1
	case mode == 2, mode == 0 && base == 5:
		return size + 4
	}
	return size
}

// CallBefore returns the call with which code can end, where end is the address that follows it. It prefers
// a direct call. An x86 call's prefixes are left off, since they may as well end the previous instruction.
func (a Arch) CallBefore(code []byte, end uint64) (Instruction, bool) {
	sizes := []int{4}
	if a == AMD64 {
		sizes = []int{5, 2, 3, 6, 4, 7}
	}
	for _, size := range sizes {
		if size > len(code) {
			continue
		}
		tail := code[len(code)-size:]
		if a == AMD64 && tail[0] != 0xe8 && tail[0] != 0xff {
			continue
		}
		if i := a.Decode(tail, end-uint64(size)); i.Kind == Call && i.Size() == size {
			return i, true
		}
	}
	return Instruction{}, false
}

// An Answer is yes or no, or that the code does not tell.
type Answer uint8

// The answers.
const (
	Unknown Answer = iota
	Yes
	No
)

// Boundaries tell where a function's instructions begin.
type Boundaries struct {
	starts []bool // for each byte as far as decoding can be trusted
}

// StartsAt says whether an instruction begins at this offset from the function's start.
func (b Boundaries) StartsAt(offset uint64) Answer {
	switch {
	case offset >= uint64(len(b.starts)):
		return Unknown
	case b.starts[offset]:
		return Yes
	}
	return No
}

// Boundaries decodes a function, or its first part, in one pass. Nothing is known past bytes that do not decode.
// Hand-written functions can hold data after a jump or a return, so if decoding then fails, or disagrees with
// where the function's own jumps lead, nothing is known past that jump or return.
func (a Arch) Boundaries(function []byte) Boundaries {
	starts := make([]bool, len(function))
	if a == ARM64 {
		for at := 0; at < len(starts); at += 4 {
			starts[at] = true
		}
		return Boundaries{starts}
	}
	var targets, breaks []int // breaks are the offsets that the previous instruction does not run into
	known := len(function)
	distrust := func(at int) {
		if n, _ := slices.BinarySearch(breaks, at+1); n > 0 {
			at = breaks[n-1]
		}
		known = min(known, at)
	}
	for at := 0; at < len(function); {
		i := a.Decode(function[at:], uint64(at))
		if i.Kind == Invalid {
			distrust(at)
			break
		}
		starts[at] = true
		at += i.Size()
		if i.Direct && i.Kind != Call && i.Target < uint64(len(function)) {
			targets = append(targets, int(i.Target))
		}
		if i.Kind == Jump || i.Kind == Return || i.Kind == Trap {
			breaks = append(breaks, at)
		}
	}
	for _, at := range targets {
		switch {
		case at >= known || starts[at]:
		case function[at-1] == LockPrefix && starts[at-1]:
			starts[at] = true // glibc jumps over the prefix while a program has one thread
		default:
			distrust(at)
		}
	}
	return Boundaries{starts[:known]}
}
