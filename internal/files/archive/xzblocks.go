package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sort"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/base/task"
)

const (
	// maxWholeBlock is the largest block that is decoded in memory, beside others. xz's default is 24 MiB.
	maxWholeBlock = 48 << 20
	// maxAhead bounds the memory of the blocks that are decoded ahead of the one being read.
	maxAhead = 96 << 20
	// maxWrapping is room for the header, padding, index and footer that make a file of a block.
	maxWrapping = 64
)

// A BlockDecoder decodes the blocks of an xz file somewhere else, such as in a page's other workers.
type BlockDecoder struct {
	// Workers is how many calls of Decode can make headway at once.
	Workers int
	// Decode does what DecodeBlock does. It is called from several goroutines, should return soon once ctx is done,
	// and must not touch either slice after it returns.
	Decode func(ctx context.Context, block, content []byte) error
}

type blockDecoderKey struct{}

// WithBlockDecoder returns a context whose work hands xz blocks to decoder, not to goroutines of its own.
func WithBlockDecoder(ctx context.Context, decoder BlockDecoder) context.Context {
	return context.WithValue(ctx, blockDecoderKey{}, decoder)
}

// A blockReader reads an xz file by its index: it skips blocks that are not read, and decodes the next ones side by side.
type blockReader struct {
	ctx      context.Context
	cancel   context.CancelFunc
	src      source.Source
	index    *xzIndex
	plan     []Range
	decoder  BlockDecoder
	position int64
	// maxPacked sizes every buffer at once, since growing them would leave much garbage.
	maxPacked int

	jobs  []*blockJob // in order; the first is being read
	spare []*blockJob // for their buffers
	large *largeBlock
}

type blockJob struct {
	number          int
	packed, content []byte
	done            chan struct{}
	err             error
}

// A largeBlock is decoded as it is read.
type largeBlock struct {
	number   int
	input    input
	decoder  io.ReadCloser
	position int64
}

func newBlockReader(ctx context.Context, src source.Source, index *xzIndex, plan []Range) *blockReader {
	decoder, ok := ctx.Value(blockDecoderKey{}).(BlockDecoder)
	if !ok {
		decoder = BlockDecoder{task.Workers(), DecodeBlock}
	}
	ctx, cancel := context.WithCancel(ctx)
	r := &blockReader{ctx: ctx, cancel: cancel, src: src, index: index, plan: plan, decoder: decoder}
	for _, block := range index.blocks {
		if !block.isLarge() {
			r.maxPacked = max(r.maxPacked, int(block.packed.Size)+maxWrapping)
		}
	}
	return r
}

func (r *blockReader) Read(p []byte) (int, error) {
	blocks := r.index.blocks
	number := sort.Search(len(blocks), func(i int) bool { return blocks[i].content.End() > r.position })
	if number == len(blocks) {
		return 0, io.EOF
	}
	block := blocks[number]
	if block.isLarge() {
		return r.readLarge(number, p[:min(int64(len(p)), block.content.End()-r.position)])
	}
	job := r.await(number)
	if job.err == nil && r.position-block.content.Offset >= int64(len(job.content)) { // it is read further than was planned
		r.spare, r.jobs[0] = append(r.spare, job), r.start(number, block.content.Size)
		job = r.await(number)
	}
	if job.err != nil {
		return 0, cmp.Or(r.ctx.Err(), job.err)
	}
	n := copy(p, job.content[r.position-block.content.Offset:])
	r.position += int64(n)
	return n, nil
}

func (b xzBlock) isLarge() bool { return max(b.content.Size, b.packed.Size) > maxWholeBlock }

// await returns a block once it is decoded, having started on those after it.
func (r *blockReader) await(number int) *blockJob {
	for len(r.jobs) > 0 && r.jobs[0].number < number {
		<-r.jobs[0].done
		r.spare = append(r.spare, r.jobs[0])
		r.jobs = r.jobs[1:]
	}
	if len(r.jobs) == 0 || r.jobs[0].number != number {
		r.jobs = slices.Insert(r.jobs, 0, r.start(number, r.planned(number)))
	}
	for len(r.jobs) <= r.decoder.Workers {
		next, ok := r.nextPlanned(r.jobs[len(r.jobs)-1].number)
		if !ok {
			break
		}
		r.jobs = append(r.jobs, r.start(next, r.planned(next)))
	}
	<-r.jobs[0].done
	return r.jobs[0]
}

