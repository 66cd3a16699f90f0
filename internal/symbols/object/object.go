// Package object joins the files of one build (the program, its debug file, their companions) and names its addresses.
//
// Addresses are virtual ones, as linked. Those of a kernel module are offsets from where its code was loaded.
package object

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/pcln"
	"github.com/symdrop/symdrop/internal/unwind/cfi"
)

// A Finder supplies the files that debug information refers to.
type Finder interface {
	// ByBuildID returns a dwz or other supplementary file, or nil. The id is in hex.
	ByBuildID(ctx context.Context, id string) *elffile.File
	// SplitDWARF yields the .dwo and .dwp files at hand, likeliest first. The Object checks which one fits.
	SplitDWARF(ctx context.Context, dwoName string) iter.Seq[*elffile.File]
}

// An Object is all the files of one build. It reads them only as needed, and is safe for concurrent use.
type Object struct {
	images   []*image // the runnable one first
	main     *image
	runnable bool // the main file is the program, or was bundled from it
	hasCode  bool
	finder   Finder
	scratch  source.Scratch

	code, stubSections spans
	loaded             source.Source // the main file, for small reads

	symbols   func() *symbolIndex
	stubs     func() []Symbol
	goTable   func() *pcln.Table
	inference func() []elffile.Segment
	frames    func() *cfi.Table

	debug   *debugInfo // nil without DWARF
	bundled *bundled   // nil unless a file is from a symbol bundle
	notes   notes
}

// New returns an Object for one or more files of the same build. The finder may be nil.
func New(files []*elffile.File, finder Finder, scratch source.Scratch) *Object {
	o := &Object{finder: finder, scratch: scratch}
	for _, f := range files {
		o.images = append(o.images, newImage(f))
	}
	slices.SortStableFunc(o.images, func(a, b *image) int { return b.completeness() - a.completeness() })
	o.main = o.images[0]
	o.runnable, o.hasCode = o.main.completeness() > 0, o.main.Runnable()
	o.loaded = source.Cached(o.main.Source(), 64<<10, 16)
	o.findCode()
	o.debug, o.bundled = newDebugInfo(o), newBundled(o)
	o.symbols = sync.OnceValue(o.loadSymbols)
	o.stubs = sync.OnceValue(o.loadStubs)
	o.goTable = sync.OnceValue(o.loadGoTable)
	o.inference = sync.OnceValue(o.inferSegments)
	o.frames = sync.OnceValue(o.loadEHFrame)
	return o
}

func (o *Object) findCode() {
	for _, m := range o.images {
		for i := range m.Sections {
			if s := &m.Sections[i]; s.IsCode() {
				at := span{m.address(s), m.address(s) + s.Size}
				o.code = append(o.code, at)
				if isStubSection(s) && m.Type != elf.ET_REL {
					o.stubSections = append(o.stubSections, at)
				}
			}
		}
	}
	if len(o.code) == 0 {
		for _, s := range o.main.Segments {
			if s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 {
				o.code = append(o.code, span{s.Address, s.Address + s.MemorySize})
			}
		}
	}
	o.code, o.stubSections = o.code.merged(), o.stubSections.merged()
}

func (o *Object) loadGoTable() *pcln.Table {
	var table *pcln.Table
	var err error
	if o.hasCode && pcln.IsGo(o.main.File) {
		table, err = pcln.Open(o.main.File)
	} else if data, text, ok := o.Section(goSection); ok {
		table, err = pcln.Reopen(data, text, o.main.File)
	}
	if err != nil {
		o.notes.add(finding.DamagedGoTables, err.Error())
	}
	return table
}

// Files returns files of which New makes an equal Object.
func (o *Object) Files() (files []*elffile.File) {
	for _, m := range o.images {
		files = append(files, m.File)
	}
	return files
}

// Go returns the Go runtime's tables, or nil if this is not a Go program.
func (o *Object) Go() *pcln.Table { return o.goTable() }

// Machine returns the architecture.
func (o *Object) Machine() elf.Machine { return o.main.Machine }

// Order returns the byte order.
func (o *Object) Order() cursor.Order { return o.main.Order }

// WordSize returns the size of an address in bytes.
func (o *Object) WordSize() int { return o.main.WordSize() }

// Entry returns the address at which the program starts.
func (o *Object) Entry() uint64 { return o.main.Entry }

// Segments returns the program headers. Their offsets are right only if the Object is Runnable.
func (o *Object) Segments() []elffile.Segment { return o.main.Segments }

// Runnable reports whether one of the files is the program itself, or was bundled from it.
func (o *Object) Runnable() bool { return o.runnable }

// DescribesCode is false for a file that has no executable sections, such as one of dwz.
func (o *Object) DescribesCode() bool { return len(o.code) > 0 }

// InCode reports whether an address is in an executable section.
func (o *Object) InCode(virtual uint64) bool { return o.code.contain(virtual) }

// InPLT reports whether an address is among the stubs that lead to other libraries.
func (o *Object) InPLT(virtual uint64) bool { return o.stubSections.contain(virtual) }

// Section returns a section's contents from whichever file has them: inflated, and relocated for a kernel module.
// Each call reads them anew.
func (o *Object) Section(name string) (data []byte, virtual uint64, ok bool) {
	for _, m := range o.images {
		if m.Bundled != nil {
			if data, virtual, err := o.bundledSection(m, name); len(data) > 0 && err == nil {
				return data, virtual, true
			}
		} else if s := cmp.Or(m.Section(name), m.UnlistedSection(name)); s.HasData() {
			data, err := m.data(s)
			if err == nil {
				return data, m.address(s), true
			}
			o.notes.add(finding.DamagedPart, err.Error())
		}
	}
	return nil, 0, false
}

// ReadAt returns n bytes as the file stores them, or nil if it does not have them all.
func (o *Object) ReadAt(virtual uint64, n int) []byte {
	offset, stored := o.main.locate(virtual)
	if !o.hasCode || n < 0 || stored < uint64(n) || offset > uint64(o.loaded.Size()) {
		return nil
	}
	data, _ := source.Read(o.loaded, offset, uint64(n)) // unreadable bytes are absent ones
	return data
}

// KernelRelease returns what uname -r prints for a vmlinux or a kernel module, or "".
func (o *Object) KernelRelease() string {
	if o.main.Type == elf.ET_REL {
		return o.main.ModuleRelease()
	}
	if !o.main.IsKernel() {
		return ""
	}
	if o.bundled != nil && !o.hasCode {
		return o.bundled.Bundled.Release
	}
	var release string
	for _, banner := range o.Symbols("linux_banner") {
		const prefix = "Linux version "
		if text, ok := bytes.CutPrefix(o.ReadAt(banner.Address, len(prefix)+65), []byte(prefix)); ok {
			release, _, _ = strings.Cut(cursor.StringAt(text, 0), " ")
		}
	}
	return release
}
