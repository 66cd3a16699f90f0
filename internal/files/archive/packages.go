package archive

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/symdrop/symdrop/internal/base/source"
)

const arMagic = "!<arch>\n"

// debPayload finds data.tar among the members of a .deb or .ddeb, which is an ar archive.
func debPayload(src source.Source) (Range, error) {
	const headerSize, maxMembers = 60, 32
	offset := int64(len(arMagic))
	for range maxMembers {
		header := make([]byte, headerSize)
		if err := source.Fill(src, header, offset); err != nil {
			return Range{}, err
		}
		size, err := strconv.ParseUint(string(bytes.TrimSpace(header[48:58])), 10, 63)
		if err != nil || string(header[58:]) != "`\n" {
			return Range{}, damagedf("there is no valid ar header at offset %d", offset)
		}
		data := Range{Offset: offset + headerSize, Size: int64(size)}
		if bytes.HasPrefix(header, []byte("data.tar")) {
			return data, nil
		}
		offset = alignUp(data.End(), 2)
	}
	return Range{}, damagedf("the package has no data.tar")
}

// rpmPayload steps over the lead, the signature and the header. The payload's compression shows in its own first bytes.
func rpmPayload(src source.Source) (Range, error) {
	const leadSize, introSize, entrySize = 96, 16, 16
	offset := int64(leadSize)
	for _, alignment := range []int64{8, 1} {
		intro := make([]byte, introSize)
		if err := source.Fill(src, intro, offset); err != nil {
			return Range{}, err
		}
		if !bytes.HasPrefix(intro, []byte("\x8e\xad\xe8\x01")) {
			return Range{}, damagedf("there is no valid RPM header at offset %d", offset)
		}
		entries, data := binary.BigEndian.Uint32(intro[8:]), binary.BigEndian.Uint32(intro[12:])
		offset = alignUp(offset+introSize+int64(entries)*entrySize+int64(data), alignment)
	}
	if offset >= src.Size() {
		return Range{}, source.ErrCut
	}
	return Range{Offset: offset, Size: src.Size() - offset}, nil
}
