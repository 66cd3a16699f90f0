package kdump

import (
	"bytes"
	"io"

	"github.com/anchore/go-lzo"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// How a page is stored.
const (
	plain      = 0
	withZlib   = 0x01
	withLZO    = 0x02
	withSnappy = 0x04
	withZstd   = 0x20
)

// codecs holds the decoders that are costly to make.
type codecs struct {
	zlib io.ReadCloser
	zstd *zstd.Decoder
}

// unpack fills a page, and reports whether the stored data was exactly that.
func (c *codecs) unpack(page, packed []byte, method uint32) bool {
	switch method {
	case plain:
		return copy(page, packed) == len(page)
	case withZlib:
		return c.inflate(page, packed) == nil
	case withLZO:
		n, err := lzo.Decompress(packed, page)
		return err == nil && n == len(page)
	case withSnappy:
		if n, err := snappy.DecodedLen(packed); err != nil || n != len(page) {
			return false
		}
		_, err := snappy.Decode(page, packed)
		return err == nil
	case withZstd:
		return c.unzstd(page, packed)
	}
	return false
}

func (c *codecs) inflate(page, packed []byte) (err error) {
	if resetter, ok := c.zlib.(zlib.Resetter); ok {
		err = resetter.Reset(bytes.NewReader(packed), nil)
	} else {
		c.zlib, err = zlib.NewReader(bytes.NewReader(packed))
	}
	if err == nil {
		_, err = io.ReadFull(c.zlib, page)
	}
	return err
}

func (c *codecs) unzstd(page, packed []byte) bool {
	if c.zstd == nil {
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(8<<20))
		if err != nil {
			return false
		}
		c.zstd = decoder
	}
	data, err := c.zstd.DecodeAll(packed, page[:0])
	return err == nil && len(data) == len(page) && copy(page, data) > 0
}
