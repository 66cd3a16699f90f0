package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/adler32"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
)

// A seekable section is an ordinary zlib stream whose pieces do not refer to each other. A table of them follows it.
const (
	zlibHeader = "\x78\xda"
	finalBlock = "\x03\x00"
	seekMagic  = "SEEK"

	pieceSize  = 64 << 10 // of what each piece but the last holds
	keptPieces = 256
)

// Compress returns what is stored of a compressed section, of which Seekable can then read parts.
func (f *File) Compress(data []byte) []byte {
	header := f.AppendUint(nil, 4, uint64(elf.COMPRESS_ZLIB), 0)[:f.WordSize()]
	out := bytes.NewBuffer(append(f.AppendUint(header, f.WordSize(), uint64(len(data)), 1), zlibHeader...))
	w, _ := flate.NewWriter(out, flate.BestCompression) // the level is valid, and a buffer takes any write
	word := binary.LittleEndian.AppendUint32
	var table []byte
	for content := range slices.Chunk(data, pieceSize) {
		start := out.Len()
		w.Reset(out)
		_, _ = w.Write(content)
		_ = w.Flush()
		table = word(word(table, uint32(out.Len()-start)), crc32.ChecksumIEEE(content))
	}
	stream := binary.BigEndian.AppendUint32(append(out.Bytes(), finalBlock...), adler32.Checksum(data))
	return append(append(stream, table...), seekMagic...)
}

// Seekable returns a section's contents. If Compress wrote it, they are inflated only as far as they are read.
func (f *File) Seekable(s *Section) (source.Source, error) {
	if found := f.findPieces(s); found != nil {
		return source.Cached(found, pieceSize, keptPieces), nil
	}
	data, err := f.Data(s)
	return bytes.NewReader(data), err
}

type pieces struct {
	stored    source.Source
	starts    []uint64 // with one more for the end
	checksums []uint32
	size      int64
}

// pieceTable returns how many pieces some contents make, and the size of the table after them.
func pieceTable(contents uint64) (count, size uint64) {
	count = (contents + pieceSize - 1) / pieceSize
	return count, 8*count + uint64(len(seekMagic))
}

// findPieces returns nil if there is no table. Reading the section whole then shows any damage.
func (f *File) findPieces(s *Section) *pieces {
	if !s.HasData() || s.Flags&elf.SHF_COMPRESSED == 0 {
		return nil
	}
	stored, err := f.stored(s)
	if err != nil {
		return nil
	}
	method, size, start, err := f.compressionHeader(s, stored)
	if err != nil || method != elf.COMPRESS_ZLIB || size > maxInMemory {
		return nil
	}
	count, tableSize := pieceTable(size)
	table, err := source.Read(stored, s.Size-tableSize, tableSize)
	if err != nil || !bytes.HasSuffix(table, []byte(seekMagic)) {
		return nil
	}
	found := &pieces{stored: stored, starts: []uint64{uint64(start) + uint64(len(zlibHeader))}, size: int64(size)}
	for c, i := cursor.New("table of pieces", table, cursor.Little), uint64(0); i < count; i++ {
		found.starts, found.checksums = append(found.starts, found.starts[i]+uint64(c.U32())), append(found.checksums, c.U32())
	}
	return found
}

func (p *pieces) Size() int64 { return p.size }

func (p *pieces) ReadAt(into []byte, offset int64) (n int, err error) {
	for n < len(into) {
		at := offset + int64(n)
		if at < 0 || at >= p.size {
			return n, io.EOF
		}
		content, err := p.inflate(at / pieceSize)
		if err != nil {
			return n, fmt.Errorf("piece %d of a compressed section: %w", at/pieceSize, err)
		}
		n += copy(into[n:], content[at%pieceSize:])
	}
	return n, nil
}

func (p *pieces) inflate(i int64) ([]byte, error) {
	packed, err := source.Read(p.stored, p.starts[i], min(p.starts[i+1]-p.starts[i], 2*pieceSize))
	if err != nil {
		return nil, err
	}
	content := make([]byte, min(pieceSize, p.size-i*pieceSize))
	if _, err := io.ReadFull(flate.NewReader(bytes.NewReader(append(packed, finalBlock...))), content); err != nil {
		return nil, errors.New("it does not inflate")
	}
	if crc32.ChecksumIEEE(content) != p.checksums[i] {
		return nil, errors.New("its checksum is wrong")
	}
	return content, nil
}
