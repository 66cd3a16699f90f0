package kdump

import (
	"context"
	"slices"
	"sync"

	"github.com/symdrop/symdrop/internal/base/budget"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/read/elfcore"
	"github.com/symdrop/symdrop/internal/symbols/btf"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms"
	"github.com/symdrop/symdrop/internal/symbols/object"
	"github.com/symdrop/symdrop/internal/symbols/procfs"
	"github.com/symdrop/symdrop/internal/target"
)

// A kernel is the dumped kernel's memory, with what is known of its symbols and structures.
// That comes from the vmlinux if there is one, and otherwise from the kernel's own copies in the dump.
type kernel struct {
	*dump
	ctx    context.Context
	paging *paging // nil if the dump's memory cannot be found
	memory *target.Memory
	// allowance is how many more bytes may be copied out of the dump, whose pages can unpack to far more than its size.
	allowance budget.Budget

	vmlinux  *object.Object // may be nil
	slide    uint64
	kallsyms func() *procfs.SymbolList // may give nil
	types    func() *btf.Types         // likewise
}

const (
	// The kernel's symbols, types, unwind tables and log come to some 20 MB, and compress about fourfold.
	minAllowance, maxAllowance = 1 << 20, 256 << 20
	allowancePerByte           = 16
)

func newKernel(ctx context.Context, d *dump, fileSize int64) *kernel {
	k := &kernel{dump: d, ctx: ctx, paging: newPaging(d), allowance: min(minAllowance+allowancePerByte*budget.Budget(fileSize), maxAllowance)}
	k.memory = target.NewMemory(elfcore.NewPieces(nil, nil))
	if k.paging != nil {
		k.memory = target.NewMemory(k.paging)
	}
	k.kallsyms, k.types = sync.OnceValue(k.readKallsyms), sync.OnceValue(k.readTypes)
	return k
}

// use takes symbols and structures from a vmlinux, unless it is of another kernel or nothing says where it was loaded.
func (k *kernel) use(vmlinux *object.Object) {
	if vmlinux == nil {
		return
	}
	if release := vmlinux.KernelRelease(); release != "" && release != k.info["OSRELEASE"] && k.info["OSRELEASE"] != "" {
		return
	}
	if linked := vmlinux.Symbols("_stext"); len(linked) > 0 && k.info.symbol("_stext") != 0 {
		k.vmlinux, k.slide = vmlinux, k.info.symbol("_stext")-linked[0].Address
	} else if slide, ok := k.info.hex("KERNELOFFSET"); ok {
		k.vmlinux, k.slide = vmlinux, slide
	}
}

// symbol returns where one of the kernel's symbols was, or 0 if that is unknown or several have the name.
func (k *kernel) symbol(name string) uint64 {
	if k.vmlinux != nil {
		if found := k.vmlinux.Symbols(name); len(found) == 1 && int64(found[0].Address) < 0 {
			return found[0].Address + k.slide
		} else if len(found) == 1 {
			return found[0].Address // an offset in each processor's own area
		} else if len(k.vmlinux.Symbols("_stext")) > 0 {
			return 0 // kallsyms has no more than a whole symbol table
		}
	}
	if list := k.kallsyms(); list != nil {
		if found := list.Find(name, ""); len(found) == 1 {
			return found[0].Address
		}
	}
	return 0
}

// between copies out what lies between two symbols.
func (k *kernel) between(start, stop string) (data []byte, address uint64) {
	address = k.symbol(start)
	return k.bytes(address, k.symbol(stop)-address), address
}

// bytes copies out memory, or returns nil if the dump lacks some of it.
func (k *kernel) bytes(address, size uint64) []byte {
	if address == 0 || size > uint64(max(k.allowance, 0)) || !k.allowance.Spend(int64(size)) {
		return nil
	}
	data := make([]byte, size)
	for done := uint64(0); done < size; done += 256 << 10 {
		if task.Check(k.ctx) != nil || !k.memory.Read(data[done:min(done+256<<10, size)], address+done) {
			return nil
		}
	}
	return data
}

// number reads a number, or returns 0 if the dump lacks it.
func (k *kernel) number(address uint64, size int) uint64 {
	value, _ := k.memory.Load(address, size)
	return value
}

// readKallsyms decodes the kernel's own symbol table, which VMCOREINFO points to from Linux 6.0.
func (k *kernel) readKallsyms() *procfs.SymbolList {
	symbols, err := kallsyms.Read(k.ctx, k.memory, kallsyms.Tables{
		Count: k.info.symbol("kallsyms_num_syms"), Names: k.info.symbol("kallsyms_names"),
		TokenTable: k.info.symbol("kallsyms_token_table"), TokenIndex: k.info.symbol("kallsyms_token_index"),
		Offsets: k.info.symbol("kallsyms_offsets"), RelativeBase: k.info.symbol("kallsyms_relative_base"),
	}, k.info.symbol("_stext"))
	if k.info.symbol("kallsyms_names") == 0 {
		symbols, err = k.findKallsyms()
	}
	if err != nil {
		return nil
	}
	return procfs.NewSymbolList(symbols)
}

func (k *kernel) readTypes() *btf.Types {
	var data []byte
	if k.vmlinux != nil {
		data, _, _ = k.vmlinux.Section(".BTF")
	}
	if data == nil {
		data, _ = k.between("__start_BTF", "__stop_BTF")
	}
	if data == nil && k.vmlinux == nil && k.symbol("init_task") == 0 {
		data = k.findTypes()
	}
	types, err := btf.Parse(data)
	if err != nil {
		return nil
	}
	return types
}

// A layout is the offsets of a structure's members. That of an unknown structure is empty.
type layout struct {
	k       *kernel
	offsets map[string]uint64
	size    uint64
}

func (k *kernel) layout(name string) layout {
	l := layout{k: k}
	if types := k.types(); types != nil {
		l.offsets, l.size, _ = types.StructFields(name)
	} else if k.vmlinux != nil {
		l.offsets, l.size, _ = k.vmlinux.StructFields(k.ctx, name)
	}
	return l
}

// infoLayout is the layout of a structure that VMCOREINFO describes.
func (k *kernel) infoLayout(name string, members ...string) (layout, bool) {
	l := layout{k: k, offsets: map[string]uint64{}}
	size, complete := k.info.number("SIZE(" + name + ")")
	for _, member := range members {
		offset, ok := k.info.number("OFFSET(" + name + "." + member + ")")
		l.offsets[member], complete = offset, complete && ok
	}
	l.size = size
	return l, complete
}

// read returns the first of some members that the structure has, from one at an address, or else 0.
func (l layout) read(address uint64, size int, members ...string) uint64 {
	for _, member := range members {
		if offset, ok := l.offsets[member]; ok {
			return l.k.number(address+offset, size)
		}
	}
	return 0
}

func (l layout) has(members ...string) bool {
	return !slices.ContainsFunc(members, func(member string) bool { _, ok := l.offsets[member]; return !ok })
}

// text returns a member that is an array of characters.
func (l layout) text(address uint64, member string, maxSize int) string {
	if offset, ok := l.offsets[member]; ok {
		return l.k.memory.Text(address+offset, maxSize)
	}
	return ""
}
