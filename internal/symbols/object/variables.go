package object

import (
	"debug/elf"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/dwarf"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// NewDWARFReader returns a reader of variables and types, or nil if no file has DWARF.
func (o *Object) NewDWARFReader() *dwarf.Reader {
	if o.debug == nil {
		return nil
	}
	return o.debug.NewReader()
}

// Bias returns what a process added to the file's addresses, given one of its mappings of code.
func (o *Object) Bias(m model.Mapping) (uint64, bool) {
	segments, address := o.main.Segments, m.Start
	if !o.runnable {
		segments = o.inference()
	}
	for _, s := range segments {
		// lld lets segments share a page of the file, so the mapping may start in another segment than its own.
		if s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 && s.Offset-m.Offset < m.End-m.Start {
			address = m.Start + s.Offset - m.Offset
		}
	}
	virtual, ok := o.Address(m, address)
	return address - virtual, ok
}

// ReadConstant fills a buffer from a segment that a process cannot write to. It returns how much it could fill.
func (o *Object) ReadConstant(buffer []byte, virtual uint64) int {
	for _, s := range o.main.Segments {
		if within := virtual - s.Address; s.Type == elf.PT_LOAD && s.Flags&elf.PF_W == 0 && within < s.FileSize {
			return copy(buffer, o.ReadAt(virtual, int(min(uint64(len(buffer)), s.FileSize-within))))
		}
	}
	return 0
}

// ThreadLocalSegment returns the template of each thread's own variables. It is zero if there are none.
func (o *Object) ThreadLocalSegment() elffile.Segment {
	for _, s := range o.main.Segments {
		if s.Type == elf.PT_TLS {
			return s
		}
	}
	return elffile.Segment{}
}

// SectionAt returns the name of the loaded section that holds an address or, failing that, ends at it.
func (o *Object) SectionAt(virtual uint64) (name string) {
	for _, m := range o.images {
		for i := range m.Sections {
			switch s := &m.Sections[i]; {
			case s.Flags&elf.SHF_ALLOC == 0 || s.Flags&elf.SHF_TLS != 0:
			case virtual-m.address(s) < s.Size:
				return s.Name
			case virtual-m.address(s) == s.Size && s.Size > 0:
				name = s.Name
			}
		}
	}
	return name
}

// Exported returns the address of a symbol that other files can bind to.
func (o *Object) Exported(name string) (virtual uint64, ok bool) {
	x := o.symbols()
	n := x.byName()
	for link := *n.bucket(name); link != 0; link = n.links[link-1].next {
		t, s := x.symbol(n.links[link-1].symbolRef)
		// A debug file has no .dynsym.
		if s.Bind != elf.STB_LOCAL && t.dynamic == o.runnable && unversioned(t.NameHead(s.NameOffset, len(name)+1)) == name {
			return s.Value, true
		}
	}
	return 0, false
}

// SymbolsBeside returns up to limit variables and functions of a kernel module that are in the section of an address.
func (o *Object) SymbolsBeside(virtual uint64, limit int) (found []Symbol) {
	x := o.symbols()
	for ref, s := range x.all() {
		t := &x.tables[ref.table]
		if in := t.image.sectionOf(s); in != nil && in.Flags&elf.SHF_ALLOC != 0 && virtual-t.image.address(in) < in.Size {
			if found = append(found, Symbol{t.Name(s.NameOffset), s.Value, s.Size}); len(found) == limit {
				break
			}
		}
	}
	return found
}
