package perfdata

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/finding"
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

func (r *reader) readHeader(ctx context.Context) error {
	file := source.Cached(r.in.Data, 256<<10, 4)
	head, err := source.Read(file, 0, uint64(min(file.Size(), fileHeaderSize)))
	if err != nil {
		return err
	}
	if len(head) < pipeHeaderSize || !Detect(head) {
		return errors.New("it is cut short within its header")
	}
	// The oldest magic reads the same in both orders, so the header's size decides.
	r.order = cursor.Order(bytes.HasPrefix(head[8:], []byte{0, 0, 0, 0}))
	c := cursor.New("header", head, r.order)
	c.Skip(8)
	if c.U64() == pipeHeaderSize {
		r.parts = []part{{r.in.Name, r.in.Data, pipeHeaderSize, r.in.Data.Size()}}
		return nil
	}
	attrSize, attrs, data := c.U64(), readSection(&c), readSection(&c)
	c.Skip(16)
	bitmap := c.Bytes(32)
	if c.Err() != nil {
		return errors.New("it is cut short within its header")
	}
	if err := r.events.readTable(file, attrs, attrSize, r.order); err != nil {
		return fmt.Errorf("its list of events is unreadable: %w", err)
	}

	size := uint64(file.Size())
	start := min(data.offset, size)
	features := presentFeatures(bitmap, r.order)
	switch {
	case data.size == 0:
		r.Warnings.Add(finding.Finding{Kind: finding.PerfUnfinished})
		data.size = size - start
	case data.size > size-start:
		r.Warnings.Add(finding.Finding{Kind: finding.PerfCut, Count: int64(size - start), Total: int64(data.size)})
		data.size = size - start
	default:
		r.readFeatures(file, features, start+data.size)
	}
	r.parts = []part{{r.in.Name, r.in.Data, int64(start), int64(start + data.size)}}
	for _, feature := range features {
		if feature == featureDirectory {
			return r.findThreadFiles(ctx)
		}
	}
	return nil
}

var threadFile = regexp.MustCompile(`^data\.\d+$`)

// findThreadFiles adds the files in which perf record --threads keeps its samples.
func (r *reader) findThreadFiles(ctx context.Context) error {
	found := map[string]bool{}
	for _, name := range r.in.Files.Beside() {
		if !threadFile.MatchString(name) {
			continue
		}
		data, err := r.in.Files.Open(ctx, name)
		if err != nil {
			r.Warnings.Add(finding.Finding{Kind: finding.PerfPartUnreadable, Got: name, Text: err.Error()})
			continue
		}
		found[name] = true
		r.parts = append(r.parts, part{name, data, 0, data.Size()})
	}
	for i := range max(len(found), 1) {
		if name := fmt.Sprint("data.", i); !found[name] {
			r.Warnings.Add(finding.Finding{Kind: finding.PerfPartMissing, Text: name})
			break
		}
	}
	return ctx.Err()
}
