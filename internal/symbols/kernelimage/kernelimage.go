// Package kernelimage turns the kernel inside a boot image into an ELF file with a symbol table.
// All that reads a vmlinux can then read it: it has the code, the build-id, BTF and ORC, and lacks only DWARF.
package kernelimage

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms"
)

// A kernel is the makings of the ELF file. The offsets of its segments and sections are in data.
type kernel struct {
	machine  elf.Machine
	data     []byte
	segments []elffile.Segment
	sections []elffile.Section
	symbols  []kallsyms.Symbol // in order of address
}

var errMachine = errors.New("only the boot images of x86-64 and little-endian arm64 are read")

// ToELF converts an unpacked kernel: the stripped ELF file in a bzImage, or an arm64 Image. It may change the data.
func ToELF(ctx context.Context, data []byte) (io.Reader, error) {
	read := readStripped
	if IsARM64(data) {
		read = readARM64
	}
	k, err := read(ctx, data)
	if err != nil {
		return nil, err
	}
	k.addBanner()
	return k.encode(), nil
}

func readStripped(ctx context.Context, data []byte) (*kernel, error) {
	file, err := elffile.Open(bytes.NewReader(data))
	switch {
	case errors.Is(err, elffile.ErrNotELF), err == nil && (file.Machine != elf.EM_X86_64 || !file.Is64):
		return nil, errMachine
	case err != nil:
		return nil, err
	case file.Damage != nil:
		return nil, file.Damage
	case len(file.Segments)+len(file.Sections) > maxHeaders:
		return nil, fmt.Errorf("it has more than %d sections and segments", maxHeaders)
	}
	constants := file.Section(".rodata")
	if !constants.HasData() {
		return nil, kallsyms.ErrNotFound
	}
	k := &kernel{machine: file.Machine, data: data, segments: file.Segments}
	k.symbols, err = kallsyms.Find(ctx, k.contents(constants), constants.Address)
	k.sections = slices.DeleteFunc(file.Sections, func(s elffile.Section) bool { return s.Flags&elf.SHF_ALLOC == 0 })
	return k, err
}

// contents returns as much of a section as the data has.
func (k *kernel) contents(s *elffile.Section) []byte {
	rest := k.data[min(s.Offset, uint64(len(k.data))):]
	return rest[:min(s.Size, uint64(len(rest)))]
}

// address returns where a symbol is, or 0.
func (k *kernel) address(name string) uint64 {
	for _, s := range k.symbols {
		if s.Name == name {
			return s.Address
		}
	}
	return 0
}

// addBanner adds the symbol by which the kernel's release is found. Without KALLSYMS_ALL the table has only code.
func (k *kernel) addBanner() {
	const name = "linux_banner"
	if k.address(name) != 0 {
		return
	}
	for _, s := range k.sections {
		if s.Name != ".rodata" {
			continue
		}
		if at := bytes.Index(k.contents(&s), []byte("Linux version ")); at >= 0 {
			k.symbols = append(k.symbols, kallsyms.Symbol{Name: name, Address: s.Address + uint64(at), Type: 'R'})
			slices.SortStableFunc(k.symbols, func(a, b kallsyms.Symbol) int { return cmp.Compare(a.Address, b.Address) })
		}
		return
	}
}
