package main

import (
	"runtime"
	"syscall"
)

// preferHugePages asks for huge pages under the start of the heap, where the system gives them only on request.
// Naming is mostly look-ups in large tables, which then miss the processor's table of pages far less often.
func preferHugePages() {
	const size = 256 << 20
	_ = syscall.Madvise(make([]byte, size), syscall.MADV_HUGEPAGE) // it is only advice
	runtime.GC()                                                   // the range was never touched, and is now free for the work
}
