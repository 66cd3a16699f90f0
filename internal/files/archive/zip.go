package archive

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
)

// The zip packages of the standard library and of klauspost give up on a zip that has lost its end, hide where a
// member's header lies, and hold some 300 bytes for each entry before a count can be refused. Hence this reader.

const (
	zipLocalMagic      = "PK\x03\x04"
	zipCentralMagic    = "PK\x01\x02"
	zipDescriptorMagic = "PK\x07\x08"
	zipLocalSize       = 30
	zipCentralSize     = 46

	zipEncrypted     = 1 << 0
	zipHasDescriptor = 1 << 3

	zipStore   = 0
	zipDeflate = 8

	// maxZipDirectory is room for a million entries with names of ordinary length.
	maxZipDirectory = 128 << 20
)

var zipMethods = map[uint16]method{zipDeflate: deflateMethod, 12: bzip2Method, 93: zstdMethod, 95: xzMethod}

var (
	errEncrypted   = errors.New("the zip is encrypted: unpack it with its password and add what it holds")
	errNoDirectory = errors.New("no central directory")
)

type zipEntry struct {
	name          string
	flags, method uint16
	crc           uint32
	symlink       bool
	// These three are not negative.
	packed, size, header int64
}

func walkZip(ctx context.Context, src source.Source, visit func(Member) error) error {
	entries, err := readZipDirectory(ctx, src)
	if errors.Is(err, errNoDirectory) {
		return walkCutZip(ctx, src, visit)
	}
	if err != nil {
		return err
	}
	slices.SortStableFunc(entries, func(a, b zipEntry) int { return cmp.Compare(a.header, b.header) })
	var end int64
	var problem error
	for _, entry := range entries {
		if err := task.Check(ctx); err != nil {
			return err
		}
		if entry.header < end {
			return damagedf("its members overlap")
		}
		if entry.flags&zipEncrypted != 0 {
			problem = errEncrypted
			continue
		}
		_, data, _, err := readZipLocal(src, entry.header)
		if err != nil {
			err = visit(Member{Path: cleanPath(entry.name), Problem: err})
		} else {
			end = data + entry.packed
			err = entry.visit(ctx, src, data, visit)
		}
		if err != nil {
			return err
		}
	}
	return problem
}

