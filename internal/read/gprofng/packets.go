package gprofng

import (
	"context"
	"errors"
	"io"

	"github.com/symdrop/symdrop/internal/base/cursor"
	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

const (
	blockSize        = 16 << 10 // a packet of size 0 says that the rest of its block is unused
	chunkSize        = 1 << 20  // packets never cross a multiple of 64 KiB
	packetHeaderSize = 4

	packetFrame = 11
	packetPiece = 17

	nativeStack = 1
	hasRest     = 1 << 31 // the last eight bytes are the id of the rest of the stack
)

// eachPacket visits the packets of a data file, each with its header. It reports whether any part could not be read.
func eachPacket(ctx context.Context, src source.Source, step task.Step, visit func(kind uint16, packet []byte)) (damaged bool, err error) {
	stream := source.Stream(src, 0, src.Size())
	defer stream.Close()
	buffer := make([]byte, min(src.Size(), chunkSize))
	for done := int64(0); done < src.Size(); done += chunkSize {
		if err := task.Report(ctx, step, done, src.Size()); err != nil {
			return false, err
		}
		chunk := buffer[:min(src.Size()-done, chunkSize)]
		if _, err := io.ReadFull(stream, chunk); errors.Is(err, io.ErrUnexpectedEOF) {
			return false, source.ErrCut
		} else if err != nil {
			return false, err
		}
		for at := 0; at+packetHeaderSize <= len(chunk); {
			size := int(cursor.Little.Uint16(chunk[at:]))
			if size < packetHeaderSize || size > len(chunk)-at {
				damaged = damaged || size != 0
				at += blockSize - at%blockSize
				continue
			}
			visit(cursor.Little.Uint16(chunk[at+2:]), chunk[at:at+size])
			at += size
		}
	}
	return damaged || src.Size()%blockSize != 0, nil
}

// frameInfo is the file data.frameinfo, which has each stack once, and shares the roots of long ones.
type frameInfo struct {
	wordSize int
	stackIDs map[uint64]uint64 // by the frame id that samples carry
	pieces   map[uint64]piece  // by stack id
}

// A piece is some addresses of a stack, leaf first.
type piece struct {
	addresses []uint64
	rest      uint64 // the id of the piece with their callers, or 0
}

func (f *frameInfo) readPacket(kind uint16, packet []byte) {
	c := cursor.New("data.frameinfo", packet, cursor.Little)
	c.Skip(packetHeaderSize)
	switch kind {
	case packetPiece:
		flags, id := c.U32(), c.U64()
		f.addPiece(id, flags, &c)
	case packetFrame:
		const blockHeaderSize = 16
		headerSize, frameID := c.U32(), c.U64()
		for c.MoveTo(uint64(headerSize)); c.Len() >= blockHeaderSize; {
			size, flags, id := c.U32(), c.U32(), c.U64()
			block := c.Sub(uint64(size) - blockHeaderSize)
			if flags&^hasRest == nativeStack && c.Err() == nil {
				f.stackIDs[frameID] = id
				f.addPiece(id, flags, &block)
			}
		}
	}
}

func (f *frameInfo) addPiece(id uint64, flags uint32, c *cursor.Cursor) {
	size := c.Len()
	if flags&hasRest != 0 {
		size -= 8
	}
	if _, known := f.pieces[id]; known || c.Len() == 0 || size < 0 {
		return // without addresses, it only refers to a piece that is elsewhere
	}
	p := piece{addresses: make([]uint64, size/f.wordSize)}
	for i := range p.addresses {
		p.addresses[i] = c.Uint(f.wordSize)
	}
	if flags&hasRest != 0 {
		p.rest = c.U64()
	}
	f.pieces[id] = p
}

// addresses joins the pieces of a stack, and takes out the collector's markers.
func (f *frameInfo) addresses(id uint64) (addresses []uint64, end model.End) {
	const leafCheck, truncated, failed = 0, 1, 2 // the markers -1, -2 and -3, inverted
	wordMask := ^uint64(0) >> (64 - 8*f.wordSize)
	for steps := 0; ; steps++ {
		p, ok := f.pieces[id]
		if !ok {
			return addresses, model.BadTables
		}
		for _, address := range p.addresses {
			switch steps++; address ^ wordMask {
			case leafCheck:
			case truncated, failed:
				return addresses, model.RecorderCut
			default:
				addresses = append(addresses, address)
			}
		}
		if id = p.rest; id == 0 {
			return addresses, model.AsRecorded
		}
		if steps > 2*maxDepth { // the pieces form a ring
			return addresses, model.TooDeep
		}
	}
}
