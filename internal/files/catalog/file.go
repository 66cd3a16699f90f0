package catalog

import (
	"context"
	"errors"
	"iter"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/unpack"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
)

// ErrEmpty is the Problem of a file that has no bytes.
var ErrEmpty = errors.New("the file is empty")

// A File is a dropped file or a member of an archive. It never changes: if a later drop changes what is known of it,
// as an image's manifest does for the layers, Files returns a new one in its place.
type File struct {
	// Name is unique. A member's is like "ticket.zip/a/b.so", and a compressed file keeps its suffix.
	// A second file of one name is "perf.data (2)", or "folder (2)/perf.data" if it came in a folder.
	Name string
	// Base is the name to match by: the last element, without ".gz" or " (2)". For the "elf" and "debug" of perf's
	// build-id cache it is the program's name. It is empty if the file is Replaced.
	Base string
	// Links are the other names that links in the same archive give it, in the form of Name.
	Links []string
	// Size is the length of what Open returns.
	Size int64
	// HeadSum is a checksum of the first bytes of a Recording.
	HeadSum uint32

	Format  *Format          // nil if it is an archive, unrecognised or unusable
	ELF     *elffile.Summary // set if Format is of the kind ELF
	Archive string           // if it is an archive, its kind: "zip", "Debian package"

	Text bool // it is plain text whose start is of no known format

	Parent   *File
	Packaged bool // it is inside a package, a container image or a store, and so is never taken for a recording
	Replaced bool // an upper layer of its image deletes or replaces it, so only its build-id can call for it
	// Unfinished is set for a package whose listing stops where nothing more was wanted of it. See Resume.
	Unfinished bool

	// Stored is set for a member that lies uncompressed in a zip, at Offset. Android maps libraries that way.
	Stored bool
	Offset int64

	// Problem says what is wrong. A cut recording still has its Format, and an archive its whole members.
	Problem error

	drop    *drop
	content unpack.Extent
	serial  int    // its place among the drop's files, which is that of its bytes
	path    string // in Parent, or Name if it has none
	prefix  int    // the length of what precedes a path in Name and Links
	members []*File
	aliases []string   // the paths of an archive's links
	images  [][]string // of a manifest: for each image, its layers' paths, the lowest first
}

// An ID stands for one file's bytes for as long as the catalog has them, and is never used again.
type ID uint64

// ID returns the file's id. A File that takes another's place keeps it.
func (f *File) ID() ID { return ID(f.drop.id)<<32 | ID(f.serial) }

// IDs returns the ids of files.
func IDs(files []*File) []ID {
	ids := make([]ID, len(files))
	for i, f := range files {
		ids[i] = f.ID()
	}
	return ids
}

// Is reports whether the file has a format of a kind.
func (f *File) Is(kind Kind) bool { return f.Format != nil && f.Format.Kind == kind }

// Ticket returns that of the input that the file is, or came out of.
func (f *File) Ticket() int { return int(f.drop.ticket.Load()) }

// OwnName is Name without the numbers that tell namesakes apart, which depend on the order of arrival.
func (f *File) OwnName() string {
	if f.Parent == nil {
		return f.drop.given
	}
	return f.Parent.OwnName() + "/" + f.path
}

// Input returns the Data of the input that the file is, or came out of.
func (f *File) Input() source.Source { return f.drop.data }

// Open returns the file's content, unpacked; for an archive, the archive as it is.
// The source stays readable until the dropped file is removed.
func (f *File) Open(ctx context.Context) (source.Source, error) { return f.content.Open(ctx) }

// all yields the file and everything inside it.
func (f *File) all() iter.Seq[*File] {
	return func(yield func(*File) bool) { f.visit(yield) }
}

func (f *File) visit(yield func(*File) bool) bool {
	if !yield(f) {
		return false
	}
	for _, member := range f.members {
		if !member.visit(yield) {
			return false
		}
	}
	return true
}
