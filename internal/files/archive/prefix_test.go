package archive

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"
)

func TestTheStartOfABlockIsRightOrRefused(t *testing.T) {
	sample, block := fixture(t, "sample"), fixture(t, "sample.xz")
	start := make([]byte, 1000)
	if err := DecodeBlock(t.Context(), block, start); err != nil || !bytes.HasPrefix(sample, start) {
		t.Fatal(err)
	}
	for bit := range 8 * len(block) {
		block[bit/8] ^= 1 << (bit % 8)
		if err := DecodeBlock(t.Context(), block, start); err == nil && !bytes.HasPrefix(sample, start) {
			t.Errorf("bit %d changes the content unnoticed", bit)
		}
		block[bit/8] ^= 1 << (bit % 8)
	}
}

// storedBlock returns an xz file of one block, whose chunks hold the content as it is.
func storedBlock(content []byte) []byte {
	withCRC := func(data ...byte) []byte { return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)) }
	padded := func(data []byte) []byte { return append(data, make([]byte, -len(data)&3)...) }
	block := withCRC(2, 0, xzLZMA2, 1, 0, 0, 0, 0)
	for chunk := range slices.Chunk(content, 1<<16) {
		block = append(binary.BigEndian.AppendUint16(append(block, 1), uint16(len(chunk)-1)), chunk...)
	}
	block = append(block, 0)
	index := withCRC(padded(binary.AppendUvarint(binary.AppendUvarint([]byte{0, 1}, uint64(len(block)+4)), uint64(len(content))))...)
	footer := withCRC(byte(len(index)/4-1), 0, 0, 0, 0, 1)
	return slices.Concat([]byte("\xfd7zXZ\x00"), withCRC(0, 1), padded(block), binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(content)),
		index, footer[6:], footer[:6], []byte("YZ"))
}

func TestAStoredStartNeedsTheBlocksCheck(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), 500_000)
	block := storedBlock(content)
	for _, room := range []int{1000, len(content)} {
		start := make([]byte, 1000, room)
		if err := DecodeBlock(t.Context(), block, start); err != nil || !bytes.HasPrefix(content, start) {
			t.Errorf("room for %d: %v", room, err)
		}
		block[100]++
		if DecodeBlock(t.Context(), block, start) == nil {
			t.Errorf("room for %d: damage went unnoticed", room)
		}
		block[100]--
	}
}
