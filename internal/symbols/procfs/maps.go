package procfs

import (
	"bytes"
	"context"
	"errors"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
)

// A Mapping is a line of /proc/PID/maps.
type Mapping struct {
	Start, End    uint64
	Offset        uint64
	Executable    bool
	Device, Inode uint64 // the device's major number is in the upper half
	Path          string // empty for anonymous memory
}

// IsMaps reports whether a file starts like /proc/PID/maps or smaps.
func IsMaps(head []byte) bool {
	found := false
	return textfile.Mostly(head, func(line []byte) bool {
		_, ok := parseMapping(line)
		found = found || ok
		return ok || found && (bytes.HasSuffix(line, []byte(" kB")) || isSmapsFlag(line))
	})
}

func isSmapsFlag(line []byte) bool {
	key, _ := textfile.Field(line)
	return string(key) == "VmFlags:" || string(key) == "THPeligible:" || string(key) == "ProtectionKey:"
}

// parseMapping reads "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH".
func parseMapping(line []byte) (Mapping, bool) {
	var fields [5][]byte
	for i := range fields {
		fields[i], line = textfile.Field(line)
	}
	permissions := fields[1]
	if len(permissions) != 4 || permissions[3] != 'p' && permissions[3] != 's' {
		return Mapping{}, false
	}
	start, end, hasRange := hexPair(fields[0], '-')
	offset, hasOffset := textfile.Hex(fields[2])
	major, minor, hasDevice := hexPair(fields[3], ':')
	inode, hasInode := textfile.Decimal(fields[4])
	hasInode = hasInode || len(fields[4]) >= 19 // overlayfs sets an inode's top bits
	return Mapping{start, end, offset, permissions[2] == 'x', major<<32 | minor, inode, string(line)},
		hasRange && hasOffset && hasDevice && hasInode && start < end
}

func hexPair(text []byte, separator byte) (first, second uint64, ok bool) {
	left, right, _ := bytes.Cut(text, []byte{separator})
	first, hasFirst := textfile.Hex(left)
	second, hasSecond := textfile.Hex(right)
	return first, second, hasFirst && hasSecond
}

// ReadMaps reads /proc/PID/maps or smaps. The mappings are in the file's order,
// so the addresses fall wherever the maps of another process were appended.
func ReadMaps(ctx context.Context, src source.Source) ([]Mapping, error) {
	var mappings []Mapping
	lines := textfile.NewReader(ctx, src, task.Step{})
	for line := range lines.Lines {
		if mapping, ok := parseMapping(line.Body); ok {
			mappings = append(mappings, mapping)
		}
	}
	if lines.Err() == nil && len(mappings) == 0 {
		return nil, errors.New("it lists no mappings")
	}
	return mappings, lines.Err()
}
