package kdump

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/symbols/btf"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms"
)

// This file finds by their contents the things to which nothing points. Before Linux 6.0 VMCOREINFO does not list kallsyms.
// Without KALLSYMS_ALL, as in Debian 12 for arm64, kallsyms lists neither BTF nor the variables that lead to tasks and modules.

// upToData returns the kernel's image from an address to init_uts_ns, so with all its constants. Missing pages are zeros.
func (k *kernel) upToData(start uint64) []byte {
	const pageSize, maxImage = 4096, 96 << 20
	size := k.info.symbol("init_uts_ns") - start
	if start == 0 || size > min(maxImage, uint64(max(k.allowance, 0))/2) || !k.allowance.Spend(int64(size)) {
		return nil
	}
	data := make([]byte, size)
	for done := uint64(0); done < size && task.Check(k.ctx) == nil; {
		end := min(done+pageSize-(start+done)%pageSize, size)
		k.memory.Read(data[done:end], start+done)
		done = end
	}
	return data
}

func (k *kernel) findKallsyms() ([]kallsyms.Symbol, error) {
	start := k.info.symbol("_stext")
	symbols, err := kallsyms.Find(k.ctx, k.upToData(start&^4095), start&^4095)
	if !slices.ContainsFunc(symbols, func(s kallsyms.Symbol) bool { return s.Name == "_stext" && s.Address == start }) {
		return nil, cmp.Or(err, kallsyms.ErrNotFound)
	}
	return symbols, nil
}

func (k *kernel) findTypes() []byte {
	constants := k.upToData(k.symbol("_etext"))
	start, end := btf.Find(constants)
	return bytes.Clone(constants[start:end])
}

// maxDataDistance is how far the kernel's data is searched on each side of init_uts_ns, which VMCOREINFO names.
const maxDataDistance = 4 << 20

// dataPages yields the pages around the kernel's data that the dump holds. Each is valid until the next.
func (k *kernel) dataPages() iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		page := make([]byte, 4096)
		middle := k.info.symbol("init_uts_ns") &^ uint64(len(page)-1)
		for distance := uint64(0); middle != 0 && distance < maxDataDistance && task.Check(k.ctx) == nil; distance += uint64(len(page)) {
			for _, at := range [...]uint64{middle + distance, middle - distance - uint64(len(page))} {
				if k.memory.Read(page, at) && !yield(at, page) {
					return
				}
			}
		}
	}
}

// findInitTask returns the address of the first processor's idle task, which is its own group's leader, or 0.
func (k *kernel) findInitTask(structure layout) uint64 {
	const name = "swapper" // as much of it as is sure to lie in one page, since the member is aligned
	if !structure.has("comm", "group_leader") {
		return 0
	}
	for at, page := range k.dataPages() {
		for i := 0; i < len(page); i += 8 {
			if !bytes.HasPrefix(page[i:], []byte(name)) {
				continue
			}
			if start := at + uint64(i) - structure.offsets["comm"]; structure.read(start, 8, "group_leader") == start {
				return start
			}
		}
	}
	return 0
}

// findModuleList returns the address of the list's head, or 0 if there is none or it is empty.
func (k *kernel) findModuleList(module layout) uint64 {
	const alignment = 64 // a struct module starts a cache line
	link := module.offsets["list"]
	if !module.has("mkobj.mod") {
		return 0
	}
	for at, page := range k.dataPages() {
		for i := 0; i < len(page); i += 8 {
			head, first := at+uint64(i), cursor.Little.Uint64(page[i:])-link
			if int64(first) < 0 && first%alignment == 0 && k.number(first+link+8, 8) == head && module.read(first, 8, "mkobj.mod") == first {
				return head
			}
		}
	}
	return 0
}
