package report

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

const (
	openTag  = `<script type="application/x-symdrop-report" id="symdrop-report">`
	closeTag = `</script>`

	// farthestTag is well beyond the size of the viewer, and keeps other large HTML files from being read through.
	farthestTag = 32 << 20
)

var htmlStart = regexp.MustCompile(`(?i)^\x{feff}?\s*<(!doctype html|!--|html)`)

// The page adds the view that it was showing to its root element, within its first maxHead bytes. See saved-view.ts.
var viewAttribute = regexp.MustCompile(`id="symdrop-root" data-view="([^"]*)"`)

const maxHead = 256 << 10

// WritePage writes the viewer with report data inside. Data that the page holds already is replaced.
func WritePage(w io.Writer, page, data []byte) error {
	before, after, ok := splitPage(page)
	if !ok {
		return errors.New("the page has no place for a report")
	}
	if _, err := w.Write(before); err != nil {
		return err
	}
	encoder := base64.NewEncoder(base64.StdEncoding, w)
	if _, err := encoder.Write(data); err != nil {
		return err
	}
	if err := encoder.Close(); err != nil {
		return err
	}
	_, err := w.Write(after)
	return err
}

// splitPage passes over a mention of the tag in the page's own script.
func splitPage(page []byte) (before, after []byte, ok bool) {
	for rest := page; ; {
		if _, rest, ok = bytes.Cut(rest, []byte(openTag)); !ok {
			return nil, nil, false
		}
		if end := bytes.IndexAny(rest, "<\"'`"); end >= 0 && bytes.HasPrefix(rest[end:], []byte(closeTag)) {
			return page[:len(page)-len(rest)], rest[end:], true
		}
	}
}

// IsPage reports whether a file is a page with a report inside.
func IsPage(ctx context.Context, src source.Source) (bool, error) {
	offset, err := findData(ctx, src)
	return offset >= 0, err
}

// LoadPage reads the report inside a page.
func LoadPage(ctx context.Context, src source.Source) (*model.Profile, error) {
	offset, err := findData(ctx, src)
	if err != nil {
		return nil, err
	}
	if offset < 0 {
		return nil, errors.New("the page holds no report")
	}
	stream := source.Stream(src, offset, src.Size())
	defer stream.Close()
	p, err := load(ctx, base64.NewDecoder(base64.StdEncoding, &untilTag{r: buffered(stream)}), src.Size()-offset)
	if err != nil {
		return nil, err
	}
	head, err := source.Read(src, 0, uint64(min(offset, maxHead)))
	if found := viewAttribute.FindSubmatch(head); found != nil {
		p.Saved.View = strings.ReplaceAll(string(found[1]), "&amp;", "&")
	}
	return p, err
}

// findData returns the offset of a page's report, or -1.
func findData(ctx context.Context, src source.Source) (int64, error) {
	head, err := source.Read(src, 0, uint64(min(src.Size(), 256)))
	if err != nil || !htmlStart.Match(head) {
		return -1, err
	}
	const window = 4 << 20
	wanted := base64.StdEncoding.AppendEncode([]byte(openTag), []byte(magic))
	for offset := int64(0); offset < min(src.Size(), farthestTag); offset += window {
		if err := task.Check(ctx); err != nil {
			return -1, err
		}
		text, err := source.Read(src, uint64(offset), uint64(min(src.Size()-offset, int64(window+len(wanted)))))
		if err != nil {
			return -1, err
		}
		if at := bytes.Index(text, wanted); at >= 0 {
			return offset + int64(at+len(openTag)), nil
		}
	}
	return -1, nil
}

func buffered(r io.Reader) io.Reader { return bufio.NewReaderSize(r, pieceSize) }

// untilTag reads an element's text.
type untilTag struct {
	r     io.Reader
	ended bool
}

func (u *untilTag) Read(p []byte) (int, error) {
	if u.ended {
		return 0, io.EOF
	}
	n, err := u.r.Read(p)
	if at := bytes.IndexByte(p[:n], '<'); at >= 0 {
		u.ended = true
		return at, nil
	}
	return n, err
}
