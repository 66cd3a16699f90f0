package archive

import (
	"context"
	"errors"
	"strconv"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
)

// A "newc" header is a magic number and 13 fields of 8 hex digits.
const cpioHeaderSize = 6 + 13*8

const (
	modeType    = 0o170000
	modeFile    = 0o100000
	modeSymlink = 0o120000
)

// rpm writes this form when a package holds a file of 4 GiB or more. Names and sizes are then in the package's header.
const strippedCpioMagic = "07070X"

type cpioHeader struct {
	inode                 [3]int64 // with its device
	mode, links, nameSize int64
	size                  int64
}

func isCpio(head []byte) bool {
	_, ok := parseCpioHeader(head)
	return ok || startsWith(strippedCpioMagic+"0000")(head)
}

func parseCpioHeader(data []byte) (cpioHeader, bool) {
	if len(data) < cpioHeaderSize || !startsWith("070701", "070702")(data) {
		return cpioHeader{}, false
	}
	var field [13]int64
	for i := range field {
		value, err := strconv.ParseUint(string(data[6+8*i:][:8]), 16, 32)
		if err != nil {
			return cpioHeader{}, false
		}
		field[i] = int64(value)
	}
	return cpioHeader{
		inode: [3]int64{field[0], field[7], field[8]},
		mode:  field[1], links: field[4], size: field[6], nameSize: field[11],
	}, true
}

func walkCpio(ctx context.Context, src source.Source, visit func(Member) error) error {
	links := hardLinks{holder: map[[3]int64]string{}, waiting: map[[3]int64][]string{}}
	for offset := int64(0); ; {
		if err := task.Check(ctx); err != nil {
			return err
		}
		header, name, err := readCpioHeader(src, offset)
		if err != nil || name == "TRAILER!!!" {
			return err
		}
		data := Range{Offset: alignUp(offset+cpioHeaderSize+header.nameSize, 4), Size: header.size}
		offset = alignUp(data.End(), 4)

		switch member := (Member{Path: cleanPath(name), Range: data}); {
		case header.mode&modeType == modeSymlink:
			var target []byte
			if target, err = source.Read(src, uint64(data.Offset), uint64(min(data.Size, maxPath))); err == nil {
				err = visit(symlink(name, string(target)))
			}
		case header.mode&modeType != modeFile:
		case header.links > 1:
			err = links.add(header.inode, member, visit)
		default:
			err = visit(member)
		}
		if err != nil {
			return err
		}
	}
}

func readCpioHeader(src source.Source, offset int64) (cpioHeader, string, error) {
	data := make([]byte, cpioHeaderSize)
	if err := source.Fill(src, data, offset); err != nil {
		return cpioHeader{}, "", err
	}
	if startsWith(strippedCpioMagic)(data) {
		return cpioHeader{}, "", errors.New("packages that hold a file of 4 GiB or more are not read: convert it with `rpm2archive`")
	}
	header, ok := parseCpioHeader(data)
	if !ok || header.nameSize > maxPath {
		return cpioHeader{}, "", damagedf("there is no valid cpio header at offset %d", offset)
	}
	name := make([]byte, header.nameSize)
	err := source.Fill(src, name, offset+cpioHeaderSize)
	return header, cursor.StringAt(name, 0), err
}

// hardLinks pairs the names of one file. Only one of its entries has the data: the last, as rpm and GNU cpio write it.
type hardLinks struct {
	holder  map[[3]int64]string
	waiting map[[3]int64][]string
	bytes   int
}

// maxWaiting bounds the memory for names whose data has not come. Further ones are left out.
const maxWaiting = 16 << 20

func (h *hardLinks) add(inode [3]int64, member Member, visit func(Member) error) error {
	if member.Size == 0 {
		if holder, ok := h.holder[inode]; ok {
			return visit(Member{Path: member.Path, Link: holder})
		}
		if h.bytes += cpioHeaderSize + len(member.Path); h.bytes <= maxWaiting {
			h.waiting[inode] = append(h.waiting[inode], member.Path)
		}
		return nil
	}
	h.holder[inode] = member.Path
	for _, name := range h.waiting[inode] {
		if err := visit(Member{Path: name, Link: member.Path}); err != nil {
			return err
		}
	}
	delete(h.waiting, inode)
	return visit(member)
}
