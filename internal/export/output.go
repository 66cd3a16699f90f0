package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

const spillSize = 256 << 10

// An output is a buffer that exports append to directly. It keeps its first error, and discards what follows.
type output struct {
	buf []byte
	ctx context.Context
	w   io.Writer
	err error

	// One buffer is written while the next fills.
	writing  task.Background
	spare    []byte
	writeErr error
}

func newOutput(ctx context.Context, w io.Writer) *output {
	return &output{buf: make([]byte, 0, spillSize+spillSize/8), ctx: ctx, w: w}
}

// spill passes the buffer on if it is full. It fails if writing does or the export is cancelled.
func (o *output) spill() error {
	if len(o.buf) < spillSize {
		return o.err
	}
	return o.send()
}

func (o *output) send() error {
	o.writing.Wait()
	if o.err = cmp.Or(o.err, o.writeErr, task.Check(o.ctx)); o.err == nil && len(o.buf) > 0 {
		o.buf, o.spare = o.spare, o.buf
		o.writing.Go(func() { _, o.writeErr = o.w.Write(o.spare) })
	}
	o.buf = o.buf[:0]
	return o.err
}

// flush returns when everything has been written.
func (o *output) flush() error {
	err := o.send()
	o.writing.Wait()
	return cmp.Or(err, o.writeErr)
}

func (o *output) Write(p []byte) (int, error) {
	o.buf = append(o.buf, p...)
	return len(p), o.spill()
}

// printf leaves errors for the last flush to report.
func (o *output) printf(format string, args ...any) {
	o.buf = fmt.Appendf(o.buf, format, args...)
	o.err = o.spill()
}

const cacheSize = 16 << 20

// A textCache remembers the text of numbered things from their second use on, since many have only one.
// It starts afresh when it is full.
type textCache[ID ~uint32] struct {
	encode func(out []byte, id ID) []byte
	spans  []struct{ start, end uint32 } // {1, 0} after the first use
	text   []byte
}

func newTextCache[ID ~uint32](count int, encode func([]byte, ID) []byte) *textCache[ID] {
	return &textCache[ID]{encode: encode, spans: make([]struct{ start, end uint32 }, count)}
}

func (c *textCache[ID]) appendTo(out []byte, id ID) []byte {
	span := &c.spans[id]
	if span.end != 0 {
		return append(out, c.text[span.start:span.end]...)
	}
	start := len(out)
	out = c.encode(out, id)
	if span.start == 0 {
		span.start = 1
		return out
	}
	if len(c.text) > cacheSize {
		clear(c.spans)
		c.text = c.text[:0]
	}
	span.start = uint32(len(c.text))
	if size := len(out) - start; len(c.text)+size > cap(c.text) {
		c.text = slices.Grow(c.text, len(c.text)+size) // append alone grows large slices by a quarter at a time
	}
	c.text = append(c.text, out[start:]...)
	span.end = uint32(len(c.text))
	return out
}

// maxStack limits the formats that spell a stack out, because they buffer it whole.
const maxStack = 256 << 20

// hasHugeStack finds a small file whose stack repeats a long name a great many times.
func hasHugeStack(p *model.Profile) bool {
	sizes, largest := make([]int64, len(p.Places)), int64(1)
	for id := range p.Places {
		place := &p.Places[id]
		for _, frame := range place.Frames {
			f := &p.Functions[frame.Function]
			sizes[id] += int64(len(f.Symbol) + len(f.Name) + len(frame.File) + len(p.Modules[place.Module].Path))
		}
		largest = max(largest, sizes[id])
	}
	harmlessDepth := int(maxStack / largest)
	for id := range model.StackID(p.Stacks.Len()) {
		places := p.Stacks.Locations(id)
		if len(places) <= harmlessDepth {
			continue
		}
		var size int64
		for _, place := range places {
			if size += sizes[place]; size > maxStack {
				return true
			}
		}
	}
	return false
}
