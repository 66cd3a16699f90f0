package cursor

import "unsafe"

// little64 is binary.LittleEndian.Uint64, which in WebAssembly counts as too large for its callers to be inlined.
// The conversion to an array checks the bounds.
func little64(b []byte) uint64 { return *(*uint64)(unsafe.Pointer((*[8]byte)(b))) }
