package kdump_test

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

func (m *machine) notes() (notes []byte) {
	for i, status := range m.processors {
		if m.fromQEMU {
			status.TID = uint64(i + 1)
		}
		notes = append(notes, status.Note(m.machine)...)
	}
	return append(notes, elftest.Note(cursor.Little, "VMCOREINFO", 0, []byte(m.info))...)
}

// elf writes the machine as /proc/vmcore shows it, with the kernel's image a second time at its own addresses.
func (m *machine) elf() []byte {
	const headerSize, entrySize = 64, 56
	physical := slices.Sorted(maps.Keys(m.pages))
	notes := m.notes()
	start := uint64(headerSize + entrySize*(len(physical)+2))
	headers := []elf.Prog64{{Type: uint32(elf.PT_NOTE), Off: start, Filesz: uint64(len(notes))}}
	start += uint64(len(notes))
	headers = append(headers, elf.Prog64{Type: uint32(elf.PT_LOAD), Off: start, Vaddr: text, Paddr: physicalImage, Filesz: imageSize})
	var memory []byte
	for _, address := range physical {
		headers = append(headers, elf.Prog64{Type: uint32(elf.PT_LOAD), Off: start + uint64(len(memory)), Vaddr: 0xffff888000000000 + address, Paddr: address, Filesz: page})
		memory = append(memory, m.pages[address]...)
	}
	return slices.Concat(m.encode(elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_CORE), Machine: uint16(m.machine),
		Phoff: headerSize, Phentsize: entrySize, Phnum: uint16(len(headers)),
	}), m.encode(headers), notes, memory)
}

func (m *machine) encode(value any) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		m.t.Fatal(err)
	}
	return data
}

// The flags for each way of packing a page.
const withZlib, withLZO, withSnappy, withZstd = 1, 2, 4, 0x20

func (m *machine) pack(method uint32, data []byte) []byte {
	var packed bytes.Buffer
	switch method {
	case withZlib:
		w := zlib.NewWriter(&packed)
		if _, err := w.Write(data); err != nil || w.Close() != nil {
			m.t.Fatal(err)
		}
		return packed.Bytes()
	case withZstd:
		w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
		if err != nil {
			m.t.Fatal(err)
		}
		return w.EncodeAll(data, nil)
	case withSnappy:
		return snappy.Encode(nil, data)
	case withLZO:
		// A run of literals, a copy that repeats the last of them, which is a zero, and the end marker.
		literals := max(len(bytes.TrimRight(data, "\x00"))+1, 19)
		if literals < page-100 {
			long := func(n int) []byte { return append(make([]byte, (n-1)/255), byte((n-1)%255+1)) }
			return slices.Concat([]byte{0}, long(literals-18), data[:literals], []byte{0x20}, long(page-literals-33), []byte{0, 0, 0x11, 0, 0})
		}
	}
	return data
}

// compressed writes the machine in makedumpfile's format. It has one page more at each end, and the last is all zeros.
func (m *machine) compressed(method uint32) []byte {
	pages := maps.Clone(m.pages)
	pages[0x3000], pages[m.free+page] = bytes.Repeat([]byte{1}, page), make([]byte, page)
	physical := slices.Sorted(maps.Keys(pages))
	bitmap := make([]byte, (m.free/page/8+page)/page*page)
	for _, address := range physical {
		bitmap[address/page/8] |= 1 << (address / page % 8)
	}

	header, subHeader := make([]byte, page), make([]byte, 2*page)
	copy(header, "KDUMP   \x06")
	copy(header[12+65:], "db-1")
	name := map[elf.Machine]string{elf.EM_X86_64: "x86_64", elf.EM_AARCH64: "aarch64", elf.EM_S390: "s390x"}[m.machine]
	if m.fromQEMU && m.machine == elf.EM_AARCH64 {
		name = "Unknown"
	}
	copy(header[12+4*65:], name)
	copy(header[424:], m.encode([]uint32{method, page, 2, uint32(2 * len(bitmap) / page)}))
	notes := m.notes()
	infoAt := uint64(page + 104 + bytes.Index(notes, []byte(m.info)))
	copy(subHeader, unwindtest.Words(physicalBase, 31, 0, 0, infoAt, uint64(len(m.info)), page+104, uint64(len(notes))))
	copy(subHeader[104:], notes)

	front := slices.Concat(header, subHeader, bitmap, bitmap)
	dataAt, data := uint64(len(front)+24*len(physical)), make([]byte, page) // pages of zeros share the first
	for _, address := range physical {
		offset, packed, flags := dataAt+uint64(len(data)), m.pack(method, pages[address]), method
		if len(packed) >= page {
			packed, flags = pages[address], 0
		}
		size := uint64(len(packed))
		if len(bytes.Trim(pages[address], "\x00")) == 0 {
			offset, size, packed, flags = dataAt, page, nil, 0
		}
		front, data = append(front, unwindtest.Words(offset, uint64(flags)<<32|size, 0)...), append(data, packed...)
	}
	return append(front, data...)
}

// flatten writes a file as a series of writes: junk over its start, then its second half, then its first.
func flatten(file []byte) []byte {
	flat := make([]byte, page)
	copy(flat, "makedumpfile")
	write := func(offset int, data []byte) {
		for piece := range slices.Chunk(data, 5000) {
			flat = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(flat, uint64(offset)), uint64(len(piece)))
			flat, offset = append(flat, piece...), offset+len(piece)
		}
	}
	write(0, bytes.Repeat([]byte{0xff}, 100))
	write(len(file)/2, file[len(file)/2:])
	write(0, file[:len(file)/2])
	return append(flat, bytes.Repeat([]byte{0xff}, 16)...)
}
