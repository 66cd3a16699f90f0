package unwind

import (
	"cmp"
	"errors"
	"sync"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
	"github.com/symdrop/symdrop/internal/unwind/orc"
)

// Tables are one module's unwind tables. Each is read when it is first needed. They are safe for concurrent use.
type Tables struct {
	arch      *Arch
	object    *object.Object // nil if no file was given
	orc       func() *orc.Table
	loaded    bool                // the ORC table is out of a dump
	frames    []func() *cfi.Table // in order of preference; each may give nil
	sframe    func() *cfi.SFrame
	generated *cfi.Table // in place of all these, for a piece of JIT code
}

// NewTables returns the tables in a module's files, or nil if o is nil.
func NewTables(o *object.Object) *Tables {
	if o == nil {
		return nil
	}
	t := &Tables{arch: ArchOf(o.Machine()), object: o}
	section := func(name string) cfi.Section {
		data, address, _ := o.Section(name)
		return cfi.Section{Data: data, Address: address}
	}
	t.orc = sync.OnceValue(func() *orc.Table {
		addresses := section(".orc_unwind_ip")
		return orc.New(addresses.Data, addresses.Address, section(".orc_unwind").Data)
	})
	t.frames = []func() *cfi.Table{
		sync.OnceValue(func() *cfi.Table {
			return cfi.EHFrame(section(".eh_frame"), section(".eh_frame_hdr"), t.arch.layout())
		}),
		sync.OnceValue(func() *cfi.Table {
			return cfi.DebugFrame(section(".debug_frame").Data, t.arch.layout(), o.InCode)
		}),
	}
	t.sframe = sync.OnceValue(func() *cfi.SFrame { return cfi.NewSFrame(section(".sframe")) })
	return t
}

// GeneratedCode returns a piece of JIT code with the .eh_frame that its jitdump gives.
func GeneratedCode(arch *Arch, start, end uint64, frames []byte) Code {
	tables := &Tables{arch: arch, generated: cfi.Generated(frames, start, end-start, arch.layout())}
	return Code{Mapping: model.Mapping{Start: start, End: end}, Kind: model.Anonymous, Tables: tables}
}

// LoadedTables returns tables whose ORC is that which a kernel had in memory, and so has the addresses at which the code ran.
// The function may return nil, and the module's files may be nil.
func LoadedTables(read func() *orc.Table, o *object.Object) *Tables {
	t := cmp.Or(NewTables(o), &Tables{arch: AMD64})
	t.orc, t.loaded = sync.OnceValue(read), true
	return t
}

// virtual returns the address by which the tables know a place in the mapping.
func (c Code) virtual(address uint64) (uint64, bool) {
	switch {
	case c.Tables == nil:
		return 0, false
	case c.Tables.object == nil:
		return address, true
	}
	return c.Tables.object.Address(c.Mapping, address)
}

// plan works out how to leave the frame at an address.
func (c Code) plan(arch *Arch, address uint64, isReturn bool) plan {
	t, back := c.Tables, uint64(bit(isReturn))
	uncovered := plan{end: model.NoTables}
	if (t == nil || t.object == nil || !t.object.Runnable()) && c.Kind != model.Anonymous && c.Kind != model.KernelCode {
		uncovered.end = model.MissingFile
	}
	virtual, ok := c.virtual(address - back)
	if !ok || t.arch != arch {
		return uncovered
	}
	if t.generated != nil {
		if row, _, err := t.generated.Find(virtual); err == nil {
			return following(arch, row)
		}
		return uncovered
	}
	if !c.Kind.InKernel() {
		if p, ok := t.goPlan(virtual, back); ok {
			return p
		}
	}
	p, covered := t.cfiPlan(virtual)
	if c.Kind.InKernel() {
		if t.loaded {
			virtual = address - back
		}
		if table := t.orc(); table != nil && arch == AMD64 {
			if p, ok := orcPlan(table.Find(virtual), p); ok {
				return p
			}
		}
	} else if !covered || c.Kind == model.VDSO {
		if fixed, ok := t.planFromCode(c.Kind, virtual, back, covered); ok {
			return fixed
		}
	}
	if !covered {
		return uncovered
	}
	return p
}

func (t *Tables) cfiPlan(virtual uint64) (p plan, covered bool) {
	for _, table := range t.frames {
		row, function, err := table().Find(virtual)
		if err == nil {
			p = following(t.arch, row)
			p.trampoline, p.entry = row.Signal, function == t.object.Entry() && function != 0
			return p, true
		}
		if !errors.Is(err, cfi.ErrNotCovered) {
			p, covered = plan{end: model.BadTables}, true
		}
	}
	if t.sframe == nil || t.object.InPLT(virtual) { // GNU ld 2.45 and 2.46 give the stubs of .plt.got a word too many
		return p, covered
	}
	row, function, err := t.sframe().Find(virtual)
	if err == nil {
		p = following(t.arch, row)
		p.kept, p.entry = 1<<t.arch.fp, function == t.object.Entry() // it does not say where other registers went
		return p, true
	}
	if !errors.Is(err, cfi.ErrNotCovered) {
		return plan{end: model.BadTables}, true
	}
	return p, covered
}

// planFromCode knows the kinds of code that need no tables.
func (t *Tables) planFromCode(kind model.ModuleKind, virtual, back uint64, covered bool) (plan, bool) {
	if p, ok := t.trampolinePlan(virtual + back); ok || covered {
		return p, ok
	}
	// The dynamic linker's entry code has no CFI. In a library the entry point may be just the start of .text,
	// but the code that GCC puts there makes no call within this distance.
	const entryCode = 0x60
	entry := t.object.Entry()
	switch {
	case entry != 0 && kind == model.UserFile && (virtual == entry || back != 0 && virtual-entry < entryCode):
		return plan{end: model.Root}, true
	case back != 0:
	case t.object.InPLT(virtual):
		return following(t.arch, pushed(t.arch, t.stubDepth(virtual))), true
	case kind == model.VDSO && t.arch == ARM64 && t.frameless(virtual):
		return following(t.arch, pushed(t.arch, 0)), true
	}
	return plan{}, false
}

func (t *Tables) trampolinePlan(virtual uint64) (plan, bool) {
	if t.arch.wordSize != 8 || !t.marked(object.Sigreturn, virtual) {
		return plan{}, false
	}
	p := following(t.arch, sigreturnRow(t.arch))
	p.trampoline = true
	return p, true
}
