//go:build !wasm

package cursor

import "encoding/binary"

func little64(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }
