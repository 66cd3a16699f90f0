package kdump

import (
	"context"
	"fmt"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/read/elfcore"
	"github.com/symdrop/symdrop/internal/unwind"
)

// makedumpfile's compressed format is laid out in blocks of one page: a header, a sub-header with the ELF notes,
// two bitmaps of pages (those that exist and those that were kept), a descriptor for each kept page, and the pages.
const (
	compressedMagic = "KDUMP   "
	descriptorSize  = 24
	bitmapChunk     = 32 << 10 // the number of kept pages is remembered for each chunk of the bitmap, which covers 1 GiB or more
)

type compressedHeader struct {
	version                       uint32
	host, machine                 string
	incomplete                    bool
	pageSize                      uint64
	subHeaderBlocks, bitmapBlocks uint64

	physicalBase           uint64
	split                  bool
	firstPage, endPage     uint64 // of a split dump's part
	infoOffset, infoSize   uint64
	notesOffset, notesSize uint64
}

func readCompressedHeader(src source.Source) (compressedHeader, error) {
	const nameSize, statusAt, incomplete = 65, 424, 8
	var h compressedHeader
	data, err := source.Read(src, 0, statusAt+16)
	if err != nil {
		return h, err
	}
	c := cursor.New("header", data, cursor.Little)
	c.Skip(uint64(len(compressedMagic)))
	h.version = c.U32()
	c.Skip(nameSize)
	h.host = c.Padded(nameSize)
	c.Skip(2 * nameSize)
	h.machine = c.Padded(nameSize)
	c.MoveTo(statusAt)
	h.incomplete = c.U32()&incomplete != 0
	h.pageSize, h.subHeaderBlocks, h.bitmapBlocks = uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
	switch {
	case h.machine != "Unknown" && h.arch(nil) == nil:
		return h, h.unsupported()
	case h.version < 4:
		return h, fmt.Errorf("it has version %d of makedumpfile's format, which holds no registers", h.version)
	case !isPageSize(h.pageSize):
		return h, fmt.Errorf("its header is damaged: pages cannot have %d bytes", h.pageSize)
	}

	if data, err = source.Read(src, h.pageSize, 96); err != nil {
		return h, err
	}
	c = cursor.New("sub-header", data, cursor.Little)
	h.physicalBase = c.U64()
	c.Skip(4) // the dump level
	h.split, h.firstPage, h.endPage = c.U32() != 0, c.U64(), c.U64()
	h.infoOffset, h.infoSize, h.notesOffset, h.notesSize = c.U64(), c.U64(), c.U64(), c.U64()
	return h, c.Err()
}

// arch returns nil for a machine that is not supported. QEMU does not name arm64, which then only VMCOREINFO shows.
func (h compressedHeader) arch(about info) *unwind.Arch {
	switch {
	case h.machine == unwind.AMD64.Name:
		return unwind.AMD64
	case h.machine == unwind.ARM64.Name, h.machine == "Unknown" && about["NUMBER(kimage_voffset)"] != "":
		return unwind.ARM64
	}
	return nil
}

func (h compressedHeader) unsupported() error {
	return fmt.Errorf("it is a dump for the machine %q; only those for x86_64 and aarch64 can be read", h.machine)
}

func isPageSize(size uint64) bool { return size == 4<<10 || size == 16<<10 || size == 64<<10 }

func openCompressed(ctx context.Context, src source.Source) (*dump, error) {
	near := elfcore.Cache(src)
	h, err := readCompressedHeader(near)
	if err != nil {
		return nil, err
	}
	notes, read, err := elfcore.ReadNotes(near, h.notesOffset, h.notesSize)
	if err != nil {
		return nil, err
	}
	d := &dump{notes: notes, host: h.host, physicalBase: h.physicalBase, cut: h.incomplete || read < h.notesSize}
	if text, err := source.Read(near, h.infoOffset, min(h.infoSize, maxInfo)); err == nil {
		d.info = parseInfo(text)
	}
	if d.arch = h.arch(d.info); d.arch == nil {
		return nil, h.unsupported()
	}
	if h.split {
		d.warnings.Add(finding.Finding{Kind: finding.SplitDump})
	}

	bitmapSize := int64(h.bitmapBlocks*h.pageSize) / 2
	bitmapAt := int64((1+h.subHeaderBlocks)*h.pageSize) + bitmapSize
	p := &pages{file: near, size: int64(h.pageSize), bitmap: source.Slice(near, bitmapAt, bitmapSize), descriptors: bitmapAt + bitmapSize}
	p.page, p.packed, p.chunk = make([]byte, p.size), make([]byte, p.size), make([]byte, bitmapChunk)
	if err := p.countKept(ctx, source.Slice(src, bitmapAt, bitmapSize)); err != nil {
		return nil, err
	}
	p.end = 8 * p.bitmap.Size()
	last := p.keptBefore[len(p.keptBefore)-1] - 1
	if h.split && h.firstPage < min(h.endPage, uint64(p.end)) {
		// Each part has the whole bitmap, but only its own descriptors.
		p.first, p.end = int64(h.firstPage), int64(min(uint64(p.end), h.endPage))
		skipped, _ := p.rank(p.first)
		p.descriptors -= skipped * descriptorSize
		last, _ = p.rank(p.end - 1)
		last--
	}
	p.probeEnd(last)
	d.physical, d.pages = source.Cached(p, int(p.size), cachedMemory/int(p.size)), p
	return d, nil
}
