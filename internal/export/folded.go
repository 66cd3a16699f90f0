package export

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/base/intern"
	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/view"
)

// A foldedLine is the samples of one stack under one thread name.
// Its words are made when they are needed: for a large recording, keeping them would cost more.
type foldedLine struct {
	stack  model.StackID
	comm   uint32 // a word
	weight int64
}

// A folder numbers the distinct names, and calls them words. Word 0 is empty.
type folder struct {
	selection        *view.Selection
	words            []string
	functions, comms []uint32 // the word of each function and of each thread
	cut              uint32

	// Unless the query rewrites stacks: the words of every place end to end, outermost first, and where each place's start.
	placeWords, placeStarts []uint32
	frames                  []view.Frame
}

// writeFolded writes lines in the order of their first samples, which is as repeatable as sorting them, and free.
func writeFolded(ctx context.Context, out *output, r request) error {
	f := newFolder(r)
	lines, err := f.sum(ctx)
	if err == nil {
		lines, err = f.merge(ctx, lines)
	}
	if err != nil {
		return err
	}
	f.words[0] = "[unknown]"
	var words []uint32
	for _, line := range lines {
		words = f.wordsOf(words, line)
		text := out.buf
		for _, word := range words {
			text = append(append(text, f.words[word]...), ';')
		}
		text[len(text)-1] = ' '
		out.buf = append(strconv.AppendInt(text, line.weight, 10), '\n')
		if err := out.spill(); err != nil {
			return err
		}
	}
	return nil
}

func newFolder(r request) *folder {
	p := r.Profile
	f := &folder{selection: r.Selection, words: make([]string, 0, len(p.Functions)+len(p.Threads)+2)}
	ids := make(map[string]uint32, cap(f.words))
	word := func(name string) uint32 {
		return intern.Value(ids, &f.words, strings.ReplaceAll(escape.Terminal(name), ";", ":"))
	}
	word("")
	f.cut = word(view.CutName)
	f.functions = make([]uint32, len(p.Functions))
	for id, name := range distinctNames(p, r.name) {
		f.functions[id] = word(name)
	}
	for _, t := range p.Threads {
		f.comms = append(f.comms, word(t.Comm))
	}
	if reflect.ValueOf(r.Query.Rewrite).IsZero() {
		f.placeWords, f.placeStarts = make([]uint32, 0, 2*len(p.Places)), make([]uint32, len(p.Places)+1)
		for id := range p.Places {
			for _, frame := range slices.Backward(p.Places[id].Frames) {
				f.placeWords = append(f.placeWords, f.functions[frame.Function])
			}
			f.placeStarts[id+1] = uint32(len(f.placeWords))
		}
	}
	return f
}

func (f *folder) sum(ctx context.Context) ([]foldedLine, error) {
	s := f.selection
	samples := &s.Profile.Samples
	lines := make([]foldedLine, 0, s.Profile.Stacks.Len()*9/8)
	// Most stacks are seen under one thread name only. A table by stack serves that one, and a hash table the others.
	first := make([]uint32, s.Profile.Stacks.Len()) // a line plus one
	var others intern.Pairs
	for start, chunk := range samples.Chunks() {
		if err := task.Report(ctx, "Exporting", int64(start), int64(samples.Len())); err != nil {
			return nil, err
		}
		for i := range chunk {
			if !s.Includes(start + i) {
				continue
			}
			stack, comm, next := chunk[i].Stack, f.comms[chunk[i].Thread], uint32(len(lines))
			first[stack] = cmp.Or(first[stack], next+1)
			id := first[stack] - 1
			if id != next && lines[id].comm != comm {
				id, _ = others.Intern(uint64(stack), uint64(comm), next)
			}
			if id == next {
				lines = append(lines, foldedLine{stack: stack, comm: comm})
			}
			weight, _ := samples.Weight(start+i, s.Event)
			lines[id].weight += weight
		}
	}
	return lines, nil
}

// merge adds up the lines that read the same, such as those of two addresses in one function.
func (f *folder) merge(ctx context.Context, lines []foldedLine) ([]foldedLine, error) {
	type slot struct{ hash, line uint32 } // the line plus one
	slots := make([]slot, 2*len(lines))
	merged := lines[:0]
	var words, rival []uint32
	for i, line := range lines {
		if i%(1<<14) == 0 {
			if err := task.Check(ctx); err != nil {
				return nil, err
			}
		}
		words = f.wordsOf(words, line)
		sum := uint64(len(words))
		for _, word := range words {
			sum = intern.Mix(sum, uint64(word))
		}
		hash := uint32(intern.Mix(sum, 0))
		for at := int(uint64(hash) * uint64(len(slots)) >> 32); ; at = (at + 1) % len(slots) {
			if slots[at].line == 0 {
				merged = append(merged, line)
				slots[at] = slot{hash, uint32(len(merged))}
				break
			}
			if other := &merged[slots[at].line-1]; slots[at].hash == hash {
				if rival = f.wordsOf(rival, *other); slices.Equal(rival, words) {
					other.weight += line.weight
					break
				}
			}
		}
	}
	return merged, nil
}

// wordsOf returns a line's words, root first, in the given buffer. There is at least one.
func (f *folder) wordsOf(words []uint32, line foldedLine) []uint32 {
	words = words[:0]
	if line.comm != 0 {
		words = append(words, line.comm)
	}
	if f.selection.Cut(line.stack) {
		words = append(words, f.cut)
	}
	if f.placeStarts == nil {
		f.frames = f.selection.Frames(f.frames[:0], line.stack)
		for _, frame := range slices.Backward(f.frames) {
			words = append(words, f.functions[frame.Function])
		}
	} else {
		places, all, starts := f.selection.Profile.Stacks.Locations(line.stack), f.placeWords, f.placeStarts
		for i := len(places) - 1; i >= 0; i-- {
			for at, end := starts[places[i]], starts[places[i]+1]; at < end; at++ {
				words = append(words, all[at])
			}
		}
	}
	if len(words) == 0 {
		return append(words, 0)
	}
	return words
}
