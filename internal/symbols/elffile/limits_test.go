package elffile_test

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"encoding/binary"
	"testing"

	"github.com/symdrop/symdrop/internal/symbols/elffile/elftest"
)

func TestSectionsInflateInProportionToTheFile(t *testing.T) {
	const size = 17 << 20
	header, _ := binary.Append(nil, binary.LittleEndian, elf.Chdr64{Type: uint32(elf.COMPRESS_ZLIB), Size: size})
	packed := bytes.NewBuffer(header)
	w := zlib.NewWriter(packed)
	_, _ = w.Write(make([]byte, size))
	w.Close()
	for code, fits := range map[uint64]bool{16: false, size / 64: true} {
		f := elftest.File{Sections: []elftest.Section{
			elftest.Text(0x1000, code), {Name: ".debug_info", Flags: elf.SHF_COMPRESSED, Data: packed.Bytes()},
		}}.Open(t)
		if _, err := f.Data(f.Section(".debug_info")); (err == nil) != fits {
			t.Errorf("beside %d bytes of code: got %v", code, err)
		}
	}
}
