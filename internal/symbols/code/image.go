package code

import (
	"context"

	"github.com/symdrop/symdrop/internal/model"
)

// An Image is machine code with its names: the files of one build, or one function of a jitdump.
type Image interface {
	Arch() Arch
	// FunctionAt returns the function that holds an address.
	FunctionAt(address uint64) (Function, bool)
	// ReadAt returns n bytes of code, or nil if the files do not have them.
	ReadAt(address uint64, n int) []byte
	// Lookup returns the calls at each of some sorted addresses, innermost first.
	Lookup(ctx context.Context, sorted []uint64) ([][]model.Call, error)
	// References says what each of one function's instructions refers to.
	References(instructions []Instruction) []Reference
}

// A Loaded image is memory, and so has the patches that a running kernel makes to its files' code.
type Loaded interface {
	Image
	AsItRan()
}

// A Function is a range of code. It has no Symbol if only the unwind tables know of it.
type Function struct {
	Symbol      string
	Start, Size uint64
}

// A Reference is the symbol that an instruction leads to or uses. The zero value is none that has a name.
type Reference struct {
	Symbol string
	Offset int64
	// Unlinked says that the instruction holds only a placeholder, which the kernel fills in as it loads a module.
	Unlinked bool
}
