package inspect

import (
	"encoding/binary"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/unwind"
)

// The notes of a thread, and of the process.
const (
	noteStatus   = 1
	noteFloats   = 2
	noteAuxv     = 6
	noteARM64TLS = 0x401
)

// Where things are in a thread's NT_PRSTATUS on x86-64.
const (
	statusSyscall = 112 + 15*8 // orig_rax
	statusFSBase  = 112 + 21*8
)

// The entries of the auxiliary vector, AT_*.
const (
	auxProgramHeaders = 3
	auxEntry          = 9
)

func note(notes []elffile.Note, kind uint32) []byte {
	for _, n := range notes {
		if n.Type == kind && (n.Name == "CORE" || n.Name == "LINUX") {
			return n.Desc
		}
	}
	return nil
}

// wordAt returns the 8 bytes at an offset, or 0 if they are not there.
func wordAt(data []byte, offset int) uint64 {
	if offset+8 > len(data) {
		return 0
	}
	return binary.LittleEndian.Uint64(data[offset:])
}

func (p *program) isARM64() bool { return p.dump.Arch == unwind.ARM64 }

func (p *program) auxiliary(key uint64) uint64 {
	for c := cursor.New("NT_AUXV", note(p.dump.Notes, noteAuxv), cursor.Little); c.Len() > 0; {
		if found, value := c.U64(), c.U64(); found == key {
			return value
		}
	}
	return 0
}

// A signalContext is where the kernel saved a thread's state before it ran a signal handler.
type signalContext struct {
	info         uint64 // the address of the siginfo_t, which is filled in only for a handler that asks for it
	floats       uint64 // the address of the vector registers, laid out as in their note; or 0
	sp           uint64
	faultAddress uint64 // of the thread's latest fault
	isPageFault  bool
}

// signalContext reads the struct rt_sigframe at a trampoline's stack pointer, if that is what interrupted the code at pc.
func (p *program) signalContext(frame, pc uint64) (signalContext, bool) {
	if p.isARM64() {
		const savedSP, savedPC, floats, next, floatsMagic, faultMagic = 256, 264, 288, 816, 0x46508001, 0x45535201
		machine := frame + 304
		c := signalContext{info: frame, sp: p.word(machine + savedSP), faultAddress: p.word(machine)}
		if uint32(p.word(machine+floats)) == floatsMagic {
			c.floats, c.isPageFault = machine+floats+16, uint32(p.word(machine+next)) == faultMagic
		}
		return c, p.word(machine+savedPC) == pc
	}
	const savedSP, savedPC, trap, cr2, floats, pageFault = 15 * 8, 16 * 8, 20 * 8, 22 * 8, 23 * 8, 14
	machine := frame + 40
	return signalContext{
		info: frame + 304, floats: p.word(machine + floats), sp: p.word(machine + savedSP),
		faultAddress: p.word(machine + cr2), isPageFault: p.word(machine+trap) == pageFault,
	}, p.word(machine+savedPC) == pc
}

// vectorOffset returns where a vector or x87 register is in an NT_FPREGSET note, by its DWARF number.
func (p *program) vectorOffset(number uint64) (uint64, bool) {
	const xmm0, st0, v0 = 17, 33, 64
	switch {
	case p.isARM64():
		return 16 * (number - v0), number-v0 < 32
	case number >= st0:
		return 32 + 16*(number-st0), number-st0 < 8
	}
	return 160 + 16*(number-xmm0), number >= xmm0
}

func (f *frame) vectorRegister(number uint64) ([]byte, error) {
	const size, v8 = 16, 72
	p := f.stack.program
	offset, isVector := p.vectorOffset(number)
	switch {
	case !isVector || p.dump.Kernel:
		return nil, model.NotSaved
	case f.depth > 0 && f.env.Interrupted:
		c, ok := p.signalContext(f.stack.stateAt(f.depth-1).Registers.SP(), f.place.Address)
		if !ok || c.floats == 0 {
			return nil, model.NotInDump
		}
		data := make([]byte, size)
		return data, p.read(data, c.floats+offset)
	}
	kept := uint64(size)
	if f.depth > 0 {
		// An arm64 function keeps the low halves of v8 to v15 for its caller. An x86-64 one keeps none.
		if kept = 8; !p.isARM64() || number-v8 >= 8 || f.state.KeptVectors[number-v8] == unwind.VectorLost {
			return nil, model.NotSaved
		}
		if at := f.state.KeptVectors[number-v8]; at != unwind.VectorInPlace {
			data := make([]byte, kept)
			return data, p.read(data, at)
		}
	}
	floats := note(p.dump.Threads[f.stack.sample].Notes, noteFloats)
	if uint64(len(floats)) < offset+size {
		return nil, model.NotInDump
	}
	return floats[offset:][:kept], nil
}
