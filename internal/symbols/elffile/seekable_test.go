package elffile

import (
	"bytes"
	"debug/elf"
	"fmt"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
)

func withSection(stored []byte) (*File, *Section) {
	return &File{Is64: true, src: bytes.NewReader(stored)}, &Section{Type: elf.SHT_PROGBITS, Flags: elf.SHF_COMPRESSED, Size: uint64(len(stored))}
}

func TestOnlyThePiecesThatAreReadNeedBeWhole(t *testing.T) {
	var content []byte
	for len(content) < 3*pieceSize+100 {
		content = fmt.Appendf(content, "%d\n", len(content))
	}
	stored := (&File{Is64: true}).Compress(content)
	f, s := withSection(stored)
	if whole, err := f.Data(s); err != nil || !bytes.Equal(whole, content) {
		t.Fatalf("as an ordinary section it has %d bytes, %v", len(whole), err)
	}
	stored[200]++
	src, err := f.Seekable(s)
	if err != nil || src.Size() != int64(len(content)) {
		t.Fatalf("got %v", err)
	}
	const from = 2*pieceSize - 10
	if got, err := source.Read(src, from, uint64(len(content)-from)); err != nil || !bytes.Equal(got, content[from:]) {
		t.Errorf("the later pieces gave %d bytes, %v", len(got), err)
	}
	if _, err := source.Read(src, 5, 10); err == nil {
		t.Error("a damaged piece was read")
	}
}

func FuzzSeekable(f *testing.F) {
	f.Add((&File{Is64: true}).Compress([]byte("some contents")))
	f.Fuzz(func(t *testing.T, stored []byte) {
		file, s := withSection(stored)
		if src, err := file.Seekable(s); err == nil {
			if n, err := src.ReadAt(make([]byte, 1), src.Size()); n != 0 || err == nil {
				t.Error("it goes on past its size")
			}
			_, _ = source.Read(src, 0, uint64(min(src.Size(), 2*pieceSize))) // any error will do, but no panic
		}
	})
}
