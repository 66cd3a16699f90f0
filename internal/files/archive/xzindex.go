package archive

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
)

const (
	// maxIndexSize is room for over a hundred thousand blocks.
	maxIndexSize = 1 << 20
	// maxLZMARatio is more than LZMA can reach, so an index that claims it is false.
	maxLZMARatio = 8192
)

// An xzIndex lists the blocks of an xz file. Each can be decoded without the others.
type xzIndex struct {
	header []byte // the stream's
	blocks []xzBlock
}

type xzBlock struct {
	packed  Range // without its padding
	content Range
}

// readIndex returns nil unless src is one whole stream. Any other file is decoded from its start,
// which also finds and reports whatever is wrong with it.
func readIndex(src source.Source) *xzIndex {
	footerAt := src.Size() - xzEndSize
	footer, err := source.Read(src, uint64(footerAt), xzEndSize)
	if err != nil || string(footer[10:]) != "YZ" {
		return nil
	}
	size := (int64(binary.LittleEndian.Uint32(footer[4:])) + 1) * 4
	if size > maxIndexSize {
		return nil
	}
	data, err := source.Read(src, uint64(footerAt-size), uint64(size))
	if err != nil || !endsWithCRC(data) {
		return nil
	}
	c := cursor.New("xz index", data, cursor.Little)
	if c.U8() != 0 {
		return nil
	}
	index := &xzIndex{blocks: make([]xzBlock, c.Count(c.ULEB(), 2))}
	packedAt, contentAt := int64(xzEndSize), int64(0)
	for i := range index.blocks {
		packed, content := c.ULEB(), c.ULEB()
		if packed == 0 || packed > 1<<32 || content > packed*maxLZMARatio {
			return nil
		}
		index.blocks[i] = xzBlock{Range{Offset: packedAt, Size: int64(packed)}, Range{Offset: contentAt, Size: int64(content)}}
		packedAt += alignUp(int64(packed), 4)
		contentAt += int64(content)
	}
	if len(index.blocks) == 0 || packedAt != footerAt-size {
		return nil
	}
	if index.header, err = source.Read(src, 0, xzEndSize); err != nil {
		return nil
	}
	return index
}

// Blocks returns the ranges of content that can be decoded and checked on their own, or nil if there are not several.
func (c *Codec) Blocks(src source.Source) (blocks []Range) {
	index := c.index(src)
	if index == nil || slices.ContainsFunc(index.blocks, xzBlock.isLarge) {
		return nil
	}
	for _, block := range index.blocks {
		blocks = append(blocks, block.content)
	}
	return blocks
}

func (c *Codec) index(src source.Source) *xzIndex {
	if c.method != xzMethod || c.hasCRC {
		return nil
	}
	if index := readIndex(src); index != nil && len(index.blocks) > 1 {
		return index
	}
	return nil
}

func endsWithCRC(data []byte) bool {
	end := len(data) - 4
	return crc32.ChecksumIEEE(data[:end]) == binary.LittleEndian.Uint32(data[end:])
}

// trailer returns the index and footer that make a whole xz file of the stream's header and one block.
func (x *xzIndex) trailer(block xzBlock) []byte {
	index := binary.AppendUvarint([]byte{0, 1}, uint64(block.packed.Size))
	index = binary.AppendUvarint(index, uint64(block.content.Size))
	index = append(index, make([]byte, -len(index)&3)...)
	index = binary.LittleEndian.AppendUint32(index, crc32.ChecksumIEEE(index))

	fields := binary.LittleEndian.AppendUint32(nil, uint32(len(index)/4-1))
	fields = append(fields, x.header[6:8]...)
	trailer := binary.LittleEndian.AppendUint32(index, crc32.ChecksumIEEE(fields))
	return append(append(trailer, fields...), "YZ"...)
}
