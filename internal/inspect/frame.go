package inspect

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
	"github.com/symdrop/symdrop/internal/target"
)

// A frame is one call of a function, or for a global only its module. It implements dwarf.Frame.
type frame struct {
	stack *stack
	index int // in the stack as it is shown
	depth int // in the dump's own stack; for a tail call, that of the next frame there
	place *model.Place

	module *module       // nil without its file
	state  *target.Frame // nil for a tail call, of which nothing is left
	env    dwarf.Env

	// callers is how many more frames may be asked for the arguments that they passed. A frame's callers share it.
	callers *budget.Budget
}

const maxCallersAsked = 64

func (f *frame) values(d describer) model.FrameValues {
	var values model.FrameValues
	if f.state != nil {
		for name, value := range f.state.Registers.All() {
			values.Registers = append(values.Registers, model.Register{Name: name, Value: hex(value)})
		}
	}
	if f.place.Flags&model.Inexact != 0 {
		values.Reason = model.InexactFrame
		return values
	}
	if f.env.Function == nil {
		values.Reason = model.NoDebugInfo
		return values
	}
	scopes, err := f.env.Function.Variables(f.env.PC)
	if err != nil {
		values.Reason = reason(err)
		return values
	}
	if len(scopes) != len(f.place.Frames) { // the names came from elsewhere, so only the function itself is sure to agree
		scopes = scopes[:1]
	}
	values.Calls = slices.Repeat([][]model.Variable{{}}, len(f.place.Frames))
	for i, scope := range scopes {
		call := &values.Calls[len(values.Calls)-1-i]
		for _, v := range scope {
			described := d.describe(v.Name, f.variable(v), true)
			if described.Kind = "local"; v.IsArgument {
				described.Kind = "argument"
			}
			if v.Shadowed {
				described.Note = "shadowed"
			}
			*call = append(*call, described)
		}
	}
	return values
}

func hex(n uint64) string { return fmt.Sprintf("%#x", n) }

func (f *frame) variable(v *dwarf.Variable) value {
	f.callers = new(budget.Budget(maxCallersAsked))
	pieces := f.env.Locate(v)
	if len(pieces) == 1 && pieces[0].InMemory && !f.stack.program.dump.Kernel && v.Symbol() != "" {
		pieces[0] = f.module.bind(v.Symbol(), pieces[0])
	}
	return value{frame: f, typ: v.Type(), pieces: pieces}
}

// bind returns the copy of a library's variable that the process uses. The executable has its own of those that it refers to.
func (m *module) bind(symbol string, own dwarf.Piece) dwarf.Piece {
	p := m.program
	main := p.executable()
	if _, exported := m.Exported(symbol); m == main || !exported {
		return own
	}
	if main == nil {
		return dwarf.Piece{Err: model.UnknownAddress}
	}
	if linked, ok := main.Exported(symbol); ok {
		return dwarf.Piece{InMemory: true, Address: linked + main.bias}
	}
	for _, other := range p.modules {
		if _, ok := other.Exported(symbol); ok && other.recorded != m.recorded { // the order of loading decided
			return dwarf.Piece{Err: model.UnknownAddress}
		}
	}
	return own
}

func (f *frame) Register(number uint64) ([]byte, error) {
	if f.state == nil {
		return nil, model.NotSaved
	}
	if value, ok := f.state.Registers.Get(number); ok {
		return binary.LittleEndian.AppendUint64(nil, value), nil
	}
	return f.vectorRegister(number)
}

func (f *frame) CFA() (uint64, error) {
	if f.state == nil || !f.state.HasCFA {
		return 0, model.NotSaved
	}
	return f.state.CFA, nil
}

func (f *frame) Read(buffer []byte, address uint64) error {
	return f.stack.program.read(buffer, address)
}

func (f *frame) Relocate(linked uint64) (uint64, error) { return f.module.relocate(linked) }

func (f *frame) ThreadLocal(offset uint64) (uint64, error) {
	// With split DWARF, GCC gives the address in the segment's template and not the offset.
	if segment := f.module.ThreadLocalSegment(); offset >= segment.MemorySize {
		if offset -= segment.Address; offset >= segment.MemorySize {
			return 0, model.UnknownAddress
		}
	}
	block, err := f.module.threadLocals(f.stack.sample)
	return block + offset, err
}

// AtEntry asks the call that made the frame, provided that nothing else can have entered the function since.
func (f *frame) AtEntry(parameter dwarf.Parameter) (uint64, error) {
	s, self := f.stack, routine{f.module, f.env.Function}
	if self.function == nil || f.index+1 == len(s.shown) || !f.callers.Spend(1) || s.mayReenter(self) {
		return 0, model.OptimizedOut
	}
	caller := s.shownFrame(f.index + 1)
	caller.callers = f.callers
	if caller.env.Function == nil || caller.env.Interrupted || caller.place.Flags&model.Inexact != 0 {
		return 0, model.OptimizedOut
	}
	returnAddress := caller.env.PC + 1
	if caller.place.Flags&model.Return == 0 { // clang gives a tail call the address of its jump
		returnAddress--
	}
	site := caller.env.Function.CallAt(returnAddress, caller.place.Flags&model.TailCall != 0)
	if site == nil || !caller.called(site, self) {
		return 0, model.OptimizedOut
	}
	return site.Argument(&caller.env, parameter)
}

func (f *frame) called(site *dwarf.CallSite, callee routine) bool {
	if address, err := site.Target(&f.env); err == nil {
		return address == callee.start()
	}
	return slices.Contains(f.stack.targets(f.module, site, callee.module), callee.start())
}
