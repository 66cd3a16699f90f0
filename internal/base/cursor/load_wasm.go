package cursor

import "unsafe"

// These are binary.LittleEndian's methods, which in WebAssembly count as too large for their callers to be inlined.
// The conversions to arrays check the bounds.

func little64(b []byte) uint64 { return *(*uint64)(unsafe.Pointer((*[8]byte)(b))) }

func little32(b []byte) uint32 { return *(*uint32)(unsafe.Pointer((*[4]byte)(b))) }

func little16(b []byte) uint16 { return *(*uint16)(unsafe.Pointer((*[2]byte)(b))) }
