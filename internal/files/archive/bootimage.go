package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/symbols/kernelimage"
)

// A kernel's boot image unpacks to a vmlinux without DWARF, whose symbol table is made from the kernel's kallsyms.

// maxKernel bounds an unpacked kernel, which is held in memory. Those of distributions take up to some 70 MiB.
const maxKernel = 256 << 20

const bootHeaderSize = 4096

var errKernelSize = fmt.Errorf("the kernel in it takes more than %d MiB, which is the limit", maxKernel>>20)

func isBootImage(head []byte) bool {
	_, wrapped := bootPayload(head)
	return wrapped || kernelimage.IsARM64(head)
}

// bootPayload finds the next layer of a boot image.
func bootPayload(head []byte) (Range, bool) {
	c := cursor.New("boot header", head, cursor.Little)
	text := func(offset, size uint64) string { c.MoveTo(offset); return string(c.Bytes(size)) }
	number := func(offset uint64) int64 { c.MoveTo(offset); return int64(c.U32()) }
	isPE := bytes.HasPrefix(head, []byte("MZ"))
	switch {
	case isPE && text(4, 4) == "zimg": // EFI zboot
		return Range{Offset: number(8), Size: number(12)}, c.Err() == nil
	case text(0x1fe, 2) == "\x55\xaa" && text(0x202, 4) == "HdrS": // x86's bzImage, whose setup code takes some sectors
		return Range{Offset: (number(0x1f1)&0xff+1)*512 + number(0x248), Size: number(0x24c)}, c.Err() == nil
	case !isPE:
		return Range{}, false
	}
	// A unified kernel image is an EFI program with the boot image as a section.
	const sectionSize = 40
	pe := uint64(number(0x3c))
	sections, count := pe+24+uint64(number(pe+20)&0xffff), uint64(number(pe+6)&0xffff)
	for at := sections; at < sections+count*sectionSize && c.Err() == nil; at += sectionSize {
		if text(at, 8) == ".linux\x00\x00" {
			return Range{Offset: number(at + 20), Size: min(number(at+8), number(at+16))}, c.Err() == nil
		}
	}
	return Range{}, false
}

// unpackKernel takes off a boot image's layers, and returns the kernel as an ELF file.
func unpackKernel(ctx context.Context, src source.Source) (io.Reader, error) {
	const maxLayers = 3
	for range maxLayers {
		head, err := source.Read(src, 0, uint64(min(src.Size(), bootHeaderSize)))
		if err != nil {
			return nil, err
		}
		payload, wrapped := bootPayload(head)
		if !wrapped {
			data, err := readKernel(ctx, src, head)
			if err != nil {
				return nil, err
			}
			file, err := kernelimage.ToELF(ctx, data)
			if err != nil && ctx.Err() == nil {
				err = fmt.Errorf("it is a kernel's boot image, but %w; drop the kernel's vmlinux, its debug package or /proc/kallsyms", err)
			}
			return file, err
		}
		if payload.End() > src.Size() {
			return nil, source.ErrCut
		}
		src = source.Slice(src, payload.Offset, payload.Size)
	}
	return nil, damagedf("it is a boot image that holds itself")
}

// kernelPackings are the compressed formats of a kernel, by their first bytes.
var kernelPackings = []struct {
	magic  string
	method method
}{
	{"\x1f\x8b", gzipMethod}, {xzMagic, xzMethod}, {"\x28\xb5\x2f\xfd", zstdMethod}, {"\x02\x21\x4c\x18", lz4Method}, {"BZh", bzip2Method},
}

// readKernel returns the innermost layer, unpacked.
func readKernel(ctx context.Context, src source.Source, head []byte) ([]byte, error) {
	if kernelimage.IsARM64(head) {
		if src.Size() > maxKernel {
			return nil, errKernelSize
		}
		return source.Read(src, 0, uint64(src.Size()))
	}
	for _, packing := range kernelPackings {
		if bytes.HasPrefix(head, []byte(packing.magic)) && src.Size() > 8 {
			return decodeKernel(ctx, src, packing.method)
		}
	}
	return nil, errors.New("it is a boot image whose kernel is not packed with gzip, xz, zstd, LZ4 or bzip2; drop the kernel's vmlinux or /proc/kallsyms")
}

func decodeKernel(ctx context.Context, src source.Source, m method) ([]byte, error) {
	// A bzImage has the unpacked size last, as gzip itself has. LZ4's old format has no end mark, and would take that for a block.
	last, err := source.Read(src, uint64(src.Size()-4), 4)
	if err != nil {
		return nil, err
	}
	size := int64(cursor.Little.Uint32(last))
	if m == lz4Method && endsWithSize(src) {
		src = source.Slice(src, 0, src.Size()-4)
	}
	r := (&Codec{method: m}).Open(ctx, src, nil)
	defer r.Close()
	if size > min(maxKernel, 16*src.Size()) {
		size = 0
	}
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(r, maxKernel+1)); err != nil {
		return nil, err
	}
	if data.Len() > maxKernel {
		return nil, errKernelSize
	}
	return data.Bytes(), nil
}

// endsWithSize reports whether four bytes follow the last block of LZ4's old format, in which each block starts with its size.
func endsWithSize(src source.Source) bool {
	at := int64(4)
	for blocks := 0; at+4 < src.Size() && blocks < maxKernel>>20; blocks++ {
		size, err := source.Read(src, uint64(at), 4)
		if err != nil {
			return false
		}
		at += 4 + int64(cursor.Little.Uint32(size))
	}
	return at+4 == src.Size()
}
