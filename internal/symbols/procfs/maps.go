package procfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/base/textfile"
)

// A Mapping is a line of /proc/PID/maps, or of a table that gdb prints.
type Mapping struct {
	Start, End    uint64
	Offset        uint64
	Executable    bool
	TextOnly      bool   // it is the file's .text, at an offset that is not known
	Device, Inode uint64 // the device's major number is in the upper half
	Path          string // empty for anonymous memory
}

// IsMaps reports whether a file starts like /proc/PID/maps or smaps, or has a map amid other text, as a debugger's session does.
func IsMaps(head []byte) bool {
	found := false
	return holdsMaps(head) || textfile.Mostly(head, func(line []byte) bool {
		_, ok := ParseMapping(string(line))
		found = found || ok
		return ok || found && isSmapsDetail(line)
	})
}

func holdsMaps(head []byte) bool {
	const enough = 3
	if !textfile.IsText(head) {
		return false
	}
	inRow := 0
	for line := range textfile.NewReader(context.Background(), bytes.NewReader(head), task.Step{}).Lines {
		if m, ok := ParseMapping(string(line.Body)); !ok {
			inRow = 0
		} else if inRow++; inRow >= enough || m.TextOnly {
			return true
		}
	}
	return false
}

func isSmapsDetail(line []byte) bool {
	key, _ := textfile.Field(line)
	return bytes.HasSuffix(line, []byte(" kB")) || string(key) == "VmFlags:" || string(key) == "THPeligible:" || string(key) == "ProtectionKey:"
}

// ParseMapping reads "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH", or a row of one of gdb's tables.
func ParseMapping(line string) (Mapping, bool) {
	if strings.HasPrefix(line, "0x") {
		return parseDebuggers(line)
	}
	var fields [5]string
	for i := range fields {
		fields[i], line = textfile.Field(line)
	}
	if !isPermissions(fields[1]) {
		return Mapping{}, false
	}
	start, end, hasRange := hexPair(fields[0], "-")
	offset, hasOffset := textfile.Hex(fields[2])
	major, minor, hasDevice := hexPair(fields[3], ":")
	inode, hasInode := textfile.Decimal(fields[4])
	hasInode = hasInode || len(fields[4]) >= 19 // overlayfs sets an inode's top bits
	return Mapping{Start: start, End: end, Offset: offset, Executable: fields[1][2] == 'x', Device: major<<32 | minor, Inode: inode, Path: line},
		hasRange && hasOffset && hasDevice && hasInode && start < end
}

func isPermissions(field string) bool {
	return len(field) == 4 && (field[3] == 'p' || field[3] == 's') && strings.Trim(field[:3], "rwx-") == ""
}

// parseDebuggers reads these, of which the first has no permissions before gdb 12 or for a core:
//
//	START END SIZE OFFSET PERMISSIONS PATH     info proc mappings
//	FROM TO Yes (*) PATH                       info sharedlibrary
func parseDebuggers(line string) (m Mapping, ok bool) {
	var numbers []uint64
	for strings.HasPrefix(line, "0x") && len(numbers) < 4 {
		field, rest := textfile.Field(line)
		number, ok := textfile.Hex(field)
		if !ok {
			return m, false
		}
		numbers, line = append(numbers, number), rest
	}
	if len(numbers) < 2 || numbers[0] >= numbers[1] {
		return m, false
	}
	m = Mapping{Start: numbers[0], End: numbers[1], Path: line}
	field, rest := textfile.Field(line)
	if len(numbers) == 2 {
		m.Path = strings.TrimPrefix(strings.TrimLeft(strings.TrimPrefix(rest, "(*)"), " \t"), "target:")
		m.Executable, m.TextOnly = true, true
		return m, (field == "Yes" || field == "No") && m.Path != ""
	}
	if len(numbers) < 4 || numbers[2] != m.End-m.Start {
		return m, false
	}
	if m.Offset, m.Executable = numbers[3], m.Path != ""; isPermissions(field) {
		m.Executable, m.Path = field[2] == 'x', rest
	}
	return m, true
}

func hexPair(text, separator string) (first, second uint64, ok bool) {
	left, right, _ := strings.Cut(text, separator)
	first, hasFirst := textfile.Hex(left)
	second, hasSecond := textfile.Hex(right)
	return first, second, hasFirst && hasSecond
}

// maxMappings is 64 times what Linux allows one process by default.
const maxMappings = 4 << 20

// Maps is what a file of memory maps holds.
type Maps struct {
	// Mappings are in the file's order, so the addresses fall wherever the maps of another process were appended.
	Mappings []Mapping
	// Broken counts the lines that start like a mapping and are none, or that hold the rest of a wrapped one.
	Broken, FirstBroken int
}

// ReadMaps reads /proc/PID/maps or smaps, or gdb's tables.
func ReadMaps(ctx context.Context, src source.Source) (maps Maps, err error) {
	lines := textfile.NewReader(ctx, src, task.Step{})
	previous := 0 // the line of the last mapping
	for line := range lines.Lines {
		text := string(line.Body)
		mapping, ok := ParseMapping(text)
		first, _ := textfile.Field(text)
		_, _, startsLikeOne := hexPair(first, "-")
		switch last := len(maps.Mappings) - 1; {
		case ok && last+1 == maxMappings:
			return maps, fmt.Errorf("it lists more than %d mappings, which is the limit", maxMappings)
		case ok:
			maps.Mappings, previous = append(maps.Mappings, mapping), line.Number
		case last >= 0 && previous == line.Number-1 && maps.Mappings[last].Path == "" && strings.HasPrefix(text, "/"):
			maps.Mappings[last].Path = text // a mail program has moved it to a line of its own
		case startsLikeOne && len(first) > 16, last >= 0 && previous == line.Number-1 && isRestOfPath(line):
			if maps.Broken++; maps.Broken == 1 {
				maps.FirstBroken = line.Number
			}
			if !startsLikeOne {
				maps.Mappings[last].Path += text
			}
		}
	}
	if lines.Err() == nil && len(maps.Mappings) == 0 {
		return maps, errors.New("it lists no mappings")
	}
	return maps, lines.Err()
}

// isRestOfPath reports whether a line below a mapping looks like the end of its path, which a terminal has wrapped.
func isRestOfPath(line textfile.Line) bool {
	return bytes.Contains(line.Body, []byte("/")) && !bytes.ContainsAny(line.Body, " \t:")
}
