package archive

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/mikelolasagasti/xz"

	"github.com/symdrop/symdrop/internal/base/task"
)

// DecodeBlock decodes a block, which comes as a whole xz file of its own, into content, which has its exact size.
func DecodeBlock(ctx context.Context, block, content []byte) error {
	r, err := newXZReader(bufio.NewReader(bytes.NewReader(block)))
	for err == nil && len(content) > 0 {
		var n int
		if n, err = io.ReadFull(r, content[:min(len(content), 256<<10)]); err == nil {
			content, err = content[n:], task.Check(ctx)
		}
	}
	if err != nil {
		return err
	}
	return expectEnd(r)
}

func newXZReader(in *bufio.Reader) (io.Reader, error) {
	z, err := xz.NewReader(in, maxWindow)
	return filteredXZ{z}, translateXZ(err)
}

type filteredXZ struct{ z *xz.Reader }

func (f filteredXZ) Read(p []byte) (int, error) {
	n, err := f.z.Read(p)
	return n, translateXZ(err)
}

func translateXZ(err error) error {
	switch {
	case errors.Is(err, xz.ErrBuf):
		return io.ErrUnexpectedEOF
	case errors.Is(err, xz.ErrMemlimit):
		return errWindow
	}
	return err
}
