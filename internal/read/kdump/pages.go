package kdump

import (
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/read/elfcore"
)

// cachedMemory is how many bytes of unpacked pages are kept.
const cachedMemory = 2 << 20

// pages is the physical memory in a compressed dump. Each read unpacks pages anew, so it belongs behind a cache.
type pages struct {
	file        source.Source
	size        int64 // of a page
	bitmap      source.Source
	keptBefore  []int64 // by chunk of the bitmap, and last the total
	descriptors int64
	first, end  int64 // page numbers

	codecs
	page, packed, chunk []byte
	damaged             bool // a page would not unpack
	cut                 bool // a page lies past the file's end
}

func (p *pages) countKept(ctx context.Context, bitmap source.Source) error {
	buffer, total := make([]byte, 32*bitmapChunk), int64(0)
	for at := int64(0); at < bitmap.Size(); at += int64(len(buffer)) {
		part := buffer[:min(int64(len(buffer)), bitmap.Size()-at)]
		if err := errors.Join(source.Fill(bitmap, part, at), task.Report(ctx, task.Step{Action: finding.IndexingDump}, at, bitmap.Size())); err != nil {
			return err
		}
		for chunk := range slices.Chunk(part, bitmapChunk) {
			p.keptBefore = append(p.keptBefore, total)
			total += countBits(chunk)
		}
	}
	p.keptBefore = append(p.keptBefore, total)
	return nil
}

func countBits(data []byte) int64 {
	count := 0
	for ; len(data) >= 8; data = data[8:] {
		count += bits.OnesCount64(cursor.Little.Uint64(data))
	}
	for _, b := range data {
		count += bits.OnesCount8(b)
	}
	return int64(count)
}

// rank returns how many pages before one were kept, and whether it was itself.
func (p *pages) rank(page int64) (int64, bool) {
	chunk, last := page/8/bitmapChunk, page/8%bitmapChunk
	if source.Fill(p.bitmap, p.chunk[:last+1], chunk*bitmapChunk) != nil {
		return 0, false
	}
	own := p.chunk[last]
	return p.keptBefore[chunk] + countBits(p.chunk[:last]) + int64(bits.OnesCount8(own&(1<<(page%8)-1))), own>>(page%8)&1 != 0
}

// A descriptor says where and how a page is stored.
type descriptor struct {
	offset, size int64
	method       uint32
}

func (p *pages) descriptor(rank int64) (descriptor, bool) {
	var raw [descriptorSize]byte
	err := source.Fill(p.file, raw[:], p.descriptors+rank*descriptorSize)
	d := descriptor{int64(cursor.Little.Uint64(raw[:])), int64(cursor.Little.Uint32(raw[8:])), cursor.Little.Uint32(raw[12:])}
	switch {
	case err != nil || d.offset == 0: // as makedumpfile leaves it when it runs out of space
		p.cut = true
	case d.offset < 0 || d.size > p.size:
		p.damaged = true
	case d.offset > p.file.Size()-d.size:
		p.cut = true
	default:
		return d, true
	}
	return d, false
}

// probeEnd finds out whether the file is cut, by the last page that has data of its own. All pages of zeros share theirs.
func (p *pages) probeEnd(last int64) {
	const maxProbes = 1 << 18
	var previous descriptor
	for rank := last; rank >= max(last-maxProbes, 0); rank-- {
		d, ok := p.descriptor(rank)
		if !ok || rank != last && d != previous {
			return
		}
		previous = d
	}
}

func (p *pages) Size() int64 { return p.end * p.size }

func (p *pages) ReadAt(buffer []byte, offset int64) (int, error) {
	for n := 0; n < len(buffer); {
		at := offset + int64(n)
		if err := p.load(at / p.size); err != nil {
			return n, err
		}
		n += copy(buffer[n:], p.page[at%p.size:])
	}
	return len(buffer), nil
}

func (p *pages) load(page int64) error {
	if page < p.first || page >= p.end {
		return elfcore.ErrAbsent
	}
	rank, kept := p.rank(page)
	if !kept {
		return elfcore.ErrAbsent
	}
	d, ok := p.descriptor(rank)
	if !ok {
		return elfcore.ErrAbsent
	}
	if err := source.Fill(p.file, p.packed[:d.size], d.offset); err != nil {
		return err
	}
	if !p.unpack(p.page, p.packed[:d.size], d.method) {
		p.damaged = true
		return elfcore.ErrAbsent
	}
	return nil
}
