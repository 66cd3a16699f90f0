package kdump

import (
	"cmp"
	"math/bits"
	"sync"

	"github.com/symdrop/symdrop/internal/read/elfcore"
	"github.com/symdrop/symdrop/internal/target"
	"github.com/symdrop/symdrop/internal/unwind"
)

// Where x86-64 maps the kernel's image, at a fixed distance from its physical address.
const amd64ImageStart, amd64ImageEnd = 0xffffffff80000000, 0xffffffffc0000000

// paging translates the kernel's virtual addresses.
type paging struct {
	arch        *unwind.Arch
	physical    *target.Memory
	root        uint64 // the top table's physical address
	pageBits    int
	addressBits int
	frameMask   uint64 // the bits of an entry that are an address
	imageBase   uint64 // on x86-64, the physical address of amd64ImageStart

	mu     sync.Mutex
	recent [256]translation // by page number, since reading a structure asks for one page many times
}

type translation struct {
	virtual uint64 // the page's start
	page
}

// newPaging returns nil if VMCOREINFO does not say enough.
func newPaging(d *dump) *paging {
	p := &paging{arch: d.arch, physical: target.NewMemory(d.physical), pageBits: 12, addressBits: 48}
	root := cmp.Or(d.info.symbol("init_top_pgt"), d.info.symbol("init_level4_pgt"), d.info.symbol("swapper_pg_dir"))
	if root == 0 {
		return nil
	}
	if d.arch == unwind.AMD64 {
		base, ok := d.info.number("NUMBER(phys_base)")
		if !ok {
			base = d.physicalBase
		}
		if five, _ := d.info.number("NUMBER(pgtable_l5_enabled)"); five != 0 {
			p.addressBits = 57
		}
		encrypted, _ := d.info.number("NUMBER(sme_mask)")
		p.imageBase, p.root, p.frameMask = base, root-amd64ImageStart+base, (1<<52-1<<12)&^encrypted
		return p
	}

	pageSize, _ := d.info.number("PAGESIZE")
	offset, ok := d.info.number("NUMBER(kimage_voffset)")
	width, _ := d.info.number("NUMBER(VA_BITS)")
	// A kernel built for 52 bits may run with fewer. With 64 KiB pages it keeps the larger top table all the same.
	if unused, ok := d.info.number("NUMBER(TCR_EL1_T1SZ)"); ok && pageSize != 64<<10 {
		width = 64 - unused
	}
	if !ok || !isPageSize(pageSize) || width < 36 || width > 52 {
		return nil
	}
	p.root, p.pageBits, p.addressBits, p.frameMask = root-offset, bits.TrailingZeros64(pageSize), int(width), 1<<48-pageSize
	return p
}

// A page is what the tables say about an address.
type page struct {
	physical   uint64
	left       uint64 // bytes from there to the page's end
	executable bool
	lost       bool // the dump lacks one of the tables
}

func (p *paging) translate(address uint64) (page, bool) {
	if ^address>>p.addressBits != 0 {
		return page{}, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	within := address & (1<<p.pageBits - 1)
	slot := &p.recent[address>>p.pageBits%uint64(len(p.recent))]
	if slot.virtual != address-within {
		found, ok := p.walkTables(address - within)
		if !ok {
			return found, false
		}
		*slot = translation{address - within, found}
	}
	return page{physical: slot.physical + within, left: slot.left - within, executable: slot.executable}, true
}

func (p *paging) walkTables(address uint64) (page, bool) {
	address &= 1<<p.addressBits - 1
	indexBits := p.pageBits - 3
	table, executable := p.root, true
	for shift := p.pageBits + (p.addressBits-p.pageBits-1)/indexBits*indexBits; ; shift -= indexBits {
		entry, ok := p.physical.Load(table+8*(address>>shift&(1<<indexBits-1)), 8)
		if !ok || entry&1 == 0 {
			return page{lost: !ok}, false
		}
		isLeaf, noExecute := shift == p.pageBits || entry&(1<<7) != 0, entry>>63
		if p.arch == unwind.ARM64 {
			if isLeaf, noExecute = shift == p.pageBits || entry&2 == 0, entry>>59&1; isLeaf {
				noExecute = entry >> 53 & 1
			}
		}
		table, executable = entry&p.frameMask, executable && noExecute == 0
		if isLeaf {
			size := uint64(1) << shift
			return page{table&^(size-1) + address%size, size - address%size, executable, false}, true
		}
	}
}

// ReadAt reads at a virtual address.
func (p *paging) ReadAt(buffer []byte, address int64) (int, error) {
	for n := 0; n < len(buffer); {
		at := uint64(address) + uint64(n)
		page, ok := p.translate(at)
		if !ok {
			// A cut dump may have lost the page tables and still have the kernel's image, with its log.
			if p.arch != unwind.AMD64 || at < amd64ImageStart || at >= amd64ImageEnd || !page.lost {
				return n, elfcore.ErrAbsent
			}
			page.physical, page.left = at-amd64ImageStart+p.imageBase, amd64ImageEnd-at
		}
		part := buffer[n:][:min(uint64(len(buffer)-n), page.left)]
		read, err := p.physical.ReadAt(part, int64(page.physical))
		if n += read; read < len(part) {
			return n, err
		}
	}
	return len(buffer), nil
}
