package archive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/symbols/elffile"
	"github.com/symdrop/symdrop/internal/symbols/kallsyms/kallsymstest"
)

// pack compresses a kernel as its build does, which but for gzip adds the size.
func pack(m method, kernel []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch m {
	case gzipMethod:
		w = gzip.NewWriter(&out)
	case zstdMethod:
		w, _ = zstd.NewWriter(&out)
	default:
		block := make([]byte, lz4.CompressBlockBound(len(kernel)))
		n, _ := lz4.CompressBlock(kernel, block, nil)
		return slices.Concat([]byte("\x02\x21\x4c\x18"), words(n), block[:n], words(len(kernel)))
	}
	written(w.Write(kernel))
	must(w.Close())
	if m == gzipMethod {
		return out.Bytes()
	}
	return append(out.Bytes(), words(len(kernel))...)
}

func words(values ...int) (data []byte) {
	for _, value := range values {
		data = binary.LittleEndian.AppendUint32(data, uint32(value))
	}
	return data
}

func withHeader(fields map[int]string, payload []byte) []byte {
	header := make([]byte, 0x800)
	for at, field := range fields {
		copy(header[at:], field)
	}
	return slices.Concat(header, payload, []byte("the decompressor, and a signature"))
}

func bzImage(payload []byte) []byte {
	return withHeader(map[int]string{0: "MZ", 0x1f1: "\x02", 0x1fe: "\x55\xaa", 0x202: "HdrS", 0x248: string(words(0x200, len(payload)))}, payload)
}

func zboot(payload []byte) []byte {
	return withHeader(map[int]string{0: "MZ", 4: "zimg", 8: string(words(0x800, len(payload)))}, payload)
}

func unified(payload []byte) []byte {
	return withHeader(map[int]string{
		0: "MZ\x90\x00", 0x3c: "\x80", 0x80: "PE\x00\x00\x64\x86\x02", 0x94: "\x10", 0xa8: ".text",
		0xd0: ".linux", 0xd8: string(words(len(payload), 0, len(payload)+8, 0x800)),
	}, payload)
}

func bootImages() map[string][]byte {
	x86, arm := kallsymstest.AMD64(kallsymstest.Layouts["6.4"]).Bytes(), kallsymstest.ARM64(kallsymstest.Layouts["6.15"])
	images := map[string][]byte{"Image": arm, "unified": unified(bzImage(pack(zstdMethod, x86)))}
	for _, m := range []method{gzipMethod, zstdMethod, lz4Method} {
		images["bzImage, "+string(m)], images["zboot, "+string(m)] = bzImage(pack(m, x86)), zboot(pack(m, arm))
	}
	withoutSize := pack(lz4Method, arm)
	images["zboot, LZ4 without the size"] = zboot(withoutSize[:len(withoutSize)-4])
	return images
}

func TestBootImages(t *testing.T) {
	for name, image := range bootImages() {
		data, err := unpack(t.Context(), image)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		file, err := elffile.Open(bytes.NewReader(data))
		if err != nil || file.BuildID != kallsymstest.BuildID || !file.Summary().Symtab || !file.IsKernel() {
			t.Errorf("%s: got %+v, %v", name, file, err)
		}
	}
}

func TestBootImagesThatCannotBeUsed(t *testing.T) {
	whole := bootImages()["bzImage, gzip"]
	if _, err := unpack(t.Context(), whole[:len(whole)/2]); !errors.Is(err, source.ErrCut) {
		t.Errorf("cut: got %v", err)
	}
	whole[len(whole)/2] ^= 1
	if _, err := unpack(t.Context(), whole); !errors.Is(err, ErrDamaged) {
		t.Errorf("damaged: got %v", err)
	}
	for want, image := range map[string][]byte{
		"not packed with gzip": bzImage([]byte("\x89LZO\x00 and the rest")),
		"only the boot images": zboot(pack(gzipMethod, []byte("a kernel for RISC-V"))),
		"no kallsyms":          kallsymstest.ARM64(kallsymstest.Layouts["6.15"])[:0x11000],
		"holds itself":         zboot(zboot(zboot(zboot(nil)))),
	} {
		if _, err := unpack(t.Context(), image); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzBootImage(f *testing.F) {
	for _, image := range bootImages() {
		f.Add(image)
	}
	f.Fuzz(func(t *testing.T, image []byte) {
		if isBootImage(image) {
			_, _ = unpackKernel(t.Context(), bytes.NewReader(image))
		}
	})
}
