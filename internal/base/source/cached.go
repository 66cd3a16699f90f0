package source

import (
	"io"
	"sync"
)

// Cached returns a view of src for many small reads. It keeps up to the given number of blocks,
// and replaces the one that has gone unused the longest. Reads of a block or more go straight to src.
func Cached(src Source, blockSize, blocks int) Source {
	return &cached{Source: src, blockSize: int64(blockSize), limit: blocks, blocks: map[int64]*block{}}
}

type cached struct {
	Source
	blockSize int64
	limit     int

	mu     sync.Mutex
	blocks map[int64]*block
	clock  uint64
}

type block struct {
	data []byte
	used uint64
}

func (c *cached) Stream(offset, length int64) io.ReadCloser { return Stream(c.Source, offset, length) }

func (c *cached) ReadAt(p []byte, offset int64) (int, error) {
	if int64(len(p)) >= c.blockSize {
		return c.Source.ReadAt(p, offset)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	n := 0
	for n < len(p) {
		at := offset + int64(n)
		if at < 0 || at >= c.Size() {
			return n, io.EOF
		}
		b, err := c.load(at / c.blockSize)
		if err != nil {
			return n, err
		}
		n += copy(p[n:], b.data[at%c.blockSize:])
	}
	return n, nil
}

func (c *cached) load(index int64) (*block, error) {
	c.clock++
	b := c.blocks[index]
	if b == nil {
		b = c.spare()
		start := index * c.blockSize
		b.data = b.data[:min(c.blockSize, c.Size()-start)]
		if err := Fill(c.Source, b.data, start); err != nil {
			return nil, err
		}
		c.blocks[index] = b
	}
	b.used = c.clock
	return b, nil
}

func (c *cached) spare() *block {
	if len(c.blocks) < c.limit {
		return &block{data: make([]byte, min(c.blockSize, c.Size()))}
	}
	var oldest *block
	var oldestIndex int64
	for index, b := range c.blocks {
		if oldest == nil || b.used < oldest.used {
			oldest, oldestIndex = b, index
		}
	}
	delete(c.blocks, oldestIndex)
	return oldest
}
