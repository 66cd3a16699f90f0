package perfdata

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/read"
)

const (
	pipeHeaderSize = 16
	fileHeaderSize = 104
)

// Detect reports whether a file starts like perf.data.
func Detect(head []byte) bool {
	magic := string(head[:min(len(head), 8)])
	return magic == "PERFILE2" || magic == "2ELIFREP" || magic == "PERFFILE"
}

// A section is a range of the file.
type section struct{ offset, size uint64 }

func readSection(c *cursor.Cursor) section { return section{c.U64(), c.U64()} }

// A file says where a recording's records are, and reads them.
type file struct {
	name      string
	order     cursor.Order
	parts     []part
	warnings  *finding.List
	checkKept func() error // ends the inflating of a file that expands too far
	divisible bool         // its events are in the header, and its records are in one part and not compressed

	// The reading in progress.
	buffer        []byte
	enough        func() bool
	passed, total int64 // passed plus an offset in the current part is the progress
}

func newFile(name string, warnings *finding.List) *file {
	return &file{name: name, warnings: warnings, buffer: make([]byte, bufferSize)}
}

// readHeader finds the records, and reads the events and features that lie outside them.
func (f *file) readHeader(ctx context.Context, in read.Input, about *features) error {
	src := source.Cached(in.Data, 256<<10, 4)
	head, err := source.Read(src, 0, uint64(min(src.Size(), fileHeaderSize)))
	if err != nil {
		return err
	}
	if len(head) < pipeHeaderSize || !Detect(head) {
		return errors.New("it is cut short within its header")
	}
	// The oldest magic reads the same in both orders, so the header's size decides.
	f.order = cursor.Order(bytes.HasPrefix(head[8:], []byte{0, 0, 0, 0}))
	about.events.order = f.order
	c := cursor.New("header", head, f.order)
	c.Skip(8)
	if c.U64() == pipeHeaderSize {
		f.parts = []part{{in.Name, in.Data, pipeHeaderSize, in.Data.Size()}}
		return nil
	}
	attrSize, attrs, data := c.U64(), readSection(&c), readSection(&c)
	c.Skip(16)
	bitmap := c.Bytes(32)
	if c.Err() != nil {
		return errors.New("it is cut short within its header")
	}
	if err := about.events.readTable(src, attrs, attrSize); err != nil {
		return fmt.Errorf("its list of events is unreadable: %w", err)
	}

	size := uint64(src.Size())
	start := min(data.offset, size)
	present := presentFeatures(bitmap, f.order)
	switch {
	case data.size == 0:
		f.warnings.Add(finding.Finding{Kind: finding.PerfUnfinished})
		data.size = size - start
	case data.size > size-start:
		f.warnings.Add(finding.Finding{Kind: finding.PerfCut, Count: int64(size - start), Total: int64(data.size)})
		data.size = size - start
	default:
		about.readTable(src, present, start+data.size)
	}
	f.parts = []part{{in.Name, in.Data, int64(start), int64(start + data.size)}}
	if slices.Contains(present, featureDirectory) {
		return f.findThreadFiles(ctx, in.Files)
	}
	f.divisible = !slices.Contains(present, featureCompressed)
	return nil
}

var threadFile = regexp.MustCompile(`^data\.\d+$`)

// findThreadFiles adds the files in which perf record --threads keeps its samples.
func (f *file) findThreadFiles(ctx context.Context, files read.Files) error {
	found := map[string]bool{}
	for _, name := range files.Beside() {
		if !threadFile.MatchString(name) {
			continue
		}
		data, err := files.Open(ctx, name)
		if err != nil {
			f.warnings.Add(finding.Finding{Kind: finding.PerfPartUnreadable, Got: name, Text: err.Error()})
			continue
		}
		found[name] = true
		f.parts = append(f.parts, part{name, data, 0, data.Size()})
	}
	for i := range max(len(found), 1) {
		if name := fmt.Sprint("data.", i); !found[name] {
			f.warnings.Add(finding.Finding{Kind: finding.PerfPartMissing, Text: name})
			break
		}
	}
	return ctx.Err()
}
