package object

import (
	"debug/elf"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

func TestAddress(t *testing.T) {
	const r, rx, rw, base = elf.PF_R, elf.PF_R | elf.PF_X, elf.PF_R | elf.PF_W, 0x7f0000000000
	segment := func(flags elf.ProgFlag, offset, address, size, align uint64) elftest.Segment {
		return elftest.Segment{Flags: flags, Offset: offset, Address: address, FileSize: size, MemorySize: size, Align: align}
	}
	lld := []elftest.Segment{segment(r, 0, 0, 0x9a0, 0x1000), segment(rx, 0x9a0, 0x19a0, 0x3000, 0x1000), segment(rw, 0x39a0, 0x59a0, 0x100, 0x1000)}
	for name, c := range map[string]struct {
		segments     []elftest.Segment
		mapping      model.Mapping
		within, want uint64
	}{
		"lld, whose code shares a page with data": {lld, model.Mapping{Start: base, End: base + 0x4000}, 0xa00, 0x1a00},
		"part of a split mapping":                 {lld, model.Mapping{Start: base, End: base + 0x1000, Offset: 0x2000}, 0x10, 0x3010},
		"a mapping of unknown size":               {lld, model.Mapping{Start: base}, 0xa00, 0x1a00},
		"a sanitizer's offset":                    {lld, model.Mapping{Start: base, Offset: 0x2000, Virtual: true}, 4, 0x2004},
		"not PIE": {
			[]elftest.Segment{segment(r, 0, 0x400000, 0x500, 0x1000), segment(rx, 0x1000, 0x401000, 0x800, 0x1000)},
			model.Mapping{Start: 0x401000, End: 0x402000, Offset: 0x1000}, 0x20, 0x401020,
		},
		"64 KiB pages": {
			[]elftest.Segment{segment(r, 0, 0, 0x19a0, 0x10000), segment(rx, 0x19a0, 0x119a0, 0x3000, 0x10000)},
			model.Mapping{Start: base, End: base + 0x10000}, 0x2000, 0x12000,
		},
		"a second segment of code, as large as the first": {
			[]elftest.Segment{segment(rx, 0, 0, 0x200, 0x1000), segment(rw, 0xe38, 0x1e38, 0x1e8, 0x1000), segment(rx, 0x2000, 0x200000, 0x30, 0x1000)},
			model.Mapping{Start: base, End: base + 0x1000, Offset: 0x2000}, 0x17, 0x200017,
		},
		"the same at its linked address, and elsewhere in the file": {
			[]elftest.Segment{segment(rx, 0, 0x400000, 0x200, 0x1000), segment(rw, 0xe38, 0x401e38, 0x1e8, 0x1000), segment(rx, 0x9000, 0x2000000, 0x30, 0x1000)},
			model.Mapping{Start: 0x2000000, End: 0x2001000, Offset: 0x9000}, 0x17, 0x2000017,
		},
		"BOLT, which appends code after the data": {
			[]elftest.Segment{segment(rx, 0, 0, 0x3000, 0x1000), segment(rw, 0x3000, 0x4000, 0x100, 0x1000), segment(rx, 0x200000, 0x400000, 0x5000, 0x200000)},
			model.Mapping{Start: base, End: base + 0x5000, Offset: 0x200000}, 0x30, 0x400030,
		},
	} {
		text := elftest.Text(0x1000, 16)
		runnable := elftest.File{Segments: c.segments, Sections: []elftest.Section{text}}
		text.Type = elf.SHT_NOBITS
		byEuStrip := elftest.File{Segments: c.segments, Sections: []elftest.Section{text}}
		byObjcopy := elftest.File{Sections: byEuStrip.Sections}
		for _, s := range c.segments {
			s.Offset, s.FileSize = 0, 0
			byObjcopy.Segments = append(byObjcopy.Segments, s)
		}
		for files, o := range map[string]*Object{
			"both files": of(byObjcopy.Open(t), runnable.Open(t)), "objcopy's debug file": of(byObjcopy.Open(t)), "eu-strip's debug file": of(byEuStrip.Open(t)),
		} {
			if got, ok := o.Address(c.mapping, c.mapping.Start+c.within); !ok || got != c.want {
				t.Errorf("%s, from %s: got %#x, %v; want %#x", name, files, got, ok, c.want)
			}
			if inferred := len(o.Status().Notes) > 0; inferred != (!o.Runnable() && !c.mapping.Virtual) {
				t.Errorf("%s, from %s: notes %q", name, files, o.Status().Notes)
			}
			if got, ok := o.Address(model.Mapping{Start: base, Offset: 0x900000}, base); ok {
				t.Errorf("%s, from %s: an offset past the segments gives %#x", name, files, got)
			}
		}
	}
}
