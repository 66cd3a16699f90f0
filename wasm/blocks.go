//go:build js

package main

import (
	"context"
	"slices"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/archive"
	"github.com/symdrop/symdrop/internal/serve"
)

// withDecoders has the blocks of xz files decoded side by side, each in a worker with a core of its own.
func withDecoders(ctx context.Context) context.Context {
	workers := int(hostDecoders())
	if workers < 2 {
		return ctx
	}
	return archive.WithBlockDecoder(ctx, archive.BlockDecoder{Workers: workers, Decode: decodeElsewhere})
}

func decodeElsewhere(ctx context.Context, block, content []byte) error {
	answer := askHost(func(ticket uint32) { hostDecode(pointer(block), uint32(len(block)), uint32(len(content)), ticket) })
	select {
	case <-ctx.Done():
		go func() { hostScratchClose(uint32(<-answer)) }()
		return ctx.Err()
	case id := <-answer:
		if id == 0 {
			// The block is damaged, or the worker died. Decoding it here tells which.
			return archive.DecodeBlock(ctx, block, content)
		}
		decoded := scratchFile{uint32(id), int64(len(content))}
		defer decoded.Close()
		return source.Fill(&decoded, content, 0)
	}
}

// A decoder is given one block at a time, so it can keep its buffers.
var blockBuffer, contentBuffer []byte

// decodeBlock is the other end of decodeElsewhere.
func decodeBlock(ctx context.Context, block *scratchFile, contentLength int) (serve.Reply, error) {
	defer block.Close()
	blockBuffer = slices.Grow(blockBuffer[:0], int(block.size))[:block.size]
	contentBuffer = slices.Grow(contentBuffer[:0], contentLength)[:contentLength]
	if err := source.Fill(block, blockBuffer, 0); err != nil {
		return serve.Reply{}, err
	}
	return serve.Reply{Arrays: map[string]any{"content": contentBuffer}}, archive.DecodeBlock(ctx, blockBuffer, contentBuffer)
}
