package unwind

import (
	"encoding/binary"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
)

// A plan is how to leave a frame. Thousands of addresses share each one.
type plan struct {
	cfi.Row
	stackPointer   cfi.Rule  // if the caller's is not the CFA
	end            model.End // goOn if there is a row to follow
	entry          bool      // the function is the file's entry point
	trampoline     bool      // a signal handler returns here
	planted        bool      // Go's runtime makes it the return address of a new stack
	switchesStacks bool      // its frame pointer may lead to another stack
	kept           uint64    // the registers that still have the caller's values, unless the row says otherwise

	// An ordinary row, as nearly all are, is a call whose frame lies at the stack pointer and holds all that was saved.
	ordinary  bool
	savedMask uint64
}

// following makes a plan of a row.
func following(arch *Arch, row cfi.Row) plan {
	if row.ReturnAddress.Kind == cfi.Undefined {
		return plan{end: model.Root}
	}
	p := plan{Row: row, kept: arch.preserved}
	p.Saved = nil
	inFrame := func(rule cfi.Rule) bool { return rule.Kind == cfi.AtCFA && rule.Offset >= -row.CFA.Offset }
	p.ordinary = row.CFA.Kind == cfi.FromRegister && row.CFA.Base == arch.sp && row.CFA.Offset > 0 && inFrame(row.ReturnAddress) && !row.Signal
	for _, rule := range row.Saved {
		p.ordinary = p.ordinary && inFrame(rule) && rule.Register != arch.sp
		switch rule.Register {
		case arch.sp:
			p.stackPointer = rule
		case arch.pc:
		default:
			p.Saved, p.savedMask = append(p.Saved, rule), p.savedMask|1<<rule.Register
		}
	}
	return p
}

// maxAddresses bounds the cache, at about 50 MB. Past it the cache starts afresh.
const maxAddresses = 1 << 20

type planCache struct {
	byAddress intern.Pairs
	addresses int
	byContent map[string]uint32
	plans     []*plan
	key       []byte
	afterCall map[Frame]bool
}

func (w *Walker) planFor(frame Frame) *plan {
	key := uint64(frame.Mapping)<<16 | uint64(w.arch.pc)<<8 | uint64(frame.Flags&model.Return)
	if id, ok := w.plans.byAddress.Find(frame.Address, key); ok {
		return w.plans.plans[id]
	}
	return w.newPlan(frame, key)
}

func (w *Walker) newPlan(frame Frame, key uint64) *plan {
	p := plan{end: model.NoTables}
	if frame.Mapping != 0 {
		p = w.space.Code(frame.Mapping).plan(w.arch, frame.Address, frame.Flags&model.Return != 0)
	}
	cache := &w.plans
	if cache.byContent == nil || cache.addresses == maxAddresses {
		*cache = planCache{byContent: map[string]uint32{}, afterCall: map[Frame]bool{}}
	}
	id := cache.intern(p)
	cache.byAddress.Intern(frame.Address, key, id)
	cache.addresses++
	return cache.plans[id]
}

func (c *planCache) intern(p plan) uint32 {
	key := binary.AppendUvarint(c.key[:0], p.kept)
	key = append(key, byte(p.end), bit(p.entry), bit(p.trampoline), bit(p.planted), bit(p.switchesStacks), bit(p.ordinary), bit(p.Signal))
	for _, rules := range [...][]cfi.Rule{{p.CFA, p.ReturnAddress, p.stackPointer}, p.Saved} {
		for _, rule := range rules {
			key = append(key, byte(rule.Kind), rule.Register, rule.Base)
			key = binary.AppendVarint(key, int64(rule.Offset))
			key = append(binary.AppendUvarint(key, uint64(len(rule.Expression))), rule.Expression...)
		}
	}
	for _, offset := range p.Vectors {
		key = binary.AppendVarint(key, int64(offset))
	}
	c.key = key
	id, ok := c.byContent[string(key)]
	if !ok {
		id = uint32(len(c.plans))
		c.byContent[string(key)] = id
		kept := p
		c.plans = append(c.plans, &kept)
	}
	return id
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// pushed is the row of a function that has grown the stack by size bytes since it was called, and has saved nothing.
func pushed(arch *Arch, size int32) cfi.Row {
	if arch == ARM64 {
		return cfi.Row{CFA: fromRegister(arch.sp, size), ReturnAddress: cfi.Rule{Register: linkRegister}}
	}
	word := int32(arch.wordSize)
	return cfi.Row{CFA: fromRegister(arch.sp, size+word), ReturnAddress: atCFA(arch.pc, -word)}
}

// interrupted is the row of a frame that holds its caller's registers, in the given order from the CFA up.
func interrupted(arch *Arch, cfa cfi.Rule, order []uint8) cfi.Row {
	row := cfi.Row{CFA: cfa, Signal: true}
	for i, register := range order {
		rule := atCFA(register, int32(i*arch.wordSize))
		if register == arch.pc {
			row.ReturnAddress = rule
		} else if register != other {
			row.Saved = append(row.Saved, rule)
		}
	}
	return row
}

func fromRegister(register uint8, offset int32) cfi.Rule {
	return cfi.Rule{Kind: cfi.FromRegister, Base: register, Offset: offset}
}

func atCFA(register uint8, offset int32) cfi.Rule {
	return cfi.Rule{Kind: cfi.AtCFA, Register: register, Offset: offset}
}
