// Command gostack writes a copy of its own stack, with the return addresses that the Go runtime finds in it.
package main

import (
	"encoding/json"
	"os"
	"runtime"
)

// capture copies the stack from its own stack pointer to the top.
func capture(into *[1 << 16]byte) (pc, sp, size uintptr)

var buffer [1 << 16]byte

//go:noinline
func descend(depth int) int {
	var padding [300]byte
	if depth > 0 {
		padding[depth] = byte(descend(depth - 1))
		return int(padding[depth*2])
	}
	callers := make([]uintptr, 64)
	callers = callers[:runtime.Callers(2, callers)]
	pc, sp, size := capture(&buffer)
	json.NewEncoder(os.Stdout).Encode(map[string]any{"PC": pc, "SP": sp, "Stack": buffer[:size], "Callers": callers})
	return 0
}

func main() { descend(5) }
