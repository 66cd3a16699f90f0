package kdump

import (
	"cmp"

	"github.com/symdrop/symdrop/internal/model"
)

// state reads the kernel's condition from its variables or, where those cannot be found, from its last words.
func (k *kernel) state(last crash) *model.KernelState {
	s := &model.KernelState{Uptime: cmp.Or(k.uptime(), last.uptime)}
	if s.Taint, s.HasTaint = k.memory.Load(k.symbol("tainted_mask"), 8); !s.HasTaint {
		s.Taint, s.HasTaint = last.taint, last.hasTaint
	}

	pageSize, _ := k.info.number("PAGESIZE")
	total := k.number(cmp.Or(k.symbol("_totalram_pages"), k.symbol("totalram_pages")), 8)
	// A processor's changes reach a counter late, so it can be slightly negative.
	counter := func(array string, index uint64) (uint64, bool) {
		value, ok := k.memory.Load(k.symbol(array)+8*index, 8)
		pages := uint64(max(int64(value), 0))
		return pages * pageSize, ok && pages <= total
	}
	freeIndex, _ := k.info.number("NUMBER(NR_FREE_PAGES)")
	free, ok := counter("vm_zone_stat", freeIndex)
	if !ok || total == 0 || total > 1<<44 {
		return s
	}
	s.MemoryTotal, s.MemoryFree = total*pageSize, free
	if types := k.types(); types != nil {
		index, known := types.Enumerator("node_stat_item", "NR_FILE_PAGES")
		if cached, ok := counter("vm_node_stat", index); known && ok {
			s.MemoryCached = cached
		}
	}
	return s
}

// uptime returns the monotonic clock as of the last tick, or 0.
func (k *kernel) uptime() int64 {
	clock := k.symbol("tk_fast_mono")
	if clock == 0 {
		return 0
	}
	copies, ok := k.layout("tk_fast").offsets["base"]
	if !ok {
		return 0
	}
	at, reading := clock+copies, k.layout("tk_read_base")
	return max(int64(reading.read(at, 8, "base")+reading.read(at, 8, "xtime_nsec")>>reading.read(at, 4, "shift")), 0)
}
