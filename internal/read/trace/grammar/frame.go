// Package grammar finds the parts of a stack frame in a line of text, whatever printed it.
//
// A frame is some of: an index, an address, a module, an offset in the module, a name with an offset, and a source position.
// The line is cut into tokens, which are given those roles from right to left. What is left over is the lead: a log's prefix, or prose.
package grammar

import "strings"

// A Shape says which parts a frame has, and how they are spelled.
type Shape uint64

// The parts of a frame that can be zero, and so need a mark.
const (
	HasIndex Shape = 1 << iota
	HasAddress
	HasOffset
	HasModuleOffset
	HasBase     // Base is where the module was loaded
	HasExtent   // Base and End are those of the mapping that holds the address
	Placeholder // "??" or the like stands where the name would

	HashIndex   // #3
	ColonIndex  // 3:
	DotIndex    // 3.
	SharpIndex  // 3#
	LetterIndex // the JVM's C, V or j, which has no number

	Padded    // the address has 16 digits
	BareHex   // it has no 0x
	Bracketed // [0x401136]
	Angled    // [<ffffffff81000010>], as only kernels write
	AfterAt   // at 0x401136, by 0x401136
	AfterPC   // #00 pc 00001136
	AtSign    // @ 0x401136
	WordIn    // in main
	WordFrom  // from main

	Spaced     // main + 0x1c
	Decimal    // main+28
	Qualified  // libc.so.6!abort, libc.so.6`abort, libc:abort
	Arguments  // main (argc=1)
	CodeBytes  // [48 89 e5] stands between the address and the name
	FileOffset // the module's offset counts from the start of its file
	OffByOne   // the offset was printed one byte back, and the address was not

	Doubtful    // marked "?", "(inexact)" or "(unreliable)", or put in parentheses
	Interrupted // marked "(P)"
	Inlined     // marked "[inline]"
	UserMode    // the code segment is a process's
	Fault       // the line reports a signal, and the address is where it arose
	Titled      // Module is a process's title, perhaps behind a log's prefix
	Labelled    // its address is the value of a label such as "pc"
	Scattered   // its parts stand in no known order, amid other words
	Annotation  // <main+28>, as a debugger explains any number
	Noisy       // the line has more behind the frame than a frame would
)

// Has reports whether a shape has all of some marks.
func (s Shape) Has(marks Shape) bool { return s&marks == marks }

// Any reports whether a shape has at least one of some marks.
func (s Shape) Any(marks Shape) bool { return s&marks != 0 }

// A Frame is what a line says about one address. Any part may be missing.
type Frame struct {
	Shape
	Index   int
	Address uint64

	Name         string
	Offset, Size uint64

	Module, BuildID string
	ModuleOffset    uint64
	Base, End       uint64

	File string
	Line int

	// Before is all the text before the frame's first part. Lead is that without words such as "at", which belong to the frame.
	Before, Lead string
}

// Located reports whether a frame says where in the code it lies, and is more than a name.
func (f *Frame) Located() bool { return f.Any(HasAddress | HasOffset | HasModuleOffset) }

// OnlyAddress reports whether a frame is a number and nothing else.
func (f *Frame) OnlyAddress() bool {
	return f.Name == "" && f.Module == "" && f.BuildID == "" && f.Line == 0 && !f.Any(Placeholder|Doubtful|HasModuleOffset)
}

// Sure reports whether a frame's parts are seldom seen together outside a stack.
func (f *Frame) Sure() bool {
	described := f.Name != "" || f.Module != "" || f.Line != 0 || f.Has(Placeholder)
	switch {
	case f.Has(Scattered):
		return f.Has(HasModuleOffset) || f.Has(HashIndex) && f.Lead == ""
	case f.Has(Labelled) && !f.Has(HasOffset):
		return f.Has(HasAddress) && f.Any(Fault|Placeholder)
	case f.Has(Annotation) && !f.Has(HasIndex):
		return false
	case f.Size != 0:
		return true
	case f.Has(HasModuleOffset):
		return f.Any(HasAddress|HasIndex|FileOffset) || IsPath(f.Module)
	case f.Has(HasOffset):
		return f.Has(HasAddress) && f.Address > minAddress || f.Module != "" && !f.Has(Decimal) || f.Line != 0 || f.Has(Qualified|HasIndex)
	case f.Has(HasAddress) && f.Address > minAddress:
		return described && f.Any(HashIndex|SharpIndex|AtSign|Angled) || f.Has(Bracketed) && (IsPath(f.Module) || f.Line != 0) ||
			f.Has(AfterAt) && (f.Module != "" || f.Line != 0) || f.Has(Arguments|WordIn) || f.Name != "" && f.Line != 0 && !f.Has(BareHex)
	}
	return (f.Has(HashIndex|Arguments) || f.Has(SharpIndex)) && f.Line != 0 || f.Has(HashIndex|WordIn) && IsPath(f.Module)
}

// minAddress is the end of the first page, in which no code lies.
const minAddress = 0xfff

// IsPath reports whether a word can only be the path or the name of a program or a library.
func IsPath(word string) bool {
	if len(word) > 1 && (word[0] == '/' && word[1] != '/' && word[1] != '*' || strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../")) {
		return true
	}
	stem := strings.TrimRight(word, "0123456789.")
	return len(stem) > len(".so") && strings.HasSuffix(stem, ".so")
}

// IsCodeAddress reports whether a number lies where 64-bit Linux puts kernels, libraries or position-independent programs.
// It tells an address that lacks its 0x from a hash or a decimal number.
func IsCodeAddress(address uint64) bool {
	switch top := address >> 40; {
	case top >= 0x70 && top <= 0x7f, top >= 0x55 && top <= 0x65, top == 0xff, top == 0xaa: // x86-64 and arm64
		return true
	}
	return address>>48 == 0xffff && address < 0xffffffff_fff00000
}
