//go:build !wasm

package cursor

import "encoding/binary"

func little64(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

func little32(b []byte) uint32 { return binary.LittleEndian.Uint32(b) }

func little16(b []byte) uint16 { return binary.LittleEndian.Uint16(b) }
