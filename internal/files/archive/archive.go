// Package archive recognises compressed files, archives and packages, and says where their members lie.
// It keeps nothing and writes nothing: a member's name is only ever text.
package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
)

// A Format is a way to pack files. It has exactly one of Codec, Walk, Payload and Refusal.
type Format struct {
	Name string

	// Codec unpacks a single compressed file.
	Codec *Codec
	// Walk visits an archive's members in the order of their data, and stops at visit's first error.
	// A member's range is as declared, so in a cut archive the last may reach past the end.
	Walk func(ctx context.Context, src source.Source, visit func(Member) error) error
	// Payload finds the archive, usually compressed, that holds a package's files.
	Payload func(src source.Source) (Range, error)
	// Refusal says what to do with a format that is recognised but not read.
	Refusal error

	// Sequential is set if Walk never asks for the source's size, and so can follow a decoder.
	Sequential bool

	detect func(head []byte) bool
}

// A Range is a run of bytes.
type Range = source.Range

// A Member is a file or a link in an archive.
type Member struct {
	Path    string // relative and clean
	Range          // its bytes in the archive
	Codec   *Codec // nil if it is stored as it is
	Link    string // for a link, hard or symbolic: the Path that it points to
	Problem error  // why it cannot be read
}

// ErrDamaged marks data that is wrong, as opposed to missing.
var ErrDamaged = errors.New("the file is damaged")

// Zip is the one format whose members a program may map in place.
var Zip = &Format{Name: "zip", Walk: walkZip, detect: startsWith("PK\x03\x04", "PK\x05\x06")}

// A tar begins with a member's name, which could spell any of the other magic numbers. So it is tried first.
var formats = []*Format{
	{Name: "tar", Walk: walkTar, Sequential: true, detect: isTar},
	{Name: "gzip", Codec: &Codec{method: gzipMethod}, detect: startsWith("\x1f\x8b\x08")},
	{Name: "xz", Codec: &Codec{method: xzMethod}, detect: startsWith(xzMagic)},
	{Name: "zstd", Codec: &Codec{method: zstdMethod}, detect: isZstd},
	{Name: "bzip2", Codec: &Codec{method: bzip2Method}, detect: isBzip2},
	{Name: "LZ4", Codec: &Codec{method: lz4Method}, detect: startsWith("\x04\x22\x4d\x18", "\x02\x21\x4c\x18")},
	Zip,
	{Name: "cpio", Walk: walkCpio, Sequential: true, detect: isCpio},
	{Name: "Debian package", Payload: debPayload, detect: startsWith(arMagic + "debian-binary")},
	{Name: "RPM package", Payload: rpmPayload, detect: startsWith("\xed\xab\xee\xdb")},
	{Name: "kernel boot image", Codec: &Codec{method: kernelMethod}, detect: isBootImage},
	refused("7z", "7z x", "7z\xbc\xaf\x27\x1c"),
	refused("RAR", "unrar x", "Rar!\x1a\x07"),
	refused("split zip", "7z x", "PK\x07\x08PK\x03\x04"),
	refused("lzip", "lzip -d", "LZIP\x01"),
	refused("lzop", "lzop -d", "\x89LZO\x00"),
	refused("LZMA", "unlzma", "\x5d\x00\x00\x80\x00", "\x5d\x00\x00\x00\x04"),
	refused("compress (.Z)", "gzip -d", "\x1f\x9d\x90"),
	refused("SquashFS", "unsquashfs", "hsqs"),
}

// Detect returns the format that a file's first 4 KiB show, or nil.
func Detect(head []byte) *Format {
	for _, format := range formats {
		if format.detect(head) {
			return format
		}
	}
	return nil
}

func refused(name, command string, magics ...string) *Format {
	return &Format{
		Name:    name,
		Refusal: fmt.Errorf("%s files are not read: unpack it with `%s` and add what it holds", name, command),
		detect:  startsWith(magics...),
	}
}

func startsWith(magics ...string) func([]byte) bool {
	return func(head []byte) bool {
		for _, magic := range magics {
			if bytes.HasPrefix(head, []byte(magic)) {
				return true
			}
		}
		return false
	}
}

// isZstd also accepts a skippable frame, with which pzstd begins its output.
func isZstd(head []byte) bool {
	return len(head) >= 4 && (string(head[:4]) == "\x28\xb5\x2f\xfd" || head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18")
}

// isBzip2 looks as far as the magic number of the first block or of the end, since "BZh9" could be text.
func isBzip2(head []byte) bool {
	return len(head) >= 10 && string(head[:3]) == "BZh" && startsWith("1AY&SY", "\x17\x72\x45\x38\x50\x90")(head[4:])
}

// maxPath is Linux's PATH_MAX.
const maxPath = 4096

// cleanPath makes a name relative to the archive's root, which ".." cannot leave. Of an overlong name it keeps the end.
func cleanPath(name string) string {
	name = strings.ToValidUTF8(name[max(0, len(name)-maxPath):], "\ufffd")
	if name = path.Clean("/" + name)[1:]; name == "" {
		return "."
	}
	return name
}

func symlink(name, target string) Member {
	name = cleanPath(name)
	if !path.IsAbs(target) {
		target = path.Dir(name) + "/" + target
	}
	return Member{Path: name, Link: cleanPath(target)}
}

func damagedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

func alignUp(offset, to int64) int64 { return (offset + to - 1) / to * to }
