package kdump

import (
	"bytes"
	"iter"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/task"
)

// Without KALLSYMS_ALL, as in Debian 12 for arm64, kallsyms lists no variables. The two that lead to the tasks and
// the modules can be found in the kernel's data all the same, because their structures point to themselves.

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

// findInitTask returns the address of the first processor's idle task, or 0.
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
