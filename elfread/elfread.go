// Package elfread names the addresses of one ELF program, library, vmlinux or kernel module.
//
// It reads symbol tables, PLT stubs, MiniDebugInfo, Go's runtime tables and DWARF 2 to 5, each only as far as a
// lookup needs. Addresses are the file's own virtual ones, as nm and objdump print them. Those of a kernel module
// are offsets from where its code was loaded.
package elfread

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/symbols/demangle"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// A Source is the bytes of a file, such as a [bytes.Reader], or an [io.SectionReader] around an open file.
// It must allow concurrent reads, and stay readable for as long as the File is used.
type Source interface {
	io.ReaderAt
	Size() int64
}

// A File is an ELF file with its debug information. It is safe for concurrent use.
// It writes nothing to disk: compressed sections that a lookup needs stay in memory, inflated, as long as it does.
type File struct {
	headers *elffile.File
	object  *object.Object
}

// A Segment is a part of the file that is loaded into memory.
type Segment struct {
	Address, MemorySize uint64
	Offset, FileSize    uint64
	Executable          bool
}

// A Symbol is a function in a symbol table.
type Symbol struct {
	Name          string // as the file spells it
	Address, Size uint64
}

// A Frame is a position in a function.
type Frame struct {
	Symbol   string // as the file spells it: the linkage name where there is one
	Function string // the readable name
	File     string // empty if it is not known
	Line     int    // in a caller, that of the call; 0 if it is not known
	Inlined  bool   // this call was inlined into the next frame
}

// Open reads a file's headers. The companions, in any order, are its separate debug file and any dwz, .dwo and
// .dwp files. A debug file of another build is an error. Without build-ids, it must have the checksum that the file's
// .gnu_debuglink gives.
func Open(src Source, companions ...Source) (*File, error) {
	main, err := elffile.Open(src)
	if err != nil {
		return nil, fmt.Errorf("elfread: %w", err)
	}
	build, others := []*elffile.File{main}, finder{}
	for i, companion := range companions {
		f, err := elffile.Open(companion)
		switch {
		case err != nil:
			return nil, fmt.Errorf("elfread: companion %d: %w", i+1, err)
		case len(f.Segments) == 0 && !f.IsKernelModule():
			others = append(others, f)
		case f.BuildID != main.BuildID:
			return nil, fmt.Errorf("elfread: companion %d has build-id %q, but the file has %q", i+1, f.BuildID, main.BuildID)
		default:
			if err := checkDebugLink(main, companion); err != nil {
				return nil, fmt.Errorf("elfread: companion %d: %w", i+1, err)
			}
			build = append(build, f)
		}
	}
	joined := object.New(build, others, source.Heap{})
	joined.KeepUnits()
	return &File{main, joined}, nil
}

// checkDebugLink ties a debug file to a program that has no build-id.
func checkDebugLink(program *elffile.File, debug Source) error {
	if program.BuildID != "" {
		return nil
	}
	link, sum := program.Summary(), crc32.NewIEEE()
	if link.DebugLink == "" {
		return errors.New("neither a build-id nor a .gnu_debuglink ties it to the file")
	}
	if _, err := io.Copy(sum, io.NewSectionReader(debug, 0, debug.Size())); err != nil {
		return err
	}
	if sum.Sum32() != link.DebugLinkCRC {
		return errors.New("it does not have the checksum in the file's .gnu_debuglink")
	}
	return nil
}

// A finder is the companions that hold only debug information for others to refer to.
type finder []*elffile.File

func (files finder) ByBuildID(_ context.Context, id string) *elffile.File {
	if i := slices.IndexFunc(files, func(f *elffile.File) bool { return f.BuildID == id }); i >= 0 {
		return files[i]
	}
	return nil
}

func (files finder) SplitDWARF(context.Context, string) iter.Seq[*elffile.File] {
	return slices.Values(files)
}

// BuildID returns the GNU build-id in lower-case hex, or "" if there is none.
func (f *File) BuildID() string { return f.headers.BuildID }

// Segments yields the loaded segments.
func (f *File) Segments() iter.Seq[Segment] {
	return func(yield func(Segment) bool) {
		for _, s := range f.headers.Segments {
			if s.Type == elf.PT_LOAD && !yield(Segment{s.Address, s.MemorySize, s.Offset, s.FileSize, s.Flags&elf.PF_X != 0}) {
				return
			}
		}
	}
}

// Symbols yields the functions of the symbol tables by address. Of several names for one function it gives the
// best known.
func (f *File) Symbols() iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for s := range f.object.Functions() {
			if !yield(Symbol(s)) {
				return
			}
		}
	}
}

// Address returns the virtual address of a file offset. For an address in a running process, that offset is
// the address, minus the start of its mapping in /proc/PID/maps, plus the mapping's offset.
// It fails for a kernel module, which is not mapped from its file.
func (f *File) Address(offset uint64) (address uint64, ok bool) {
	if f.headers.Type == elf.ET_REL {
		return 0, false
	}
	return f.object.Address(model.Mapping{}, offset)
}

// Lookup returns the frames at each address, innermost first, or none where the files have no name.
// Look a return address up one byte back. A call with few addresses keeps the debug information that it decodes, up to
// about 64 MiB, for the calls that follow. One call with many addresses is still faster, and keeps nothing.
//
// It fails only if the context is cancelled. Damaged or missing debug information costs detail: see [File.Warnings].
func (f *File) Lookup(ctx context.Context, addresses ...uint64) ([][]Frame, error) {
	sorted := slices.Compact(slices.Sorted(slices.Values(addresses)))
	calls, err := f.object.Lookup(ctx, sorted)
	if err != nil {
		return nil, err
	}
	frames, readable := make([][]Frame, len(addresses)), map[string]string{}
	for i, address := range addresses {
		at, _ := slices.BinarySearch(sorted, address)
		for depth, call := range calls[at] {
			if call.Name == "" {
				if readable[call.Symbol] == "" {
					readable[call.Symbol] = demangle.Name(call.Symbol)
				}
				call.Name = readable[call.Symbol]
			}
			frames[i] = append(frames[i], Frame{call.Symbol, call.Name, call.File, call.Line, depth+1 < len(calls[at])})
		}
	}
	return frames, nil
}

// Warnings returns sentences about the damage and the missing companions that lookups have met so far.
func (f *File) Warnings() []string {
	status := f.object.Status()
	for _, c := range status.Missing {
		status.Notes.Add(finding.Finding{Kind: finding.CompanionMissing, Got: string(c.Kind), File: c.Name})
	}
	return status.Notes.Strings()
}
