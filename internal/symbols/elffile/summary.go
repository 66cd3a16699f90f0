package elffile

import (
	"bytes"
	"crypto/sha1"
	"debug/elf"
	"encoding/hex"
	"errors"
	"io"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
)

// A Summary is what matching needs to know about a file. It stays valid after the file's source is gone.
type Summary struct {
	BuildID, GoBuildID string
	Machine            elf.Machine
	Is64               bool
	Type               elf.Type

	Runnable   bool // it has its code, or was bundled from a file that has, so it is not a debug-only file
	Bundled    bool // it is from a symbol bundle
	DWARF      bool
	Symtab     bool
	Kernel     bool // a vmlinux
	SplitDWARF bool // a .dwo or .dwp

	Soname       string
	KernelModule string // the module's name; empty if the file is not a .ko
	Release      string // the kernel release that a .ko was built for

	DebugLink    string // the name of the separate debug file
	DebugLinkCRC uint32
	Damage       error
}

const (
	thisModule = ".gnu.linkonce.this_module"
	smallRead  = 1 << 20 // the most that Summary reads of a section
)

// Summary reads a few small sections to describe the file.
func (f *File) Summary() Summary {
	s := Summary{
		BuildID: f.BuildID, GoBuildID: f.goBuildID, Machine: f.Machine, Is64: f.Is64, Type: f.Type,
		Runnable:   f.Runnable(),
		DWARF:      f.Section(".debug_info").HasData(),
		Symtab:     f.SectionOfType(elf.SHT_SYMTAB) != nil,
		Kernel:     f.IsKernel(),
		SplitDWARF: f.Section(".debug_info.dwo").HasData() && len(f.Segments) == 0,
		Soname:     f.soname(),
		Damage:     f.Damage,
	}
	if b := f.Bundled; b != nil {
		s.Bundled, s.Runnable, s.DWARF = true, b.Program, b.Lines
	}
	if f.IsKernelModule() {
		s.KernelModule, s.Release = f.moduleName(), f.ModuleRelease()
	}
	link := cursor.New(".gnu_debuglink", f.head(f.Section(".gnu_debuglink")), f.Order)
	name := link.CString()
	link.Align(4)
	if crc := link.U32(); link.Err() == nil {
		s.DebugLink, s.DebugLinkCRC = name, crc
	}
	return s
}

// Runnable reports whether the file holds its code, which a debug-only file does not.
func (f *File) Runnable() bool {
	for i := range f.Sections {
		if s := &f.Sections[i]; s.IsCode() && s.HasData() {
			return true
		}
	}
	for _, s := range f.Segments {
		if len(f.Sections) <= 1 && s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 && s.FileSize > 0 {
			return true
		}
	}
	return false
}

// IsKernel reports whether the file is a vmlinux, by sections that Linux's linker script makes on every machine.
func (f *File) IsKernel() bool {
	return f.Type != elf.ET_REL && f.Section(".init.text") != nil &&
		(f.Section("__param") != nil || f.Section("__ksymtab") != nil || f.Section("__ex_table") != nil)
}

// IsKernelModule reports whether the file is a .ko, or the debug file of one.
func (f *File) IsKernelModule() bool {
	return f.Type == elf.ET_REL && (f.Section(thisModule) != nil || f.Section(".modinfo") != nil)
}

// ModuleRelease returns the kernel release in a .ko's vermagic, or "".
func (f *File) ModuleRelease() string {
	release, _, _ := strings.Cut(f.modinfo("vermagic="), " ")
	return release
}

func (f *File) modinfo(key string) string {
	for entry := range bytes.SplitSeq(f.head(f.Section(".modinfo")), []byte{0}) {
		if value, ok := bytes.CutPrefix(entry, []byte(key)); ok {
			return string(value)
		}
	}
	return ""
}

func (f *File) moduleName() string {
	if name := f.modinfo("name="); name != "" {
		return name
	}
	// Before Linux 4.12 the name is only in struct module, after its state and list head.
	if name := cursor.StringAt(f.head(f.Section(thisModule)), uint64(3*f.WordSize())); name != "" {
		return name
	}
	// A debug-only file has neither, but its symbols name the source file that modpost wrote.
	for name := range bytes.SplitSeq(f.head(f.Section(".strtab")), []byte{0}) {
		if stem, ok := bytes.CutSuffix(name, []byte(".mod.c")); ok && len(stem) > 0 {
			return strings.ReplaceAll(string(stem), "-", "_")
		}
	}
	return "unnamed"
}

func (f *File) soname() string {
	dynamic := f.SectionOfType(elf.SHT_DYNAMIC)
	if dynamic == nil {
		return ""
	}
	offset, ok := f.dynamicTags(f.head(dynamic))[elf.DT_SONAME]
	names := f.Linked(dynamic)
	if !ok || !names.HasData() || offset >= names.Size {
		return ""
	}
	return cursor.StringAt(f.head(&Section{Type: names.Type, Offset: names.Offset + offset, Size: min(names.Size-offset, maxName)}), 0)
}

func (f *File) dynamicTags(data []byte) map[elf.DynTag]uint64 {
	tags := map[elf.DynTag]uint64{}
	for c := cursor.New(".dynamic", data, f.Order); c.Len() > 0; {
		tag, value := elf.DynTag(c.Uint(f.WordSize())), c.Uint(f.WordSize())
		if tag == elf.DT_NULL {
			break
		}
		tags[tag] = value
	}
	return tags
}

// head returns the start of a section, or nothing if it cannot be read. Open has noted such damage already.
func (f *File) head(s *Section) []byte {
	if !s.HasData() {
		return nil
	}
	data, _ := source.Read(f.src, s.Offset, min(s.Size, smallRead))
	return data
}

// TextHash returns the SHA-1 of .text in hex, which Parca writes in place of a missing build-id.
func (f *File) TextHash() (string, error) {
	if f.Bundled != nil {
		return f.Bundled.TextHash, nil
	}
	text := f.Section(".text")
	if !text.HasData() {
		return "", errors.New("it has no .text")
	}
	stream, hash := source.Stream(f.src, int64(text.Offset), int64(text.Size)), sha1.New()
	defer stream.Close()
	_, err := io.Copy(hash, stream)
	return hex.EncodeToString(hash.Sum(nil)), err
}