// nextPlanned returns the first block after the given one that the plan needs, if there is memory for it.
func (r *blockReader) nextPlanned(after int) (int, bool) {
	blocks, next := r.index.blocks, after+1
	if r.plan != nil {
		from := blocks[after].content.End()
		i := sort.Search(len(r.plan), func(i int) bool { return r.plan[i].End() > from })
		if i == len(r.plan) {
			return 0, false
		}
		from = max(from, r.plan[i].Offset)
		next = sort.Search(len(blocks), func(i int) bool { return blocks[i].content.End() > from })
	}
	if next == len(blocks) || blocks[next].isLarge() {
		return 0, false
	}
	ahead := blocks[next].content.Size + blocks[next].packed.Size
	for _, job := range r.jobs[1:] {
		ahead += int64(len(job.content) + len(job.packed))
	}
	return next, ahead <= maxAhead
}

// planned returns how much of a block is to be decoded: all of it, unless the plan ends well before that.
func (r *blockReader) planned(number int) int64 {
	content := r.index.blocks[number].content
	last := sort.Search(len(r.plan), func(i int) bool { return r.plan[i].Offset >= content.End() }) - 1
	if last >= 0 {
		if size := r.plan[last].End() - content.Offset; size > 0 && size < content.Size*7/8 {
			return size
		}
	}
	return content.Size
}

// start reads a block here, so that the source is read in order and by one goroutine, and decodes it elsewhere.
func (r *blockReader) start(number int, length int64) *blockJob {
	job := r.spareJob()
	block := r.index.blocks[number]
	in := r.input(block)
	defer in.close()
	size := int(alignUp(block.packed.Size, 4))
	trailer := r.index.trailer(block)
	packed := append(slices.Grow(job.packed[:0], r.maxPacked), r.index.header...)[:xzEndSize+size]
	_, err := io.ReadFull(&in, packed[xzEndSize:])
	*job = blockJob{
		number:  number,
		packed:  append(packed, trailer...),
		content: slices.Grow(job.content[:0], int(block.content.Size))[:length],
		done:    make(chan struct{}),
	}
	if err != nil {
		job.err = cmp.Or(in.err, source.ErrCut)
		close(job.done)
		return job
	}
	go func() {
		defer close(job.done)
		if err := r.decoder.Decode(r.ctx, job.packed, job.content); err != nil {
			// This is not ErrDamaged: the blocks before this one have passed their own checks.
			job.err = fmt.Errorf("xz block %d of %d does not decode: %s", number+1, len(r.index.blocks), err.Error())
		}
	}()
	return job
}

func (r *blockReader) spareJob() *blockJob {
	if len(r.spare) == 0 {
		return new(blockJob)
	}
	job := r.spare[0]
	r.spare = r.spare[1:]
	return job
}

func (r *blockReader) input(block xzBlock) input {
	return input{ctx: r.ctx, src: source.Slice(r.src, block.packed.Offset, alignUp(block.packed.Size, 4))}
}

func (r *blockReader) readLarge(number int, p []byte) (n int, err error) {
	block := r.index.blocks[number]
	if r.large == nil || r.large.number != number {
		r.closeLarge()
		r.large = &largeBlock{number: number, input: r.input(block), position: block.content.Offset}
		file := io.MultiReader(bytes.NewReader(r.index.header), &r.large.input, bytes.NewReader(r.index.trailer(block)))
		r.large.decoder = newXZReader(bufio.NewReaderSize(file, 256<<10))
	}
	large := r.large
	_, err = io.CopyN(io.Discard, large.decoder, r.position-large.position)
	if err == nil {
		n, err = io.ReadFull(large.decoder, p)
	}
	r.position += int64(n)
	large.position = r.position
	if err == nil && r.position == block.content.End() {
		err = expectEnd(large.decoder)
	}
	if errors.Is(noEOF(err), io.ErrUnexpectedEOF) {
		err = errBlockSize
	}
	if err != nil {
		return n, cmp.Or(large.input.err, explain(xzMethod, err))
	}
	return n, nil
}

func (r *blockReader) closeLarge() {
	if r.large != nil {
		r.large.input.close()
		r.large.decoder.Close()
	}
}

func (r *blockReader) close() {
	r.cancel()
	r.closeLarge()
	held := 0
	for _, job := range slices.Concat(r.jobs, r.spare) {
		<-job.done
		held += cap(job.content)
	}
	r.jobs, r.spare = nil, nil
	// The collector has set its next goal at twice these buffers, and wasm's memory never shrinks.
	// A collection here is quick, and lets what comes next use their space.
	if held > maxWholeBlock/2 {
		runtime.GC()
	}
}
