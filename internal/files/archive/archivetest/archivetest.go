// Package archivetest builds packages for tests.
package archivetest

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
)

// Deb returns a Debian package around a compressed tar.
func Deb(payload []byte) []byte {
	return append(fmt.Appendf(nil, "!<arch>\n%-48s%-10d`\n2.0\n%-48s%-10d`\n", "debian-binary", 4, "data.tar", len(payload)), payload...)
}

// XZ returns an xz file that stores data in blocks of a size, which is at most 64 KiB.
func XZ(data []byte, blockSize int) []byte {
	withSum := func(fields ...byte) []byte {
		return binary.LittleEndian.AppendUint32(fields, crc32.ChecksumIEEE(fields))
	}
	padded := func(fields []byte) []byte { return append(fields, make([]byte, -len(fields)&3)...) }
	file := append([]byte("\xfd7zXZ\x00"), withSum(0, 1)...)
	index := binary.AppendUvarint([]byte{0}, uint64((len(data)+blockSize-1)/blockSize))
	for content := range slices.Chunk(data, blockSize) {
		block := binary.BigEndian.AppendUint16(append(withSum(2, 0, 0x21, 1, 8, 0, 0, 0), 1), uint16(len(content)-1))
		block = append(append(block, content...), 0)
		index = binary.AppendUvarint(binary.AppendUvarint(index, uint64(len(block)+4)), uint64(len(content)))
		file = binary.LittleEndian.AppendUint32(append(file, padded(block)...), crc32.ChecksumIEEE(content))
	}
	index = withSum(padded(index)...)
	footer := withSum(append(binary.LittleEndian.AppendUint32(nil, uint32(len(index)/4-1)), 0, 1)...)
	return slices.Concat(file, index, footer[6:], footer[:6], []byte("YZ"))
}
