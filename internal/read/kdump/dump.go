package kdump

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/read/elfcore"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/unwind"
)

// A dump is what every form of kernel dump comes down to.
type dump struct {
	arch     *unwind.Arch
	notes    []elffile.Note
	info     info
	physical io.ReaderAt
	// physicalBase is how far an x86-64 kernel was moved in physical memory. VMCOREINFO has it only from Linux 4.10.
	physicalBase uint64

	host     string
	cut      bool
	warnings finding.List
	pages    *pages // nil for an ELF dump
}

func open(ctx context.Context, src source.Source) (*dump, error) {
	magic := func() []byte {
		head, _ := source.Read(src, 0, uint64(min(src.Size(), 32)))
		return head
	}
	cut := false
	if bytes.HasPrefix(magic(), []byte(flattenedMagic)) {
		f, err := openFlattened(ctx, src)
		if err != nil {
			return nil, err
		}
		src, cut = f, f.cut
	}
	var d *dump
	var err error
	switch head := magic(); {
	case bytes.HasPrefix(head, []byte(compressedMagic)):
		d, err = openCompressed(ctx, src)
	case elfcore.IsCore(head):
		d, err = openELF(src)
	case cut:
		err = source.ErrCut
	default:
		err = errors.New("it holds neither an ELF dump nor one of makedumpfile's")
	}
	if err != nil {
		return nil, err
	}
	d.cut = d.cut || cut
	for _, note := range d.notes {
		if note.Name == "VMCOREINFO" && len(d.info) == 0 {
			d.info = parseInfo(note.Desc)
		}
	}
	return d, nil
}

func openELF(src source.Source) (*dump, error) {
	file, err := elfcore.Open(src)
	if err != nil {
		return nil, err
	}
	d := &dump{arch: file.Arch, notes: file.Notes, cut: file.Cut}
	var extents []elfcore.Extent
	for _, s := range file.Segments {
		if s.Type != elf.PT_LOAD {
			continue
		}
		extents = append(extents, elfcore.Extent{Start: s.Physical, Size: s.FileSize, Offset: s.Offset})
		if s.Address >= amd64ImageStart && s.Address < amd64ImageEnd {
			d.physicalBase = s.Physical - (s.Address - amd64ImageStart)
		}
	}
	d.physical = elfcore.NewPieces(elfcore.Cache(src), extents)
	return d, nil
}

// maxInfo bounds VMCOREINFO, to which the kernel gives one page.
const maxInfo = 64 << 10

// info is VMCOREINFO: lines such as "SYMBOL(_stext)=ffffffff81000000", by what is before the "=".
type info map[string]string

func parseInfo(text []byte) info {
	values := info{}
	for line := range strings.Lines(string(text[:min(len(text), maxInfo)])) {
		if key, value, ok := strings.Cut(line, "="); ok {
			values[key] = strings.TrimRight(value, "\x00\n")
		}
	}
	return values
}

func (i info) hex(key string) (uint64, bool) {
	value, err := strconv.ParseUint(i[key], 16, 64)
	return value, err == nil
}

// symbol returns a symbol's address, or 0.
func (i info) symbol(name string) uint64 {
	address, _ := i.hex("SYMBOL(" + name + ")")
	return address
}

// number reads a value in decimal, perhaps negative, or in hex after "0x".
func (i info) number(key string) (uint64, bool) {
	if value, err := strconv.ParseInt(i[key], 0, 64); err == nil {
		return uint64(value), true
	}
	value, err := strconv.ParseUint(i[key], 0, 64)
	return value, err == nil
}
