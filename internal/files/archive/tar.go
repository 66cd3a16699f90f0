package archive

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
)

const tarBlock = 512

// isTar goes by the header's checksum, because the oldest format has no magic number.
func isTar(head []byte) bool {
	const sumStart, sumEnd = 148, 156
	if len(head) < tarBlock {
		return false
	}
	declared, err := strconv.ParseInt(strings.Trim(string(head[sumStart:sumEnd]), " \x00"), 8, 32)
	if err != nil {
		return false
	}
	var sum int64
	for i, b := range head[:tarBlock] {
		if i >= sumStart && i < sumEnd {
			b = ' '
		}
		sum += int64(b)
	}
	return sum == declared
}

func walkTar(ctx context.Context, src source.Source, visit func(Member) error) error {
	in := &tarInput{src: src}
	members := tar.NewReader(in)
	for {
		if err := task.Check(ctx); err != nil {
			return err
		}
		in.header = -1
		header, err := nextHeader(members)
		switch {
		case errors.Is(err, io.EOF) && in.header >= 0:
			return nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return source.ErrCut
		case errors.Is(err, tar.ErrHeader), errors.Is(err, tar.ErrFieldTooLong):
			return damagedf("there is no valid tar header at offset %d", in.header)
		case err != nil:
			return err
		}

		member := Member{Path: cleanPath(header.Name), Range: Range{Offset: in.position, Size: header.Size}}
		switch {
		case header.Typeflag == tar.TypeSymlink:
			member = symlink(header.Name, header.Linkname)
		case header.Typeflag == tar.TypeLink:
			member = Member{Path: member.Path, Link: cleanPath(header.Linkname)}
		case isSparse(header) && header.Size > 0:
			// archive/tar keeps the map of holes to itself, so the member is decoded from its header on.
			member.Range = Range{Offset: in.header, Size: src.Size() - in.header}
			member.Codec = &Codec{method: sparseMethod, Size: header.Size}
		case header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeCont:
			continue
		}
		if err := visit(member); err != nil {
			return err
		}
	}
}

// nextHeader accepts any name, whatever GODEBUG says: none is used as a path.
func nextHeader(members *tar.Reader) (*tar.Header, error) {
	header, err := members.Next()
	if errors.Is(err, tar.ErrInsecurePath) {
		err = nil
	}
	return header, err
}

func isSparse(header *tar.Header) bool {
	records := header.PAXRecords
	return header.Typeflag == tar.TypeGNUSparse || records["GNU.sparse.major"] != "" || records["GNU.sparse.map"] != ""
}

// tarInput lets archive/tar seek over members, and shows where it is.
type tarInput struct {
	src      source.Source
	position int64
	header   int64 // where the first whole block was read since this was set to -1
}

func (in *tarInput) Read(p []byte) (int, error) {
	n, err := in.src.ReadAt(p, in.position)
	if in.header < 0 && n == tarBlock {
		in.header = in.position
	}
	in.position += int64(n)
	if n == len(p) {
		err = nil
	}
	return n, err
}

// Seek only moves ahead from the current position, which is all that archive/tar asks for.
func (in *tarInput) Seek(distance int64, _ int) (int64, error) {
	if distance > in.src.Size()-in.position {
		return 0, io.ErrUnexpectedEOF
	}
	in.position += distance
	return in.position, nil
}
