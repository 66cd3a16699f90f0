package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
)

// tuneHeap trades address space for speed, unless the user has limited memory. The ballast is to be kept alive.
//
// It is never touched, and only counts as live, so that there may be garbage of 48 MiB and a quarter of the live heap.
// Go's default collects a small heap too often, and doubles a large one, whose tables hold no pointers and cost little to collect.
func tuneHeap() (ballast []byte) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	if isLimited(syscall.RLIMIT_AS) || isLimited(syscall.RLIMIT_DATA) {
		debug.SetGCPercent(50)
		return nil
	}
	ballast = make([]byte, 4*48<<20)
	debug.SetGCPercent(25)
	preferHugePages()
	return ballast
}

func isLimited(resource int) bool {
	var limit syscall.Rlimit
	return syscall.Getrlimit(resource, &limit) != nil || limit.Cur != ^uint64(0)
}

// preferHugePages asks for huge pages under the start of the heap, where the system gives them only on request.
// Naming is mostly look-ups in large tables, which then miss the processor's table of pages far less often.
func preferHugePages() {
	_ = syscall.Madvise(make([]byte, 256<<20), syscall.MADV_HUGEPAGE) // it is only advice
	runtime.GC()                                                      // the range is now free for the work
}
