package match

import (
	"context"
	"debug/elf"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/code"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// An image is a dropped program or library, as a trace's addresses are held against it.
type image struct {
	*Object
	file    *catalog.File
	headers *elffile.File
	arch    code.Arch // Unsupported also if the files lack the code

	codeStart, codeEnd uint64
}

// pageMask covers what loading leaves unchanged in an address.
const pageMask = 0xfff

func (l *Library) openImage(ctx context.Context, files []*catalog.File) *image {
	opened, err := l.Object(ctx, files)
	if err != nil {
		return nil // naming meets the same error, and reports it
	}
	im := &image{Object: opened, file: files[0], codeStart: ^uint64(0)}
	if im.headers, err = l.openELF(ctx, files[0]); err != nil {
		return nil
	}
	if opened.Runnable() {
		im.arch = code.ForMachine(opened.Machine())
	}
	for _, s := range im.codeSegments() {
		im.codeStart, im.codeEnd = min(im.codeStart, s.Address), max(im.codeEnd, s.Address+s.MemorySize)
	}
	return im
}

func (im *image) codeSegments() []elffile.Segment {
	return slices.DeleteFunc(slices.Clone(im.headers.Segments), func(s elffile.Segment) bool { return s.Type != elf.PT_LOAD || s.Flags&elf.PF_X == 0 })
}

// isFixed reports whether it is a program that is not position-independent.
func (im *image) isFixed() bool { return im.headers.Type == elf.ET_EXEC }

// moduleName returns the name under which a module would match it.
func (im *image) moduleName() string {
	if im.file.ELF.Runnable {
		return im.file.Base
	}
	return strings.TrimSuffix(strings.TrimSuffix(im.file.Base, ".debug"), ".dbg")
}

// landmark returns the file's own address of the start of a mapping.
func (im *image) landmark(m model.Mapping) (address uint64, ok bool) {
	switch m.From {
	case model.ImageStart:
		if at := slices.IndexFunc(im.headers.Segments, func(s elffile.Segment) bool { return s.Type == elf.PT_LOAD }); at >= 0 {
			return im.headers.Segments[at].Address &^ pageMask, true
		}
	case model.TextSection:
		if text := im.headers.Section(".text"); text != nil && text.Size == m.End-m.Start && (m.Start-text.Address)&pageMask == 0 {
			return text.Address, true
		}
	case model.CodeSegment:
		for _, s := range im.codeSegments() {
			for _, mask := range []uint64{pageMask, 16<<10 - 1, 64<<10 - 1} {
				if first := s.Address &^ mask; (s.Address+s.MemorySize+mask)&^mask-first == m.End-m.Start && m.Start&mask == 0 {
					if ok && first != address {
						return 0, false
					}
					address, ok = first, true
				}
			}
		}
	case model.NoLandmark:
	}
	return address, ok
}

// returnsTo reports whether a call ends at an address.
func (im *image) returnsTo(address uint64) bool {
	return im.arch != code.Unsupported && (im.arch != code.ARM64 || address%4 == 0) && im.Marked(object.AfterCall, address) == code.Yes
}

// endsCall reports whether an address is in a call, as tools leave it that step return addresses back.
func (im *image) endsCall(address uint64) bool {
	if im.arch == code.ARM64 {
		address |= 3
	}
	return im.returnsTo(address + 1)
}

func (im *image) startsFunction(address uint64) bool {
	function, ok := im.FunctionAt(address)
	return ok && function.Start == address
}

func (im *image) isTrampoline(address uint64) bool {
	if answer := im.Marked(object.Sigreturn, address); answer != code.Unknown {
		return answer == code.Yes
	}
	symbol, ok := im.SymbolAt(address)
	return ok && symbol.Address == address && (symbol.Name == "__restore_rt" || symbol.Name == "__kernel_rt_sigreturn")
}

// biasesByName returns the load biases at which a printed name and offset give an address. Only whole pages count.
func (im *image) biasesByName(given *model.Given, address uint64) (biases []uint64) {
	for _, s := range im.Symbols(given.Symbol) {
		// Some tools step back into the call for the offset and not for the address.
		bias := address - s.Address - given.Offset
		if im.InCode(s.Address) && bias&pageMask <= 1 && !slices.Contains(biases, bias&^pageMask) {
			biases = append(biases, bias&^pageMask)
		}
	}
	return biases
}
