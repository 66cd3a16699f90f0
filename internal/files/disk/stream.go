package disk

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/archive"
	"github.com/symdrop/symdrop/internal/files/catalog"
)

// A stream is copied to the disk, which one without an end would fill. Tests use smaller limits.
var (
	maxStream      int64 = 2 << 30
	maxLargeStream int64 = 16 << 30
)

// largeStreams is how perf.data and dumps start. They and archives are what people pipe by the gigabyte.
var largeStreams = []string{"PERFILE2", "2ELIFREP", "\x7fELF", "KDUMP", "makedumpfile"}

// Stream returns what is left of a stream, so that it can be read at any offset.
// A regular file is read where it lies, and must stay open. Anything else is copied to scratch space.
func Stream(ctx context.Context, name string, stream io.Reader, scratch source.Scratch) (catalog.Input, error) {
	if opened, ok := stream.(*os.File); ok {
		info, err := opened.Stat()
		if at, _ := opened.Seek(0, io.SeekCurrent); err == nil && info.Mode().IsRegular() && info.Size() > at {
			return catalog.Input{Name: name, Data: io.NewSectionReader(opened, at, info.Size()-at)}, nil
		}
	}
	return spool(ctx, name, stream, scratch)
}

func spool(ctx context.Context, name string, stream io.Reader, scratch source.Scratch) (catalog.Input, error) {
	// A read of a silent pipe cannot be cancelled, so it is left behind in a goroutine.
	r, w := io.Pipe()
	defer r.Close()
	defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
	go func() { w.CloseWithError(copyWithinLimit(w, stream)) }()
	data, err := source.Spool(ctx, scratch, r)
	if err != nil {
		if data != nil {
			_ = data.Close()
		}
		return catalog.Input{}, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return catalog.Input{Name: name, Data: data}, nil
}

func copyWithinLimit(w io.Writer, stream io.Reader) error {
	buffered := bufio.NewReaderSize(stream, catalog.HeadSize)
	head, err := buffered.Peek(catalog.HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	limit := maxStream
	if archive.Detect(head) != nil || slices.ContainsFunc(largeStreams, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }) {
		limit = maxLargeStream
	}
	copied, err := io.CopyBuffer(w, io.LimitReader(buffered, limit+1), make([]byte, 256<<10))
	if copied > limit {
		return fmt.Errorf("it is longer than %d GiB, which is the limit for a pipe of its kind: save it to a file, and give that", limit>>30)
	}
	return err
}
