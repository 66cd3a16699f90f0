package export

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/finding"
	"github.com/symdrop/symdrop/internal/model"
)

// A sampleEncoder appends a sample's text, which does not depend on the samples before it.
type sampleEncoder func([]byte, *model.Sample) []byte

const (
	samplesAtOnce = 2048
	maxAheadBytes = 4 << 20
)

// writeSamples writes every sample, in order of time.
func writeSamples(ctx context.Context, out *output, p *model.Profile, newEncoder func() sampleEncoder) error {
	return writeAll(ctx, out, p.Samples.ByTime(), func() func([]byte, uint32) []byte {
		encode := newEncoder()
		return func(text []byte, i uint32) []byte { return encode(text, p.Samples.At(int(i))) }
	})
}

// writeAll writes the text of each item. Where there is a second core, it encodes half of them.
func writeAll[T any](ctx context.Context, out *output, items []T, newEncoder func() func([]byte, T) []byte) error {
	encode := newEncoder()
	write := func(items []T) error {
		for _, item := range items {
			out.buf = encode(out.buf, item)
			if err := out.spill(); err != nil {
				return err
			}
		}
		return nil
	}
	var encodeAhead func([]byte, T) []byte
	if task.Workers() > 1 && len(items) > 4*samplesAtOnce {
		encodeAhead = newEncoder()
	}
	var beside task.Background
	defer beside.Close()
	var ahead []byte
	done := 0
	for chunk := range slices.Chunk(items, samplesAtOnce) {
		if err := task.Report(ctx, task.Step{Action: finding.Exporting}, int64(done), int64(len(items))); err != nil {
			return err
		}
		first, second := chunk[:len(chunk)/2], chunk[len(chunk)/2:]
		if done += len(chunk); encodeAhead != nil {
			beside.Go(func() {
				text, rest := ahead[:0], second
				for ; len(rest) > 0 && len(text) < maxAheadBytes; rest = rest[1:] {
					text = encodeAhead(text, rest[0])
				}
				ahead, second = text, rest
			})
		}
		if err := write(first); err != nil {
			return err
		}
		beside.Wait()
		out.buf = append(out.buf, ahead...)
		if err := write(second); err != nil {
			return err
		}
	}
	return out.spill()
}