func (e zipEntry) visit(ctx context.Context, src source.Source, data int64, visit func(Member) error) error {
	// PowerShell's Compress-Archive has written backslashes.
	name := strings.ReplaceAll(e.name, `\`, "/")
	if strings.HasSuffix(name, "/") {
		return nil
	}
	member := Member{Path: cleanPath(name), Range: Range{Offset: data, Size: e.packed}}
	switch m, known := zipMethods[e.method]; {
	case e.size == 0:
		member.Size = 0
	case known:
		member.Codec = &Codec{Size: e.size, method: m, hasCRC: true, crc: e.crc}
	case e.method != zipStore:
		member.Problem = fmt.Errorf("zip's compression method %d is not read: unpack the zip with `7z x` and add what it holds", e.method)
	}
	if !e.symlink || member.Problem != nil {
		return visit(member)
	}
	content := source.Slice(src, data, e.packed)
	var r io.Reader = io.NewSectionReader(content, 0, content.Size())
	if member.Codec != nil {
		decoder := member.Codec.Open(ctx, content, nil)
		defer decoder.Close()
		r = decoder
	}
	target, err := io.ReadAll(io.LimitReader(r, maxPath))
	if err != nil {
		return visit(Member{Path: member.Path, Problem: err})
	}
	return visit(symlink(name, string(target)))
}

// findZipDirectory reads the record that ends a zip, and its 64-bit form if there is one.
func findZipDirectory(src source.Source) (Range, error) {
	const endSize, locatorSize, end64Size = 22, 20, 56
	start := max(0, src.Size()-(locatorSize+endSize+math.MaxUint16))
	tail := make([]byte, src.Size()-start)
	if err := source.Fill(src, tail, start); errors.Is(err, source.ErrCut) {
		return Range{}, errNoDirectory
	} else if err != nil {
		return Range{}, err
	}
	for at := len(tail) - endSize; at >= 0; at-- {
		if string(tail[at:at+4]) != "PK\x05\x06" {
			continue
		}
		end := uint64(start) + uint64(at)
		size, offset := uint64(binary.LittleEndian.Uint32(tail[at+12:])), uint64(binary.LittleEndian.Uint32(tail[at+16:]))
		if locator := tail[max(0, at-locatorSize):at]; len(locator) == locatorSize && string(locator[:4]) == "PK\x06\x07" {
			end = binary.LittleEndian.Uint64(locator[8:])
			record, err := source.Read(src, end, end64Size)
			if err != nil || string(record[:4]) != "PK\x06\x06" {
				continue
			}
			size, offset = binary.LittleEndian.Uint64(record[40:]), binary.LittleEndian.Uint64(record[48:])
		}
		// Any other record is that of a zip stored in this one.
		if offset <= end && size == end-offset {
			return Range{Offset: int64(offset), Size: int64(size)}, nil
		}
	}
	return Range{}, errNoDirectory
}

func readZipDirectory(ctx context.Context, src source.Source) ([]zipEntry, error) {
	directory, err := findZipDirectory(src)
	if err != nil {
		return nil, err
	}
	if directory.Size > maxZipDirectory {
		return nil, fmt.Errorf("its list of members is above the limit of %d MiB: unpack it and add only what is needed", maxZipDirectory>>20)
	}
	data, err := source.Read(src, uint64(directory.Offset), uint64(directory.Size))
	if err != nil {
		return nil, err
	}
	var entries []zipEntry
	for c := cursor.New("zip directory", data, cursor.Little); c.Len() >= zipCentralSize; {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		magic, creator := c.Bytes(4), c.U16()>>8
		entry, nameSize, extraSize := readZipFields(&c)
		commentSize := c.U16()
		c.Skip(4) // the disk and internal attributes
		const unix = 3
		entry.symlink = c.U32()>>16&modeType == modeSymlink && creator == unix
		entry.header = int64(c.U32())
		entry.name = string(c.Bytes(nameSize))
		entry.widen(c.Sub(extraSize))
		c.Skip(uint64(commentSize))
		if c.Err() != nil || string(magic) != zipCentralMagic {
			return nil, errNoDirectory
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// readZipFields reads the part that local and central headers share.
func readZipFields(c *cursor.Cursor) (entry zipEntry, nameSize, extraSize uint64) {
	c.Skip(2) // the version needed
	entry.flags, entry.method = c.U16(), c.U16()
	c.Skip(4) // the time
	entry.crc, entry.packed, entry.size = c.U32(), int64(c.U32()), int64(c.U32())
	return entry, uint64(c.U16()), uint64(c.U16())
}

// widen takes the numbers that did not fit in 32 bits from the zip64 extra field, and says whether there was one.
func (e *zipEntry) widen(extra cursor.Cursor) bool {
	for extra.Len() >= 4 {
		id := extra.U16()
		field := extra.Sub(uint64(extra.U16()))
		if id != 1 {
			continue
		}
		for _, number := range []*int64{&e.size, &e.packed, &e.header} {
			if *number == math.MaxUint32 {
				*number = int64(min(field.U64(), 1<<60))
			}
		}
		return true
	}
	return false
}

// readZipLocal reads the header in front of a member, and returns where its data begins.
func readZipLocal(src source.Source, offset int64) (entry zipEntry, data int64, zip64 bool, err error) {
	fixed := make([]byte, zipLocalSize)
	if err := source.Fill(src, fixed, offset); err != nil {
		return entry, 0, false, err
	}
	c := cursor.New("zip header", fixed, cursor.Little)
	if string(c.Bytes(4)) != zipLocalMagic {
		return entry, 0, false, damagedf("there is no valid zip header at offset %d", offset)
	}
	entry, nameSize, extraSize := readZipFields(&c)
	rest := make([]byte, nameSize+extraSize)
	if err := source.Fill(src, rest, offset+zipLocalSize); err != nil {
		return entry, 0, false, err
	}
	entry.name = string(rest[:nameSize])
	zip64 = entry.widen(cursor.New("zip header", rest[nameSize:], cursor.Little))
	return entry, offset + zipLocalSize + int64(len(rest)), zip64, nil
}

// walkCutZip follows the members' own headers, for a zip that has lost its directory.
func walkCutZip(ctx context.Context, src source.Source, visit func(Member) error) error {
	for offset := int64(0); ; {
		if err := task.Check(ctx); err != nil {
			return err
		}
		entry, data, zip64, err := readZipLocal(src, offset)
		switch {
		case errors.Is(err, ErrDamaged):
			return source.ErrCut
		case err != nil:
			return err
		case entry.flags&zipEncrypted != 0:
			return errEncrypted
		}
		offset = data + entry.packed
		if entry.flags&zipHasDescriptor != 0 {
			if offset, err = entry.findDescriptor(ctx, src, data, zip64); err != nil {
				return cmp.Or(entry.visitRest(src, data, visit), err)
			}
		}
		if err := entry.visit(ctx, src, data, visit); err != nil {
			return err
		}
	}
}

// visitRest offers a member whose end was not found, since the start of a recording is still of use.
func (e zipEntry) visitRest(src source.Source, data int64, visit func(Member) error) error {
	member := Member{Path: cleanPath(e.name), Range: Range{Offset: data, Size: src.Size() - data + 1}}
	if e.method == zipDeflate {
		member.Codec = &Codec{method: deflateMethod}
	} else if e.method != zipStore {
		member.Problem = source.ErrCut
	}
	return visit(member)
}

// findDescriptor fills in an entry from the record after its data, and returns the offset past that record.
// A zip written to a pipe, or by macOS or Java, has its sizes there. The record shows itself by giving its own distance.
func (e *zipEntry) findDescriptor(ctx context.Context, src source.Source, data int64, zip64 bool) (int64, error) {
	const longest = 24
	in := input{ctx: ctx, src: source.Slice(src, data, -1)}
	defer in.close()
	window := bufio.NewReaderSize(&in, 16<<10)
	for distance := int64(0); ; {
		skipped, err := window.ReadSlice(zipDescriptorMagic[0])
		distance += int64(len(skipped))
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return 0, cmp.Or(in.err, source.ErrCut)
		}
		record, _ := window.Peek(longest - 1)
		c := cursor.New("zip descriptor", record, cursor.Little)
		if string(c.Bytes(3)) != zipDescriptorMagic[1:] {
			continue
		}
		width := 4
		if zip64 || distance > math.MaxUint32 {
			width = 8
		}
		crc, packed, size := c.U32(), c.Uint(width), c.Uint(width)
		if c.Err() == nil && packed == uint64(distance-1) {
			e.crc, e.packed, e.size = crc, int64(packed), int64(min(size, 1<<60))
			return data + distance + int64(c.Pos()), nil
		}
	}
}

// StartsStored reports whether a file is a zip whose first member has contents that are not compressed.
func StartsStored(head []byte) bool {
	c := cursor.New("zip", head, cursor.Little)
	isMember := string(c.Bytes(4)) == zipLocalMagic
	c.Skip(4)
	method := c.U16()
	c.Skip(8)
	return isMember && method == 0 && c.U32() > 0
}
