package export

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A folder makes lines of words, where a word is its rank in alphabetical order.
// So lines are merged and sorted as short lists of numbers, and become text only once.
type folder struct {
	selection        *view.Selection
	words            []string
	functions, comms []uint32 // the word of each function and of each thread
	cut              uint32

	lines   intern.Lists[uint32]
	weights []int64 // by line
	frames  []view.Frame
	line    []uint32
}

func writeFolded(ctx context.Context, out *output, r request) error {
	f := newFolder(r)
	if err := f.fold(ctx); err != nil {
		return err
	}
	type line struct {
		words  []uint32
		weight int64
	}
	lines := make([]line, len(f.weights))
	for id, weight := range f.weights {
		lines[id] = line{f.lines.At(uint32(id)), weight}
	}
	slices.SortFunc(lines, func(a, b line) int { return slices.Compare(a.words, b.words) })
	for _, line := range lines {
		for _, word := range line.words {
			out.buf = append(append(out.buf, cmp.Or(f.words[word], "[unknown]")...), ';')
		}
		out.buf[len(out.buf)-1] = ' '
		out.buf = append(strconv.AppendInt(out.buf, line.weight, 10), '\n')
		if err := out.spill(); err != nil {
			return err
		}
	}
	return nil
}

func newFolder(r request) *folder {
	p := r.Profile
	words := distinctNames(p, r.name)
	for _, t := range p.Threads {
		words = append(words, t.Comm)
	}
	words = append(words, view.CutName)
	for i, word := range words {
		words[i] = strings.ReplaceAll(escape.Terminal(word), ";", ":")
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(words)))
	ranks := make([]uint32, len(words))
	for i, word := range words {
		rank, _ := slices.BinarySearch(sorted, word)
		ranks[i] = uint32(rank)
	}
	return &folder{
		selection: r.Selection, words: sorted,
		functions: ranks[:len(p.Functions)], comms: ranks[len(p.Functions):], cut: ranks[len(ranks)-1],
	}
}

func (f *folder) fold(ctx context.Context) error {
	s := f.selection
	samples := &s.Profile.Samples
	// Most stacks are seen under one thread name only. A table by stack serves that one, and a hash table the others.
	type seen struct{ comm, line uint32 } // the comm plus one
	first := make([]seen, s.Profile.Stacks.Len())
	var others intern.Pairs
	for start, chunk := range samples.Chunks() {
		if err := task.Report(ctx, "Exporting", int64(start), int64(samples.Len())); err != nil {
			return err
		}
		for i := range chunk {
			if !s.Includes(start + i) {
				continue
			}
			stack, comm := chunk[i].Stack, f.comms[chunk[i].Thread]
			if first[stack].comm == 0 {
				first[stack] = seen{comm + 1, f.addLine(stack, comm)}
			}
			line := first[stack].line
			if first[stack].comm != comm+1 {
				var known bool
				if line, known = others.Find(uint64(stack), uint64(comm)); !known {
					line, _ = others.Intern(uint64(stack), uint64(comm), f.addLine(stack, comm))
				}
			}
			weight, _ := samples.Weight(start+i, s.Event)
			f.weights[line] += weight
		}
	}
	return nil
}

func (f *folder) addLine(stack model.StackID, comm uint32) uint32 {
	f.frames, f.line = f.selection.Frames(f.frames[:0], stack), f.line[:0]
	if f.words[comm] != "" || len(f.frames) == 0 {
		f.line = append(f.line, comm)
	}
	if f.selection.Cut(stack) {
		f.line = append(f.line, f.cut)
	}
	for i := len(f.frames) - 1; i >= 0; i-- {
		f.line = append(f.line, f.functions[f.frames[i].Function])
	}
	id := f.lines.Intern(f.line)
	if int(id) == len(f.weights) {
		f.weights = append(f.weights, 0)
	}
	return id
}
