package elffile

import (
	"debug/elf"
	"encoding/hex"
	"fmt"

	"github.com/symdrop/symdrop/internal/base/cursor"
)

// BundleVersion is that of the symbol bundles that are written. docs/symbol-bundles.md describes it.
const BundleVersion = 1

// The symbol tables in a file of a bundle.
const (
	BundledSymbols        = ".symdrop.symtab"
	BundledDynamicSymbols = ".symdrop.dynsym"
)

const (
	bundleNoteName = "symdrop"
	noteBundled    = 1
)

// Bundled is what a file of a symbol bundle says of the files that it was made from.
type Bundled struct {
	Program  bool // one of them was the program itself
	Lines    bool
	Release  string // of a vmlinux
	TextHash string // of a program without a build-id
}

func (f *File) readBundled(desc []byte) error {
	c := cursor.New("symdrop's note", desc, f.Order)
	if version := c.U8(); version != BundleVersion && c.Err() == nil {
		return fmt.Errorf("it is from a symbol bundle of version %d, and this symdrop reads version %d: use a later symdrop", version, BundleVersion)
	}
	f.Bundled = &Bundled{Program: c.U8() != 0, Lines: c.U8() != 0, Release: c.CString(), TextHash: c.CString()}
	// Other tools refuse a file whose symbol tables are compressed, so these are stored as plain data.
	for name, kind := range map[string]elf.SectionType{BundledSymbols: elf.SHT_SYMTAB, BundledDynamicSymbols: elf.SHT_DYNSYM} {
		if s := f.Section(name); s != nil {
			s.Type = kind
		}
	}
	return c.Err()
}

// BundleNotes returns the notes of the bundled form of a file: its build-ids, and what it was made from.
func (f *File) BundleNotes(b Bundled) (notes []byte) {
	if id, _ := hex.DecodeString(f.BuildID); len(id) > 0 { // it was encoded from bytes
		notes = f.AppendNote(notes, Note{"GNU", noteGNUBuildID, id})
	}
	if f.goBuildID != "" {
		notes = f.AppendNote(notes, Note{"Go", noteGoBuildID, []byte(f.goBuildID)})
	}
	flag := map[bool]byte{true: 1}
	return f.AppendNote(notes, Note{bundleNoteName, noteBundled, append([]byte{BundleVersion, flag[b.Program], flag[b.Lines]}, b.Release+"\x00"+b.TextHash+"\x00"...)})
}
